package source

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatPastingLeavesInAFileIsNamed(t *testing.T) {
	clean := manifest("a", 1)
	for text, want := range map[string]string{
		"```yaml\n" + clean + "```\n":              "line 1 is a Markdown code fence",
		clean + "```\n":                            "line 8 is a Markdown code fence",
		strings.ReplaceAll(clean, ": ", ":\u00a0"): "line 1 has a no-break space",
		clean + "---\n" + strings.Replace(clean, "kind: ", "kind:\u00a0", 1): "line 10 has a no-break space",
	} {
		if _, err := Parse("f", strings.NewReader(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
