package v1alpha1

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The enforcers of policies without an enforcerRef.
const (
	// DefaultEnforcerName is that of a Proxy or Check policy, in the policy's namespace.
	DefaultEnforcerName = "default"
	// SharedEnforcerName is that of any other policy, in the manager's namespace.
	SharedEnforcerName = "shared"
	// DefaultManagerNamespace is where the manager is installed, unless another namespace is chosen.
	DefaultManagerNamespace = "headgate-system"
)

// The kinds of targets. All but Service are of GatewayGroup.
const (
	KindService   = "Service"
	KindHTTPRoute = "HTTPRoute"
	KindGRPCRoute = "GRPCRoute"
	KindGateway   = "Gateway"

	GatewayGroup = "gateway.networking.k8s.io"
)

// TargetRef names a Service, a route or a Gateway to limit.
//
// +kubebuilder:validation:XValidation:rule="!has(self.frontService) || self.frontService != self.name",message="frontService is a new Service in front of the target: give it another name"
// +kubebuilder:validation:XValidation:rule="!has(self.group) || (size(self.group) == 0) == (self.?kind.orValue('Service') == 'Service')",message="group is gateway.networking.k8s.io for a route or a Gateway, and empty for a Service: set kind, or remove group"
// +kubebuilder:validation:XValidation:rule="self.?kind.orValue('Service') != 'Service' || size(self.name) <= 63 && !self.name.contains('.') && (!has(self.sectionName) || size(self.sectionName) <= 63 && !self.sectionName.contains('.'))",message="a Service and its ports have names of at most 63 characters, without dots: check the name, or set kind"
// +kubebuilder:validation:XValidation:rule="self.?kind.orValue('Service') == 'Service' || !has(self.frontService) && !has(self.upstream)",message="frontService and upstream are for Services: remove them"
type TargetRef struct {
	// group is the target's API group, which you can leave out. It is
	// gateway.networking.k8s.io for a route or a Gateway, and empty for a Service.
	// +optional
	// +kubebuilder:validation:Enum="";gateway.networking.k8s.io
	Group *string `json:"group,omitempty"`

	// kind is Service, HTTPRoute, GRPCRoute or Gateway. The default is Service.
	// +optional
	// +kubebuilder:validation:Enum=Service;HTTPRoute;GRPCRoute;Gateway
	Kind string `json:"kind,omitempty"`

	// name is the target's name. When a gateway or an application checks a request
	// for a Service, it refers to the Service as <namespace>/<name>.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`

	// sectionName restricts the policy to one named part of the target: a port of
	// a Service, a rule of a route, or a listener of a Gateway. By default, the
	// whole target is limited. It cannot be used with integration: Check.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	SectionName string `json:"sectionName,omitempty"`

	// frontService names the Service that the manager creates in front of the
	// target, with the same ports. Requests to that Service are limited. The
	// default is <name>-ratelimited. It can be used only with integration: Proxy.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	FrontService string `json:"frontService,omitempty"`

	// upstream says how to call a third party's API when the target is an
	// ExternalName Service. It can be used only with integration: Proxy.
	// +optional
	Upstream *Upstream `json:"upstream,omitempty"`
}

// TargetKind returns kind or its default.
func (t *TargetRef) TargetKind() string { return cmp.Or(t.Kind, KindService) }

// FrontServiceName returns frontService or its default.
func (t *TargetRef) FrontServiceName() string {
	if t.FrontService != "" {
		return t.FrontService
	}
	return t.Name + "-ratelimited"
}

