//go:build upgrade

package upgrade

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// A sidecar keeps its image until its pod is replaced, long after the enforcer has been.
func TestASidecarAsksAnEnforcerOfTheOtherRelease(t *testing.T) {
	previous.bothWays(t, func(t *testing.T, from, to release) {
		policy := filepath.Join(t.TempDir(), "policy.yaml")
		must(t, os.WriteFile(policy, []byte(`{apiVersion: headgate.dev/v1alpha1, kind: RateLimitPolicy, metadata: {name: orders, namespace: shop},
  spec: {integration: InPlace, targetRefs: [{name: orders}], limits: [{name: a, algorithm: FixedWindow, limit: 2, window: 300d}]}}`), 0o600))
		e := to.startEnforcer(t, startRedis(t, previous.commit), "--policies", policy, "--sidecar-addr", "127.0.0.1:0")
		app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) }))
		defer app.Close()
		route := wire.SidecarRoute{Forward: testenv.Port(app.Listener.Addr().String()), Enforcer: e.SidecarAddr, Target: "shop/orders", DenyWhenUnreachable: true}
		sidecar := testenv.StartSidecarBinary(t, from.binary(t, "sidecar"), wire.Sidecar{Ports: []wire.SidecarRoute{route}})
		for _, want := range []string{"201 with 1 left", "201 with 0 left", "429 with 0 left"} {
			response, err := http.Get("http://" + sidecar.Addrs[0])
			must(t, err)
			response.Body.Close()
			if got := fmt.Sprintf("%d with %s left", response.StatusCode, response.Header.Get("X-RateLimit-Remaining")); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}
