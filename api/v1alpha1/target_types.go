package v1alpha1

// DefaultEnforcerName is the enforcer of a policy without an enforcerRef.
const DefaultEnforcerName = "default"

// TargetRef names a Service to limit.
//
// +kubebuilder:validation:XValidation:rule="!has(self.frontService) || self.frontService != self.name",message="frontService is a new Service in front of the target: give it another name"
type TargetRef struct {
	// kind is Service, the default and the only choice.
	// +optional
	// +kubebuilder:validation:Enum=Service
	Kind string `json:"kind,omitempty"`

	// name is the Service's name. Gateways and applications ask about it as <namespace>/<name>.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// sectionName is the name of the one Service port to limit. The default is every port. Proxy only.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	SectionName string `json:"sectionName,omitempty"`

	// frontService names the Service that the manager creates for limited traffic, with the
	// target's ports. The default is <name>-ratelimited. Proxy only.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	FrontService string `json:"frontService,omitempty"`

	// upstream says how to call the third-party API that an ExternalName Service stands for. Proxy only.
	// +optional
	Upstream *Upstream `json:"upstream,omitempty"`
}

// FrontServiceName returns frontService or its default.
func (t *TargetRef) FrontServiceName() string {
	if t.FrontService != "" {
		return t.FrontService
	}
	return t.Name + "-ratelimited"
}

// Upstream says how to call a third party's API.
type Upstream struct {
	// scheme is HTTPS, the default, or HTTP. Clients speak plain HTTP to the front Service either way.
	// +optional
	Scheme UpstreamScheme `json:"scheme,omitempty"`

	// host replaces the request's Host, and is the name that TLS verifies. The default is the
	// Service's externalName.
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

	// namespace is the enforcer's namespace, by default the policy's. Only a Check policy may set
	// it, and the enforcer's allowedNamespaces must admit the policy.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`
}

// Enforcer returns the policy's enforcerRef with its defaults filled in.
func (p *RateLimitPolicy) Enforcer() EnforcerRef {
	ref := EnforcerRef{Name: DefaultEnforcerName}
	if p.Spec.EnforcerRef != nil {
		ref = *p.Spec.EnforcerRef
	}
	if ref.Namespace == "" {
		ref.Namespace = p.Namespace
	}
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
