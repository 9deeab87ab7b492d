package controller

import (
	"context"
	"errors"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/wire"
)

// cacheOptions keeps only objects with an enforcer's label, except of the kinds that users write.
func cacheOptions() cache.Options {
	all := cache.ByObject{Label: labels.Everything()}
	return cache.Options{
		DefaultLabelSelector: enforcerLabel(selection.Exists),
		DefaultTransform:     strip,
		ByObject: map[client.Object]cache.ByObject{
			&v1alpha1.RateLimitPolicy{}: all, &v1alpha1.RateLimitEnforcer{}: all, &corev1.Service{}: all, &corev1.Namespace{}: all,
		},
	}
}

// newConfigMapVersions returns a cache of the name and resourceVersion of everyone else's
// ConfigMaps. It tells when a list of consumers changes, and their data never reaches it.
func newConfigMapVersions(mgr manager.Manager) (cache.Cache, error) {
	versions, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: enforcerLabel(selection.DoesNotExist),
		DefaultTransform: func(item any) (any, error) {
			if object, ok := item.(*metav1.PartialObjectMetadata); ok {
				object.ObjectMeta = metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion}
			}
			return item, nil
		},
	})
	if err != nil {
		return nil, err
	}
	return versions, mgr.Add(versions)
}

func configMapVersion() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}}
}

func enforcerLabel(operator selection.Operator) labels.Selector {
	requirement, _ := labels.NewRequirement(wire.EnforcerLabel, operator, nil) // the name is valid
	return labels.NewSelector().Add(*requirement)
}

// strip drops what the manager never reads.
func strip(item any) (any, error) {
	switch object := item.(type) {
	case *appsv1.Deployment, *v1alpha1.RateLimitEnforcer:
		// Their managed fields tell who set the replicas, and whether a user has made it theirs.
	case *corev1.Pod:
		object.Annotations, object.ManagedFields = nil, nil
		spec := corev1.PodSpec{NodeName: object.Spec.NodeName}
		for _, container := range object.Spec.Containers {
			spec.Containers = append(spec.Containers, corev1.Container{Name: container.Name, Ports: container.Ports})
		}
		object.Spec = spec
		object.Status = corev1.PodStatus{Phase: object.Status.Phase, PodIP: object.Status.PodIP, Conditions: object.Status.Conditions}
	case metav1.Object:
		object.SetManagedFields(nil)
		maps.DeleteFunc(object.GetAnnotations(), func(name, _ string) bool { return !strings.HasPrefix(name, "headgate.dev/") })
	}
	return item, nil
}

// The cache's indexes.
const (
	byEnforcer    = "enforcer"
	byConsumers   = "consumers"
	byFrontTarget = "frontTarget"
)

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		indexer.IndexField(ctx, &v1alpha1.RateLimitPolicy{}, byEnforcer, func(object client.Object) []string {
			return []string{admit.Key(object.(*v1alpha1.RateLimitPolicy).Enforcer()).String()}
		}),
		indexer.IndexField(ctx, &v1alpha1.RateLimitPolicy{}, byConsumers, func(object client.Object) []string {
			if consumers := object.(*v1alpha1.RateLimitPolicy).Spec.Consumers; consumers != nil {
				return []string{consumers.ConfigMapRef.Name}
			}
			return nil
		}),
		indexer.IndexField(ctx, &corev1.Service{}, byFrontTarget, func(object client.Object) []string {
			if front := admit.ReadFront(object); front != nil {
				return []string{front.Target}
			}
			return nil
		}),
	)
}

// find returns an object, or nil if it does not exist or is being deleted. The object may be the
// cache's own, and must not be changed.
func find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, key types.NamespacedName) (P, error) {
	object := P(new(T))
	if err := reader.Get(ctx, key, object, client.UnsafeDisableDeepCopy); err != nil || object.GetDeletionTimestamp() != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

// ignoreTerminating drops the error of a namespace that is being deleted: no retry can help, and
// the deletion of its objects will follow.
func ignoreTerminating(err error) error {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}

func named(namespace, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: name}
}
