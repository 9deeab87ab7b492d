package schema_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/schema"
	"github.com/headgate-dev/headgate/internal/source"
)

// judges says which of the three take an object. The plugin's validate asks the last two, and file
// mode only the compiler.
type judges struct{ apiServer, schema, compiler bool }

func judge(t *testing.T, cluster client.Client, object *unstructured.Unstructured) (judges, string) {
	text, err := object.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	refusal, offline := cluster.Create(t.Context(), object.DeepCopy(), client.DryRunAll), schema.Validate(object)
	mistakes := source.Compile(source.ParseDocuments("edge", bytes.NewReader(text)))[0].Errors
	return judges{refusal == nil, len(offline) == 0, len(mistakes) == 0}, fmt.Sprintf("%.300s; %.300s", fmt.Sprint(refusal), fmt.Sprint(mistakes))
}

func testEveryBoundOfTheSchema(t *testing.T, cluster client.Client) {
	examples := source.ReadDocuments("testdata/bounds.yaml")
	for kind, file := range map[string]string{
		v1alpha1.PolicyKind: "headgate.dev_ratelimitpolicies.yaml", v1alpha1.EnforcerKind: "headgate.dev_ratelimitenforcers.yaml",
		v1alpha1.ClusterPolicyKind: "headgate.dev_clusterratelimitpolicies.yaml",
	} {
		// The two kinds of policy share one Go type, so a cluster policy is tried only on how it finds its targets.
		edges := slices.DeleteFunc(edgesOf(t, file), func(e edge) bool {
			return kind == v1alpha1.ClusterPolicyKind && e.path[1] != "targetSelectors" && e.path[1] != "enforcerRef"
		})
		t.Logf("%s: %d values", kind, len(edges))
		for _, edge := range edges {
			path := strings.Join(edge.path, ".")
			object, value := withEdge(examples, kind, edge)
			if object == nil {
				t.Errorf("no %s in testdata/bounds.yaml has %s", kind, path)
				continue
			}
			got, said := judge(t, cluster, object)
			want := judges{edge.inside, edge.inside, edge.inside}
			switch {
			case edge.inside && path == "spec.limits.*.calendar.timeZone":
				want.compiler = false // only it knows the zones, and none has a name of 1 or 64 characters
			case edge.inside && (path == "spec.response.contentType" || path == "spec.jwt.jwks") && len(value.(string)) == 1:
				want.compiler = false // nor is a media type or a key set so short
			case edge.inside && strings.HasSuffix(path, ".expression"):
				want.compiler = got.compiler // only it reads CEL, and these are of the right length and no more
			case !edge.inside && (value == "" || kind == v1alpha1.EnforcerKind && !slices.Contains([]string{"clientIP", "jwksHosts", "usageNamespaces"}, edge.path[1])):
				// In a file, an empty text is an absent one, and an enforcer's other fields have no use.
				want.compiler = got.compiler
			}
			if got != want {
				t.Errorf("%s %s at %s: taken by %+v, want %+v: %s", kind, path, edge.name, got, want, said)
			}
		}
	}
}

// withEdge returns the first example that has an edge's field, with the edge's value in it.
func withEdge(examples []source.Document, kind string, edge edge) (object *unstructured.Unstructured, value any) {
	for _, example := range examples {
		object = example.Object.DeepCopy()
		if object.GetKind() != kind {
			continue
		}
		if _, found := set(object.Object, edge.path, func(valid any) any { value = edge.value(valid); return value }); found {
			declareTiers(object, edge.path)
			return object, value
		}
	}
	return nil, nil
}

// declareTiers keeps the policy's tiers in step with those that a limit names.
func declareTiers(policy *unstructured.Unstructured, changed []string) {
	if !slices.Equal(changed[:min(4, len(changed))], []string{"spec", "limits", "*", "tiers"}) {
		return
	}
	var declared []any
	set(policy.Object, changed[:4], func(tiers any) any {
		for _, tier := range tiers.([]any) {
			declared = append(declared, map[string]any{"name": tier.(map[string]any)["name"]})
		}
		return tiers
	})
	set(policy.Object, []string{"spec", "tiers"}, func(any) any { return declared[:min(len(declared), 32)] })
}

