//go:build upgrade

package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const quota = 10

// algorithms each admit quota requests, and no more for at least half a minute.
var algorithms = map[string]string{
	"token-bucket": "algorithm: TokenBucket, limit: 10, window: 300d",
	"leaky-bucket": "algorithm: LeakyBucket, limit: 10, window: 5m, maxDelay: 5m, queueSize: 9",
	"fixed-window": "algorithm: FixedWindow, limit: 10, window: 300d",
	"calendar":     "algorithm: FixedWindow, limit: 10, calendar: {period: Year}",
	"counter":      "algorithm: SlidingWindowCounter, limit: 10, window: 300d",
	"log":          "algorithm: SlidingWindowLog, limit: 10, window: 300d",
	"concurrency":  "algorithm: Concurrency, limit: 10",
}

// counting are the algorithms whose counters hold any cost.
var counting = []string{"TokenBucket", "FixedWindow", "SlidingWindowCounter", "SlidingWindowLog"}

// startPair runs an enforcer of each release on the same Redis and ticket key, with a policy for each limit.
func startPair(t *testing.T, from, to release, limits map[string]string) (a, b *enforcer) {
	dir := t.TempDir()
	for name, limit := range limits {
		must(t, os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(policyOf(name, limit)), 0o600))
	}
	key := filepath.Join(dir, "ticket-key")
	must(t, os.WriteFile(key, []byte("the key that signs this test's tickets"), 0o600))
	redisURL, args := startRedis(t, cmp.Or(from.commit, to.commit)), []string{"--policies", dir, "--ticket-key-file", key}
	return from.startEnforcer(t, redisURL, args...), to.startEnforcer(t, redisURL, args...)
}

// eachCounting has a limit of 1,000 with further fields, for each of the counting algorithms.
func eachCounting(more string) map[string]string {
	limits := map[string]string{}
	for _, algorithm := range counting {
		limits[strings.ToLower(algorithm)] = fmt.Sprintf("algorithm: %s, limit: 1000, window: 366d, %s", algorithm, more)
	}
	return limits
}

func TestWhatOneReleaseSpentTheOtherGoesOnFrom(t *testing.T) {
	eachBothWays(t, func(t *testing.T, from, to release) {
		a, b := startPair(t, from, to, algorithms)
		for name := range algorithms {
			for left := quota - 1; left >= quota/2; left-- {
				a.admits(name, left)
			}
		}
		a.Stop(syscall.SIGTERM)
		for name := range algorithms {
			for left := quota/2 - 1; left >= 0; left-- {
				b.admits(name, left)
			}
			b.limits(name)
		}
	})
}

func TestBothReleasesAtOnceAdmitExactlyTheLimit(t *testing.T) {
	eachEarlier(t, func(t *testing.T, earlier release) {
		a, b := startPair(t, earlier, current, algorithms)
		for name := range algorithms {
			for user := range 10 {
				var admitted, limited atomic.Int64
				var callers sync.WaitGroup
				for _, e := range []*enforcer{a, b, a, b, a, b} {
					callers.Go(func() {
						for range quota / 2 {
							if got := e.check(name, fmt.Sprint(user)); got.Allowed {
								admitted.Add(1)
							} else if got.Reason == "Limited" {
								limited.Add(1)
							}
						}
					})
				}
				callers.Wait()
				if admitted.Load() != quota || limited.Load() != 2*quota {
					t.Errorf("%s admitted %d and limited %d, want %d and %d", name, admitted.Load(), limited.Load(), quota, 2*quota)
				}
			}
		}
	})
}

func TestBansPassesAndResetsAreShared(t *testing.T) {
	eachBothWays(t, func(t *testing.T, from, to release) {
		const window, ban = 3600, 100 * 3600
		a, b := startPair(t, from, to, map[string]string{
			"login": "algorithm: SlidingWindowLog, limit: 1, window: 1h, ban: {afterDenials: 4, within: 1h, duration: 100h}",
		})
		a.admits("login", 0)
		for i, e := range []*enforcer{a, b, b} {
			if got := e.limits("login"); got.RetryAfter > window {
				t.Fatalf("denial %d is a ban: %+v", i+1, got)
			}
		}
		a.limits("login")
		for _, e := range []*enforcer{b, a} {
			if got := e.limits("login"); got.RetryAfter <= ban-window || got.RetryAfter > ban {
				t.Fatalf("after four denials the %s enforcer says %+v, want a ban", e.release, got)
			}
		}

		change := func(e *enforcer, path string, forMs int64, want bool, at *enforcer) {
			t.Helper()
			admin[wire.KeyResponse](e, path, wire.KeyRequest{Policy: "default/login", Key: []string{"u"}, ForMs: forMs})
			testenv.Eventually(t, patience, func() error {
				if got := at.check("login", "u"); got.Allowed != want {
					return fmt.Errorf("after %s the %s enforcer says %+v", path, at.release, got)
				}
				return nil
			})
		}
		change(a, wire.AllowPath, time.Hour.Milliseconds(), true, b)
		change(a, wire.AllowPath, 0, false, b)
		change(b, wire.ResetPath, 0, true, b)
		if got := a.limits("login"); got.RetryAfter > window {
			t.Errorf("after a reset the %s enforcer still has the ban: %+v", a.release, got)
		}
	})
}

