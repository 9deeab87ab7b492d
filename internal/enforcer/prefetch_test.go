package enforcer_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/store/fallback"
	"github.com/headgate-dev/headgate/internal/testenv"
)

// flood sends requests from 12 clients round the replicas, and counts those that are admitted.
func flood(requests int, uri string, replicas ...*rig) int {
	var sent, admitted atomic.Int64
	var clients sync.WaitGroup
	for c := range 12 {
		clients.Go(func() {
			for sent.Add(1) <= int64(requests) {
				if replicas[c%len(replicas)].send(uri).Status == http.StatusOK {
					admitted.Add(1)
				}
			}
		})
	}
	clients.Wait()
	return int(admitted.Load())
}

func (s *site) scripts() int {
	count, _ := strconv.Atoi(regexp.MustCompile(`cmdstat_evalsha:calls=(\d+)`).FindStringSubmatch(s.server.Client.Info(ctx, "commandstats").Val())[1])
	return count
}

func (s *site) awaitLeft(want ...int) {
	s.t.Helper()
	testenv.Eventually(s.t, 20*time.Second, func() error {
		if got := s.left(); got != fmt.Sprint(want) {
			return fmt.Errorf("%s is left, want %d", got, want)
		}
		return nil
	})
}

// refuseScripts makes an outage in which no reply is lost, and so no slice.
func (s *site) refuseScripts(refuse bool) {
	rule := "+@scripting"
	if refuse {
		rule = "-@scripting"
	}
	if err := s.server.Client.ACLSetUser(ctx, "default", rule).Err(); err != nil {
		s.t.Fatal(err)
	}
}

// stockUp sends requests until the first replica holds a slice of the first limit, and returns how many.
func (s *site) stockUp(limit int) (sent int) {
	testenv.Eventually(s.t, time.Minute, func() error {
		sent += flood(300, "/", s.a)
		if left, _ := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(s.left())); left > limit-sent-50 {
			return fmt.Errorf("%d is left after %d requests", left, sent)
		}
		return nil
	})
	return sent
}

func TestPrefetchingReplicasAdmitNoMoreThanTheLimitAndNearlyAll(t *testing.T) {
	for _, algorithm := range []string{"FixedWindow", "TokenBucket"} {
		server, spec := testenv.StartRedis(t), "limits: [{name: l, algorithm: "+algorithm+", limit: 50000, window: 366d, prefetch: true}]"
		var replicas []*rig
		for range 3 {
			r := rigWith(t, enforcer.Options{Store: onRedis(t, server), Replicas: 3}, spec)
			t.Cleanup(func() { r.Store().(*fallback.Store).Close(t.Context()) })
			replicas = append(replicas, r)
		}
		admitted := flood(60_000, "/", replicas...)
		if scripts := (&site{server: server}).scripts(); admitted > 50_000 || admitted < 49_500 || scripts > 5000 {
			t.Errorf("%s admitted %d of 50,000, in %d scripts", algorithm, admitted, scripts)
		}
	}
}

func TestUnusedSlicesGoBack(t *testing.T) {
	t.Parallel()
	const limit = 1_000_000
	for _, algorithm := range []string{"FixedWindow", "TokenBucket"} {
		spec := "limits: [{name: l, algorithm: " + algorithm + ", limit: 1, burst: 1000000, window: 366d, prefetch: true}]"
		if algorithm == "FixedWindow" {
			spec = "limits: [{name: l, algorithm: FixedWindow, limit: 1000000, window: 1d, prefetch: true}]"
		}
		s := newSite(t, enforcer.Options{Replicas: 2}, spec)
		sent := s.stockUp(limit)
		s.awaitLeft(limit - sent)

		sent += s.stockUp(limit - sent)
		s.a.Store().(*fallback.Store).Close(ctx)
		same(t, "left once the replica has stopped", s.left(), fmt.Sprint([]int{limit - sent}))
	}
}

func TestARequestThatAnotherLimitDeniesReturnsItsPart(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, `limits:
- {name: all, algorithm: FixedWindow, limit: 1000000, window: 1d, prefetch: true}
- {name: few, algorithm: FixedWindow, limit: 10, window: 1d, match: [{path: /few}]}`)
	sent := s.stockUp(1_000_000)
	same(t, "admitted", flood(500, "/few", s.a), 10)
	s.awaitLeft(1_000_000-sent-10, 0)
}

func TestARequestThatOnStoreErrorDeniesReturnsItsPart(t *testing.T) {
	t.Parallel()
	for _, onError := range []string{"Deny", "Local"} {
		s := newSite(t, enforcer.Options{}, "onStoreError: "+onError+`
limits:
- {name: all, algorithm: FixedWindow, limit: 1000000, window: 366d, prefetch: true}
- {name: few, algorithm: FixedWindow, limit: 1, window: 366d, match: [{path: /few}]}`)
		sent := s.stockUp(1_000_000)
		s.refuseScripts(true)
		admitted := flood(2000, "/few", s.a)
		// A stock that demand no longer calls for goes back in a few steps. No request has a refund of its own.
		if waiting := s.a.Store().(*fallback.Store).Len(); admitted > 1 || waiting > 20 {
			t.Errorf("%s admitted %d, and left %d entries in the backlog", onError, admitted, waiting)
		}
		s.refuseScripts(false)
		s.awaitLeft(1_000_000-sent-admitted, 1-admitted)
	}
}

