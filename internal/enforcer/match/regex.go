package match

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// MaxRegexBytes bounds the memory that one policy's regular expressions take when compiled.
const MaxRegexBytes = 8 << 20

const (
	instructionBytes = 64
	// Package regexp gives each instruction of a program shorter than onePassInstructions a table
	// of the characters that may come next, at tableBytes for each end of a range.
	onePassInstructions = 1000
	tableBytes          = 8
)

// RegexSizeError names the expression with which a policy passes MaxRegexBytes.
type RegexSizeError struct{ Field string }

// Detail is the message without the field.
func (*RegexSizeError) Detail() string {
	return fmt.Sprintf("with this one, the policy's regular expressions compile to more than %d MiB: "+
		`use + or * in place of a large count such as {500}, above all after a Unicode class such as \pL`, MaxRegexBytes>>20)
}

func (e *RegexSizeError) Error() string { return e.Field + ": " + e.Detail() }

// CheckRegexSize returns a *RegexSizeError for a policy past MaxRegexBytes. It builds nothing large.
func CheckRegexSize(p *wire.Policy) error {
	total := 0
	for _, list := range matchLists(p) {
		over := func(expression string) bool {
			for _, side := range list.sides {
				total += regexBytes(expression, side == Restricts)
			}
			return total > MaxRegexBytes
		}
		for i, m := range list.matches {
			if over(m.PathRegex) {
				return &RegexSizeError{fmt.Sprintf("%s[%d].pathRegex", list.field, i)}
			}
			for j, condition := range m.Where {
				if over(condition.Regex) {
					return &RegexSizeError{fmt.Sprintf("%s[%d].where[%d].regex", list.field, i, j)}
				}
			}
		}
	}
	return nil
}

// matchList is a list of matches, which is compiled once for each of its sides.
type matchList struct {
	field   string
	matches []wire.Match
	sides   []Side
}

func matchLists(p *wire.Policy) []matchList {
	lists := []matchList{{"exempt", p.Exempt, []Side{Grants}}}
	for i, tier := range p.Tiers {
		lists = append(lists, matchList{fmt.Sprintf("tiers[%d].match", i), tier.Match, []Side{Grants}})
	}
	for i, limit := range p.Limits {
		lists = append(lists, matchList{fmt.Sprintf("limits[%d].match", i), limit.Match, []Side{Restricts}})
		for j, cost := range limit.Costs {
			lists = append(lists, matchList{fmt.Sprintf("limits[%d].costs[%d].match", i, j), cost.Match, []Side{Restricts, Grants}})
		}
	}
	return lists
}

// compileRegex refuses an expression that is too large even alone.
func compileRegex(expression string, foldCase bool) (*regexp.Regexp, error) {
	if _, err := syntax.Parse(expression, syntax.Perl); err != nil {
		return nil, err
	}
	if regexBytes(expression, foldCase) > MaxRegexBytes {
		return nil, &RegexSizeError{"the regular expression"}
	}
	return regexp.Compile(anchored(expression, foldCase))
}

// anchored anchors an expression at both ends, unless its author placed an anchor.
func anchored(expression string, foldCase bool) string {
	bare := leadingFlags.ReplaceAllString(expression, "")
	if !strings.HasPrefix(bare, "^") && (!strings.HasSuffix(bare, "$") || strings.HasSuffix(bare, `\$`)) {
		expression = "^(?:" + expression + ")$"
	}
	// "." takes a decoded line feed too, or "%0A" would end the match.
	if foldCase {
		return "(?is)" + expression
	}
	return "(?s)" + expression
}

var leadingFlags = regexp.MustCompile(`^\(\?[a-zA-Z-]+\)`)

// regexBytes estimates an expression's compiled size from above. One that is empty or bad has none.
func regexBytes(expression string, foldCase bool) int {
	if expression == "" {
		return 0
	}
	tree, err := syntax.Parse(anchored(expression, foldCase), syntax.Perl)
	if err != nil {
		return 0
	}
	written := rangeEnds(tree)
	tree = tree.Simplify()
	if size := leaves(tree) * instructionBytes; size > MaxRegexBytes {
		return size
	}
	program, _ := syntax.Compile(tree) // it has no errors
	size := len(program.Inst)*instructionBytes + written*tableBytes
	if len(program.Inst) >= onePassInstructions {
		return size
	}
	for _, instruction := range program.Inst {
		ends := len(instruction.Rune)
		if ends == 0 { // a branch, a group or an anchor, which any character may follow
			ends = written
		}
		size += instructionBytes + ends*tableBytes
	}
	return size
}

// leaves counts the characters and classes of a tree whose counted repeats are written out.
func leaves(tree *syntax.Regexp) int {
	if tree.Op == syntax.OpLiteral {
		return len(tree.Rune)
	}
	count := 0
	for _, sub := range tree.Sub {
		count += leaves(sub)
	}
	return max(count, 1)
}

// rangeEnds counts the ends of the ranges with which the parts of a tree can begin.
func rangeEnds(tree *syntax.Regexp) int {
	if tree.Op == syntax.OpLiteral {
		return 4 // its first character, in both cases
	}
	count := len(tree.Rune)
	for _, sub := range tree.Sub {
		count += rangeEnds(sub)
	}
	return count
}
