package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/controller/names"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/controller/status"
	"github.com/headgate-dev/headgate/internal/wire"
)

// editGrace is how long an edit may take to spread before status says that it is pending. Until
// then the old observedGeneration says so, and a quick edit costs one write and no transition.
const editGrace = time.Second

// policyReconciler writes the status of policies.
type policyReconciler struct {
	*shared
	budget   *rate.Limiter
	memories syncMap[types.NamespacedName, *policyMemory]
}

type policyMemory struct {
	uid types.UID
	// usage follows every poll, so that a Redis lost between two writes takes less with it.
	usage     *v1alpha1.Usage
	writtenAt time.Time
	// turn is when the budget lets this policy write, if it has asked.
	turn time.Time
	// editedAt is when this generation was first seen.
	generation int64
	editedAt   time.Time
	announcer
}

func (s *shared) addPolicy(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("policy").WithOptions(workers(8)).
		For(&v1alpha1.RateLimitPolicy{}).
		Watches(&corev1.Service{}, on(func(_ context.Context, front client.Object) {
			s.wakePoliciesBehind(client.ObjectKeyFromObject(front))
		})).
		Watches(&v1alpha1.RateLimitEnforcer{}, on(func(_ context.Context, enforcer client.Object) {
			s.wakeDependents(client.ObjectKeyFromObject(enforcer))
		}), builder.WithPredicates(specChanged)).
		Watches(&appsv1.Deployment{}, on(func(_ context.Context, deployment client.Object) {
			s.wakeDependents(named(deployment.GetNamespace(), deployment.GetLabels()[wire.EnforcerLabel]))
		}), builder.WithPredicates(specChanged)).
		WatchesRawSource(&s.policies).
		Complete(&policyReconciler{shared: s, budget: rate.NewLimiter(rate.Limit(s.StatusBudget), 1)})
}

// Reconcile implements reconcile.Reconciler.
func (r *policyReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, now := request.NamespacedName, time.Now()
	policy, err := find[v1alpha1.RateLimitPolicy](ctx, r.client, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	memory := r.recall(key, policy, now)
	if memory == nil || memory.behind(policy) {
		return reconcile.Result{}, nil
	}
	facts, err := r.gather(ctx, policy)
	if facts == nil {
		return reconcile.Result{}, err
	}
	if version := facts.Verdict.InForce; version != nil {
		memory.usage = status.Advance(memory.usage, facts.View.Policies[key.String()].Usage, version, now)
	} else if memory.usage != nil {
		memory.usage = status.AtRest(memory.usage, now)
	}
	facts.Usage = memory.usage

	next, issues := status.Policy(*facts, now)
	if !equality.Semantic.DeepEqual(next, policy.Status) {
		if wait := r.wait(memory, &policy.Status, &next, now); wait > 0 {
			return reconcile.Result{RequeueAfter: wait}, nil
		}
		if err := memory.write(ctx, r.shared, policy, next); err != nil {
			return reconcile.Result{}, err
		}
		memory.writtenAt = time.Now()
		memory.announce(r.recorder, policy, policy.Status.Conditions, next.Conditions, issues)
	}
	memory.turn = time.Time{}
	memory.publish(policyMetrics, key, next.Conditions, issues)
	return reconcile.Result{}, nil
}

// recall returns what is remembered of a policy, or forgets one that is gone.
func (r *policyReconciler) recall(key types.NamespacedName, policy *v1alpha1.RateLimitPolicy, now time.Time) *policyMemory {
	memory := r.memories.get(key)
	if memory != nil && (policy == nil || policy.UID != memory.uid) {
		memory = nil
		r.memories.set(key, nil)
		policyMetrics.forget(key)
	}
	if policy == nil {
		r.board.configFailures.set(key, nil)
		return nil
	}
	if memory == nil {
		memory = &policyMemory{uid: policy.UID, usage: policy.Status.Usage}
		if memory.usage != nil && memory.usage.UpdatedAt != nil {
			memory.writtenAt = memory.usage.UpdatedAt.Time
		}
		r.memories.set(key, memory)
	}
	if memory.generation != policy.Generation {
		memory.generation, memory.editedAt = policy.Generation, now
	}
	return memory
}

// gather returns nil while the other reconcilers have yet to catch up, as after a restart.
// Writing what is known by then would make every policy flap.
func (r *policyReconciler) gather(ctx context.Context, policy *v1alpha1.RateLimitPolicy) (*status.PolicyFacts, error) {
	key := client.ObjectKeyFromObject(policy)
	verdict := r.board.verdict(key)
	if verdict == nil || verdict.UID != policy.UID || verdict.Generation != policy.Generation {
		return nil, nil
	}
	facts := &status.PolicyFacts{Policy: policy, Verdict: verdict}
	if verdict.InForce == nil {
		return facts, nil
	}
	var err error
	if facts.Enforcer, err = find[v1alpha1.RateLimitEnforcer](ctx, r.client, verdict.InForce.Enforcer); facts.Enforcer == nil {
		return nil, err
	}
	if facts.View = r.observer.View(verdict.InForce.Enforcer, facts.Enforcer.UID); facts.View == nil {
		return nil, nil
	}
	if managed := resources.ManagedRedis(facts.Enforcer); managed != nil && managed.Storage != nil {
		redis, err := find[appsv1.Deployment](ctx, r.client, named(facts.Enforcer.Namespace, names.Redis(facts.Enforcer.Name)))
		if err != nil {
			return nil, err
		}
		facts.AwaitsVolume = redis != nil && !resources.OnVolume(&redis.Spec.Template.Spec)
	}
	facts.Failure = r.board.configFailures.get(key)
	for _, claim := range verdict.Claims {
		frontKey := named(key.Namespace, claim.Front)
		front, err := find[corev1.Service](ctx, r.client, frontKey)
		if err != nil {
			return nil, err
		}
		ports := r.routed(facts.Enforcer, claim)
		unbound := slices.ContainsFunc(ports, func(port admit.Port) bool { return !facts.View.Bound(port.Route) })
		if front == nil || ports == nil || unbound || !resources.LeadsTo(front, claim.Enforcer, ports) {
			facts.Unrouted = cmp.Or(facts.Unrouted, claim.Front)
		}
		facts.Failure = cmp.Or(facts.Failure, r.board.frontFailures.get(frontKey))
	}
	return facts, nil
}

// wait says how long a changed status should be held back. A condition that changes goes at once.
// Anything else waits out the interval, and then for its turn in the budget.
func (r *policyReconciler) wait(memory *policyMemory, old, next *v1alpha1.RateLimitPolicyStatus, now time.Time) time.Duration {
	if status.Differ(old.Conditions, next.Conditions) {
		pending := meta.FindStatusCondition(next.Conditions, v1alpha1.ConditionReady).Reason == v1alpha1.ReasonPending
		if pending && old.ObservedGeneration != next.ObservedGeneration && meta.IsStatusConditionTrue(old.Conditions, v1alpha1.ConditionReady) {
			return editGrace - now.Sub(memory.editedAt)
		}
		return 0
	}
	if left := r.StatusInterval - now.Sub(memory.writtenAt); left > 0 {
		return min(left, r.StatusInterval)
	}
	if memory.turn.IsZero() {
		memory.turn = now.Add(r.budget.ReserveN(now, 1).DelayFrom(now))
	}
	return memory.turn.Sub(now)
}
