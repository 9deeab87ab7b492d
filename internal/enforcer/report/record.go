package report

import (
	"fmt"
	"slices"

	"github.com/headgate-dev/headgate/internal/enforcer/report/usage"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Observation is one limit's answer to one request.
type Observation struct {
	Limit, Tier string
	// Key is the key as status shows it. It is empty if the request lacked or repeated it.
	Key    string
	Shadow bool
	// Denied is this limit's own answer. If it is Shadow, the request may still pass.
	Denied bool
	Banned bool
	// KeyMissing is set if the request lacked a part of the key.
	KeyMissing bool
}

// Decided is a request that has its answer.
type Decided struct {
	*rules.Plan
	// Results runs beside the plan's Steps. It is empty if the store was not asked, or was overloaded.
	Results  []store.Result
	Admitted bool
	Status   int
	// Denier is the policy that denied the request, or nil if none did by itself.
	Denier *rules.Policy
}

// Record counts a request in its policies' usage, and keeps and logs a sample of the denials.
func (r *Recorder) Record(d *Decided) {
	for i := range d.Results {
		r.recordStep(d, i)
	}
	for _, bypassed := range d.Bypassed {
		r.recordBypassed(d, bypassed)
	}
	if d.Refusal.Status != 0 {
		r.noteRefusal(d)
	}
	for _, visit := range d.Policies {
		var counts wire.Counts
		if d.Admitted {
			counts.Allowed = 1
		} else if d.Denier == nil || d.Denier == visit.Policy || d.deniedBy(visit.Policy) {
			counts.Denied = 1
		}
		state := r.policies[visit.Policy]
		if state.usage.Record(counts, d.Now); visit.ByAddress {
			state.relayed.saw(visit.Relayed)
			state.unreadable.saw(visit.Unreadable)
		}
		if visit.Failures > 0 {
			state.failures.Add(int64(visit.Failures))
		}
		if visit.QuotaSkipped {
			r.Note(visit.Policy, wire.ProblemQuotaPathSkipped, func() string {
				return fmt.Sprintf("requests for quotaPath that come through %s cannot be answered, so they are charged and go to the upstream; have the upstream ask the usage API, or use the proxy, ext_proc or ext_authz", d.Door.Name)
			})
		}
		if visit.BodyUnseen || visit.BodyOverflowed || d.Request.Costs != nil {
			r.noteGaps(d, visit)
		}
	}
}

func (r *Recorder) recordStep(d *Decided, i int) {
	step, charge, result := &d.Steps[i], &d.Charges[i], &d.Results[i]
	limit, denied := step.Limit, result.Code.Denies()
	state := r.policies[limit.Policy]
	if action := result.Fallback.Action; action != "" {
		state.fallbacks[slices.Index(wire.StoreErrorAnswers[:], action)].Add(1)
	}
	if result.Err != nil {
		r.Note(limit.Policy, wire.ProblemCounterFailed, func() string {
			return fmt.Sprintf("Redis raised an error on a counter of limit %q, so onStoreError applies to it: %v", limit.Name, result.Err)
		})
	}
	if denied {
		r.noteDenial(d, i)
	}
	if result.Code == store.Unknown || result.Code == store.Unavailable || charge.Rule.Algorithm == store.Unlimited {
		state.limits[limit.Index].Record(d.countsOfStep(i), nil, nil, d.Now)
		return
	}
	hit := usage.Hit{Counter: charge.Counter.ID, Denied: denied, Limit: charge.Rule.Capacity() + result.Granted, Remaining: result.Remaining - limit.Overdraft(result)}
	state.limits[limit.Index].Record(d.countsOfStep(i), &hit, step, d.Now)
	if r.options.Observer != nil {
		r.options.Observer(Observation{
			Limit: limit.Name, Tier: step.Tier, Key: step.KeyName(), KeyMissing: step.KeyMissing(),
			Shadow: limit.Shadow, Denied: denied, Banned: result.Code == store.Banned,
		})
	}
}

func (r *Recorder) recordBypassed(d *Decided, bypassed rules.Bypassed) {
	limit := bypassed.Limit
	if bypassed.NeedsResponse {
		r.Note(limit.Policy, wire.ProblemLimitSkipped, func() string {
			return fmt.Sprintf("limit %q needs the response, so it is skipped for requests that come through %s, whose responses the enforcer never sees; use the proxy or a middleware", limit.Name, d.Door.Name)
		})
		return
	}
	r.policies[limit.Policy].limits[limit.Index].Record(d.counts(limit, bypassed.Refused), nil, nil, d.Now)
	if bypassed.Refused && r.options.Observer != nil {
		r.options.Observer(Observation{Limit: limit.Name, Shadow: limit.Shadow, Denied: true, KeyMissing: true})
	}
}

// countsOfStep counts a request once for a limit, at the first of its steps.
func (d *Decided) countsOfStep(i int) wire.Counts {
	limit, denied := d.Steps[i].Limit, false
	if i > 0 && d.Steps[i-1].Limit == limit {
		return wire.Counts{}
	}
	for ; i < len(d.Results) && d.Steps[i].Limit == limit; i++ {
		code := d.Results[i].Code
		denied = denied || code.Denies() || code == store.Unknown && limit.OnStoreError == wire.OnErrorDeny
	}
	return d.counts(limit, denied)
}

func (d *Decided) counts(limit *rules.Limit, denied bool) (counts wire.Counts) {
	if d.Admitted {
		counts.Allowed = 1
	}
	if denied && limit.Shadow {
		counts.ShadowDenied = 1
	} else if denied {
		counts.Denied = 1
	}
	return counts
}

func (d *Decided) deniedBy(p *rules.Policy) bool {
	for i := range d.Results {
		if limit := d.Steps[i].Limit; limit.Policy == p && !limit.Shadow && d.Results[i].Code.Denies() {
			return true
		}
	}
	return false
}
