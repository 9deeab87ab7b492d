package v1alpha1

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RateLimitEnforcer stands for one Deployment of enforcers and its Redis. The manager creates
// one named "default" where a policy needs it, and one named "shared" in its own namespace for routes
// and Gateways. So write one only to change its settings or to share it between namespaces.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=rle,categories=headgate
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name="Available",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Policies",type=integer,JSONPath=`.status.policies`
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

	// autoscaling lets a HorizontalPodAutoscaler set the number of pods, in place of replicas.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`

	// pod adjusts the enforcer pods.
	// +optional
	Pod *PodSettings `json:"pod,omitempty"`

	// drainTimeout is how long a stopping pod lets open requests and streams go on before it cuts
	// them, as in an upgrade, from 1s to 24h. The default is 45s. The pod's grace period follows it.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.contains('d') && duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be from 1s to 24h, such as 10m"
	DrainTimeout Duration `json:"drainTimeout,omitempty"`

	// allowedNamespaces says whose Check and Gateway policies may use this enforcer, besides those of its own
	// namespace. Revoking takes effect at once.
	// +optional
	AllowedNamespaces *AllowedNamespaces `json:"allowedNamespaces,omitempty"`

	// whenUnreachable says what a gateway does with a request while this enforcer does not answer.
	// Allow, the default, lets it through unlimited, and Deny fails it.
	// +optional
	WhenUnreachable WhenUnreachable `json:"whenUnreachable,omitempty"`

	// clientIP holds the defaults for the clientIP of this enforcer's policies.
	// +optional
	ClientIP *ClientIP `json:"clientIP,omitempty"`

	// check guards forward-auth, the check API, ext_authz and RLS.
	// +optional
	Check *CheckSettings `json:"check,omitempty"`

	// usageAPI lets a seller's own backend read what keys have used, and grant them more. It is off by default.
	// +optional
	UsageAPI *UsageAPI `json:"usageAPI,omitempty"`

	// bans lets a job read the banned and blocked addresses, to keep a CDN's list current. It is off by default.
	// +optional
	Bans *BanSettings `json:"bans,omitempty"`

	// notifications says where to send an event when a key reaches a limit's notifyAtPercent, or is banned.
	// +optional
	Notifications *Notifications `json:"notifications,omitempty"`

	// usageNamespaces are the namespaces whose policies usageAPI and notifications serve, besides the
	// enforcer's own. Changing them replaces the pods.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	UsageNamespaces []string `json:"usageNamespaces,omitempty"`

	// jwksHosts are the only hosts that policies in other namespaces may name in jwt.jwksURI.
	// An entry without a port stands for the default port of the URL's scheme.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=259
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]+)?$')",message="must be a lower-case host such as id.example.com or id.example.com:8443, without a scheme or path"
	JWKSHosts []string `json:"jwksHosts,omitempty"`

	// redis says where the counters are kept. The default is a managed Redis without storage.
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
	// minReplicas is the least number of pods. The default is 2.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	MinReplicas *int32 `json:"minReplicas,omitempty"`

	// maxReplicas is the greatest number of pods.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	MaxReplicas int32 `json:"maxReplicas"`

	// targetCPUUtilization is the average CPU use to aim for, in percent of the pods' request.
	// The default is 70.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	TargetCPUUtilization *int32 `json:"targetCPUUtilization,omitempty"`
}

// AllowedNamespaces says which other namespaces may use an enforcer.
//
// +kubebuilder:validation:XValidation:rule="has(self.selector) == (self.?from.orValue('Same') == 'Selector')",message="from: Selector and selector go together: set both or neither"
type AllowedNamespaces struct {
	// from is Same, the default, for no other namespace, Selector for those that selector
	// matches, or All.
	// +optional
	From NamespacesFrom `json:"from,omitempty"`

	// selector matches the labels of namespaces.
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

// CheckSettings guards the doors that gateways and applications ask.
type CheckSettings struct {
	// tokenSecretRef names a Secret whose key "token" callers must present. Without it, anyone
	// who can reach the enforcer's Service may ask, except on the shared enforcer that the manager
	// makes, which has a generated token.
	// +optional
	TokenSecretRef *LocalRef `json:"tokenSecretRef,omitempty"`
}

// RateLimitEnforcerStatus says whether an enforcer's pods are serving.
type RateLimitEnforcerStatus struct {
	// observedGeneration is the generation that this status describes. It is -1 until the manager
	// has seen the enforcer.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions are Accepted (the spec is valid), Ready (its pods are serving), Degraded
	// (something keeps it from working as written) and Stalled (only an edit can help).
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// replicas is the number of enforcer pods.
	// +optional
	Replicas int32 `json:"replicas"`

	// readyReplicas is how many of them are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// policies is the number of policies that the enforcer runs.
	// +optional
	Policies int32 `json:"policies"`

	// checkEndpoint is the base URL of the check API and forward-auth. Envoy's gRPC services
	// are on port 8081 of the same host.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	CheckEndpoint string `json:"checkEndpoint,omitempty"`

	// blocks are those that kubectl headgate block has made. It is absent without any.
	// +optional
	Blocks *Blocks `json:"blocks,omitempty"`
}
