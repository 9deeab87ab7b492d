package compile

import (
	"errors"
	"regexp/syntax"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// regex only parses an expression, since a short one may compile to many megabytes.
func (c *compiler) regex(at *field.Path, expression string) {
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

func (c *compiler) regexSize(at *field.Path, compiled *wire.Policy) {
	if tooLarge, ok := errors.AsType[*match.RegexSizeError](match.CheckRegexSize(compiled)); ok {
		c.forbidden(at.Child(tooLarge.Field), tooLarge.Detail())
	}
}
