package resources

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// PolicyConfigMap returns the ConfigMap by which an enforcer runs a version of a policy.
func PolicyConfigMap(enforcer *v1alpha1.RateLimitEnforcer, version *resolve.Version) *corev1.ConfigMap {
	meta := childMeta(enforcer, names.Policy(enforcer.Name, version.Policy()), names.ComponentPolicy)
	meta.Annotations = record(version.Record)
	return &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{wire.PolicyKey: version.Document}}
}

// ShardConfigMap returns the ConfigMap that holds some of a policy's consumers. Its name vouches for its content.
func ShardConfigMap(enforcer *v1alpha1.RateLimitEnforcer, policy types.NamespacedName, hash, document string) *corev1.ConfigMap {
	meta := childMeta(enforcer, names.Shard(enforcer.Name, policy, hash), names.ComponentConsumers)
	return &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{wire.ShardKey: document}}
}

type routesRecord struct {
	Hash string `json:"hash"`
}

// RoutesConfigMap returns the ConfigMap of an enforcer's routes.
func RoutesConfigMap(enforcer *v1alpha1.RateLimitEnforcer, routes *wire.Routes) *corev1.ConfigMap {
	document := wire.Encode(routes)
	meta := childMeta(enforcer, wire.RoutesConfigMap(enforcer.Name), names.ComponentRoutes)
	meta.Annotations = record(routesRecord{wire.Hash(document)})
	return &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{wire.RoutesKey: string(document)}}
}

// ReadRoutes returns the routes in a ConfigMap, or nil if it is not as the manager left it.
func ReadRoutes(configMap *corev1.ConfigMap) *wire.Routes {
	document := []byte(configMap.Data[wire.RoutesKey])
	if configMap.Annotations[wire.RecordAnnotation] != record(routesRecord{wire.Hash(document)})[wire.RecordAnnotation] {
		return nil
	}
	routes, _ := wire.Decode[wire.Routes](document) // nil for a format that this release does not know
	return routes
}

// AddIndex puts the index of an enforcer's policies into the ConfigMap of its routes.
func AddIndex(configMap *corev1.ConfigMap, index *wire.Index) {
	document := wire.Encode(index)
	configMap.Data[wire.IndexKey], configMap.Annotations[wire.IndexAnnotation] = string(document), wire.Hash(document)
}

// ReadIndex returns the index in the ConfigMap of the routes, or nil if that is not as the manager
// left it. It is empty if that manager wrote none.
func ReadIndex(configMap *corev1.ConfigMap) *wire.Index {
	document, hash := []byte(configMap.Data[wire.IndexKey]), configMap.Annotations[wire.IndexAnnotation]
	switch {
	case hash == "" && ReadRoutes(configMap) != nil:
		return &wire.Index{Version: wire.Version}
	case hash != wire.Hash(document):
		return nil
	}
	index, _ := wire.Decode[wire.Index](document) // nil for a format that this release does not know
	return index
}
