package redisstore

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The methods of this file ignore their context. Their wait is bounded, and a client that has left
// must still be refunded and give up its slot.

// Settle implements store.Counters.
func (s *Store) Settle(_ context.Context, settlements []store.Settlement) error {
	c := newCall()
	defer c.release()
	for i := range settlements {
		charge := &settlements[i].Charge
		op := operation{kind: opAdd, counter: charge.Counter, rule: charge.Rule, detail: settlements[i].At, lease: charge.Lease}
		if op.amount = arith.Change(&settlements[i]); op.amount < 0 {
			op.kind, op.amount = opRefund, -op.amount
		}
		if op.amount != 0 {
			c.operations = append(c.operations, op)
		}
	}
	return s.apply(c)
}

// Renew implements store.Counters.
func (s *Store) Renew(_ context.Context, charges []store.Charge) error {
	c := newCall()
	defer c.release()
	for _, charge := range charges {
		if charge.Rule.Algorithm == wire.Concurrency {
			c.operations = append(c.operations, operation{
				kind: opRenew, counter: charge.Counter, rule: charge.Rule,
				lease: charge.Lease, detail: charge.LeaseTTL.Microseconds(),
			})
		}
	}
	return s.apply(c)
}

// Peek implements store.Counters.
func (s *Store) Peek(_ context.Context, counter store.Counter, rule *store.Rule) (store.Result, error) {
	op := chargeOperation([]store.Charge{{Counter: counter, Rule: rule}}, 0)
	op.kind = opPeek
	return s.applyOne(op)
}

// Reset implements store.Counters. Other replicas may repeat a denial for another 100 ms.
func (s *Store) Reset(_ context.Context, counter store.Counter, rule *store.Rule) error {
	defer s.denials.forget()
	_, err := s.applyOne(operation{kind: opDelete, counter: counter, rule: rule})
	return err
}

// OpenTicket implements store.Store.
func (s *Store) OpenTicket(_ context.Context, id [16]byte, ttl time.Duration) error {
	_, err := s.applyOne(operation{kind: opOpen, counter: ticketCounter(id), amount: max(ttl.Milliseconds(), 1)})
	return err
}

// CloseTicket implements store.Store.
func (s *Store) CloseTicket(_ context.Context, id [16]byte) (bool, error) {
	result, err := s.applyOne(operation{kind: opDelete, counter: ticketCounter(id)})
	return result.Remaining == 1, err
}

func ticketCounter(id [16]byte) store.Counter {
	return store.Counter{ID: id, Spread: uint16(id[0])<<8 | uint16(id[1])}
}

func (s *Store) applyOne(op operation) (store.Result, error) {
	c := newCall()
	defer c.release()
	c.operations = append(c.operations, op)
	err := s.apply(c)
	return c.operations[0].result, err
}

// apply runs operations that do not depend on each other. It tries all, and returns the first error.
func (s *Store) apply(c *call) (first error) {
	for rest := c.operations; len(rest) > 0; {
		part := rest[:min(s.gather(rest), maxBatch)]
		rest = rest[len(part):]
		err := s.run(c, part, false)
		if errors.Is(err, errMoving) {
			err = nil
			for i := range part {
				err = cmp.Or(err, s.run(c, part[i:i+1], false))
			}
		}
		first = cmp.Or(first, err)
	}
	return first
}
