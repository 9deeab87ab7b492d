package v1alpha1

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RateLimitEnforcer describes a Deployment of enforcer pods, which decide
// whether to admit each request, and the Redis that holds their counters.
//
// The manager creates enforcers as policies need them: one named "default" in
// the policy's namespace, or one named "shared" in its own namespace for
// routes, Gateways and Services that are limited in place. Write one yourself
// only to change its settings or to share it between namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=rle,categories=headgate
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Available",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Policies",type=integer,JSONPath=`.status.policies`
// +kubebuilder:printcolumn:name="Degraded",type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Reason",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Check Endpoint",type=string,priority=1,JSONPath=`.status.checkEndpoint`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 37 && !self.metadata.name.contains('.')",message="the name becomes part of Service and pod names: use at most 37 characters and no dots"
type RateLimitEnforcer struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec sets up the pods and their Redis. Every field is optional.
	// +optional
	// +kubebuilder:default={}
	Spec RateLimitEnforcerSpec `json:"spec,omitzero"`

	// status says whether the pods are serving.
	// +optional
	// +kubebuilder:default={}
	Status RateLimitEnforcerStatus `json:"status,omitzero"`
}

// MayFetch reports whether a policy in a namespace may have the enforcer fetch keys from a URL.
// Ports count too, so that a listed host does not open its other services. A cluster policy, which
// has no namespace, is an administrator's, and may name any.
func (e *RateLimitEnforcer) MayFetch(namespace string, keys *url.URL) bool {
	defaultPort := "443"
	if keys.Scheme == "http" {
		defaultPort = "80"
	}
	return namespace == e.Namespace || namespace == metav1.NamespaceNone || slices.ContainsFunc(e.Spec.JWKSHosts, func(entry string) bool {
		host, port, _ := strings.Cut(entry, ":")
		// Lengths differ where only Unicode folding makes the names equal.
		return len(host) == len(keys.Hostname()) && strings.EqualFold(host, keys.Hostname()) &&
			cmp.Or(port, defaultPort) == cmp.Or(keys.Port(), defaultPort)
	})
}

// RateLimitEnforcerList is a list of enforcers.
//
// +kubebuilder:object:root=true
type RateLimitEnforcerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RateLimitEnforcer `json:"items"`
}

// RateLimitEnforcerSpec sets up an enforcer's pods and their Redis.
//
// +kubebuilder:validation:XValidation:rule="!has(self.replicas) || !has(self.autoscaling)",message="autoscaling sets the number of pods: remove replicas or autoscaling"
type RateLimitEnforcerSpec struct {
	// replicas is the number of enforcer pods. The default is 2.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Replicas *int32 `json:"replicas,omitempty"`

	// autoscaling lets a HorizontalPodAutoscaler set the number of pods. Set it
	// instead of replicas.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`

	// pod adjusts the enforcer pods.
	// +optional
	Pod *PodSettings `json:"pod,omitempty"`

	// drainTimeout is how long a pod that is shutting down, as in an upgrade,
	// waits for open requests and streams before it closes them. It can be from 1s
	// to 24h, and the default is 45s. The pod's termination grace period is
	// adjusted to fit.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.contains('d') && duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be from 1s to 24h, such as 10m"
	DrainTimeout Duration `json:"drainTimeout,omitempty"`

	// allowedNamespaces says which other namespaces may use this enforcer, for
	// policies with the integration Check, InPlace or Gateway. By default, only
	// the enforcer's own namespace may. Removing a namespace takes effect at once.
	// +optional
	AllowedNamespaces *AllowedNamespaces `json:"allowedNamespaces,omitempty"`

	// whenUnreachable says what a gateway or a sidecar does with a request while
	// this enforcer does not answer. Allow, the default, lets the request through
	// without limits. Deny fails the request.
	// +optional
	WhenUnreachable WhenUnreachable `json:"whenUnreachable,omitempty"`

	// clientIP holds the defaults for the clientIP of this enforcer's policies.
	// +optional
	ClientIP *ClientIP `json:"clientIP,omitempty"`

	// check controls access to forward-auth, the check API, ext_authz and Envoy's
	// rate limit service (RLS).
	// +optional
	Check *CheckSettings `json:"check,omitempty"`

	// usageAPI lets your own backend read what each key has used, and grant a key
	// extra allowance. It is off by default.
	// +optional
	UsageAPI *UsageAPI `json:"usageAPI,omitempty"`

	// bans publishes the banned and blocked addresses at /v1/bans of the
	// checkEndpoint, so that a job can copy them to a CDN. It is off by default.
	// +optional
	Bans *BanSettings `json:"bans,omitempty"`

	// notifications says where to send an event when a key reaches a limit's
	// notifyAtPercent, or is banned. By default, no events are sent.
	// +optional
	Notifications *Notifications `json:"notifications,omitempty"`

	// usageNamespaces lists other namespaces whose policies usageAPI and
	// notifications cover. By default, they cover only the enforcer's own
	// namespace. Changing this list replaces the pods.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	UsageNamespaces []string `json:"usageNamespaces,omitempty"`

	// jwksHosts lists the only hosts that policies in other namespaces may name in
	// jwt.jwksURI. An entry without a port allows only the default port of the
	// URL's scheme.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=259
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]+)?$')",message="must be a lower-case host such as id.example.com or id.example.com:8443, without a scheme or path"
	JWKSHosts []string `json:"jwksHosts,omitempty"`

	// redis says where the counters are kept. The default is a managed Redis
	// without storage.
	// +optional
	Redis *Redis `json:"redis,omitempty"`
}

