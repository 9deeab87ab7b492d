package controller_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	allowed, denied = "allowed", "denied"
	// badRegex passes the schema and fails to compile.
	badRegex = `exempt: [{pathRegex: "/a("}]`
)

func TestKstatusReadsEveryStage(t *testing.T) {
	n := newNamespace(t)
	both := func(want kstatus.Status) {
		t.Helper()
		n.kstatusIs(v1alpha1.PolicyKind, "api", want)
		n.kstatusIs(v1alpha1.EnforcerKind, "default", want)
	}
	n.withoutManager(func() {
		n.enforcer("default", "")
		n.checkPolicy("api", 1)
		both(kstatus.InProgressStatus)
	})
	n.policyIs("api", "Ready=False/NoReadyPods")
	n.enforcerIs("default", "Ready=False/NoReadyPods")
	both(kstatus.InProgressStatus)

	n.startPod("default")
	n.policyIs("api", "Ready=True")
	n.enforcerIs("default", "Ready=True")
	both(kstatus.CurrentStatus)

	n.withoutManager(func() {
		n.checkPolicy("api", 1, badRegex)
		n.enforcer("default", `pod: {labels: {"not a label": x}}`)
		both(kstatus.InProgressStatus)
	})
	n.policyIs("api", "Stalled=True/Invalid")
	n.enforcerIs("default", "Stalled=True/Invalid", "not a label")
	both(kstatus.FailedStatus)

	n.checkPolicy("api", 1, "enforcerRef: {name: later}")
	n.policyIs("api", "Accepted=False/EnforcerNotFound")
	n.kstatusIs(v1alpha1.PolicyKind, "api", kstatus.InProgressStatus)

	n.checkPolicy("api", 1)
	n.enforcer("default", "")
	n.policyIs("api", "Ready=True")
	n.enforcerIs("default", "Ready=True")
	both(kstatus.CurrentStatus)
}

func TestBadPolicyHarmsOnlyItselfAcrossRestarts(t *testing.T) {
	n := newNamespace(t)
	n.checkPolicy("good", 2)
	n.checkPolicy("edited", 1)
	pod := n.startPod("default")
	n.policyIs("edited", "Ready=True")

	n.checkPolicy("edited", 100, badRegex)
	n.checkPolicy("born-bad", 1, badRegex)
	n.policy("digits", "targetRefs: [{name: digits}], integration: Check, limits: [{name: 1rps, algorithm: TokenBucket, limit: 1, window: 1h}]")
	n.policyIs("edited", "Accepted=False/Invalid", "spec.exempt[0].pathRegex", "last good version")
	n.policyIs("born-bad", "Ready=False/Invalid", "spec.exempt[0].pathRegex")
	n.awaitEvent("edited", "Invalid")

	n.withoutManager(func() { n.checkPolicy("good", 4) })
	n.policyIs("good", "Ready=True")
	pod.stop()
	pod = n.startPod("default")
	pod.expect("good", "192.0.2.1", allowed, allowed, allowed, allowed, denied)
	pod.expect("edited", "192.0.2.1", allowed, denied)
	pod.expect("digits", "192.0.2.1", allowed, denied)
	pod.expect("born-bad", "192.0.2.1", "unknown")

	// The restarted manager holds the last good version too, and can put it back.
	lastGood := names.Policy("default", n.key("edited"))
	n.delete("ConfigMap", lastGood)
	await[corev1.ConfigMap](n, lastGood)
}

func TestReadyMeansEveryPodRunsTheEdit(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.checkPolicy("api", 100)
	pods := []*pod{n.startPod("default"), n.startPod("default"), n.startPod("default")}
	await(n, "default", func(e *v1alpha1.RateLimitEnforcer) bool { return e.Status.ReadyReplicas == 3 })
	n.policyIs("api", "Ready=True")

	n.checkPolicy("api", 1)
	n.policyIs("api", "Ready=True")
	for i, pod := range pods {
		pod.expect("api", fmt.Sprintf("192.0.2.%d", i+1), allowed, denied)
	}

	// A pod that has lost the API server still answers, and runs something else.
	stale := testenv.StartEnforcer(t, "--policies", testenv.Path(t, "config", "samples", "token-bucket.yaml"))
	straggler := n.addReadyPod("default", stale.MetricsAddr)
	n.policyIs("api", "Ready=False/Pending")
	stale.Stop(os.Kill)
	n.must(n.Client.Delete(n.ctx, straggler))
	n.policyIs("api", "Ready=True")

	silent := n.addReadyPod("default", stale.MetricsAddr)
	n.policyIs("api", "Ready=False/PodUnreachable", silent.Name)
}

