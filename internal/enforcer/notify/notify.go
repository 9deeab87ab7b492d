// Package notify tells a receiver when a key reaches a threshold or is banned.
//
// A request only leaves a note in memory (watch.go). From there an event goes into the store's outbox,
// once for its ID, and any replica delivers it (deliver.go). So a receiver never holds a request up.
package notify

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// Options say where events go.
type Options struct {
	URL string
	// SecretFile is read for each round of deliveries. See ReadSecrets.
	SecretFile string
	// Serves reports whether the policy "<namespace>/<name>" has its events sent.
	Serves func(policy string) bool
}

// Notifier is safe for concurrent use.
type Notifier struct {
	Options
	// enforcer keeps the events of enforcers apart that share a Redis. It is empty in file mode.
	enforcer string
	store    store.Store
	logger   *slog.Logger
	now      func() time.Time
	// events counts them by what became of them.
	events *prometheus.CounterVec

	mu sync.Mutex
	// raised is what this replica has lately made events of, so that it does not for each request.
	raised *simplelru.LRU[occasion, struct{}]
	// pending wait to enter each kind's queue, and changed are the counters that have yet to be looked at.
	pending [len(kinds)][]*event
	changed map[[16]byte]store.Charge
	// troubles is by policy.
	troubles map[string]trouble
	wake     chan struct{}
}

// anyPolicy has the trouble that is no one policy's.
const anyPolicy = ""

type trouble struct {
	message string
	until   time.Time
}

// The values of the result label of headgate_notifications_total.
const (
	delivered = "delivered"
	failed    = "failed"
	dropped   = "dropped"
)

// New returns a notifier that reads counters from a store, and keeps events in it.
func New(counters store.Store, enforcer string, options Options, now func() time.Time, logger *slog.Logger, registerer prometheus.Registerer) *Notifier {
	raised, _ := simplelru.NewLRU[occasion, struct{}](maxRaised, nil) // fails only for a size below one
	n := &Notifier{
		Options: options, enforcer: enforcer, store: counters, logger: logger, now: now,
		raised: raised, changed: map[[16]byte]store.Charge{}, troubles: map[string]trouble{}, wake: make(chan struct{}, 1),
		events: promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
			Name: "headgate_notifications_total", Help: "Events that were delivered or dropped, and attempts that failed.",
		}, []string{"result"}),
	}
	for _, result := range []string{delivered, failed, dropped} {
		n.events.WithLabelValues(result)
	}
	return n
}

// Run stores and delivers events until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	var delivering sync.WaitGroup
	defer delivering.Wait()
	for _, k := range kinds {
		delivering.Go(func() { n.deliverAll(ctx, n.queueOf(k)) })
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.wake:
			n.flush(ctx)
		}
	}
}

// Close stores the events that are left, for another replica to deliver.
func (n *Notifier) Close(ctx context.Context) {
	if !n.flush(ctx) {
		n.logger.Error("stopping with events that Redis has not taken; each is raised again by its key's next request")
	}
}

func (n *Notifier) queueOf(k kind) string { return k.name + ":" + n.enforcer }

// Trouble says why a policy's events are not getting through. It is empty if they are.
func (n *Notifier) Trouble(policy string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.troubles, func(_ string, t trouble) bool { return time.Now().After(t.until) })
	return cmp.Or(n.troubles[policy].message, n.troubles[anyPolicy].message)
}

// noteTrouble needs the lock.
func (n *Notifier) noteTrouble(policy, message string, span time.Duration) {
	if _, known := n.troubles[policy]; !known {
		n.logger.Warn("events are not getting through", "policy", policy, "error", message)
	}
	if until := time.Now().Add(span); until.After(n.troubles[policy].until) {
		n.troubles[policy] = trouble{message, until}
	}
}

// pause reports whether the time has passed before ctx has ended.
func pause(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return true
	}
}
