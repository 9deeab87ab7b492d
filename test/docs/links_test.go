package docs

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark/ast"
)

func TestEveryRelativeLinkAndAnchorResolves(t *testing.T) {
	repository := os.DirFS("../..")
	pages, err := Pages(repository)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range pages {
		for _, problem := range brokenLinks(repository, name) {
			t.Errorf("%s: %s", name, problem)
		}
	}
}

// Messages, comments and manifests send their reader to a page by its path.
func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	repository, mention := os.DirFS("../.."), regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
	for _, root := range []string{"api", "charts", "cmd", "config", "hack", "internal"} {
		err := fs.WalkDir(repository, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			source, err := fs.ReadFile(repository, name)
			for _, link := range mention.FindAllString(string(source), -1) {
				if err := follow(repository, name, "/"+link); err != nil {
					t.Errorf("%s: %s: %v", name, link, err)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestLinksAreJudgedAsGitHubFollowsThem(t *testing.T) {
	files := fstest.MapFS{
		"docs/b.md":          {Data: []byte("# The `--redis_url` flag, *twice*\n## Use\n## Use\n```\n# Comment\n```")},
		"docs/sub/README.md": {Data: []byte("# Index")},
		"docs/a.md": {Data: []byte(`# Top
[](#top) [](b.md#the---redis_url-flag-twice) [](b.md#use-1) [](sub/) [](sub#index) [](/docs/b.md) [](https://example.com/#x)
` + "`[](in-code.md)`" + `

| broken |
|---|
| [](#bottom) [](b.md#comment) [](b.md#use-2) ![](gone.svg) <img src="inline.svg"> |

<a href="block.md">
`)},
	}
	want := []string{
		"#bottom: no such heading", "b.md#comment: no such heading", "b.md#use-2: no such heading",
		"gone.svg: no such file", "inline.svg: no such file", "block.md: no such file",
	}
	if diff := cmp.Diff(want, brokenLinks(files, "docs/a.md")); diff != "" {
		t.Error(diff)
	}
}

func brokenLinks(files fs.FS, name string) (problems []string) {
	from, err := readPage(files, name)
	if err != nil {
		return []string{err.Error()}
	}
	for _, link := range from.links {
		if err := follow(files, name, link); err != nil {
			problems = append(problems, fmt.Sprintf("%s: %v", link, err))
		}
	}
	return problems
}

func follow(files fs.FS, from, link string) error {
	parsed, err := url.Parse(link)
	if err != nil || parsed.IsAbs() {
		return err
	}
	target := from
	if rooted, ok := strings.CutPrefix(parsed.Path, "/"); ok {
		target = path.Clean(rooted)
	} else if parsed.Path != "" {
		target = path.Join(path.Dir(from), parsed.Path)
	}
	info, err := fs.Stat(files, target)
	if err != nil {
		return errors.New("no such file")
	}
	if info.IsDir() {
		target = path.Join(target, "README.md")
	}
	if parsed.Fragment == "" || path.Ext(target) != ".md" {
		return nil
	}
	to, err := readPage(files, target)
	if err == nil && !to.anchors[parsed.Fragment] {
		return errors.New("no such heading")
	}
	return err
}

type page struct {
	links   []string
	anchors map[string]bool
}

func readPage(files fs.FS, name string) (page, error) {
	source, err := fs.ReadFile(files, name)
	if err != nil {
		return page{}, err
	}
	p := page{anchors: map[string]bool{}}
	visit(parse(source), func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.HTMLBlock:
			p.links = append(p.links, linksInHTML(node.Lines().Value(source))...)
		case *ast.RawHTML:
			p.links = append(p.links, linksInHTML(node.Segments.Value(source))...)
		case *ast.Heading:
			base := anchorOf(node, source)
			anchor := base
			for n := 1; p.anchors[anchor]; n++ {
				anchor = fmt.Sprintf("%s-%d", base, n)
			}
			p.anchors[anchor] = true
		}
	})
	return p, nil
}

var htmlLink = regexp.MustCompile(`\b(?:href|src|srcset)="([^"]*)"`)

func linksInHTML(html []byte) (links []string) {
	for _, found := range htmlLink.FindAllSubmatch(html, -1) {
		links = append(links, string(found[1]))
	}
	return links
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// anchorOf names a heading as GitHub does.
func anchorOf(heading ast.Node, source []byte) string {
	var words []byte
	visit(heading, func(node ast.Node) {
		if piece, ok := node.(*ast.Text); ok {
			words = append(words, piece.Value(source)...)
		}
	})
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(words)), ""), " ", "-")
}
