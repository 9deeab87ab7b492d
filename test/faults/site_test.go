//go:build faults

package faults

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
)

const (
	replicas = 3
	// limit is what each user may send, and share what one replica admits of that under Local.
	limit = 12
	share = limit / replicas
	// receiptLimit is never reached. Each request has a counter of its own under it, which shows
	// how often that request was charged.
	receiptLimit = 1000
)

// algorithms are those that admit a whole limit at once. Only the last forgets within a drill.
var algorithms = []string{"TokenBucket", "FixedWindow", "SlidingWindowCounter", "SlidingWindowLog", "Concurrency"}

// mode is a policy's onStoreError, and in lower case its name and its target.
type mode string

const (
	local mode = "Local"
	allow mode = "Allow"
	deny  mode = "Deny"
)

func (m mode) name() string { return strings.ToLower(string(m)) }

// controlPlane is an API server and a manager process.
type controlPlane struct {
	*kube.APIServer
	t       *testing.T
	manager *testenv.Process
}

func startControlPlane(t *testing.T) *controlPlane {
	testenv.EnforcerBinary(t)
	c := &controlPlane{APIServer: kube.StartAPIServer(t), t: t}
	c.keepManagerRunning()
	return c
}

// keepManagerRunning does what a kubelet would, if the manager has ended.
func (c *controlPlane) keepManagerRunning() {
	if c.manager != nil {
		select {
		case <-c.manager.Exited():
		default:
			return
		}
	}
	c.manager = testenv.Start(c.t, exec.Command(testenv.Binary(c.t, "manager"), "--kubeconfig", c.Kubeconfig,
		"--namespace=default", "--metrics-addr=0", "--probe-addr=0",
		fmt.Sprint("--status-interval=", form.statusInterval), fmt.Sprint("--leader-elect=", form.leaderElect)))
}

// site is a namespace with an enforcer and a policy for each mode. The test stands in for the
// kubelet: it runs a process for each replica, with the arguments of the manager's Deployment.
type site struct {
	*controlPlane
	t         *testing.T
	namespace string
	modes     []mode
	pods      [replicas]atomic.Pointer[pod]
}

type pod struct {
	*testenv.Enforcer
	object *corev1.Pod
}

func standalone(addr string) v1alpha1.Redis {
	return v1alpha1.Redis{External: &v1alpha1.ExternalRedis{Addresses: []string{addr}}}
}

func (c *controlPlane) startSite(t *testing.T, redis v1alpha1.Redis, modes ...mode) *site {
	t.Helper()
	c.keepManagerRunning()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "drill-"}}
	must(t, c.Client.Create(t.Context(), namespace))
	s := &site{controlPlane: c, t: t, namespace: namespace.Name, modes: modes}
	if redis.Timeout == "" {
		redis.Timeout = v1alpha1.Duration(form.redisTimeout.String())
	}
	s.create(&v1alpha1.RateLimitEnforcer{
		ObjectMeta: metav1.ObjectMeta{Name: "default"},
		Spec:       v1alpha1.RateLimitEnforcerSpec{Replicas: new(int32(replicas)), Redis: &redis},
	})
	for _, m := range modes {
		policy := new(v1alpha1.RateLimitPolicy)
		must(t, yaml.UnmarshalStrict([]byte(policyOf(m)), policy))
		s.create(policy)
	}
	for i := range s.pods {
		s.startPod(i)
	}
	s.await(v1alpha1.ConditionReady, metav1.ConditionTrue, "")
	s.await(v1alpha1.ConditionDegraded, metav1.ConditionFalse, "")
	return s
}

func policyOf(m mode) string {
	text := fmt.Sprintf(`
metadata: {name: %[1]s}
spec:
  integration: Check
  targetRefs: [{name: %[1]s}]
  onStoreError: %[2]s
  limits:
  - {name: receipt, algorithm: FixedWindow, limit: %[3]d, window: 1d, key: [{from: Attribute, name: request}], whenKeyMissing: Skip}
`, m.name(), m, receiptLimit)
	for _, algorithm := range algorithms {
		window := ", window: 1d"
		if algorithm == "Concurrency" {
			window = ""
		}
		text += fmt.Sprintf("  - {name: %s, algorithm: %s, limit: %d%s, match: [{path: /%[2]s}], key: [{from: Attribute, name: user}]}\n",
			strings.ToLower(algorithm), algorithm, limit, window)
	}
	return text
}

