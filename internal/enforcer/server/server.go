// Package server runs an enforcer: it binds the doors, feeds the engine its configuration, and
// shuts everything down in an order that fails no request.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/enforcer/door/usageapi"
	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/wire"
)

// rebindInterval is how often a route whose port was taken is tried again.
const rebindInterval = time.Second

// Options is what an enforcer is made of.
type Options struct {
	Engine   *enforcer.Engine
	Logger   *slog.Logger
	Registry *prometheus.Registry
	// Tracer, Guard and Memory may be nil.
	Memory *budget.Budget
	Tracer trace.Tracer
	Guard  *token.Guard
	// Namespaces verifies the tokens of sidecars. It is required in a cluster that has them, and nil in file mode.
	Namespaces *identity.Namespaces

	// Usage is the zero value while the usage API is off.
	Usage usageapi.Options
	// BansGuard is nil while the route for banned addresses is off.
	BansGuard *token.Guard

	// TicketKey signs the tickets of the check API. Replicas must share it; by default it is random.
	TicketKey []byte

	// Watch calls apply with each configuration, one at a time, until ctx ends.
	Watch func(ctx context.Context, apply func(wire.Snapshot)) error
	// InCluster says that the configuration has the routes, which are bound on ProxyHost, and
	// the report's token; Routes then only redirect those of their targets. Otherwise the routes
	// are Routes, and the report is open.
	InCluster bool
	ProxyHost string
	Routes    []proxy.Route

	HTTPAddr, GRPCAddr, MetricsAddr, AdminAddr string
	// ExtProcAddr and SidecarAddr are empty unless their doors are wanted.
	ExtProcAddr, SidecarAddr string
	Pprof                    bool

	// DrainDelay is how long the doors stay open after the signal to stop, and DrainTimeout how
	// long their requests may take after that.
	DrainDelay, DrainTimeout time.Duration
}

type server struct {
	Options
	proxy *proxy.Door
	doors *doors

	loaded  chan struct{}
	ready   atomic.Bool
	started time.Time
	keysLog rate.Sometimes

	mu sync.Mutex
	// routes should be bound, and routeFaults tells of those that are not.
	routes      []proxy.Route
	routeFaults []wire.Fault
	// reportToken is the hex SHA-256 of the report's token.
	reportToken string
}

// Run serves until ctx ends or the configuration's source fails, and then drains.
func Run(ctx context.Context, options Options) error {
	s := &server{Options: options, loaded: make(chan struct{}), started: time.Now(), keysLog: rate.Sometimes{Interval: time.Minute}}
	s.refreshKeys()
	s.proxy = proxy.New(s.Engine, proxy.Options{
		Logger: s.Logger, Registerer: s.Registry, Tracer: s.Tracer, Memory: s.Memory,
		ShedUnlimited: s.InCluster, DrainTimeout: s.DrainTimeout,
	})
	var err error
	if s.doors, err = bindDoors(s); err != nil {
		return err
	}
	defer s.doors.closeReports()

	// The engine and the source outlive ctx: requests are still decided while draining.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer stopBackground()
	running.Go(func() { s.Engine.Run(background) })
	watchEnded := make(chan error, 1)
	running.Go(func() { watchEnded <- s.Watch(background, s.apply) })

	err = s.serve(ctx, watchEnded)
	s.shutDown(err == nil)
	return err
}

// serve opens the doors once there is a configuration. Before that, they would limit nothing.
func (s *server) serve(ctx context.Context, watchEnded <-chan error) error {
	rebind := time.Tick(rebindInterval)
	loaded := s.loaded
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-watchEnded:
			return fmt.Errorf("reading the configuration: %w", err)
		case <-loaded:
			loaded = nil
			s.doors.openChecks()
		case <-rebind:
		}
		if loaded != nil {
			continue
		}
		if faults, awaitsKeys := s.retryRoutes(), s.refreshKeys(); len(faults) == 0 && !awaitsKeys {
			s.becomeReady()
		} else if len(faults) > 0 && !s.InCluster {
			return errors.New("--proxy: " + faults[0].Message)
		}
	}
}

func (s *server) becomeReady() {
	if !s.ready.Load() {
		s.doors.setServing(true)
		s.ready.Store(true)
		s.Logger.Info("ready")
	}
}

// apply puts the policies in force before the routes, so that a new port is never unlimited.
func (s *server) apply(snapshot wire.Snapshot) {
	s.Engine.Load(snapshot)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.InCluster {
		s.routes = s.Routes
		s.warnOfUnpaired(snapshot)
	} else if snapshot.Routes != nil { // without its routes, a pod keeps those it has
		s.reportToken = snapshot.Routes.ReportTokenSHA256
		s.routes = nil
		for _, route := range snapshot.Routes.Routes {
			s.routes = append(s.routes, s.place(route))
		}
	}
	s.routeFaults = s.proxy.SetRoutes(s.routes)
	for _, fault := range s.routeFaults {
		s.Logger.Error("a route could not be bound", "error", fault.Message)
	}
	select {
	case <-s.loaded:
	default:
		close(s.loaded)
	}
}

// place says where a route of the cluster runs. Outside a pod, where Service names do not
// resolve, one of Routes gives other addresses for it.
func (s *server) place(route wire.Route) proxy.Route {
	placed := proxy.Route{Route: route, ID: route.Port, Listen: net.JoinHostPort(s.ProxyHost, strconv.Itoa(route.Port))}
	for _, other := range s.Routes {
		if other.Target == route.Target && (other.Section == "" || other.Section == route.Section) {
			placed.Listen, placed.Forward = other.Listen, other.Upstream
		}
	}
	return placed
}

// retryRoutes returns the faults of the routes that still cannot be bound.
func (s *server) retryRoutes() []wire.Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.routeFaults) > 0 {
		s.routeFaults = s.proxy.SetRoutes(s.routes)
	}
	return s.routeFaults
}

// warnOfUnpaired names what file mode would otherwise leave unlimited without a word.
func (s *server) warnOfUnpaired(snapshot wire.Snapshot) {
	routed, limited := map[string]bool{}, map[string]bool{}
	for _, route := range s.routes {
		routed[route.Target] = true
	}
	for _, loaded := range snapshot.Policies {
		policy := loaded.Policy
		if policy.Integration != wire.IntegrationProxy {
			continue
		}
		for _, ref := range policy.Targets {
			target := policy.Namespace + "/" + ref.Name
			limited[target] = true
			if !routed[target] {
				s.Logger.Warn("a Proxy policy has no --proxy for its target, so no request reaches it", "policy", policy.ID(), "target", target)
			}
		}
	}
	for target := range routed {
		if !limited[target] {
			s.Logger.Warn("no Proxy policy names this --proxy target, so it forwards unlimited", "target", target)
		}
	}
}

// shutDown sends clients away, and then waits for their requests. In Kubernetes, connections
// still arrive for a moment after the signal, which is what the delay is for.
func (s *server) shutDown(withDelay bool) {
	wasReady := s.ready.Swap(false)
	s.Logger.Info("draining")
	s.proxy.Drain()
	s.doors.drainChecks()
	if wasReady && withDelay {
		time.Sleep(s.DrainDelay)
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.DrainTimeout)
	defer cancel()
	var closing sync.WaitGroup
	closing.Go(func() { s.proxy.Shutdown(ctx) })
	s.doors.closeChecks(ctx)
	closing.Wait()
}
