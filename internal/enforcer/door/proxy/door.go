// Package proxy is the door that carries the traffic itself: one listener for each route, which
// asks the engine about every request and forwards those that pass.
package proxy

import (
	"crypto/x509"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/judge"
	"github.com/headgate-dev/headgate/internal/enforcer/forward"
	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Abilities is what the proxy can do. A killed enforcer's Concurrency slots stay taken for the LeaseTTL.
var Abilities = rules.Door{Name: "proxy", Integration: wire.IntegrationProxy, SeesResponse: true, SeesBody: true, EditsBody: true, Answers: true, LeaseTTL: 10 * time.Second}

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
type Route = forward.Route

// Door is the set of proxy listeners.
type Door = forward.Forwarder

// New returns a door without routes.
func New(engine *enforcer.Engine, options Options) *Door {
	bench := &judge.Bench{Engine: engine.For(Abilities), Logger: options.Logger, ShedUnlimited: options.ShedUnlimited}
	return forward.New(forward.Options{
		Name: Abilities.Name, Logger: options.Logger, Registerer: options.Registerer,
		Memory: options.Memory, RootCAs: options.RootCAs, DrainTimeout: options.DrainTimeout,
		NewProblems: func(*Route) forward.Problems { return new(report.Problems) },
		Judge: func(route *Route, request *forward.Request) forward.Judge {
			j := bench.Open(route.Target, route.Section, nil, request)
			if options.Tracer != nil {
				return startSpan(options.Tracer, j, route.Target, request)
			}
			return j
		},
	})
}
