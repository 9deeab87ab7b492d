package controller_test

import (
	"crypto/sha256"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// revocation is how soon a removed key must be out. The tests that time it do not run in parallel.
// The race detector slows the manager about tenfold.
var revocation = func() time.Duration {
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 20 * time.Second
	}
	return 2 * time.Second
}()

func consumersIn(configMap string) string {
	return fmt.Sprintf("consumers: {key: {from: Header, name: X-Api-Key}, configMapRef: {name: %s}, whenUnknown: Deny}", configMap)
}

func entryOf(keys ...string) string {
	var digests []string
	for _, key := range keys {
		digests = append(digests, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	}
	return "{keySHA256: [" + strings.Join(digests, ",") + "]}"
}

// customers makes a ConfigMap of customers whose keys are their names.
func (n *namespace) customers(name string, customers ...string) {
	n.t.Helper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: name}, Data: map[string]string{}}
	for _, customer := range customers {
		configMap.Data[customer] = entryOf(customer)
	}
	n.must(n.Client.Create(n.ctx, configMap, client.FieldOwner("by-hand")))
}

// knows waits until the policy api admits some keys, and refuses the others. Its limit must have room.
func (p *pod) knows(within time.Duration, admitted, refused string) {
	p.n.t.Helper()
	testenv.Eventually(p.n.t, within, func() error {
		for want, keys := range map[string]string{allowed: admitted, denied: refused} {
			for key := range strings.FieldsSeq(keys) {
				if got := p.check(p.n.name+"/api", fmt.Sprintf(`{"ip":"192.0.2.1","headers":{"x-api-key":%q}}`, key)); got != want {
					return fmt.Errorf("the key %s is %s, want %s", key, got, want)
				}
			}
		}
		return nil
	})
}

func servingCustomers(t *testing.T) (*namespace, *pod) {
	n := newNamespace(t)
	n.customers("customers", "stays", "removed", "rotated", "slip")
	n.checkPolicy("older", 1)
	n.checkPolicy("api", 1_000_000, consumersIn("customers"))
	pod := n.startPod("default")
	n.policyIs("api", "Ready=True")
	pod.knows(0, "stays removed rotated slip", "added")
	return n, pod
}

func TestConsumersAreFollowedWhateverIsWrongWithThePolicy(t *testing.T) {
	n, pod := servingCustomers(t)
	n.customers("others", "other")
	n.enforcer("podless", "")
	n.service("api", webService)
	n.service("api-ratelimited", webService)
	same := consumersIn("customers")
	for i, fault := range []struct {
		condition string
		edit      func()
	}{
		{"Accepted=False/Invalid", func() { n.checkPolicy("api", 1, same, badRegex) }},
		{"Accepted=False/Conflicted", func() { n.policy("api", "targetRefs: [{name: api}], %s, %s", same, perHour(1)) }},
		{"Accepted=False/TargetNotFound", func() { n.policy("api", "targetRefs: [{name: typo}], %s, %s", same, perHour(1)) }},
		{"Accepted=False/EnforcerNotFound", func() { n.checkPolicy("api", 1, same, "enforcerRef: {name: typo}") }},
		{"Accepted=False/ConsumersNotFound", func() { n.checkPolicy("api", 1, consumersIn("typo")) }},
		{"Accepted=False/Invalid", func() { n.checkPolicy("api", 1, consumersIn("others"), badRegex) }},
		{"Accepted=False/Invalid", func() { n.checkPolicy("api", 1, badRegex) }},
		// The edit is accepted, and the old enforcer serves until the new one can.
		{"Ready=False/NoReadyPods", func() { n.checkPolicy("api", 1, same, "enforcerRef: {name: podless}") }},
	} {
		customers := n.object("ConfigMap", "customers")
		fault.edit()
		n.policyIs("api", fault.condition)
		n.patch(customers, "data: {removed: '%s', rotated: '%s', slip: '%s'}", entryOf("removed"), entryOf("rotated"), entryOf("slip"))
		pod.knows(revocation, "stays removed rotated slip", "other")

		fresh := fmt.Sprint("fresh-", i)
		n.patch(customers, "data: {removed: null, rotated: '%s', slip: '{keySHA256: [xyz]}'}", entryOf(fresh))
		pod.knows(revocation, "stays "+fresh, "removed rotated slip other")
		n.policyIs("api", "Degraded=True/InvalidConsumers", "slip")
	}
}

func TestConsumersOfARefusedEditAreFollowedAcrossRestarts(t *testing.T) {
	n, pod := servingCustomers(t)
	n.customers("others", "stays", "other")
	n.checkPolicy("api", 1, consumersIn("others"), badRegex)
	n.policyIs("api", "Accepted=False/Invalid", "last good version")

	n.withoutManager(func() { n.patch(n.object("ConfigMap", "customers"), "data: {removed: null}") })
	pod.knows(waitTimeout, "stays rotated", "removed other")
	n.patch(n.object("ConfigMap", "customers"), "data: {rotated: null}")
	pod.knows(revocation, "stays slip", "rotated")

	// With its own ConfigMap gone, the last good version takes the one that the edit names.
	n.delete("ConfigMap", "customers")
	pod.knows(revocation, "stays other", "slip")
}

func TestAConsumerIsRevokedWhileThePolicyIsOverItsSize(t *testing.T) {
	n, pod := servingCustomers(t)
	configMap := await[corev1.ConfigMap](n, "customers")
	for i := range 1500 {
		name := fmt.Sprint("customer-", i)
		keys := []string{name}
		for spare := range 9 {
			keys = append(keys, fmt.Sprint(name, "/", spare))
		}
		configMap.Data[name] = entryOf(keys...)
	}
	n.must(n.Client.Update(n.ctx, configMap))
	n.policyIs("api", "Accepted=False/Invalid", "bytes", "last good version")

	n.patch(configMap, "data: {removed: null, rotated: '%s'}", entryOf("fresh"))
	began := time.Now()
	pod.knows(revocation, "stays fresh", "removed rotated customer-1")
	t.Logf("the key was out after %s", time.Since(began))
}

func TestConsumersComeFromTheirOwnConfigMapAgainOnceItIsBack(t *testing.T) {
	n, pod := servingCustomers(t)
	n.customers("others", "stays", "removed", "other")
	n.checkPolicy("api", 1, consumersIn("others"), badRegex)
	n.policyIs("api", "Accepted=False/Invalid", "last good version")
	n.delete("ConfigMap", "customers")
	pod.knows(waitTimeout, "other", "slip")
	n.customers("customers", "stays")
	pod.knows(waitTimeout, "stays", "removed other")
}