func TestLocalDoesNotAdmitAStockAgain(t *testing.T) {
	t.Parallel()
	const limit = 1_000_000
	// The first cost is paid from the stock, and the next in part.
	for _, costs := range [][]int64{{1, limit / 2}, {limit / 2}, {1, 1}} {
		s := newSite(t, enforcer.Options{}, "integration: Check\nonStoreError: Local\nlimits: [{name: l, algorithm: FixedWindow, limit: 1000000, window: 366d, prefetch: true}]")
		admitted := int64(s.stockUp(limit))
		s.refuseScripts(true)
		time.Sleep(100 * time.Millisecond) // for the answer to the last slice
		admits := func(cost int64) bool {
			request := s.a.request("/")
			request.Cost, request.HasCost = cost, true
			if s.a.decide(request).Status != http.StatusOK {
				return false
			}
			admitted += cost
			return true
		}
		for _, cost := range costs {
			admits(cost)
		}
		for cost := int64(limit); cost > 0 && admitted <= limit; {
			if !admits(cost) {
				cost /= 2
			}
		}
		// A stock that went back meanwhile is at most a quarter of the limit.
		if admitted > limit || admitted < limit*3/4 {
			t.Errorf("after the costs %d, %d were admitted", costs, admitted)
		}
	}
}

func TestAStockNeedsNoRedisAndEndsWithItsWindow(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, "onStoreError: Deny\nlimits: [{name: l, algorithm: FixedWindow, limit: 100000000, window: 3s, prefetch: true}]")
	var d *enforcer.Decision
	testenv.Eventually(t, time.Minute, func() error {
		s.forwarder.Repoint(s.server.Addr)
		for began := time.Now(); time.Since(began) < 400*time.Millisecond; {
			flood(100, "/", s.a)
		}
		s.forwarder.Repoint(testenv.FreeAddr(t))
		s.forwarder.Cut()
		if d = s.a.send("/"); d.Status != http.StatusOK {
			return fmt.Errorf("without Redis, a busy key got %d", d.Status)
		}
		return nil
	})
	// A trickle keeps the stock from going back, and is too little to use it up.
	end := d.At.Add(d.Reset)
	for sent := time.Now(); sent.Before(end.Add(200 * time.Millisecond)); sent = time.Now() {
		if s.a.send("/").Status == http.StatusOK && sent.After(end) {
			t.Fatalf("a request was admitted %s after the window", sent.Sub(end))
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAQuietKeyIsNotPrefetched(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, "limits: [{name: l, algorithm: FixedWindow, limit: 1000, window: 1d, prefetch: true}]")
	for i := range 5 {
		s.a.expect([]int{200}, "/")
		time.Sleep(150 * time.Millisecond)
		same(t, "left", s.left(), fmt.Sprint([]int{999 - i}))
	}
}

func TestDeniedRequestsMakeAStockGiveBackNoMoreThanItHolds(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, `limits:
- {name: all, algorithm: FixedWindow, limit: 1000000, window: 1d, prefetch: true}
- {name: none, algorithm: Concurrency, limit: 0, match: [{path: /none}]}`)
	sent := s.stockUp(1_000_000)
	// Each request is put back in a later interval than it was spent in.
	s.forwarder.Delay(150 * time.Millisecond)
	var denied sync.WaitGroup
	for i := range 100 {
		denied.Go(func() { s.a.send("/none", fmt.Sprint("@192.0.2.", i)) })
	}
	denied.Wait()
	s.forwarder.Delay(0)
	time.Sleep(time.Second)
	s.awaitLeft(1_000_000-sent, 0)
}

func TestAReplicasOwnStockCountsTowardsALargeCost(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, "integration: Check\nlimits: [{name: l, algorithm: FixedWindow, limit: 1000000, window: 1d, prefetch: true}]")
	left := int64(1_000_000 - s.stockUp(1_000_000))
	costing := func(cost int64) *enforcer.Decision {
		req := s.a.request("/")
		req.Cost, req.HasCost = cost, true
		return s.a.decide(req)
	}
	same(t, "one more than is left", costing(left+1).Status, http.StatusTooManyRequests)
	testenv.Eventually(t, 300*time.Millisecond+lateTimeout, func() error { // a slice may be on its way
		if d := costing(left); d.Status != http.StatusOK {
			return fmt.Errorf("all of the %d that are left got %d, with %d remaining", left, d.Status, d.Remaining)
		}
		return nil
	})
	s.awaitLeft(0)
}

func TestABucketWithAShortWindowGetsItsSlicesBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, "limits: [{name: l, algorithm: TokenBucket, limit: 1, burst: 1000000, window: 300ms, prefetch: true}]")
	sent := s.stockUp(1_000_000)
	testenv.Eventually(t, 5*time.Second, func() error {
		if left, _ := strconv.Atoi(strings.Trim(s.left(), "[]")); left < 1_000_000-sent {
			return fmt.Errorf("%d is left after %d requests", left, sent)
		}
		return nil
	})
}
