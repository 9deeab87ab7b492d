package schema_test

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/config/crd"
)

// edge is a value just inside or just outside one bound of a field.
type edge struct {
	// path leads from the object to the field. "*" stands for an entry of a list or a map.
	path   []string
	name   string
	inside bool
	// value makes the value from a valid one.
	value func(valid any) any
}

// durationEdges gives the bounds that CEL rules set on durations, by the name of the field. The
// first list of each is inside.
var durationEdges = map[string][2][]string{
	"window": anySpan, "within": anySpan, "duration": anySpan,
	"maxDelay":     {{"0s", "5m", "300000ms", "0d5m", "0d"}, {"5m1ms", "301s", "0d5m1ms", "1d"}},
	"timeout":      {{"1ms", "1m", "60000ms"}, {"0s", "1m1ms", "1d"}},
	"retention":    {{"1d", "366d"}, {"", "0d", "01d", "367d", "24h", "1d1h", "99999999999999999999d"}},
	"drainTimeout": {{"1s", "24h", "1440m"}, {"999ms", "24h1ms", "2d"}},
}

var anySpan = [2][]string{
	{"1ms", "0d1ms", "366d", "366d0h", "365d24h", "8784h", "1d8760h", "31622400000ms", strings.Repeat("0", 22) + "1s"},
	{"", "0ms", "0d0h", "366d1ms", "366d23h", "365d24h1ms", "8784h1ms", "1d8761h", "367d", "0d9999999999999h", "99999999999999999999d", strings.Repeat("0", 23) + "1s"},
}

// edgesOf returns both sides of each bound in the spec of a kind's CRD.
func edgesOf(t *testing.T, file string) []edge {
	var definition apiextensionsv1.CustomResourceDefinition
	text, err := fs.ReadFile(crd.Files, file)
	if err == nil {
		err = yaml.Unmarshal(text, &definition)
	}
	if err != nil {
		t.Fatal(err)
	}
	return walk(t, []string{"spec"}, definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
}

func walk(t *testing.T, path []string, s apiextensionsv1.JSONSchemaProps) (edges []edge) {
	field := path[len(path)-1]
	if field == "*" {
		field = path[len(path)-2]
	}
	// both adds a bound's own value, and the next one outwards.
	both := func(unit string, bound *int64, outwards int64, value func(valid any, size int64) any) {
		if bound == nil {
			return
		}
		for _, size := range []int64{*bound, *bound + outwards} {
			edges = append(edges, edge{path, fmt.Sprint(size, unit), size == *bound, func(valid any) any { return value(valid, size) }})
		}
	}
	if strings.Contains(fmt.Sprint(s.XValidations, s.AllOf), "must be a duration") {
		if durationEdges[field][0] == nil {
			t.Errorf("add the bounds of %s to durationEdges", field)
		}
		for side, values := range durationEdges[field] {
			for _, value := range values {
				edges = append(edges, edge{path, fmt.Sprintf("%q", value), side == 0, func(any) any { return value }})
			}
		}
		return edges
	}
	number := func(_ any, value int64) any { return value }
	text := func(valid any, length int64) any { return ofLength(field, valid.(string), int(length)) }
	entries := func(valid any, count int64) any { return ofCount(field, valid, int(count)) }
	both("", whole(s.Minimum), -1, number)
	both("", whole(s.Maximum), +1, number)
	both(" characters", s.MinLength, -1, text)
	both(" characters", s.MaxLength, +1, text)
	both(" entries", s.MinItems, -1, entries)
	both(" entries", s.MaxItems, +1, entries)
	both(" entries", s.MaxProperties, +1, entries)
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		edges = append(edges, walk(t, append(slices.Clip(path), name), s.Properties[name])...)
	}
	if s.Items != nil {
		edges = append(edges, walk(t, append(slices.Clip(path), "*"), *s.Items.Schema)...)
	}
	if s.AdditionalProperties != nil {
		edges = append(edges, walk(t, append(slices.Clip(path), "*"), *s.AdditionalProperties.Schema)...)
	}
	return edges
}

func whole(bound *float64) *int64 {
	if bound == nil {
		return nil
	}
	return new(int64(*bound))
}

// ofLength cuts or pads a field's valid text, and keeps its form where it can.
func ofLength(field, valid string, length int) string {
	if length <= len(valid) {
		return valid[:length]
	}
	pad := length - len(valid)
	switch field {
	case "sourceCIDRs", "trustedProxies":
		return strings.Repeat("2001:", 7) + "2001/128" + strings.Repeat("0", length-43)
	case "budget", "input", "cachedInput", "cacheWrite", "output":
		return "1000000." + strings.Repeat("0", length-8)
	case "jwks":
		return valid + strings.Repeat(" ", pad)
	case "addresses":
		return strings.Repeat("a", pad) + valid
	}
	return valid + strings.Repeat("a", pad)
}

// ofCount makes a list or a map of distinct entries like a field's first.
func ofCount(field string, valid any, count int) any {
	list, isList := valid.([]any)
	if !isList {
		entries := map[string]any{}
		for i := range count {
			entries[fmt.Sprint("key", i)] = "a"
		}
		return entries
	}
	entries := []any{}
	for i := range count {
		entry, suffix := runtime.DeepCopyJSONValue(list[0]), strings.Repeat("a", i%6)+strings.Repeat("b", i/6)
		switch first := entry.(type) {
		case int64:
			entry = first + int64(i)
		case string:
			if field == "addresses" {
				entry = suffix + first
			} else if field != "sourceCIDRs" && field != "trustedProxies" && field != "countStatusClasses" {
				entry = first + suffix
			}
		case map[string]any:
			for _, name := range []string{"name", "frontService"} {
				if text, found := first[name].(string); found {
					first[name] = text + suffix
				}
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

// set changes the first value at a path, and reports whether there is one.
func set(node any, path []string, value func(any) any) (any, bool) {
	if len(path) == 0 {
		return value(node), true
	}
	switch node := node.(type) {
	case []any:
		for i := range node {
			if next, found := set(node[i], path[1:], value); found {
				node[i] = next
				return node, true
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			if name != path[0] && path[0] != "*" {
				continue
			}
			if next, found := set(node[name], path[1:], value); found {
				node[name] = next
				return node, true
			}
		}
	}
	return node, false
}
