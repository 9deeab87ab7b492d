package schema_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/schema"
	"github.com/headgate-dev/headgate/internal/source"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
)

const (
	fixed      = "algorithm: FixedWindow, limit: 1, window: 1m"
	target     = "targetRefs: [{name: orders}]"
	selected   = "targetSelectors: [{kind: Service}], countPer: Target"
	customers  = ", consumers: {key: {from: Header, name: K}, configMapSelector: {matchLabels: {a: b}}}"
	anchored   = "algorithm: FixedWindow, limit: 1, calendar: {anchor: Consumer, period: "
	everywhere = "type: Ceiling, namespaceSelector: {}, "
)

// badPolicies give the fields of a spec and of its one limit, and what every refusal must say.
var badPolicies = []struct{ spec, limit, want string }{
	{target, "algorithm: FixedWindow, limit: 1", "set a window"},
	{target, "algorithm: FixedWindow, window: 1m", "limits[0].limit: Required"},
	{target, "algorithm: Fixed, limit: 1, window: 1m", "Unsupported value"},
	{target, "algorithm: FixedWindow, limit: -1, window: 1m", "limits[0].limit"},
	{target, "algorithm: FixedWindow, limit: 1, window: 1w", "such as 500ms"},
	{target, "algorithm: FixedWindow, limit: 1, window: 367d", "at most 366d"},
	{target, "algorithm: FixedWindow, limit: 1, window: 0s", "at least 1ms"},
	{target, "algorithm: Concurrency, limit: 1, window: 1m", "remove window"},
	{target, "algorithm: Concurrency, limit: 1, countStatuses: [401]", "one Concurrency slot"},
	{target, "algorithm: SlidingWindowLog, limit: 10001, window: 1m", "at most 10000"},
	{target, "algorithm: LeakyBucket, limit: 1, window: 1m, maxDelay: 6m", "at most 5m"},
	{target, fixed + ", burst: 2", "burst is for TokenBucket"},
	{target, fixed + ", brust: 2", "unknown field"},
	{target, fixed + ", queueSize: 2", "are for LeakyBucket"},
	{target, fixed + ", calendar: {period: Day}", "takes the place of window"},
	{target, fixed + "}, {name: a, " + fixed, "limits[1]"},
	{target, fixed + ", tiers: [{name: pro, limit: 2}]", "undeclared tier"},
	{target, fixed + ", match: [{}]", "empty entry"},
	{target, fixed + ", match: [{path: /a, pathPrefix: /b}]", "only one of path"},
	{target, fixed + ", match: [{path: a}]", "must start with /"},
	{target, fixed + ", match: [{sourceCIDRs: [10.0.0.0/33]}]", "must be a CIDR"},
	{target, fixed + ", match: [{where: [{from: Host, in: [a], regex: b}]}]", "exactly one of in"},
	{target, fixed + ", key: [{from: Header}]", "need a name"},
	{target, fixed + ", key: [{from: JWTClaim, name: sub}]", "set spec.jwt"},
	{target, fixed + ", key: [{from: Consumer}]", "set spec.consumers"},
	{target, fixed + ", key: [{from: Attribute, name: user}]", "only Check policies have attributes"},
	{target, fixed + ", responseCost: {jsonPointers: [usage]}", "JSON pointer"},
	{target, fixed + ", ban: {afterDenials: 1, within: 1m, duration: 1h}", "set key"},
	{target + ", enforcerRef: {name: a, namespace: b}", fixed, "a Proxy policy cannot"},
	{target + ", jwt: {issuer: a}", fixed, "exactly one of jwksURI"},
	{target + ", tiers: [{name: pro}]", fixed, "tier without match"},
	{target + ", response: {contentType: a/b}", fixed, "set body"},
	{"targetRefs: [{kind: HTTPRoute, name: a}, {name: b}]", fixed, "cannot be mixed"},
	{"targetRefs: [{kind: HTTPRoute, name: a}], integration: Check", fixed, "integration is Gateway"},
	{target + ", integration: Gateway", fixed, "integration is Gateway"},
	{"targetRefs: [{group: gateway.networking.k8s.io, name: a}]", fixed, "set kind, or remove group"},
	{"targetRefs: [{group: '', kind: Gateway, name: a}]", fixed, "set kind, or remove group"},
	{"targetRefs: [{kind: Gateway, name: a, frontService: b}]", fixed, "are for Services"},
	{"targetRefs: [{name: a.b, frontService: b}]", fixed, "without dots"},
	{target + ", jwtProvider: staff", fixed, "jwtProvider works only"},
	{"targetRefs: [{kind: GRPCRoute, name: a}]", fixed + ", key: [{from: Attribute, name: user}]", "only Check policies have attributes"},
	{"targetRefs: [{name: a}, {name: a, sectionName: http}]", fixed, "listed twice"},
	{"targetRefs: [{name: a, frontService: a}]", fixed, "another name"},
	{"integration: Check, targetRefs: [{name: a, sectionName: http}]", fixed, "are for the proxy"},
	{target + ", consumers: {key: {from: Header, name: K}}", fixed, "exactly one of configMapRef and configMapSelector"},
	{target + ", consumers: {key: {from: Header, name: K}, configMapRef: {name: a}, configMapSelector: {matchLabels: {a: b}}}", fixed, "exactly one of configMapRef and configMapSelector"},
	{target + ", consumers: {key: {from: Header, name: K}, configMapSelector: {}}", fixed, "an empty selector"},
	{target + ", consumers: {key: {from: Header, name: K}, configMapSelector: {customers: shop}}", fixed, "unknown field"},
	{target + customers, anchored + "Day}, key: [{from: Consumer}]", "only move a Week, Month or Year"},
	{target + customers, anchored + "Month}", "add {from: Consumer} to key"},
	{target, "algorithm: FixedWindow, limit: 1, calendar: {period: Month, anchor: Signup}", "Unsupported value"},
	{target, "algorithm: Concurrency, limit: 1, history: {retention: 1d}", "keep history on another limit"},
	{target, fixed + ", history: {}", "retention: Required"},
	{target, fixed + ", history: {retention: 48h}", "a number of days"},
	{target, "algorithm: TokenBucket, limit: 1, window: 1m, notifyAtPercent: [80]", "only FixedWindow has"},
	{target, "algorithm: SlidingWindowCounter, limit: 1, window: 1m, prefetch: true", "prefetch is for TokenBucket and FixedWindow"},
	{target, fixed + ", prefetch: true, history: {retention: 1d}", "need each charge in Redis"},
	{target, fixed + ", prefetch: true, countStatusClasses: [2xx]", "need each charge in Redis"},
	{target, fixed + ", prefetch: true, key: [{from: ClientIP}], ban: {afterDenials: 1, within: 1m, duration: 1m}", "need each charge in Redis"},
	{target + ", quotaPath: /quota/", fixed, "spec.quotaPath"},
	{"mode: Shadow", fixed, "with targetSelectors"},
	{"targetSelectors: [{kind: Service}]", fixed, "set countPer"},
	{"targetSelectors: [{kind: Pod}], countPer: Target", fixed, "Unsupported value"},
	{"targetSelectors: [{}], countPer: Target", fixed, "kind: Required"},
	{"targetSelectors: [{kind: Service, matchLabels: {a: b}}], countPer: Target", fixed, "unknown field"},
	{selected + ", integration: Proxy", fixed, "limits its Services in place"},
	{selected + ", integration: Check", fixed, "limits its Services in place"},
	{selected + ", targetRefs: [{name: a, frontService: b}]", fixed, "in place: remove them"},
	{selected + ", jwtProvider: staff", fixed, "jwtProvider works only"},
	{selected, fixed + ", key: [{from: Target}]", "Unsupported value"},
	{"integration: InPlace, targetRefs: [{name: a, upstream: {host: b}}]", fixed, "in place: remove them"},
	{"integration: InPlace, targetRefs: [{kind: HTTPRoute, name: a}]", fixed, "integration is Gateway"},
	{target + ", integration: InPlace", fixed + ", key: [{from: Attribute, name: user}]", "only Check policies have attributes"},
}

