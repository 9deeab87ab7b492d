package docs

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestEveryGuaranteeNamesTestsThatExist(t *testing.T) {
	repository, declared := os.DirFS("../.."), map[string]bool{}
	declaration := regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	for _, root := range []string{"cmd", "internal", "test"} {
		err := fs.WalkDir(repository, root, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(repository, name)
			for _, found := range declaration.FindAllSubmatch(source, -1) {
				declared[string(found[1])] = true
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	page, err := fs.ReadFile(repository, "docs/guarantees.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile(`(?m)^\| (\d+) \|.*\|(.*)\|$`).FindAllStringSubmatch(string(page), -1)
	if len(rows) != 21 {
		t.Errorf("found %d guarantees, want 21", len(rows))
	}
	for _, row := range rows {
		for name := range strings.SplitSeq(row[2], ",") {
			if name = strings.Trim(name, " `"); !declared[name] {
				t.Errorf("guarantee %s names the test %q, which does not exist", row[1], name)
			}
		}
	}
}
