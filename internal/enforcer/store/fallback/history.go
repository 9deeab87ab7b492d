package fallback

import (
	"cmp"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// completeHistory has the backlog make up the difference between how a charge was answered and what
// the store has recorded of it. One whose reply was lost is left as it may be, so that none counts twice.
func (s *Store) completeHistory(charge *store.Charge, result *store.Result, admitted bool) {
	due := store.RecordOf(charge, result.Code, admitted)
	if due == result.Recorded && result.Sent == nil {
		return
	}
	own, at, owed := *charge, result.At, due.Usage(charge.Cost).Minus(result.Recorded.Usage(charge.Cost))
	if result.Sent == nil {
		s.Record(own, at, owed)
		return
	}
	s.onReceipt(result, func(receipt store.Receipt) {
		if !receipt.Lost {
			s.Record(own, cmp.Or(receipt.At, at), owed.Minus(receipt.Recorded.Usage(own.Cost)))
		}
	})
}

// counterOnly returns a charge whose settlement leaves the history alone.
func counterOnly(charge store.Charge) store.Charge {
	if charge.KeepsHistory() {
		rule := *charge.Rule
		rule.History, charge.Rule = nil, &rule
	}
	return charge
}

// historyOnly returns one whose settlement leaves the counter alone.
func historyOnly(charge store.Charge) store.Charge {
	rule := *charge.Rule
	rule.Algorithm, rule.PendingSpan, charge.Rule = store.Unlimited, 0, &rule
	return charge
}
