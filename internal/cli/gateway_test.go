package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/cli/simulate"
)

const (
	ordersRoute   = "{kind: HTTPRoute, name: orders}"
	checkoutRule  = "{kind: HTTPRoute, name: orders, sectionName: checkout}"
	publicGateway = "{kind: Gateway, name: public}"
	perUser       = "limits: [{name: per-user, algorithm: FixedWindow, limit: 1, window: 1m, key: [{from: JWTClaim, name: sub}]}]"
	atOnce        = "limits: [{name: a, algorithm: Concurrency, limit: 1}]"
)

// policyOn is manifest for any NAMESPACE/NAME and targets.
func policyOn(id, targets, spec string) string {
	namespace, name, _ := strings.Cut(id, "/")
	return strings.NewReplacer("namespace: shop", "namespace: "+namespace, "[{name: orders}]", "["+targets+"]").Replace(manifest(name, spec))
}

func sharedEnforcer(namespace, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: headgate.dev/v1alpha1, kind: RateLimitEnforcer, metadata: {name: shared, namespace: %s}, spec: {%s}}\n", namespace, spec)
}

func explain(t *testing.T, content string, args ...string) result {
	t.Helper()
	return runWith(t, content, append([]string{"kubectl-headgate", "explain", "-f", "-"}, args...)...)
}

func TestTargetsOfDifferentKindsDoNotMeet(t *testing.T) {
	files := manifest("service", oneLimit) + policyOn("shop/http", ordersRoute, oneLimit) +
		policyOn("shop/grpc", "{kind: GRPCRoute, name: orders}", "enforcerRef: {name: default}, "+oneLimit)
	validate(t, files).expect(0, "3 policies are valid").without("note", "warning")
	for _, name := range []string{"service", "http", "grpc"} {
		explain(t, files, name).expect(0).without("also limits")
	}
	validate(t, files+policyOn("shop/other", ordersRoute, "enforcerRef: {name: default}, "+oneLimit)).expect(exitInvalid, "shop/other", "headgate-system/shared")
}

func TestExplainNamesRulesListenersAndWhatFilesCannotTell(t *testing.T) {
	files := policyOn("shop/route", ordersRoute, oneLimit) + policyOn("shop/checkout", checkoutRule, oneLimit) +
		policyOn("shop/search", "{kind: HTTPRoute, name: orders, sectionName: search}", oneLimit) + policyOn("other/route", ordersRoute, oneLimit) +
		policyOn("edge/all", publicGateway, oneLimit) + policyOn("edge/tls", "{kind: Gateway, name: public, sectionName: https}", oneLimit)
	explain(t, files, "checkout").expect(0, "Target: rule checkout of HTTPRoute shop/orders", "policy shop/route also limits rule checkout of HTTPRoute shop/orders",
		"policy edge/all also limits the route if that is attached to Gateway edge/public", "requires a cluster").without("shop/search", "other/route")
	explain(t, files, "all").expect(0, "policy edge/tls also limits listener https of Gateway edge/public", "the request's route apply too").without("shop/")
	explain(t, policyOn("shop/route", ordersRoute, oneLimit)).expect(0, "requires a cluster")
	explain(t, manifest("service", oneLimit)).expect(0).without("Target", "Note")
}

func TestExplainTakesClaimsAsTheGatewayVerifiedThem(t *testing.T) {
	policy := policyOn("shop/a", ordersRoute, perUser)
	explain(t, policy, "--claim", "sub=user-17").expect(0, "per-user user-17", "taken as verified by the gateway,")
	explain(t, policy, "-H", "Authorization: Bearer a.b.c").expect(0, "no claims are used", "give them with --claim")
	explain(t, policyOn("shop/a", ordersRoute, "jwtProvider: staff, "+perUser), "--claim", "sub=u").expect(0, `JWT provider "staff"`)
	explain(t, policyOn("shop/a", ordersRoute, oneLimit), "--claim", "sub=u").expect(0).without("claims")
}

func TestExplainsNotesFitTheIntegration(t *testing.T) {
	explain(t, policyOn("shop/a", ordersRoute, atOnce), "--attribute", "a=b").expect(0, "Traefik skips", "sends no attributes").without("middleware", "Proxy")
	explain(t, policyOn("shop/a", ordersRoute, oneLimit)).expect(0).without("Traefik", "attributes", "LeakyBucket")
	explain(t, manifest("a", "integration: Check, "+atOnce), "--attribute", "a=b").expect(0, "middleware").without("Traefik", "attributes")
}

func TestValidateHoldsAJWKSURIAgainstTheSharedEnforcer(t *testing.T) {
	const open = "allowedNamespaces: {from: All}"
	const jwt = "jwt: {issuer: 'https://id.example.com', audiences: [shop], jwksURI: 'https://id.example.com/keys'}, "
	policy := policyOn("shop/a", ordersRoute, jwt+perUser)
	validate(t, policy).expect(0, "warning:", "spec.jwt.jwksURI", `"id.example.com" in the jwksHosts of RateLimitEnforcer headgate-system/shared`)
	validate(t, policy+sharedEnforcer("headgate-system", open)).expect(exitInvalid, "spec.jwt.jwksURI", "fetches no keys")
	validate(t, policy+sharedEnforcer("headgate-system", open+", jwksHosts: [id.example.com]")).expect(0).without("jwksHosts")
	validate(t, policy+sharedEnforcer("headgate-system", "jwksHosts: [id.example.com]")).expect(exitInvalid, `leave out "shop"`)
	validate(t, policyOn("headgate-system/a", ordersRoute, jwt+perUser)).expect(0).without("jwksHosts")

	elsewhere := writeFile(t, "a.yaml", policy+sharedEnforcer("platform", open))
	run(t, "validate", "-f", elsewhere).expect(0, "warning:", "give --manager-namespace platform")
	run(t, "validate", "-f", elsewhere, "--manager-namespace", "platform").expect(exitInvalid, "the enforcer platform/shared fetches no keys")
	run(t, "validate", "-f", elsewhere, "--manager-namespace", "").expect(exitUsage, "--manager-namespace takes")
}

