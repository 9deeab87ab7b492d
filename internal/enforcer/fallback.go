package enforcer

import (
	"context"
	"slices"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// localCounters bounds the counters that a replica keeps while the store is away.
const localCounters = 100_000

var fallbackActions = [...]wire.OnStoreError{wire.OnErrorLocal, wire.OnErrorAllow, wire.OnErrorDeny}

// fallBack answers for the counters that the store could not reach, as their limits ask. It
// returns the limit that makes the request unavailable, if there is one.
func (e *Engine) fallBack(ctx context.Context, pl *plan, replicas int64) *limit {
	var local []int
	var closed *limit
	for i := range pl.results {
		if pl.results[i].Verdict != store.Unknown {
			continue
		}
		l := pl.steps[i].limit
		l.policy.state.fallbacks[slices.Index(fallbackActions[:], l.OnStoreError)].Add(1)
		switch {
		case l.OnStoreError == wire.OnErrorLocal:
			local = append(local, i)
		case l.OnStoreError == wire.OnErrorDeny && !l.shadow:
			closed = l
		}
	}
	if closed == nil && len(local) > 0 {
		closed = e.takeLocally(ctx, pl, local, replicas)
	}
	if closed != nil || len(local) > 0 && pl.denier() >= 0 {
		e.refund(ctx, pl)
	}
	return closed
}

func (e *Engine) takeLocally(ctx context.Context, pl *plan, steps []int, replicas int64) (closed *limit) {
	charges, results := make([]store.Charge, len(steps)), make([]store.Result, len(steps))
	for j, i := range steps {
		pl.steps[i].local = true
		pl.charges[i].Rule = pl.steps[i].figures.shareOf(replicas)
		charges[j] = pl.charges[i]
	}
	if e.local.Take(context.WithoutCancel(ctx), charges, results) != nil {
		return pl.steps[steps[0]].limit
	}
	for j, i := range steps {
		pl.results[i] = results[j]
		// A cost that is too big only for this replica's share fits again once the store is back.
		step := &pl.steps[i]
		if results[j].Verdict == store.Impossible && !step.limit.shadow && max(charges[j].Cost, 1) <= step.figures.capacity() {
			closed = step.limit
		}
	}
	return closed
}

// refund gives back what the shards that did answer have charged for a request that is denied.
func (e *Engine) refund(ctx context.Context, pl *plan) {
	var settlements []store.Settlement
	for i, result := range pl.results {
		if result.Verdict == store.Fits && !pl.steps[i].local {
			settlements = append(settlements, store.Settlement{Charge: pl.charges[i], At: result.At})
		}
	}
	e.settle(context.WithoutCancel(ctx), e.store, settlements)
}

// share is one replica's part of a rule.
type share struct {
	replicas int64
	rule     store.Rule
}

// shareOf rounds down, so that the shares add up to no more than the limit, but never to zero.
func (f *figures) shareOf(replicas int64) *store.Rule {
	if cached := f.share.Load(); cached != nil && cached.replicas == replicas {
		return &cached.rule
	}
	part := &share{replicas, f.rule}
	for _, figure := range []*int64{&part.rule.Limit, &part.rule.Burst, &part.rule.QueueSize} {
		*figure = max(*figure/replicas, min(*figure, 1))
	}
	f.share.Store(part)
	return &part.rule
}
