// Package source feeds an enforcer its configuration: from the ConfigMaps that the manager
// writes, or from the same manifests that a cluster takes, in files.
package source

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

// MaxFileSize is the most bytes that one file may have.
const MaxFileSize = 16 << 20

const configMapKind = "ConfigMap"

// Document is one object in a file, or a part of a file that could not be read.
type Document struct {
	File string
	// Line is where the YAML document that holds the object starts. It is zero for a whole file.
	Line int
	// Object is of one of Headgate's kinds or a ConfigMap, and nil if Err is set.
	// It has a namespace unless it is a cluster policy, and neither a status nor a UID.
	Object *unstructured.Unstructured
	Err    error
}

// String names the document for a message, as in "limits.yaml:12: RateLimitPolicy shop/orders".
func (d Document) String() string {
	if d.Object == nil {
		return d.position()
	}
	return d.position() + ": " + d.key().String()
}

func (d Document) position() string {
	if d.Line == 0 {
		return d.File
	}
	return fmt.Sprintf("%s:%d", d.File, d.Line)
}

type objectKey struct{ kind, namespace, name string }

func (d Document) key() objectKey {
	return objectKey{d.Object.GetKind(), d.Object.GetNamespace(), d.Object.GetName()}
}

// String escapes the name, which has not been checked yet and may hold a line break.
func (k objectKey) String() string {
	return k.kind + " " + strings.Trim(fmt.Sprintf("%.320q", strings.TrimPrefix(k.namespace+"/"+k.name, "/")), `"`)
}

// ParseDocuments reads YAML or JSON manifests as kubectl does. It unwraps lists and leaves out
// the kinds that Headgate has no use for. A document with an error does not hide the others.
func ParseDocuments(name string, r io.Reader) []Document {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if len(data) > MaxFileSize {
		err = fmt.Errorf("the file is larger than %d MiB: split it into several in a directory", MaxFileSize>>20)
	}
	if err != nil {
		return []Document{{File: name, Err: err}}
	}
	text := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop))
	reader := utilyaml.NewYAMLReader(bufio.NewReader(text))
	var documents []Document
	for line := 1; ; {
		chunk, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents
		}
		if err != nil {
			return append(documents, Document{File: name, Line: line, Err: err})
		}
		at := Document{File: name, Line: line}
		values, err := decodeChunk(chunk, line)
		if err != nil {
			documents = append(documents, at.failed(err))
		}
		for _, value := range values {
			documents = at.appendObjects(documents, value)
		}
		line += bytes.Count(chunk, []byte("\n")) + 1 // the reader drops the --- that ends a chunk
	}
}

func (d Document) failed(err error) Document {
	d.Err = err
	return d
}

// decodeChunk returns the values between two --- lines: one, or several if they are JSON.
func decodeChunk(chunk []byte, line int) ([]any, error) {
	values, err := decodeValues(bytes.NewReader(chunk))
	if err != nil {
		if cause := explainIndentation(chunk, line); cause != nil {
			return nil, cause
		}
		// Again behind blank lines, so that the message counts lines from the top of the file.
		_, placed := decodeValues(io.MultiReader(strings.NewReader(strings.Repeat("\n", line-1)), bytes.NewReader(blankSeparator(chunk))))
		return nil, withPasteHint(cmp.Or(placed, err), chunk, line)
	}
	if len(values) == 1 {
		if err := checkIndentation(chunk, line, values[0]); err != nil {
			return nil, err
		}
	}
	if len(values) <= 1 {
		if err := checkNothingLost(chunk, line); err != nil {
			return withFirstEntries(chunk, values), err
		}
	}
	return values, nil
}

// blankSeparator empties a leading --- line, which behind other lines would start a new chunk.
func blankSeparator(chunk []byte) []byte {
	if bytes.HasPrefix(chunk, []byte("---")) {
		return chunk[bytes.IndexByte(chunk, '\n'):]
	}
	return chunk
}

