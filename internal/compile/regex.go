package compile

import (
	"fmt"
	"regexp/syntax"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
)

// maxRegexBytes bounds what one policy's expressions take when compiled. An enforcer does not
// apply it to a stored policy, since refusing that would lift its limits.
const maxRegexBytes = 32 << 20

// regexField is an expression, and the field that holds it.
type regexField struct {
	at         *field.Path
	expression string
}

// regex only parses an expression, since a short one may compile to many megabytes.
func (c *compiler) regex(at *field.Path, expression string) {
	c.regexes = append(c.regexes, regexField{at, expression})
	if !c.optionalText(at, expression, anyValue) {
		return
	}
	// The enforcer anchors it in a group, which an unclosed \Q would swallow.
	for _, candidate := range []string{expression, "^(?:" + expression + ")$"} {
		if _, err := syntax.Parse(candidate, syntax.Perl); err != nil {
			c.invalid(at, expression, "must be an RE2 regular expression: "+oneLine(err.Error()))
			return
		}
	}
}

// regexSize names the expression with which a policy passes maxRegexBytes.
func (c *compiler) regexSize() {
	total := 0
	for _, regex := range c.regexes {
		if total += match.RegexBytes(regex.expression); total > maxRegexBytes {
			c.forbidden(regex.at, fmt.Sprintf("with this one, the policy's regular expressions compile to more than %d MiB: "+
				"use + or * in place of a large count such as {500}", maxRegexBytes>>20))
			return
		}
	}
}
