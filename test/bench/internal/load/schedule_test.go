package load_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/test/bench/internal/load"
)

// denier answers 429, and keeps the paths and the peers that it has seen.
type denier struct {
	before       func(http.ResponseWriter, *http.Request)
	mu           sync.Mutex
	paths, peers map[string]bool
}

func (d *denier) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.before(w, r)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.paths[r.URL.Path], d.peers[r.RemoteAddr] = true, true
	w.WriteHeader(http.StatusTooManyRequests)
}

// serveHTTP returns a plan of 50 requests, which fall due a millisecond apart.
func serveHTTP(t *testing.T, before func(http.ResponseWriter, *http.Request)) (*denier, load.Plan) {
	d := &denier{before: before, paths: map[string]bool{}, peers: map[string]bool{}}
	server := httptest.NewServer(d)
	t.Cleanup(server.Close)
	return d, load.Plan{
		Addrs: []string{server.Listener.Addr().String()}, Connections: 4, Rate: 1000, Requests: 1000, Duration: 50 * time.Millisecond,
		Request: func(buffer []byte, n int) []byte {
			return fmt.Appendf(buffer, "GET /%d HTTP/1.1\r\nHost: a\r\n\r\n", n)
		},
	}
}

func send(t *testing.T, plan load.Plan) *load.Result {
	t.Helper()
	result, err := load.HTTP(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestARateSendsEachRequestOnceAndNoneEarly(t *testing.T) {
	began := time.Now()
	server, plan := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		var n time.Duration
		if _, err := fmt.Sscanf(r.URL.Path, "/%d", &n); err != nil || time.Since(began) < (n-100)*time.Millisecond {
			t.Errorf("%s came after %s: %v", r.URL.Path, time.Since(began), err)
		}
		if n%7 == 0 {
			w.Header().Set("Connection", "close")
		}
	})
	plan.First = 100
	if result := send(t, plan); result.Denied != 50 || result.Next != 150 || len(server.paths) != 50 || !server.paths["/100"] || !server.paths["/149"] {
		t.Errorf("%d denied, of %v", result.Denied, server.paths)
	}
}

func TestAStallCountsForEveryRequestThatItHoldsUp(t *testing.T) {
	const stall = 100 * time.Millisecond
	_, plan := serveHTTP(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/0" {
			time.Sleep(stall)
		}
	})
	plan.Connections = 1
	// Even the last request was due long before the stall ended.
	if result := send(t, plan); result.Denied != 50 || result.Latency(0) < stall-plan.Duration {
		t.Errorf("%d denied, and the fastest took %s", result.Denied, result.Latency(0))
	}
}

func TestACancelledScheduleIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, plan := serveHTTP(t, func(http.ResponseWriter, *http.Request) { cancel() })
	plan.Duration = time.Minute
	if result, err := load.HTTP(ctx, plan); err == nil {
		t.Errorf("got %d answers and no error", result.Answers())
	}
}

func TestLoadsShareAPoolsConnectionsAndAddUp(t *testing.T) {
	server, plan := serveHTTP(t, func(http.ResponseWriter, *http.Request) {})
	plan.Pool = &load.Pool{}
	defer plan.Pool.Close()
	first, second := send(t, plan), send(t, plan)
	sum := load.Sum(first, second)
	if sum.Denied != 100 || sum.Elapsed != first.Elapsed+second.Elapsed || sum.Latency(1) != max(first.Latency(1), second.Latency(1)) {
		t.Errorf("%d denied in %s, and the slowest took %s", sum.Denied, sum.Elapsed, sum.Latency(1))
	}
	if len(server.peers) > plan.Connections {
		t.Errorf("%d connections were made", len(server.peers))
	}
}