func TestNewPolicyWaitsForItsRedis(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.checkPolicy("api", 1)
	addr := testenv.FreeAddr(t)
	n.redis["default"] = &testenv.Redis{Addr: addr}
	pod := n.startPod("default")
	n.policyIs("api", "Ready=False/StoreDown")
	n.enforcerIs("default", "Ready=False/StoreDown")
	n.startRedis("default", addr)
	n.policyIs("api", "Ready=True")
	pod.expect("api", "192.0.2.1", allowed, denied)
}

func TestEditsAndRestartsRefillNothing(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	const (
		spec   = "targetRefs: [{name: api}], integration: Check, limits: [%s]"
		hourly = "{name: hourly, algorithm: TokenBucket, limit: 2, window: 1h}"
		other  = "{name: other, algorithm: TokenBucket, limit: 50, window: 1m}"
	)
	n.policy("api", spec, hourly)
	pod := n.startPod("default")
	n.policyIs("api", "Ready=True")
	pod.expect("api", "192.0.2.1", allowed, allowed, denied)

	n.checkPolicy("neighbour", 5)
	for _, limits := range []string{other + "," + hourly, hourly + "," + other} {
		n.policy("api", spec, limits)
		n.policyIs("api", "Ready=True")
		pod.expect("api", "192.0.2.1", denied)
	}
	pod.stop()
	n.startPod("default").expect("api", "192.0.2.1", denied)
}

func TestTotalsOutlastRestartsOfEverything(t *testing.T) {
	n := newNamespace(t)
	n.checkPolicy("api", 2)
	first, second := n.startPod("default"), n.startPod("default")
	n.policyIs("api", "Ready=True")
	n.policyIs("api", "Receiving=False", "/v1/check/"+n.name+"/api")
	totalsAre := func(allowed, denied int64) *v1alpha1.Usage {
		t.Helper()
		return await(n, "api", func(p *v1alpha1.RateLimitPolicy) bool {
			u := p.Status.Usage
			return u.Allowed == allowed && u.Denied == denied && u.Limits[0].Allowed == allowed && u.Limits[0].Denied == denied
		}).Status.Usage
	}

	first.expect("api", "192.0.2.1", allowed, allowed)
	second.expect("api", "192.0.2.1", denied)
	second.expect("api", "192.0.2.2", allowed)
	usage := totalsAre(3, 1)
	top := []v1alpha1.KeyUsage{{Key: "192.0.2.1", Requests: 3, Denied: 1, Limit: 2}, {Key: "192.0.2.2", Requests: 1, Limit: 2, Remaining: 1}}
	if diff := cmp.Diff(top, usage.Limits[0].TopKeys); diff != "" || usage.Limits[0].ActiveKeys != 2 || usage.LastRequestAt == nil {
		t.Errorf("usage is %+v, top keys: %s", usage, diff)
	}
	n.policyIs("api", "Receiving=True")

	first.expect("api", "192.0.2.3", allowed)
	first.stop()
	totalsAre(4, 1)

	redis := n.redis["default"]
	redis.Stop(os.Kill)
	n.policyIs("api", "Degraded=True/StoreDown")
	n.enforcerIs("default", "Degraded=True/StoreDown")
	n.awaitEvent("api", "StoreDown")
	n.awaitDegradedMetric("api", "StoreDown", true)
	n.policyIs("api", "Ready=True")
	n.startRedis("default", redis.Addr)
	n.policyIs("api", "Degraded=False")
	n.awaitDegradedMetric("api", "StoreDown", false)
	second.expect("api", "192.0.2.4", allowed, allowed, denied)
	totalsAre(6, 2)

	n.withoutManager(func() { second.expect("api", "192.0.2.5", allowed) })
	totalsAre(7, 2)
}

func (n *namespace) awaitDegradedMetric(policy, reason string, want bool) {
	n.t.Helper()
	n.eventually(func() error {
		families, err := metrics.Registry.Gather()
		n.must(err)
		found := false
		for _, family := range families {
			for _, metric := range family.Metric {
				found = found || family.GetName() == "headgate_policy_degraded" && metric.Gauge.GetValue() == 1 &&
					metric.Label[0].GetValue() == n.key(policy).String() && metric.Label[1].GetValue() == reason
			}
		}
		if found != want {
			return fmt.Errorf("headgate_policy_degraded for %s and %s: %t, want %t", policy, reason, found, want)
		}
		return nil
	})
}

