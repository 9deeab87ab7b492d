//go:build gateways

package gateways

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	askQuota = "GET /v1/quota"
	// These are the customers in testdata/quota.yaml.
	asAcme, asGlobex = "X-Api-Key: test", "X-Api-Key: other"
)

func TestTheQuotaPathThroughEveryDoor(t *testing.T) {
	for _, d := range doors {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, d, read(t, "testdata/quota.yaml"))
			run := func(name string, test func(*testing.T, *site)) {
				t.Run(name, func(t *testing.T) { test(t, s) })
			}
			if !d.answers {
				run("passes it on and says so", passesTheQuotaPathOn)
				return
			}
			run("tells callers their own limits for free", tellsCallersTheirOwnLimits)
			run("lets a listed page read it", letsAPageReadTheQuota)
			run("bounds the rate", boundsLookUps)
			run("makes up nothing without Redis", func(t *testing.T, s *site) {
				s.redis.Stop(os.Kill)
				s.expect(t, with(askQuota, asAcme), http.StatusServiceUnavailable)
			})
		})
	}
}

// answered expects a 200 that is not the application's.
func (s *site) answered(t *testing.T, r request) response {
	t.Helper()
	got := s.send(t, r)
	if got.status != http.StatusOK || got.arrived {
		t.Fatalf("%q: got %d (arrived: %t) %s", r, got.status, got.arrived, got.body)
	}
	expectHeaders(t, got, map[string]string{"Content-Type": "application/json", "Cache-Control": "no-store", "X-RateLimit-Limit": ""})
	return got
}

func (s *site) expectQuota(t *testing.T, key string, limit, used int64) *wire.Allowance {
	t.Helper()
	got := s.answered(t, with(askQuota+"?fresh=1", key))
	var quotas wire.Quotas
	if err := json.Unmarshal([]byte(got.body), &quotas); err != nil || len(quotas.Limits) != 1 || quotas.Limits[0].Name != "own" {
		t.Fatalf("got %s, want only the caller's own limit", got.body)
	}
	own := quotas.Limits[0].Allowance
	if own.Limit != limit || own.Used != used || own.Remaining != limit-used || used > 0 && time.Until(own.ResetAt) < 50*time.Minute {
		t.Errorf("got %s, want %d of %d used for about an hour", got.body, used, limit)
	}
	return own
}

func tellsCallersTheirOwnLimits(t *testing.T, s *site) {
	for used := range int64(2) {
		s.expectQuota(t, asAcme, 2, used)
		s.expectQuota(t, asAcme, 2, used)
		s.expect(t, with("GET /orders", asAcme), 200)
	}
	s.expect(t, with("GET /orders", asAcme), 429)
	if spent := s.expectQuota(t, asAcme, 2, 2); !spent.BannedUntil.IsZero() {
		t.Errorf("one denial has banned the key until %s", spent.BannedUntil)
	}
	s.expect(t, with("POST /v1/quota", asAcme), 429)
	s.expect(t, with("GET /orders", asAcme), 429)
	if banned := s.expectQuota(t, asAcme, 2, 2); time.Until(banned.BannedUntil) < 50*time.Minute {
		t.Errorf("the ban ends at %s, want in about an hour", banned.BannedUntil)
	}
	s.expectQuota(t, asGlobex, 7, 0)
	s.expect(t, with(askQuota, "X-Api-Key: invented"), 401)
	s.expect(t, with(askQuota), 401)
	s.expect(t, with(askQuota, asAcme, asGlobex), 400)
	if s.skipsQuotaPath(t) {
		t.Error("the report says that the path is skipped")
	}
}

func letsAPageReadTheQuota(t *testing.T, s *site) {
	const origin, other, preflight = "Origin: " + listedOrigin, "Origin: https://other.example", "OPTIONS /v1/quota"
	const forGet = "Access-Control-Request-Method: GET"
	readable := map[string]string{"Access-Control-Allow-Origin": listedOrigin, "Vary": "Origin"}
	leave := s.answered(t, with(preflight, origin, forGet, "Access-Control-Request-Headers: x-api-key"))
	expectHeaders(t, leave, readable)
	expectListed(t, leave, "Access-Control-Allow-Headers", "X-Api-Key")
	expectHeaders(t, s.answered(t, with(askQuota, origin, asGlobex)), readable)
	expectHeaders(t, s.expect(t, with(askQuota, origin), 401), readable)

	expectHeaders(t, s.answered(t, with(askQuota, other, asGlobex)), map[string]string{"Access-Control-Allow-Origin": ""})
	s.expect(t, with(preflight, other, forGet), 401)
	s.expect(t, with(preflight, origin, "Access-Control-Request-Method: POST"), 200)
}

func boundsLookUps(t *testing.T, s *site) {
	for range 500 {
		if got := s.send(t, with(askQuota, asGlobex)); got.status != http.StatusOK {
			if got.status != http.StatusTooManyRequests || got.header.Get("Retry-After") != "1" || !strings.Contains(got.body, "too often") {
				t.Errorf("got %d %v %s", got.status, got.header, got.body)
			}
			s.expectQuota(t, asAcme, 2, 2)
			s.expect(t, with("GET /orders", asGlobex), 200)
			return
		}
	}
	t.Error("no look-up was refused")
}

func passesTheQuotaPathOn(t *testing.T, s *site) {
	for _, status := range []int{200, 200, 429} {
		s.expect(t, with(askQuota, asAcme), status)
	}
	testenv.Eventually(t, 30*time.Second, func() error {
		if !s.skipsQuotaPath(t) {
			return fmt.Errorf("the report lacks %s", wire.ProblemQuotaPathSkipped)
		}
		return nil
	})
}

func (s *site) skipsQuotaPath(t *testing.T) bool {
	t.Helper()
	return slices.ContainsFunc(s.enforcer.Report(t).Policies[0].Problems, func(p wire.Problem) bool { return p.Reason == wire.ProblemQuotaPathSkipped })
}
