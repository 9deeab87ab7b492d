// Package export restates a policy's limits by address as rate rules for a CDN. The packages below
// it spell those for one vendor each.
//
// A rule is an outer guard, which never fires for a client whose requests the policy all admits.
// Two things make it so. It counts only requests that the limit surely charges, and it allows at
// least as many as the limit can admit in any span as long as the rule's period.
package export

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Options say what to export.
type Options struct {
	// Hosts and PathPrefixes say which of the vendor's requests reach the policy. An empty list means all.
	Hosts, PathPrefixes []string
	// Limits names the limits to export. It is empty for all.
	Limits []string
	// Headroom multiplies each figure, and is at least 1.
	Headroom float64
}

// Side says which way a test may err, where a vendor reads a request otherwise than Headgate does.
type Side uint8

const (
	// Surely passes no request that the policy's match fails. It is for what a limit counts.
	Surely Side = iota
	// Possibly passes every request that the policy's match passes. It is for what goes free.
	Possibly
)

// Vendor collects rules, whose tests have leaves of type T. An error says what it cannot express.
type Vendor[T any] interface {
	// Periods are those that a rule may count over, shortest first.
	Periods() []time.Duration
	// Clients selects the requests for which one of the vendor's counters holds at most one of the policy's clients.
	Clients(ipv6Prefix int) (Test[T], error)
	Path(path Path, side Side) (Test[T], error)
	// Host takes a name in lower case, which may start with "*.".
	Host(host string, side Side) (Test[T], error)
	Methods(methods []string, side Side) (Test[T], error)
	Networks(networks []netip.Prefix) (Test[T], error)
	// Header takes a name in lower case, and values of printable ASCII.
	Header(name string, values []string) (Test[T], error)
	Add(rule Rule[T]) error
}

// Rule allows each address a number of Requests in a Period, of those that pass its Scope.
type Rule[T any] struct {
	Limit    *wire.Limit
	Scope    Test[T]
	Requests int64
	Period   time.Duration
}

// Report says what an export holds, and what it does not.
type Report struct {
	Rules int
	// LeftOut has a line for each limit that has no rule, and Notes one for each other thing that a reader should know.
	LeftOut, Notes []string
}

// Rules gives the vendor a rule for each limit that can have one, in the policy's order.
func Rules[T any](policy *wire.Policy, options Options, vendor Vendor[T]) Report {
	var report Report
	for i := range policy.Limits {
		limit := &policy.Limits[i]
		if len(options.Limits) > 0 && !slices.Contains(options.Limits, limit.Name) {
			continue
		}
		notes, err := addRule(policy, i, options, vendor)
		if err != nil {
			report.LeftOut = append(report.LeftOut, fmt.Sprintf("limit %s: %v", limit.Name, err))
			continue
		}
		report.Rules++
		for _, note := range notes {
			if !slices.Contains(report.Notes, note) {
				report.Notes = append(report.Notes, note)
			}
		}
	}
	if report.Rules > 0 {
		report.Notes = append(report.Notes, assumptions(policy)...)
	}
	return report
}

func addRule[T any](policy *wire.Policy, index int, options Options, vendor Vendor[T]) (notes []string, err error) {
	rule := Rule[T]{Limit: &policy.Limits[index]}
	if err := boundsAnAddress(policy, rule.Limit); err != nil {
		return nil, err
	}
	scope := scoper[T]{policy: policy, vendor: vendor}
	if rule.Scope, err = scope.ofLimit(index, options); err != nil {
		return nil, err
	}
	if rule.Requests, rule.Period, err = figures(rule.Limit, vendor.Periods(), options.Headroom); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(rule.Limit.Tiers, func(tier wire.TierLimit) bool { return tier.Limit > rule.Limit.Limit || tier.Burst > rule.Limit.Burst }) {
		scope.notes = append(scope.notes, fmt.Sprintf("limit %s: every address gets the figures of its highest tier", rule.Limit.Name))
	}
	return scope.notes, vendor.Add(rule)
}

// boundsAnAddress says why a limit puts no bound on the requests of one address, if it does not.
// A consumer's own figure needs Consumer in the key, so none applies to a limit that passes.
func boundsAnAddress(policy *wire.Policy, limit *wire.Limit) error {
	key := limit.OwnKey()
	switch {
	case limit.Mode == wire.ModeDisabled:
		return errors.New("it is disabled")
	case len(key) == 0 || slices.ContainsFunc(key, func(part wire.KeyPart) bool { return part.From != wire.FromClientIP }):
		return errors.New("its key is not ClientIP alone")
	case len(key) < len(limit.Key):
		return fmt.Errorf("countPer gives an address an allowance for each %s", strings.ToLower(string(limit.Key[0].From)))
	case limit.Algorithm == wire.Concurrency:
		return errors.New("it caps requests in flight, and not their rate")
	case limit.Metered():
		return errors.New("the response sets the cost of a request, which may be nothing")
	case limit.CountsByStatus() && policy.Integration != wire.IntegrationProxy && policy.Integration != wire.IntegrationInPlace:
		return errors.New("it counts only some statuses, and a gateway that does not see the response skips it")
	}
	for _, tier := range limit.Tiers {
		if tier.Unlimited && policy.Consumers != nil {
			return fmt.Errorf("tier %s is unlimited, and only Headgate knows which API keys belong to it", tier.Name)
		}
	}
	return nil
}

// assumptions are what the rules take for granted, where the policy gives reason to doubt it.
func assumptions(policy *wire.Policy) (notes []string) {
	if len(policy.ClientIP.TrustedProxies) == 0 {
		notes = append(notes, "the policy trusts no proxy, so behind a CDN it may count the CDN's addresses and not the clients'; see clientIP.trustedProxies")
	}
	if policy.Integration == wire.IntegrationCheck {
		notes = append(notes, "the rules assume that every request is checked, with its client's address and at a cost of 1 or more")
	}
	return notes
}
