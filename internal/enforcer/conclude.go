package enforcer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

const storeAway = "the rate limiter cannot reach its store"

// conclude makes one decision of the plan and of what the store said.
func (c *check) conclude(d *Decision, storeErr error) {
	switch denier := c.denier(); {
	case c.Refusal.Status != 0:
		d.Verdict, d.Status, d.Message = Refused, c.Refusal.Status, c.Refusal.Message
		d.policy, d.LimitName = c.Refusal.Policy, c.Refusal.LimitName
	case storeErr != nil && slices.ContainsFunc(c.Charges, func(charge store.Charge) bool { return !charge.Shadow }):
		if *d = Overloaded(); errors.Is(storeErr, store.ErrOverloaded) {
			c.recorder.Overloaded.Inc()
		}
	case denier >= 0:
		c.deny(d, denier)
	default:
		c.allow(d)
	}
}

// denier returns the step that holds the request back longest, or -1.
func (c *check) denier() int {
	longest := -1
	for i := range c.results {
		switch result := &c.results[i]; {
		case !result.Code.Denies() || c.Charges[i].Shadow:
		case result.Code == store.Impossible || result.Code == store.Unavailable:
			return i
		case longest < 0 || result.RetryAfter > c.results[longest].RetryAfter:
			longest = i
		}
	}
	return longest
}

func (c *check) deny(d *Decision, i int) {
	l, result := c.Steps[i].Limit, &c.results[i]
	switch {
	case result.Code == store.Unavailable:
		d.unavailable(l, storeAway)
		return
	case result.Code == store.MustWait && c.Door.Waiter == rules.DoorWaits:
		c.recorder.Overloaded.Inc()
		c.recorder.Note(l.Policy, wire.ProblemTooManyWaiting, func() string {
			return fmt.Sprintf("the policy holds its whole share of a replica's waiting places, so limit %q answers 503 to what it would delay; lower maxDelay or queueSize, or add replicas", l.Name)
		})
		d.unavailable(l, "too many requests are waiting their turn")
		return
	}
	c.describe(d, i)
	d.Verdict, d.Status, d.RetryAfter = Limited, l.Policy.Response.Status, max(result.RetryAfter, time.Microsecond)
	switch result.Code {
	case store.Impossible:
		if d.RetryAfter, d.Message = 0, "the request is blocked, so waiting will not help"; c.Charges[i].Rule.Limit > 0 {
			d.Message = fmt.Sprintf("a cost of %d can never fit this limit, so waiting will not help", max(c.Charges[i].Cost, 1))
			if l.Unit != wire.Requests {
				d.Message = fmt.Sprintf("limit %q can never fit this call's deposit of %s; shorten its prompt, or lower its cap on output", l.Name, amount(l.Unit, c.Charges[i].Cost))
			}
		}
	case store.Exceeded:
		if l.Unit != wire.Requests {
			d.Message = fmt.Sprintf("limit %q has %s left, and this call needs a deposit of %s", l.Name, amount(l.Unit, result.Remaining), amount(l.Unit, max(c.Charges[i].Cost, 1)))
		}
		if result.Provisional { // some clients wait for the reset, and not for Retry-After
			d.Reset, d.Message = d.RetryAfter, "requests that are still running hold the allowance, and may give it back"
		}
		if own, most := c.Steps[i].Rule(), c.Door.MaxDelay; own.MaxDelay != c.Charges[i].Rule.MaxDelay && most+result.RetryAfter <= queueTime(own) {
			c.recorder.Note(l.Policy, wire.ProblemCannotDelay, func() string {
				return fmt.Sprintf("requests that come through %s can wait only %s, so limit %q denies what it would delay for longer; lower maxDelay to %[2]s", c.Door.Name, most, l.Name)
			})
		}
	case store.Banned:
		d.Message = "banned after too many denials"
	case store.MustWait:
		c.recorder.Note(l.Policy, wire.ProblemCannotDelay, func() string {
			return fmt.Sprintf("requests that come through %s cannot wait, so limit %q denies what it would delay; use ext_authz or a TokenBucket", c.Door.Name, l.Name)
		})
	}
}

func amount(unit wire.Unit, figure int64) string {
	if unit == wire.Money {
		return wire.FormatMoney(figure)
	}
	return fmt.Sprint(figure, " tokens")
}

// allow describes the limit that has room for the fewest more such requests, and holds the charges
// that need the outcome.
func (c *check) allow(d *Decision) {
	binding, fewest := -1, int64(0)
	for i := range c.results {
		charge, result := &c.Charges[i], &c.results[i]
		if charge.Rule.Refundable && !result.Code.Denies() {
			charge.Fallback = result.Fallback
			step := &c.Steps[i]
			d.Holds = append(d.Holds, Hold{step.Limit, step.Tier, step.Consumer, step.Call, step.Request, store.Settlement{Charge: *charge, At: result.At, Reset: result.ResetAt(), Made: cmp.Or(result.At, c.Now.UnixMicro())}})
		}
		if result.Code != store.Fits || charge.Shadow {
			continue
		}
		d.Delay = max(d.Delay, result.Delay)
		room := result.Remaining / max(charge.Cost, 1)
		if binding < 0 || room < fewest || room == fewest && result.Reset > c.results[binding].Reset {
			binding, fewest = i, room
		}
	}
	if binding >= 0 {
		c.describe(d, binding)
	}
}

func (c *check) describe(d *Decision, i int) {
	l, rule, result := c.Steps[i].Limit, c.Charges[i].Rule, &c.results[i]
	d.policy, d.Response, d.LimitName, d.Unit = l.Policy, &l.Policy.Response, l.Name, l.Unit
	d.Limit, d.Window, d.Remaining, d.Reset = cmp.Or(result.Fallback.Limit, rule.Limit)+result.Granted, rule.UsualWindow(), result.Remaining, result.Reset
	d.At = c.engine.TimeOf(c.Charges[i].Counter, rule, result)
}
