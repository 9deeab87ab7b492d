package proxy

import (
	"cmp"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer/graceful"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	// problemLifetime is how long a problem is reported after it was last seen.
	problemLifetime = time.Minute
	// warnInterval spaces out a listener's warnings of each kind, as requests cause them.
	warnInterval = 10 * time.Second
)

// listener is one bound port. Its route can be replaced under it.
type listener struct {
	door     *Door
	addr     *net.TCPAddr
	server   *graceful.Server
	upstream atomic.Pointer[upstream]

	sawHTTP                  atomic.Bool
	notHTTP, ownPort, memory problem

	notHTTPLog, upstreamLog, meterLog, memoryLog rate.Sometimes
}

// problem is the last sighting of something that a route reports.
type problem struct{ last atomic.Pointer[sighting] }

type sighting struct {
	message string
	at      time.Time
}

func (p *problem) note(message string) { p.last.Store(&sighting{message, time.Now()}) }

func (p *problem) appendTo(problems []wire.Problem, reason string) []wire.Problem {
	if seen := p.last.Load(); seen != nil && time.Since(seen.at) < problemLifetime {
		return append(problems, wire.Problem{Reason: reason, Message: seen.message})
	}
	return problems
}

func newListener(door *Door, addr *net.TCPAddr, first *upstream) *listener {
	l := &listener{door: door, addr: addr}
	for _, log := range []*rate.Sometimes{&l.notHTTPLog, &l.upstreamLog, &l.meterLog, &l.memoryLog} {
		log.Interval = warnInterval
	}
	l.upstream.Store(first)
	return l
}

func (l *listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !l.sawHTTP.Load() {
		l.sawHTTP.Store(true)
	}
	x := exchanges.Get().(*exchange)
	x.serve(l, w, r)
	x.recycle() // not after a panic, which may leave goroutines that use x
}

func (l *listener) report() wire.RouteReport {
	report := wire.RouteReport{Route: l.upstream.Load().Route.Route, InFlight: l.server.InFlight()}
	report.Port = cmp.Or(report.Port, l.addr.Port)
	report.Problems = l.ownPort.appendTo(report.Problems, wire.ProblemUpstreamIsEnforcer)
	report.Problems = l.memory.appendTo(report.Problems, wire.ProblemMemoryPressure)
	report.Problems = l.notHTTP.appendTo(report.Problems, wire.ProblemNotHTTP)
	return report
}

func (l *listener) warn(log *rate.Sometimes, message string, args ...any) {
	log.Do(func() {
		l.door.options.Logger.Warn(message, append(args, "target", l.upstream.Load().Target)...)
	})
}