// badClusterPolicies are the same for a cluster policy.
var badClusterPolicies = []struct{ spec, limit, want string }{
	{"namespaceSelector: {}, " + selected, fixed, "type: Required"},
	{"type: Floor, namespaceSelector: {}, " + selected, fixed, "Unsupported value"},
	{"type: Default, " + selected, fixed, "namespaceSelector: Required"},
	{"type: Default, namespaceSelector: null, " + selected, fixed, "namespaceSelector: Required"},
	{"type: Default, namespaceSelector: {tier: product}, " + selected, fixed, "unknown field"},
	{everywhere + "countPer: Target", fixed, "with targetSelectors"},
	{everywhere + "targetSelectors: [{kind: Service}]", fixed, "set countPer"},
	{everywhere + target, fixed, "names no targets"},
	{everywhere + selected + ", consumers: {key: {from: Header, name: K}, configMapRef: {name: c}}", fixed, "belong to one namespace"},
	{everywhere + selected + customers, fixed, "belong to one namespace"},
	{everywhere + selected + ", integration: Check", fixed, "limits its Services in place"},
	{everywhere + selected, fixed + ", burst: 2", "burst is for TokenBucket"},
}

// badEnforcers give a spec, and what both refusals must say.
var badEnforcers = map[string]string{
	"replicas: 0": "spec.replicas",
	"replicas: 2, autoscaling: {maxReplicas: 3}":                               "remove replicas or autoscaling",
	"autoscaling: {maxReplicas: 1}":                                            "at least minReplicas",
	"allowedNamespaces: {from: Selector}":                                      "go together",
	"clientIP: {trustedProxies: [10.0.0.0/33]}":                                "must be a CIDR",
	"jwksHosts: ['https://id.example.com']":                                    "without a scheme or path",
	"redis: {managed: {}, external: {addresses: ['a:1']}}":                     "only one of managed and external",
	"pod: {labels: {team: a b}}":                                               "spec.pod.labels.team",
	"pod: {env: [{name: A, value: a, valueFrom: {fieldRef: {fieldPath: b}}}]}": "only one of value and valueFrom",
	"pod: {env: [{name: A, valueFrom: {}}]}":                                   "exactly one of",
	"redis: {timeout: 2m}":                                                     "from 1ms to 1m",
	"redis: {managed: {maxMemory: 256}}":                                       "such as 256Mi",
	"redis: {managed: {storage: {size: 1m}}}":                                  "such as 1Gi",
	"redis: {external: {addresses: ['redis://a:1']}}":                          "without a scheme",
	"redis: {external: {addresses: ['a:1', 'b:1']}}":                           "has one address",
	"redis: {external: {addresses: ['a:1'], topology: Sentinel}}":              "masterName go together",
	"redis: {external: {addresses: ['a:1'], topology: Cluster, database: 1}}":  "only database 0",
	"redis: {external: {addresses: ['a:1'], keyPrefix: '{a}'}}":                "keyPrefix",
}

