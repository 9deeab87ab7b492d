// Package fallback wraps a store that can fail, and answers for the counters that it did not reach
// as their rules' OnError asks. It then sees to it that the store ends up with what was admitted.
package fallback

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/backlog"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/wire"
)

// longWindow is the shortest window whose Local admissions are charged to the store afterwards.
const longWindow = time.Hour

// Store is a store.Store whose Take leaves a counter Unknown only where the request may go on
// without it, or is denied by another.
type Store struct {
	*backlog.Store
	replicas atomic.Int64
	readings *readings

	// mu makes one step of resuming local counters and charging them.
	mu    sync.Mutex
	local *memory.Store
}

// New wraps a store.
func New(shared *backlog.Store) *Store {
	s := &Store{Store: shared, readings: new(readings), local: memory.New(memory.Options{Now: shared.Now})}
	s.replicas.Store(1)
	return s
}

// SetReplicas says how many replicas divide a limit under OnErrorLocal.
func (s *Store) SetReplicas(replicas int64) { s.replicas.Store(replicas) }

// Take implements store.Counters.
func (s *Store) Take(ctx context.Context, charges []store.Charge, results []store.Result) error {
	if err := s.Store.Take(ctx, charges, results); err != nil {
		return err
	}
	answered := true
	for i := range charges {
		if answered = answered && results[i].Code != store.Unknown && results[i].Sent == nil; results[i].Code != store.Unknown {
			s.readings.note(&charges[i], &results[i])
		}
	}
	if answered {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if !denied(charges, results) {
		if s.answer(ctx, charges, results); denied(charges, results) {
			s.refund(ctx, charges, results)
		}
	}
	s.reconcile(charges, results)
	return nil
}

func denied(charges []store.Charge, results []store.Result) bool {
	for i := range charges {
		if results[i].Code.Denies() && !charges[i].Shadow {
			return true
		}
	}
	return false
}

func (s *Store) answer(ctx context.Context, charges []store.Charge, results []store.Result) {
	var local []int
	for i := range charges {
		if results[i].Code != store.Unknown {
			continue
		}
		action := charges[i].Rule.OnError
		results[i].Fallback = store.Fallback{Action: action, Sent: results[i].Sent != nil}
		if action == wire.OnErrorLocal {
			local = append(local, i)
		} else if action == wire.OnErrorDeny {
			results[i].Code = store.Unavailable
		}
	}
	if len(local) > 0 && !denied(charges, results) {
		s.takeLocally(ctx, charges, results, local)
	}
}

func (s *Store) takeLocally(ctx context.Context, charges []store.Charge, results []store.Result, indexes []int) {
	shares, answers := make([]store.Charge, len(indexes)), make([]store.Result, len(indexes))
	s.mu.Lock()
	defer s.mu.Unlock()
	for j, i := range indexes {
		shares[j] = s.shareOf(charges[i])
		if reading, ok := s.readings.take(charges[i].Counter); ok {
			reading.Used = usedOfShare(reading.Used, charges[i].Rule.Capacity(), shares[j].Rule.Capacity(), s.replicas.Load())
			s.local.Resume(shares[j].Counter, shares[j].Rule, reading)
		}
	}
	_ = s.local.Take(ctx, shares, answers) // it never fails
	for j, i := range indexes {
		answer := &answers[j]
		answer.Err, answer.Sent, answer.Fallback = results[i].Err, results[i].Sent, results[i].Fallback
		answer.Fallback.Limit = shares[j].Rule.Limit
		// A cost that is too big only for this replica's share fits again once the store is back.
		if answer.Code == store.Impossible && max(charges[i].Cost, 1) <= charges[i].Rule.Capacity() {
			answer.Code = store.Unavailable
		}
		results[i] = *answer
	}
}

// refund gives back what the store did charge for a request that the fallback denies.
func (s *Store) refund(ctx context.Context, charges []store.Charge, results []store.Result) {
	var settlements []store.Settlement
	for i := range charges {
		if results[i].Code == store.Fits && results[i].Fallback.Action == "" {
			settlements = append(settlements, store.Settlement{Charge: charges[i], At: results[i].At})
		}
	}
	_ = s.Settle(ctx, settlements) // it never fails
}

// reconcile brings the store's counters in line with how the request was answered.
func (s *Store) reconcile(charges []store.Charge, results []store.Result) {
	admitted := !denied(charges, results)
	for i, charge := range charges {
		if result := results[i]; charge.Cost > 0 && result.Sent != nil {
			go func() { s.correct(charge, result, admitted, result.Sent()) }()
		} else if charge.Cost > 0 && result.Fallback.Action != "" {
			s.correct(charge, result, admitted, store.Receipt{})
		}
	}
}

// correct acts on what became of one charge in the store. A charge that waits for its outcome is
// taken out of the store, since Settle will put in its whole final cost.
func (s *Store) correct(charge store.Charge, result store.Result, admitted bool, receipt store.Receipt) {
	rule, counts := charge.Rule, admitted && !result.Code.Denies()
	var undo bool
	switch {
	case rule.Algorithm == wire.Concurrency:
		undo = !counts && (receipt.Charged || receipt.Lost)
	case rule.Refundable && counts:
		undo = receipt.Charged || receipt.Lost
	case !admitted:
		undo = receipt.Charged // to refund a lost one could give back another request's charge
	case result.Code == store.Fits && !receipt.Charged && !receipt.Lost && (rule.Period != "" || rule.Window >= longWindow):
		s.Keep(unpaid(store.Settlement{Charge: charge, Cost: charge.Cost, Reset: result.ResetAt()}))
	}
	if undo {
		s.Keep(store.Settlement{Charge: charge, At: receipt.At})
	}
}

// unpaid makes a settlement charge its whole cost.
func unpaid(settlement store.Settlement) store.Settlement {
	settlement.Charge.Cost = 0
	return settlement
}

// Settle implements store.Counters.
func (s *Store) Settle(ctx context.Context, settlements []store.Settlement) error {
	s.settleLocally(ctx, settlements)
	return s.Store.Settle(ctx, forStore(settlements))
}

// CloseTicket implements store.Store.
func (s *Store) CloseTicket(ctx context.Context, ticket store.Ticket, settlements []store.Settlement) (bool, error) {
	open, err := s.Store.CloseTicket(ctx, ticket, forStore(settlements))
	if open {
		s.settleLocally(ctx, settlements)
	}
	return open, err
}

func (s *Store) settleLocally(ctx context.Context, settlements []store.Settlement) {
	for _, settlement := range settlements {
		if action := settlement.Charge.Fallback.Action; action == "" {
			s.readings.settle(&settlement)
		} else if action == wire.OnErrorLocal {
			settlement.Charge = s.shareOf(settlement.Charge)
			_ = s.local.Settle(ctx, []store.Settlement{settlement}) // it never fails
		}
	}
}

func forStore(settlements []store.Settlement) (shared []store.Settlement) {
	for _, settlement := range settlements {
		if mayHold(settlement.Charge) {
			shared = append(shared, settlement)
		} else if settlement.Charge.Rule.Algorithm != wire.Concurrency {
			shared = append(shared, unpaid(settlement))
		}
	}
	return shared
}

// mayHold reports whether a charge can be in the store while its request runs.
func mayHold(charge store.Charge) bool {
	return charge.Fallback.Action == "" || charge.Fallback.Sent && charge.Rule.Algorithm == wire.Concurrency
}

// Renew implements store.Counters.
func (s *Store) Renew(ctx context.Context, charges []store.Charge) error {
	for _, charge := range charges {
		if charge.Fallback.Action == wire.OnErrorLocal {
			_ = s.local.Renew(ctx, []store.Charge{s.shareOf(charge)}) // it never fails
		}
	}
	return s.Store.Renew(ctx, slices.DeleteFunc(slices.Clone(charges), func(charge store.Charge) bool { return !mayHold(charge) }))
}

// Reset implements store.Counters.
func (s *Store) Reset(ctx context.Context, counter store.Counter, rule *store.Rule) error {
	s.readings.take(counter)
	_ = s.local.Reset(ctx, counter, rule) // it never fails
	return s.Store.Reset(ctx, counter, rule)
}
