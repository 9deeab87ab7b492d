package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClientIP says how to find the client's address behind proxies.
type ClientIP struct {
	// trustedProxies lists the CIDRs or addresses of proxies whose forwarding
	// header Headgate believes. The client is the nearest hop that is not in this
	// list. By default, no proxy is trusted. In a policy, an empty list overrides
	// the enforcer's list. The Degraded condition reports when nearly all requests
	// arrive through a proxy that is not trusted.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self) || isIP(self)",message="must be a CIDR such as 10.0.0.0/8 or 2001:db8::/32, or one address"
	TrustedProxies []string `json:"trustedProxies,omitzero"`

	// trustedHops is how many more entries of the forwarding header to skip after
	// the trusted proxies. Set 1 for a load balancer that appends its own address
	// after the client's, as Google Cloud's does. The default is 0. If the number
	// is too high, clients can choose their own address.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=8
	TrustedHops *int32 `json:"trustedHops,omitempty"`

	// header names the header in which trusted proxies list addresses, with the
	// nearest hop last. The default is X-Forwarded-For. The header Forwarded is
	// parsed according to RFC 7239.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]+$`
	Header string `json:"header,omitempty"`

	// ipv4Prefix is how many leading bits of an IPv4 address identify a client.
	// With 24, a whole /24 network shares one key. The default is 32.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=32
	IPv4Prefix *int32 `json:"ipv4Prefix,omitempty"`

	// ipv6Prefix is how many leading bits of an IPv6 address identify a client.
	// The default is 64, so a whole /64 network shares one key.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=128
	IPv6Prefix *int32 `json:"ipv6Prefix,omitempty"`
}

// JWT says how to verify bearer tokens: signature, issuer, audience and expiry.
//
// +kubebuilder:validation:XValidation:rule="has(self.jwksURI) != has(self.jwks)",message="set exactly one of jwksURI and jwks"
type JWT struct {
	// token says where a request carries its token: a Header, Query, Cookie or
	// Attribute. The default is the Authorization header. A scheme before the
	// token, such as Bearer, is ignored.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.from in ['Header', 'Query', 'Cookie', 'Attribute']",message="a token comes from a Header, Query, Cookie or Attribute"
	Token *Source `json:"token,omitempty"`

	// issuer must equal the token's iss claim.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Issuer string `json:"issuer"`

	// audiences lists the accepted audiences. The token's aud claim must contain
	// one of them. If it is not set, any audience is accepted.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=512
	Audiences []string `json:"audiences,omitempty"`

	// jwksURI is the URL from which the enforcer fetches the issuer's public keys.
	// Redirects are not followed. If the enforcer is in another namespace, its
	// jwksHosts must list the URL's host. The Degraded condition reports when the
	// keys cannot be fetched.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.startsWith('https://') || self.startsWith('http://')",message="must be a URL that starts with https:// or http://"
	JWKSURI string `json:"jwksURI,omitempty"`

	// jwks holds the issuer's public keys as a JSON Web Key Set, in a string. Set
	// it instead of jwksURI.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	JWKS string `json:"jwks,omitempty"`
}

// Consumers maps API keys to named customers and their tiers.
//
// +kubebuilder:validation:XValidation:rule="has(self.configMapRef) != has(self.configMapSelector)",message="set exactly one of configMapRef and configMapSelector"
type Consumers struct {
	// key says where a request carries its API key: a Header, Query, Cookie or
	// Attribute.
	// +required
	// +kubebuilder:validation:XValidation:rule="self.from in ['Header', 'Query', 'Cookie', 'Attribute']",message="an API key comes from a Header, Query, Cookie or Attribute"
	Key Source `json:"key"`

	// configMapRef names a ConfigMap in this namespace that has one entry for each
	// customer, such as acme: '{tier: pro, keySHA256: [9f86...]}'. An entry can
	// also set the customer's periodStart and its own limits. Status names any
	// invalid entry, and the other entries still apply.
	// +optional
	ConfigMapRef LocalRef `json:"configMapRef,omitzero"`

	// configMapSelector reads customers from all ConfigMaps in this namespace that
	// have these labels, up to 200,000 customers in total. Set it instead of
	// configMapRef. If a ConfigMap is deleted or stops matching, its customers are
	// revoked. If a name or an API key appears twice, the entry that already had
	// it keeps it, and status names the duplicate.
	// +optional
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="an empty selector would take every ConfigMap for customers: name a label"
	ConfigMapSelector *metav1.LabelSelector `json:"configMapSelector,omitempty"`

	// whenUnknown says what happens to a request whose API key is missing or not
	// listed. With Anonymous, the default, the request continues without a
	// consumer. Deny answers 401.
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
