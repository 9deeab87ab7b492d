package source

import (
	"fmt"
	"strings"
	"testing"
)

// annotated has tabs and no-break spaces in its values, some of them at the start of a line. It has 15 lines.
var annotated = strings.Replace(manifest("a", 1), "metadata: {name: a}\n",
	"metadata:\n  name: a\n  annotations:\n    plain: a\tb\u00a0c\n    block: |\n      text\n      \ttab\n      \u00a0space: x\n    quoted: \"a\tb\u00a0c\"\n", 1)

func TestIndentationThatIsNotSpacesIsNamed(t *testing.T) {
	const tab, space = " is indented with a tab", " is indented with a no-break space"
	clean := manifest("a", 1)
	for _, test := range []struct{ text, old, new, want string }{
		{clean, "  targetRefs", "\ttargetRefs", "line 5" + tab},
		{clean, "  limits", "  \tlimits", "line 6" + tab},
		{clean, "\n  ", "\r\n\t", "line 5" + tab},
		{clean, "\n  ", "\n\u00a0\u00a0", "line 5" + space},
		{clean, "\n  ", "\n\u00a0 ", "line 5" + space},
		{clean, "  limits", " \u00a0limits", "line 6" + space},
		{clean, "  - {", "\u00a0\u00a0- {", "line 7" + space},
		{clean, "- {", "-\u00a0{", "line 7" + space},
		{clean + "  mode: Shadow\n", "  mode", "\u00a0\u00a0mode", "line 8" + space},
		{"---\n" + clean, "  limits", "\tlimits", "line 7" + tab},
		{clean + "---\n" + manifest("b", 2) + "  mode: Shadow\n", "  mode", "\tmode", "line 16" + tab},
		{annotated, "  limits", "\tlimits", "line 14" + tab},
		{annotated, "  limits", "\u00a0\u00a0limits", "line 14" + space},
	} {
		text := strings.ReplaceAll(test.text, test.old, test.new)
		if _, err := Parse("f", strings.NewReader(text)); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%q gave %v, want %q", text, err, test.want)
		}
	}
}

func TestTabsAndNoBreakSpacesElsewhereAreNotBlamed(t *testing.T) {
	const asJSON = "{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"Service\"\n}\n"
	for _, text := range []string{annotated, asJSON + "---\n" + annotated} {
		if got, err := Parse("f", strings.NewReader(text)); err != nil || len(got.Policies) != 1 {
			t.Errorf("%q gave %s, %v", text, summary(got), err)
		}
	}
	for _, text := range []string{annotated + "  mode: [\n", "kind: a: b\n" + annotated, strings.Replace(asJSON, "}", "]", 1)} {
		if _, err := Parse("f", strings.NewReader(text)); err == nil || strings.Contains(err.Error(), "is indented") {
			t.Errorf("%q gave %v, want the YAML library's error", text, err)
		}
	}
}
