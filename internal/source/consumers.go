package source

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/wire"
)

// consumersOf returns the name of the ConfigMap that a policy takes its consumers from, if any.
func consumersOf(policy *v1alpha1.RateLimitPolicy) string {
	if policy == nil || policy.Spec.Consumers == nil {
		return ""
	}
	return policy.Spec.Consumers.ConfigMapRef.Name
}

// followConsumers gives a last good version the present consumers of its own ConfigMap or, if that
// is gone, of the one that the refused edit names. Without either it keeps those that it has.
func (l *lastGood) followConsumers(key objectKey, documents []Document) []wire.Fault {
	k := l.policies[key]
	if !k.refused || k.Policy.Consumers == nil {
		return nil
	}
	for _, name := range []string{k.consumers, k.editedConsumers} {
		i := slices.IndexFunc(documents, func(document Document) bool {
			return document.Object != nil && document.key() == objectKey{configMapKind, k.Policy.Namespace, name}
		})
		if i < 0 {
			continue
		}
		configMap, ok := salvage(documents[i])
		if !ok {
			break
		}
		var entries []wire.Consumer
		entries, configMap.Warnings = compile.Consumers(k.Policy, configMap.data)
		followed := Result{Compiled: compile.WithConsumers(k.Policy, entries)}
		if loaded := followed.loaded(); loaded.Hash != k.Hash {
			k.Loaded = loaded
		}
		k.consumers = name
		l.policies[key], l.inputs[configMap.key()] = k, configMap.Document
		return configMap.appendWarnings(nil)
	}
	return nil
}

// salvage decodes a ConfigMap, and of one with errors the entries that are strings, so that a slip
// in one entry does not keep a removed one in force. It reports false if there is no data to go by.
func salvage(document Document) (Result, bool) {
	result := decodeDocument(document)
	if len(result.Errors) == 0 {
		return result, true
	}
	data, ok := document.Object.Object["data"].(map[string]any)
	if !ok {
		return Result{}, false
	}
	data = maps.Clone(data)
	maps.DeleteFunc(data, func(_ string, entry any) bool {
		_, isString := entry.(string)
		return !isString
	})
	key := document.key()
	document.Object = &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": configMapKind, "metadata": map[string]any{"namespace": key.namespace, "name": key.name},
		"data": data, "binaryData": document.Object.Object["binaryData"],
	}}
	result = decodeDocument(document)
	return result, len(result.Errors) == 0
}
