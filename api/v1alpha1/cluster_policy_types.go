package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterRateLimitPolicy limits the Services, routes and Gateways that it
// selects in many namespaces. It is either a default, which a team can replace
// with its own policy, or a ceiling, which applies in addition to the team's
// policies.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="gateway.networking.k8s.io/policy=Inherited"
// +kubebuilder:resource:scope=Cluster,shortName=crlp
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Selected",type=integer,JSONPath=`.status.selection.selected`
// +kubebuilder:printcolumn:name="Limited",type=integer,JSONPath=`.status.selection.limited`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Degraded",type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name="Req/s",type=string,JSONPath=`.status.usage.requestsPerSecond`
// +kubebuilder:printcolumn:name="Allowed",type=integer,JSONPath=`.status.usage.allowed`
// +kubebuilder:printcolumn:name="Denied",type=integer,JSONPath=`.status.usage.denied`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Reason",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Limit",type=string,priority=1,JSONPath=`.status.summary.limits`
// +kubebuilder:printcolumn:name="Mode",type=string,priority=1,JSONPath=`.status.summary.modes`
type ClusterRateLimitPolicy struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what is limited, and how.
	// +required
	Spec ClusterRateLimitPolicySpec `json:"spec"`

	// status says whether the policy is in force, on which targets, and who is
	// using the allowance.
	// +optional
	// +kubebuilder:default={}
	Status RateLimitPolicyStatus `json:"status,omitzero"`
}

// ClusterRateLimitPolicyList is a list of cluster policies.
//
// +kubebuilder:object:root=true
type ClusterRateLimitPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterRateLimitPolicy `json:"items"`
}

// ClusterRateLimitPolicySpec has the fields of a RateLimitPolicy, but neither targetRefs nor consumers.
//
// +kubebuilder:validation:XValidation:rule="!has(self.targetRefs)",message="a cluster policy names no targets: select them with targetSelectors",fieldPath=".targetRefs",reason=FieldValueForbidden
// +kubebuilder:validation:XValidation:rule="!has(self.consumers)",message="consumers belong to one namespace: put them in a RateLimitPolicy",fieldPath=".consumers",reason=FieldValueForbidden
// +kubebuilder:validation:XValidation:rule="!has(self.llm) || !has(self.llm.pricesFrom)",message="a ConfigMap belongs to one namespace: list the prices in spec.llm.prices",fieldPath=".llm.pricesFrom",reason=FieldValueForbidden
type ClusterRateLimitPolicySpec struct {
	ClusterScope        `json:",inline"`
	RateLimitPolicySpec `json:",inline"`
}

// ClusterScope says where a cluster policy applies.
type ClusterScope struct {
	// type is Default or Ceiling. A Default applies to a target until an accepted
	// RateLimitPolicy in Enforce mode limits the whole target. A Ceiling always
	// applies, in addition to the team's own policies.
	// +required
	Type ClusterPolicyType `json:"type"`

	// namespaceSelector selects namespaces by their labels. The empty selector {}
	// selects every namespace except the manager's own and those whose names start
	// with kube-.
	// +required
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
}

// ClusterPolicyType says whether a team's own policy replaces a cluster policy.
//
// +kubebuilder:validation:Enum=Default;Ceiling
type ClusterPolicyType string

// The types of cluster policies.
const (
	PolicyDefault ClusterPolicyType = "Default"
	PolicyCeiling ClusterPolicyType = "Ceiling"
)

// AsPolicy returns all but the policy's ClusterScope, as a policy without a namespace. The two share memory.
func (p *ClusterRateLimitPolicy) AsPolicy() *RateLimitPolicy {
	policy := &RateLimitPolicy{ObjectMeta: p.ObjectMeta, Spec: p.Spec.RateLimitPolicySpec, Status: p.Status}
	policy.Namespace = ""
	return policy
}
