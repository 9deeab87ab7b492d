// Package report tells what an enforcer has been doing: usage, problems, metrics and logs.
package report

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer/report/usage"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Options configure a Reporter. Registerer and Observer may be nil.
type Options struct {
	Store      store.Store
	Logger     *slog.Logger
	Registerer prometheus.Registerer
	Now        func() time.Time
	Observer   func(Observation)
}

// Reporter is safe for concurrent use, but for Load.
type Reporter struct {
	options Options
	metrics
	recorder     atomic.Pointer[Recorder]
	denialLines  lineBudget
	rejectionLog rate.Sometimes
}

// Recorder records the requests that one set of rules decides.
type Recorder struct {
	*Reporter
	Rules    *rules.Set
	policies map[*rules.Policy]policyState
}

type policyState struct {
	*traffic
	// limits runs beside the policy's.
	limits []*usage.Limit
}

// traffic is what a policy keeps through edits.
type traffic struct {
	usage               usage.Policy
	tallies             tallies
	problems            Problems
	relayed, unreadable peerWatch
	denials             denials
	calls               callWatch
	failures            atomic.Int64
	// fallbacks counts the decisions of limits that could not reach the store.
	fallbacks [len(wire.StoreErrorAnswers)]atomic.Int64
}

// New returns a reporter on a set without policies.
func New(options Options) *Reporter {
	r := &Reporter{
		options: options, metrics: newMetrics(options.Registerer),
		denialLines: newLineBudget(30, 20), rejectionLog: rate.Sometimes{Interval: time.Minute},
	}
	r.recorder.Store(&Recorder{Reporter: r, Rules: rules.Empty(options.Now)})
	if options.Registerer != nil {
		options.Registerer.MustRegister(collector{r})
	}
	return r
}

// Recorder returns that of the rules in force. A request keeps to one from start to end.
func (r *Reporter) Recorder() *Recorder { return r.recorder.Load() }

// Load starts to report on another set of rules.
func (r *Reporter) Load(set *rules.Set) {
	old, next := r.Recorder(), &Recorder{Reporter: r, Rules: set, policies: map[*rules.Policy]policyState{}}
	for _, p := range set.Policies {
		earlier := old.Rules.Policy(p.ID)
		state := old.policies[earlier]
		if earlier == nil || earlier.UID != p.UID {
			state.traffic = new(traffic)
		}
		if earlier != p {
			state.problems.forget("") // the edit may be their cure; what remains is seen again
			state.denials.keepOnly(p)
			layouts := make([]usage.Layout, len(p.Limits))
			for i, l := range p.Limits {
				layouts[i] = usage.Layout{Name: l.Name, Display: l.KeyDisplay(), Unit: l.Unit}
			}
			state.limits = state.usage.Configure(layouts, p.TopKeys)
		}
		next.policies[p] = state
	}
	r.recorder.Store(next)
}

// Report returns the pod's report, but for its routes.
func (r *Reporter) Report(passes *rules.Passes, withUsage bool) wire.Report {
	recorder, now := r.Recorder(), r.options.Now()
	report := wire.Report{Version: wire.Version, Store: r.options.Store.Health(), Policies: []wire.PolicyReport{}, Faults: recorder.Rules.Faults}
	for _, p := range recorder.Rules.Policies {
		state := recorder.policies[p]
		entry := wire.PolicyReport{Policy: p.ID, Hash: p.Hash, Mode: p.Mode, Problems: state.problems.Current(now), Passes: passes.Of(p, now)}
		if withUsage {
			entry.Usage = state.usage.Recent(p.LimitNames(), now)
			if entry.Usage.Totals = state.tallies.shared.Load(); p.UID == "" {
				entry.Usage.Totals = new(state.usage.Totals())
			}
		}
		report.Policies = append(report.Policies, entry)
	}
	return report
}
