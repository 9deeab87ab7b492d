package source

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/headgate-dev/headgate/internal/resolve"
)

// withLastInputs puts the last good enforcers and ConfigMaps in place of those that are bad or
// lost, so that their policies can still be edited. Of a bad ConfigMap it takes the entries that
// can be read. It returns nil if there are none such.
func (l *loader) withLastInputs(results []Result, documents []Document, broken fileSet) (mended []Document, replaced []Result) {
	restore := map[objectKey]Document{}
	for key, input := range l.inputs {
		if broken.has(input.File) && index(documents, key) < 0 {
			restore[key] = input
		}
	}
	for _, result := range results {
		if result.Object == nil || len(result.Errors) == 0 {
			continue
		}
		input, known := l.inputs[result.key()]
		if !known {
			continue
		}
		replaced = append(replaced, result)
		if restore[result.key()].Object == nil {
			restore[result.key()] = input
		}
		// A copy in another file has no say.
		if result.key().kind == configMapKind && result.File == input.File {
			if salvaged := salvage(result.Document); salvaged.configMap != nil {
				restore[result.key()] = salvaged.Document
			}
		}
	}
	if len(restore) == 0 {
		return nil, nil
	}
	mended = slices.DeleteFunc(slices.Clone(documents), func(document Document) bool {
		return document.Object != nil && restore[document.key()].Object != nil
	})
	return slices.AppendSeq(mended, maps.Values(restore)), replaced
}

// salvage decodes a ConfigMap, and of one with errors the entries that are strings, so that a slip
// in one entry does not keep a removed one in force. Without data to go by, it gives no configMap.
func salvage(document Document) Result {
	result := decodeDocument(document)
	if len(result.Errors) == 0 {
		return result
	}
	data, ok := document.Object.Object["data"].(map[string]any)
	if !ok {
		return Result{Document: document}
	}
	data = maps.Clone(data)
	maps.DeleteFunc(data, func(_ string, entry any) bool {
		_, isString := entry.(string)
		return !isString
	})
	key, labels := document.key(), labelsOf(document)
	document.Object = &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": configMapKind, "metadata": map[string]any{"namespace": key.namespace, "name": key.name},
		"data": data, "binaryData": document.Object.Object["binaryData"],
	}}
	document.Object.SetLabels(labels)
	if result = decodeDocument(document); len(result.Errors) > 0 {
		result.configMap = nil
	}
	return result
}

// consumersAmong returns the ConfigMaps that are an origin of consumers, in the order of their names.
// Of two with one name, it takes the first.
func consumersAmong(documents []Document, namespace string, origin resolve.Origin) (found []Document) {
	if origin == (resolve.Origin{}) {
		return nil
	}
	takes := origin.Takes(namespace)
	for _, d := range documents {
		if d.Object != nil && d.Object.GetKind() == configMapKind && takes(&metav1.ObjectMeta{Namespace: d.Object.GetNamespace(), Name: d.Object.GetName(), Labels: labelsOf(d)}) {
			found = append(found, d)
		}
	}
	slices.SortStableFunc(found, func(a, b Document) int { return compareKeys(a.key(), b.key()) })
	return slices.CompactFunc(found, func(a, b Document) bool { return a.key() == b.key() })
}

// labelsOf also takes a value that lacks its quotes, so that this slip is reported and revokes nobody.
func labelsOf(document Document) map[string]string {
	written, _, _ := unstructured.NestedFieldNoCopy(document.Object.Object, "metadata", "labels")
	values, _ := written.(map[string]any)
	labels := map[string]string{}
	for name, value := range values {
		labels[name] = fmt.Sprint(value)
	}
	return labels
}
