package controller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const selectedConsumers = "consumers: {key: {from: Header, name: X-Api-Key}, configMapSelector: {matchLabels: {customers: shop}}, whenUnknown: Deny}"

func (n *namespace) selectedEntries(name string, entries map[string]string) {
	n.t.Helper()
	meta := metav1.ObjectMeta{Namespace: n.name, Name: name, Labels: map[string]string{"customers": "shop"}}
	n.must(n.Client.Create(n.ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: entries}, client.FieldOwner("by-hand")))
}

// selected is customers for a ConfigMap that selectedConsumers takes.
func (n *namespace) selected(name string, customers ...string) {
	n.t.Helper()
	entries := map[string]string{}
	for _, customer := range customers {
		entries[customer] = entryOf(customer)
	}
	n.selectedEntries(name, entries)
}

// awaitShards returns the names of the shards here, once there are so many.
func (n *namespace) awaitShards(count int) (found []string) {
	n.t.Helper()
	n.eventually(func() error {
		var list corev1.ConfigMapList
		n.must(n.Client.List(n.ctx, &list, client.InNamespace(n.name), client.MatchingLabels{names.ComponentLabel: names.ComponentConsumers}))
		if found = nil; len(list.Items) != count {
			return fmt.Errorf("there are %d shards, want %d", len(list.Items), count)
		}
		for _, item := range list.Items {
			found = append(found, item.Name)
		}
		return nil
	})
	return found
}

// servingSelected has its enforcer in another namespace. The pod is asked about the tenant's policy.
func servingSelected(t *testing.T) (tenant, platform *namespace, asked *pod, ref string) {
	platform, tenant = newNamespace(t), newNamespace(t)
	platform.enforcer("shared", "allowedNamespaces: {from: All}")
	platform.selected("foreign", "foreign")
	tenant.selected("one", "stays", "removed")
	tenant.selected("two", "second")
	tenant.customers("unlabelled", "unlabelled")
	ref = fmt.Sprintf("enforcerRef: {name: shared, namespace: %s}", platform.name)
	tenant.checkPolicy("api", 1_000_000, ref, selectedConsumers)
	asked = platform.startPod("shared")
	asked.n = tenant
	if got := *tenant.policyIs("api", "Ready=True").Status.Consumers; got != 3 {
		t.Errorf("status counts %d consumers, want 3", got)
	}
	asked.knows(0, "stays removed second", "foreign unlabelled")
	return tenant, platform, asked, ref
}

func TestSelectedConsumersComeAndGoWithTheirConfigMaps(t *testing.T) {
	n, platform, pod, _ := servingSelected(t)
	n.selected("three", "third")
	pod.knows(revocation, "third", "")
	n.patch(n.object("ConfigMap", "unlabelled"), "metadata: {labels: {customers: shop}}")
	pod.knows(revocation, "unlabelled", "")
	n.patch(n.object("ConfigMap", "one"), "data: {removed: null, slip: '{}'}")
	pod.knows(revocation, "stays", "removed")
	n.policyIs("api", "Degraded=True/InvalidConsumers", `"slip" in ConfigMap "one"`)
	n.patch(n.object("ConfigMap", "two"), "metadata: {labels: {customers: null}}")
	n.delete("ConfigMap", "three")
	pod.knows(revocation, "stays", "second third")
	platform.awaitShards(1)

	n.delete("ConfigMap", "one")
	n.delete("ConfigMap", "unlabelled")
	pod.knows(revocation, "", "stays unlabelled")
	n.policyIs("api", "Degraded=True/InvalidConsumers", "matches no ConfigMap")
	n.selected("one", "stays")
	pod.knows(revocation, "stays", "")
	n.delete(v1alpha1.PolicyKind, "api")
	platform.awaitShards(0)
	pod.reports()
}

func TestSelectedConsumersAreFollowedUnderARefusedEditAndAcrossRestarts(t *testing.T) {
	n, platform, pod, ref := servingSelected(t)
	n.checkPolicy("api", 1, ref, consumersIn("unlabelled"), badRegex)
	n.policyIs("api", "Accepted=False/Invalid", "last good version")
	n.patch(n.object("ConfigMap", "one"), "data: {removed: null}")
	pod.knows(revocation, "stays second", "removed unlabelled")

	shard := platform.awaitShards(1)[0]
	n.withoutManager(func() {
		n.delete("ConfigMap", "two")
		platform.delete("ConfigMap", shard)
	})
	pod.knows(waitTimeout, "stays", "second unlabelled")

	// The edit is accepted, and the old enforcer serves until the new one can.
	n.checkPolicy("api", 1, selectedConsumers)
	n.policyIs("api", "Ready=False/NoReadyPods")
	n.selected("three", "third")
	n.delete("ConfigMap", "one")
	pod.knows(revocation, "third", "stays")
}

