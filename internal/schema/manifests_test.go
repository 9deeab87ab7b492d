package schema_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/schema"
	"github.com/headgate-dev/headgate/internal/source"
	"github.com/headgate-dev/headgate/internal/testenv"
)

var ownManifest = regexp.MustCompile(`\bkind"?: *"?(Cluster)?RateLimit(Policy|Enforcer)\b`)

// filesUnder returns the text of each file with the extension, by path.
func filesUnder(t *testing.T, extension string, globs ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	var roots []string
	for _, glob := range globs {
		matches, _ := filepath.Glob(testenv.Path(t, glob))
		roots = append(roots, matches...)
	}
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != extension {
				return err
			}
			data, err := os.ReadFile(path)
			files[path] = string(data)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

// validObjects returns a text's policies and enforcers, and fails the test for any that is refused offline.
func validObjects(t *testing.T, name, text string) []source.Result {
	t.Helper()
	if !ownManifest.MatchString(text) {
		return nil
	}
	var objects []source.Result
	for _, result := range source.Compile(source.ParseDocuments(name, strings.NewReader(text))) {
		if len(result.Errors) > 0 {
			t.Errorf("%s: %v", result, result.Errors)
		} else if result.Object.GetKind() != "ConfigMap" {
			if errs := schema.Validate(result.Object); len(errs) > 0 {
				t.Errorf("%s: %v", result, errs)
			}
			objects = append(objects, result)
		}
	}
	return objects
}
