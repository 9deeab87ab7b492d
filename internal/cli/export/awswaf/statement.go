package awswaf

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/cli/export"
)

// Leaf is a regular expression for one field of a request, or else a set of networks of one IP version.
type Leaf struct {
	field          object
	transformation string
	regex          string
	networks       []netip.Prefix
}

type test = export.Test[Leaf]

const (
	longestRegex      = 200
	longestHeaderName = 64
	// The prices of statements, in web ACL capacity units.
	rateUnits, regexUnits, transformationUnits, ipSetUnits = 2, 3, 10, 1
)

func matches(field object, transformation, regex string) (test, error) {
	if len(regex) > longestRegex {
		return test{}, fmt.Errorf("AWS WAF takes no regular expression of more than %d characters", longestRegex)
	}
	return export.Leaf(Leaf{field: field, transformation: transformation, regex: regex}), nil
}

func header(name string) object { return object{"SingleHeader": object{"Name": name}} }

func oneOf(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = export.Literal(text)
	}
	return "^(" + strings.Join(literals, "|") + ")$"
}

// Clients selects all, since AWS WAF counts each address by itself.
func (*Template) Clients(int) (test, error) { return export.And[Leaf](), nil }

// Path tests the path.
func (*Template) Path(path export.Path, side export.Side) (test, error) {
	transformation := "LOWERCASE"
	if side == export.Possibly {
		transformation = "URL_DECODE"
	}
	return matches(object{"UriPath": object{}}, transformation, path.Regex(side))
}

// Host ignores the case, a trailing dot and a port, as the enforcer does.
func (*Template) Host(host string, _ export.Side) (test, error) {
	start := "^"
	host, wildcard := strings.CutPrefix(host, "*")
	if wildcard {
		start = "^[^:]+"
	}
	return matches(header("host"), "LOWERCASE", start+export.Literal(host)+`\.*(:[0-9]*)?$`)
}

// Methods ignores the case, as the enforcer does.
func (*Template) Methods(methods []string, _ export.Side) (test, error) {
	return matches(object{"Method": object{}}, "LOWERCASE", oneOf(strings.Fields(strings.ToLower(strings.Join(methods, " ")))))
}

// Header tests a header's value.
func (*Template) Header(name string, values []string) (test, error) {
	if len(name) > longestHeaderName {
		return test{}, fmt.Errorf("AWS WAF takes no header name of more than %d characters", longestHeaderName)
	}
	return matches(header(name), "NONE", oneOf(values))
}

// Networks needs an IP set for each IP version. No set takes a /0, so that goes in as its halves.
func (*Template) Networks(networks []netip.Prefix) (test, error) {
	var ipv4, ipv6 []netip.Prefix
	for _, network := range networks {
		set, upper := &ipv6, "8000::/1"
		if network.Addr().Is4() {
			set, upper = &ipv4, "128.0.0.0/1"
		}
		if network.Bits() == 0 {
			*set, network = append(*set, netip.MustParsePrefix(upper)), netip.PrefixFrom(network.Addr(), 1)
		}
		*set = append(*set, network)
	}
	either := export.Or[Leaf]()
	for _, set := range [][]netip.Prefix{ipv4, ipv6} {
		if slices.SortFunc(set, netip.Prefix.Compare); len(set) > 0 {
			either = export.Or(either, export.Leaf(Leaf{networks: slices.Compact(set)}))
		}
	}
	return either, nil
}

// speller spells the statements of one rule, and notes what they need.
type speller struct {
	units int
	// sets are by their names in the template.
	sets map[string][]netip.Prefix
}

func (s *speller) spell(t test) object {
	parts := make([]object, len(t.Parts))
	for i, part := range t.Parts {
		parts[i] = s.spell(part)
	}
	switch {
	case t.Op == export.OpAnd:
		return object{"AndStatement": object{"Statements": parts}}
	case t.Op == export.OpOr:
		return object{"OrStatement": object{"Statements": parts}}
	case t.Op == export.OpNot:
		return object{"NotStatement": object{"Statement": parts[0]}}
	case t.Leaf.networks != nil:
		name := "Networks" + export.Digest(fmt.Sprint(t.Leaf.networks))
		s.units, s.sets[name] = s.units+ipSetUnits, t.Leaf.networks
		return object{"IPSetReferenceStatement": object{"Arn": arnOf(name)}}
	}
	s.units += regexUnits + transformationUnits
	return object{"RegexMatchStatement": object{
		"FieldToMatch": t.Leaf.field, "RegexString": t.Leaf.regex,
		"TextTransformations": []object{{"Priority": 0, "Type": t.Leaf.transformation}},
	}}
}
