package status

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"golang.org/x/time/rate"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admission"
	"github.com/headgate-dev/headgate/internal/controller/attach"
	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/controller/watched"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// editGrace is how long an edit may take to spread before status says that it is pending. Until
// then the old observedGeneration says so, and a quick edit costs one write and no transition.
const editGrace = time.Second

// Failures says, for each enforcer, why the ConfigMaps of its policies could not be written.
type Failures = watched.Map[kube.ID, map[types.NamespacedName]*resolve.Issue]

// Reconciler writes the status of policies.
type Reconciler struct {
	Client      client.Client
	Recorder    events.EventRecorder
	Resolutions *admission.Resolutions
	Views       *observe.Views
	Failures    *Failures
	Attachments []attach.Attachment
	// Interval is the least time between two writes of one policy's usage. All such writes share Budget.
	Interval time.Duration
	Budget   *rate.Limiter

	// Coverages is its result, by policy.
	Coverages watched.Map[types.NamespacedName, Coverage]

	memories watched.Map[types.NamespacedName, *policyMemory]
}

type policyMemory struct {
	uid types.UID
	// usage follows every poll, so that a Redis lost between two writes takes less with it.
	usage     *v1alpha1.Usage
	writtenAt time.Time
	// turn is when the budget lets this policy write, if it has asked.
	turn time.Time
	// editedAt is when this generation was first seen, or when its targets changed after the pods had run loaded.
	generation int64
	loaded     string
	editedAt   time.Time
	writer     *Writer
}

