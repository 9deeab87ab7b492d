package resources

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
)

const maxMemoryFlag = "--maxmemory"

// RedisContainer returns the Redis of a pod that may have sidecars, or nil.
func RedisContainer(pod *corev1.PodSpec) *corev1.Container {
	i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == names.ComponentRedis })
	if i < 0 {
		return nil
	}
	return &pod.Containers[i]
}

// OnVolume reports whether a Redis pod's counters outlast it.
func OnVolume(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == "data" && v.PersistentVolumeClaim != nil })
}

// RedisMemory is the part of a Redis pod that can change while it runs.
type RedisMemory struct {
	// Max is Redis's maxmemory, in bytes.
	Max       string
	Resources corev1.ResourceRequirements
}

// WantedRedisMemory returns what an enforcer's spec asks for.
func WantedRedisMemory(enforcer *v1alpha1.RateLimitEnforcer) RedisMemory {
	return RedisMemory{Max: strconv.FormatInt(maxMemory(enforcer), 10), Resources: redisPod(enforcer, Images{}).Spec.Containers[0].Resources}
}

// GrownFrom returns the memory request and limit that a container needs, given those that it has,
// and whether either is more. Neither goes down: a Redis whose data no longer fits could not restart.
func (m RedisMemory) GrownFrom(have corev1.ResourceRequirements) (needs corev1.ResourceRequirements, more bool) {
	larger := func(have, want corev1.ResourceList) corev1.ResourceList {
		size, found := have[corev1.ResourceMemory]
		if !found {
			return nil
		}
		if want.Memory().Cmp(size) > 0 {
			size, more = *want.Memory(), true
		}
		return corev1.ResourceList{corev1.ResourceMemory: size}
	}
	needs.Requests, needs.Limits = larger(have.Requests, m.Resources.Requests), larger(have.Limits, m.Resources.Limits)
	return needs, more
}

// WithMemoryOf returns a Redis Deployment as it would be with the RedisMemory of another.
func WithMemoryOf(deployment, other *appsv1.Deployment) *appsv1.Deployment {
	deployment = deployment.DeepCopy()
	to, from := RedisContainer(&deployment.Spec.Template.Spec), RedisContainer(&other.Spec.Template.Spec)
	if from == nil {
		return deployment
	}
	if i := slices.Index(from.Args, maxMemoryFlag); i >= 0 && i+1 < len(from.Args) {
		to.Args[slices.Index(to.Args, maxMemoryFlag)+1] = from.Args[i+1]
	}
	// A running pod can neither gain a request or a limit, nor lose one.
	take := func(to, from corev1.ResourceList) {
		if !to.Memory().IsZero() && !from.Memory().IsZero() {
			to[corev1.ResourceMemory] = *from.Memory()
		}
	}
	take(to.Resources.Requests, from.Resources.Requests)
	take(to.Resources.Limits, from.Resources.Limits)
	return deployment
}
