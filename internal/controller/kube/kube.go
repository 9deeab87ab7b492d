// Package kube has what the manager's reconcilers all need of controller-runtime.
package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// RecheckInterval is how often the manager looks again at what it does not watch.
const RecheckInterval = 10 * time.Second

// ID tells an object from an earlier one of the same name.
type ID struct {
	types.NamespacedName
	UID types.UID
}

// IDOf returns the ID of an object.
func IDOf(object client.Object) ID { return ID{client.ObjectKeyFromObject(object), object.GetUID()} }

// NewController caps the backoff, so that the manager catches up soon after an outage of any length.
func NewController(mgr manager.Manager, name string, workers int) *builder.Builder {
	return builder.ControllerManagedBy(mgr).Named(name).WithOptions(controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 10*time.Second),
	})
}

// Enqueue reconciles the objects that a changed one concerns, as it was and as it is.
func Enqueue(concerned func(context.Context, client.Object) []types.NamespacedName) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) (requests []reconcile.Request) {
		for _, key := range concerned(ctx, object) {
			requests = append(requests, reconcile.Request{NamespacedName: key})
		}
		return requests
	})
}

// AtStart has a controller reconcile a key once, when it starts.
func AtStart(key types.NamespacedName) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{NamespacedName: key})
		return nil
	})
}

// EnforcerOf returns the enforcer that an object belongs to, or that a front Service leads to.
func EnforcerOf(_ context.Context, object client.Object) []types.NamespacedName {
	name := object.GetLabels()[wire.EnforcerLabel]
	if front := resolve.ReadFront(object); front != nil {
		name = front.Enforcer
	}
	if name == "" {
		return nil
	}
	return []types.NamespacedName{resolve.Key(object.GetNamespace(), name)}
}

// SpecChanged also notices an object that was replaced while the watch was down.
var SpecChanged = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
}})

// EnforcerLabel selects the objects that have an enforcer's label, or those that do not.
func EnforcerLabel(operator selection.Operator) labels.Selector {
	requirement, _ := labels.NewRequirement(wire.EnforcerLabel, operator, nil) // the name is valid
	return labels.NewSelector().Add(*requirement)
}

type object[T any] interface {
	*T
	client.Object
}

// Find returns an object, or nil if it does not exist or is being deleted. The object may be the
// cache's own, and must not be changed.
func Find[T any, P object[T]](ctx context.Context, reader client.Reader, key types.NamespacedName) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, key, object, client.UnsafeDisableDeepCopy); err != nil || object.GetDeletionTimestamp() != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// IgnoreTerminating drops the error of a namespace that is being deleted: no retry can help, and
// the deletion of its objects will follow.
func IgnoreTerminating(err error) error {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}

// IgnoreConflict drops the error of a write that another has overtaken. It is for the object that is being
// reconciled, whose change brings another reconciliation.
func IgnoreConflict(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// Keys lists objects in the cache, which fails only while the manager stops.
func Keys(ctx context.Context, cache client.Reader, list client.ObjectList, filters ...client.ListOption) (keys []types.NamespacedName) {
	_ = cache.List(ctx, list, append(filters, client.UnsafeDisableDeepCopy)...)
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		keys = append(keys, client.ObjectKeyFromObject(item.(client.Object)))
		return nil
	})
	return keys
}

// Namespace returns a namespace, without labels if the cache has yet to see it.
func Namespace(ctx context.Context, cache client.Reader, name string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return namespace, client.IgnoreNotFound(cache.Get(ctx, client.ObjectKey{Name: name}, namespace))
}

// GetOrCreate returns the object of a name, and creates it as given if there is none. It reads
// first, which is quieter than a creation that fails.
func GetOrCreate[T any, P object[T]](ctx context.Context, direct client.Reader, writer client.Writer, fresh P) (P, error) {
	key, found := client.ObjectKeyFromObject(fresh), P(new(T))
	if err := direct.Get(ctx, key, found); !apierrors.IsNotFound(err) {
		return found, err
	}
	if err := writer.Create(ctx, fresh); !apierrors.IsAlreadyExists(err) {
		return fresh, err
	}
	return found, direct.Get(ctx, key, found)
}
