package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/controller/watched"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/wire"
)

const redisTimeout = 3 * time.Second

// Resizer gives a running managed Redis the memory that its enforcer's spec asks for, as
// a new pod would start without the counters. It is apart from the enforcer's reconciler, so that
// a Redis that does not answer delays no edit of a policy.
type Resizer struct {
	Client  client.Client
	Direct  client.Reader
	Secret  Secret
	Resizes Resizes
}

// Resizes is by enforcer.
type Resizes = watched.Map[types.NamespacedName, *resize]

// resize is how that went for one generation of an enforcer.
type resize struct {
	generation int64
	done       bool
	failure    string
}

// Register adds the reconciler to a manager.
func (r *Resizer) Register(mgr manager.Manager) error {
	isRedis := predicate.NewPredicateFuncs(func(pod client.Object) bool { return pod.GetLabels()[names.ComponentLabel] == names.ComponentRedis })
	return kube.NewController(mgr, "resize", 4).
		For(&v1alpha1.RateLimitEnforcer{}, kube.SpecChanged).
		Watches(&corev1.Pod{}, kube.Enqueue(kube.EnforcerOf), builder.WithPredicates(isRedis)).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Resizer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	enforcer, err := kube.Find[v1alpha1.RateLimitEnforcer](ctx, r.Client, key)
	if enforcer == nil || enforcer.Generation == 1 /* never edited */ || resources.ManagedRedis(enforcer) == nil {
		r.Resizes.Set(key, nil)
		return reconcile.Result{}, err
	}
	pod, err := runningRedis(ctx, r.Direct, key) // the cache keeps no resources
	if pod == nil || resources.OnVolume(&pod.Spec) && resources.ManagedRedis(enforcer).Storage != nil {
		return reconcile.Result{}, err
	}
	wanted, outcome, result := resources.WantedRedisMemory(enforcer), &resize{generation: enforcer.Generation}, reconcile.Result{}
	if outcome.done, err = r.growPod(ctx, pod, wanted); outcome.done {
		if !observe.IsReady(pod) {
			return result, nil // its becoming ready brings another reconciliation
		}
		err = setMaxMemory(ctx, pod, r.Secret.derive("redis", enforcer.UID), wanted.Max)
	}
	if err != nil {
		outcome.done, outcome.failure, result.RequeueAfter = false, err.Error(), kube.RecheckInterval
	}
	r.Resizes.Set(key, outcome)
	return result, nil
}

// runningRedis returns the pod that holds an enforcer's counters, or nil if none does.
func runningRedis(ctx context.Context, reader client.Reader, enforcer types.NamespacedName) (*corev1.Pod, error) {
	var pods corev1.PodList
	err := reader.List(ctx, &pods, client.InNamespace(enforcer.Namespace),
		client.MatchingLabels{wire.EnforcerLabel: enforcer.Name, names.ComponentLabel: names.ComponentRedis})
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning && resources.RedisContainer(&pod.Spec) != nil {
			return pod, nil
		}
	}
	return nil, err
}

// growPod reports whether the container has the memory. If not it asks for it, and the kubelet's
// answer brings another reconciliation.
func (r *Resizer) growPod(ctx context.Context, pod *corev1.Pod, wanted resources.RedisMemory) (bool, error) {
	asked := resources.RedisContainer(&pod.Spec).Resources
	granted := asked
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == names.ComponentRedis && container.Resources != nil {
			granted = *container.Resources
		}
	}
	needs, more := wanted.GrownFrom(granted)
	if needs.Requests.Memory().Equal(*asked.Requests.Memory()) && needs.Limits.Memory().Equal(*asked.Limits.Memory()) {
		if more {
			return false, refusedResize(pod)
		}
		return true, nil
	}
	patch, _ := json.Marshal(map[string]any{"spec": map[string]any{ // it holds only names and sizes
		"containers": []corev1.Container{{Name: names.ComponentRedis, Resources: needs}},
	}})
	if err := r.Client.SubResource("resize").Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, patch)); err != nil {
		return false, fmt.Errorf("resizing pod %s, which takes Kubernetes 1.33 or later: %w", pod.Name, err)
	}
	return false, nil
}

func refusedResize(pod *corev1.Pod) error {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodResizePending || c.Type == corev1.PodResizeInProgress && c.Reason == corev1.PodReasonError {
			return fmt.Errorf("its node does not resize pod %s: %s", pod.Name, cmp.Or(c.Message, c.Reason))
		}
	}
	return nil
}

func setMaxMemory(ctx context.Context, pod *corev1.Pod, password, bytes string) error {
	ports := resources.RedisContainer(&pod.Spec).Ports
	i := slices.IndexFunc(ports, func(port corev1.ContainerPort) bool { return port.Name == "redis" })
	if i < 0 {
		return errors.New("its pod has no port named redis")
	}
	server := redis.NewClient(&redis.Options{
		Addr: net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(ports[i].ContainerPort))), Password: password,
		Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1, DialTimeout: redisTimeout, ReadTimeout: redisTimeout,
	})
	defer server.Close()
	if err := server.ConfigSet(ctx, "maxmemory", bytes).Err(); err != nil {
		return fmt.Errorf("setting maxmemory in pod %s: %s", pod.Name, observe.Cause(err))
	}
	return nil
}
