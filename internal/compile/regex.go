package compile

import (
	"fmt"
	"regexp/syntax"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// maxRegexBytes bounds what one policy's expressions take when compiled. An enforcer does not
// apply it to a stored policy, since refusing that would lift its limits.
const maxRegexBytes = 32 << 20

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

// regexSize names the expression with which a policy passes maxRegexBytes.
func (c *compiler) regexSize(at *field.Path, compiled *wire.Policy) {
	total := 0
	add := func(at *field.Path, expression string) {
		if total > maxRegexBytes {
			return
		}
		if total += match.RegexBytes(expression); total > maxRegexBytes {
			c.forbidden(at, fmt.Sprintf("with this one, the policy's regular expressions compile to more than %d MiB: "+
				"use + or * in place of a large count such as {500}", maxRegexBytes>>20))
		}
	}
	addAll := func(at *field.Path, matches []wire.Match) {
		for i, m := range matches {
			add(at.Index(i).Child("pathRegex"), m.PathRegex)
			for j, condition := range m.Where {
				add(at.Index(i).Child("where").Index(j).Child("regex"), condition.Regex)
			}
		}
	}
	addAll(at.Child("exempt"), compiled.Exempt)
	for i, tier := range compiled.Tiers {
		addAll(at.Child("tiers").Index(i).Child("match"), tier.Match)
	}
	for i, limit := range compiled.Limits {
		at := at.Child("limits").Index(i)
		addAll(at.Child("match"), limit.Match)
		for j, cost := range limit.Costs {
			for range 2 { // it is compiled once to restrict, and once to grant
				addAll(at.Child("costs").Index(j).Child("match"), cost.Match)
			}
		}
	}
}
