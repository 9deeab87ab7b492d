package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RateLimitPolicy limits the requests that reach Services, or that pass through routes or Gateways,
// and shows in its status who is using the allowance.
//
// Several policies may name one target, and all of them apply. Where they disagree on the
// enforcer, integration, front Service or upstream, the oldest wins. The other does not limit
// that target, and gets Ready=False with the reason Conflicted.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="gateway.networking.k8s.io/policy=Inherited"
// +kubebuilder:resource:shortName=rlp,categories=headgate
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.status.summary.targets`
// +kubebuilder:printcolumn:name="Algorithm",type=string,JSONPath=`.status.summary.algorithms`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Degraded",type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name="Req/s",type=string,JSONPath=`.status.usage.requestsPerSecond`
// +kubebuilder:printcolumn:name="Allowed",type=integer,JSONPath=`.status.usage.allowed`
// +kubebuilder:printcolumn:name="Denied",type=integer,JSONPath=`.status.usage.denied`
// +kubebuilder:printcolumn:name="Last Request",type=date,JSONPath=`.status.usage.lastRequestAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Reason",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Endpoint",type=string,priority=1,JSONPath=`.status.targets[0].endpoint`
// +kubebuilder:printcolumn:name="Limit",type=string,priority=1,JSONPath=`.status.summary.limits`
// +kubebuilder:printcolumn:name="Mode",type=string,priority=1,JSONPath=`.status.summary.modes`
type RateLimitPolicy struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what is limited, and how.
	// +required
	Spec RateLimitPolicySpec `json:"spec"`

	// status says whether the policy is in force, where to send traffic and who is using the allowance.
	// +optional
	// +kubebuilder:default={}
	Status RateLimitPolicyStatus `json:"status,omitzero"`
}

// RateLimitPolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type RateLimitPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RateLimitPolicy `json:"items"`
}