// gatewayLog has a request of one client for each route's name, a millisecond apart. An empty name is a request that no route took.
func gatewayLog(t *testing.T, routes ...string) string {
	var log strings.Builder
	for i, route := range routes {
		name := "null"
		if route != "" {
			name = `"` + route + `"`
		}
		fmt.Fprintf(&log, `{"start_time":%q,"method":"GET","x-envoy-origin-path":"/","response_code":200,"duration":3,`+
			`"downstream_remote_address":"203.0.113.7:4100","route_name":%s,"user":"u%d"}`+"\n",
			time.Date(2026, 12, 25, 10, 0, 0, (i+1)*1e6, time.UTC).Format(time.RFC3339Nano), name, i%2)
	}
	return writeFile(t, "envoy.log", log.String())
}

func replay(t *testing.T, policy, log string, args ...string) result {
	t.Helper()
	return runWith(t, policy, append([]string{"kubectl-headgate", "simulate", "-f", "-", log}, args...)...)
}

const loggedOrders = "httproute/shop/orders/rule/0/match/0/shop_example_com"

func TestSimulateReplaysOnlyTheRequestsOfAPolicysRoutes(t *testing.T) {
	log := gatewayLog(t, "", loggedOrders, loggedOrders, "httproute/shop/orders/rule/1/match/0/*", "grpcroute/shop/orders/rule/0/match/0/*",
		"httproute/other/orders/rule/0/match/0/*", "httproute/shop/orders-v2/rule/0/match/0/*")
	route := policyOn("shop/a", ordersRoute, oneLimit)
	replay(t, route, log).expect(0, "Replayed 3 requests", "Left out 4 requests that came by another route", "Would deny 2 (66.7%)").without("Note")
	replay(t, policyOn("shop/a", "{kind: GRPCRoute, name: orders}", oneLimit), log).expect(0, "Replayed 1 request ")
	replay(t, policyOn("shop/a", checkoutRule, oneLimit), log).expect(0, "Replayed 3 requests", "other rules count as rule checkout of HTTPRoute shop/orders")
	replay(t, policyOn("edge/a", publicGateway, oneLimit), log).expect(0, "Replayed 6 requests", "taken to have come by Gateway edge/public")
	replay(t, manifest("a", oneLimit), log).expect(0, "Replayed 7 requests").without("route")
	replay(t, policyOn("default/a", ordersRoute, oneLimit), log).expect(exitInvalid, "none of the log's 7 requests came by HTTPRoute default/orders")

	var report simulate.Report
	replay(t, route, log, "--compare", writeFile(t, "b.yaml", policyOn("edge/a", publicGateway, oneLimit)), "-o", "json").
		expect(0, "it allows 3 requests that only the other").decode(&report)
	if report.Requests != 6 || report.OtherRoutes != 1 || report.Policies[0].Allowed != 4 || *report.Comparison != (simulate.Comparison{Both: 2, OnlySecond: 3}) {
		t.Errorf("got %+v, %+v and %+v", report, report.Policies[0], report.Comparison)
	}
}

func TestSimulateSaysWhenALogNamesNoRoutes(t *testing.T) {
	route := policyOn("shop/a", ordersRoute, oneLimit)
	for _, log := range []string{"testdata/access.log", gatewayLog(t, "default", "")} {
		replay(t, route, log).expect(0, "every request is taken to have come by HTTPRoute shop/orders", "--field route=NAME").without("another route")
	}
	line := `203.0.113.7 - - [25/Dec/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 1 "-" "-" `
	text := writeFile(t, "text.log", line+loggedOrders+"\n"+line+"-\n")
	replay(t, route, text, "--field", "route=10").expect(0, "Replayed 1 request ", "Left out 1 request ")
}

func TestSimulateTakesLoggedClaimsAsTheGatewayVerifiedThem(t *testing.T) {
	policy, log := policyOn("shop/a", ordersRoute, perUser), gatewayLog(t, loggedOrders, loggedOrders, loggedOrders)
	replay(t, policy, log, "--field", "claim.sub=user").expect(0, "Would deny 1 ", "taken as verified by the gateway")
	replay(t, policy, log).expect(exitInvalid, "--field claim.sub=NAME").without("taken as verified")
}

func TestSimulateHoldsARequestNoLongerThanAGatewayWaits(t *testing.T) {
	const queue = "limits: [{name: a, algorithm: LeakyBucket, limit: 1, window: 4s, maxDelay: 20s}]"
	log := gatewayLog(t, loggedOrders, loggedOrders, loggedOrders)
	replay(t, policyOn("shop/a", ordersRoute, queue), log).expect(0, "Would deny 1 ", "wait at most 5s")
	replay(t, manifest("a", queue), log).expect(0, "Would deny 0 ").without("wait at most")
}
