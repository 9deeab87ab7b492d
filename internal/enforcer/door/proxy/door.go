// Package proxy is the door that carries the traffic itself: one listener for each route, which
// asks the engine about every request and forwards those that pass.
package proxy

import (
	"context"
	"crypto/x509"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/graceful"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/self"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Abilities is what the proxy can do. A killed enforcer's Concurrency slots stay taken for the LeaseTTL.
var Abilities = rules.Door{Name: "proxy", Integration: wire.IntegrationProxy, SeesResponse: true, LeaseTTL: 10 * time.Second}

// Options configures a Door. Only Logger is required.
type Options struct {
	Logger     *slog.Logger
	Registerer prometheus.Registerer
	// Tracer records a span for each request.
	Tracer trace.Tracer
	// Memory bounds what the connections and requests of each target hold.
	Memory *budget.Budget
	// RootCAs verify HTTPS upstreams, in place of the system's.
	RootCAs *x509.CertPool
	// ShedUnlimited asks keep-alive clients to reconnect while no policy names their route's
	// target. In a cluster, the front Service then leads them to the target's own pods.
	ShedUnlimited bool
	// DrainTimeout is how long the requests of a removed route may take to finish.
	DrainTimeout time.Duration
}

// Route is a wire.Route, and where it runs.
type Route struct {
	wire.Route
	// ID tells routes apart: a route that keeps its ID keeps its listener.
	ID int
	// Listen is the address to bind.
	Listen string
	// Forward, if set, is used in place of Upstream, which is still what the report shows.
	Forward string
}

// Door is the set of proxy listeners.
type Door struct {
	engine         *enforcer.Decider
	options        Options
	upstreamErrors *prometheus.CounterVec

	// stopping ends when Shutdown runs out of time.
	stopping context.Context
	stop     context.CancelFunc
	retiring sync.WaitGroup

	mu               sync.Mutex
	listeners        map[int]*listener
	draining, closed bool
}

// New returns a door without routes.
func New(engine *enforcer.Engine, options Options) *Door {
	d := &Door{engine: engine.For(Abilities), options: options, listeners: map[int]*listener{}}
	d.stopping, d.stop = context.WithCancel(context.Background())
	d.upstreamErrors = promauto.With(options.Registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "headgate_proxy_upstream_errors_total",
		Help: "Admitted requests that the proxy answered with 502, because the upstream gave no response.",
	}, []string{"target"})
	return d
}

// SetRoutes makes the listeners match the routes. A listener that stays keeps its
// connections, and one that goes finishes its requests. It returns a fault for each route that it
// could not put in place; call it again to retry them.
func (d *Door) SetRoutes(routes []Route) []wire.Fault {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	var faults []wire.Fault
	removed := maps.Clone(d.listeners)
	for _, route := range routes {
		delete(removed, route.ID)
		if err := d.setRoute(route); err != nil {
			faults = append(faults, wire.Fault{Source: wire.RoutesKey, Message: fmt.Sprintf("route for %s: %v", route.Target, err)})
		}
	}
	for id, l := range removed {
		target := l.upstream.Load().Target
		d.options.Logger.Info("route removed", "target", target, "addr", l.addr.String())
		if !slices.ContainsFunc(routes, func(r Route) bool { return r.Target == target }) {
			d.upstreamErrors.DeleteLabelValues(target)
			d.options.Memory.Forget(target)
		}
		ctx, cancel := context.WithTimeout(d.stopping, d.options.DrainTimeout)
		d.retire(ctx, id, cancel)
	}
	return faults
}

func (d *Door) setRoute(route Route) error {
	l := d.listeners[route.ID]
	if l != nil && l.upstream.Load().Route == route {
		return nil
	}
	next, err := newUpstream(route, d.options.RootCAs, d.options.Memory)
	if err != nil {
		return err
	}
	if l != nil {
		l.upstream.Swap(next).closeIdle()
		return nil
	}
	socket, err := self.Listen(route.Listen)
	if err != nil {
		return err
	}
	l = newListener(d, socket.Addr().(*net.TCPAddr), next)
	l.server = graceful.Serve(watchedListener{socket, l}, l, d.options.Logger, next.account)
	if d.draining {
		l.server.Drain()
	}
	d.listeners[route.ID] = l
	d.options.Logger.Info("listening", "door", "proxy", "target", route.Target, "addr", l.addr.String())
	return nil
}

// retire frees a listener's port now, and lets its requests run until ctx ends.
func (d *Door) retire(ctx context.Context, id int, done func()) {
	l := d.listeners[id]
	delete(d.listeners, id)
	l.server.StopAccepting()
	d.retiring.Go(func() {
		defer done()
		route := l.upstream.Load()
		if cutOff := l.server.Shutdown(ctx); cutOff > 0 {
			d.options.Logger.Warn("requests outlasted the drain timeout and were cut off", "target", route.Target, "requests", cutOff)
		}
		route.closeIdle()
	})
}

// Report describes the bound listeners, by port.
func (d *Door) Report() []wire.RouteReport {
	d.mu.Lock()
	defer d.mu.Unlock()
	var reports []wire.RouteReport
	for _, l := range d.listeners {
		reports = append(reports, l.report())
	}
	slices.SortFunc(reports, func(a, b wire.RouteReport) int { return a.Port - b.Port })
	return reports
}

// Drain keeps serving, and asks each client to leave after its next response.
func (d *Door) Drain() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draining = true
	for _, l := range d.listeners {
		l.server.Drain()
	}
}

// Shutdown closes the listeners, and waits for open requests and upgraded connections. When ctx
// ends it cuts them off. Every hold has been finished when it returns.
func (d *Door) Shutdown(ctx context.Context) {
	defer d.stop()
	defer context.AfterFunc(ctx, d.stop)()
	d.mu.Lock()
	d.closed = true
	for id := range d.listeners {
		d.retire(d.stopping, id, func() {})
	}
	d.mu.Unlock()
	d.retiring.Wait()
}
