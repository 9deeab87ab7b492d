// Package names says what the manager's objects are called and how they are marked. Running
// clusters depend on every value here, so none may change.
package names

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Labels, besides wire.EnforcerLabel.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	ManagedBy      = "headgate"
	ComponentLabel = "app.kubernetes.io/component"
	// ImplicitLabel marks an enforcer that the manager made, and may remove.
	ImplicitLabel = "headgate.dev/implicit"
	// IdentityLabel is a hash of an attachment's namespace and name, which tells it from a copy.
	IdentityLabel = "headgate.dev/identity"
	// SidecarLabel marks a pod that has been given a sidecar.
	SidecarLabel = "headgate.dev/sidecar"
)

// The values of ComponentLabel.
const (
	ComponentEnforcer  = "enforcer"
	ComponentRedis     = "redis"
	ComponentPolicy    = "policy"
	ComponentConsumers = "consumers"
	ComponentRoutes    = "routes"
	ComponentFront     = "front"
	ComponentWebhook   = "webhook"
	// ComponentAttachment is an object of a gateway's own kinds, which leads to an enforcer.
	ComponentAttachment = "attachment"
)

// Annotations.
const (
	// AppliedAnnotation is the hash of what the manager last applied to an object.
	AppliedAnnotation = "headgate.dev/applied"
	// ServedCheckAnnotation keeps an implicit enforcer that a gateway may still point at.
	ServedCheckAnnotation = "headgate.dev/served-check"
	// SidecarResourcesAnnotation, on a pod, replaces the requests and limits of its sidecar.
	SidecarResourcesAnnotation = "headgate.dev/sidecar-resources"
)

// MetricsPort names the container port that serves an enforcer's report.
const MetricsPort = "metrics"

// Enforcer names an enforcer's Deployment, Service, ServiceAccount and their like. The schema
// keeps an enforcer's name short and without dots, so it fits in every name and label here.
func Enforcer(enforcer string) string { return "headgate-" + enforcer }

// Redis names an enforcer's managed Redis.
func Redis(enforcer string) string { return Enforcer(enforcer) + "-redis" }

// Keys names an enforcer's generated Secret. The manager cannot read a Secret to see who made it,
// so the name holds something that nobody could know before the enforcer existed.
func Keys(enforcer string, uid types.UID) string {
	return Enforcer(enforcer) + "-keys-" + wire.Hash([]byte(uid))[:8]
}

// Policy names the ConfigMap that holds a policy for an enforcer.
func Policy(enforcer string, policy types.NamespacedName) string {
	return wire.PolicyConfigMap(enforcer, policy.String())
}

// Shard names the ConfigMap that holds some of its consumers.
func Shard(enforcer string, policy types.NamespacedName, hash string) string {
	return wire.ShardConfigMap(enforcer, policy.String(), hash)
}

// Host is a Service's name in the cluster's DNS, whatever the cluster's domain is.
func Host(namespace, service string) string { return service + "." + namespace + ".svc" }
