package enforcer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// leaseTTL is how long a killed enforcer's Concurrency slots stay taken.
const leaseTTL = 10 * time.Second

// NoCost stands for a response that named no cost, so that the up-front cost stands.
const NoCost = -1

// Outcome is how an admitted request ended.
type Outcome struct {
	// Status is zero if there was no response. The charge then stands, so that hanging up
	// early is no way around countStatuses.
	Status int
	// Costs runs beside Hold.Meters.
	Costs []int64
	// Partial says that the response was cut short. Its costs are then only a floor, and no
	// part of the up-front cost is given back for them.
	Partial bool
}

// Hold is the charges of an admitted request that wait for its outcome.
type Hold struct {
	engine   *Engine
	items    []held
	settled  atomic.Bool
	released atomic.Bool
}

type held struct {
	step
	charge store.Charge
	at     int64
}

func (h *held) isLease() bool { return h.limit.Algorithm == wire.Concurrency }

// replacedBy returns the cost that stands once the response has stated one, or NoCost.
func (h *held) replacedBy(stated int64, partial bool) int64 {
	if stated < 0 || partial && stated < h.charge.Cost {
		return h.charge.Cost
	}
	return min(stated, wire.MaxFigure)
}

func (h *held) counts(status int) bool {
	return status == 0 || len(h.limit.CountStatuses) == 0 || slices.Contains(h.limit.CountStatuses, status)
}

func (e *Engine) newHold(pl *plan) *Hold {
	var items []held
	for i, step := range pl.steps {
		if step.figures.rule.Refundable && pl.results[i].Verdict == store.Fits {
			step.key = nil // it points into the pooled plan
			items = append(items, held{step, pl.charges[i], pl.results[i].At})
		}
	}
	if items == nil {
		return nil
	}
	hold := &Hold{engine: e, items: items}
	if pl.req.Door == DoorProxy && hold.hasLease() {
		e.leases.Store(hold, nil)
	}
	return hold
}

func (h *Hold) hasLease() bool {
	return slices.ContainsFunc(h.items, func(item held) bool { return item.isLease() })
}

// Meters lists the costs to read from the response.
func (h *Hold) Meters() []*wire.ResponseCost {
	var meters []*wire.ResponseCost
	for _, item := range h.items {
		if item.limit.ResponseCost != nil {
			meters = append(meters, item.limit.ResponseCost)
		}
	}
	return meters
}

// Settle corrects the charges but keeps the Concurrency slots, for an outcome that is known
// before the response ends. Only the first outcome counts.
func (h *Hold) Settle(outcome Outcome) { h.finish(outcome, !h.settled.Swap(true), false) }

// Finish settles, unless that has been done, and gives back the slots.
func (h *Hold) Finish(outcome Outcome) {
	h.engine.leases.Delete(h)
	h.finish(outcome, !h.settled.Swap(true), !h.released.Swap(true))
}

func (h *Hold) finish(outcome Outcome, settle, release bool) {
	var shared, local []store.Settlement
	costs := outcome.Costs
	for _, item := range h.items {
		cost := item.charge.Cost
		if item.limit.ResponseCost != nil && len(costs) > 0 {
			cost, costs = item.replacedBy(costs[0], outcome.Partial), costs[1:]
		}
		if !item.counts(outcome.Status) {
			cost = 0
		}
		if item.isLease() && !release || !item.isLease() && (!settle || cost == item.charge.Cost) {
			continue
		}
		if settlement := (store.Settlement{Charge: item.charge, At: item.at, Cost: cost}); item.local {
			local = append(local, settlement)
		} else {
			shared = append(shared, settlement)
		}
	}
	h.engine.settle(context.Background(), h.engine.store, shared)
	h.engine.settle(context.Background(), h.engine.local, local)
}

// settle does not try again, since a settlement that did arrive would then count twice.
func (e *Engine) settle(ctx context.Context, counters store.Counters, settlements []store.Settlement) {
	if len(settlements) > 0 && counters.Settle(ctx, settlements) != nil {
		e.metrics.lostSettlements.Add(float64(len(settlements)))
	}
}

// leases is the set of holds whose slots this process keeps alive.
type leases = sync.Map

func (e *Engine) renewLeases(ctx context.Context) {
	var items []held
	for hold := range e.leases.Range {
		items = append(items, hold.(*Hold).items...)
	}
	_ = e.renew(ctx, items) // the next round comes well before the leases end
}

func (e *Engine) renew(ctx context.Context, items []held) error {
	var shared, local []store.Charge
	for _, item := range items {
		if item.isLease() && item.local {
			local = append(local, item.charge)
		} else if item.isLease() {
			shared = append(shared, item.charge)
		}
	}
	if err := e.local.Renew(ctx, local); err != nil || len(shared) == 0 {
		return err
	}
	return e.store.Renew(ctx, shared)
}
