package export

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// respelledHeaders match in more spellings than the listed ones.
var respelledHeaders = []string{"host", "origin", "content-type", "authorization"}

// entry tests those fields of a match that the vendor can, and says why it passes over the first of the others.
// The test is then too wide, which is harmless only on the side of Possibly.
func (s *scoper[T]) entry(m wire.Match, side Side) (test Test[T], unsaid error) {
	add := func(field Test[T], err error) {
		if unsaid = cmp.Or(unsaid, err); err == nil {
			test = And(test, field)
		}
	}
	if len(m.Hosts) > 0 {
		add(s.hosts(m.Hosts, side))
	}
	if len(m.Methods) > 0 {
		add(s.vendor.Methods(s.methods(m.Methods), side))
	}
	if len(m.SourceCIDRs) > 0 {
		add(s.networks(m.SourceCIDRs))
	}
	if m.Path+m.PathPrefix+m.PathRegex != "" {
		path, inexact := pathOf(m, side)
		field, err := s.path(path, side)
		if err != nil && side == Possibly && path.HasParameter() {
			inexact = err
			field, err = s.path(Path{path.Segments[:slices.Index(path.Segments, parameter)], true}, side)
		}
		unsaid = cmp.Or(unsaid, inexact)
		add(field, err)
	}
	for _, condition := range m.Where {
		add(s.condition(condition))
	}
	if m.Expression.Text != "" {
		unsaid = cmp.Or(unsaid, errors.New("an expression is not exported"))
	}
	return test, unsaid
}

func (s *scoper[T]) path(path Path, side Side) (Test[T], error) {
	if path.Prefix && len(path.Segments) == 0 {
		return And[T](), nil
	}
	return s.vendor.Path(path, side)
}

func (s *scoper[T]) hosts(hosts []string, side Side) (Test[T], error) {
	either := Or[T]()
	for _, host := range hosts {
		test, err := s.vendor.Host(match.Source{From: wire.FromHost}.Normal(host, wire.ClientIP{}), side)
		if err != nil {
			return test, err
		}
		either = Or(either, test)
	}
	return either, nil
}

// methods adds HEAD to GET, unless the policy keeps the two apart.
func (s *scoper[T]) methods(listed []string) []string {
	methods := strings.Fields(strings.ToUpper(strings.Join(listed, " ")))
	for _, m := range s.policy.Matches() {
		if match.NamesMethod(m, http.MethodHead) {
			return methods
		}
	}
	if slices.Contains(methods, http.MethodGet) {
		return append(methods, http.MethodHead)
	}
	return methods
}

func (s *scoper[T]) networks(cidrs []string) (test Test[T], err error) {
	networks := make([]netip.Prefix, len(cidrs))
	for i, cidr := range cidrs {
		if networks[i], err = netip.ParsePrefix(cidr); err != nil {
			return test, err
		}
		networks[i] = wire.CanonicalNetwork(networks[i])
	}
	return s.vendor.Networks(networks)
}

func (s *scoper[T]) condition(c wire.Condition) (Test[T], error) {
	name := strings.ToLower(c.Name)
	if c.From != wire.FromHeader || len(c.In) == 0 || slices.Contains(respelledHeaders, name) ||
		slices.ContainsFunc(c.In, func(value string) bool { return value != strings.TrimSpace(value) || value == "" || !printable(value) }) {
		return Test[T]{}, fmt.Errorf("its condition on %s is not exported", match.NewSource(c.Source))
	}
	return s.vendor.Header(name, c.In)
}
