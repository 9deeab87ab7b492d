package notify

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	// maxRaised is a bound on memory alone: the outbox knows an event that is raised again.
	maxRaised = 50_000
	// maxPending bounds each kind's events that wait for the store, and the counters that wait to be looked at.
	maxPending = 10_000
	// atOnce bounds the counters or events of one call to the store.
	atOnce = 64
	// storeRetry is how long to wait for a store that has failed, and gather for more to do in one call.
	storeRetry, gather = 100 * time.Millisecond, 10 * time.Millisecond
	// patience is how many such failures in a row are not yet reported, as while a slot moves.
	patience = 30
)

// SawBan takes a result that is Banned. key is asked only if the ban is news.
func (n *Notifier) SawBan(charge *store.Charge, result *store.Result, key func() string) {
	if result.Fallback.Action != "" || !n.Serves(charge.Rule.Policy) {
		return // a ban that one replica has made by itself ends with the outage
	}
	o := occasion{counter: charge.Counter.ID, end: result.At + result.BannedFor.Microseconds()}
	n.raise(keyBanned, o, func() *event {
		e := newEvent(keyBanned, o, result.At, charge.Rule, key())
		e.Data.BannedUntil = instant(o.end)
		return e
	})
}

// SawUse takes any other result of a charge whose rule has thresholds. Charges that may yet be refunded
// do not count. A denial with a tenth or less left reaches 100 percent, as that may be too little ever to be used.
func (n *Notifier) SawUse(charge *store.Charge, result *store.Result) {
	if result.Fallback.Action != "" || result.Code != store.Fits && result.Code != store.Exceeded || result.Reset == 0 {
		return
	}
	rule := charge.Rule
	allowance := rule.Limit + result.Granted
	used := allowance - result.Remaining + result.Overdraft - result.Pending
	spent := result.Code == store.Exceeded && !result.Provisional && used*10 >= allowance*9
	for _, percent := range rule.Thresholds {
		if used*100 < allowance*int64(percent) && !spent || !n.Serves(rule.Policy) {
			continue
		}
		o := occasion{charge.Counter.ID, result.ResetAt(), percent}
		n.raise(thresholdReached, o, func() *event {
			e, remaining := newEvent(thresholdReached, o, result.At, rule, charge.Key), max(allowance-used, 0)
			e.Data.Quota = &wire.Quota{Name: rule.Name, Unit: rule.Unit, Allowance: &wire.Allowance{
				Limit: rule.Limit, Used: used, Granted: result.Granted, Remaining: remaining,
				Balance: rule.Unit.Balance(allowance, remaining, max(used-allowance, 0)), ResetAt: instant(o.end),
			}}
			return e
		})
	}
}

// LookAt has a counter read soon, for its thresholds. If too many wait, that is left to its next request.
func (n *Notifier) LookAt(charge *store.Charge) {
	if !n.Serves(charge.Rule.Policy) {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.changed) < maxPending {
		n.changed[charge.Counter.ID] = *charge
		n.signal()
	}
}

func (n *Notifier) raise(k int, o occasion, build func() *event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, known := n.raised.Get(o); known {
		return
	}
	if e := build(); len(n.pending[k]) < maxPending {
		n.raised.Add(o, struct{}{})
		n.pending[k] = append(n.pending[k], e)
		n.signal()
	} else {
		n.putOff(e)
	}
}

// putOff leaves an event that there is no room for to its key's next request. It needs the lock.
func (n *Notifier) putOff(e *event) {
	n.raised.Remove(e.occasion)
	n.events.WithLabelValues(dropped).Inc()
	n.noteTrouble(e.Data.Policy, "too many events wait for the receiver or for Redis, so further ones are dropped until their keys make another request", time.Second)
}

func (n *Notifier) signal() {
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

// flush reports whether the store has taken all that there was before ctx ended.
func (n *Notifier) flush(ctx context.Context) bool {
	for {
		done := n.lookAtChanged(ctx)
		for k := range kinds {
			done = n.storePending(ctx, k) && done
		}
		if done {
			pause(ctx, gather)
			return true
		}
		if !pause(ctx, storeRetry) {
			return false
		}
	}
}

// lookAtChanged asks with charges that cost nothing and hold nothing back, as many of those share one call.
func (n *Notifier) lookAtChanged(ctx context.Context) (done bool) {
	n.mu.Lock()
	changed := slices.Collect(maps.Values(n.changed))
	clear(n.changed)
	n.mu.Unlock()
	done = true
	for some := range slices.Chunk(changed, atOnce) {
		looks, results := make([]store.Charge, len(some)), make([]store.Result, len(some))
		for i, charge := range some {
			looks[i] = store.Charge{Counter: charge.Counter, Rule: charge.Rule, Shadow: true}
		}
		_ = n.store.Take(ctx, looks, results) // what it could not read is Unknown
		for i := range some {
			if results[i].Code == store.Unknown && results[i].Err == nil {
				done = false
				n.LookAt(&some[i])
			}
			n.SawUse(&some[i], &results[i])
		}
	}
	return done
}

// storePending is all that takes events off pending, and runs once at a time.
func (n *Notifier) storePending(ctx context.Context, k int) bool {
	for {
		n.mu.Lock()
		some := n.pending[k][:min(len(n.pending[k]), atOnce)]
		n.mu.Unlock()
		if len(some) == 0 {
			return true
		}
		events := make([]store.Event, len(some))
		for i, e := range some {
			events[i] = e.stored()
		}
		taken, err := n.store.PutEvents(ctx, n.queueOf(kinds[k]), kinds[k].capacity, events)
		if n.concludePut(k, some, taken, err); err != nil {
			return false
		}
	}
}

func (n *Notifier) concludePut(k int, events []*event, taken int, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil {
		for _, e := range events {
			if e.failures++; e.failures > patience {
				n.noteTrouble(e.Data.Policy, "events wait in the enforcer, as Redis does not take them: "+err.Error(), time.Second)
			}
		}
		return
	}
	for _, e := range events[taken:] {
		n.putOff(e)
	}
	n.pending[k] = slices.Delete(n.pending[k], 0, len(events))
}
