package status

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/testenv"
)

func TestTroubleshootingExplainsEveryReason(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(testenv.Path(t, path))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	page, constant := read("docs/troubleshooting.md"), regexp.MustCompile(`\t(?:Reason|Problem)\w+ += "(\w+)"`)
	for _, path := range []string{"api/v1alpha1/conditions.go", "internal/wire/report.go"} {
		reasons := constant.FindAllStringSubmatch(read(path), -1)
		if len(reasons) == 0 {
			t.Errorf("%s has no reasons", path)
		}
		for _, reason := range reasons {
			if !strings.Contains(page, "`"+reason[1]+"`") {
				t.Errorf("the reason %s is not explained", reason[1])
			}
		}
	}
}