// The first release knows nothing of pending charges, and may keep or drop their record in a counter.
func TestCountersWithPendingChargesAreSharedWithTheFirstRelease(t *testing.T) {
	limits := eachCounting("countStatuses: [401], ban: {afterDenials: 2, within: 1h, duration: 366d}")
	old, today := startPair(t, first, current, limits)
	for name := range limits {
		ask := func(e *enforcer, cost int) answer {
			return e.call("check/default/"+name, fields{"attributes": fields{"user": "u"}, "cost": cost})
		}
		ticket := ask(today, 1000).Ticket
		for range 3 {
			if got := today.limits(name); got.RetryAfter != 1 {
				t.Errorf("%s: while the charge is pending, got %+v", name, got)
			}
		}
		old.finish(ticket, fields{"status": 200}, http.StatusNoContent)
		old.admits(name, 999)
		today.finish(ask(old, 999).Ticket, fields{"status": 401}, http.StatusNoContent)
		old.limits(name)
		today.limits(name)
		for _, e := range []*enforcer{old, today} {
			if got := e.limits(name); got.RetryAfter < 365*24*3600 {
				t.Errorf("%s: after two denials the %s enforcer says %+v, want a ban", name, e.release, got)
			}
		}
	}
}

func TestASlotOfOneReleaseIsFreedByTheOther(t *testing.T) {
	eachBothWays(t, func(t *testing.T, from, to release) {
		a, b := startPair(t, from, to, map[string]string{"slots": "algorithm: Concurrency, limit: 2"})
		ticket := a.admits("slots", 1).Ticket
		b.admits("slots", 0)
		if got := b.call("renew", fields{"ticket": ticket}); got.Status != http.StatusNoContent {
			t.Errorf("renewing: %d", got.Status)
		}
		a.limits("slots")
		b.finish(ticket, fields{"status": 200}, http.StatusNoContent)
		a.finish(ticket, fields{"status": 200}, http.StatusConflict)
		b.finish(ticket, fields{"status": 200}, http.StatusConflict)
		a.admits("slots", 0)
		b.limits("slots")
	})
}

func TestATicketOfOneReleaseIsChargedOnceByTheOther(t *testing.T) {
	eachBothWays(t, func(t *testing.T, from, to release) {
		limits := eachCounting("responseCost: {header: X-Cost}")
		a, b := startPair(t, from, to, limits)
		for name := range limits {
			ticket := a.admits(name, 999).Ticket
			b.finish(ticket, fields{"status": 200, "cost": 100}, http.StatusNoContent)
			a.finish(ticket, fields{"status": 200, "cost": 100}, http.StatusConflict)

			ticket = a.admits(name, 899).Ticket
			ticket = b.finish(ticket, fields{"status": 200, "cost": 50, "partial": true}, http.StatusOK).Ticket
			a.finish(ticket, fields{"status": 200, "cost": 200}, http.StatusNoContent)
			b.admits(name, 699)
		}
	})
}

// Refunds reach entries all over a log of hundreds, whichever release made them or has refunded others.
func TestRefundsFromBothReleasesAddUp(t *testing.T) {
	eachEarlier(t, func(t *testing.T, earlier release) {
		limits := eachCounting("countStatuses: [401]")
		a, b := startPair(t, earlier, current, limits)
		type charge struct {
			ticket string
			cost   int
		}
		for _, name := range slices.Sorted(maps.Keys(limits)) {
			random := rand.New(rand.NewPCG(1, 2))
			either := func() *enforcer { return []*enforcer{a, b}[random.IntN(2)] }
			left := 1000
			var open []charge
			settle := func() {
				i, status := random.IntN(len(open)), http.StatusUnauthorized
				if random.IntN(5) > 0 {
					left, status = left+open[i].cost, http.StatusOK
				}
				either().finish(open[i].ticket, fields{"status": status}, http.StatusNoContent)
				open = slices.Delete(open, i, i+1)
			}
			for step := range 600 {
				e, cost := either(), 1+random.IntN(3)
				got := e.call("check/default/"+name, fields{"attributes": fields{"user": "u"}, "cost": cost})
				if left -= cost; !got.Allowed || got.Remaining != left {
					t.Fatalf("%s, step %d at the %s enforcer: got %+v, want it allowed with %d left", name, step, e.release, got, left)
				}
				if open = append(open, charge{got.Ticket, cost}); step >= 300 {
					settle()
				}
			}
			for len(open) > 0 {
				settle()
			}
			a.admits(name, left-1)
			b.admits(name, left-2)
		}
	})
}

// A refunded entry must not be given back a second time when it leaves the window.
func TestALogWithRefundsAgesAlikeInBothReleases(t *testing.T) {
	eachBothWays(t, func(t *testing.T, from, to release) {
		const window = 6 * time.Second
		a, b := startPair(t, from, to, map[string]string{"log": "algorithm: SlidingWindowLog, limit: 10, window: 6s, countStatuses: [401]"})
		var tickets []string
		for i := range 4 {
			tickets = append(tickets, a.admits("log", quota-1-i).Ticket)
		}
		early := time.Now()
		a.finish(tickets[1], fields{"status": 200}, http.StatusNoContent)
		b.finish(tickets[2], fields{"status": 200}, http.StatusNoContent)
		time.Sleep(time.Until(early.Add(window / 2)))
		b.admits("log", quota-3)
		time.Sleep(time.Until(early.Add(window + 50*time.Millisecond)))
		b.admits("log", quota-2)
		a.finish(tickets[0], fields{"status": 200}, http.StatusNoContent)
		a.admits("log", quota-3)
	})
}
