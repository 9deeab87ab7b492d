package enforcer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/usage"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Observation is one limit's answer to one request.
type Observation struct {
	// Policy is "<namespace>/<name>".
	Policy, Limit, Tier string
	// Key is the key as status shows it. It is empty if the request lacked or repeated it.
	Key    string
	Shadow bool
	// Denied is this limit's own answer. If it is Shadow, the request may still pass.
	Denied bool
	Banned bool
	// KeyMissing is set if the request lacked a part of the key.
	KeyMissing bool
	Cost       int64
	Delay      time.Duration
}

// record counts a decided request in its policies' usage, and logs a sample of the denials.
func (e *Engine) record(pl *plan, d *Decision) {
	for i := range pl.steps {
		e.recordStep(pl, i, d)
	}
	for _, u := range pl.uncounted {
		l := u.limit
		l.usage.Record(limitCounts(l, u.refused, d), nil, nil, pl.now)
		if u.refused && e.options.Observer != nil {
			e.options.Observer(Observation{Policy: l.policy.id, Limit: l.Name, Shadow: l.shadow, Denied: true, KeyMissing: true})
		}
	}
	if d.Verdict == Refused {
		e.logDenial(pl, d.policy, nil, d)
	}
	for _, p := range pl.policies {
		var counts wire.Counts
		if d.Passes() {
			counts.Allowed = 1
		} else if d.policy == nil || d.policy == p || pl.deniedBy(p) {
			counts.Denied = 1
		}
		p.state.usage.Record(counts, pl.now)
	}
}

func (e *Engine) recordStep(pl *plan, i int, d *Decision) {
	step, charge, result := &pl.steps[i], &pl.charges[i], &pl.results[i]
	l, denied := step.limit, result.Verdict.Denies()
	if action := result.Fallback.Action; action != "" {
		l.policy.state.fallbacks[slices.Index(fallbackActions[:], action)].Add(1)
	}
	if result.Err != nil {
		l.policy.state.problems.note(wire.ProblemCounterFailed, pl.now, func() string {
			return fmt.Sprintf("Redis raised an error on a counter of limit %q, so onStoreError applies to it: %v", l.Name, result.Err)
		})
	}
	if result.Verdict == store.Unknown || result.Verdict == store.Unavailable {
		l.usage.Record(limitCounts(l, denied || l.OnStoreError == wire.OnErrorDeny, d), nil, nil, pl.now)
		return
	}
	hit := usage.Hit{Counter: charge.Counter.ID, Denied: denied, Limit: charge.Rule.Capacity(), Remaining: result.Remaining}
	l.usage.Record(limitCounts(l, denied, d), &hit, step, pl.now)
	if denied {
		e.logDenial(pl, l.policy, step, d)
	}
	if e.options.Observer != nil {
		e.options.Observer(Observation{
			Policy: l.policy.id, Limit: l.Name, Tier: step.tier, Key: step.KeyName(),
			Shadow: l.shadow, Denied: denied, Cost: charge.Cost, Delay: result.Delay, Banned: result.Verdict == store.Banned,
			KeyMissing: slices.ContainsFunc(step.key, func(part keyPart) bool { return part.standIn }),
		})
	}
}

func limitCounts(l *limit, denied bool, d *Decision) (counts wire.Counts) {
	if d.Passes() {
		counts.Allowed = 1
	}
	if denied && l.shadow {
		counts.ShadowDenied = 1
	} else if denied {
		counts.Denied = 1
	}
	return counts
}

func (pl *plan) deniedBy(p *policy) bool {
	for i, step := range pl.steps {
		if step.limit.policy == p && !step.limit.shadow && pl.results[i].Verdict.Denies() {
			return true
		}
	}
	return false
}

// Denials are logged at most once a second per policy, and this often over all policies.
const denialLinesPerSecond = 20

type denialSampler struct {
	second  atomic.Int64
	skipped atomic.Int64
}

// logDenial leaves out the path and the address, since either may hold a Hashed key part.
func (e *Engine) logDenial(pl *plan, p *policy, step *step, d *Decision) {
	sampler, second := &p.state.denials, pl.now.Unix()
	if sampler.second.Load() == second || sampler.second.Swap(second) == second || !e.denialLog.AllowN(pl.now, 1) {
		sampler.skipped.Add(1)
		return
	}
	attrs := []slog.Attr{slog.String("policy", p.id), slog.String("target", pl.req.Target), slog.String("door", pl.req.Door.String())}
	if step == nil {
		attrs = append(attrs, slog.String("limit", d.LimitName), slog.String("reason", d.message))
	} else {
		attrs = append(attrs, slog.String("limit", step.limit.Name), slog.String("key", step.KeyName()),
			slog.String("tier", step.tier), slog.Bool("shadow", step.limit.shadow))
	}
	attrs = append(attrs, slog.Int("status", d.Status), slog.Int64("notLogged", sampler.skipped.Swap(0)))
	e.options.Logger.LogAttrs(context.Background(), slog.LevelInfo, "denied", attrs...)
}
