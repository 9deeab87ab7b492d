package source

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/wire"
)

// maxListed bounds how many errors or warnings of one object a Fault spells out.
const maxListed = 10

// Result is what came of one document.
type Result struct {
	Document
	// Errors name the field, but not the document. They include Document.Err.
	Errors []error
	// Warnings name the consumer entries that could not be used as written.
	Warnings []string
	// Policy is set for a RateLimitPolicy that could be decoded, and Compiled if it has no errors.
	Policy   *v1alpha1.RateLimitPolicy
	Compiled *wire.Policy
	// Enforcer is set for a RateLimitEnforcer, and for a policy whose enforcer is among the documents.
	Enforcer *v1alpha1.RateLimitEnforcer
	// MissingConfigMap and MissingEnforcer are "<namespace>/<name>" of what the policy names but
	// the documents do not hold. It is compiled without: a cluster may well have them.
	MissingConfigMap, MissingEnforcer string

	data map[string]string
}

// Compile compiles each policy against the enforcers and ConfigMaps among the documents. There is
// a result for each document, in order, except for the ConfigMaps that no policy names.
func Compile(documents []Document) []Result {
	all := make([]Result, len(documents))
	byKey := map[objectKey]*Result{}
	for i, document := range documents {
		result := &all[i]
		*result = decodeDocument(document)
		if document.Object == nil {
			continue
		}
		// Neither of two wins, as the order of files is no statement of intent.
		if first := byKey[document.key()]; first != nil {
			result.Errors = append(result.Errors, duplicateOf(first))
			first.Errors = append(first.Errors, duplicateOf(result))
		} else {
			byKey[document.key()] = result
		}
	}
	named := map[objectKey]bool{}
	for i := range all {
		if result := &all[i]; result.Policy != nil {
			result.compile(func(key objectKey) *Result {
				named[key] = true
				return byKey[key]
			})
		}
	}
	var results []Result
	for _, result := range all {
		if result.Object == nil || result.Object.GetKind() != configMapKind || named[result.key()] {
			results = append(results, result)
		}
	}
	return results
}

func duplicateOf(other *Result) error {
	return fmt.Errorf("metadata.name: duplicate of the object at %s: rename or remove one", other.position())
}

func decodeDocument(document Document) Result {
	result := Result{Document: document}
	if document.Err != nil {
		result.Errors = []error{document.Err}
		return result
	}
	var usable bool
	switch document.Object.GetKind() {
	case v1alpha1.PolicyKind:
		policy := new(v1alpha1.RateLimitPolicy)
		if result.Errors, usable = document.decode(policy); usable {
			result.Policy = policy
		}
	case v1alpha1.EnforcerKind:
		result.Enforcer = new(v1alpha1.RateLimitEnforcer)
		if result.Errors, usable = document.decode(result.Enforcer); usable {
			result.addErrors(compile.Enforcer(result.Enforcer))
		}
	case configMapKind:
		var configMap corev1.ConfigMap
		result.Errors, _ = document.decode(&configMap)
		result.data = compile.ConsumerEntries(&configMap)
	}
	return result
}

func (r *Result) addErrors(errs field.ErrorList) {
	for _, err := range errs {
		r.Errors = append(r.Errors, err)
	}
}

func (r *Result) compile(find func(objectKey) *Result) {
	var inputs compile.Inputs
	spec, ref := &r.Policy.Spec, r.Policy.Enforcer()
	if found := find(objectKey{v1alpha1.EnforcerKind, ref.Namespace, ref.Name}); found == nil {
		if ref.Name != v1alpha1.DefaultEnforcerName || ref.Namespace != r.Policy.Namespace {
			r.MissingEnforcer = ref.Namespace + "/" + ref.Name
		}
	} else if r.canUse("spec.enforcerRef", found) {
		r.Enforcer, inputs.Enforcer = found.Enforcer, found.Enforcer
	}
	if spec.Consumers != nil {
		name := spec.Consumers.ConfigMapRef.Name
		if found := find(objectKey{configMapKind, r.Policy.Namespace, name}); found == nil {
			r.MissingConfigMap = r.Policy.Namespace + "/" + name
		} else if r.canUse("spec.consumers.configMapRef", found) {
			inputs.Consumers = found.data
		}
	}
	compiled, errs := compile.Policy(r.Policy, inputs)
	r.addErrors(errs)
	if len(r.Errors) == 0 {
		r.Compiled, r.Warnings = compiled.Policy, compiled.Warnings
	}
}

func (r *Result) canUse(path string, input *Result) bool {
	if len(input.Errors) > 0 {
		r.Errors = append(r.Errors, fmt.Errorf("%s: mend the errors of %s at %s", path, input.key(), input.position()))
	}
	return len(input.Errors) == 0
}

// err is why an enforcer, which has nothing but these documents, cannot use this one.
func (r *Result) err() error {
	var messages []string
	for _, err := range r.Errors {
		messages = append(messages, err.Error())
	}
	if r.MissingConfigMap != "" && len(messages) == 0 {
		messages = append(messages, fmt.Sprintf("spec.consumers.configMapRef: the ConfigMap %s is in none of the files: add it", r.MissingConfigMap))
	}
	if len(messages) == 0 {
		return nil
	}
	return errors.New(r.describe(messages))
}

func (r *Result) describe(messages []string) string {
	text := r.String() + ": " + strings.Join(messages[:min(len(messages), maxListed)], "; ")
	if len(messages) > maxListed {
		text += fmt.Sprintf("; and %d more", len(messages)-maxListed)
	}
	return text
}

func (r *Result) loaded() wire.Loaded {
	return wire.Loaded{Policy: r.Compiled, Hash: wire.Hash(wire.Encode(r.Compiled))}
}

func (r *Result) appendWarnings(faults []wire.Fault) []wire.Fault {
	if len(r.Warnings) == 0 {
		return faults
	}
	return append(faults, wire.Fault{Source: r.File, Message: r.describe(r.Warnings)})
}
