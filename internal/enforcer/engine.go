package enforcer

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/backlog"
	"github.com/headgate-dev/headgate/internal/enforcer/store/fallback"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Options configure an Engine. Only Store is required.
type Options struct {
	Store      store.Store
	Logger     *slog.Logger
	Registerer prometheus.Registerer
	// TicketKey signs tickets. Replicas must share it; by default it is random.
	TicketKey []byte
	// Replicas divides limits under OnErrorLocal, until Routes give the number. The default is 1.
	Replicas int
	// MaxWaiting is how many requests may wait in LeakyBuckets at once. The default is DefaultMaxWaiting.
	MaxWaiting int
	// MaxBacklog is how many outcomes may wait for the store. The default is backlog.DefaultCapacity.
	MaxBacklog int
	// Now is the clock for usage, tokens and headers. Counters follow the store's clock.
	Now func() time.Time
	// Observer is told each counter's answer, during Decide.
	Observer func(Observation)
}

// DefaultMaxWaiting bounds the connections and memory that delayed requests hold.
const DefaultMaxWaiting = 2000

// lastWrites is how long a process that is stopping waits for the store.
const lastWrites = 2 * time.Second

// Engine decides requests. It is safe for concurrent use.
type Engine struct {
	options Options
	store   store.Store
	// fallback is the store too, if that is one that can fail.
	fallback *fallback.Store
	tokens   *identity.TokenCache

	loading sync.Mutex
	config  atomic.Pointer[config]
	passes  atomic.Pointer[passes]
	leases  leases
	waiting waitingRoom

	// syncing keeps an older list of passes from replacing a newer one.
	syncing      sync.Mutex
	metrics      *metrics
	denialLog    *rate.Limiter
	rejectionLog rate.Sometimes
}

// New returns an engine without policies.
func New(options Options) *Engine {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	if len(options.TicketKey) == 0 {
		options.TicketKey = []byte(rand.Text())
	}
	if options.MaxWaiting == 0 {
		options.MaxWaiting = DefaultMaxWaiting
	}
	e := &Engine{
		options: options, store: options.Store, waiting: waitingRoom{places: int64(options.MaxWaiting)},
		tokens: identity.NewTokenCache(), denialLog: rate.NewLimiter(denialLinesPerSecond, denialLinesPerSecond),
		rejectionLog: rate.Sometimes{Interval: time.Minute},
	}
	if remote, ok := options.Store.(store.Remote); ok {
		e.fallback = fallback.New(backlog.New(remote, backlog.Options{Capacity: options.MaxBacklog, OnLoss: e.noteLoss}))
		e.store = e.fallback
	}
	e.config.Store(&config{})
	e.passes.Store(&passes{})
	e.metrics = newMetrics(e)
	if options.Registerer != nil {
		options.Registerer.MustRegister(e.metrics)
	}
	return e
}

// Run does the engine's periodic work until ctx ends, and then stores its last counts and outcomes.
func (e *Engine) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	every := func(interval time.Duration, task func(context.Context)) {
		tasks.Go(func() {
			ticker := time.NewTicker(interval)
			defer ticker.Stop()
			for {
				task(ctx)
				select {
				case <-ctx.Done():
					return
				case <-ticker.C:
				}
			}
		})
	}
	every(time.Second, e.syncTotals)
	every(time.Second/2, func(ctx context.Context) { _ = e.syncPasses(ctx) }) // the store reports its own failures
	every(time.Second, e.lookForProblems)
	every(leaseTTL/4, e.renewLeases)
	tasks.Wait()
	tasks.Go(e.flushTotals)
	if e.fallback != nil {
		if lost := e.fallback.Close(lastWrites); lost > 0 {
			e.options.Logger.Error("stopping with outcomes that Redis has not taken", "outcomes", lost)
		}
	}
	tasks.Wait()
}

// Report returns the engine's part of the pod's report: all but the routes.
func (e *Engine) Report(withUsage bool) wire.Report {
	config, passes, now := e.config.Load(), e.passes.Load(), e.options.Now()
	report := wire.Report{Version: wire.Version, Store: e.store.Health(), Faults: config.faults}
	report.Policies = make([]wire.PolicyReport, len(config.policies))
	for i, p := range config.policies {
		entry := wire.PolicyReport{Policy: p.id, Hash: p.hash, Problems: p.state.problems.current(now), Passes: passes.of(p, now)}
		if withUsage {
			entry.Usage = p.state.usage.Recent(p.limitNames(), now)
			entry.Usage.Totals = p.totals()
		}
		report.Policies[i] = entry
	}
	return report
}
