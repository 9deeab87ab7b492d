package render

import (
	"fmt"
	"strconv"
	"unicode/utf8"
)

// AppendJSON appends a document with DEL and the C1 controls escaped. JSON leaves them as they are, and some terminals obey them.
func AppendJSON(dst, document []byte) []byte {
	for _, char := range string(document) {
		if char == '\n' || strconv.IsPrint(char) || char > 0xffff {
			dst = utf8.AppendRune(dst, char)
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, char)
		}
	}
	return dst
}
