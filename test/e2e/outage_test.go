//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

func manager(t *testing.T) namespace { return namespace{t, managerNamespace} }

func outageLength() time.Duration {
	if testing.Short() {
		return 20 * time.Second
	}
	return time.Minute
}

// stop scales a Deployment to nothing, and returns the function that brings it back.
func (ns namespace) stop(name string) (start func()) {
	ns.t.Helper()
	deployment := ns.deployment(name)
	pods := ns.pods(metav1.FormatLabelSelector(deployment.Spec.Selector))
	start = sync.OnceFunc(func() {
		if _, err := kubectl(context.Background(), "", "-n", ns.name, "scale", "deployment", name, "--replicas", strconv.Itoa(int(*deployment.Spec.Replicas))); err != nil {
			ns.t.Error(err)
		}
	})
	ns.t.Cleanup(start)
	ns.kubectl("scale", "deployment", name, "--replicas=0")
	ns.awaitGone(pods)
	return start
}

func TestFaultManagerOutageHarmsNoTrafficAndBlocksNoDeletion(t *testing.T) {
	ns, doomed, scaled := newNamespace(t, "outage").withApp(), newNamespace(t, "doomed").withApp(), newNamespace(t, "scaled").withApp()
	ns.apply(enforcer(patientRedis), policy("orders", drillLimits))
	doomed.apply(enforcer("replicas: 1", patientRedis), policy("orders", drillLimits))
	scaled.apply(enforcer("autoscaling: {minReplicas: 1, maxReplicas: 6}", patientRedis), policy("orders", drillLimits))
	counted := ns.awaitServing()
	doomed.awaitReady("orders")
	scaled.awaitReady("orders")
	scaled.kubectl("scale", "deployment", enforcerDeployment, "--replicas=5")
	scaled.setLimit("orders", 1, quota+1)
	scaled.awaitReady("orders")

	drill := startDrill(ns, "a")
	drill.spend(quota / 2)
	startManager := manager(t).stop(managerDeployment)
	began := time.Now()
	ns.setLimit("orders", 0, unreachedLimit+1)
	drill.spend(quota)
	t.Run("DeletionFinishes", func(t *testing.T) { counted = append(counted, deleteUnattended(doomed.in(t), ns.in(t))...) })
	time.Sleep(outageLength() - time.Since(began))
	drill.spend(quota)
	if ns.condition("orders", v1alpha1.ConditionReady, metav1.ConditionTrue) == nil {
		t.Fatal("an edit became Ready while the manager should have been down")
	}

	outage := time.Since(began)
	startManager()
	recovery := ns.awaitReady("orders")
	ns.awaitUsage(append(counted, drill.finish()...))
	drill.record(fmt.Sprintf("Manager down for %.0f s", outage.Seconds()), recovery).wantUnharmed(t)
	drill.bursts.want(t, quota, len(drill.bursts)-quota)
	t.Run("AutoscaledReplicasAreLeftAlone", func(t *testing.T) { wantUnownedReplicas(scaled.in(t), 5) })
}

// deleteUnattended deletes a policy, its enforcer and their namespace with Redis down too, while
// a neighbour serves traffic, whose answers it returns.
func deleteUnattended(doomed, neighbour namespace) answers {
	t := doomed.t
	drill := startDrill(neighbour, "neighbour")
	doomed.kubectl("delete", "deployments,statefulsets", "-l", redisPods, "--wait=false")
	began := time.Now()
	doomed.kubectl("delete", "rlp/orders", "ratelimitenforcer/default", "--timeout=10s")
	eventually(t, time.Minute, func() error {
		return errors.Join(doomed.gone(enforcerDeployment, &appsv1.Deployment{}), doomed.gone(enforcerDeployment, &corev1.Service{}))
	})
	doomed.kubectl("delete", "namespace", doomed.name, "--wait=false")
	drill.spend(2*quota).want(t, quota, quota)
	eventually(t, time.Minute-time.Since(began), func() error { return doomed.gone(doomed.name, &corev1.Namespace{}) })
	recovery := time.Since(began)
	got := drill.finish()
	drill.record("Another namespace deleted, with the manager down", recovery).wantUnharmed(t)
	return got
}

