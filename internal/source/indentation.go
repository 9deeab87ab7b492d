package source

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

const noBreakSpace = "\u00a0"

// maxSearched bounds the chunks in which explainIndentation looks, as it parses one several times.
const maxSearched = 1 << 20

// oddIndentation matches a line that has a tab or a no-break space before its text.
var oddIndentation = regexp.MustCompile(`(?m)^[ -]*([\t\x{a0}]).*\n?`)

// explainIndentation returns the error for a chunk that does not parse because of what a line is indented
// with, or else nil. Such a line may also be part of a value, so it is blamed only if the text is sound without it.
func explainIndentation(chunk []byte, line int) error {
	if len(chunk) > maxSearched {
		return nil
	}
	suspects := oddIndentation.FindAllSubmatchIndex(chunk, -1)
	first := sort.Search(len(suspects), func(i int) bool { return !isSound(chunk[:suspects[i][1]]) })
	if first == len(suspects) {
		return nil
	}
	before, character := chunk[:suspects[first][0]], chunk[suspects[first][2]]
	if !isSound(before) {
		return nil
	}
	if line += bytes.Count(before, []byte("\n")); character == '\t' {
		return fmt.Errorf("line %d is indented with a tab, which YAML does not allow: indent with spaces", line)
	}
	return noBreakSpaceAt(line)
}

// checkIndentation finds no-break spaces in a chunk that parses all the same, because YAML takes them for
// the start of a field's name. It leaves other kinds alone, so that a slip in a ConfigMap spoils only one entry.
func checkIndentation(chunk []byte, line int, value any) error {
	fields, _ := value.(map[string]any)
	kind, _ := fields["kind"].(string)
	apiVersion, _ := fields["apiVersion"].(string)
	if kind != "" && (kind == configMapKind || !isUsed(apiVersion, kind)) || !bytes.Contains(chunk, []byte(noBreakSpace)) {
		return nil
	}
	var root yaml.Node
	_ = yaml.Unmarshal(chunk, &root) // JSON that YAML cannot spell leaves it empty
	if key := findMisindented(&root); key != nil {
		return noBreakSpaceAt(line + key.Line - 1)
	}
	return nil
}

func noBreakSpaceAt(line int) error {
	return fmt.Errorf("line %d is indented with a no-break space (U+00A0), as text from a web page may be: indent with ordinary spaces", line)
}

func isSound(text []byte) bool {
	var root yaml.Node
	return yaml.Unmarshal(text, &root) == nil && findMisindented(&root) == nil
}

// findMisindented returns the first key without quotes that starts with a no-break space, or with a list's dash and one.
func findMisindented(node *yaml.Node) *yaml.Node {
	for i, child := range node.Content {
		isPlainKey := node.Kind == yaml.MappingNode && i%2 == 0 && child.Style == 0
		if isPlainKey && strings.HasPrefix(strings.TrimPrefix(child.Value, "-"), noBreakSpace) {
			return child
		}
		if key := findMisindented(child); key != nil {
			return key
		}
	}
	return nil
}