// TargetSelector chooses targets of one kind.
type TargetSelector struct {
	// kind is Service, HTTPRoute, GRPCRoute or Gateway. A selected Service is
	// limited only on the ports whose appProtocol or name marks them as HTTP or
	// gRPC.
	// +required
	// +kubebuilder:validation:Enum=Service;HTTPRoute;GRPCRoute;Gateway
	Kind string `json:"kind"`

	// selector selects targets by their labels. If it is not set, all targets of
	// the kind are selected.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// CountPer says which targets share a counter.
//
// +kubebuilder:validation:Enum=Target;Namespace;Policy
type CountPer string

// The ways to share counters.
const (
	CountPerTarget    CountPer = "Target"
	CountPerNamespace CountPer = "Namespace"
	CountPerPolicy    CountPer = "Policy"
)

// Upstream says how to call a third party's API.
type Upstream struct {
	// scheme is the protocol for calls to the third party: HTTPS, the default, or
	// HTTP. Clients always use plain HTTP to call the front Service.
	// +optional
	Scheme UpstreamScheme `json:"scheme,omitempty"`

	// host replaces the request's Host header, and is the name that the server's
	// TLS certificate must have. The default is the Service's externalName.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')",message="must be a lower-case host name such as api.example.com, without a scheme, port or path"
	Host string `json:"host,omitempty"`
}

// UpstreamScheme is the protocol of a third party's API.
//
// +kubebuilder:validation:Enum=HTTP;HTTPS
type UpstreamScheme string

// The upstream schemes.
const (
	SchemeHTTP  UpstreamScheme = "HTTP"
	SchemeHTTPS UpstreamScheme = "HTTPS"
)

// EnforcerRef names a RateLimitEnforcer.
type EnforcerRef struct {
	// name is the enforcer's name.
	// +required
	// +kubebuilder:validation:MaxLength=37
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// namespace is the enforcer's namespace. It defaults to the policy's namespace
	// or, in a cluster policy, to the manager's. The enforcer's allowedNamespaces
	// must admit the policy. It cannot be set with integration: Proxy.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`
}

// EffectiveIntegration returns integration or its default, which depends on the targets. It is
// InPlace for a policy that selects both Services and routes.
func (s *RateLimitPolicySpec) EffectiveIntegration() Integration {
	switch {
	case len(s.TargetSelectors) > 0 && s.OnServices():
		return IntegrationInPlace
	case s.OnGateways():
		return IntegrationGateway
	}
	return cmp.Or(s.Integration, IntegrationProxy)
}

// OnServices reports whether the policy names or selects Services.
func (s *RateLimitPolicySpec) OnServices() bool {
	return s.has(func(kind string) bool { return kind == KindService })
}

// OnGateways reports whether the policy names or selects routes or Gateways.
func (s *RateLimitPolicySpec) OnGateways() bool {
	return s.has(func(kind string) bool { return kind != KindService })
}

func (s *RateLimitPolicySpec) has(wanted func(kind string) bool) bool {
	return slices.ContainsFunc(s.TargetRefs, func(ref TargetRef) bool { return wanted(ref.TargetKind()) }) ||
		slices.ContainsFunc(s.TargetSelectors, func(selector TargetSelector) bool { return wanted(selector.Kind) })
}

// Enforcer returns the policy's enforcerRef with its defaults filled in, for a manager in DefaultManagerNamespace.
func (p *RateLimitPolicy) Enforcer() EnforcerRef { return p.EnforcerUnder(DefaultManagerNamespace) }

// EnforcerUnder is Enforcer for a manager in any namespace.
func (p *RateLimitPolicy) EnforcerUnder(managerNamespace string) EnforcerRef {
	ref := EnforcerRef{Name: DefaultEnforcerName}
	if integration := p.Spec.EffectiveIntegration(); integration == IntegrationGateway || integration == IntegrationInPlace {
		ref = EnforcerRef{Name: SharedEnforcerName, Namespace: managerNamespace}
	}
	if p.Spec.EnforcerRef != nil {
		ref = *p.Spec.EnforcerRef
	}
	ref.Namespace = cmp.Or(ref.Namespace, p.Namespace, managerNamespace)
	return ref
}

// LocalRef names an object in the same namespace.
type LocalRef struct {
	// name is the object's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}
