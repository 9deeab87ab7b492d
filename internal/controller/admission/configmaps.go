package admission

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/roster"
)

// maxSelectedBytes is the most that is read for one selector. It lies well past what a policy may have,
// so that a policy with too much keeps its consumers, and a careless selector cannot exhaust the manager.
const maxSelectedBytes = roster.MaxBytes * 3 / 2

// lists are the ConfigMaps that a namespace was resolved with, and nil for a missing one, and the
// selectors that would take more.
type lists struct {
	configMaps map[types.NamespacedName]*corev1.ConfigMap
	selectors  map[resolve.Origin]func(metav1.Object) bool
}

func (l *lists) concerns(configMap client.Object) bool {
	for _, takes := range l.selectors {
		if takes(configMap) {
			return true
		}
	}
	_, read := l.configMaps[client.ObjectKeyFromObject(configMap)]
	return read
}

// addConsumers adds the ConfigMaps of an origin, the oldest first.
func (g *gatherer) addConsumers(ctx context.Context, namespace string, origin resolve.Origin) error {
	if !origin.Selects() {
		return g.addConfigMap(ctx, resolve.Key(namespace, origin.ConsumersFrom))
	}
	if g.selectors[origin] != nil {
		return nil
	}
	takes := origin.Takes(namespace)
	g.selectors[origin] = takes
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"}}
	if err := g.configMapVersions.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	selected := slices.DeleteFunc(list.Items, func(item metav1.PartialObjectMetadata) bool { return !takes(&item) })
	slices.SortFunc(selected, func(a, b metav1.PartialObjectMetadata) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for i, total := 0, 0; i < len(selected) && total <= maxSelectedBytes; i++ {
		key := resolve.Key(namespace, selected[i].Name)
		if err := g.addConfigMap(ctx, key); err != nil {
			return err
		}
		_, size := roster.Measure(cmp.Or(g.ConfigMaps[key], &corev1.ConfigMap{}))
		total += size
	}
	return nil
}

// addConfigMap asks the API server only for a ConfigMap that has changed.
func (g *gatherer) addConfigMap(ctx context.Context, key types.NamespacedName) error {
	if _, done := g.ConfigMaps[key]; done || key.Name == "" {
		return nil
	}
	version := configMapVersion()
	if err := g.configMapVersions.Get(ctx, key, version); client.IgnoreNotFound(err) != nil {
		return err
	}
	// One that is still missing has no resourceVersion.
	if known, ok := g.known[key]; ok && cmp.Or(known, &corev1.ConfigMap{}).ResourceVersion == version.ResourceVersion {
		g.ConfigMaps[key] = known
		return nil
	}
	configMap, err := kube.Find[corev1.ConfigMap](ctx, g.Direct, key)
	if configMap != nil {
		configMap.Annotations, configMap.ManagedFields = nil, nil // each can be as large as the data
	}
	g.ConfigMaps[key] = configMap
	return err
}

// newConfigMapVersions returns a cache of the name, labels, age and resourceVersion of everyone else's
// ConfigMaps. It tells when a list of consumers or prices changes, and their data never reaches it.
func newConfigMapVersions(mgr manager.Manager) (cache.Cache, error) {
	versions, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: kube.EnforcerLabel(selection.DoesNotExist),
		DefaultTransform: func(item any) (any, error) {
			if object, ok := item.(*metav1.PartialObjectMetadata); ok {
				object.ObjectMeta = metav1.ObjectMeta{
					Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion,
					Labels: object.Labels, CreationTimestamp: object.CreationTimestamp,
				}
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
