package backlog

import (
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

// periodEnd returns when a cost that arises now would no longer count, had it been charged now.
func periodEnd(s *store.Settlement, cost, now int64) int64 {
	rule := s.Charge.Rule
	span := rule.Window.Microseconds()
	switch {
	case rule.Period != "":
		_, end := rule.PeriodAt(now)
		return end
	case rule.Algorithm == wire.FixedWindow && now < s.Reset:
		return s.Reset
	case rule.Algorithm == wire.TokenBucket || rule.Algorithm == wire.LeakyBucket:
		drained, _ := arith.MulDiv(cost, span, rule.Limit)
		span = max(span, drained)
	}
	// A cost needs time to reach the store. Rounding up lets those of a busy key share an entry.
	span = max(span, time.Second.Microseconds())
	step := max(rule.Window, time.Second).Microseconds() / 8
	return (now + span + step) / step * step
}
