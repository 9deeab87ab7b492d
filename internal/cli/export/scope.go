package export

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// scoper works out which requests one rule counts.
type scoper[T any] struct {
	policy *wire.Policy
	vendor Vendor[T]
	// notes say where the rule counts fewer requests than its limit does.
	notes []string
}

// ofLimit selects the requests that reach the policy, match the limit, and cannot be free of it.
func (s *scoper[T]) ofLimit(index int, options Options) (none Test[T], err error) {
	limit, at := &s.policy.Limits[index], fmt.Sprintf("spec.limits[%d]", index)
	reaching, err := s.reaching(options)
	if err != nil {
		return none, err
	}
	clients, err := s.vendor.Clients(s.policy.ClientIP.IPv6Prefix)
	if err != nil {
		return none, err
	}
	if !clients.Always() {
		s.notes = append(s.notes, fmt.Sprintf("only IPv4 is counted, since the vendor cannot count IPv6 by /%d", s.policy.ClientIP.IPv6Prefix))
	}
	matching, err := s.matching(at+".match", limit.Match)
	if err != nil {
		return none, err
	}
	free, err := s.free(at, limit)
	return And(reaching, clients, matching, not(free)), err
}

func (s *scoper[T]) reaching(options Options) (Test[T], error) {
	hosts, unsaid := s.entry(wire.Match{Hosts: options.Hosts}, Surely)
	if unsaid != nil {
		return hosts, fmt.Errorf("--host: %w; if the policy sees every host, give --all-hosts", unsaid)
	}
	if len(options.PathPrefixes) == 0 {
		return hosts, nil
	}
	paths := Or[T]()
	for _, prefix := range options.PathPrefixes {
		path, unsaid := s.entry(wire.Match{PathPrefix: prefix}, Surely)
		if unsaid != nil {
			return path, fmt.Errorf("--path-prefix: %w", unsaid)
		}
		paths = Or(paths, path)
	}
	return And(hosts, paths), nil
}

// matching drops the entries that the vendor cannot test in full.
func (s *scoper[T]) matching(at string, matches []wire.Match) (Test[T], error) {
	if len(matches) == 0 {
		return And[T](), nil
	}
	matching, reasons := Or[T](), []string{}
	for i, m := range matches {
		if test, unsaid := s.entry(m, Surely); unsaid != nil {
			reasons = append(reasons, fmt.Sprintf("%s[%d]: %v", at, i, unsaid))
			s.notes = append(s.notes, fmt.Sprintf("%s[%d] is not counted: %v", at, i, unsaid))
		} else if matching = Or(matching, test); test.Never() {
			reasons = append(reasons, fmt.Sprintf("%s[%d]: the vendor sees no request from those networks", at, i))
		}
	}
	if matching.Never() {
		return matching, errors.New(strings.Join(reasons, "; "))
	}
	return matching, nil
}

// opening is a way in which a request may go uncharged.
type opening struct {
	name  string
	match wire.Match
}

func (s *scoper[T]) openings(at string, limit *wire.Limit) (openings []opening) {
	add := func(list string, matches []wire.Match) {
		for i, m := range matches {
			openings = append(openings, opening{fmt.Sprintf("%s[%d]", list, i), m})
		}
	}
	add("spec.exempt", s.policy.Exempt)
	for i, tier := range s.policy.Tiers {
		if slices.ContainsFunc(limit.Tiers, func(own wire.TierLimit) bool { return own.Name == tier.Name && own.Unlimited }) {
			add(fmt.Sprintf("spec.tiers[%d].match", i), tier.Match)
		}
	}
	for i, cost := range limit.Costs {
		if name := fmt.Sprintf("%s.costs[%d]", at, i); cost.Expression.Text != "" && len(cost.Match) == 0 {
			openings = append(openings, opening{name: name})
		} else if cost.Expression.Text != "" || cost.Value == 0 {
			add(name+".match", cost.Match)
		}
	}
	if s.policy.CORS != nil {
		openings = append(openings, opening{"spec.cors", wire.Match{Methods: []string{http.MethodOptions}}})
	}
	if s.policy.QuotaPath != "" {
		openings = append(openings, opening{"spec.quotaPath", wire.Match{Path: s.policy.QuotaPath}})
	}
	return openings
}

// free widens an opening by the parts that the vendor cannot test. It fails if that leaves nothing to count.
func (s *scoper[T]) free(at string, limit *wire.Limit) (Test[T], error) {
	free := Or[T]()
	for _, opening := range s.openings(at, limit) {
		test, unsaid := s.entry(opening.match, Possibly)
		switch {
		case test.Always() && unsaid != nil:
			return test, fmt.Errorf("%s leaves requests uncounted that the rule cannot tell from others: %w", opening.name, unsaid)
		case test.Always():
			return test, fmt.Errorf("%s may leave any request uncounted", opening.name)
		case unsaid != nil && !test.Never():
			s.notes = append(s.notes, fmt.Sprintf("%s leaves more requests uncounted at the edge: %v", opening.name, unsaid))
		}
		free = Or(free, test)
	}
	return free, nil
}
