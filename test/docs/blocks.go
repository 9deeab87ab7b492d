package docs

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// Block is a piece of YAML on a page.
type Block struct {
	// Line is the page's line at which Text starts.
	Line int
	Text string
}

var (
	hereDocument = regexp.MustCompile(`(?:^|[^<])<<-? *['"]?(\w+)`)
	takesYAML    = regexp.MustCompile(` (-f|--filename|--values)[ =]?-(\s|$)|> *\S+\.ya?ml\b`)
	// YAML starts, after any comments, with a key in lower case. That leaves out HTTP headers and most output.
	startsAsYAML = regexp.MustCompile(`^(\s*(#.*|---)\n)*\s*(- )?\{?[a-z][\w./-]*:\s`)
	diagnostic   = regexp.MustCompile(`^(warning|error|note): `)
)

// YAMLBlocks returns a page's YAML: the blocks that are labelled so, those without a language that look
// like it, and the here-documents that look like it or are given to a command that takes it.
func YAMLBlocks(page []byte) (blocks []Block) {
	visit(parse(page), func(node ast.Node) {
		fenced, isFenced := node.(*ast.FencedCodeBlock)
		if !isFenced && node.Kind() != ast.KindCodeBlock || node.Lines().Len() == 0 {
			return
		}
		var language string
		if isFenced {
			language = strings.ToLower(string(fenced.Language(page)))
		}
		block := Block{1 + bytes.Count(page[:node.Lines().At(0).Start], []byte("\n")), string(node.Lines().Value(page))}
		plain := language == "" || language == "text"
		switch {
		case language == "yaml", language == "yml", plain && startsAsYAML.MatchString(block.Text) && !diagnostic.MatchString(block.Text):
			blocks = append(blocks, block)
		case plain, slices.Contains([]string{"sh", "bash", "shell", "console"}, language):
			blocks = append(blocks, hereDocuments(block)...)
		}
	})
	return blocks
}

func hereDocuments(script Block) (blocks []Block) {
	lines := strings.SplitAfter(script.Text, "\n")
	for i := 0; i < len(lines); i++ {
		found := hereDocument.FindStringSubmatch(lines[i])
		if found == nil {
			continue
		}
		body := lines[i+1:]
		if end := slices.IndexFunc(body, func(line string) bool { return strings.TrimSpace(line) == found[1] }); end >= 0 {
			body = body[:end]
		}
		if text := strings.Join(body, ""); startsAsYAML.MatchString(text) || takesYAML.MatchString(lines[i]) {
			blocks = append(blocks, Block{script.Line + i + 1, text})
		}
		i += len(body)
	}
	return blocks
}
