package status

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestFullRedisNamesThePoliciesWithTheMostKeysButNoOtherTenants(t *testing.T) {
	full := func(keys ...wire.PolicyKeys) *wire.Report {
		return &wire.Report{Store: wire.StoreHealth{State: wire.StoreFull, Message: "OOM", MostKeys: keys}}
	}
	first := full(wire.PolicyKeys{Policy: "shop/api", Keys: 50_012}, wire.PolicyKeys{Policy: "shop-two/login", Keys: 40_000})
	second := full(wire.PolicyKeys{Policy: "shop-two/login", Keys: 41_345})
	for i := range 4 {
		second.Store.MostKeys = append(second.Store.MostKeys, wire.PolicyKeys{Policy: fmt.Sprint("shop/small-", i), Keys: int64(9 - i)})
	}
	view, enforcer := observe.Merge(2, first, second), &v1alpha1.RateLimitEnforcer{}
	const own = "shop/api (about 50000), shop/small-0 (about 9), shop/small-1 (about 8), shop/small-2 (about 7)"

	_, issues := Enforcer(EnforcerFacts{Enforcer: enforcer, View: view, Deployment: &appsv1.Deployment{}}, time.Now())
	if want := "made by shop-two/login (about 81000), " + own; !strings.HasSuffix(issues[0].Message, want) {
		t.Errorf("the enforcer says %q, want it to end in %q", issues[0].Message, want)
	}
	status, issues := Policy(PolicyFacts{
		Policy: &v1alpha1.RateLimitPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "api"}}, Enforcer: enforcer, View: view,
		Binding: &resolve.Binding{InForce: &resolve.Version{Record: resolve.Record{Namespace: "shop", Name: "api"}}},
	}, time.Now())
	want := "made by a policy of another namespace (about 81000), " + own
	if !strings.HasSuffix(issues[0].Message, want) || strings.Contains(fmt.Sprint(status), "shop-two") {
		t.Errorf("the policy says %+v, want %q", status.Conditions, want)
	}
}
