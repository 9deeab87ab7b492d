package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"
)

// checkNothingLost finds what the Kubernetes reader drops in silence: all but the last of a
// repeated key, and text after the end of a document. That reader's strict form will not do, as
// it also refuses a key that overrides one from a merged anchor.
func checkNothingLost(chunk []byte, line int) error {
	decoder := yaml.NewDecoder(bytes.NewReader(chunk))
	var root, next yaml.Node
	if decoder.Decode(&root) != nil {
		return nil //nolint:nilerr // it is empty, or JSON that YAML cannot spell, which has been checked as JSON
	}
	if path, key := findDuplicate(&root); key != nil {
		return fmt.Errorf("line %d: duplicate field %q: remove one, or put --- between two objects", line+key.Line-1, path[1:])
	}
	if !errors.Is(decoder.Decode(&next), io.EOF) {
		return errors.New("more text follows the end of the document: check its indentation, and put a line of --- between two objects")
	}
	return nil
}

// withFirstEntries salvages a ConfigMap whose only mistake is that it has entries twice, so that the others
// can still be edited and revoked. It keeps the first of each. For any other chunk it returns nil.
func withFirstEntries(chunk []byte, values []any) []any {
	var root yaml.Node
	if len(values) != 1 || yaml.Unmarshal(chunk, &root) != nil || root.Content[0].Kind != yaml.MappingNode {
		return nil
	}
	object, _ := values[0].(map[string]any)
	data, _ := object["data"].(map[string]any)
	members, repeated := root.Content[0].Content, false
	for i := 0; i < len(members) && data != nil && object["kind"] == configMapKind; i += 2 {
		if members[i].Value != "data" {
			continue
		}
		first := map[string]*yaml.Node{}
		for pair := range slices.Chunk(members[i+1].Content, 2) {
			if name := pair[0].Value; first[name] == nil {
				first[name] = pair[len(pair)-1]
			} else {
				data[name], repeated = first[name].Value, true
			}
		}
		members[i+1].Content = nil
	}
	if _, other := findDuplicate(&root); other != nil || !repeated {
		return nil
	}
	return values
}

// findDuplicate returns the first repeated key, and its path below the node.
func findDuplicate(node *yaml.Node) (string, *yaml.Node) {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if seen[child.Value] {
				return "." + child.Value, child
			}
			seen[child.Value] = true
			continue
		}
		path, key := findDuplicate(child)
		switch {
		case key == nil:
		case node.Kind == yaml.MappingNode:
			return "." + node.Content[i-1].Value + path, key
		case node.Kind == yaml.SequenceNode:
			return fmt.Sprintf("[%d]%s", i, path), key
		default:
			return path, key
		}
	}
	return "", nil
}

// decode fills in a typed object. It reports false if that is too incomplete to check further.
func (d Document) decode(into any) (errs []error, usable bool) {
	data, err := json.Marshal(d.Object.Object)
	if err == nil {
		errs, err = kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s: must be %s, not %s", mismatch.Field, describe(mismatch.Type), mismatch.Value)
	}
	if err != nil {
		return []error{err}, false
	}
	return errs, true
}

// decodeConfigMap shares the texts of data that has no mistake, as they may be many and are read after every edit.
func (d Document) decodeConfigMap() (*corev1.ConfigMap, []error) {
	configMap := new(corev1.ConfigMap)
	if data, found, _ := unstructured.NestedStringMap(d.Object.Object, "data"); found {
		configMap.Data, d.Object = data, &unstructured.Unstructured{Object: maps.Clone(d.Object.Object)}
		delete(d.Object.Object, "data")
	}
	errs, _ := d.decode(configMap)
	return configMap, errs
}

func describe(want reflect.Type) string {
	switch {
	case want.Name() == "Duration":
		return "a duration with a unit, such as 60s"
	case want.Kind() == reflect.String:
		return "a string in quotes"
	case want.Kind() == reflect.Bool:
		return "true or false"
	case want.Kind() == reflect.Slice:
		return "a list"
	case want.Kind() == reflect.Struct || want.Kind() == reflect.Map:
		return "an object"
	default:
		return "a whole number without quotes or separators"
	}
}
