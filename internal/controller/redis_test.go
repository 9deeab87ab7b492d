package controller_test

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/testenv"
)

// managedRedis is a real Redis and the Pod object that stands for it. The test plays its kubelet.
type managedRedis struct {
	n      *namespace
	pod    *corev1.Pod
	client *redis.Client
	// template is the one that the pod was made from.
	template corev1.PodTemplateSpec
}

func (n *namespace) startRedisPod() *managedRedis {
	n.t.Helper()
	addr := testenv.FreeAddr(n.t)
	n.startRedis("default", addr)
	secret := await[corev1.Secret](n, names.Keys("default", await[v1alpha1.RateLimitEnforcer](n, "default").UID))
	r := &managedRedis{
		n: n, pod: n.podOf(redisPods), template: await[appsv1.Deployment](n, redisPods).Spec.Template,
		client: redis.NewClient(&redis.Options{Addr: addr, Password: string(secret.Data["password"])}),
	}
	n.t.Cleanup(func() { _ = r.client.Close() })
	r.pod.Spec.Containers[0].Ports[0].ContainerPort = int32(netip.MustParseAddrPort(addr).Port())
	n.must(n.Client.Create(n.ctx, r.pod))
	r.report(0)
	return r
}

// report says that the container is ready, and has the resources that the pod's spec asks for.
func (r *managedRedis) report(restarts int32) {
	r.n.t.Helper()
	r.pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: "127.0.0.1", QOSClass: r.pod.Status.QOSClass,
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: names.ComponentRedis, RestartCount: restarts, Resources: &r.pod.Spec.Containers[0].Resources,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		}},
	}
	r.n.must(r.n.Client.Status().Update(r.n.ctx, r.pod))
}

func (r *managedRedis) awaitAsksFor(request, limit string) {
	r.n.t.Helper()
	r.pod = await(r.n, r.pod.Name, func(p *corev1.Pod) bool {
		asked := p.Spec.Containers[0].Resources
		return asked.Requests.Memory().String() == request && asked.Limits.Memory().String() == limit
	})
}

func (r *managedRedis) hasMaxMemory(want int) func() error {
	return func() error {
		config, err := r.client.ConfigGet(r.n.ctx, "maxmemory").Result()
		if err == nil && config["maxmemory"] != fmt.Sprint(want) {
			return fmt.Errorf("maxmemory is %s, want %d", config["maxmemory"], want)
		}
		return err
	}
}

// stays fails if the Deployment would replace the pod.
func (r *managedRedis) stays() error {
	if now := await[appsv1.Deployment](r.n, redisPods).Spec.Template; !equality.Semantic.DeepEqual(now, r.template) {
		return fmt.Errorf("the template of the Redis pod has become %+v", now)
	}
	return nil
}

func (r *managedRedis) awaitReplacement(checks ...func(*appsv1.Deployment) bool) {
	r.n.t.Helper()
	await(r.n, redisPods, append(checks, func(d *appsv1.Deployment) bool { return !equality.Semantic.DeepEqual(d.Spec.Template, r.template) })...)
}

func TestMaxMemoryChangesWithoutLosingCounters(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.enforcer("default", "")
	n.checkPolicy("api", 1)
	r, pod := n.startRedisPod(), n.startPod("default")
	n.policyIs("api", "Ready=True")
	pod.expect("api", "192.0.2.1", allowed)

	// Redis may use more only once its container has it.
	n.enforcer("default", "redis: {managed: {maxMemory: 512Mi}}")
	n.enforcerIs("default", "Accepted=True")
	n.must(r.stays())
	r.awaitAsksFor("512Mi", "1088Mi")
	n.enforcerIs("default", "Ready=False/Pending", "Redis")
	n.must(r.hasMaxMemory(256 << 20)())
	r.report(0)
	n.enforcerIs("default", "Ready=True")
	n.must(r.hasMaxMemory(512 << 20)())

	// A restarted container has the setting that its pod began with.
	n.must(r.client.ConfigSet(n.ctx, "maxmemory", "256mb").Err())
	r.report(1)
	n.eventually(r.hasMaxMemory(512 << 20))

	n.enforcer("default", "redis: {managed: {maxMemory: 64Mi}}")
	n.eventually(r.hasMaxMemory(64 << 20))
	n.enforcer("default", "")
	n.eventually(r.hasMaxMemory(256 << 20))
	r.awaitAsksFor("512Mi", "1088Mi")
	n.must(r.stays())
	n.must(n.noWarnings())
	pod.expect("api", "192.0.2.1", denied)
}

