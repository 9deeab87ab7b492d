package scenarios

import (
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

func TestAVendorGetsNoMoreCallsThanTheDailyCap(t *testing.T) {
	t.Parallel()
	now := awayFromMidnight(t, "America/Los_Angeles")
	var calls atomic.Int32
	vendor := httptest.NewUnstartedServer(nil)
	vendor.Config.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		if r.Host != vendor.Listener.Addr().String() || r.Header.Get("X-Forwarded-For") != "" || r.Header.Get("Authorization") != "Bearer ours" {
			t.Errorf("the vendor got the Host %s and %v", r.Host, r.Header)
		}
	})
	vendor.StartTLS()
	t.Cleanup(vendor.Close)
	roots := filepath.Join(t.TempDir(), "ca.crt")
	must(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: vendor.Certificate().Raw}), 0o600))
	d := deploy(t, setup{samples: []string{"third-party-cap.yaml"}, targets: []string{"geocoder"}, upstream: vendor.URL, env: []string{"SSL_CERT_FILE=" + roots}})
	geocode := call{target: "geocoder", path: "/geocode?q=Lisbon", header: http.Header{"Authorization": {"Bearer ours"}}}

	got := d.flood(1100, func(int) call { return geocode })
	if want := map[int]int{http.StatusOK: 1000, http.StatusTooManyRequests: 100}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	expectRetryAt(t, d.expect(http.StatusTooManyRequests, geocode), time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, now.Location()))

	d.redis.Stop(os.Kill)
	time.Sleep(denialMemory)
	d.expect(http.StatusServiceUnavailable, geocode)
	if calls.Load() != 1000 {
		t.Errorf("the vendor got %d calls", calls.Load())
	}
}
