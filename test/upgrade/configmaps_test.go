//go:build upgrade

package upgrade

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/netip"
	"os/exec"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	yearly    = "algorithm: FixedWindow, limit: %d, calendar: {period: Year}"
	consumers = "  consumers: {key: {from: Attribute, name: user}, configMapRef: {name: customers}, whenUnknown: Deny}\n"
	// badRegex passes the schema and fails to compile.
	badRegex = "  exempt: [{pathRegex: '/a('}]\n"
)

// cluster is an API server with one manager at a time. The test stands in for the kubelet.
type cluster struct {
	*kube.APIServer
	t        *testing.T
	redisURL string
	manager  *testenv.Process
	pods     []*enforcer
}

func TestEitherManagerRunsEnforcersOfBothReleases(t *testing.T) {
	eachEarlier(t, eitherManagerRunsBoth)
}

func eitherManagerRunsBoth(t *testing.T, earlier release) {
	c := &cluster{APIServer: kube.StartAPIServer(t), t: t, redisURL: startRedis(t, earlier.commit)}
	c.switchManager(earlier)
	c.apply(policyOf("quota", fmt.Sprintf(yearly, 1000)))
	c.apply("{apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {selector: {app: web}, ports: [{port: 80}]}}")
	c.apply(`{apiVersion: headgate.dev/v1alpha1, kind: RateLimitPolicy, metadata: {name: web, namespace: default},
  spec: {targetRefs: [{name: web}], limits: [{name: a, algorithm: TokenBucket, limit: 1, window: 1s}]}}`)
	c.setCustomers("stays", "leaves")
	plans := policyOf("plans", fmt.Sprintf(yearly, 1000)) + consumers
	c.apply(plans)
	c.startPod(earlier)
	c.await("plans", v1alpha1.ConditionReady, true)
	c.await("web", v1alpha1.ConditionReady, true)
	c.apply(plans + badRegex)
	c.await("plans", v1alpha1.ConditionAccepted, false)
	routes := c.pods[0].Report(t).Routes

	spent := 0
	goOn := func(stage string) {
		t.Helper()
		t.Log(stage)
		c.await("quota", v1alpha1.ConditionReady, true)
		c.await("web", v1alpha1.ConditionReady, true)
		for _, pod := range c.pods {
			spent++
			pod.admits("quota", 1000-spent)
			if report := pod.Report(t); len(report.Routes) != 1 || report.Routes[0].Route != routes[0].Route || len(report.Faults) > 0 {
				t.Errorf("the %s enforcer has the routes %+v and the faults %+v, want %+v and none", pod.release, report.Routes, report.Faults, routes)
			}
		}
		c.liveThrough(fmt.Sprint("passing-", spent))
		c.awaitTotal("quota", spent)
	}
	goOn("the earlier release alone")
	c.startPod(current)
	goOn("the earlier manager, and both enforcers")

	c.switchManager(current)
	c.setCustomers("stays")
	c.allSay("plans", "leaves", func(a answer) bool { return a.Denial == http.StatusUnauthorized })
	c.allSay("plans", "stays", func(a answer) bool { return a.Allowed })
	c.startPod(earlier)
	c.startPod(current)
	goOn("the current manager, and enforcers from before and after it")
	c.wantIndex(true)

	c.switchManager(earlier)
	goOn("the earlier manager again")
	c.wantIndex(earlier != first)
	c.allSay("plans", "leaves", func(a answer) bool { return a.Denial == http.StatusUnauthorized })
	c.allSay("plans", "stays", func(a answer) bool { return a.Allowed })
}

// liveThrough creates, edits and deletes a policy, and wants every pod to follow.
func (c *cluster) liveThrough(name string) {
	c.t.Helper()
	for _, limit := range []int{500, 600} {
		c.apply(policyOf(name, fmt.Sprintf(yearly, limit)))
		c.await(name, v1alpha1.ConditionReady, true)
		c.allSay(name, "u", func(a answer) bool { return a.Limit == limit })
	}
	must(c.t, c.Client.Delete(c.t.Context(), &v1alpha1.RateLimitPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}))
	c.allSay(name, "u", func(a answer) bool { return a.Status == http.StatusNotFound })
}