func TestMaxMemoryThatCannotChangeInPlaceIsReportedFirst(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.enforcer("default", "")
	r := n.startRedisPod()
	n.enforcer("default", "redis: {managed: {maxMemory: 1Gi}}")
	r.awaitAsksFor("1Gi", "2112Mi")
	r.pod.Status.Conditions = append(r.pod.Status.Conditions, corev1.PodCondition{
		Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: corev1.PodReasonInfeasible, Message: "the node is too small",
	})
	n.must(n.Client.Status().Update(n.ctx, r.pod))
	n.enforcerIs("default", "Degraded=True/RedisChangeHeld", "the node is too small", "rollout restart")
	n.must(r.hasMaxMemory(256 << 20)())

	n.redis["default"].Stop(os.Kill)
	r.report(0)
	n.enforcerIs("default", "Degraded=True/RedisChangeHeld", "connection refused")
	n.must(r.stays())

	n.must(n.Client.Delete(n.ctx, r.pod))
	r.awaitReplacement(func(d *appsv1.Deployment) bool {
		return slices.Contains(d.Spec.Template.Spec.Containers[0].Args, fmt.Sprint(1<<30))
	})
	n.enforcerIs("default", "Degraded=False")
}

func TestEditsThatWouldLoseCountersWaitForARestart(t *testing.T) {
	t.Parallel()
	const stored = "storage: {size: 1Gi}"
	for name, edit := range map[string]struct{ before, after string }{
		"a label is added":           {"", "pod: {labels: {team: a}}"},
		"a node selector is removed": {"pod: {nodeSelector: {pool: a}}", ""},
		"more CPU":                   {"", "pod: {resources: {requests: {cpu: 1}, limits: {memory: 576Mi}}}"},
		"storage is added":           {"", stored},
		"storage is removed":         {stored, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNamespace(t)
			set := func(managed string) { n.enforcer("default", "redis: {managed: {maxMemory: 256Mi, "+managed+"}}") }
			set(edit.before)
			r := n.startRedisPod()
			set(edit.after)
			n.enforcerIs("default", "Degraded=True/RedisChangeHeld", "rollout restart")
			n.awaitEvent("default", "RedisChangeHeld")
			n.must(r.stays())
			if edit.before == stored && await[corev1.PersistentVolumeClaim](n, redisPods).DeletionTimestamp != nil {
				t.Error("the volume that the pod counts on is being deleted")
			}

			set(edit.before)
			n.enforcerIs("default", "Degraded=False")
			set(edit.after)
			n.enforcerIs("default", "Degraded=True/RedisChangeHeld")
			n.must(n.Client.Delete(n.ctx, r.pod))
			r.awaitReplacement()
			n.enforcerIs("default", "Degraded=False")
		})
	}
}

func TestRedisOnAVolumeIsReplacedAtOnce(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.enforcer("default", "redis: {managed: {storage: {size: 1Gi}}}")
	r := n.startRedisPod()
	n.enforcer("default", "redis: {managed: {maxMemory: 1Gi, storage: {size: 1Gi}}}")
	r.awaitReplacement()
	n.must(n.noWarnings())
}

func TestPolicyHasNoStorageUntilRedisIsOnItsVolume(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.enforcer("default", "")
	n.policy("api", "targetRefs: [{name: api}], integration: Check, limits: [{name: weekly, algorithm: FixedWindow, limit: 1, window: 7d}]")
	r := n.startRedisPod()
	n.enforcer("default", "redis: {managed: {storage: {size: 1Gi}}}")
	n.enforcerIs("default", "Degraded=True/RedisChangeHeld")
	n.policyIs("api", "Degraded=True/NoStorage", "restart")
	n.must(n.Client.Delete(n.ctx, r.pod))
	n.policyIs("api", "Degraded=False")
}

func TestManagerUpgradeLeavesRedisRunning(t *testing.T) {
	n := newNamespace(t)
	n.enforcer("default", "")
	r := n.startRedisPod()
	n.restartManager()
	n.must(r.stays())
	n.must(n.noWarnings())

	n.withManager(func(o *controller.Options) { o.Images.Redis = "redis:9-alpine" }, func() {
		n.enforcerIs("default", "Degraded=True/RedisChangeHeld")
		n.must(r.stays())
		n.must(n.Client.Delete(n.ctx, r.pod))
		r.awaitReplacement(func(d *appsv1.Deployment) bool { return d.Spec.Template.Spec.Containers[0].Image == "redis:9-alpine" })
	})
}
