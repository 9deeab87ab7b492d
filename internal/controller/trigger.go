package controller

import (
	"context"
	"reflect"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/controller/observe"
)

// trigger is a source of requests that never blocks, even before its reconciler has started.
type trigger struct {
	mu    sync.Mutex
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
	early map[types.NamespacedName]bool
}

// Start implements source.Source.
func (t *trigger) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range t.early {
		queue.Add(reconcile.Request{NamespacedName: key})
	}
	t.queue, t.early = queue, nil
	return nil
}

func (t *trigger) String() string { return "changes in memory" }

func (t *trigger) add(key types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.queue != nil:
		t.queue.Add(reconcile.Request{NamespacedName: key})
	case t.early == nil:
		t.early = map[types.NamespacedName]bool{key: true}
	default:
		t.early[key] = true
	}
}

// on returns a handler that calls notify with each object that changes, before and after.
func on(notify func(ctx context.Context, object client.Object)) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		notify(ctx, object)
		return nil
	})
}

// specChanged also notices an object that was replaced while the watch was down.
var specChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
}}

// workers caps the backoff, so that the manager catches up soon after an outage of any length.
func workers(count int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: count,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 10*time.Second),
	}
}

// planChanged wakes those whom the differences between two plans of a namespace concern.
func (s *shared) planChanged(ctx context.Context, namespace string, before, after *admit.Plan) {
	forChanged(before.Verdicts, after.Verdicts, func(name string, verdict *admit.Verdict) {
		s.policies.add(named(namespace, name))
		s.enforcers.add(verdict.Wants)
		if verdict.InForce != nil {
			s.enforcers.add(verdict.InForce.Enforcer)
		}
	})
	forChanged(before.Claims, after.Claims, func(_ string, claim *admit.Claim) {
		s.enforcers.add(named(namespace, claim.Enforcer))
		s.fronts.add(named(namespace, claim.Front))
		s.wakeFrontsOf(ctx, named(namespace, claim.Target))
	})
}

// forChanged visits the old and the new value of each key whose value differs.
func forChanged[V any](before, after map[string]*V, visit func(key string, value *V)) {
	for key, value := range before {
		if after[key] == nil {
			visit(key, value)
		}
	}
	for key, value := range after {
		if old := before[key]; !reflect.DeepEqual(old, value) {
			visit(key, value)
			if old != nil {
				visit(key, old)
			}
		}
	}
}

// viewChanged wakes those whom the news from an enforcer's pods concerns.
func (s *shared) viewChanged(enforcer types.NamespacedName, change observe.Change) {
	for _, id := range change.Policies {
		namespace, name, _ := strings.Cut(id, "/")
		s.policies.add(named(namespace, name))
	}
	if change.Fleet {
		s.enforcers.add(enforcer)
		s.wakeDependents(enforcer)
	}
}

// wakeDependents wakes the policies of an enforcer, and the front Services that should lead to it.
func (s *shared) wakeDependents(enforcer types.NamespacedName) {
	for policy := range s.board.verdictsFor(enforcer) {
		s.policies.add(policy)
	}
	if plan := s.board.plans.get(enforcer.Namespace); plan != nil {
		for name, claim := range plan.Fronts {
			if claim.Enforcer == enforcer.Name {
				s.fronts.add(named(enforcer.Namespace, name))
			}
		}
	}
}

func (s *shared) wakeFrontsOf(ctx context.Context, target types.NamespacedName) {
	s.wakeFronts(ctx, target.Namespace, client.MatchingFields{byFrontTarget: target.Name})
}

func (s *shared) wakeFronts(ctx context.Context, namespace string, filter client.ListOption) {
	var fronts corev1.ServiceList
	if err := s.client.List(ctx, &fronts, client.InNamespace(namespace), filter, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "listing front Services", "namespace", namespace)
	}
	for i := range fronts.Items {
		s.fronts.add(named(namespace, fronts.Items[i].Name))
	}
}

// wakePoliciesBehind wakes the policies whose traffic comes through a front Service.
func (s *shared) wakePoliciesBehind(front types.NamespacedName) {
	plan := s.board.plans.get(front.Namespace)
	if plan == nil || plan.Fronts[front.Name] == nil {
		return
	}
	for name, verdict := range plan.Verdicts {
		for _, claim := range verdict.Claims {
			if claim.Front == front.Name {
				s.policies.add(named(front.Namespace, name))
			}
		}
	}
}