func TestANameOrKeyThatAppearsTwiceStaysWithItsHolderAcrossRestarts(t *testing.T) {
	n, platform, pod, _ := servingSelected(t)
	n.withoutManager(func() {
		n.selectedEntries("a-first", map[string]string{"second": entryOf("stranger"), "abe": entryOf("abe", "stays")})
	})
	n.policyIs("api", "Degraded=True/InvalidConsumers", `"second" in ConfigMap "a-first": left out`, `consumer "stays" has the same key`)
	pod.knows(waitTimeout, "abe stays second", "stranger")
	n.policyIs("api", "Ready=True")

	platform.settle()
	writes := platform.watchWrites()
	platform.restartManager()
	platform.consistently(func() error {
		return none(slices.DeleteFunc(writes(), func(call string) bool { return !strings.Contains(call, "/configmaps") }))
	})
}

func TestALostShardChangesNothingAndKeepsANewPodWaiting(t *testing.T) {
	n, platform, pod, _ := servingSelected(t)
	shard := platform.awaitShards(1)[0]
	for _, harm := range []func(*namespace, string){harms["deleted"], harms["unlabelled"], harms["emptied"], func(n *namespace, name string) {
		configMap := await[corev1.ConfigMap](n, name)
		configMap.Data[wire.ShardKey] = strings.Replace(configMap.Data[wire.ShardKey], `"keySHA256":["`, `"keySHA256":["0`, 1)
		n.must(n.Client.Update(n.ctx, configMap))
	}} {
		n.withoutManager(func() {
			harm(platform, shard)
			pod.reports(shard)
			pod.knows(0, "stays removed second", "foreign")
		})
		pod.reports()
	}

	n.withoutManager(func() {
		platform.delete("ConfigMap", shard)
		fresh := testenv.Start(t, testenv.EnforcerCommand(t, "--enforcer", platform.key("shared").String(), "--kubeconfig", n.Kubeconfig))
		n.eventually(func() error {
			if output := fresh.Output(); !strings.Contains(output, "not ready until") || !strings.Contains(output, shard) {
				return fmt.Errorf("the new pod does not wait for the shard:\n%s", output)
			}
			return nil
		})
	})
	second := platform.startPod("shared")
	second.n = n
	second.knows(0, "stays removed second", "foreign")
}

func TestAPolicyIsNotReadyUntilItsConsumersAreWritten(t *testing.T) {
	n, platform, pod, _ := servingSelected(t)
	before := platform.awaitShards(1)[0]
	n.patch(n.object("ConfigMap", "one"), "data: {removed: null}")
	pod.knows(revocation, "stays", "removed")
	platform.eventually(absent[corev1.ConfigMap](platform, before))

	// Someone else's object has the name that the next shard needs.
	platform.customers(before)
	n.patch(n.object("ConfigMap", "one"), "data: {removed: '%s'}", entryOf("removed"))
	n.policyIs("api", "Ready=False/Conflicted", before)
	pod.knows(0, "stays", "removed")
	platform.startPod("shared") // returns once it is ready
}

func TestTheManagersConfigMapsAreNeverSelected(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.customers("customers", "acme")
	n.checkPolicy("api", 1_000_000, "consumers: {key: {from: Header, name: X-Api-Key}, configMapSelector: {matchExpressions: [{key: retired, operator: DoesNotExist}]}}")
	n.startPod("default")
	harms["unlabelled"](n, n.awaitShards(1)[0])
	n.policyIs("api", "Ready=True")
	n.settle()
	if got := *n.policyIs("api", "Degraded=False").Status.Consumers; got != 1 {
		t.Errorf("status counts %d consumers, want 1", got)
	}
}

func TestAConsumersOwnFigureApplies(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.customers("customers", "acme")
	n.policy("api", "targetRefs: [{name: api}], integration: Check, %s, limits: [{name: hourly, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: Consumer}]}]", consumersIn("customers"))
	holds := func(texts ...string) {
		await(n, names.Policy("default", n.key("api")), func(c *corev1.ConfigMap) bool {
			return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(c.Data[wire.PolicyKey], text) })
		})
	}
	holds(`{"version":1,`)
	n.patch(n.object("ConfigMap", "customers"), "data: {acme: '%s'}", strings.Replace(entryOf("acme"), "{", "{limits: {hourly: 2, daily: 1}, ", 1))
	holds(`{"version":3,`, `"limits":{"hourly":2}`)
	pod := n.startPod("default")
	n.policyIs("api", "Ready=True")
	pod.knows(0, "acme acme", "")
	pod.knows(0, "", "acme")
	n.policyIs("api", "Degraded=True/InvalidConsumers", `without its figure for "daily"`)
}
