package enforcer

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

var plans = sync.Pool{New: func() any { return new(plan) }}

// Decide answers a request, overwriting d. A store that fails is resolved by onStoreError.
func (e *Engine) Decide(ctx context.Context, req *Request, d *Decision) {
	now, config := e.options.Now(), e.config.Load()
	*d = Decision{Verdict: Allowed, Status: http.StatusOK, at: now}
	bindings := config.bindings(req)
	if len(bindings) == 0 {
		d.Verdict = UnknownTarget
		e.metrics.unknownTarget[req.Door].Inc()
		return
	}
	pl := plans.Get().(*plan)
	pl.begin(req, e.passes.Load(), now)
	for i := range bindings {
		if bindings[i].covers(req) {
			pl.addPolicy(bindings[i].policy)
		}
	}
	if pl.refusal.status != 0 {
		d.refuse(&pl.refusal)
		pl.steps = pl.steps[:0]
	} else if len(pl.charges) > 0 {
		e.charge(ctx, pl, d)
	}
	e.record(pl, d)
	plans.Put(pl)
	e.metrics.duration[req.Door].Observe(e.options.Now().Sub(now).Seconds())
}

func (e *Engine) charge(ctx context.Context, pl *plan, d *Decision) {
	// A caller of the check API does its own waiting.
	if i := slices.IndexFunc(pl.charges, mayDelay); i >= 0 && pl.req.Door != DoorCheckAPI {
		// The place is held while the store decides, or a burst would all find the same one free.
		d.queued = pl.steps[i].limit.policy
		cannotWait := !e.waiting.enter(d.queued) || pl.req.Door == DoorRLS
		defer e.waiting.leave(d.queued)
		for i := range pl.charges {
			pl.charges[i].NoDelay = cannotWait && mayDelay(pl.charges[i])
		}
	}
	pl.results = slices.Grow(pl.results[:0], len(pl.charges))[:len(pl.charges)]
	if err := e.store.Take(ctx, pl.charges, pl.results); err != nil {
		pl.steps = pl.steps[:0]
		if !slices.ContainsFunc(pl.charges, func(charge store.Charge) bool { return !charge.Shadow }) {
			return
		}
		if ctx.Err() == nil {
			e.metrics.overloaded.Inc()
		}
		d.unavailable(nil, "the rate limiter is overloaded")
		return
	}
	if i := pl.denier(); i >= 0 {
		e.deny(pl, i, d)
		return
	}
	pl.allow(d)
	d.Hold = e.newHold(pl)
}

func mayDelay(charge store.Charge) bool {
	return charge.Rule.Algorithm == wire.LeakyBucket && !charge.Shadow
}

// denier returns the step that holds the request back longest, or -1.
func (pl *plan) denier() int {
	longest := -1
	for i := range pl.results {
		result := &pl.results[i]
		switch {
		case !result.Verdict.Denies() || pl.charges[i].Shadow:
		case result.Verdict == store.Impossible || result.Verdict == store.Unavailable:
			return i
		case longest < 0 || result.RetryAfter > pl.results[longest].RetryAfter:
			longest = i
		}
	}
	return longest
}

func (e *Engine) deny(pl *plan, i int, d *Decision) {
	l, charge, result := pl.steps[i].limit, &pl.charges[i], &pl.results[i]
	if result.Verdict == store.Unavailable {
		d.unavailable(l, "the rate limiter cannot reach its store")
		return
	}
	if result.Verdict == store.MustWait && pl.req.Door != DoorRLS {
		e.metrics.overloaded.Inc()
		d.queued.state.problems.note(wire.ProblemTooManyWaiting, pl.now, func() string {
			return fmt.Sprintf("the policy holds its whole share of a replica's %d waiting places, so limit %q answers 503 to what it would delay; lower maxDelay or queueSize, or add replicas", e.waiting.places, l.Name)
		})
		d.unavailable(l, "too many requests are waiting their turn")
		return
	}
	d.describe(&pl.steps[i], charge, result)
	d.Verdict, d.Status, d.RetryAfter = Limited, l.policy.Response.Status, max(result.RetryAfter, time.Microsecond)
	switch result.Verdict {
	case store.Impossible:
		d.RetryAfter = 0
		d.message = fmt.Sprintf("a cost of %d can never fit this limit, so waiting will not help", max(charge.Cost, 1))
	case store.Banned:
		d.message = "banned after too many denials"
	case store.MustWait:
		l.policy.state.problems.note(wire.ProblemCannotDelay, pl.now, func() string {
			return fmt.Sprintf("the rls door cannot wait, so limit %q denies what it would delay; use ext_authz or a TokenBucket", l.Name)
		})
	}
}

// allow describes the limit that has room for the fewest more such requests.
func (pl *plan) allow(d *Decision) {
	binding, fewest := -1, int64(0)
	for i := range pl.results {
		result := &pl.results[i]
		if result.Verdict != store.Fits || pl.charges[i].Shadow {
			continue
		}
		d.Delay = max(d.Delay, result.Delay)
		room := result.Remaining / max(pl.charges[i].Cost, 1)
		if binding < 0 || room < fewest || room == fewest && result.Reset > pl.results[binding].Reset {
			binding, fewest = i, room
		}
	}
	if binding >= 0 {
		d.describe(&pl.steps[binding], &pl.charges[binding], &pl.results[binding])
	}
}