// RateLimitPolicySpec says what is limited, and how.
//
// +kubebuilder:validation:XValidation:rule="has(self.targetRefs) || has(self.targetSelectors)",message="name what to limit in targetRefs, or select it with targetSelectors",fieldPath=".targetRefs",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.targetSelectors) || has(self.countPer)",message="say whether the selected targets share their counters: set countPer to Target, Namespace or Policy",fieldPath=".countPer",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="self.?integration.orValue('Proxy') != 'Proxy' || !self.?enforcerRef.?__namespace__.hasValue() || has(self.targetSelectors) || has(self.targetRefs) && self.targetRefs.exists(t, t.?kind.orValue('Service') != 'Service')",message="a Proxy policy cannot use an enforcer in another namespace: remove enforcerRef.namespace or set integration: Check",fieldPath=".enforcerRef.namespace"
// +kubebuilder:validation:XValidation:rule="self.?integration.orValue('Proxy') != 'Check' || !has(self.targetRefs) || self.targetRefs.all(t, !has(t.sectionName) && !has(t.frontService) && !has(t.upstream))",message="sectionName, frontService and upstream are for the proxy: remove them or set integration: Proxy",fieldPath=".targetRefs"
// +kubebuilder:validation:XValidation:rule="self.?integration.orValue('Proxy') != 'InPlace' && !has(self.targetSelectors) || !has(self.targetRefs) || self.targetRefs.all(t, !has(t.frontService) && !has(t.upstream))",message="frontService and upstream are for the proxy, and this policy limits Services in place: remove them",fieldPath=".targetRefs"
// +kubebuilder:validation:XValidation:rule="self.?integration.orValue('Proxy') != 'Proxy' || has(self.targetSelectors) || !has(self.targetRefs) || self.targetRefs.all(t, t.?kind.orValue('Service') != 'Service' || has(t.frontService) || size(t.name) <= 51)",message="a name of over 51 characters leaves no room for the suffix -ratelimited: set frontService",fieldPath=".targetRefs"
// +kubebuilder:validation:XValidation:rule="self.limits.all(l, !has(l.tiers) || l.tiers.all(t, has(self.tiers) && self.tiers.exists(d, d.name == t.name)))",message="a limit has figures for an undeclared tier: add the tier to spec.tiers",fieldPath=".limits"
// +kubebuilder:validation:XValidation:rule="has(self.consumers) || !has(self.tiers) || self.tiers.all(t, has(t.match))",message="no request can reach a tier without match: give it a match or set spec.consumers",fieldPath=".tiers"
// +kubebuilder:validation:XValidation:rule="has(self.jwt) || (!has(self.targetRefs) || self.targetRefs.all(t, t.?kind.orValue('Service') != 'Service')) && (!has(self.targetSelectors) || self.targetSelectors.all(s, s.kind != 'Service')) || self.limits.all(l, !has(l.key) || l.key.all(k, k.from != 'JWTClaim'))",message="a key from JWTClaim needs verified tokens: set spec.jwt",fieldPath=".limits"
// +kubebuilder:validation:XValidation:rule="has(self.consumers) || self.limits.all(l, !has(l.key) || l.key.all(k, k.from != 'Consumer'))",message="a key from Consumer needs a list of consumers: set spec.consumers",fieldPath=".limits"
// +kubebuilder:validation:XValidation:rule="self.?integration.orValue('Proxy') == 'Check' || self.limits.all(l, !has(l.key) || l.key.all(k, k.from != 'Attribute'))",message="only the check doors have attributes: use another source or set integration: Check",fieldPath=".limits"
// +kubebuilder:validation:XValidation:rule="!has(self.integration) || !has(self.targetRefs) && !has(self.targetSelectors) || (self.integration == 'Gateway') == ((!has(self.targetRefs) || self.targetRefs.all(t, t.?kind.orValue('Service') != 'Service')) && (!has(self.targetSelectors) || self.targetSelectors.all(s, s.kind != 'Service')))",message="integration is Gateway for routes and Gateways, and Proxy, Check or InPlace for Services: remove it",fieldPath=".integration"
// +kubebuilder:validation:XValidation:rule="!has(self.integration) || !has(self.targetSelectors) || self.integration in ['InPlace', 'Gateway']",message="a policy with targetSelectors limits its Services in place: remove integration",fieldPath=".integration"
// +kubebuilder:validation:XValidation:rule="!has(self.jwtProvider) || !has(self.jwt) && (!has(self.targetRefs) || self.targetRefs.all(t, t.?kind.orValue('Service') != 'Service')) && (!has(self.targetSelectors) || self.targetSelectors.all(s, s.kind != 'Service'))",message="jwtProvider is for a route or a Gateway whose own tokens are read: remove it, or remove jwt",fieldPath=".jwtProvider"
// +kubebuilder:validation:XValidation:rule="has(self.llm) && (has(self.llm.prices) || has(self.llm.pricesFrom)) || self.limits.all(l, !has(l.budget))",message="a budget needs prices: set spec.llm.prices or spec.llm.pricesFrom",fieldPath=".limits"
type RateLimitPolicySpec struct {
	// targetRefs are what to limit in this namespace: either Services, or HTTPRoutes, GRPCRoutes and
	// Gateways. They share the policy's counters, unless countPer says otherwise. To limit several sections of a target, but not all,
	// list it once for each sectionName. The policies of a Gateway and of its routes all apply.
	// A policy needs targetRefs, targetSelectors or both.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name && (has(a.kind) ? a.kind : 'Service') == (has(b.kind) ? b.kind : 'Service') && (!has(a.sectionName) || !has(b.sectionName) || a.sectionName == b.sectionName)))",message="a target is listed twice: remove one entry or give each its own sectionName"
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.all(b, a.name != b.name || ((!has(a.frontService) || (has(b.frontService) && a.frontService == b.frontService)) && has(a.upstream) == has(b.upstream))))",message="entries for one Service must have the same frontService and upstream"
	// +kubebuilder:validation:XValidation:rule="self.all(t, t.?kind.orValue('Service') == 'Service') || self.all(t, t.?kind.orValue('Service') != 'Service')",message="Services cannot be mixed with routes or Gateways: give them a policy of their own"
	TargetRefs []TargetRef `json:"targetRefs,omitempty"`

	// targetSelectors choose targets by kind and labels, also those that appear later. Selected Services
	// are limited in place. One target that cannot be limited is named in status.selection, and the
	// others are limited all the same.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	TargetSelectors []TargetSelector `json:"targetSelectors,omitempty"`

	// countPer says which targets share a counter. With Target, each has its own. With Namespace, those
	// of one namespace share, and with Policy, all do. It is required with targetSelectors, and otherwise
	// the default is Policy. Changing it starts new counters.
	// +optional
	CountPer CountPer `json:"countPer,omitempty"`

	// enforcerRef names the RateLimitEnforcer that runs this policy. For a Proxy or Check policy, the default
	// is the one named "default" in this namespace. For any other it is the one named "shared" in the
	// manager's. The manager creates either if it does not exist.
	// +optional
	EnforcerRef *EnforcerRef `json:"enforcerRef,omitempty"`

	// integration says how requests reach the enforcer. With Proxy, the default, clients call the
	// front Service. With InPlace, they call the Service itself, whose new pods get a sidecar that asks.
	// With Check, a gateway or an application asks, and no Service need exist. For routes and Gateways
	// it is always Gateway, and the manager has the gateway ask.
	// +optional
	Integration Integration `json:"integration,omitempty"`

	// mode is Enforce, the default, Shadow or Disabled. Shadow counts and reports, and never
	// denies, delays or bans. A limit has a mode too, and the milder of the two wins.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// onStoreError says what the limits do while Redis does not answer. With Local, the default,
	// each replica enforces its share of the limit from memory. Allow lets requests through, and
	// Deny answers 503. The Degraded condition reports the outage.
	// +optional
	OnStoreError OnStoreError `json:"onStoreError,omitempty"`

	// clientIP says how to find the client's address behind proxies. Each field that is left out
	// comes from the enforcer's clientIP.
	// +optional
	ClientIP *ClientIP `json:"clientIP,omitempty"`

	// cors lets web pages on other origins read denials and rate limit headers, and lets their
	// preflights through. Without it, a preflight is a request like any other.
	// +optional
	CORS *CORS `json:"cors,omitempty"`

	// jwt says how to verify a request's token. The source JWTClaim needs it. A token that fails
	// counts as no token.
	// +optional
	JWT *JWT `json:"jwt,omitempty"`

	// jwtProvider names the gateway's JWT provider whose claims JWTClaim reads, in a policy on a route
	// or a Gateway that has no jwt of its own. It is needed only if the gateway has several providers.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	JWTProvider string `json:"jwtProvider,omitempty"`

	// consumers maps opaque API keys to named customers and their tiers. The source Consumer needs it.
	// +optional
	Consumers *Consumers `json:"consumers,omitempty"`

	// quotaPath is a path, such as /v1/quota, at which Headgate itself answers a GET with what the caller
	// has left of its own limits, as JSON. Asking is free. Forward-auth and RLS cannot answer, so there
	// the request goes to the upstream as any other, which Degraded reports.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^(/\.?[-_~a-zA-Z0-9][-._~a-zA-Z0-9]*)+$`
	QuotaPath string `json:"quotaPath,omitempty"`

	// maxBodySize is the largest body that is read, up to 64Mi. A body is read only if a limit that could
	// match needs it, and a larger one then gets 413. The default is 1Mi.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('1')) && !quantity(string(self)).isGreaterThan(quantity('64Mi'))",message="must be a size of at most 64Mi, such as 4Mi"
	MaxBodySize *resource.Quantity `json:"maxBodySize,omitempty"`

	// llm has the prices of language models, and says what deposit a call to one pays.
	// +optional
	LLM *LLM `json:"llm,omitempty"`

	// exempt selects requests that this policy neither limits nor charges. Any entry may match.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Exempt []Match `json:"exempt,omitempty"`

	// tiers declares the plans that limits can give their own figures. A request has its
	// consumer's tier, else the first one here that matches, else none.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Tiers []Tier `json:"tiers,omitempty"`

	// limits are the rules. Every one that matches a request applies, and a denied request is
	// charged to none.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Limits []Limit `json:"limits"`

	// response shapes denials and rate limit headers.
	// +optional
	Response *Response `json:"response,omitempty"`

	// usage says how much status shows about clients.
	// +optional
	Usage *UsageSettings `json:"usage,omitempty"`
}

