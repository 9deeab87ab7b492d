package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/wire"
)

func manifest(name string, limit int) string {
	return fmt.Sprintf("apiVersion: headgate.dev/v1alpha1\nkind: RateLimitPolicy\nmetadata: {name: %s}\nspec:\n  targetRefs: [{name: orders}]\n  limits:\n  - {name: a, algorithm: FixedWindow, limit: %d, window: 1m}\n", name, limit)
}

// summary is each policy's name and first limit, and the number of faults.
func summary(snapshot wire.Snapshot) (text string) {
	for _, loaded := range snapshot.Policies {
		text += fmt.Sprintf("%s=%d ", loaded.Policy.Name, loaded.Policy.Limits[0].Limit)
	}
	return fmt.Sprintf("%sfaults=%d", text, len(snapshot.Faults))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := manifest("a", 1)
	want, _ := Parse("clean", strings.NewReader(clean))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	asJSON, _ := yaml.YAMLToJSON([]byte(clean))
	for _, text := range []string{
		strings.ReplaceAll(clean, "\n", "\r\n"), "\ufeff" + clean, utf16, string(asJSON),
		"---\n# note\n---\n" + clean + "---\n",
		`{"apiVersion":"v1","kind":"Service"}` + "\n" + string(asJSON),
		"apiVersion: v1\nkind: List\nitems:\n- " + string(asJSON),
		strings.Replace(clean, "{name: a}", "{name: a, uid: x, resourceVersion: '7'}", 1) + "status: {newer: 1}\n",
		strings.Replace(clean, "{name: a, algorithm", "{<<: {name: b}, name: a, algorithm", 1),
	} {
		if got, err := Parse("f", strings.NewReader(text)); err != nil || len(got.Policies) != 1 || got.Policies[0].Hash != want.Policies[0].Hash {
			t.Errorf("%q gave %s, %v", text, summary(got), err)
		}
	}
	for text, want := range map[string]string{
		clean + "  mood: Shadow\n":                           `f:1: RateLimitPolicy default/a: unknown field "spec.mood"`,
		clean + "---\n" + clean + "  limits: []\n":           `line 16: duplicate field "spec.limits"`,
		clean + "---\n" + clean:                              "duplicate of the object at f:9",
		strings.Replace(clean, "LimitPolicy", "Limit", 1):    `unknown kind "RateLimit"`,
		strings.Replace(clean, "window: 1m", "window: 6", 1): "window: must be a duration with a unit",
		strings.Repeat("#", MaxFileSize+1):                   "larger than 16 MiB",
	} {
		if _, err := Parse("f", strings.NewReader(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReloadKeepsTheLastGoodVersion(t *testing.T) {
	dir := t.TempDir()
	watcher := &fileWatcher{path: dir}
	both := manifest("a", 1) + "---\n" + manifest("b", 1)
	for _, step := range [][3]string{
		{"x.yaml", both, "a=1 b=1 faults=0"},
		{"x.yaml", "", "a=1 b=1 faults=1"},
		{"x.yaml", both[:100], "a=1 b=1 faults=1"},
		{"y.yaml", manifest("c", 1), "a=1 b=1 c=1 faults=1"},
		{"x.yaml", manifest("a", -1) + "---\n" + manifest("b", 2), "a=1 b=2 c=1 faults=1"},
		{"x.yaml", manifest("a", 3), "a=3 c=1 faults=0"},
		{"y.yaml", "# none\n", "a=3 faults=0"},
	} {
		if err := os.WriteFile(filepath.Join(dir, step[0]), []byte(step[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, changed := watcher.poll(listFiles(dir)); changed {
			t.Errorf("%q was read before it came to rest", step)
		}
		if got, _ := watcher.poll(listFiles(dir)); summary(got) != step[2] {
			t.Errorf("%q: got %s %v", step, summary(got), got.Faults)
		}
	}
}
