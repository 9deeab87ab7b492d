package compile

import (
	"net/url"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

var paramSegment = regexp.MustCompile(`^\{[-_a-zA-Z0-9]+\}$`)

// path refuses the notations of other routers, which as literal text would silently match nothing.
func (c *compiler) path(at *field.Path, path string, allowParams bool) {
	if !c.optionalText(at, path, anyValue) {
		return
	}
	if problem := pathProblem(path, allowParams); problem != "" {
		c.invalid(at, path, problem)
	}
}

func pathProblem(path string, allowParams bool) string {
	switch {
	case path[0] != '/':
		return "must start with /"
	case strings.ContainsAny(path, "?#"):
		return "must be a path alone: test the query with where: [{from: Query}]"
	case strings.Contains(path, "*"):
		return "* is not a wildcard here: use pathPrefix without it, a {name} segment in path, or %2A for the character itself"
	case strings.ContainsFunc(path, unicode.IsControl) || strings.TrimSpace(path) != path:
		return "remove the control character or trailing space"
	}
	if _, err := url.PathUnescape(path); err != nil {
		return "% must start an escape such as %20: write %25 for the character itself"
	}
	var params []string
	for segment := range strings.SplitSeq(path, "/") {
		switch {
		case strings.HasPrefix(segment, ":"):
			return "write a parameter as {name} in path, or %3A for a leading colon"
		case !strings.ContainsAny(segment, "{}"):
			continue
		case !allowParams:
			return "pathPrefix has no parameters: use path, or pathRegex with a group such as (?P<name>[^/]+)"
		case !paramSegment.MatchString(segment):
			return "a parameter is a whole segment such as {id}, named with letters, digits, - and _: use pathRegex for part of one"
		case slices.Contains(params, segment):
			return "the parameter " + segment + " appears twice: rename one"
		}
		params = append(params, segment)
	}
	return ""
}

// providesParam reports whether a match gives the source PathParam a value of this name.
func providesParam(match v1alpha1.Match, name string) bool {
	if slices.Contains(strings.Split(match.Path, "/"), "{"+name+"}") {
		return true
	}
	expression, err := syntax.Parse(match.PathRegex, syntax.Perl)
	return err != nil || name != "" && slices.Contains(expression.CapNames(), name) // a bad expression has its own error
}
