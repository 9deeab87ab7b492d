// Package arith is the arithmetic that both stores share. Times are in microseconds.
package arith

import (
	"math/bits"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Most is where amounts and waits saturate: over a thousand times wire.MaxAmount, or 35 years.
// It keeps every sum below 2^53, up to which Lua's numbers are exact.
const Most = 1 << 50

// MulDiv divides a×b by c without overflow. A quotient that reaches Most has no remainder.
func MulDiv(a, b, c int64) (quotient, remainder int64) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high >= uint64(c) {
		return Most, 0
	}
	q, r := bits.Div64(high, low, uint64(c))
	if q >= Most {
		return Most, 0
	}
	return int64(q), int64(r)
}

// Cost returns what a charge takes if it is made.
func Cost(rule *store.Rule, cost int64) int64 {
	if rule.Algorithm == wire.Concurrency {
		return min(max(cost, 0), 1)
	}
	return min(max(cost, 0), Most)
}

// Capacity returns the largest cost that a rule can ever admit.
func Capacity(rule *store.Rule) int64 {
	if rule.Algorithm != wire.LeakyBucket || rule.Limit == 0 {
		return rule.Capacity()
	}
	queue, _ := MulDiv(ownLongestWait(rule), rule.Limit, rule.Window.Microseconds())
	return max(rule.Limit, queue+1)
}

// LongestWait returns the longest that one of a request's LeakyBucket charges may wait. A request
// waits in all of its queues at once, so the shortest of them sets the bound.
func LongestWait(charge *store.Charge, request []store.Charge) int64 {
	bound := ownLongestWait(charge.Rule)
	if charge.Shadow {
		return bound
	}
	for i := range request {
		if other := &request[i]; other.Rule.Algorithm == wire.LeakyBucket && !other.Shadow {
			bound = min(bound, ownLongestWait(other.Rule))
		}
	}
	return bound
}

func ownLongestWait(rule *store.Rule) int64 {
	bound := rule.MaxDelay.Microseconds()
	if rule.QueueSize > 0 && rule.Limit > 0 {
		turns, rest := MulDiv(rule.QueueSize, rule.Window.Microseconds(), rule.Limit)
		bound = min(bound, turns+min(rest, 1))
	}
	return bound
}

// Change returns what a settlement adds to its counter, or if negative gives back.
func Change(s *store.Settlement) int64 {
	rule := s.Charge.Rule
	switch {
	case rule.Algorithm == wire.Concurrency:
		return -1
	case rule.Limit == 0 || rule.Algorithm == store.Unlimited:
		return 0
	default:
		return Cost(rule, s.Cost) - Cost(rule, s.Charge.Cost)
	}
}
