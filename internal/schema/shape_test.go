package schema

import (
	"slices"
	"strings"
	"testing"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// borrowed are the fields whose types are Kubernetes' own, and have no bounds there either.
var borrowed = []string{".affinity", ".resources", ".tolerations[]", ".selector", ".namespaceSelector", ".configMapSelector"}

func TestSpecsAreBoundedAndDefaultNothing(t *testing.T) {
	var walk func(path string, s *structuralschema.Structural, own bool)
	walk = func(path string, s *structuralschema.Structural, own bool) {
		own = own && !slices.ContainsFunc(borrowed, func(name string) bool { return strings.HasSuffix(path, name) })
		if s.Default.Object != nil && !strings.HasSuffix(path, ".spec") {
			t.Errorf("%s has a default, which GitOps tools take for drift", path)
		}
		v := s.ValueValidation
		bounded := v != nil && (v.MaxLength != nil || v.MaxItems != nil || v.MaxProperties != nil || len(v.Enum) > 0)
		if own && !bounded && (s.Type == "string" || s.Type == "array" || s.AdditionalProperties != nil) {
			t.Errorf("%s has no bound", path)
		}
		for name, property := range s.Properties {
			walk(path+"."+name, &property, own)
		}
		if s.Items != nil {
			walk(path+"[]", s.Items, own)
		}
		if s.AdditionalProperties != nil {
			walk(path+"[]", s.AdditionalProperties.Structural, own)
		}
	}
	for kind, build := range validators {
		v, err := build()
		if err != nil {
			t.Fatal(err)
		}
		walk(kind+".spec", new(v.structural.Properties["spec"]), true)
	}
}
