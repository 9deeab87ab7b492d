package controller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

func onRoute(name string, limit int) string {
	return fmt.Sprintf("targetRefs: [{kind: HTTPRoute, name: %s}], %s", name, perHour(limit))
}

// It has a cluster of its own, which starts without the Gateway API.
func TestRoutesAndGateways(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	system, infra, shop := c.system(t), c.newNamespace(t), c.newNamespace(t)
	edge := infra.key("edge")
	shop.policy("orders", "%s", onRoute("orders", 2))
	shop.policyIs("orders", "Accepted=False/GatewayAPIMissing", "HTTPRoute")
	system.installGatewayAPI()
	shop.policyIs("orders", "Accepted=False/TargetNotFound", `HTTPRoute "orders"`)
	shop.ancestorIs("orders", "orders", "Accepted=False/TargetNotFound")
	infra.gateway("edge", "envoy")
	shop.route("orders", edge, metav1.ConditionTrue)
	shop.policyIs("orders", "Ready=False/NoReadyPods", "headgate-system/shared")
	shop.attached() // a gateway that fails closed would find no pod
	pod := system.startPod("shared")
	shop.policyIs("orders", "Ready=True")
	shop.ancestorIs("orders", "edge", "Programmed=True/Programmed")
	if owners := shop.attached("HTTPRoute/orders").GetOwnerReferences(); len(owners) != 1 || owners[0].Name != "orders" {
		t.Errorf("the extension policy belongs to %v", owners)
	}
	system.must(c.Client.Get(system.ctx, system.key("headgate-shared."+shop.name), system.object("ReferenceGrant", "")))

	step := func(name string, test func(t *testing.T, n *namespace)) {
		t.Run(name, func(t *testing.T) { test(t, c.newNamespace(t)) })
	}

	step("the shared enforcer keeps tenants apart", func(t *testing.T, _ *namespace) {
		shop, system := shop.in(t), system.in(t)
		if got := shop.ask(pod, "orders", "guess", 1) + shop.ask(pod, "orders", system.sharedToken(), 3); got != "[401][200 200 429]" {
			t.Errorf("got %s", got)
		}
		rules := await[networkingv1.NetworkPolicy](system, "headgate-shared").Spec.Ingress
		if got := fmt.Sprint(rules[1].Ports[0].Port, rules[1].From[0].NamespaceSelector.MatchExpressions[0].Values); got != "8082 [envoy-gateway-system]" {
			t.Errorf("the NetworkPolicy admits %s", got)
		}
	})
	step("it opens no port that an administrator has closed", func(t *testing.T, _ *namespace) {
		system := system.in(t)
		closed := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: system.name, Name: "deny"}}
		system.must(system.Client.Create(system.ctx, closed))
		await(system, "headgate-shared", func(p *networkingv1.NetworkPolicy) bool {
			rules := p.Spec.Ingress
			return len(rules) == 2 && rules[0].Ports[0].Port.IntVal == 8082 &&
				rules[1].Ports[0].Port.IntVal == 8083 && rules[1].From[0].PodSelector.MatchLabels["headgate.dev/sidecar"] == "true"
		})
		system.must(system.Client.Delete(system.ctx, closed))
		await(system, "headgate-shared", func(p *networkingv1.NetworkPolicy) bool { return len(p.Spec.Ingress[0].From) == 0 })
	})
	step("a Gateway's policy covers the routes that it accepts, in any namespace", func(t *testing.T, n *namespace) {
		team := c.newNamespace(t)
		n.gateway("own", "envoy")
		team.route("first", n.key("own"), metav1.ConditionTrue)
		n.policy("all", "targetRefs: [{kind: Gateway, name: own}], %s", perHour(3))
		n.policyIs("all", "Ready=True")
		before := n.attached("Gateway/own").GetGeneration()
		team.route("refused", n.key("own"), metav1.ConditionFalse)
		team.route("second", n.key("own"), metav1.ConditionTrue)
		team.policy("second", "%s", onRoute("second", 1))
		team.policyIs("second", "Ready=True")
		n.settle()
		token := system.in(t).sharedToken()
		if got := team.ask(pod, "refused", token, 1) + team.ask(pod, "second", token, 3) + team.ask(pod, "first", token, 3); got != "[404][200 429 429][200 200 429]" {
			t.Errorf("got %s", got)
		}
		if after := n.attached("Gateway/own").GetGeneration(); after != before {
			t.Error("a new route changed the Gateway's extension policy")
		}

		team.enforcer("mine", "")
		team.policy("first", "%s, enforcerRef: {name: mine}", onRoute("first", 1))
		team.policyIs("first", "Accepted=False/Conflicted", `"all"`, "headgate-system/shared")
		n.delete(v1alpha1.PolicyKind, "all")
		n.attached()
		team.policyIs("first", "Accepted=True")
		await(team, "headgate-mine", func(s *corev1.Service) bool { return len(s.Spec.Ports) == 3 && s.Spec.Ports[2].Port == 8082 })
		team.consistently(absent[networkingv1.NetworkPolicy](team, "headgate-mine"))
	})
	step("each obstacle has its own reason", func(t *testing.T, n *namespace) {
		n.apply("GatewayClass", "other", "spec: {controllerName: example.com/gateway}")
		n.gateway("other", "other")
		n.gateway("apart", "envoy")
		n.apply("Service", "proxies", `{metadata: {name: proxies, namespace: %[1]s, labels: {gateway.envoyproxy.io/owning-gateway-name: apart, gateway.envoyproxy.io/owning-gateway-namespace: %[1]s}}, spec: {ports: [{port: 80}]}}`, n.name)
		n.route("good", edge, metav1.ConditionTrue)
		n.route("refused", edge, metav1.ConditionFalse)
		n.route("lost", n.key("gone"), metav1.ConditionUnknown)
		n.route("other", n.key("other"), metav1.ConditionTrue)
		n.route("apart", n.key("apart"), metav1.ConditionTrue)
		for route, want := range map[string][]string{
			"good, sectionName: cart": {"SectionNotFound", `"cart"`, "checkout"},
			"refused":                 {"RouteNotAccepted", "as the test says"},
			"lost":                    {"RouteNotAccepted", "does not exist"},
			"other":                   {"UnsupportedGateway", "example.com/gateway", "front Service"},
			"apart":                   {"GatewayNotAdmitted", n.name, "--gateway-namespaces"},
		} {
			name, _, _ := strings.Cut(route, ",")
			n.policy(name, "%s", onRoute(route, 1))
			n.policyIs(name, "Ready=False/"+want[0], want[1:]...)
		}
		n.apply("Gateway", "db", "spec: {gatewayClassName: envoy, listeners: [{name: http, port: 80, protocol: HTTP}, {name: sql, port: 5432, protocol: TCP}]}")
		n.policy("sql", "targetRefs: [{kind: Gateway, name: db, sectionName: sql}], %s", perHour(1))
		n.policyIs("sql", "Ready=False/UnsupportedGateway", `listener "sql"`, "HTTP or HTTPS")
		n.attached("HTTPRoute/refused") // so that it is limited from the moment that it is accepted
		n.route("refused", edge, metav1.ConditionTrue)
		n.policyIs("refused", "Ready=True")
	})
	step("it withdraws for the user's extension, and returns", func(t *testing.T, n *namespace) {
		n.route("a", edge, metav1.ConditionTrue)
		n.route("b", edge, metav1.ConditionTrue)
		n.policy("both", "targetRefs: [{kind: HTTPRoute, name: a}, {kind: HTTPRoute, name: b}], %s", perHour(1))
		n.policyIs("both", "Ready=True")
		const theirs = "spec: {targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: a}], %s}"
		n.apply(extensionKind, "waf", theirs, "lua: []")
		n.attached("HTTPRoute/b")
		message := meta.FindStatusCondition(n.policyIs("both", "Ready=False/ExtensionConflict", n.name+"/a", "waf").Status.Conditions, "Ready").Message
		n.ancestorIs("both", "edge", "Programmed=True/PartiallyProgrammed")
		n.apply(extensionKind, "waf", theirs, "extProc: ["+message[strings.Index(message, "{"):]+"]")
		n.policyIs("both", "Ready=True")
		n.attached("HTTPRoute/b")
		n.delete(extensionKind, "waf")
		n.attached("HTTPRoute/a", "HTTPRoute/b")
	})
	step("another controller's ancestors stay, even if it writes while the manager does", func(t *testing.T, _ *namespace) {
		shop := shop.in(t)
		theirs := c.calls.overtake("PATCH /apis/headgate.dev/v1alpha1/namespaces/"+shop.name+"/ratelimitpolicies/orders/status", func() error {
			return c.Client.Status().Patch(shop.ctx, shop.object(v1alpha1.PolicyKind, "orders"), client.RawPatch(types.JSONPatchType, []byte(`[{"op": "add", "path": "/status/ancestors/0",
				"value": {"ancestorRef": {"name": "theirs"}, "controllerName": "example.com/other", "conditions": [{"type": "Accepted", "status": "True", "reason": "A", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}]`)))
		})
		shop.policy("orders", "%s", onRoute("orders", 3))
		ancestors := shop.policyIs("orders", "Ready=True").Status.Ancestors
		shop.must(<-theirs)
		if len(ancestors) != 2 {
			t.Errorf("got %+v", ancestors)
		}
	})
	step("a restart changes nothing, even without the right to read routes", func(t *testing.T, _ *namespace) {
		shop, system := shop.in(t), system.in(t)
		shop.settle()
		before := shop.attached("HTTPRoute/orders").GetGeneration()
		var role rbacv1.ClusterRole
		shop.must(c.Client.Get(shop.ctx, client.ObjectKey{Name: "headgate-manager"}, &role))
		rules := slices.Clone(role.Rules)
		role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "httproutes") })
		c.withoutManager(func() { shop.must(c.Client.Update(shop.ctx, &role)) })
		shop.policyIs("orders", "Ready=False/MissingPermission", "HTTPRoute", "stays in force")
		if got := shop.ask(pod, "orders", system.sharedToken(), 2); got != "[200 429]" {
			t.Errorf("got %s", got)
		}
		role.Rules = rules
		shop.must(c.Client.Update(shop.ctx, &role))
		shop.policyIs("orders", "Ready=True")
		if after := shop.attached("HTTPRoute/orders").GetGeneration(); after != before {
			t.Errorf("the extension policy went from generation %d to %d", before, after)
		}
	})
	step("what a stopped manager left behind is swept", func(t *testing.T, _ *namespace) {
		shop := shop.in(t)
		c.withoutManager(func() { shop.policy("orders", "targetRefs: [{name: orders}], integration: Check, %s", perHour(1)) })
		shop.attached()
		await(shop, "orders", func(p *v1alpha1.RateLimitPolicy) bool { return len(p.Status.Ancestors) == 1 }) // the other controller's
	})
}

func TestASharedEnforcerThatSomeoneWroteIsNotOpenedUp(t *testing.T) {
	n := newNamespace(t)
	system := n.system(t)
	system.enforcer("shared", "")
	t.Cleanup(func() { system.delete(v1alpha1.EnforcerKind, "shared") })
	n.policy("orders", "%s", onRoute("orders", 1))
	n.policyIs("orders", "Accepted=False/NotAllowed", "headgate-system/shared")
}
