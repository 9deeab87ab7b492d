package status

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// EnforcerFacts is what the manager knows about an enforcer.
type EnforcerFacts struct {
	Enforcer *v1alpha1.RateLimitEnforcer
	View     *observe.View
	// Deployment is as the cache has it, and empty if that has none.
	Deployment *appsv1.Deployment
	RollingOut bool
	Policies   int
	// Failure is why the spec could not be carried out, and Storage why the volume was not changed.
	Failure, Storage *resolve.Issue
	// RedisHeld is why a change waits for a new Redis pod. ResizingRedis is true while the running
	// one is being given its memory.
	RedisHeld     *resolve.Issue
	ResizingRedis bool
}

// Enforcer returns an enforcer's status, and all the issues that make it Degraded.
func Enforcer(f EnforcerFacts, now time.Time) (v1alpha1.RateLimitEnforcerStatus, []resolve.Issue) {
	c := newConditions(f.Enforcer.Status.Conditions, f.Enforcer.Generation, now)
	refusal := f.Failure
	if refusal != nil && refusal.Reason == v1alpha1.ReasonApplyFailed {
		refusal = nil // a quota or an outage, not the spec
	}
	c.accept(refusal)
	c.setUnless(v1alpha1.ConditionReady, f.obstacle(), v1alpha1.ReasonReady, "The pods are serving")
	issues := present(storeIssue(f.View, metav1.NamespaceAll))
	for _, fault := range f.View.Faults {
		issues = append(issues, *faultIssue(fault))
	}
	issues = append(issues, present(f.Storage, f.RedisHeld)...)
	c.degrade(issues)
	return v1alpha1.RateLimitEnforcerStatus{
		ObservedGeneration: f.Enforcer.Generation,
		Conditions:         c.list,
		Replicas:           max(f.Deployment.Status.Replicas, int32(f.View.ReadyPods)),
		ReadyReplicas:      int32(f.View.ReadyPods),
		Policies:           int32(f.Policies),
		CheckEndpoint:      checkEndpoint(f.Enforcer),
		Blocks:             blocksOf(f.View.Blocks),
	}, issues
}

func (f *EnforcerFacts) obstacle() *resolve.Issue {
	// Only an edit of the enforcer makes Ready wait. Scaling, a restart or a later outage do not.
	old := meta.FindStatusCondition(f.Enforcer.Status.Conditions, v1alpha1.ConditionReady)
	settled := old != nil && old.Status == metav1.ConditionTrue && old.ObservedGeneration == f.Enforcer.Generation
	switch {
	case f.Failure != nil:
		return f.Failure
	case f.View.ReadyPods == 0:
		return resolve.Issuef(v1alpha1.ReasonNoReadyPods, "No pod is ready; %s", f.hint())
	case f.View.Silent != "":
		return &resolve.Issue{Reason: v1alpha1.ReasonPodUnreachable, Message: f.View.Silent}
	case f.RollingOut && !settled:
		return resolve.Issuef(v1alpha1.ReasonPending, "The pods are being replaced; %s", f.hint())
	case f.ResizingRedis && !settled:
		return resolve.Issuef(v1alpha1.ReasonPending, "The running Redis is being resized")
	case !settled:
		return unreached(f.View)
	}
	return nil
}

func (f *EnforcerFacts) hint() string {
	for _, condition := range f.Deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return condition.Message
		}
	}
	return fmt.Sprintf("see kubectl describe pods -n %s -l %s=%s", f.Enforcer.Namespace, wire.EnforcerLabel, f.Enforcer.Name)
}

func checkEndpoint(enforcer *v1alpha1.RateLimitEnforcer) string {
	return fmt.Sprintf("http://%s:%d", names.Host(enforcer.Namespace, names.Enforcer(enforcer.Name)), wire.HTTPPort)
}
