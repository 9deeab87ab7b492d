package proxy_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/source"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestAStoredPolicyIsEnforcedWhateverItsExpressionsCompileTo(t *testing.T) {
	t.Parallel()
	r := start(t, roomy, sayOK)
	snapshot, err := source.Parse("policy.yaml", strings.NewReader(`
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: shop}
spec: {targetRefs: [{name: orders}], `+once+`}`))
	must(t, err)
	// An earlier manager had no bound, and may have stored this.
	snapshot.Policies[0].Policy.Exempt = []wire.Match{{PathRegex: "/(?:" + strings.Repeat("a", 600) + "){1000}"}}
	r.engine.Load(snapshot)
	c := newClient(t, 1)
	c.expect(http.StatusOK, r.request("GET", "/", nil))
	c.expect(http.StatusTooManyRequests, r.request("GET", "/", nil))
}
