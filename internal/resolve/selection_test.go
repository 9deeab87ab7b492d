package resolve_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/topology"
	"github.com/headgate-dev/headgate/internal/wire"
)

func selectEverything(t *testing.T) (first step) {
	check(t, yaml.UnmarshalStrict([]byte(`{enforcers: {headgate-system/shared: {allowedNamespaces: {from: All}}}, namespaces: {shop: {}},
  services: {shop/zoo: {spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}},
  clusterPolicies: {/cap: {type: Ceiling, countPer: Target, namespaceSelector: {}, targetSelectors: [{kind: Service}, {kind: HTTPRoute}]}}}`), &first))
	return first
}

func TestNewServicesCrowdNoOlderOneOutOfAPolicy(t *testing.T) {
	c, flood := newCluster(), step{Services: map[string]*corev1.Service{}}
	c.apply(selectEverything(t))
	for i := range 6000 {
		flood.Services[fmt.Sprint("a/svc-", i)] = &corev1.Service{Spec: corev1.ServiceSpec{
			Selector: map[string]string{strings.Repeat("k", 63): strings.Repeat("v", 63)}, Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http")}},
		}}
	}
	binding := c.apply(flood).Bindings[resolve.Key("", "cap")]
	backends := binding.InForce.Decode().Backends
	if size := len(binding.InForce.Document); size > wire.MaxPolicySize || len(backends) < 4000 || backends[0].Service != "zoo" || binding.Missing.Reason != v1alpha1.ReasonTooManyTargets {
		t.Errorf("%d bytes hold %d Services, first %q, and the reason is %s", size, len(backends), backends[0].Service, binding.Missing.Reason)
	}
}

func TestRoutesThatCannotBeReadStayLimited(t *testing.T) {
	c := newCluster()
	c.Topology = gateways()
	c.apply(selectEverything(t))
	for _, test := range []struct {
		reason string
		routes int
	}{{v1alpha1.ReasonMissingPermission, 6}, {v1alpha1.ReasonGatewayAPIMissing, 0}} {
		c.Topology = &topology.Topology{Unknown: map[string]topology.Unknown{"HTTPRoute": {Reason: test.reason}}}
		binding := c.apply(step{}).Bindings[resolve.Key("", "cap")]
		if got := binding.InForce.Decode(); len(got.Routes) != test.routes || len(got.Backends) != 1 || (binding.Missing != nil) != (test.routes > 0) {
			t.Errorf("%s: %d routes, %d Services, and missing is %v", test.reason, len(got.Routes), len(got.Backends), binding.Missing)
		}
	}
}

func (c *cluster) applyText(t *testing.T, text string) *resolve.Resolution {
	t.Helper()
	var s step
	check(t, yaml.UnmarshalStrict([]byte(text), &s))
	return c.apply(s)
}

func TestOneTeamsRoutesCrowdNoOtherTeamOutOfAPolicy(t *testing.T) {
	for _, kind := range []string{"HTTPRoute", "Gateway"} {
		c := newCluster()
		c.Topology = gateways()
		edge := c.Topology.Gateways[topology.NewTarget("Gateway", "shop", "edge")]
		for i := range 5000 {
			target := topology.NewTarget("HTTPRoute", "a", fmt.Sprint(strings.Repeat("r", 240), i))
			c.Topology.Routes[target] = &topology.Route{Target: target, Parents: []topology.Parent{{Target: edge.Target, Accepted: true}}}
			edge.Routes = slices.Insert(edge.Routes, i, target)
		}
		first := selectEverything(t)
		first.Namespaces["a"], first.ClusterPolicies["/cap"].TargetSelectors[1].Kind = nil, kind
		binding := c.apply(first).Bindings[resolve.Key("", "cap")]
		got := binding.InForce.Decode()
		kept := slices.ContainsFunc(got.Routes, func(route wire.Target) bool { return route.Name == "plain" })
		told := slices.ContainsFunc(binding.Anchors, func(a resolve.Anchor) bool {
			return strings.Contains(fmt.Sprint(a.Refusal, a.Obstacle), "has no room")
		})
		if size := len(binding.InForce.Document); size > wire.MaxPolicySize || len(got.Routes) < 2000 || len(got.Backends) != 1 || !kept || !told {
			t.Errorf("selecting %s: %d bytes hold %d routes and %d Services; the other team's route is kept: %t; the loss is told: %t",
				kind, size, len(got.Routes), len(got.Backends), kept, told)
		}
	}
}

