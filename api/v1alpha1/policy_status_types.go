package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// ControllerName marks the manager's entries among the ancestors.
const ControllerName = "headgate.dev/manager"

// RateLimitPolicyStatus says whether a policy is in force, and who is using the allowance.
type RateLimitPolicyStatus struct {
	// observedGeneration is the generation that this status describes. It is -1
	// until the manager has seen the policy.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions describe the state of the policy. Accepted means that the spec is
	// valid. Ready means that every ready enforcer pod runs this version.
	// Receiving means that a request has arrived. Degraded means that something
	// keeps the policy from working as written. Stalled means that the policy
	// cannot make progress without an edit.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// enforcer is the RateLimitEnforcer that runs the policy.
	// +optional
	Enforcer *EnforcerRef `json:"enforcer,omitempty"`

	// targets says where to send each target's traffic or checks.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Targets []TargetStatus `json:"targets,omitempty"`

	// selection counts the targets of a policy with targetSelectors, and names
	// some that are not limited.
	// +optional
	Selection *Selection `json:"selection,omitempty"`

	// ceilings lists up to 16 cluster policies of the type Ceiling that also apply
	// to this policy's targets.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Ceilings []Ceiling `json:"ceilings,omitempty"`

	// ancestors has an entry for each Gateway that the policy names, or that its
	// routes belong to. Each entry has the conditions Accepted and Programmed, as
	// the Gateway API defines them for policies.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Ancestors []gatewayv1.PolicyAncestorStatus `json:"ancestors,omitempty"`

	// summary fills the columns of kubectl get.
	// +optional
	Summary *Summary `json:"summary,omitempty"`

	// consumers is the number of customers that were read from the ConfigMaps in
	// spec.consumers.
	// +optional
	Consumers *int32 `json:"consumers,omitempty"`

	// passes lists up to 64 keys that are temporarily let through a limit by
	// "kubectl headgate allow".
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Passes []Pass `json:"passes,omitempty"`

	// usage reports the policy's traffic.
	// +optional
	Usage *Usage `json:"usage,omitempty"`
}

// TargetStatus says where a target's traffic or checks go.
type TargetStatus struct {
	// kind is the target's kind. It is left out for a Service.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind,omitempty"`

	// name is the target's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// endpoint is the address to send traffic to: that of the front Service, or of
	// the Service itself if it is limited in place. With integration: Check, it is
	// the URL to send checks to.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Endpoint string `json:"endpoint,omitempty"`

	// pods counts the pods of a Service that is limited in place. Ready is false
	// until all of them are limited.
	// +optional
	Pods *Pods `json:"pods,omitempty"`
}

// Pods counts the pods behind a Service. Ready is false until the two figures are equal.
type Pods struct {
	// limited is the number of pods whose sidecar uses the policy's enforcer.
	// +required
	Limited int32 `json:"limited"`

	// total is the number of pods in the Service's EndpointSlices.
	// +required
	Total int32 `json:"total"`
}

// Selection counts the targets that a policy's targetSelectors and targetRefs resolve to.
type Selection struct {
	// selected is the number of targets that the policy should limit.
	// +required
	Selected int32 `json:"selected"`

	// limited is the number of selected targets that are fully limited.
	// +required
	Limited int32 `json:"limited"`

	// replaced is the number of targets on which a team's own policy replaces this
	// Default. They are not counted in selected.
	// +optional
	Replaced int32 `json:"replaced,omitempty"`

	// skipped is the number of matching Services that the policy leaves out. A
	// Service is left out if it is headless, selects no pods, belongs to a gateway
	// or to Headgate, or has only ports that are marked as something other than
	// HTTP. These Services are not counted in selected.
	// +optional
	Skipped int32 `json:"skipped,omitempty"`

	// unlimited lists up to 20 selected targets that are not fully limited, with
	// the reason for each.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Unlimited []UnlimitedTarget `json:"unlimited,omitempty"`
}

// UnlimitedTarget is a target with requests that a policy does not see.
type UnlimitedTarget struct {
	// kind is the target's kind.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// namespace is the target's namespace.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// name is the target's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// reason says why the target is not limited. It is one of the reasons of the
	// Ready condition.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Reason string `json:"reason"`

	// message says how to fix the problem.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
}