func (s *site) create(object client.Object) {
	s.t.Helper()
	object.SetNamespace(s.namespace)
	must(s.t, s.Client.Create(s.t.Context(), object))
	s.t.Cleanup(func() { _ = s.Client.Delete(s.controlPlane.t.Context(), object) }) // a drill may have deleted it
}

func (s *site) get(name string, into client.Object) error {
	return s.Client.Get(s.t.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, into)
}

func (s *site) startPod(i int) {
	s.t.Helper()
	var deployment appsv1.Deployment
	testenv.Eventually(s.t, patience, func() error { return s.get(names.Enforcer("default"), &deployment) })
	template := deployment.Spec.Template
	container := &template.Spec.Containers[0]
	args := slices.DeleteFunc(slices.Clone(container.Args), func(arg string) bool { return strings.HasPrefix(arg, "--ticket-key-file=") })
	p := &pod{
		Enforcer: testenv.StartEnforcer(s.t, append(args, "--kubeconfig", s.Kubeconfig, "--proxy-host=127.0.0.1", "--pprof")...),
		object:   &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
	}
	container.Ports = []corev1.ContainerPort{{Name: names.MetricsPort, ContainerPort: int32(netip.MustParseAddrPort(p.MetricsAddr).Port())}}
	p.object.GenerateName = deployment.Name + "-"
	s.create(p.object)
	p.object.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: "127.0.0.1",
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	must(s.t, s.Client.Status().Update(s.t.Context(), p.object))
	s.pods[i].Store(p)
}

// killPod sends SIGKILL. The load goes on asking the dead replica until startPod has replaced it.
func (s *site) killPod(i int) {
	s.t.Helper()
	p := s.pods[i].Load()
	p.Stop(os.Kill)
	must(s.t, s.Client.Delete(s.t.Context(), p.object))
}

// awaitPolicies waits until every policy's status passes a check.
func (s *site) awaitPolicies(check func(mode, *v1alpha1.RateLimitPolicy) error) {
	s.t.Helper()
	testenv.Eventually(s.t, patience, func() (err error) {
		s.keepManagerRunning()
		for _, m := range s.modes {
			policy := new(v1alpha1.RateLimitPolicy)
			if err := s.get(m.name(), policy); err != nil {
				return err
			}
			err = errors.Join(err, check(m, policy))
		}
		return err
	})
}

// await waits for a condition of each policy's current generation. An empty reason is any.
func (s *site) await(kind string, status metav1.ConditionStatus, reason string) {
	s.t.Helper()
	s.awaitPolicies(func(_ mode, policy *v1alpha1.RateLimitPolicy) error {
		got := meta.FindStatusCondition(policy.Status.Conditions, kind)
		if got == nil || got.ObservedGeneration != policy.Generation || got.Status != status || reason != "" && got.Reason != reason {
			return fmt.Errorf("policy %s at generation %d has %+v, want %s=%s %s", policy.Name, policy.Generation, got, kind, status, reason)
		}
		return nil
	})
}

// addLimits gives each policy more limits like the receipt's. They change no answer.
func (s *site) addLimits(count int) {
	s.t.Helper()
	var steps []string
	for i := range count {
		steps = append(steps, fmt.Sprintf(`{"op": "copy", "from": "/spec/limits/0", "path": "/spec/limits/-"},
			{"op": "replace", "path": "/spec/limits/%d/name", "value": "copy-%d"}`, 1+len(algorithms)+i, i))
	}
	patch := client.RawPatch(types.JSONPatchType, []byte("["+strings.Join(steps, ",")+"]"))
	for _, m := range s.modes {
		policy := &v1alpha1.RateLimitPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: m.name()}}
		must(s.t, s.Client.Patch(s.t.Context(), policy, patch))
	}
}
