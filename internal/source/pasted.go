package source

import (
	"bytes"
	"fmt"
	"regexp"
)

// pasteMarks are what a manifest may bring along from a web page or a chat, with what to tell its author.
var pasteMarks = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown code fence: remove it"},
	{regexp.MustCompile(`\w:\x{a0}`), "has a no-break space (U+00A0) after a colon: write an ordinary space"},
}

// withPasteHint adds the first such mark to the error of a chunk that does not parse. The parser's words
// stay, since the mark may be a harmless part of a value.
func withPasteHint(err error, chunk []byte, line int) error {
	for _, mark := range pasteMarks {
		if at := mark.pattern.FindIndex(chunk); at != nil {
			return fmt.Errorf("%w; line %d %s", err, line+bytes.Count(chunk[:at[0]], []byte("\n")), mark.hint)
		}
	}
	return err
}
