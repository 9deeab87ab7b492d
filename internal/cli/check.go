package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/schema"
	"github.com/headgate-dev/headgate/internal/source"
)

// check reads files and directories, and finds all that a cluster would hold against them.
func (a *app) check(paths []string) (*validation, error) {
	if err := oneStdin(paths); err != nil {
		return nil, err
	}
	files := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "-" })
	documents := source.ReadDocuments(files...)
	if len(files) < len(paths) {
		documents = append(documents, source.ParseDocuments("standard input", a.In)...)
	}
	v := &validation{Policies: []string{}, Enforcers: []string{}, Findings: unreadDirectories(files)}
	var sound []source.Result
	results := source.CompileUnder(a.managerNamespace, documents)
	for _, result := range results {
		errs := errorsOf(&result)
		v.Findings = append(append(v.Findings, errs...), remarksOn(&result)...)
		v.Findings = append(v.Findings, remarksOnShared(&result, results)...)
		switch {
		case len(errs) > 0:
		case result.Compiled != nil:
			sound = append(sound, result)
		case result.Enforcer != nil:
			v.Enforcers = append(v.Enforcers, result.Enforcer.Namespace+"/"+result.Enforcer.Name)
		}
	}
	v.resolve(sound)
	if len(v.Policies)+len(v.Enforcers) == 0 && v.errors() == 0 {
		v.Findings = append(v.Findings, finding{Severity: severityError, Message: "the files hold no RateLimitPolicy or RateLimitEnforcer of " + v1alpha1.GroupVersion.String()})
	}
	v.Valid = v.errors() == 0
	return v, nil
}

// resolve keeps the policies that their enforcer serves, and that conflict with no other.
func (v *validation) resolve(sound []source.Result) {
	var candidates []resolve.Candidate
	enforcers := map[types.NamespacedName]*v1alpha1.RateLimitEnforcer{}
	for _, result := range sound {
		candidates = append(candidates, resolve.Candidate{Policy: result.Policy, Current: result.Compiled})
		enforcers[result.Compiled.Enforcer] = result.Enforcer
	}
	bindings := resolve.Preview(candidates, enforcers).Bindings
	for _, result := range sound {
		key := result.Compiled.Policy()
		for _, doubt := range bindings[key].Doubts {
			v.Findings = append(v.Findings, about(&result, severityWarning, doubt.Field, doubt.Message))
		}
		if refusal := cmp.Or(bindings[key].Refusal, bindings[key].Missing); refusal != nil {
			v.Findings = append(v.Findings, errorAbout(&result, refusal.Message))
		} else {
			v.Policies, v.compiled = append(v.Policies, render.Policy(key.String())), append(v.compiled, givenPolicy{Policy: result.Compiled.Decode(), Origin: result.File})
		}
	}
}

// unreadDirectories keeps a policy in a subdirectory from passing unseen.
func unreadDirectories(paths []string) []finding {
	findings := []finding{}
	for _, path := range paths {
		entries, _ := os.ReadDir(path) // the reader reports a path that cannot be read
		for _, entry := range entries {
			below := filepath.Join(path, entry.Name())
			if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && !slices.ContainsFunc(paths, func(p string) bool { return filepath.Clean(p) == below }) {
				findings = append(findings, finding{Severity: severityNote, File: below, Message: "a subdirectory is not read; give it its own -f"})
			}
		}
	}
	return findings
}

func about(result *source.Result, severity, path, message string) finding {
	f := finding{Severity: severity, File: result.File, Line: result.Line, Field: path, Message: message}
	if object := result.Object; object != nil {
		f.Object = object.GetKind() + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
	}
	return f
}

// errorAbout takes the field from an error's text, where that starts with one.
func errorAbout(result *source.Result, text string) finding {
	if path, message, found := strings.Cut(text, ": "); found && !strings.Contains(path, " ") && strings.Contains(path, ".") {
		return about(result, severityError, path, message)
	}
	return about(result, severityError, "", text)
}

// errorsOf lists the schema's errors and then the compiler's. Since the compiler repeats the
// schema's checks, it is heard only on what the schema has not covered.
func errorsOf(result *source.Result) (findings []finding) {
	var refused field.ErrorList
	if result.Object != nil && result.Object.GetAPIVersion() == v1alpha1.GroupVersion.String() {
		refused = schema.Validate(result.Object)
	}
	for _, err := range refused {
		// An error about the whole object has no path, which prints so.
		findings = append(findings, about(result, severityError, strings.TrimPrefix(err.Field, "<nil>"), err.ErrorBody()))
	}
	covered := len(findings) > 0
	for _, err := range result.Errors {
		var invalid *field.Error
		var unknown kjson.FieldError
		switch {
		case errors.As(err, &invalid):
			if !slices.ContainsFunc(refused, func(said *field.Error) bool { return repeats(said, invalid) }) {
				findings = append(findings, about(result, severityError, invalid.Field, invalid.ErrorBody()))
			}
		case covered && (errors.As(err, &unknown) || result.Policy == nil):
		default:
			findings = append(findings, errorAbout(result, err.Error()))
		}
	}
	return findings
}

// repeats allows for a CEL rule, which names the object that holds the field.
func repeats(said, next *field.Error) bool {
	return said.Field == next.Field || strings.HasPrefix(next.Field, said.Field) && next.Detail != "" && strings.Contains(said.Detail, next.Detail)
}

func remarksOn(result *source.Result) (findings []finding) {
	consumers := resolve.OriginOf(cmp.Or(result.Policy, &v1alpha1.RateLimitPolicy{})).Field()
	for _, warning := range cmp.Or(result.Compiled, &resolve.Version{}).Warnings {
		findings = append(findings, about(result, severityWarning, consumers, warning))
	}
	if name := result.MissingConfigMap; name != "" {
		findings = append(findings, about(result, severityNote, consumers, "ConfigMap "+name+" is not among the files, so no consumer is known or checked"))
	}
	if name := result.MissingPrices; name != "" {
		findings = append(findings, about(result, severityNote, "spec.llm.pricesFrom", "ConfigMap "+name+" is not among the files, so no price is known or checked"))
	}
	if name := result.MissingEnforcer; name != "" {
		findings = append(findings, about(result, severityNote, "spec.enforcerRef",
			"RateLimitEnforcer "+name+" is not among the files, so its clientIP defaults and jwksHosts are not applied"))
	}
	return findings
}

// remarksOnShared tells what follows for a policy whose shared enforcer is not among the files.
func remarksOnShared(result *source.Result, all []source.Result) (findings []finding) {
	if result.MissingShared == "" || result.Compiled == nil {
		return nil
	}
	if uri := result.Compiled.JWKSURL; uri != nil && result.Scope == nil && result.Compiled.Enforcer.Namespace != result.Policy.Namespace {
		findings = append(findings, about(result, severityWarning, "spec.jwt.jwksURI", fmt.Sprintf(
			"the cluster refuses this unless an administrator has put %q in the jwksHosts of RateLimitEnforcer %s, which is not among the files and has none by default",
			uri.Host, result.MissingShared)))
	}
	for _, other := range all {
		if e := other.Enforcer; other.Policy == nil && e != nil && e.Name == v1alpha1.SharedEnforcerName {
			return append(findings, about(result, severityNote, "", fmt.Sprintf(
				"its enforcer is %s, not the %s/%s of the files; if the manager runs there, give --manager-namespace %[2]s", result.MissingShared, e.Namespace, e.Name)))
		}
	}
	return findings
}
