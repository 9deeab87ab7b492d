package proxy_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/admin"
	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	fiftyTokens = `limits: [{name: tokens, algorithm: FixedWindow, limit: 50, window: 1h, responseCost: {jsonPointers: [/usage/total_tokens]}}]`
	wordEvent   = "data: {\"delta\":\"word\"}\n\n"
	usageEvent  = "data: {\"usage\":{\"total_tokens\":80}}\n\n"
)

// startEvents proxies to an upstream that sends what the test gives it, until the channel closes.
func startEvents(t *testing.T, spec string) (r *rig, events chan string, calls *atomic.Int32) {
	events, calls = make(chan string, 16), new(atomic.Int32)
	return start(t, spec, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		w.Header().Set("Content-Type", "text/event-stream")
		for event, more := "", true; more; {
			flush(w, event)
			select {
			case event, more = <-events:
			case <-r.Context().Done():
				return
			}
		}
	}), events, calls
}

func (r *rig) remaining() int64 {
	r.t.Helper()
	state, err := admin.Admin{Engine: r.engine}.Inspect(r.t.Context(), wire.KeyRequest{Policy: "shop/orders"})
	must(r.t, err)
	return state.Limits[0].Remaining
}

func TestAStreamPassesUnbufferedAndItsCostDeniesTheNextRequest(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r, events, calls := startEvents(t, fiftyTokens)
		stream := c.open(r.request("GET", "/", nil))
		for _, event := range []string{wordEvent, wordEvent, wordEvent, wordEvent, usageEvent} {
			events <- event
			stream.next(event)
		}
		close(events)
		stream.rest()
		if _, body := c.expect(http.StatusTooManyRequests, r.request("GET", "/", nil)); !strings.HasSuffix(body, `"limitName":"tokens"}`) || calls.Load() != 1 {
			t.Errorf("denied with %s, after %d calls upstream", body, calls.Load())
		}
	})
}

func TestTheCostIsChargedBeforeTheClientSeesTheLastEvent(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r, events, _ := startEvents(t, fiftyTokens)
		stream := c.open(r.request("GET", "/", nil))
		events <- usageEvent + "data: [DONE]\n\n"
		stream.next(usageEvent + "data: [DONE]\n\n")
		c.expect(http.StatusTooManyRequests, r.request("GET", "/", nil))
	})
}

func TestTheStricterOfTwoTokenLimitsRecordsTheOvershoot(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r := start(t, `limits:
- {name: user, algorithm: FixedWindow, limit: 5000, window: 1h, responseCost: {jsonPointers: [/usage/total_tokens]}}
- {name: organisation, algorithm: FixedWindow, limit: 200, window: 1h, responseCost: {jsonPointers: [/usage/total_tokens]}}`,
			func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Encoding", "gzip")
				body, _ := gzip.NewWriterLevel(w, gzip.NoCompression) // too long for the server to hold back
				fmt.Fprintf(body, `{"text":%q,"usage":{"total_tokens":250}}`, strings.Repeat("word ", 20000))
				_ = body.Close()
			})
		c.expect(http.StatusOK, r.request("GET", "/", nil))
		_, body := c.expect(http.StatusTooManyRequests, r.request("GET", "/", nil))
		if left := r.remaining(); !strings.Contains(body, `"limitName":"organisation"`) || left != 4750 {
			t.Errorf("denied with %s, and the user has %d left", body, left)
		}
	})
}

func TestHangingUpJustBeforeTheUsageEventIsNotFree(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r, events, _ := startEvents(t, fiftyTokens)
		stream := c.open(r.request("GET", "/", nil))
		events <- wordEvent
		stream.next(wordEvent)
		must(t, stream.Body.Close())
		for _, event := range []string{wordEvent, wordEvent, wordEvent, usageEvent} {
			time.Sleep(50 * time.Millisecond)
			events <- event
		}
		close(events)
		r.waitForInFlight(0)
		c.expect(http.StatusTooManyRequests, r.request("GET", "/", nil))
	})
}

func TestAnAbandonedStreamIsCancelledAndKeepsItsUpFrontCost(t *testing.T) {
	t.Parallel()
	r, events, _ := startEvents(t, `limits:
- {name: tokens, algorithm: FixedWindow, limit: 1000, window: 1h, costs: [{match: [{pathPrefix: /}], value: 300}], responseCost: {jsonPointers: [/usage/total_tokens]}}`)
	stream := newClient(t, 1).open(r.request("GET", "/", nil))
	events <- usageEvent // a running total, below the up-front cost
	stream.next(usageEvent)
	must(t, stream.Body.Close())
	r.waitForInFlight(0)
	if left := r.remaining(); left != 700 {
		t.Errorf("%d left, want 700", left)
	}
}

