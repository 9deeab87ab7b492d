package redisstore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Take implements store.Counters.
func (s *Store) Take(ctx context.Context, charges []store.Charge, results []store.Result) error {
	if len(charges) == 0 {
		return nil
	}
	if err := ctx.Err(); err != nil {
		clear(results)
		return err
	}
	began := sinceStart()
	known, generation := s.denials.recall(charges, results, began)
	if known {
		return nil
	}
	c := newCall()
	defer c.release()
	c.ctx, c.queued = ctx, began
	for i := range charges {
		c.operations = append(c.operations, chargeOperation(charges, i))
	}
	err := s.decide(c)
	for i := range c.operations {
		results[c.operations[i].index] = c.operations[i].result
	}
	if err == nil {
		s.denials.remember(charges, results, began, generation)
	}
	return err
}

func chargeOperation(request []store.Charge, i int) operation {
	charge := &request[i]
	op := operation{
		kind: opTake, counter: charge.Counter, rule: charge.Rule, index: i,
		amount: arith.Cost(charge.Rule, charge.Cost), lease: charge.Lease, detail: charge.LeaseTTL.Microseconds(),
	}
	if charge.Shadow {
		op.kind = opShadow
	}
	if charge.KeepsHistory() {
		op.history, op.historyKey = charge.Rule.History, charge.Key
	}
	if charge.Rule.Algorithm == wire.LeakyBucket {
		if op.detail = arith.LongestWait(charge, request); charge.NoDelay {
			op.detail, op.waitable = 0, op.detail
		}
	}
	return op
}

// decide runs a request in one script if its counters share a lane, and otherwise in parts.
func (s *Store) decide(c *call) error {
	if l := s.commonLane(c.operations); l != nil {
		if err := l.do(c); !errors.Is(err, errMoving) {
			return checkError(c.ctx, err)
		}
		c.dropHistory()
	}
	return s.decideInParts(c)
}

func (s *Store) commonLane(operations []operation) *lane {
	l := s.laneOf(tagOf(operations[0].counter.Spread))
	for i := 1; i < len(operations); i++ {
		if s.laneOf(tagOf(operations[i].counter.Spread)) != l {
			return nil
		}
	}
	return l
}

// checkError keeps the errors that Take returns. Any other leaves the codes Unknown.
func checkError(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, store.ErrOverloaded) || errors.Is(err, ctx.Err()) {
		return err
	}
	return nil
}

// decideInParts charges one slot after another, and takes the charges back if a later one denies.
// The smallest limits go first: they deny most, so a denied client rarely touches a shared budget.
func (s *Store) decideInParts(c *call) error {
	slices.SortStableFunc(c.operations, func(a, b operation) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.rule.Limit, b.rule.Limit))
	})
	var err error
	charged, denied, silent := 0, false, ""
	for next, singly := 0, false; next < len(c.operations) && err == nil; {
		size := 1
		if !singly {
			size = s.gather(c.operations[next:])
		}
		part := c.operations[next : next+size]
		// A request waits for a silent node once, however many of its slots that has.
		if node := s.laneOf(tagOf(part[0].counter.Spread)).address(); silent == "" || node != silent {
			if err = s.run(c, part, denied); errors.Is(err, errLate) {
				silent = node
			}
		}
		if errors.Is(err, errMoving) && size > 1 {
			err, singly = nil, true
			continue
		}
		err, next = checkError(c.ctx, err), next+size
		if denied = denied || slices.ContainsFunc(part, denies); !denied && err == nil {
			charged = next
		}
	}
	if denied || err != nil {
		s.undo(c.operations[:charged])
	}
	return err
}

func denies(op operation) bool { return op.kind == opTake && op.result.Code.Denies() }

// gather moves the operations that share the first one's lane to the front, and counts them.
func (s *Store) gather(operations []operation) int {
	l, count := s.laneOf(tagOf(operations[0].counter.Spread)), 1
	for i := 1; i < len(operations); i++ {
		if op := operations[i]; s.laneOf(tagOf(op.counter.Spread)) == l {
			copy(operations[count+1:i+1], operations[count:i])
			operations[count] = op
			count++
		}
	}
	return count
}

// run sends a part of a call, all in one lane. One key alone is held up by a moving slot only for
// the moment in which two nodes disagree on its owner, so that is waited out.
func (s *Store) run(whole *call, part []operation, held bool) error {
	c := newCall()
	defer c.release()
	c.operations, c.held, c.ctx, c.queued, c.urgent = append(c.operations, part...), held, whole.ctx, whole.queued, whole.urgent
	l := s.laneOf(tagOf(part[0].counter.Spread))
	err := l.do(c)
	if errors.Is(err, errMoving) && c.dropHistory() {
		err = l.do(c)
	}
	for deadline := sinceStart() + maxQueueTime; errors.Is(err, errMoving) && len(part) == 1; err = l.do(c) {
		if sinceStart() > deadline {
			return l.overloaded()
		}
		time.Sleep(5 * time.Millisecond)
	}
	copy(part, c.operations)
	return err
}

// undo takes back the charges of a request that was not admitted after all, and makes their results
// say so. One that surely still stands gets a receipt, so that the caller can settle it.
func (s *Store) undo(operations []operation) {
	c := newCall()
	defer c.release()
	for i := range operations {
		op := &operations[i]
		if op.result.Delay = 0; op.result.Code == store.Fits && op.amount > 0 {
			c.operations = append(c.operations, operation{
				kind: opUndo, counter: op.counter, rule: op.rule, index: i,
				amount: op.amount, detail: op.result.At, lease: op.lease,
			})
		}
	}
	_ = s.apply(c) // the lanes have recorded any failure
	for _, undone := range c.operations {
		if result := &operations[undone.index].result; undone.result.Code == store.Fits {
			result.Remaining = min(result.Remaining+undone.amount, max(undone.rule.Burst, undone.rule.Limit)+result.Granted)
			result.At, result.Reset, result.Pending = undone.result.At, undone.result.Reset, undone.result.Pending
		} else if undone.result.Sent == nil || undone.rule.Algorithm == wire.Concurrency {
			result.Sent = func() store.Receipt { return store.Receipt{Charged: true, At: undone.detail} }
		}
	}
}
