package fallback

import (
	"context"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// chargedLater reports whether the store comes to know of what Local admits under a rule. Under a
// short window that would be out of date.
func chargedLater(rule *store.Rule) bool {
	return rule.Refundable || rule.UsualWindow() >= time.Hour
}

// staysSent reports whether a charge that may have been made is left in the store. A lease is, and
// so is a charge whose reply was lost: to refund that could give back another request's.
func staysSent(rule *store.Rule, result *store.Result) bool {
	return result.Lost || result.Sent != nil && rule.Algorithm == wire.Concurrency
}

// reconcile brings the store's counters in line with how the request was answered.
func (s *Store) reconcile(charges []store.Charge, results []store.Result) {
	admitted := !store.Denied(charges, results)
	for i, charge := range charges {
		switch result := results[i]; {
		case charge.Cost > 0 && result.Sent != nil:
			if charge.Rule.Algorithm == wire.Concurrency {
				s.lateLeases.Store(charge.Lease, false)
			}
			s.onReceipt(&result, func(receipt store.Receipt) { s.correct(counterOnly(charge), result, admitted, receipt) })
		case charge.Cost > 0 && result.Fallback.Action != "":
			s.correct(counterOnly(charge), result, admitted, store.Receipt{})
		}
	}
}

func (s *Store) onReceipt(result *store.Result, act func(store.Receipt)) {
	s.awaited.Add(1)
	go func(sent func() store.Receipt) {
		defer s.awaited.Add(-1)
		act(sent())
	}(result.Sent)
}

// correct acts on what became of one charge in the store. A charge that waits for its outcome is
// taken out of the store, since Settle will put in its whole final cost.
func (s *Store) correct(charge store.Charge, result store.Result, admitted bool, receipt store.Receipt) {
	var undo bool
	switch rule := charge.Rule; {
	case rule.Algorithm == wire.Concurrency:
		// A release may have overtaken the check, on another connection.
		released, _ := s.lateLeases.LoadAndDelete(charge.Lease)
		undo = (receipt.Charged || receipt.Lost) && (!admitted || result.Code.Denies() || released == true)
	case !admitted || rule.Refundable && !result.Code.Denies():
		undo = receipt.Charged
	case result.Code == store.Fits && !receipt.Charged && !receipt.Lost && chargedLater(rule):
		s.Keep(unpaid(store.Settlement{Charge: charge, Cost: charge.Cost, Reset: result.ResetAt()}))
	}
	if undo {
		s.Keep(store.Settlement{Charge: charge, At: receipt.At})
	} else if receipt.Charged || receipt.Lost {
		s.NoteCharge(&charge)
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

// settleLocally keeps what this replica knows of each counter up to date.
func (s *Store) settleLocally(ctx context.Context, settlements []store.Settlement) {
	for _, settlement := range settlements {
		charge, lease := settlement.Charge, settlement.Charge.Rule.Algorithm == wire.Concurrency
		if lease && charge.Fallback.Sent {
			s.lateLeases.CompareAndSwap(charge.Lease, false, true)
		}
		switch {
		case charge.Rule.OnError != wire.OnErrorLocal:
			continue
		case charge.Fallback.Action == "":
			if !lease && !s.readings.settle(&settlement) {
				settlement.Charge = s.shareOf(charge)
				s.local.SettleResumed(settlement)
			}
			continue
		case charge.Fallback.Replica != s.replica && settlement.Cost <= charge.Cost:
			continue // what is to be given back is in another replica's share
		}
		settlement.Charge = s.shareOf(charge)
		_ = s.local.Settle(ctx, []store.Settlement{settlement}) // it never fails
	}
}

func forStore(settlements []store.Settlement) (shared []store.Settlement) {
	for _, settlement := range settlements {
		charge, lease := settlement.Charge, settlement.Charge.Rule.Algorithm == wire.Concurrency
		if charge.Fallback.Action == "" || charge.Fallback.Sent && (lease || settlement.Cost > charge.Cost) {
			shared = append(shared, settlement)
			continue
		}
		// The history has the charge already, whatever the counter has.
		if charge.KeepsHistory() {
			shared = append(shared, store.Settlement{Charge: historyOnly(charge), At: settlement.At, Made: settlement.Made, Cost: settlement.Cost})
		}
		if settlement.Charge = counterOnly(charge); !charge.Fallback.Sent && !lease {
			shared = append(shared, unpaid(settlement))
		}
	}
	return shared
}

// Renew implements store.Counters.
func (s *Store) Renew(ctx context.Context, charges []store.Charge) error {
	for _, charge := range charges {
		if charge.Fallback.Action == wire.OnErrorLocal {
			_ = s.local.Renew(ctx, []store.Charge{s.shareOf(charge)}) // it never fails
		}
	}
	return s.Store.Renew(ctx, slices.DeleteFunc(slices.Clone(charges), func(charge store.Charge) bool {
		return charge.Fallback.Action != "" && !charge.Fallback.Sent
	}))
}