func TestASlotIsFreeByTheTimeTheResponseHasEnded(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r := start(t, oneSlot, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/large":
				w.Header().Set("Content-Length", "100000")
				_, _ = w.Write(make([]byte, 100000))
			case "/chunked":
				flush(w, "ok")
			}
		})
		for _, path := range []string{"/large", "/chunked", "/empty", "/large"} {
			c.expect(http.StatusOK, r.request("GET", path, nil))
			c.expect(http.StatusOK, r.request("HEAD", path, nil))
		}
	})
}

func TestASlotComesBackHoweverTheRequestFails(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		arrived := make(chan struct{}, 1)
		r := start(t, oneSlot, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "-midway") {
				flush(w, "half")
			}
			if strings.HasPrefix(r.URL.Path, "/leave") {
				arrived <- struct{}{}
				<-r.Context().Done()
			} else if strings.HasPrefix(r.URL.Path, "/crash") {
				panic(http.ErrAbortHandler)
			}
		})
		expectFreeSlot := func() {
			t.Helper()
			r.waitForInFlight(0)
			c.expect(http.StatusOK, r.request("GET", "/", nil))
		}

		c.expect(http.StatusBadGateway, r.request("GET", "/crash", nil))
		expectFreeSlot()

		if response, err := c.Do(r.request("POST", "/crash-midway", nil)); err == nil {
			defer response.Body.Close()
			if _, err := io.ReadAll(response.Body); err == nil && response.StatusCode == http.StatusOK {
				t.Error("half a response passed for a whole one")
			}
		}
		expectFreeSlot()

		for _, path := range []string{"/leave", "/leave-midway"} {
			ctx, leave := context.WithCancel(t.Context())
			go func() {
				if response, err := c.Do(r.request("GET", path, nil).WithContext(ctx)); err == nil {
					<-ctx.Done()
					_ = response.Body.Close()
				}
			}()
			receive(t, arrived)
			c.expect(http.StatusTooManyRequests, r.request("GET", "/", nil))
			leave()
			expectFreeSlot()
		}
	})
}

func TestAnUncountedStatusIsRefundedBeforeItsBodyEnds(t *testing.T) {
	t.Parallel()
	const failures = `limits: [{name: failures, algorithm: FixedWindow, limit: 1, window: 1h, countStatuses: [401]}]`
	c := newClient(t, 1)
	r, _, _ := startEvents(t, failures)
	for range 3 {
		if status := c.open(r.request("GET", "/", nil)).StatusCode; status != http.StatusOK {
			t.Errorf("status %d", status)
		}
	}
	r = startRoute(t, failures, wire.Route{Upstream: "http://" + testenv.FreeAddr(t)}, proxy.Options{})
	for range 3 {
		c.expect(http.StatusBadGateway, r.request("GET", "/", nil))
	}
}

func TestLeakyBucketRequestsWaitTheirTurn(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		arrivals := make(chan time.Time, 4)
		r := start(t, `limits: [{name: paced, algorithm: LeakyBucket, limit: 5, window: 1s}]`, func(w http.ResponseWriter, r *http.Request) {
			arrivals <- time.Now()
			_, _ = io.Copy(w, r.Body)
		})
		began := time.Now()
		var requests sync.WaitGroup
		for i := range cap(arrivals) {
			requests.Go(func() {
				if _, body := c.expect(http.StatusOK, r.request("POST", "/", strings.NewReader(fmt.Sprint(i)))); body != fmt.Sprint(i) {
					t.Errorf("the body %d arrived as %q", i, body)
				}
			})
		}
		requests.Wait()
		times := []time.Time{receive(t, arrivals), receive(t, arrivals), receive(t, arrivals), receive(t, arrivals)}
		slices.SortFunc(times, time.Time.Compare)
		for turn, arrival := range times {
			if waited := arrival.Sub(began); waited < time.Duration(turn)*199*time.Millisecond {
				t.Errorf("request %d arrived after only %s", turn+1, waited)
			}
		}
	})
}

func TestAClientThatLeavesTheQueueIsNotForwarded(t *testing.T) {
	t.Parallel()
	r, events, calls := startEvents(t, `limits: [{name: paced, algorithm: LeakyBucket, limit: 1, window: 1m, maxDelay: 5m}]`)
	close(events)
	r.dial(plainGet).expect(http.StatusOK)
	for _, request := range []string{plainGet, "POST / HTTP/1.1\r\nHost: orders\r\nContent-Length: 2\r\n\r\n{}"} {
		r.waitForInFlight(0)
		conn := r.dial(request)
		r.waitForInFlight(1)
		must(t, conn.Close())
	}
	if r.waitForInFlight(0); calls.Load() != 1 {
		t.Errorf("the upstream saw %d requests", calls.Load())
	}
}
