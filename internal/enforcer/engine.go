// Package enforcer turns a request into a Decision: it plans the charges (package rules), takes them
// (package store), and concludes. Every door adapts its protocol to that, so a policy gives the same
// verdicts through all of them.
package enforcer

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate-dev/headgate/internal/enforcer/notify"
	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/share"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/backlog"
	"github.com/headgate-dev/headgate/internal/enforcer/store/fallback"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Options configure an Engine. Only Store is required.
type Options struct {
	Store      store.Store
	Logger     *slog.Logger
	Registerer prometheus.Registerer
	// Enforcer keeps apart the blocks and events of enforcers that share a Redis. It is empty in file mode.
	Enforcer string
	// Replicas divides limits under OnErrorLocal, until Routes give the number. The default is 1.
	Replicas int
	// MaxWaiting is how many requests may wait in LeakyBuckets at once. The default is DefaultMaxWaiting.
	MaxWaiting int
	// MaxBacklog is how many outcomes may wait for the store. The default is backlog.DefaultCapacity.
	MaxBacklog int
	// Now is the clock for usage, tokens and headers. Counters follow the store's clock.
	Now func() time.Time
	// Observer is told each counter's answer, during Decide.
	Observer func(report.Observation)
	// Notifications is nil if no events are sent.
	Notifications *notify.Options
}

// DefaultMaxWaiting bounds the connections and memory that delayed requests hold.
const DefaultMaxWaiting = 2000

// A process that is stopping waits lastWrites for the store to take its outcomes, and then lastEvents for its events.
const lastWrites, lastEvents = 3 * time.Second, time.Second

// Engine decides requests. It is safe for concurrent use.
type Engine struct {
	Reporter *report.Reporter
	options  Options
	// fallback is options.Store too, if that is one that can fail.
	fallback *fallback.Store
	// notifier is nil without Notifications.
	notifier *notify.Notifier
	// lookups counts the requests for a quotaPath.
	lookups store.Counters
	waiting *share.Room
	passes  atomic.Pointer[rules.Passes]
	blocks  blockList
	bans    banIndex
	// loading and syncing keep older rules and passes from replacing newer ones.
	loading, syncing sync.Mutex
}

// New returns an engine without policies.
func New(options Options) *Engine {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	if options.Now == nil {
		options.Now = time.Now
	}
	e := &Engine{options: options, waiting: share.NewRoom(cmp.Or(options.MaxWaiting, DefaultMaxWaiting))}
	e.Reporter = report.New(report.Options{
		Store: options.Store, Logger: options.Logger, Registerer: options.Registerer, Now: options.Now, Observer: options.Observer,
	})
	e.Reporter.Gauge("headgate_waiting_requests", "Requests that wait their turn in a LeakyBucket.", e.waiting.Taken)
	e.lookups = memory.New(memory.Options{Now: options.Now, MaxCounters: maxAskers})
	if options.Notifications != nil {
		e.notifier = notify.New(options.Store, options.Enforcer, *options.Notifications, options.Now, options.Logger, options.Registerer)
		e.options.Store = settledAtOnce{options.Store, e}
	}
	if remote, ok := options.Store.(store.Remote); ok {
		e.fallback = fallback.New(backlog.New(remote, backlog.Options{Capacity: options.MaxBacklog, OnLoss: e.Reporter.NoteLoss, OnSettled: e.noteSettled}))
		e.options.Store = e.fallback
		e.Reporter.Gauge("headgate_backlog_entries", "Costs, refunds, slot releases, finished tickets and changes of history that wait for the store.", e.fallback.Len)
	}
	e.passes.Store(&rules.Passes{})
	e.blocks.current.Store(rules.NewBlocks(nil))
	e.Reporter.Gauge("headgate_blocks", "Networks that are blocked.", func() int { return len(e.Blocks().All) })
	e.bans.seen, _ = simplelru.NewLRU[[16]byte, int64](maxSeenBans, nil) // fails only for a size below one
	e.bans.missed = map[string]time.Time{}
	return e
}

// Store returns the engine's store, with its backlog and fallback.
func (e *Engine) Store() store.Store { return e.options.Store }

// Rules returns the policies in force.
func (e *Engine) Rules() *rules.Set { return e.Reporter.Recorder().Rules }

// Passes returns the passes as they were last read. They outlast an outage of the store.
func (e *Engine) Passes() *rules.Passes { return e.passes.Load() }

// Now reads the engine's clock.
func (e *Engine) Now() time.Time { return e.options.Now() }

// Report returns the engine's part of the pod's report: all but the routes.
func (e *Engine) Report(withUsage bool) wire.Report {
	own := e.Reporter.Report(e.Passes(), withUsage)
	own.Blocks = e.blockSummary()
	return own
}

// Load puts a snapshot in force.
func (e *Engine) Load(snapshot wire.Snapshot) {
	e.loading.Lock()
	defer e.loading.Unlock()
	set, replicas := e.Rules().Next(snapshot), e.options.Replicas
	for _, fault := range set.Faults[len(snapshot.Faults):] {
		e.options.Logger.Error("cannot use policy", "policy", fault.Source, "error", fault.Message)
	}
	if snapshot.Routes != nil {
		replicas = snapshot.Routes.Replicas
	}
	if e.fallback != nil {
		e.fallback.SetReplicas(int64(max(1, replicas)))
	}
	e.Reporter.Load(set)
}

// SyncPasses reads the passes from the store.
func (e *Engine) SyncPasses(ctx context.Context) error {
	e.syncing.Lock()
	defer e.syncing.Unlock()
	list, err := e.Store().Passes(ctx)
	if err != nil {
		return err
	}
	for i := range list {
		list[i].Until = e.endOf(list[i].Until)
	}
	e.passes.Store(rules.NewPasses(list))
	return nil
}

// Run does the engine's periodic work until ctx ends, and then stores its last counts and outcomes.
func (e *Engine) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	every := func(interval time.Duration, task func(context.Context)) {
		tasks.Go(func() {
			for ticks := time.Tick(interval); ctx.Err() == nil; {
				task(ctx)
				select {
				case <-ctx.Done():
				case <-ticks:
				}
			}
		})
	}
	every(time.Second, e.Reporter.SyncTotals)
	every(time.Second/2, func(ctx context.Context) { _ = e.SyncPasses(ctx) }) // the store reports its own failures
	every(time.Second/2, func(ctx context.Context) { _ = e.SyncBlocks(ctx) })
	every(time.Second/4, func(ctx context.Context) { _ = e.WriteBans(ctx) })
	every(time.Second, e.Reporter.LookForProblems)
	every(time.Minute, e.Reporter.ForgetDenials)
	every(time.Second, e.noteNotifications)
	if e.notifier != nil {
		tasks.Go(func() { e.notifier.Run(ctx) })
	}
	tasks.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWrites)
	defer cancel()
	_ = e.WriteBans(last) // one that is missed is noted again at its key's next request
	if e.Reporter.FlushTotals(last); e.fallback != nil {
		if lost := e.fallback.Close(last); lost > 0 {
			e.options.Logger.Error("stopping with outcomes that Redis has not taken", "outcomes", lost)
		}
	}
	if e.notifier != nil {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastEvents)
		defer cancel()
		e.notifier.Close(last)
	}
}
