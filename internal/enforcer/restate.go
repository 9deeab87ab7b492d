package enforcer

import (
	"context"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// StaleAfter is the age at which a decision's figures are brought up to date. Headers count in seconds.
const StaleAfter = time.Second

// readings are the counters behind an admitted request's figures, as they stood at a time.
type readings struct {
	at       time.Time
	counters []reading
}

type reading struct {
	limit  *rules.Limit
	charge store.Charge
	result store.Result
}

// remember keeps what Restate needs, where the door will send the figures later.
func (c *check) remember(d *Decision) {
	later := c.Door.Waiter == rules.DoorWaits && (c.Door.SeesResponse || d.Delay > 0)
	if !later || !d.Admitted() || d.Response == nil || d.Response.Headers == wire.HeadersNone {
		return
	}
	d.readings.at = c.Now
	for i, result := range c.results {
		if result.Code == store.Fits && !c.Charges[i].Shadow {
			d.readings.counters = append(d.readings.counters, reading{c.Steps[i].Limit, c.Charges[i], result})
		}
	}
}

// Change is what a request's outcome has done to its counters since the decision.
type Change struct {
	// Settled says that the store has been given a refund or a cost.
	Settled bool
	// Foreseen are corrections that it has yet to be given.
	Foreseen []store.Settlement
}

// Restate brings an admitted request's figures up to date, just before they are sent. Another limit
// may bind by then. The response waits for any read, so the store is asked only about a counter that
// this request has settled, or one whose old figure would tell a client to stop.
func (e *Decider) Restate(d *Decision, change Change) {
	if len(d.readings.counters) == 0 {
		return
	}
	now := e.Now()
	age := now.Sub(d.readings.at)
	if age < StaleAfter && !change.Settled && len(change.Foreseen) == 0 {
		return
	}
	c := checks.Get().(*check)
	defer checks.Put(c)
	c.engine, c.Steps, c.Charges, c.results = e.Engine, c.Steps[:0], c.Charges[:0], c.results[:0]
	answers := true
	for i := range d.readings.counters {
		r := &d.readings.counters[i]
		spent := r.result.Remaining == 0 && r.charge.Rule.Algorithm != wire.Concurrency
		moved := spent && age >= StaleAfter || change.Settled && r.charge.Rule.Refundable
		r.result.At, r.result.Reset = r.result.At+age.Microseconds(), max(r.result.Reset-age, 0)
		if moved && answers && r.result.Fallback.Action == "" {
			answers = e.reread(r) // one failure is enough to wait for
		}
		c.Steps, c.Charges = append(c.Steps, rules.Step{Limit: r.limit}), append(c.Charges, r.charge)
		c.results = append(c.results, r.after(change.Foreseen))
	}
	d.readings.at = now
	fresh := Decision{At: now}
	c.allow(&fresh)
	d.Response, d.LimitName, d.Unit, d.At = fresh.Response, fresh.LimitName, fresh.Unit, fresh.At
	d.Limit, d.Window, d.Remaining, d.Reset = fresh.Limit, fresh.Window, fresh.Remaining, fresh.Reset
}

// reread reports whether the store answered.
func (e *Decider) reread(r *reading) bool {
	result, err := e.Store().Peek(context.Background(), r.charge.Counter, r.charge.Rule)
	if err == nil {
		r.result = store.Result{Code: store.Fits, Remaining: result.Remaining, Granted: result.Granted, Reset: result.Reset, At: result.At}
	}
	return err == nil
}

// after returns the result with what the corrections will leave of the counter.
func (r *reading) after(corrections []store.Settlement) store.Result {
	result := r.result
	for _, s := range corrections {
		if s.Charge.Counter == r.charge.Counter {
			result.Remaining = min(max(result.Remaining+s.Charge.Cost-s.Cost, 0), r.charge.Rule.Capacity()+result.Granted)
		}
	}
	return result
}

// SkipDelay states the figures as of the end of Delay, for a caller that sends them after it has waited.
func (d *Decision) SkipDelay() { d.At, d.Reset = d.At.Add(d.Delay), max(d.Reset-d.Delay, 0) }
