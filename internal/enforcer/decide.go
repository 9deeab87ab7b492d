package enforcer

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Decider is the engine as one door uses it.
type Decider struct {
	*Engine
	report.Door
	door rules.Door
}

// For returns a door's decider.
func (e *Engine) For(door rules.Door) *Decider { return &Decider{e, e.Reporter.Door(&door), door} }

// check is one request on its way to a decision. Checks are pooled.
type check struct {
	rules.Plan
	engine   *Engine
	recorder *report.Recorder
	results  []store.Result
}

var checks = sync.Pool{New: func() any { return new(check) }}

// Decide answers a request, overwriting d. A store that fails is resolved by onStoreError.
func (e *Decider) Decide(ctx context.Context, req *rules.Request, d *Decision) {
	c, now := checks.Get().(*check), e.Now()
	defer checks.Put(c)
	*d = Decision{Verdict: Allowed, Status: http.StatusOK, At: now, readings: readings{counters: d.readings.counters[:0]}}
	c.engine, c.recorder, c.results = e.Engine, e.Reporter.Recorder(), c.results[:0]

	if set := c.recorder.Rules; !set.PlanBlock(&c.Plan, &e.door, req, e.Blocks(), now) && !set.Plan(&c.Plan, &e.door, req, e.Passes(), now) {
		d.Verdict = UnknownTarget
		e.UnknownTarget.Inc()
		return
	}
	defer c.Release()
	if c.WantsBody > 0 {
		d.Verdict, d.WantsBody = NeedsBody, c.WantsBody
		return
	}
	if c.AsksQuota {
		c.answerQuota(ctx, d)
		d.CORS = c.CORS
		return
	}
	c.noteClaims()
	err := e.take(ctx, c, d)
	if c.noteBans(); e.notifier != nil {
		c.notify()
	}
	c.conclude(d, err)
	if d.CORS = c.CORS; !d.Admitted() {
		d.Provider = c.Provider()
	} else if len(d.Holds) > 0 {
		d.Edited, d.HidesUsage = c.Edit()
	}
	c.remember(d)

	c.recorder.Record(&report.Decided{Plan: &c.Plan, Results: c.results, Admitted: d.Admitted(), Status: d.Status, Denier: d.policy})
	e.Duration.Observe(e.Now().Sub(now).Seconds())
}

// MaxBody is as in rules.Set.
func (e *Decider) MaxBody(req *rules.Request) int64 { return e.Rules().MaxBody(&e.door, req) }

// take has the store make all of the plan's charges, or none.
func (e *Decider) take(ctx context.Context, c *check, d *Decision) error {
	if len(c.Charges) == 0 {
		return nil
	}
	for i := range c.Charges {
		if mayDelay(&c.Charges[i]) && e.door.Waiter != rules.CallerWaits {
			d.queues = slices.Compact(append(d.queues, c.Charges[i].Rule.Policy))
			c.Charges[i].Rule = withinDelay(c.Charges[i].Rule, e.door.MaxDelay)
		}
	}
	if len(d.queues) > 0 { // hold the place while the store decides, or a burst would all find it free
		over := e.waiting.Enter(d.queues...)
		defer e.waiting.Leave(d.queues...)
		for i := range c.Charges {
			charge := &c.Charges[i]
			charge.NoDelay = mayDelay(charge) && (e.door.Waiter == rules.NobodyWaits || slices.Contains(over, charge.Rule.Policy))
		}
	}
	c.results = slices.Grow(c.results, len(c.Charges))[:len(c.Charges)]
	err := e.Store().Take(ctx, c.Charges, c.results)
	if err != nil {
		c.results = c.results[:0]
	}
	return err
}

func mayDelay(charge *store.Charge) bool {
	return charge.Rule.Algorithm == wire.LeakyBucket && !charge.Shadow
}

// withinDelay returns a LeakyBucket's rule with its queue cut to what a door can wait for.
func withinDelay(rule *store.Rule, most time.Duration) *store.Rule {
	if most == 0 || queueTime(rule) <= most {
		return rule
	}
	shorter := *rule
	shorter.MaxDelay = most
	return &shorter
}

// queueTime is how long the last in a LeakyBucket's queue waits.
func queueTime(rule *store.Rule) time.Duration {
	if rule.QueueSize == 0 || rule.Limit == 0 {
		return rule.MaxDelay
	}
	return time.Duration(min(float64(rule.MaxDelay), float64(rule.QueueSize)*float64(rule.Window)/float64(rule.Limit)))
}

// Wait holds an admitted request until its turn in a LeakyBucket, or until ctx ends.
func (e *Decider) Wait(ctx context.Context, d *Decision) error {
	if d.Delay <= 0 {
		return nil
	}
	e.waiting.Enter(d.queues...)
	defer e.waiting.Leave(d.queues...)
	select {
	case <-time.After(d.Delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