func wantUnownedReplicas(ns namespace, replicas int32) {
	ns.setLimit("orders", 1, quota+2)
	ns.awaitReady("orders")
	deployment := ns.deployment(enforcerDeployment)
	if *deployment.Spec.Replicas != replicas {
		ns.t.Errorf("the enforcer has %d replicas, want %d", *deployment.Spec.Replicas, replicas)
	}
	if slices.ContainsFunc(deployment.ManagedFields, func(owner metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(owner.Manager, "headgate") && strings.Contains(owner.FieldsV1.String(), `"f:replicas"`)
	}) {
		ns.t.Error("the manager owns spec.replicas")
	}
}

// Not every cluster lets a test stop its API server or enforces a NetworkPolicy, so the manager
// and the enforcers reach it through a relay, and the test stops that.
func TestFaultAPIServerOutageHarmsNoTraffic(t *testing.T) {
	ns := newNamespace(t, "no-api").withApp()
	ns.apply(server("relay", 8443, fmt.Sprintf("image: %q, args: [relay, ':8443', 'kubernetes.default.svc:443']", sampleImage)),
		enforcer(patientRedis), policy("orders", drillLimits))
	ns.awaitRollout("relay")
	var relay corev1.Service
	must(t, ns.get("relay", &relay))
	ns.awaitReady("orders")
	ns.reachAPIThrough(relay, enforcerDeployment)
	manager(t).reachAPIThrough(relay, managerDeployment)
	t.Cleanup(func() {
		for _, args := range [][]string{{"rollout", "undo"}, {"rollout", "status", timeout}} {
			if _, err := kubectl(context.Background(), "", append(args, "-n", managerNamespace, "deployment", managerDeployment)...); err != nil {
				t.Error(err)
			}
		}
	})
	manager(t).awaitRollout(managerDeployment)
	ns.setLimit("orders", 0, unreachedLimit+1) // Ready again only once the new manager leads
	counted := ns.awaitServing()
	defer ns.watchRestarts()()

	drill := startDrill(ns, "a")
	drill.spend(quota / 2)
	startRelay := ns.stop("relay")
	began := time.Now()
	ns.setLimit("orders", 0, unreachedLimit+2)
	drill.spend(quota)
	time.Sleep(outageLength() - time.Since(began))
	drill.spend(quota)
	if ns.condition("orders", v1alpha1.ConditionReady, metav1.ConditionTrue) == nil {
		t.Fatal("an edit became Ready while the API server should have been out of reach")
	}

	startRelay()
	ns.awaitRollout("relay")
	outage := time.Since(began)
	recovery := ns.awaitReady("orders")
	ns.awaitUsage(append(counted, drill.finish()...))
	drill.record(fmt.Sprintf("API server out of reach for %.0f s", outage.Seconds()), recovery).wantUnharmed(t)
	drill.bursts.want(t, quota, len(drill.bursts)-quota)
}

// reachAPIThrough gives the relay a name that is in the API server's certificate.
func (ns namespace) reachAPIThrough(relay corev1.Service, deployment string) {
	ns.t.Helper()
	ns.kubectl("patch", "deployment", deployment, "--patch", fmt.Sprintf(`
spec:
  template:
    spec:
      hostAliases: [{ip: %q, hostnames: [kubernetes.default.svc]}]
      containers:
      - name: %s
        env: [{name: KUBERNETES_SERVICE_HOST, value: kubernetes.default.svc}, {name: KUBERNETES_SERVICE_PORT, value: "%d"}]`,
		relay.Spec.ClusterIP, ns.deployment(deployment).Spec.Template.Spec.Containers[0].Name, relay.Spec.Ports[0].Port))
}