// Ceiling is a cluster policy that applies in addition to a team's own.
type Ceiling struct {
	// name is the name of the ClusterRateLimitPolicy.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// limits summarises the allowance of each of the ceiling's limits, such as
	// 100/1m.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Limits string `json:"limits,omitempty"`

	// mode is the ceiling's mode.
	// +optional
	Mode Mode `json:"mode,omitempty"`
}

// Summary is the spec in a few words.
type Summary struct {
	// targets names the targets.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Targets string `json:"targets,omitempty"`

	// algorithms names the algorithms in use.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Algorithms string `json:"algorithms,omitempty"`

	// limits gives each limit's allowance, such as 100/1m.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Limits string `json:"limits,omitempty"`

	// modes names the modes that the limits are in.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Modes string `json:"modes,omitempty"`
}

// Pass lets one key through a limit until it expires.
type Pass struct {
	// limit is the limit's name.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Limit string `json:"limit"`

	// key is the key, as topKeys shows it.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	Key string `json:"key"`

	// until is when the pass ends.
	// +required
	Until metav1.Time `json:"until"`

	// by is the user who made the pass, as reported by the kubectl plugin.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	By string `json:"by,omitempty"`

	// reason is the text that the user gave with --reason.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
}

// Usage is a policy's traffic. Totals cover all replicas and survive their restarts. Rates, activeKeys and
// topKeys cover about the last minute.
type Usage struct {
	// updatedAt is when these figures last changed.
	// +optional
	UpdatedAt *metav1.Time `json:"updatedAt,omitempty"`

	// lastRequestAt is when the latest request arrived.
	// +optional
	LastRequestAt *metav1.Time `json:"lastRequestAt,omitempty"`

	// allowed is the total number of admitted requests.
	// +optional
	Allowed int64 `json:"allowed"`

	// denied is the total number of denied requests.
	// +optional
	Denied int64 `json:"denied"`

	// requestsPerSecond is the rate over about the last minute, as a decimal
	// number.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	RequestsPerSecond string `json:"requestsPerSecond,omitempty"`

	// limits is the traffic of each limit.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Limits []LimitUsage `json:"limits,omitempty"`

	// checkpoint is for the manager's own use. It preserves the totals if Redis
	// loses its data. Its format may change.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Checkpoint string `json:"checkpoint,omitempty"`
}

// LimitUsage is one limit's traffic.
type LimitUsage struct {
	// name is the limit's name.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// allowed is the total number of admitted requests that this limit applied to.
	// +optional
	Allowed int64 `json:"allowed"`

	// denied is the total number of requests that this limit denied.
	// +optional
	Denied int64 `json:"denied"`

	// shadowDenied is the total number of requests that this limit would have
	// denied if it had not been in Shadow mode.
	// +optional
	ShadowDenied int64 `json:"shadowDenied"`

	// activeKeys is the number of keys seen in about the last minute. Above 256 it
	// is an estimate.
	// +optional
	ActiveKeys int64 `json:"activeKeys"`

	// topKeys lists the busiest keys of about the last minute, busiest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	TopKeys []KeyUsage `json:"topKeys,omitempty"`
}

// KeyUsage is one key's traffic in about the last minute.
type KeyUsage struct {
	// key is the key, with each Hashed part shown as a hash.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	Key string `json:"key"`

	// requests is how many requests the key made.
	// +optional
	Requests int64 `json:"requests"`

	// denied is how many of those requests were denied. In Shadow mode, it is how
	// many would have been.
	// +optional
	Denied int64 `json:"denied"`

	// limit is the key's allowance, which depends on its tier.
	// +optional
	Limit int64 `json:"limit"`

	// remaining is the allowance that was left at the key's last request.
	// +optional
	Remaining int64 `json:"remaining"`

	// overdraft is how far the key had exceeded its allowance at its last request.
	// +optional
	Overdraft int64 `json:"overdraft,omitempty"`

	// budget is the key's allowance as an amount of money, if the limit has a
	// budget. The fields limit, remaining and overdraft are then in millionths of
	// the currency.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	Budget string `json:"budget,omitempty"`

	// remainingBudget is the remaining allowance as an amount of money. It is
	// negative if the budget is overdrawn.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	RemainingBudget string `json:"remainingBudget,omitempty"`
}