func TestAMoveToAClosedEnforcerLiftsNoCeiling(t *testing.T) {
	c := newCluster()
	c.apply(selectEverything(t))
	binding := c.applyText(t, `{enforcers: {headgate-system/edge: {}}, clusterPolicies: {/cap: {
  type: Ceiling, countPer: Target, namespaceSelector: {}, targetSelectors: [{kind: Service}], enforcerRef: {name: edge}}}}`).Bindings[resolve.Key("", "cap")]
	if binding.Refusal == nil || binding.Refusal.Reason != v1alpha1.ReasonNotAllowed || binding.InForce.Enforcer.Name != "shared" || len(binding.InForce.Decode().Backends) != 1 {
		t.Errorf("the edit is refused with %v, and %s runs %s", binding.Refusal, binding.InForce.Enforcer, binding.InForce.Document)
	}
	binding = c.applyText(t, `enforcers: {headgate-system/edge: {allowedNamespaces: {from: All}}}`).Bindings[resolve.Key("", "cap")]
	if binding.Refusal != nil || binding.InForce.Enforcer.Name != "edge" {
		t.Errorf("once that is open, the edit is refused with %v, and %s runs it", binding.Refusal, binding.InForce.Enforcer)
	}
}

func TestANamedRouteThatCannotBeReadVoidsNoSelectedService(t *testing.T) {
	c := newCluster()
	c.Topology = gateways()
	c.apply(selectEverything(t))
	c.applyText(t, `policies: {shop/mixed: {countPer: Target, targetRefs: [{kind: HTTPRoute, name: plain}], targetSelectors: [{kind: Service}]}}`)
	c.Topology = &topology.Topology{Unknown: map[string]topology.Unknown{"HTTPRoute": {Reason: v1alpha1.ReasonMissingPermission}}}
	binding := c.apply(step{}).Bindings[resolve.Key("shop", "mixed")]
	if len(binding.Backends) != 1 || len(binding.InForce.Decode().Targets) != 1 || binding.Selection.Unseen == nil {
		t.Errorf("%d Services get sidecars under %s", len(binding.Backends), binding.InForce.Document)
	}
}

func TestAnEditedRecordIsNoLastGoodVersion(t *testing.T) {
	c := newCluster()
	c.apply(selectEverything(t))
	bindings := c.applyText(t, `policies: {shop/mine: {integration: InPlace, targetRefs: [{name: zoo}]}}`).Bindings
	mine, ceiling := bindings[resolve.Key("shop", "mine")].InForce, bindings[resolve.Key("", "cap")].InForce
	for name, test := range map[string]struct {
		version *resolve.Version
		edit    func(*resolve.Record)
		read    bool
	}{
		"a team's":                  {mine, func(*resolve.Record) {}, true},
		"a ceiling's":               {ceiling, func(*resolve.Record) {}, true},
		"a team's as a ceiling":     {mine, func(r *resolve.Record) { r.Scope = ceiling.Scope }, false},
		"a ceiling's without scope": {ceiling, func(r *resolve.Record) { r.Scope = nil }, false},
		"one with no real name":     {mine, func(r *resolve.Record) { r.ConsumersFrom = "a/b" }, false},
		"one with a further target": {mine, func(r *resolve.Record) { r.TargetRefs = slices.Repeat(r.TargetRefs, 2) }, false},
	} {
		record := test.version.Record
		test.edit(&record)
		text, err := json.Marshal(record)
		check(t, err)
		got := resolve.ReadVersion(&corev1.ConfigMap{Data: map[string]string{wire.PolicyKey: test.version.Document}, ObjectMeta: metav1.ObjectMeta{
			Name: names.Policy("own", record.Policy()), Labels: map[string]string{wire.EnforcerLabel: "own"}, Annotations: map[string]string{wire.RecordAnnotation: string(text)},
		}})
		if (got != nil) != test.read {
			t.Errorf("%s is read: %t", name, got != nil)
		}
	}
}
