package status

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestReadyAndDegradedFollowThePods(t *testing.T) {
	running := func(hash string, change func(*wire.Report)) *wire.Report {
		report := &wire.Report{Store: wire.StoreHealth{State: wire.StoreOK}, Policies: []wire.PolicyReport{{Policy: "shop/api", Hash: hash}}}
		if change != nil {
			change(report)
		}
		return report
	}
	store := func(state wire.StoreState) func(*wire.Report) { return func(r *wire.Report) { r.Store.State = state } }
	fault := func(source string) func(*wire.Report) {
		return func(r *wire.Report) {
			r.Faults = []wire.Fault{{Source: source, Message: strings.Repeat("long ", 9000)}}
		}
	}
	notHTTP := func(target string) func(*wire.Report) {
		return func(r *wire.Report) {
			r.Routes = []wire.RouteReport{{Route: wire.Route{Target: target}, Problems: []wire.Problem{{Reason: wire.ProblemNotHTTP}}}}
		}
	}
	for name, test := range map[string]struct {
		second          *wire.Report
		wasReady        bool
		ready, degraded string
	}{
		"both run it":                  {running("new", nil), false, "Ready", "AsExpected"},
		"one lags":                     {running("old", nil), true, "Pending", "AsExpected"},
		"one cannot load it":           {running("old", fault("shop/api")), true, "LoadFailed", "LoadFailed"},
		"another tenant's fault":       {running("new", fault("bank/api")), true, "Ready", "AsExpected"},
		"Redis has yet to answer":      {running("new", store(wire.StoreDown)), false, "StoreDown", "StoreDown"},
		"a pod is connecting to Redis": {running("new", store(wire.StoreConnecting)), false, "Pending", "AsExpected"},
		"a later pod is connecting":    {running("new", store(wire.StoreConnecting)), true, "Ready", "AsExpected"},
		"Redis goes down later":        {running("new", store(wire.StoreDown)), true, "Ready", "StoreDown"},
		"Redis is full":                {running("new", store(wire.StoreFull)), true, "Ready", "StoreFull"},
		"its route is not HTTP":        {running("new", notHTTP("shop/web")), true, "Ready", "NotHTTP"},
		"another's route is not HTTP":  {running("new", notHTTP("shop/db")), true, "Ready", "AsExpected"},
	} {
		t.Run(name, func(t *testing.T) {
			policy := &v1alpha1.RateLimitPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "api"}}
			if test.wasReady {
				policy.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
			}
			status, _ := Policy(PolicyFacts{
				Policy: policy, Enforcer: &v1alpha1.RateLimitEnforcer{}, View: observe.Merge(2, running("new", nil), test.second),
				Binding: &resolve.Binding{
					InForce: &resolve.Version{Record: resolve.Record{Namespace: "shop", Name: "api", Hash: "new"}},
					Fronts:  []*resolve.Front{{Target: resolve.ServiceTarget("shop", "web")}},
				},
			}, time.Now())
			ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
			degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded)
			if ready.Reason != test.ready || degraded.Reason != test.degraded || len(degraded.Message) > maxMessage {
				t.Errorf("Ready is %s and Degraded %s with %d bytes, want %s and %s", ready.Reason, degraded.Reason, len(degraded.Message), test.ready, test.degraded)
			}
		})
	}
}
