package export

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Path is a pattern whose segments are printable ASCII.
//
// On the side of Surely, it is for the path as it was sent, in lower case. One of the enforcer's
// readings then matches too, which is enough for a limit. On the side of Possibly, it is for the path
// once decoded, where slashes may repeat. That is itself a reading, and an exemption needs all to match.
type Path struct {
	Segments []string
	Prefix   bool
}

// parameter is the segment that stands for any.
const parameter = ""

// HasParameter reports whether the path needs a regular expression.
func (p Path) HasParameter() bool { return slices.Contains(p.Segments, parameter) }

// Regex spells the pattern in what the vendors' regular expressions have in common.
func (p Path) Regex(side Side) string {
	slash, end := "/", "/?$"
	if side == Possibly {
		slash, end = "/+", "/*$"
	}
	if p.Prefix {
		end = "(/|$)"
	}
	regex := "^"
	for _, segment := range p.Segments {
		if regex += slash + Literal(segment); segment == parameter {
			regex += "[^/]+"
		}
	}
	return regex + end
}

var notLiteral = regexp.MustCompile(`[^-_a-zA-Z0-9]`)

// Literal is a regular expression for ASCII text. It has no quote or brace, so no language around it reads anything into it.
func Literal(text string) string {
	return notLiteral.ReplaceAllStringFunc(text, func(char string) string {
		if char == "." {
			return `\.`
		}
		return fmt.Sprintf(`\x%02x`, char[0])
	})
}

// pathOf returns a match's pattern. With an error, that is only a prefix of what the match asks for.
func pathOf(m wire.Match, side Side) (path Path, err error) {
	text := m.Path + m.PathPrefix
	path.Prefix = m.Path == ""
	if m.PathRegex != "" {
		text, err = directoryOf(m.PathRegex), errors.New("a pathRegex is not exported")
	}
	for segment := range strings.FieldsFuncSeq(text, func(char rune) bool { return char == '/' }) {
		// Vendors differ in how they decode a plus sign, and what is not ASCII.
		switch decoded, bad := url.PathUnescape(segment); {
		case !path.Prefix && segment[0] == '{':
			segment = parameter
		case side == Surely:
			segment = strings.ToLower(sentAs(segment))
		case bad != nil || !printable(decoded) || strings.ContainsAny(decoded, "+ /%"):
			return Path{path.Segments, true}, fmt.Errorf("the vendor may decode the segment %q in another way", segment)
		default:
			segment = decoded
		}
		path.Segments = append(path.Segments, segment)
	}
	return path, err
}

// directoryOf returns the whole segments with which every match of a pathRegex starts.
func directoryOf(expression string) string {
	regex, err := regexp.Compile(expression)
	if err != nil || match.HasAnchor(expression) {
		return ""
	}
	prefix, _ := regex.LiteralPrefix()
	return strings.ReplaceAll(prefix[:strings.LastIndexByte(prefix, '/')+1], "%", "%25")
}

var unsendable = regexp.MustCompile(`[^!-~]+`)

// sentAs encodes what a request line cannot hold.
func sentAs(segment string) string { return unsendable.ReplaceAllStringFunc(segment, url.PathEscape) }

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(char rune) bool { return char < ' ' || char > '~' })
}
