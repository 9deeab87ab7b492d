package source

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/resolve"
)

// Result is what came of one document.
type Result struct {
	Document
	// Errors name the field, but not the document. They include Document.Err.
	Errors []error
	// Policy is set for a policy that could be decoded, with Scope if it is a cluster policy, and Compiled if it has no errors.
	Scope    *v1alpha1.ClusterScope
	Policy   *v1alpha1.RateLimitPolicy
	Compiled *resolve.Version
	// Enforcer is set for a RateLimitEnforcer, and for a policy whose enforcer is among the documents.
	Enforcer *v1alpha1.RateLimitEnforcer
	// These are "<namespace>/<name>" of the consumers' ConfigMap, that of the prices and the enforcer, if the
	// policy names them but the documents do not hold them. It is compiled without: a cluster may well have them.
	MissingConfigMap, MissingPrices, MissingEnforcer string
	// MissingShared is the same for the shared enforcer, which the manager makes if nobody has.
	MissingShared string

	configMap *corev1.ConfigMap
}

// Compile compiles each policy against the enforcers and ConfigMaps among the documents. There is
// a result for each document, in order, except for the ConfigMaps that no policy names or selects.
func Compile(documents []Document) []Result {
	return CompileUnder(v1alpha1.DefaultManagerNamespace, documents)
}

// CompileUnder is Compile for a manager in any namespace, where the shared enforcer is.
func CompileUnder(managerNamespace string, documents []Document) []Result {
	return compileAfter(nil, managerNamespace, documents)
}

// compileAfter also takes the policies as they were loaded before, if they were.
func compileAfter(before map[objectKey]loadedPolicy, managerNamespace string, documents []Document) []Result {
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
			consumers := consumersAmong(documents, result.Policy.Namespace, resolve.OriginOf(result.Policy))
			result.compile(managerNamespace, consumers, before[result.key()].LastGood, func(key objectKey) *Result {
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
	case v1alpha1.ClusterPolicyKind:
		policy := new(v1alpha1.ClusterRateLimitPolicy)
		if result.Errors, usable = document.decode(policy); usable {
			result.Policy, result.Scope = policy.AsPolicy(), &policy.Spec.ClusterScope
		}
	case v1alpha1.EnforcerKind:
		result.Enforcer = new(v1alpha1.RateLimitEnforcer)
		if result.Errors, usable = document.decode(result.Enforcer); usable {
			result.addErrors(compile.Enforcer(result.Enforcer))
		}
	case configMapKind:
		result.configMap, result.Errors = document.decodeConfigMap()
		result.configMap.ResourceVersion = "" // in a file it does not change with the data
	}
	return result
}

func (r *Result) addErrors(errs field.ErrorList) {
	for _, err := range errs {
		r.Errors = append(r.Errors, err)
	}
}

func (r *Result) compile(managerNamespace string, consumers []Document, before *resolve.Version, find func(objectKey) *Result) {
	spec, ref := &r.Policy.Spec, r.Policy.EnforcerUnder(managerNamespace)
	integration := spec.EffectiveIntegration()
	shares := integration == v1alpha1.IntegrationGateway || integration == v1alpha1.IntegrationInPlace
	if shares && (spec.EnforcerRef == nil || r.Scope != nil) {
		spec.EnforcerRef = &ref // resolve does not know where the manager runs
	}
	if found := find(objectKey{v1alpha1.EnforcerKind, ref.Namespace, ref.Name}); found == nil {
		if shares && ref.Name == v1alpha1.SharedEnforcerName && ref.Namespace == managerNamespace {
			r.MissingShared = ref.Namespace + "/" + ref.Name
		} else if spec.EnforcerRef != nil && (ref.Name != v1alpha1.DefaultEnforcerName || ref.Namespace != r.Policy.Namespace) {
			r.MissingEnforcer = ref.Namespace + "/" + ref.Name
		}
	} else if r.canUse("spec.enforcerRef", found) {
		r.Enforcer = found.Enforcer
	}
	origin, lists := resolve.OriginOf(r.Policy), resolve.Lists{Before: before}
	if origin.ConsumersFrom != "" && len(consumers) == 0 && r.Scope == nil {
		r.MissingConfigMap = r.Policy.Namespace + "/" + origin.ConsumersFrom
	}
	for _, document := range consumers {
		if found := find(document.key()); r.canUse(origin.Field(), found) {
			lists.Consumers = append(lists.Consumers, found.configMap)
		}
	}
	if name := resolve.PricesFrom(r.Policy); name != "" && r.Scope == nil {
		if found := find(objectKey{configMapKind, r.Policy.Namespace, name}); found == nil {
			r.MissingPrices = r.Policy.Namespace + "/" + name
		} else if r.canUse("spec.llm.pricesFrom", found) {
			lists.Prices = found.configMap
		}
	}
	compiled, errs := CompileEither(r.Policy, r.Scope, r.Enforcer, lists)
	r.addErrors(errs)
	if len(r.Errors) == 0 {
		r.Compiled = compiled
	}
}

// CompileEither compiles a policy or, given its scope, the AsPolicy of a cluster policy.
func CompileEither(policy *v1alpha1.RateLimitPolicy, scope *v1alpha1.ClusterScope, enforcer *v1alpha1.RateLimitEnforcer, lists resolve.Lists) (*resolve.Version, field.ErrorList) {
	if scope == nil {
		return resolve.Compile(policy, enforcer, lists)
	}
	spec := v1alpha1.ClusterRateLimitPolicySpec{ClusterScope: *scope, RateLimitPolicySpec: policy.Spec}
	return resolve.CompileCluster(&v1alpha1.ClusterRateLimitPolicy{ObjectMeta: policy.ObjectMeta, Spec: spec}, enforcer)
}

func (r *Result) canUse(path string, input *Result) bool {
	if len(input.Errors) > 0 {
		r.Errors = append(r.Errors, fmt.Errorf("%s: fix the errors of %s at %s", path, input.key(), input.position()))
	}
	return len(input.Errors) == 0
}

// err is why an enforcer, which has nothing but these documents, cannot use this one.
func (r *Result) err() error {
	switch {
	case r.Scope != nil:
		return fmt.Errorf("%s: a cluster policy selects its targets by their labels, which only a cluster has: write a RateLimitPolicy that names them in targetRefs", r)
	case r.Policy != nil && len(r.Policy.Spec.TargetSelectors) > 0:
		return fmt.Errorf("%s: spec.targetSelectors: selectors go by labels, which only a cluster has: name the targets in targetRefs", r)
	case len(r.Errors) > 0:
		return fmt.Errorf("%s: %s", r, resolve.ListSome(r.Errors))
	case r.MissingConfigMap != "":
		return fmt.Errorf("%s: spec.consumers.configMapRef: the ConfigMap %s is in none of the files: add it", r, r.MissingConfigMap)
	case r.MissingPrices != "":
		return fmt.Errorf("%s: spec.llm.pricesFrom: the ConfigMap %s is in none of the files: add it", r, r.MissingPrices)
	}
	return nil
}