// badUsage is the same for what the compiler refuses too, since the pods would not start with it.
var badUsage = map[string]string{
	"usageAPI: {}":                  "off without a token",
	"usageNamespaces: [Shop]":       "spec.usageNamespaces[0]",
	"usageNamespaces: [shop, shop]": "spec.usageNamespaces[1]",
	"notifications: {url: 'ftp://a', signingSecretRef: {name: s}}":              "must be a URL",
	"notifications: {url: 'https://me:secret@a/', signingSecretRef: {name: s}}": "without a user",
}

func policyWith(spec, limit string) string {
	return fmt.Sprintf("apiVersion: headgate.dev/v1alpha1\nkind: RateLimitPolicy\nmetadata: {name: p}\nspec: {%s, limits: [{name: a, %s}]}", spec, limit)
}

func clusterPolicyWith(spec, limit string) string {
	return strings.Replace(policyWith(spec, limit), v1alpha1.PolicyKind, v1alpha1.ClusterPolicyKind, 1)
}

func enforcerWith(name, spec string) string {
	return "apiVersion: headgate.dev/v1alpha1\nkind: RateLimitEnforcer\nmetadata: {name: " + name + "}\nspec: {" + spec + "}"
}

func parsePolicy(spec, limit string) source.Result { return parse(policyWith(spec, limit)) }

