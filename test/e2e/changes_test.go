//go:build e2e

package e2e

import (
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

const unreachedLimit = 1_000_000

func TestDeletingTheLastPolicyFailsNoRequest(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t, "delete").withApp()
	ns.apply(policy("orders", limits(fixed("open", unreachedLimit), fixed("closed", 0))))
	ns.awaitServing()
	pods := ns.pods(enforcerPods)
	traffic := steady(t, ns.front("/open?user=a&run=delete"))
	send(t, 1, ns.front("/closed?user=a")).want(t, 0, 1)

	ns.kubectl("delete", "rlp", "orders")
	if testing.Short() {
		ns.kubectl("wait", "service", frontService, `--for=jsonpath={.spec.selector.app\.kubernetes\.io/name}=orders`, timeout)
		time.Sleep(5 * time.Second)
	} else {
		// The route drains, and a minute later the manager removes the enforcer that it had made.
		eventually(t, patience, func() error { return ns.gone("default", &v1alpha1.RateLimitEnforcer{}) })
		eventually(t, patience, func() error { return ns.gone(enforcerDeployment, &appsv1.Deployment{}) })
		ns.awaitGone(pods)
	}

	got := traffic.stop()
	got.want(t, len(got), 0)
	if arrived := ns.arrivals("delete").Count; arrived != len(got) {
		t.Errorf("%d of %d requests reached the app", arrived, len(got))
	}
	send(t, 1, ns.front("/closed?user=a")).want(t, 1, 0)
}

func TestReloadsAndARollingRestartFailNoRequestAndRefillNothing(t *testing.T) {
	t.Parallel()
	open, spent, inserted := fixed("open", unreachedLimit), fixed("spent", 2), fixed("inserted", 5)
	ns := newNamespace(t, "reload").withApp()
	ns.apply(enforcer(patientRedis), policy("orders", limits(open, spent)), policy("other", limits(fixed("other", 5))))
	counted := ns.awaitServing()
	traffic := steady(t, ns.front("/open?user=a&run=reload"))
	spending := send(t, 3, ns.front("/spent?user=a"))
	spending.want(t, 2, 1)

	for _, step := range []struct {
		name string
		do   func()
	}{
		{"another policy is edited", func() { ns.setLimit("other", 0, 6) }},
		{"a limit is put in front", func() { ns.apply(policy("orders", limits(inserted, open, spent))) }},
		{"the limits change places", func() { ns.apply(policy("orders", limits(spent, open, inserted))) }},
		{"the enforcer restarts", func() {
			old := ns.pods(enforcerPods)
			ns.kubectl("rollout", "restart", "deployment", enforcerDeployment)
			ns.awaitRollout(enforcerDeployment)
			ns.awaitGone(old)
		}},
	} {
		t.Log(step.name)
		step.do()
		ns.awaitReady("other")
		ns.awaitReady("orders")
		again := send(t, 4, ns.podURLs("/spent?user=a")...)
		again.want(t, 0, 4)
		spending = append(spending, again...)
	}

	got := traffic.stop()
	got.want(t, len(got), 0)
	if arrived := ns.arrivals("reload").Count; arrived != len(got) {
		t.Errorf("%d of %d requests reached the app", arrived, len(got))
	}
	ns.awaitUsage(slices.Concat(counted, spending, got))
}
