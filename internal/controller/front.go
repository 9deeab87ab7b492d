package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/controller/names"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/controller/resources"
)

// errNotLoaded holds a front Service back from pods that would let its requests through. Pods get
// policies before routes, so it is rare, and it is looked at again every loadRecheck.
var errNotLoaded = errors.New("a ready pod has not loaded a policy of the target")

const loadRecheck = 200 * time.Millisecond

// frontReconciler keeps one front Service leading somewhere that answers.
type frontReconciler struct{ *shared }

func (s *shared) addFront(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).Named("front").WithOptions(workers(4)).
		For(&corev1.Service{}).
		Watches(&corev1.Service{}, on(func(ctx context.Context, target client.Object) {
			s.wakeFrontsOf(ctx, client.ObjectKeyFromObject(target))
		})).
		Watches(&v1alpha1.RateLimitEnforcer{}, on(func(ctx context.Context, enforcer client.Object) {
			s.wakeFronts(ctx, enforcer.GetNamespace(), client.MatchingLabels{names.ComponentLabel: names.ComponentFront})
		}), builder.WithPredicates(specChanged)).
		WatchesRawSource(&s.fronts).
		Complete(&frontReconciler{s})
}

// Reconcile implements reconcile.Reconciler.
func (r *frontReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	front, err := r.desired(ctx, key)
	var result reconcile.Result
	if errors.Is(err, errNotLoaded) {
		result.RequeueAfter, err = loadRecheck, nil
	}
	if front != nil {
		_, err = r.applier.Apply(ctx, front, func(service client.Object) bool { return admit.IsFront(service) })
	}
	if r.board.frontFailures.update(key, issueOf(err)) {
		r.wakePoliciesBehind(key)
	}
	if err != nil {
		return reconcile.Result{}, ignoreTerminating(err)
	}
	return result, nil
}

// desired returns nil for a Service that should stay as it is. A Service may come with errNotLoaded.
func (r *frontReconciler) desired(ctx context.Context, key types.NamespacedName) (*corev1.Service, error) {
	plan := r.board.plans.get(key.Namespace)
	live, err := find[corev1.Service](ctx, r.client, key)
	if err != nil || plan == nil {
		return nil, err
	}
	var record *admit.FrontRecord
	if live != nil {
		record = admit.ReadFront(live)
	}
	claim := plan.Fronts[key.Name]
	if claim == nil && record != nil {
		claim = plan.Claims[record.Target] // a name that the policy used before stays limited
	}
	var waiting error
	if claim != nil && (live != nil || !claim.Held) { // the plan may not know yet that it was deleted
		front, err := r.proxied(ctx, key, plan, claim, record)
		if front != nil || err != nil && !errors.Is(err, errNotLoaded) {
			return front, err
		}
		waiting = err
	}
	front, err := r.meanwhile(ctx, key, claim, record)
	return front, cmp.Or(err, waiting)
}

// meanwhile returns what a front Service should be while it cannot lead to its claim's enforcer.
func (r *frontReconciler) meanwhile(ctx context.Context, key types.NamespacedName, claim *admit.Claim, record *admit.FrontRecord) (*corev1.Service, error) {
	// A new front Service waits for the enforcer: a connection made past it would never be limited.
	if record == nil {
		return nil, nil
	}
	if claim != nil && record.Enforcer != "" {
		current, err := find[v1alpha1.RateLimitEnforcer](ctx, r.client, named(key.Namespace, record.Enforcer))
		if err != nil || current != nil && current.UID == record.EnforcerUID {
			return nil, err // its old route serves until the new one is bound
		}
	}
	target, err := find[corev1.Service](ctx, r.client, named(key.Namespace, record.Target))
	if target == nil || !admit.SelectsPods(target) || len(target.Spec.Ports) == 0 {
		return nil, err
	}
	return resources.DirectFront(key.Name, target), nil
}

// proxied returns nil until every ready pod of the claim's enforcer has bound each of its ports.
func (r *frontReconciler) proxied(ctx context.Context, key types.NamespacedName, plan *admit.Plan, claim *admit.Claim, record *admit.FrontRecord) (*corev1.Service, error) {
	enforcerKey := named(key.Namespace, claim.Enforcer)
	enforcer, err := find[v1alpha1.RateLimitEnforcer](ctx, r.client, enforcerKey)
	if enforcer == nil {
		return nil, err
	}
	target, err := find[corev1.Service](ctx, r.client, named(key.Namespace, claim.Target))
	if target == nil {
		return nil, err
	}
	ports, view := r.routed(enforcer, claim), r.observer.View(enforcerKey, enforcer.UID)
	if ports == nil || slices.ContainsFunc(ports, func(port admit.Port) bool { return !view.Bound(port.Route) }) {
		return nil, nil
	}
	if arrives := record == nil || record.EnforcerUID != enforcer.UID; arrives && !runsPoliciesOf(view, plan, claim.Target) {
		return nil, errNotLoaded
	}
	return resources.ProxiedFront(key.Name, target, enforcer, claim.Upstream, ports), nil
}

// runsPoliciesOf reports whether every ready pod runs each policy that is in force on a target.
func runsPoliciesOf(view *observe.View, plan *admit.Plan, target string) bool {
	for _, verdict := range plan.Verdicts {
		limits := slices.ContainsFunc(verdict.Claims, func(claim *admit.Claim) bool { return claim.Target == target })
		if limits && !view.Runs(verdict.InForce.Policy().String(), verdict.InForce.Hash) {
			return false
		}
	}
	return true
}

// routed returns a claim's ports with their routes, or nil while one has none.
func (s *shared) routed(enforcer *v1alpha1.RateLimitEnforcer, claim *admit.Claim) []admit.Port {
	table := s.board.tables.get(enforcer.UID)
	if table == nil {
		return nil
	}
	ports := slices.Clone(claim.Ports)
	for i := range ports {
		var found bool
		if ports[i].Route, found = table.Find(ports[i].Route); !found {
			return nil
		}
	}
	return ports
}