func parse(text string) source.Result {
	return source.Compile(source.ParseDocuments("policy", strings.NewReader(text)))[0]
}

func refusedByAll(t *testing.T, cluster client.Client, result source.Result, what, want string) {
	for judge, refusal := range map[string]any{
		"compiler":   result.Errors,
		"schema":     schema.Validate(result.Object),
		"API server": cluster.Create(t.Context(), result.Object.DeepCopy(), client.DryRunAll),
	} {
		if !strings.Contains(fmt.Sprint(refusal), want) {
			t.Errorf("%s: the %s said %v, want %q", what, judge, refusal, want)
		}
	}
}

func TestAPIServer(t *testing.T) {
	cluster := client.WithFieldValidation(kube.StartAPIServer(t).Client, "Strict")

	t.Run("refuses what the schema and the compiler refuse", func(t *testing.T) {
		for i, bad := range slices.Concat(badPolicies, badClusterPolicies) {
			result := parsePolicy(bad.spec, bad.limit)
			if i >= len(badPolicies) {
				result = parse(clusterPolicyWith(bad.spec, bad.limit))
			}
			refusedByAll(t, cluster, result, bad.spec+"; "+bad.limit, bad.want)
		}
	})

	t.Run("refuses the enforcers that the schema refuses", func(t *testing.T) {
		for spec, want := range badEnforcers {
			object := source.ParseDocuments("enforcer", strings.NewReader(enforcerWith("e", spec)))[0].Object
			for judge, refusal := range map[string]any{
				"schema":     schema.Validate(object),
				"API server": cluster.Create(t.Context(), object.DeepCopy(), client.DryRunAll),
			} {
				if !strings.Contains(fmt.Sprint(refusal), want) {
					t.Errorf("%s: the %s said %v, want %q", spec, judge, refusal, want)
				}
			}
		}
	})

	t.Run("refuses the usage settings that the compiler refuses", func(t *testing.T) {
		for spec, want := range badUsage {
			refusedByAll(t, cluster, parse(enforcerWith("e", spec)), spec, want)
		}
	})

	t.Run("agrees on both sides of every bound of the schema", func(t *testing.T) { testEveryBoundOfTheSchema(t, cluster) })
	t.Run("agrees on both sides of every bound of a rule", func(t *testing.T) { testEveryBoundOfARule(t, cluster) })

	t.Run("takes a limit of zero, and marks the policy as not yet seen", func(t *testing.T) {
		result := parsePolicy(target, "algorithm: TokenBucket, limit: 0, window: 7d")
		if err := cluster.Create(t.Context(), result.Object); err != nil || result.Compiled == nil {
			t.Fatal(err, result.Errors)
		}
		var stored v1alpha1.RateLimitPolicy
		if err := cluster.Get(t.Context(), client.ObjectKeyFromObject(result.Object), &stored); err != nil {
			t.Fatal(err)
		}
		if got := stored.Status.ObservedGeneration; got != -1 {
			t.Errorf("observedGeneration is %d, want -1", got)
		}
	})

	t.Run("takes every sample", func(t *testing.T) {
		count := 0
		for path, text := range filesUnder(t, ".yaml", "config/samples") {
			for _, result := range validObjects(t, path, text) {
				count++
				result.Object.SetNamespace("default")
				if err := cluster.Create(t.Context(), result.Object, client.DryRunAll); err != nil {
					t.Errorf("%s: %v", result, err)
				}
			}
		}
		if count == 0 {
			t.Error("found no sample")
		}
	})
}
