package enforcer

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// On each replica, a caller may ask for its quota this often, and all callers of a policy together this often.
var (
	lookupsOfCaller = &store.Rule{Algorithm: wire.TokenBucket, Limit: 5, Burst: 20, Window: time.Second}
	lookupsOfPolicy = &store.Rule{Algorithm: wire.TokenBucket, Limit: 1000, Burst: 1000, Window: time.Second}
)

// maxAskers bounds the callers whose look-ups are counted.
const maxAskers = 10_000

// Quota reads what a key has left of a limit. It charges nothing.
func (e *Engine) Quota(ctx context.Context, step *rules.Step) (wire.Quota, error) {
	rule, l := step.Rule(), step.Limit
	quota := wire.Quota{Name: l.Name, Unit: l.Unit, Unlimited: rule == nil}
	if rule == nil {
		return quota, nil
	}
	result, err := e.Store().Peek(ctx, step.Counter(), rule)
	a := &wire.Allowance{Limit: rule.Capacity()}
	if err == nil && result.BannedFor > 0 { // a ban hides the figures
		a.BannedUntil = e.TimeOf(step.Counter(), rule, &result).Add(result.BannedFor).UTC()
		unbanned := *rule
		unbanned.Ban = nil
		result, err = e.Store().Peek(ctx, step.Counter(), &unbanned)
	}
	if err != nil {
		return quota, err
	}
	overdraft := result.Overdraft
	if l.Algorithm == wire.LeakyBucket {
		overdraft = 0 // a full queue is none
	}
	a.Granted, a.Used = result.Granted, max(a.Limit+result.Granted-result.Remaining, 0)+overdraft
	if a.BannedUntil.IsZero() {
		a.Remaining = result.Remaining
	}
	a.Balance = l.Unit.Balance(a.Limit+a.Granted, a.Remaining, overdraft)
	if result.Reset > 0 && l.Algorithm != wire.Concurrency { // nobody knows when a slot will be free
		a.ResetAt = e.TimeOf(step.Counter(), rule, &result).Add(result.Reset).UTC()
	} else if rule.Period != "" && rule.Limit > 0 {
		_, end := rule.PeriodAt(result.At)
		a.ResetAt = time.UnixMicro(end).UTC()
	}
	quota.Allowance = a
	return quota, nil
}

// answerQuota answers a request for a quotaPath.
func (c *check) answerQuota(ctx context.Context, d *Decision) {
	if wait := c.waitToAsk(ctx); wait > 0 {
		d.Verdict, d.Status, d.RetryAfter, d.Message = Refused, http.StatusTooManyRequests, wait, "the quota has been asked for too often"
		return
	}
	quotas := wire.Quotas{Limits: make([]wire.Quota, len(c.Steps))}
	for i := range c.Steps {
		var err error
		if quotas.Limits[i], err = c.engine.Quota(ctx, &c.Steps[i]); err != nil {
			d.unavailable(c.Steps[i].Limit, storeAway)
			return
		}
	}
	document, _ := json.Marshal(quotas) // it holds only strings, numbers and times of this age
	d.Verdict, d.Answer = Answered, string(document)
	if asked := strings.Join(c.Request.Header["Access-Control-Request-Headers"], ", "); c.CORS.Preflight && httpguts.ValidHeaderFieldValue(asked) {
		d.AllowHeaders = asked
	}
}

// waitToAsk counts a look-up, and returns zero if it may go ahead. A caller is known by its consumer, if
// it has one, so that other parts of its keys earn it no more.
func (c *check) waitToAsk(ctx context.Context) time.Duration {
	if len(c.Steps) == 0 {
		return 0
	}
	named := func(name string) store.Counter {
		sum := sha256.Sum256([]byte(c.Steps[0].Limit.Policy.ID + " " + name))
		return store.Counter{ID: [16]byte(sum[:16])}
	}
	caller := c.Steps[0].Counter()
	if consumer := c.Steps[0].Consumer; consumer != nil {
		caller = named(consumer.Name)
	}
	results := make([]store.Result, 2)
	_ = c.engine.lookups.Take(ctx, []store.Charge{ // it never fails
		{Counter: caller, Rule: lookupsOfCaller, Cost: 1}, {Counter: named(""), Rule: lookupsOfPolicy, Cost: 1},
	}, results)
	return max(results[0].RetryAfter, results[1].RetryAfter)
}
