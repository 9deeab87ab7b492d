package proxy_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestARouteChangesInPlaceUnderOpenConnections(t *testing.T) {
	t.Parallel()
	r, events, _ := startEvents(t, roomy)
	stream := newClient(t, 1).open(r.request("GET", "/", nil))
	idle := r.dial("")

	r.route.Section, r.route.Upstream = "http", serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	r.door.SetRoutes([]proxy.Route{r.route})
	idle.send(plainGet)
	idle.expect(http.StatusTeapot)
	events <- wordEvent
	stream.next(wordEvent)
	if got := r.report(); got.Upstream != r.route.Upstream || got.Section != "http" {
		t.Errorf("reported as %+v", got)
	}
}

func TestARemovedRouteFreesItsPortAndFinishesItsRequests(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r, events, _ := startEvents(t, roomy)
		stream := c.open(r.request("GET", "/", nil))
		r.door.SetRoutes(nil)
		if conn, err := net.Dial("tcp", r.addr); err == nil || len(r.door.Report()) > 0 {
			t.Errorf("the route is still there: %v, %v", conn, r.door.Report())
		}
		events <- wordEvent
		close(events)
		if rest := stream.rest(); rest != wordEvent {
			t.Errorf("the stream ended with %q", rest)
		}
	})
}

func TestATakenPortIsAFaultUntilItIsFree(t *testing.T) {
	t.Parallel()
	r := start(t, roomy, sayOK)
	squatter, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	second := r.route
	second.ID, second.Target, second.Listen = 2, "shop/carts", squatter.Addr().String()
	routes := []proxy.Route{r.route, second}
	if faults := r.door.SetRoutes(routes); len(faults) != 1 || !strings.Contains(faults[0].Message, "shop/carts") || len(r.door.Report()) != 1 {
		t.Errorf("faults %v, routes %v", faults, r.door.Report())
	}
	must(t, squatter.Close())
	if faults := r.door.SetRoutes(routes); faults != nil || len(r.door.Report()) != 2 {
		t.Errorf("faults %v, routes %v", faults, r.door.Report())
	}
}

func TestARouteWithoutAPolicyForwardsUnlimitedAndShedsItsClients(t *testing.T) {
	t.Parallel()
	upstream := wire.Route{Upstream: serve(t, sayOK)}
	shedding := startRoute(t, once, upstream, proxy.Options{ShedUnlimited: true})
	keeping := startRoute(t, once, upstream, proxy.Options{})
	conns := map[*rig]rawConn{shedding: shedding.dial(plainGet), keeping: keeping.dial(plainGet)}
	for _, conn := range conns {
		conn.expect(http.StatusOK)
	}
	time.Sleep(1100 * time.Millisecond) // a new connection is left alone
	for r, conn := range conns {
		conn.send(plainGet)
		if conn.expect(http.StatusTooManyRequests).Close {
			t.Error("a limited route closed a connection")
		}
		r.engine.Load(wire.Snapshot{})
		conn.send(plainGet)
		if response := conn.expect(http.StatusOK); response.Close != (r == shedding) || response.Header.Get("X-RateLimit-Limit") != "" {
			t.Errorf("shedding: %t; closed: %t; header %v", r == shedding, response.Close, response.Header)
		}
	}
}

func TestBusyGRPCClientsAreShedWithoutAFailedCall(t *testing.T) {
	t.Parallel()
	r, conn, _ := startGRPC(t, roomy)
	var first peer.Peer
	must(t, echo(conn, "hello", grpc.Peer(&first)))
	r.engine.Load(wire.Snapshot{})
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for now, began := first, time.Now(); now.LocalAddr.String() == first.LocalAddr.String(); time.Sleep(time.Millisecond) {
				if err := echo(conn, "hello", grpc.Peer(&now)); err != nil || time.Since(began) > patience {
					t.Errorf("still on the first connection, with the error %v", err)
					return
				}
			}
		})
	}
	callers.Wait()
}

func shutDownSoon(ctx context.Context, r *rig) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.door.Shutdown(ctx)
	}()
	testenv.Eventually(r.t, patience, func() error {
		if routes := r.door.Report(); len(routes) > 0 {
			return fmt.Errorf("still listening: %v", routes)
		}
		return nil
	})
	return done
}

func TestShutdownClosesABusyConnectionOnlyAfterSayingSo(t *testing.T) {
	t.Parallel()
	r := start(t, roomy, sayOK)
	conn := r.dial(plainGet)
	conn.expect(http.StatusOK)
	done := shutDownSoon(t.Context(), r)
	time.Sleep(50 * time.Millisecond) // http.Server.Shutdown would have closed it by now
	conn.send(plainGet)
	if !conn.expect(http.StatusOK).Close {
		t.Error("the client was not asked to leave")
	}
	receive(t, done)
}

func TestShutdownWaitsForAWebSocketAndThenCutsItOff(t *testing.T) {
	t.Parallel()
	r := start(t, oneSlot, echoSocket)
	socket, _ := r.openSocket(http.StatusSwitchingProtocols)
	ctx, timeOut := context.WithCancel(t.Context())
	done := shutDownSoon(ctx, r)
	select {
	case <-done:
		t.Fatal("Shutdown did not wait")
	case <-time.After(1500 * time.Millisecond):
	}
	must(t, ping(socket))
	timeOut()
	receive(t, done)
	if err, slots := ping(socket), r.remaining(); err == nil || slots != 1 {
		t.Errorf("after the timeout the socket gives %v, and %d slots are free", err, slots)
	}
}

func TestShutdownDoesNotWaitForIdleClients(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r := start(t, roomy, sayOK)
		c.expect(http.StatusOK, r.request("GET", "/", nil))
		receive(t, shutDownSoon(t.Context(), r))
	})
}