func TestQuietWhenIdleAndPacedUnderLoad(t *testing.T) {
	n := newNamespace(t)
	n.service("web", "selector: {app: web}, ports: [{port: 80}]")
	n.policy("web", "targetRefs: [{name: web}], %s", perHour(5))
	n.checkPolicy("broken", 1, badRegex)
	for i := range 18 {
		n.checkPolicy(fmt.Sprint("api-", i), 1_000_000)
	}
	pod := n.startPod("default")
	n.policyIs("web", "Ready=True")
	n.settle()

	writes := n.watchWrites()
	n.restartManager()
	n.consistently(func() error { return none(writes()) })

	pod.expect("api-0", "192.0.2.1", allowed)
	before := n.policyIs("api-0", "Receiving=True")
	writes, start := n.watchWrites(), time.Now()
	for time.Since(start) < 5*statusInterval || len(writes()) == 0 && time.Since(start) < waitTimeout {
		pod.expect("api-0", "192.0.2.1", allowed)
		time.Sleep(5 * time.Millisecond)
	}
	got, most := writes(), int(time.Since(start)/statusInterval)+1
	if len(got) == 0 || len(got) > most || slices.ContainsFunc(got, func(call string) bool { return !strings.HasSuffix(call, "/api-0/status") }) {
		t.Errorf("under load the manager wrote %q, want 1 to %d writes of one status", got, most)
	}
	if diff := cmp.Diff(before.Status.Conditions, n.policyIs("api-0", "Ready=True").Status.Conditions); diff != "" {
		t.Errorf("conditions changed under load:\n%s", diff)
	}
}

func TestManagerOwnsNothingOfAPolicyButStatus(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	const spec = "targetRefs: [{name: web}], limits: [{name: a, algorithm: TokenBucket, limit: 1, window: 1s}, {name: b, algorithm: FixedWindow, limit: 9, window: 1m}]"
	n.service("web", "selector: {app: web}, ports: [{port: 80}]")
	n.policy("web", spec)
	n.policyIs("web", "Accepted=True")
	n.policy("web", spec)

	policy := n.policyIs("web", "Accepted=True")
	want := v1alpha1.RateLimitPolicySpec{
		TargetRefs: []v1alpha1.TargetRef{{Name: "web"}},
		Limits: []v1alpha1.Limit{
			{Name: "a", Algorithm: "TokenBucket", Limit: new(int64(1)), Window: "1s"}, {Name: "b", Algorithm: "FixedWindow", Limit: new(int64(9)), Window: "1m"},
		},
	}
	if diff := cmp.Diff(want, policy.Spec); diff != "" || policy.Generation != 1 || len(policy.Finalizers)+len(policy.Annotations)+len(policy.Labels) > 0 {
		t.Errorf("the policy has changed: %+v\n%s", policy.ObjectMeta, diff)
	}
	for _, entry := range policy.ManagedFields {
		if entry.Manager != "gitops" && entry.Subresource != "status" {
			t.Errorf("%s owns %s", entry.Manager, entry.FieldsV1)
		}
	}
}

func TestDeletionsNeedNoManagerAndAreSweptLater(t *testing.T) {
	n := newNamespace(t)
	n.enforcer("default", "")
	n.enforcer("spare", "")
	n.checkPolicy("api", 1)
	n.policyIs("api", "Accepted=True")
	n.enforcerIs("spare", "Accepted=True")
	configMap := names.Policy("default", n.key("api"))
	await[corev1.ConfigMap](n, configMap)
	n.withoutManager(func() {
		n.delete(v1alpha1.PolicyKind, "api")
		n.delete(v1alpha1.EnforcerKind, "spare")
		n.must(absent[v1alpha1.RateLimitPolicy](n, "api")())
		n.must(absent[v1alpha1.RateLimitEnforcer](n, "spare")())
	})
	n.eventually(absent[corev1.ConfigMap](n, configMap))
}

func TestConsumersFollowTheirConfigMap(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.checkPolicy("api", 100, "consumers: {key: {from: Header, name: X-Api-Key}, configMapRef: {name: customers}, whenUnknown: Deny}")
	n.policyIs("api", "Accepted=False/ConsumersNotFound", "customers")
	entry := func(key string) string { return fmt.Sprintf("'{keySHA256: [%x]}'", sha256.Sum256([]byte(key))) }
	n.apply("ConfigMap", "customers", "data: {acme: %s}", entry("old"))
	pod := n.startPod("default")
	n.policyIs("api", "Ready=True")
	answer := func(key string) string {
		return pod.check(n.name+"/api", fmt.Sprintf(`{"headers":{"x-api-key":%q}}`, key))
	}
	if old, fresh := answer("old"), answer("new"); old != allowed || fresh != denied {
		t.Fatalf("the listed key is %s and the other %s", old, fresh)
	}

	n.apply("ConfigMap", "customers", "data: {acme: %s, typo: '{keySHA256: [xyz]}'}", entry("new"))
	n.policyIs("api", "Degraded=True/InvalidConsumers", "typo")
	policy := n.policyIs("api", "Ready=True")
	if old, fresh := answer("old"), answer("new"); old != denied || fresh != allowed || *policy.Status.Consumers != 1 {
		t.Errorf("after the rotation the old key is %s and the new one %s, of %d consumers", old, fresh, *policy.Status.Consumers)
	}

	n.delete("ConfigMap", "customers")
	n.policyIs("api", "Accepted=False/ConsumersNotFound", "last good version")
	if got := answer("new"); got != allowed {
		t.Errorf("without the ConfigMap a customer is %s", got)
	}
}

