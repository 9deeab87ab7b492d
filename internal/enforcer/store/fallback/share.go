package fallback

import (
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
)

// share rounds down, so that the shares add up to no more than the amount, but never to zero.
func share(amount, replicas int64) int64 { return max(amount/replicas, min(amount, 1)) }

// shareOf returns a charge against this replica's part of its rule.
func (s *Store) shareOf(charge store.Charge) store.Charge {
	rule, replicas := *charge.Rule, s.replicas.Load()
	rule.Limit, rule.Burst, rule.QueueSize = share(rule.Limit, replicas), share(rule.Burst, replicas), share(rule.QueueSize, replicas)
	rule.History, charge.Rule = nil, &rule
	return charge
}

// usedOfShare leaves a replica its share of what was left, or its part of an overdraft.
func usedOfShare(used, capacity, ownCapacity, replicas int64) int64 {
	if used < capacity {
		return ownCapacity - share(capacity-used, replicas)
	}
	scaled, _ := arith.MulDiv(used, ownCapacity, max(capacity, 1))
	return scaled
}
