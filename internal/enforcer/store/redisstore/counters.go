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
	for _, settlement := range settlements {
		if arith.Change(&settlement) != 0 {
			c.operations = append(c.operations, entryOperation(&store.Entry{Settlement: settlement}))
		}
		if confirmation, ok := arith.Confirmation(settlement); ok {
			c.operations = append(c.operations, entryOperation(&store.Entry{Settlement: confirmation}))
		}
		if usage := settlement.Usage(); usage != (store.Usage{}) {
			c.operations = append(c.operations, entryOperation(&store.Entry{Settlement: settlement, Record: &usage}))
		}
	}
	return s.applyAll(c)
}

// Commit implements store.Remote. Its entries share a script with their writer's key, so while
// their slot moves it fails.
func (s *Store) Commit(_ context.Context, sequence store.Sequence, entries []store.Entry) error {
	// Entries that were queued before the address was known to check slots lie in several lanes.
	lanes := s.inUse()
	for _, l := range lanes {
		var own []*store.Entry
		for i := range entries {
			if tagOf(entries[i].Counter().Spread)%len(lanes) == l.tag {
				own = append(own, &entries[i])
			}
		}
		if len(own) == 0 {
			continue
		}
		if err := s.commit(l, sequence, own); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) commit(l *lane, sequence store.Sequence, entries []*store.Entry) error {
	c := newCall()
	defer c.release()
	c.urgent = true
	send := s.apply
	if sequence.Number > 0 {
		writer := store.Counter{ID: sequence.Writer, Spread: uint16(l.tag)}
		send, c.operations = l.do, append(c.operations, operation{kind: opCommit, counter: writer, amount: sequence.Number})
	}
	first := len(c.operations)
	for _, entry := range entries {
		c.operations = append(c.operations, entryOperation(entry))
	}
	if err := send(c); err != nil {
		return err
	}
	for i, entry := range entries {
		entry.Status, entry.Err = c.operations[first+i].status, c.operations[first+i].result.Err
	}
	return nil
}

func entryOperation(entry *store.Entry) operation {
	op := operation{counter: entry.Counter(), rule: entry.Charge.Rule, lease: entry.Charge.Lease}
	switch ticket := entry.Ticket; {
	case entry.Record != nil:
		op.kind, op.amount, op.detail, op.usage = opRecord, entry.Record.Cost, cmp.Or(entry.Made, entry.At), entry.Record
		op.rule, op.history, op.historyKey = nil, op.rule.History, entry.Charge.Key
	case ticket != nil && ticket.Unopened:
		op.kind, op.amount = opClaim, max(ticket.TTL.Milliseconds(), 1)
	case ticket != nil:
		op.kind = opDelete
	case arith.Change(&entry.Settlement) < 0:
		op.kind, op.amount, op.detail = opRefund, -arith.Change(&entry.Settlement), entry.At
	case entry.Cost == entry.Charge.Cost && op.rule.PendingSpan > 0:
		op.kind, op.amount, op.detail = opConfirm, entry.Cost, entry.At
	default:
		op.kind, op.amount, op.detail = opAdd, arith.Change(&entry.Settlement), entry.Until
	}
	return op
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
	return s.applyAll(c)
}

// Peek implements store.Counters.
func (s *Store) Peek(_ context.Context, counter store.Counter, rule *store.Rule) (store.Result, error) {
	op := chargeOperation([]store.Charge{{Counter: counter, Rule: rule}}, 0)
	op.kind = opPeek
	op, err := s.applyOne(op)
	return op.result, err
}

// Reset implements store.Counters. Other replicas may repeat a denial for another 100 ms.
func (s *Store) Reset(_ context.Context, counter store.Counter, rule *store.Rule) error {
	defer s.denials.forget()
	_, err := s.applyOne(operation{kind: opDelete, counter: counter, rule: rule})
	return err
}

// OpenTicket implements store.Store.
func (s *Store) OpenTicket(_ context.Context, id [16]byte, ttl time.Duration) error {
	_, err := s.applyOne(operation{kind: opOpen, counter: store.Ticket{ID: id}.Counter(), amount: max(ttl.Milliseconds(), 1)})
	return err
}

// CloseTicket implements store.Store.
func (s *Store) CloseTicket(ctx context.Context, ticket store.Ticket, settlements []store.Settlement) (bool, error) {
	if op, err := s.applyOne(entryOperation(&store.Entry{Ticket: &ticket})); err != nil || op.status == store.Spent {
		return false, err
	}
	return true, s.Settle(ctx, settlements)
}

func (s *Store) applyOne(op operation) (operation, error) {
	c := newCall()
	defer c.release()
	c.operations = append(c.operations, op)
	err := s.applyAll(c)
	return c.operations[0], err
}

var errNotApplied = errors.New("the store is too full or too busy to take the change")

// applyAll is apply for a caller to whom an operation that was not carried out is an error.
func (s *Store) applyAll(c *call) error {
	err := s.apply(c)
	for _, op := range c.operations {
		if op.status > store.Spent {
			err = cmp.Or(err, op.result.Err, errNotApplied)
		}
	}
	return err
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
