// Package extproc serves Envoy's external processing protocol. Each request has a stream of its own, on
// which the door asks for as much of the response as the request's limits need, and no more.
//
// Envoy takes a gRPC error for an outage: it then lets the request through or, if it fails closed, cuts
// the response. So a verdict is always a message, and a stream that the door gives up ends with OK.
package extproc

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/envoy"
	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

// abilities is what the door can do. A killed enforcer's Concurrency slots stay taken for the LeaseTTL.
var abilities = rules.Door{
	Name: "ext_proc", Integration: wire.IntegrationCheck, SeesResponse: true, SeesBody: true, EditsBody: true, Answers: true,
	LeaseTTL: 10 * time.Second, MaxDelay: wire.ExtProcMaxDelay,
}

const (
	// maxMessageBytes is for a piece of a body, which may be all that an upstream's HTTP/2 window holds, or
	// all that Envoy buffers of a request.
	maxMessageBytes = wire.LargestMaxBody + 16<<20
	// windowBytes is what Envoy may send ahead on a stream. It is the least that gRPC allows.
	windowBytes = 64 << 10
	// maxStreams is high, as streams last as long as their responses. Memory bounds them.
	maxStreams = 1 << 16
	// letGoTime is how long the streams have to end, once they are told to.
	letGoTime = time.Second
)

// Options configure a Server. All may be zero.
type Options struct {
	// Token guards the targets that are Services.
	Token *token.Guard
	// Memory has an account for the connections, and one for the streams of each namespace.
	Memory *budget.Budget
	Logger *slog.Logger
	// MaxConnectionAge is as in envoy.Options.
	MaxConnectionAge time.Duration
}

// Server is the ext_proc door.
type Server struct {
	*envoy.Server
	options  Options
	engine   *enforcer.Decider
	rules    ruleNames
	meterLog rate.Sometimes

	// stopping is closed by letGo, and stopped once GracefulStop has returned.
	stopping, stopped chan struct{}
	letGo, noteStop   func()
}

// NewServer returns a server whose health is NOT_SERVING until SetServing says otherwise.
func NewServer(engine *enforcer.Engine, options Options) *Server {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	s := &Server{
		options: options, engine: engine.For(abilities), rules: newRuleNames(), meterLog: rate.Sometimes{Interval: time.Minute},
		stopping: make(chan struct{}), stopped: make(chan struct{}),
	}
	s.letGo, s.noteStop = sync.OnceFunc(func() { close(s.stopping) }), sync.OnceFunc(func() { close(s.stopped) })
	// An old connection takes no more streams, but is never cut: a response may last for hours.
	s.Server = envoy.NewEmptyServer(envoy.Options{Memory: options.Memory.Account("extproc"), MaxConnectionAge: options.MaxConnectionAge}, 0,
		grpc.ForceServerCodecV2(newCodec()), grpc.MaxRecvMsgSize(maxMessageBytes),
		grpc.StaticStreamWindowSize(windowBytes), grpc.MaxConcurrentStreams(maxStreams))
	s.Register(&extprocv3.ExternalProcessor_ServiceDesc, s.process)
	return s
}

// GracefulStop takes no more streams, and waits for the responses that it follows.
func (s *Server) GracefulStop() {
	s.Server.GracefulStop()
	s.noteStop()
}

// Stop settles the open streams and ends them with OK, so that Envoy passes the rest of their responses
// on by itself. Then it closes the connections.
func (s *Server) Stop() {
	s.letGo()
	go s.GracefulStop()
	select {
	case <-s.stopped:
	case <-time.After(letGoTime):
		s.Server.Stop()
	}
}
