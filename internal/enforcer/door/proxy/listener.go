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

	sawHTTP atomic.Bool
	notHTTP atomic.Pointer[sighting]

	notHTTPLog, upstreamLog, meterLog rate.Sometimes
}

type sighting struct {
	message string
	at      time.Time
}

func newListener(door *Door, addr *net.TCPAddr, first *upstream) *listener {
	l := &listener{door: door, addr: addr}
	l.notHTTPLog.Interval, l.upstreamLog.Interval, l.meterLog.Interval = warnInterval, warnInterval, warnInterval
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
	if seen := l.notHTTP.Load(); seen != nil && time.Since(seen.at) < problemLifetime {
		report.Problems = []wire.Problem{{Reason: wire.ProblemNotHTTP, Message: seen.message}}
	}
	return report
}

func (l *listener) warn(log *rate.Sometimes, message string, args ...any) {
	log.Do(func() {
		l.door.options.Logger.Warn(message, append(args, "target", l.upstream.Load().Target)...)
	})
}