// Register adds the reconciler to a manager.
func (r *Reconciler) Register(mgr manager.Manager) error {
	policiesOn := func(namespace, enforcer string) []types.NamespacedName {
		return slices.Collect(maps.Keys(r.Resolutions.On(resolve.Key(namespace, enforcer))))
	}
	b := kube.NewController(mgr, "policy", 8).
		For(&v1alpha1.RateLimitPolicy{}).
		WatchesRawSource(r.Resolutions.ClusterPolicies.Changes()).
		Watches(&v1alpha1.RateLimitEnforcer{}, kube.Enqueue(func(_ context.Context, enforcer client.Object) []types.NamespacedName {
			return policiesOn(enforcer.GetNamespace(), enforcer.GetName())
		}), kube.SpecChanged).
		Watches(&appsv1.Deployment{}, kube.Enqueue(func(_ context.Context, deployment client.Object) []types.NamespacedName {
			return policiesOn(deployment.GetNamespace(), deployment.GetLabels()[wire.EnforcerLabel])
		}), kube.SpecChanged).
		WatchesRawSource(r.Resolutions.Changes(func(_ context.Context, change admission.Change) []types.NamespacedName { return change.Policies })).
		WatchesRawSource(r.Failures.Source(func(_ context.Context, enforcer kube.ID, _, _ map[types.NamespacedName]*resolve.Issue) []types.NamespacedName {
			return policiesOn(enforcer.Namespace, enforcer.Name)
		})).
		WatchesRawSource(r.Views.Source(func(_ context.Context, enforcer kube.ID, before, after *observe.View) []types.NamespacedName {
			all := observe.FleetChanged(before, after)
			return slices.DeleteFunc(policiesOn(enforcer.Namespace, enforcer.Name), func(policy types.NamespacedName) bool {
				return !all && reflect.DeepEqual(before.Policies[policy.String()], after.Policies[policy.String()])
			})
		}))
	for _, attachment := range r.Attachments {
		attachment.WatchState(b)
	}
	return b.Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, now := request.NamespacedName, time.Now()
	object, policy, err := r.Resolutions.FindPolicy(ctx, r.Client, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	memory := r.recall(key, object, policy, now)
	if memory == nil || memory.writer.Behind(policy) {
		return reconcile.Result{}, nil
	}
	facts, err := r.gather(ctx, policy)
	if facts == nil {
		return reconcile.Result{}, err
	}
	r.Coverages.Set(key, facts.coverage())
	if version := facts.Binding.InForce; version != nil {
		if facts.unloaded() == nil {
			memory.loaded = version.Hash
		} else if memory.loaded != "" && memory.loaded != version.Hash && (version.Gateway || version.InPlace) {
			memory.loaded, memory.editedAt = "", now
		}
		memory.usage = Advance(memory.usage, facts.View.Policies[key.String()].Usage, version, now)
	} else if memory.usage != nil {
		memory.usage = AtRest(memory.usage, now)
	}
	facts.Usage = memory.usage

	next, issues := Policy(*facts, now)
	changed := !equality.Semantic.DeepEqual(next, policy.Status)
	if changed {
		if wait := r.wait(memory, &policy.Status, &next, now); wait > 0 {
			return reconcile.Result{RequeueAfter: wait}, nil
		}
	}
	if err := memory.writer.Write(ctx, object, policy.Status, next, policy.Status.Conditions, next.Conditions, issues); err != nil {
		return reconcile.Result{}, kube.IgnoreConflict(err)
	}
	if memory.turn = (time.Time{}); changed {
		memory.writtenAt = time.Now()
	}
	return reconcile.Result{}, nil
}

// recall returns what is remembered of a policy, or forgets one that is gone.
func (r *Reconciler) recall(key types.NamespacedName, object client.Object, policy *v1alpha1.RateLimitPolicy, now time.Time) *policyMemory {
	memory := r.memories.Get(key)
	if memory != nil && (policy == nil || policy.UID != memory.uid) {
		memory.writer.Forget()
		memory = nil
		r.memories.Set(key, nil)
		r.Coverages.Set(key, nil)
	}
	if policy == nil {
		return nil
	}
	if memory == nil {
		memory = &policyMemory{uid: policy.UID, usage: policy.Status.Usage, writer: NewWriter(r.Client, r.Recorder, object)}
		if memory.usage != nil && memory.usage.UpdatedAt != nil {
			memory.writtenAt = memory.usage.UpdatedAt.Time
		}
		r.memories.Set(key, memory)
	}
	if memory.generation != policy.Generation {
		memory.generation, memory.editedAt = policy.Generation, now
	}
	return memory
}

// gather returns nil while the other reconcilers have yet to catch up, as after a restart.
// Writing what is known by then would make every policy flap.
func (r *Reconciler) gather(ctx context.Context, policy *v1alpha1.RateLimitPolicy) (*PolicyFacts, error) {
	key := client.ObjectKeyFromObject(policy)
	binding := r.Resolutions.Binding(key)
	if binding == nil || binding.UID != policy.UID || binding.Generation != policy.Generation {
		return nil, nil
	}
	facts := &PolicyFacts{Policy: policy, Binding: binding}
	if binding.InForce == nil {
		return facts, nil
	}
	var err error
	if facts.Enforcer, err = kube.Find[v1alpha1.RateLimitEnforcer](ctx, r.Client, binding.InForce.Enforcer); facts.Enforcer == nil {
		return nil, err
	}
	if facts.View = r.Views.Get(kube.IDOf(facts.Enforcer)); facts.View == nil {
		return nil, nil
	}
	if managed := resources.ManagedRedis(facts.Enforcer); managed != nil && managed.Storage != nil {
		redis, err := kube.Find[appsv1.Deployment](ctx, r.Client, resolve.Key(facts.Enforcer.Namespace, names.Redis(facts.Enforcer.Name)))
		if err != nil {
			return nil, err
		}
		facts.AwaitsVolume = redis != nil && !resources.OnVolume(&redis.Spec.Template.Spec)
	}
	facts.Failure = r.Failures.Get(kube.IDOf(facts.Enforcer))[key]
	for _, attachment := range r.Attachments {
		state, err := attachment.State(ctx, binding, facts.Enforcer)
		if err != nil {
			return nil, err
		}
		facts.Unattached, facts.Failure = cmp.Or(facts.Unattached, state.Pending), cmp.Or(facts.Failure, state.Failure)
		facts.Notes, facts.Anchors = append(facts.Notes, state.Notes...), append(facts.Anchors, state.Anchors...)
		facts.Backends = append(facts.Backends, state.Backends...)
	}
	if len(facts.Anchors) < len(binding.Anchors) || len(facts.Backends) < len(binding.Backends) {
		return nil, nil
	}
	return facts, nil
}

// wait says how long a changed status should be held back. A condition or a number of targets that changes goes at once.
// Anything else waits out the interval, and then for its turn in the budget.
func (r *Reconciler) wait(memory *policyMemory, old, next *v1alpha1.RateLimitPolicyStatus, now time.Time) time.Duration {
	if differ(old.Conditions, next.Conditions) || ancestorsDiffer(old.Ancestors, next.Ancestors) || selected(old) != selected(next) {
		pending := meta.FindStatusCondition(next.Conditions, v1alpha1.ConditionReady).Reason == v1alpha1.ReasonPending
		if pending && meta.IsStatusConditionTrue(old.Conditions, v1alpha1.ConditionReady) {
			return editGrace - now.Sub(memory.editedAt)
		}
		return 0
	}
	if left := r.Interval - now.Sub(memory.writtenAt); left > 0 {
		return min(left, r.Interval)
	}
	if memory.turn.IsZero() {
		memory.turn = now.Add(r.Budget.ReserveN(now, 1).DelayFrom(now))
	}
	return memory.turn.Sub(now)
}

func selected(status *v1alpha1.RateLimitPolicyStatus) int32 {
	return cmp.Or(status.Selection, &v1alpha1.Selection{}).Selected
}
