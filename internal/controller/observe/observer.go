package observe

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/controller/watched"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Expectation is what an enforcer's pods should come to run. Polling is fast until they do.
type Expectation struct {
	Token string
	// Hashes is by "<namespace>/<name>".
	Hashes map[string]string
	Routes []wire.Route
}

func (e *Expectation) metBy(view *View) bool {
	if view.ReadyPods == 0 {
		return true // a pod's event ends the wait
	}
	for policy, hash := range e.Hashes {
		if !view.Runs(policy, hash) {
			return false
		}
	}
	for _, route := range e.Routes {
		if !view.Bound(route) {
			return false
		}
	}
	return view.Store.State == wire.StoreOK
}

// Views holds the latest View of each enforcer whose first poll has ended.
type Views = watched.Map[kube.ID, *View]

// Observer runs one polling loop per enforcer.
type Observer struct {
	cache        client.Reader
	http         *http.Client
	interval     time.Duration
	redisStartup time.Duration
	views        *Views
	ctx          context.Context

	mu      sync.Mutex
	watches map[types.NamespacedName]*watch
}

type watch struct {
	enforcer kube.ID
	expected atomic.Pointer[Expectation]
	poke     chan struct{}
	stop     context.CancelFunc
}

// New returns an Observer that reads usage every interval, until ctx ends. A new managed Redis has
// redisStartup to answer.
func New(ctx context.Context, cache client.Reader, interval, redisStartup time.Duration, views *Views) *Observer {
	return &Observer{
		cache: cache, http: newHTTPClient(), interval: interval, redisStartup: redisStartup, views: views, ctx: ctx,
		watches: map[types.NamespacedName]*watch{},
	}
}

// Expect starts to poll an enforcer, or tells its loop that the configuration has changed.
func (o *Observer) Expect(enforcer kube.ID, expected *Expectation) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if w := o.watches[enforcer.NamespacedName]; w != nil {
		if !reflect.DeepEqual(w.expected.Swap(expected), expected) {
			w.wake()
		}
		return
	}
	ctx, stop := context.WithCancel(o.ctx)
	w := &watch{enforcer: enforcer, poke: make(chan struct{}, 1), stop: stop}
	w.expected.Store(expected)
	o.watches[enforcer.NamespacedName] = w
	go o.run(ctx, w)
}

// Poke asks for a poll now, as when a pod has come or gone.
func (o *Observer) Poke(enforcer types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if w := o.watches[enforcer]; w != nil {
		w.wake()
	}
}

// Forget stops polling an enforcer. Another of its name can then be expected.
func (o *Observer) Forget(enforcer types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if w := o.watches[enforcer]; w != nil {
		w.stop()
		delete(o.watches, enforcer)
	}
}

func (w *watch) wake() {
	select {
	case w.poke <- struct{}{}:
	default:
	}
}

// fastestPoll is the pause between polls just after a change. It then grows with the time spent
// waiting, so that a pod that never catches up is not hammered.
const fastestPoll = 25 * time.Millisecond

func (o *Observer) run(ctx context.Context, w *watch) {
	defer o.views.Set(w.enforcer, nil)
	poller, startup := poller{http: o.http}, startup{}
	changedAt, usageAt := time.Now(), time.Time{}
	for ctx.Err() == nil {
		expected, before := w.expected.Load(), o.views.Get(w.enforcer)
		withUsage := time.Since(usageAt) >= o.interval
		pods, err := readyPods(ctx, o.cache, w.enforcer.NamespacedName)
		if err != nil {
			log.FromContext(ctx).Error(err, "listing enforcer pods", "enforcer", w.enforcer.NamespacedName)
		}
		var view *View
		if err == nil {
			view = poller.poll(ctx, pods, expected.Token, withUsage)
		}
		if view != nil && ctx.Err() == nil {
			if withUsage {
				usageAt = time.Now()
			} else {
				view.keepUsage(before)
			}
			view.StoreStarting = startup.underWay(ctx, o, w.enforcer.NamespacedName, view)
			o.views.Set(w.enforcer, view)
		}
		pause := o.interval - time.Since(usageAt)
		if view == nil || !expected.metBy(view) {
			pause = min(o.interval, max(fastestPoll, time.Since(changedAt)/8))
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		case <-w.poke:
			changedAt = time.Now()
		}
	}
}

func (v *View) keepUsage(before *View) {
	for id, policy := range v.Policies {
		policy.Usage = before.Policies[id].Usage
		v.Policies[id] = policy
	}
}