// WhenUnreachable is what a gateway does without its enforcer.
//
// +kubebuilder:validation:Enum=Allow;Deny
type WhenUnreachable string

// The answers to an enforcer that cannot be reached.
const (
	WhenUnreachableAllow WhenUnreachable = "Allow"
	WhenUnreachableDeny  WhenUnreachable = "Deny"
)

// Autoscaling scales the enforcer pods by their CPU use.
//
// +kubebuilder:validation:XValidation:rule="self.?minReplicas.orValue(2) <= self.maxReplicas",message="maxReplicas must be at least minReplicas, which defaults to 2"
type Autoscaling struct {
	// minReplicas is the minimum number of pods. The default is 2.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	MinReplicas *int32 `json:"minReplicas,omitempty"`

	// maxReplicas is the maximum number of pods.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	MaxReplicas int32 `json:"maxReplicas"`

	// targetCPUUtilization is the average CPU use to aim for, as a percentage of
	// the pods' CPU request. The default is 70.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	TargetCPUUtilization *int32 `json:"targetCPUUtilization,omitempty"`
}

// AllowedNamespaces says which other namespaces may use an enforcer.
//
// +kubebuilder:validation:XValidation:rule="has(self.selector) == (self.?from.orValue('Same') == 'Selector')",message="from: Selector and selector go together: set both or neither"
type AllowedNamespaces struct {
	// from says which other namespaces are allowed. Same, the default, allows
	// none. Selector allows those that match the selector field. All allows every
	// namespace.
	// +optional
	From NamespacesFrom `json:"from,omitempty"`

	// selector selects the allowed namespaces by their labels, when from is
	// Selector.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// NamespacesFrom is a way of choosing namespaces.
//
// +kubebuilder:validation:Enum=Same;Selector;All
type NamespacesFrom string

// The ways of choosing namespaces.
const (
	NamespacesFromSame     NamespacesFrom = "Same"
	NamespacesFromSelector NamespacesFrom = "Selector"
	NamespacesFromAll      NamespacesFrom = "All"
)

// CheckSettings controls access to the endpoints at which gateways and applications check requests.
type CheckSettings struct {
	// tokenSecretRef names a Secret whose key "token" holds the token that callers
	// must present. If it is not set, anyone who can reach the enforcer's Service
	// may send checks. The exception is the shared enforcer that the manager
	// creates, which has a generated token.
	// +optional
	TokenSecretRef *LocalRef `json:"tokenSecretRef,omitempty"`
}

// RateLimitEnforcerStatus says whether an enforcer's pods are serving.
type RateLimitEnforcerStatus struct {
	// observedGeneration is the generation that this status describes. It is -1
	// until the manager has seen the enforcer.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions describe the state of the enforcer. Accepted means that the spec
	// is valid. Ready means that its pods are serving. Degraded means that
	// something keeps it from working as written. Stalled means that it cannot
	// make progress without an edit.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// replicas is the number of enforcer pods.
	// +optional
	Replicas int32 `json:"replicas"`

	// readyReplicas is the number of enforcer pods that are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// policies is the number of policies that the enforcer runs.
	// +optional
	Policies int32 `json:"policies"`

	// checkEndpoint is the base URL of the check API and forward-auth. Envoy's
	// gRPC services are on port 8081 of the same host.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	CheckEndpoint string `json:"checkEndpoint,omitempty"`

	// blocks describes the networks that are blocked by "kubectl headgate block".
	// It is absent if there are none.
	// +optional
	Blocks *Blocks `json:"blocks,omitempty"`
}