// ruleBounds are the bounds, other than those of durations, that CEL rules set: an object with a
// gap, what is just inside, and what is just outside.
var ruleBounds = []struct{ object, inside, outside string }{
	{policyWith(target, "algorithm: SlidingWindowLog, window: 1m, limit: %s"), "10000", "10001"},
	{policyWith(target, "algorithm: Concurrency, limit: %s"), "10000", "10001"},
	{policyWith(target+", tiers: [{name: t, match: [{path: /}]}]", "algorithm: Concurrency, limit: 1, tiers: [{name: t, limit: %s}]"), "10000", "10001"},
	{policyWith("targetRefs: [{name: %s}]", fixed), strings.Repeat("a", 51), strings.Repeat("a", 52)},
	{policyWith("targetRefs: [{name: %s, frontService: f}]", fixed), strings.Repeat("a", 63), strings.Repeat("a", 64)},
	{policyWith("integration: InPlace, targetRefs: [{name: %s}]", fixed), strings.Repeat("a", 63), strings.Repeat("a", 64)},
	{policyWith(selected+", targetRefs: [{name: %s}]", fixed), strings.Repeat("a", 63), strings.Repeat("a", 64)},
	{policyWith(target+", enforcerRef: {name: a, namespace: b}, integration: %s", fixed), "InPlace", "Proxy"},
	{policyWith("countPer: Target, targetSelectors: [{kind: %s}]", fixed+", key: [{from: JWTClaim, name: sub}]"), "Gateway", "Service"},
	{policyWith("countPer: Policy, targetSelectors: [{kind: Service}, {kind: GRPCRoute}], integration: %s", fixed), "InPlace", "Gateway"},
	{policyWith("countPer: Policy, targetSelectors: [{kind: HTTPRoute}], "+target+", integration: %s", fixed), "InPlace", "Gateway"},
	{policyWith("countPer: Policy, targetSelectors: [{kind: HTTPRoute}], integration: %s", fixed), "Gateway", "InPlace"},
	{policyWith(selected+", targetRefs: [{kind: HTTPRoute, name: a}], integration: %s", fixed), "InPlace", "Gateway"},
	{policyWith(target+", integration: Check, countPer: %s", fixed), "Namespace", "Pod"},
	{policyWith(selected, fixed+", ban: {afterDenials: 1, within: 1m, duration: 1h}%s"), ", key: [{from: Host}]", ""},
	{strings.Replace(clusterPolicyWith(everywhere+selected, fixed), "{name: p}", "{name: %s, namespace: ignored}", 1), strings.Repeat("a", 253), strings.Repeat("a", 254)},
	{policyWith("targetRefs: [{name: a, sectionName: %s}]", fixed), strings.Repeat("a", 63), strings.Repeat("a", 64)},
	{policyWith("targetRefs: [{kind: Gateway, name: a}, {kind: %s, name: a}], enforcerRef: {name: a, namespace: b}", fixed+", key: [{from: JWTClaim, name: sub}]"), "HTTPRoute", "Gateway"},
	{policyWith(target+", exempt: [{sourceCIDRs: [%s]}]", fixed), "10.0.0.1/32", "10.0.0.1/33"},
	{policyWith(target+", exempt: [{sourceCIDRs: [%s]}]", fixed), "'::1/128'", "'::1/129'"},
	{policyWith(target+", maxBodySize: %s", fixed), "64Mi", "67108865"},
	{policyWith(target+", maxBodySize: %s", fixed), "1", "0"},
	{policyWith(target+priced, "algorithm: FixedWindow, window: 1m, budget: '%s'"), "1000000.00", "1000000.01"},
	{policyWith(target+priced, "algorithm: FixedWindow, window: 1m, budget: '%s'"), "0.000001", "0.0000001"},
	{policyWith(target+priced, "algorithm: %s, window: 1m, budget: '0.01'"), "SlidingWindowCounter", "SlidingWindowLog"},
	{policyWith(target+priced, "algorithm: FixedWindow, window: 1m, budget: '1'%s"), "", ", limit: 1"},
	{policyWith(target+priced, "algorithm: FixedWindow, window: 1m, budget: '1'%s"), "", ", unit: Tokens"},
	{policyWith(target+"%s", "algorithm: FixedWindow, window: 1m, budget: '1'"), ", llm: {pricesFrom: {name: a}}", ", llm: {}"},
	{policyWith(target+priced+", tiers: [{name: t, match: [{path: /}]}]", "algorithm: FixedWindow, window: 1m, budget: '1', tiers: [{name: t, %s}]"), "budget: '2'", "limit: 2"},
	{policyWith(target+", tiers: [{name: t, match: [{path: /}]}]", fixed+", tiers: [{name: t, %s}]"), "limit: 2", "budget: '2'"},
	{policyWith(target, "algorithm: Concurrency, limit: 1, unit: %s"), "Requests", "Tokens"},
	{policyWith(target, fixed+", responseCost: {header: A}, unit: %s"), "Requests", "InputTokens"},
	{policyWith(target, fixed+", costs: [{%s}]"), "expression: '1'", "expression: '1', value: 1"},
	{policyWith(target, fixed+", key: [{from: %s, expression: '1'}]"), "Expression", "Model"},
	{policyWith(target, fixed+", key: [{from: %s}]"), "Model", "Expression"},
	{policyWith(target, fixed+", key: [{from: Body%s}]"), ", name: /a", ""},
	{policyWith(target, fixed+", match: [{where: [{from: %s, present: true}]}]"), "Model", "Expression"},
	{policyWith(target+", llm: {pricesFrom: {name: a}%s}", fixed), "", ", prices: [{model: a, input: '1'}]"},
	{clusterPolicyWith(everywhere+selected+", llm: {%s}", fixed), "prices: [{model: a, input: '1'}]", "pricesFrom: {name: a}"},
	{policyWith(target+", consumers: {key: {from: Header, name: K}, configMapSelector: {%s}}", fixed), "matchLabels: {a: b}", "matchLabels: {}"},
	{policyWith(target+", consumers: {key: {from: Header, name: K}, configMapSelector: {matchExpressions: [%s]}}", fixed), "{key: a, operator: Exists}", ""},
	{policyWith(target+customers, anchored+"%s}, key: [{from: Host}, {from: Consumer}]"), "Week", "Day"},
	{policyWith(target+customers, anchored+"Year}, key: [{from: %s}]"), "Consumer", "Host"},
	{policyWith(target, "algorithm: FixedWindow, limit: 1, calendar: {period: Day, anchor: %s}"), "Calendar", "Consumer"},
	{policyWith(target, "limit: 1, history: {retention: 1d}, algorithm: %s"), "TokenBucket, window: 1m", "Concurrency"},
	{policyWith(target, "limit: 1, window: 1m, notifyAtPercent: [80], algorithm: %s"), "FixedWindow", "SlidingWindowCounter"},
	{policyWith(target, fixed+", notifyAtPercent: [80, %s]"), "81", "80"},
	{policyWith(target+", quotaPath: '%s'", fixed), "/.well-known/quota", "/v1/../quota"},
	{policyWith(target+", quotaPath: '%s'", fixed), "/q", "/"},
	{enforcerWith("%s", ""), strings.Repeat("a", 37), strings.Repeat("a", 38)},
	{enforcerWith("e", "autoscaling: {maxReplicas: %s}"), "2", "1"},
	{enforcerWith("e", "redis: {managed: {maxMemory: %s}}"), "1Mi", "1048575"},
	{enforcerWith("e", "redis: {managed: {storage: {size: %s}}}"), "1048576", "1023Ki"},
	{enforcerWith("e", "pod: {labels: {%s: a}}"), longestKey, "a" + longestKey},
	{enforcerWith("e", "pod: {annotations: {%s: a}}"), longestKey, "a" + longestKey},
	{enforcerWith("e", "pod: {nodeSelector: {%s: a}}"), longestKey, "a" + longestKey},
}

const priced = ", llm: {prices: [{model: a, input: '1'}]}"

var longestKey = strings.Repeat("a", 253) + "/" + strings.Repeat("a", 63)

func testEveryBoundOfARule(t *testing.T, cluster client.Client) {
	for _, bound := range ruleBounds {
		for value, inside := range map[string]bool{bound.inside: true, bound.outside: false} {
			text := fmt.Sprintf(bound.object, value)
			object := source.ParseDocuments("edge", strings.NewReader(text))[0].Object
			got, said := judge(t, cluster, object)
			want := judges{inside, inside, inside || object.GetKind() == v1alpha1.EnforcerKind && got.compiler}
			if got != want {
				t.Errorf("%s\nis taken by %+v, want %+v: %s", text, got, want, said)
			}
		}
	}
}
