// Package gateways tests the recipes in config/samples/gateways. With the build tag "gateways"
// it runs them in the real programs, on Linux, where all of 127.0.0.0/8 is loopback.
package gateways

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/testenv"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// A page shows a sample by linking to it, just above a code block.
var shownSample = regexp.MustCompile("(?s)samples/gateways/([\\w.-]+)\\):\n\n```\\w*\n(.*?)```")

func TestTheDocsShowEverySampleAsItIs(t *testing.T) {
	samples := testenv.Path(t, "config", "samples", "gateways")
	pages, _ := filepath.Glob(testenv.Path(t, "docs", "gateways", "*.md"))
	shown := map[string]bool{}
	for _, page := range pages {
		for _, block := range shownSample.FindAllStringSubmatch(read(t, page), -1) {
			shown[block[1]] = true
			if sample := read(t, filepath.Join(samples, block[1])); block[2] != sample {
				t.Errorf("%s differs from the sample %s, which is:\n%s", filepath.Base(page), block[1], strings.TrimSpace(sample))
			}
		}
	}
	files, err := os.ReadDir(samples)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if !shown[file.Name()] {
			t.Errorf("no page in docs/gateways shows the sample %s", file.Name())
		}
	}
}
