package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RateLimitPolicy limits the requests that reach Services, or that pass
// through routes or Gateways. Its status shows who is using the allowance.
//
// If several policies name one target, all of them apply. If they disagree on
// the enforcer, the integration, the front Service or the upstream, the oldest
// policy wins. The newer policy does not limit that target, and gets
// Ready=False with the reason Conflicted.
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

	// status says whether the policy is in force, where to send traffic and who is
	// using the allowance.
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
// +kubebuilder:validation:XValidation:rule="self.?integration.orValue('Proxy') == 'Check' || self.limits.all(l, !has(l.key) || l.key.all(k, k.from != 'Attribute'))",message="only Check policies have attributes: use another source or set integration: Check",fieldPath=".limits"
// +kubebuilder:validation:XValidation:rule="!has(self.integration) || !has(self.targetRefs) && !has(self.targetSelectors) || (self.integration == 'Gateway') == ((!has(self.targetRefs) || self.targetRefs.all(t, t.?kind.orValue('Service') != 'Service')) && (!has(self.targetSelectors) || self.targetSelectors.all(s, s.kind != 'Service')))",message="integration is Gateway for routes and Gateways, and Proxy, Check or InPlace for Services: remove it",fieldPath=".integration"
// +kubebuilder:validation:XValidation:rule="!has(self.integration) || !has(self.targetSelectors) || self.integration in ['InPlace', 'Gateway']",message="a policy with targetSelectors limits its Services in place: remove integration",fieldPath=".integration"
// +kubebuilder:validation:XValidation:rule="!has(self.jwtProvider) || !has(self.jwt) && (!has(self.targetRefs) || self.targetRefs.all(t, t.?kind.orValue('Service') != 'Service')) && (!has(self.targetSelectors) || self.targetSelectors.all(s, s.kind != 'Service'))",message="jwtProvider works only in a policy that targets routes or Gateways and does not set jwt: remove jwtProvider, or target only those and remove jwt",fieldPath=".jwtProvider"
// +kubebuilder:validation:XValidation:rule="has(self.llm) && (has(self.llm.prices) || has(self.llm.pricesFrom)) || self.limits.all(l, !has(l.budget))",message="a budget needs prices: set spec.llm.prices or spec.llm.pricesFrom",fieldPath=".limits"
type RateLimitPolicySpec struct {
	// targetRefs names what to limit in this namespace. List either Services, or
	// HTTPRoutes, GRPCRoutes and Gateways. The targets share the policy's
	// counters, unless countPer says otherwise. To limit several sections of a
	// target, list it once for each sectionName. If both a Gateway and its routes
	// have policies, all of them apply. A policy needs targetRefs, targetSelectors
	// or both.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name && (has(a.kind) ? a.kind : 'Service') == (has(b.kind) ? b.kind : 'Service') && (!has(a.sectionName) || !has(b.sectionName) || a.sectionName == b.sectionName)))",message="a target is listed twice: remove one entry or give each its own sectionName"
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.all(b, a.name != b.name || ((!has(a.frontService) || (has(b.frontService) && a.frontService == b.frontService)) && has(a.upstream) == has(b.upstream))))",message="entries for one Service must have the same frontService and upstream"
	// +kubebuilder:validation:XValidation:rule="self.all(t, t.?kind.orValue('Service') == 'Service') || self.all(t, t.?kind.orValue('Service') != 'Service')",message="Services cannot be mixed with routes or Gateways: give them a policy of their own"
	TargetRefs []TargetRef `json:"targetRefs,omitempty"`

	// targetSelectors selects targets by kind and labels, including targets that
	// are created later. Selected Services are limited in place, by a sidecar. If
	// a target cannot be limited, status.selection names it, and the other targets
	// are still limited.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	TargetSelectors []TargetSelector `json:"targetSelectors,omitempty"`

	// countPer says which targets share counters. With Target, each target has its
	// own counters. With Namespace, the targets in one namespace share them. With
	// Policy, all targets share them. It is required with targetSelectors, and
	// otherwise defaults to Policy. Changing it starts the counters from zero.
	// +optional
	CountPer CountPer `json:"countPer,omitempty"`

	// enforcerRef names the RateLimitEnforcer that runs this policy. With the
	// integration Proxy or Check, it defaults to the enforcer named "default" in
	// this namespace. Otherwise it defaults to the enforcer named "shared" in the
	// manager's namespace. The manager creates these two if they do not exist.
	// +optional
	EnforcerRef *EnforcerRef `json:"enforcerRef,omitempty"`

	// integration says how requests reach the enforcer.
	//
	// Proxy is the default for Services. The manager creates a second Service, the
	// front Service, and requests to it pass through the enforcer.
	//
	// With InPlace, clients keep calling the Service itself. Its new pods get a
	// sidecar that checks each request with the enforcer.
	//
	// With Check, your gateway or application checks each request with the
	// enforcer. The Service does not need to exist.
	//
	// Gateway is the only choice for routes and Gateways. The manager configures
	// the gateway to check each request with the enforcer.
	// +optional
	Integration Integration `json:"integration,omitempty"`

	// mode says whether the limits are enforced. Enforce, the default, denies
	// requests over a limit. Shadow counts and reports them, but never denies,
	// delays or bans. Disabled counts nothing. If a limit sets a different mode,
	// the less strict of the two applies.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// onStoreError says what the limits do while Redis is unavailable. With Local,
	// the default, each enforcer replica enforces its share of the limit in
	// memory. Allow lets all requests through. Deny answers 503. The Degraded
	// condition reports the outage.
	// +optional
	OnStoreError OnStoreError `json:"onStoreError,omitempty"`

	// clientIP says how to find the client's address behind proxies. Any field
	// that you leave out is inherited from the enforcer's clientIP.
	// +optional
	ClientIP *ClientIP `json:"clientIP,omitempty"`

	// cors lets web pages on other origins read denials and rate limit headers,
	// and lets their preflight requests through. If it is not set, a preflight is
	// limited like any other request.
	// +optional
	CORS *CORS `json:"cors,omitempty"`

	// jwt says how to verify a request's JSON Web Token, so that the source
	// JWTClaim can read its claims. A token that fails verification counts as no
	// token.
	// +optional
	JWT *JWT `json:"jwt,omitempty"`

	// jwtProvider names the gateway's JWT provider whose claims the source
	// JWTClaim reads. It applies to a policy on a route or a Gateway that does not
	// set jwt. You need it only if the gateway has several providers.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	JWTProvider string `json:"jwtProvider,omitempty"`

	// consumers maps API keys to named customers and their tiers. The source
	// Consumer requires it.
	// +optional
	Consumers *Consumers `json:"consumers,omitempty"`

	// quotaPath is a path, such as /v1/quota, at which callers can look up their
	// remaining allowance. Headgate itself answers a GET there with JSON, and does
	// not charge for it. Forward-auth and Envoy's rate limit service cannot give
	// that answer. With those, the request goes to the upstream like any other,
	// and the Degraded condition reports it.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^(/\.?[-_~a-zA-Z0-9][-._~a-zA-Z0-9]*)+$`
	QuotaPath string `json:"quotaPath,omitempty"`

	// maxBodySize is the size of the largest body that Headgate reads, up to 64Mi.
	// The default is 1Mi. Headgate reads a request's body only if the policy needs
	// it for that request, and then answers 413 if it is larger.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!quantity(string(self)).isLessThan(quantity('1')) && !quantity(string(self)).isGreaterThan(quantity('64Mi'))",message="must be a size of at most 64Mi, such as 4Mi"
	MaxBodySize *resource.Quantity `json:"maxBodySize,omitempty"`

	// llm sets the prices of language models, and how much a call to one is
	// charged before its usage is known.
	// +optional
	LLM *LLM `json:"llm,omitempty"`

	// exempt selects requests that this policy neither limits nor counts, such as
	// health checks. A request is exempt if it matches at least one entry.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Exempt []Match `json:"exempt,omitempty"`

	// tiers declares classes of requests, such as paid plans, to which each limit
	// can give a different allowance. If a request's consumer has a tier, that
	// tier applies. Otherwise the request gets the first tier in this list that it
	// matches, if any.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Tiers []Tier `json:"tiers,omitempty"`

	// limits lists the policy's rules. A request must fit into every limit that
	// matches it. If one limit denies the request, none of the limits is charged.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Limits []Limit `json:"limits"`

	// response customises denials and rate limit headers.
	// +optional
	Response *Response `json:"response,omitempty"`

	// usage says how much detail about clients appears in status.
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

// Tier is a named class of requests, such as a paid plan.
type Tier struct {
	// name is how limits and consumers refer to the tier.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`

	// match selects the requests that belong to the tier. A request must match at
	// least one entry. If it is not set, only consumers whose entry names the tier
	// belong to it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Match []Match `json:"match,omitempty"`
}

// UsageSettings says how much status shows about clients.
type UsageSettings struct {
	// topKeys is how many of each limit's busiest keys appear in status. The
	// default is 5. Set 0 to show none.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=20
	TopKeys *int32 `json:"topKeys,omitempty"`
}