func decodeValues(r io.Reader) ([]any, error) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(r, 4096)
	var values []any
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw) == 0 {
			continue
		}
		var value any
		duplicates, err := kjson.UnmarshalStrict(raw, &value, kjson.DisallowDuplicateFields)
		if err != nil {
			return nil, err
		}
		if len(duplicates) > 0 {
			return nil, duplicates[0]
		}
		values = append(values, value)
	}
}

// appendObjects adds the value, or its items if it is a list.
func (d Document) appendObjects(documents []Document, value any) []Document {
	if value == nil {
		return documents
	}
	fields, ok := value.(map[string]any)
	if !ok {
		return append(documents, d.failed(errors.New("not a Kubernetes manifest: write an object with apiVersion and kind, or a List of them")))
	}
	object := &unstructured.Unstructured{Object: fields}
	apiVersion, kind := object.GetAPIVersion(), object.GetKind()
	itemKind, isList := strings.CutSuffix(kind, "List")
	switch {
	case apiVersion == "" || kind == "":
		return append(documents, d.failed(errors.New("apiVersion or kind is missing: every manifest needs both")))
	case isList && (itemKind == "" || isUsed(apiVersion, itemKind)):
		return d.appendItems(documents, object, itemKind)
	case isUsed(apiVersion, kind):
		return append(documents, d.holding(object))
	case isMistyped(apiVersion, kind):
		return append(documents, d.failed(fmt.Errorf("unknown kind %.64q in apiVersion %.64q: use apiVersion: %s with kind: %s, %s or %s",
			kind, apiVersion, v1alpha1.GroupVersion, v1alpha1.PolicyKind, v1alpha1.ClusterPolicyKind, v1alpha1.EnforcerKind)))
	}
	return documents
}

func (d Document) appendItems(documents []Document, list *unstructured.Unstructured, itemKind string) []Document {
	items, ok := list.Object["items"].([]any)
	if !ok {
		return append(documents, d.failed(errors.New("items: a List needs a list of objects, or [] for none")))
	}
	for _, item := range items {
		// The API server may leave the type off the items of a list of one kind.
		if fields, ok := item.(map[string]any); ok && itemKind != "" && fields["kind"] == nil {
			fields["apiVersion"], fields["kind"] = list.GetAPIVersion(), itemKind
		}
		documents = d.appendObjects(documents, item)
	}
	return documents
}

// holding drops what a cluster added. A UID would make a file's policy share the cluster's totals.
func (d Document) holding(object *unstructured.Unstructured) Document {
	delete(object.Object, "status")
	if metadata, ok := object.Object["metadata"].(map[string]any); ok {
		delete(metadata, "uid")
		if namespace := metadata["namespace"]; object.GetKind() == v1alpha1.ClusterPolicyKind {
			delete(metadata, "namespace") // as the API server does; kustomize gives one to every kind that it does not know
		} else if namespace == nil || namespace == "" {
			metadata["namespace"] = metav1.NamespaceDefault
		}
	}
	d.Object = object
	return d
}

var ownKinds = []string{v1alpha1.PolicyKind, v1alpha1.ClusterPolicyKind, v1alpha1.EnforcerKind}

func isUsed(apiVersion, kind string) bool {
	return apiVersion == "v1" && kind == configMapKind ||
		apiVersion == v1alpha1.GroupVersion.String() && slices.Contains(ownKinds, kind)
}

// isMistyped tells a slip from another project's object. Kuadrant has a RateLimitPolicy too.
func isMistyped(apiVersion, kind string) bool {
	return strings.Contains(strings.ToLower(apiVersion), "headgate") || kind == v1alpha1.EnforcerKind || kind == v1alpha1.ClusterPolicyKind ||
		kind == v1alpha1.PolicyKind && !strings.HasPrefix(apiVersion, "kuadrant.io/")
}