// Integration is a way for requests to reach the enforcer.
//
// +kubebuilder:validation:Enum=Proxy;Check;Gateway;InPlace
type Integration string

// The integrations.
const (
	IntegrationProxy   Integration = "Proxy"
	IntegrationCheck   Integration = "Check"
	IntegrationGateway Integration = "Gateway"
	IntegrationInPlace Integration = "InPlace"
)

// Mode says whether a limit denies, only reports, or is off.
//
// +kubebuilder:validation:Enum=Enforce;Shadow;Disabled
type Mode string

// The modes, from strictest to mildest.
const (
	ModeEnforce  Mode = "Enforce"
	ModeShadow   Mode = "Shadow"
	ModeDisabled Mode = "Disabled"
)

// OnStoreError is what a limit does while Redis does not answer.
//
// +kubebuilder:validation:Enum=Local;Allow;Deny
type OnStoreError string

// The answers to a store error.
const (
	OnStoreErrorLocal OnStoreError = "Local"
	OnStoreErrorAllow OnStoreError = "Allow"
	OnStoreErrorDeny  OnStoreError = "Deny"
)

// Tier is a named plan.
type Tier struct {
	// name is how limits and consumers refer to the tier.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`

	// match selects the tier's requests. Any entry may match. Without it, the tier is reached
	// only through a consumer's entry.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Match []Match `json:"match,omitempty"`
}

// UsageSettings says how much status shows about clients.
type UsageSettings struct {
	// topKeys is how many of its heaviest keys each limit shows. The default is 5, and 0 shows none.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=20
	TopKeys *int32 `json:"topKeys,omitempty"`
}
