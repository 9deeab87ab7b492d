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
	store.Settlement
}

func (h *held) isLease() bool { return h.limit.Algorithm == wire.Concurrency }

// replacedBy returns the cost that stands once the response has stated one, or NoCost.
func (h *held) replacedBy(stated int64, partial bool) int64 {
	if stated < 0 || partial && stated < h.Charge.Cost {
		return h.Charge.Cost
	}
	return min(stated, wire.MaxFigure)
}

func (h *held) counts(status int) bool {
	return status == 0 || len(h.limit.CountStatuses) == 0 || slices.Contains(h.limit.CountStatuses, status)
}

func (e *Engine) newHold(pl *plan) *Hold {
	var items []held
	for i, step := range pl.steps {
		if result := &pl.results[i]; step.figures.rule.Refundable && !result.Verdict.Denies() {
			step.key = nil // it points into the pooled plan
			pl.charges[i].Fallback = result.Fallback
			items = append(items, held{step, store.Settlement{Charge: pl.charges[i], At: result.At, Reset: result.ResetAt()}})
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
	if settlements := h.settlements(outcome, settle, release); len(settlements) > 0 {
		_ = h.engine.store.Settle(context.Background(), settlements) // a store that can fail has a backlog
	}
}

func (h *Hold) settlements(outcome Outcome, settle, release bool) (settlements []store.Settlement) {
	costs := outcome.Costs
	for _, item := range h.items {
		if item.Cost = item.Charge.Cost; item.limit.ResponseCost != nil && len(costs) > 0 {
			item.Cost, costs = item.replacedBy(costs[0], outcome.Partial), costs[1:]
		}
		if !item.counts(outcome.Status) {
			item.Cost = 0
		}
		if item.isLease() && release || !item.isLease() && settle {
			settlements = append(settlements, item.Settlement)
		}
	}
	return settlements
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
	var leases []store.Charge
	for _, item := range items {
		if item.isLease() {
			leases = append(leases, item.Charge)
		}
	}
	return e.store.Renew(ctx, leases)
}