func (c *cluster) switchManager(r release) {
	binary := r.binary(c.t, "manager")
	if c.manager != nil {
		c.manager.Stop(syscall.SIGTERM)
	}
	c.manager = testenv.Start(c.t, exec.Command(binary, "--kubeconfig", c.Kubeconfig, "--namespace=default",
		"--metrics-addr=0", "--probe-addr=0", "--status-interval=200ms", "--leader-elect=false"))
}

// startPod gives each pod a loopback address of its own for the proxy, as all bind the same ports.
func (c *cluster) startPod(r release) {
	c.t.Helper()
	var deployment appsv1.Deployment
	testenv.Eventually(c.t, patience, func() error { return c.get(names.Enforcer("default"), &deployment) })
	pod := r.startEnforcer(c.t, c.redisURL, "--enforcer=default/default", "--kubeconfig", c.Kubeconfig, fmt.Sprint("--proxy-host=127.0.2.", 1+len(c.pods)))
	c.pods = append(c.pods, pod)

	object := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	object.Namespace, object.GenerateName = "default", r.name+"-"
	object.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: names.MetricsPort, ContainerPort: int32(netip.MustParseAddrPort(pod.MetricsAddr).Port())}}
	must(c.t, c.Client.Create(c.t.Context(), object))
	object.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: "127.0.0.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	must(c.t, c.Client.Status().Update(c.t.Context(), object))
}

func (c *cluster) apply(manifest string) {
	c.t.Helper()
	object := new(unstructured.Unstructured)
	must(c.t, yaml.Unmarshal([]byte(manifest), object))
	must(c.t, c.Client.Apply(c.t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test")))
}

// setCustomers lists customers whose keys are their names.
func (c *cluster) setCustomers(customers ...string) {
	manifest := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: customers, namespace: default}\ndata:\n"
	for _, name := range customers {
		manifest += fmt.Sprintf("  %s: '{keySHA256: [%x]}'\n", name, sha256.Sum256([]byte(name)))
	}
	c.apply(manifest)
}

func (c *cluster) get(name string, into client.Object) error {
	return c.Client.Get(c.t.Context(), client.ObjectKey{Namespace: "default", Name: name}, into)
}

func (c *cluster) awaitPolicy(name string, check func(*v1alpha1.RateLimitPolicy) bool) {
	c.t.Helper()
	testenv.Eventually(c.t, patience, func() error {
		policy := new(v1alpha1.RateLimitPolicy)
		if err := c.get(name, policy); err != nil || check(policy) {
			return err
		}
		return fmt.Errorf("policy %s has the conditions %+v and the usage %+v", name, policy.Status.Conditions, policy.Status.Usage)
	})
}

func (c *cluster) await(name, condition string, want bool) {
	c.t.Helper()
	c.awaitPolicy(name, func(policy *v1alpha1.RateLimitPolicy) bool {
		return policy.Status.ObservedGeneration == policy.Generation && meta.IsStatusConditionTrue(policy.Status.Conditions, condition) == want
	})
}

// awaitTotal waits for the sum that the pods of both releases keep in Redis.
func (c *cluster) awaitTotal(name string, allowed int) {
	c.t.Helper()
	c.awaitPolicy(name, func(policy *v1alpha1.RateLimitPolicy) bool {
		return policy.Status.Usage != nil && policy.Status.Usage.Allowed == int64(allowed)
	})
}

func (c *cluster) allSay(target, user string, want func(answer) bool) {
	c.t.Helper()
	for _, pod := range c.pods {
		testenv.Eventually(c.t, patience, func() error {
			if got := pod.check(target, user); !want(got) {
				return fmt.Errorf("of %s for %s, the %s enforcer says %+v", target, user, pod.release, got)
			}
			return nil
		})
	}
}

func (c *cluster) wantIndex(want bool) {
	c.t.Helper()
	var routes corev1.ConfigMap
	must(c.t, c.get(wire.RoutesConfigMap("default"), &routes))
	if index, got := routes.Data[wire.IndexKey]; got != want {
		c.t.Errorf("the index is %q, want one: %t", index, want)
	}
}