func TestWhatDoesNotWorkAsWrittenShows(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.policy("quota", "targetRefs: [{name: quota}], integration: Check, limits: [{name: monthly, algorithm: FixedWindow, limit: 9, calendar: {period: Month}}]")
	n.policy("slots", "targetRefs: [{name: slots}], integration: Check, limits: [{name: slots, algorithm: Concurrency, limit: 1}]")
	pod := n.startPod("default")
	n.policyIs("quota", "Degraded=True/NoStorage", "monthly", "redis.managed.storage")
	n.awaitEvent("quota", "NoStorage")
	n.awaitDegradedMetric("quota", "NoStorage", true)

	n.policyIs("slots", "Ready=True")
	request, err := http.NewRequest(http.MethodGet, "http://"+pod.HTTPAddr+"/v1/forward-auth/envoy/"+n.name+"/slots/", nil)
	n.must(err)
	request.Header.Set("X-Headgate-Peer", "192.0.2.1")
	response, err := http.DefaultClient.Do(request)
	n.must(err)
	response.Body.Close()
	n.policyIs("slots", "Degraded=True/LimitSkipped")

	n.enforcer("default", "redis: {managed: {storage: {size: 1Gi}}}")
	if policy := n.policyIs("quota", "Degraded=False"); meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionStalled) != nil {
		t.Error("Stalled is present")
	}
}

func TestPassesShowInStatus(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.checkPolicy("api", 1)
	pod := n.startPod("default")
	n.policyIs("api", "Ready=True")
	for _, step := range []struct{ forMs, passes int }{{3_600_000, 1}, {0, 0}} {
		body := fmt.Sprintf(`{"policy":%q,"key":["192.0.2.1"],"forMs":%d}`, n.key("api"), step.forMs)
		response, err := http.Post("http://"+pod.AdminAddr+wire.AllowPath, "application/json", strings.NewReader(body))
		n.must(err)
		response.Body.Close()
		await(n, "api", func(p *v1alpha1.RateLimitPolicy) bool {
			return len(p.Status.Passes) == step.passes && (step.passes == 0 || p.Status.Passes[0].Key == "192.0.2.1")
		})
	}
}

func TestMoreConfigurationThanOneConfigMapHolds(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	var customers strings.Builder // about 60 KB in each of 20 policies
	for i := range 600 {
		fmt.Fprintf(&customers, "customer-%d: '{keySHA256: [%x]}', ", i, sha256.Sum256(fmt.Append(nil, i)))
	}
	n.apply("ConfigMap", "customers", "data: {%s}", customers.String())
	const large = "consumers: {key: {from: Header, name: X-Api-Key}, configMapRef: {name: customers}}"
	for i := range 20 {
		n.checkPolicy(fmt.Sprint("api-", i), 100, large)
	}
	pod, size := n.startPod("default"), 0
	for i := range 20 {
		policy := n.policyIs(fmt.Sprint("api-", i), "Ready=True")
		size += len(await[corev1.ConfigMap](n, names.Policy("default", n.key(policy.Name))).Data[wire.PolicyKey])
	}
	if size <= 1<<20 {
		t.Fatalf("the policies take only %d bytes", size)
	}
	n.settle()

	writes := n.watchWrites()
	n.checkPolicy("api-0", 1, large)
	n.policyIs("api-0", "Ready=True")
	if got := writes(); slices.ContainsFunc(got, func(call string) bool { return !strings.Contains(call, "api-0") }) {
		t.Errorf("one edit made the manager write %q", got)
	}
	pod.expect("api-0", "192.0.2.1", allowed, denied)
}

func TestLongAndDottedNames(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	policy, enforcer, service := strings.Repeat("a.b", 84), strings.Repeat("e", 37), strings.Repeat("s", 51)
	n.enforcer(enforcer, "redis: {managed: {storage: {size: 1Gi}}}")
	n.service(service, "selector: {app: web}, ports: [{port: 80}]")
	n.policy(policy, "targetRefs: [{name: %s}], enforcerRef: {name: %s}, %s", service, enforcer, perHour(1))
	n.startPod(enforcer)
	n.policyIs(policy, "Ready=True")
	n.enforcerIs(enforcer, "Ready=True")
	n.awaitEvent(policy, "Ready")
}
