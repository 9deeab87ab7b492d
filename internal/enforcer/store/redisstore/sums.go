package redisstore

import (
	"encoding/binary"
	"slices"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

// withShortcut is the algorithms that lua/shortcuts.lua has, besides store.Unlimited.
var withShortcut = []wire.Algorithm{wire.TokenBucket, wire.FixedWindow, wire.SlidingWindowCounter}

// sum is all that a batch asks of one counter, for the script to charge in one step.
type sum struct {
	// summed says that the operations allow that, and covered that the counter had room for it.
	summed, covered bool
	// cost is first that of all the charges, and then of those whose results have been made.
	cost int64
	// before and reset are the shortcut's numbers.
	before, reset int64
	newKey        bool
}

func (s *sum) add(op *operation, rule *store.Rule) {
	s.cost += op.amount
	s.summed = s.summed && (op.kind == opTake || op.kind == opShadow) && op.amount > 0 && op.rule == rule && s.cost <= arith.Most
}

// encodeSums makes the counters that are summed the first keys, and returns how many they are.
func (e *encoder) encodeSums(now int64) int16 {
	for i := range e.counters {
		use := &e.counters[i]
		rule := use.first.rule
		use.summed = use.summed && rule.Limit > 0 && rule.PendingSpan == 0 && (slices.Contains(withShortcut, rule.Algorithm) || rule.Algorithm == store.Unlimited)
		if use.summed {
			e.key(use.first)
			e.sums.bytes = appendNumbers(binary.LittleEndian.AppendUint16(e.sums.bytes, e.rule(rule, now)), use.cost)
		}
	}
	return int16(len(e.plain))
}

// readSums takes the numbers of each sum, and returns the rest of the reply, or nil if that is too short.
func (e *encoder) readSums(reply []byte) []byte {
	for i := range e.counters {
		if use := &e.counters[i]; use.summed {
			if len(reply) < sumSize {
				return nil
			}
			before, reset := numberAt(reply, 0), numberAt(reply, 1)
			use.sum, reply = sum{summed: true, covered: before >= 0, before: before, reset: max(reset, -reset), newKey: reset < 0}, reply[sumSize:]
		}
	}
	return reply
}

// conclude gives the next charge of a covered counter the result that it would have had in its turn.
func (s *sum) conclude(op *operation, admitted bool, now int64) {
	rule := op.rule
	if op.status = store.Applied; admitted && rule.Algorithm != store.Unlimited {
		s.cost, op.newKey, s.newKey = s.cost+op.amount, s.newKey, false
	}
	answer, window := arith.Answer{Code: store.Fits, Remaining: s.before - s.cost, Reset: s.reset}, rule.Window.Microseconds()
	switch {
	case rule.Algorithm == wire.TokenBucket:
		level := s.before + s.cost*window
		answer.Remaining, answer.Reset = rule.Burst-(level+window-1)/window, (level+rule.Limit-1)/rule.Limit
	case answer.Remaining == rule.Limit:
		answer.Reset = 0
	case rule.Algorithm == wire.SlidingWindowCounter && s.reset <= window && s.cost > 0:
		answer.Reset += window
	}
	op.result = answer.Result(now)
}
