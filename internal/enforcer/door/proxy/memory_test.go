package proxy_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const thousandTokens = `limits: [{name: tokens, algorithm: FixedWindow, limit: 1000, window: 1h, responseCost: {jsonPointers: [/usage/total_tokens]}}]`

func startBounded(t *testing.T, size int64, handler http.HandlerFunc) (*rig, *budget.Account) {
	memory := budget.New(size)
	return startRoute(t, thousandTokens, wire.Route{Upstream: serve(t, handler)}, proxy.Options{Memory: memory}), memory.Account("shop/orders")
}

func sayUsageInZstd(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Content-Encoding", "zstd")
	body, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1))
	fmt.Fprint(body, usageEvent)
	_ = body.Close()
}

func TestAClientCannotChooseAnEncodingThatHidesTheCost(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r := start(t, thousandTokens, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			if first, _, _ := strings.Cut(r.Header.Get("Accept-Encoding"), ","); first != "identity" {
				w.Header().Set("Content-Encoding", first)
			}
			fmt.Fprint(w, usageEvent)
		})
		for i, encoding := range []string{"snappy", "zstd", "br"} {
			request := r.request("GET", "/", nil)
			request.Header.Set("Accept-Encoding", encoding)
			response, _ := c.expect(http.StatusOK, request)
			if got, left := response.Header.Get("Content-Encoding"), r.remaining(); got != "" || left != int64(920-80*i) {
				t.Errorf("asking for %s gave %q, and left %d", encoding, got, left)
			}
		}
	})
}

func TestAcceptEncodingIsKeptUnlessTheBodyIsMetered(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{roomy, `limits: [{name: a, algorithm: FixedWindow, limit: 9, window: 1h, responseCost: {header: X-Cost}}]`} {
		r := start(t, spec, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Accept-Encoding")) })
		request := r.request("GET", "/", nil)
		request.Header.Set("Accept-Encoding", "zstd, br")
		if _, got := newClient(t, 1).expect(http.StatusOK, request); got != "zstd, br" {
			t.Errorf("the upstream was asked for %q", got)
		}
	}
}

func TestACostlyEncodingIsChargedInFullOrNotDelivered(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r, account := startBounded(t, 16<<20, sayUsageInZstd)
		if c.expect(http.StatusOK, r.request("GET", "/", nil)); r.remaining() != 920 {
			t.Errorf("%d left, want 920", r.remaining())
		}
		r.waitForInFlight(0)
		others := account.Claim()
		others.Admit(8 << 20)
		response, _ := c.expect(http.StatusServiceUnavailable, r.request("GET", "/", nil))
		if response.Header.Get("Retry-After") != "1" || response.Header.Get("Content-Encoding") != "" {
			t.Errorf("refused with %v", response.Header)
		}
	})
}

func TestMemoryComesBackHoweverARequestEnds(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		r, account := startBounded(t, 16<<20, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if r.URL.Path != "/silent" {
				flush(w, "half")
			}
			if r.URL.Path != "/" {
				panic(http.ErrAbortHandler)
			}
		})
		for _, path := range []string{"/", "/silent", "/midway", "/"} {
			request := r.request("POST", path, io.MultiReader(strings.NewReader(strings.Repeat("a", 200_000))))
			request.Header.Set("Cookie", strings.Repeat("b", 50_000))
			_, _ = io.Copy(io.Discard, c.open(request).Body) // one is cut short
		}
		testenv.Eventually(t, patience, func() error {
			if c.CloseIdleConnections(); account.Held() != 0 {
				return fmt.Errorf("%d bytes are still held", account.Held())
			}
			return nil
		})
	})
}

func TestATargetThatItsNeighboursHaveCrowdedStillAnswers(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		memory, arrived, proceed := budget.New(16<<20), make(chan struct{}), make(chan struct{})
		r := startRoute(t, roomy, wire.Route{Upstream: serve(t, func(w http.ResponseWriter, r *http.Request) {
			close(arrived)
			<-proceed
			sayOK(w, r)
		})}, proxy.Options{Memory: memory})
		admitted := r.dial(plainGet)
		receive(t, arrived)
		own, neighbours := memory.Account("shop/orders").Claim(), memory.Account("shop/carts").Claim()
		if !own.Admit(11<<20) || !neighbours.Resize(4<<20) {
			t.Error("no room to set the scene")
		}
		c.expect(http.StatusServiceUnavailable, r.request("GET", "/", nil))
		close(proceed)
		admitted.expect(http.StatusOK)
	})
}
