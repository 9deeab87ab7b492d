package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClientIP says how to find the client's address behind proxies.
type ClientIP struct {
	// trustedProxies are the CIDRs or addresses whose forwarded header is believed. The client is
	// the nearest hop outside them. None is trusted by default, and in a policy an empty list
	// overrides the enforcer's. Degraded reports clients that all arrive through an untrusted proxy.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self) || isIP(self)",message="must be a CIDR such as 10.0.0.0/8 or 2001:db8::/32, or one address"
	TrustedProxies []string `json:"trustedProxies,omitzero"`

	// trustedHops is how many further entries of header to skip, after the trusted proxies. Set 1
	// for a load balancer that appends its own address after the client's, as Google Cloud's does.
	// The default is 0. A number that is too high lets clients choose their address.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=8
	TrustedHops *int32 `json:"trustedHops,omitempty"`

	// header is where trusted proxies list addresses, nearest hop last. The default is
	// X-Forwarded-For. Forwarded is read as RFC 7239.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]+$`
	Header string `json:"header,omitempty"`

	// ipv4Prefix is how many leading bits of an IPv4 address make one client. The default is 32.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32
	IPv4Prefix *int32 `json:"ipv4Prefix,omitempty"`

	// ipv6Prefix is how many leading bits of an IPv6 address make one client. The default is 64.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=128
	IPv6Prefix *int32 `json:"ipv6Prefix,omitempty"`
}

// JWT says how to verify bearer tokens: signature, issuer, audience and expiry.
//
// +kubebuilder:validation:XValidation:rule="has(self.jwksURI) != has(self.jwks)",message="set exactly one of jwksURI and jwks"
type JWT struct {
	// token says where a request carries its token: a Header, Query, Cookie or Attribute. The default
	// is the Authorization header. A scheme before the token, such as Bearer, is ignored.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.from in ['Header', 'Query', 'Cookie', 'Attribute']",message="a token comes from a Header, Query, Cookie or Attribute"
	Token *Source `json:"token,omitempty"`

	// issuer must equal the token's iss claim.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Issuer string `json:"issuer"`

	// audiences must include one of the token's aud values. Without it, any audience passes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=512
	Audiences []string `json:"audiences,omitempty"`

	// jwksURI is where the enforcer fetches the issuer's public keys. It follows no redirects.
	// With an enforcer in another namespace, the host must be among that enforcer's jwksHosts.
	// Degraded reports keys that cannot be fetched.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.startsWith('https://') || self.startsWith('http://')",message="must be a URL that starts with https:// or http://"
	JWKSURI string `json:"jwksURI,omitempty"`

	// jwks is a JSON Web Key Set of public keys, as a string.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	JWKS string `json:"jwks,omitempty"`
}

// Consumers maps opaque API keys to named customers and their tiers.
//
// +kubebuilder:validation:XValidation:rule="has(self.configMapRef) != has(self.configMapSelector)",message="set exactly one of configMapRef and configMapSelector"
type Consumers struct {
	// key says where a request carries its API key: a Header, Query, Cookie or Attribute.
	// +required
	// +kubebuilder:validation:XValidation:rule="self.from in ['Header', 'Query', 'Cookie', 'Attribute']",message="an API key comes from a Header, Query, Cookie or Attribute"
	Key Source `json:"key"`

	// configMapRef names a ConfigMap in this namespace with one entry per customer, such as
	// acme: '{tier: pro, keySHA256: [9f86...]}'. An entry may also have a periodStart, and limits of
	// its own. A bad entry is named in status and does not drop the others.
	// +optional
	ConfigMapRef LocalRef `json:"configMapRef,omitzero"`

	// configMapSelector takes the customers from all ConfigMaps of this namespace that have these
	// labels, up to 200,000 in all. A ConfigMap that is deleted or no longer matches revokes its
	// customers. A name or a key that appears twice stays with whoever had it, and is named in status.
	// +optional
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="an empty selector would take every ConfigMap for customers: name a label"
	ConfigMapSelector *metav1.LabelSelector `json:"configMapSelector,omitempty"`

	// whenUnknown says what happens to a request with no API key or an unlisted one. With
	// Anonymous, the default, it goes on without a consumer. Deny answers 401.
	// +optional
	WhenUnknown WhenUnknown `json:"whenUnknown,omitempty"`
}

// WhenUnknown is what happens to a request without a listed API key.
//
// +kubebuilder:validation:Enum=Anonymous;Deny
type WhenUnknown string

// The answers to an unknown API key.
const (
	WhenUnknownAnonymous WhenUnknown = "Anonymous"
	WhenUnknownDeny      WhenUnknown = "Deny"
)
