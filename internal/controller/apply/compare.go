package apply

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// upToDate reports whether a live object has everything that is wanted.
func upToDate(want, have map[string]any) bool {
	for field, value := range want {
		if field != "apiVersion" && field != "kind" && !covers(field, value, have[field]) {
			return false
		}
	}
	return true
}

// sharedLists are those that people and other tools may add entries to.
var sharedLists = []string{"ownerReferences", "containers", "env", "volumes", "volumeMounts", "imagePullSecrets"}

// covers lets a live value have fields that are not wanted, such as defaults and other tools'
// annotations. Further entries are drift, except in sharedLists.
func covers(field string, want, have any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		have, _ := have.(map[string]any)
		if field == "selector" && len(have) != len(want) {
			return false // a further label selects other pods
		}
		for name, value := range want {
			if !covers(name, value, have[name]) {
				return false
			}
		}
		return true
	case []any:
		have, _ := have.([]any)
		if !slices.Contains(sharedLists, field) {
			return slices.EqualFunc(want, have, func(a, b any) bool { return covers("", a, b) })
		}
		for _, entry := range want {
			if !slices.ContainsFunc(have, func(other any) bool { return covers("", entry, other) }) {
				return false
			}
		}
		return true
	default:
		return reflect.DeepEqual(want, have)
	}
}

// fingerprint hashes the parts of a live object that the manager might want to repair.
func fingerprint(fields map[string]any) string {
	object := unstructured.Unstructured{Object: fields}
	content := maps.Clone(fields)
	for _, field := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, field)
	}
	return hash([]any{content, object.GetUID(), object.GetLabels(), object.GetAnnotations(), object.GetOwnerReferences()})
}
