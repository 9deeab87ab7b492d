package match

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Side says what a match is for, which decides who gets the benefit of a doubt: never the client.
type Side uint8

const (
	// Restricts is for limits. A request matches if any reading of it does, in any letter case.
	Restricts Side = iota
	// Grants is for exemptions and tiers. A request matches only if every reading of it does.
	Grants
)

// List is a list of matches, which are ORed.
type List []entry

type entry struct {
	path    *pathPattern
	methods []string
	hosts   []string
	sources networks
	where   []condition
}

// NewList prepares matches.
func NewList(matches []wire.Match, side Side) (List, error) {
	list := make(List, len(matches))
	for i := range matches {
		if err := list[i].prepare(&matches[i], side); err != nil {
			return nil, fmt.Errorf("match %d: %w", i, err)
		}
	}
	return list, nil
}

func (e *entry) prepare(m *wire.Match, side Side) (err error) {
	if e.path, err = newPathPattern(m, side); err != nil {
		return err
	}
	if e.sources, err = parseNetworks(m.SourceCIDRs); err != nil {
		return err
	}
	for _, method := range m.Methods {
		e.methods = append(e.methods, strings.ToUpper(method))
	}
	for _, host := range m.Hosts {
		e.hosts = append(e.hosts, normalHost(host))
	}
	e.where = make([]condition, len(m.Where))
	for i := range m.Where {
		if e.where[i], err = newCondition(&m.Where[i], side); err != nil {
			return err
		}
	}
	return nil
}

// First returns the index of the first entry that matches, or -1. It leaves that entry's path
// parameters in the view.
func (l List) First(v *View) int {
	for i := range l {
		if l[i].failingField(v) == "" {
			return i
		}
	}
	v.params = v.params[:0]
	return -1
}

// WhyNot says which field of each entry the request fails.
func (l List) WhyNot(v *View) string {
	var reasons []string
	for i := range l {
		if field := l[i].failingField(v); field != "" {
			reasons = append(reasons, fmt.Sprintf("match[%d] fails on %s", i, field))
		}
	}
	return strings.Join(reasons, "; ")
}

func (e *entry) failingField(v *View) string {
	v.params = v.params[:0]
	switch {
	case len(e.methods) > 0 && !slices.Contains(e.methods, v.method):
		return "methods"
	case len(e.hosts) > 0 && !e.matchesHost(v.host):
		return "hosts"
	case len(e.sources) > 0 && !e.sources.contain(v.Client.Addr):
		return "sourceCIDRs"
	case e.path != nil && !e.path.matches(v):
		return "the path"
	}
	for i := range e.where {
		if !e.where[i].holds(v) {
			return e.where[i].field
		}
	}
	return ""
}

func (e *entry) matchesHost(host string) bool {
	return slices.ContainsFunc(e.hosts, func(want string) bool {
		if suffix, wildcard := strings.CutPrefix(want, "*"); wildcard {
			return len(host) > len(suffix) && strings.HasSuffix(host, suffix)
		}
		return host == want
	})
}

// condition is one entry of a match's where.
type condition struct {
	source  Source
	field   string
	side    Side
	set     map[string]bool
	negated bool
	regex   *regexp.Regexp
	present *bool
}

func newCondition(c *wire.Condition, side Side) (condition, error) {
	source := NewSource(c.Source)
	prepared := condition{
		source: source, field: "where " + source.String(), side: side,
		set: map[string]bool{}, negated: len(c.NotIn) > 0, present: c.Present,
	}
	for _, value := range slices.Concat(c.In, c.NotIn) {
		prepared.set[source.Normal(value, 128)] = true
	}
	if c.Regex == "" {
		return prepared, nil
	}
	var err error
	prepared.regex, err = compileRegex(c.Regex, source.From == wire.FromPath)
	return prepared, err
}

func (c *condition) holds(v *View) bool {
	values := c.values(v)
	switch {
	case c.present != nil:
		return *c.present == (len(values) > 0)
	case len(values) == 0:
		return c.negated
	}
	passing := 0
	for _, value := range values {
		if c.regex != nil && c.regex.MatchString(value) || c.regex == nil && c.set[value] != c.negated {
			passing++
		}
	}
	// A vouched list is "in" if any of it is, and "not in" if none of it is.
	if c.source.Vouched() && c.negated || !c.source.Vouched() && c.side == Grants {
		return passing == len(values)
	}
	return passing > 0
}

// values differs from View.Values where a key merges what a condition must tell apart.
func (c *condition) values(v *View) []string {
	switch {
	case c.source.From == wire.FromClientIP && v.Client.Addr.IsValid():
		return append(v.values[:0], v.Client.Addr.String())
	case c.source.From == wire.FromPath:
		values := v.values[:0]
		for _, reading := range v.paths().readings {
			values = append(values, strings.ToLower(reading))
		}
		return values
	}
	return v.Values(c.source)
}
