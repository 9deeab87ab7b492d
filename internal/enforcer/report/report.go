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
	ledger       atomic.Pointer[Ledger]
	denialLog    *rate.Limiter
	rejectionLog rate.Sometimes
}

// Ledger has an account for each policy of one set of rules.
type Ledger struct {
	*Reporter
	Rules    *rules.Set
	accounts map[*rules.Policy]account
}

type account struct {
	*history
	// limits runs beside the policy's.
	limits []*usage.Limit
}

// history is what a policy keeps through edits.
type history struct {
	usage    usage.Policy
	tallies  tallies
	problems problems
	peers    peerWatch
	denials  denialSampler
	// fallbacks counts the decisions of limits that could not reach the store.
	fallbacks [len(wire.StoreErrorAnswers)]atomic.Int64
}

// New returns a reporter on a set without policies.
func New(options Options) *Reporter {
	r := &Reporter{
		options: options, metrics: newMetrics(options.Registerer),
		denialLog: rate.NewLimiter(denialLinesPerSecond, denialLinesPerSecond), rejectionLog: rate.Sometimes{Interval: time.Minute},
	}
	r.ledger.Store(&Ledger{Reporter: r, Rules: rules.Empty(options.Now)})
	if options.Registerer != nil {
		options.Registerer.MustRegister(collector{r})
	}
	return r
}

// Ledger returns the rules in force with their accounts. A request keeps to one from start to end.
func (r *Reporter) Ledger() *Ledger { return r.ledger.Load() }

// Load starts to report on another set of rules.
func (r *Reporter) Load(set *rules.Set) {
	old, next := r.Ledger(), &Ledger{Reporter: r, Rules: set, accounts: map[*rules.Policy]account{}}
	for _, p := range set.Policies {
		earlier := old.Rules.Policy(p.ID)
		a := old.accounts[earlier]
		if earlier == nil || earlier.UID != p.UID {
			a.history = new(history)
		}
		if earlier != p {
			a.problems.clear() // the edit may be their cure; what remains is seen again
			layouts := make([]usage.Layout, len(p.Limits))
			for i, l := range p.Limits {
				layouts[i] = usage.Layout{Name: l.Name, Display: l.KeyDisplay()}
			}
			a.limits = a.usage.Configure(layouts, p.TopKeys)
		}
		next.accounts[p] = a
	}
	r.ledger.Store(next)
}

// Report returns the pod's report, but for its routes.
func (r *Reporter) Report(passes *rules.Passes, withUsage bool) wire.Report {
	ledger, now := r.Ledger(), r.options.Now()
	report := wire.Report{Version: wire.Version, Store: r.options.Store.Health(), Policies: []wire.PolicyReport{}, Faults: ledger.Rules.Faults}
	for _, p := range ledger.Rules.Policies {
		a := ledger.accounts[p]
		entry := wire.PolicyReport{Policy: p.ID, Hash: p.Hash, Problems: a.problems.current(now), Passes: passes.Of(p, now)}
		if withUsage {
			entry.Usage = a.usage.Recent(p.LimitNames(), now)
			if entry.Usage.Totals = a.tallies.shared.Load(); p.UID == "" {
				entry.Usage.Totals = new(a.usage.Totals())
			}
		}
		report.Policies = append(report.Policies, entry)
	}
	return report
}
