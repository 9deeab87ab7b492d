// Package wire holds what the manager, the enforcer and the kubectl plugin exchange.
//
// Policy, Shard, Routes and Index are stored in ConfigMaps, so every later release must keep reading them:
// add fields with omitempty, and never rename one or change what it means.
package wire

import (
	"cmp"
	"strings"
	"time"
)

// Policy is a RateLimitPolicy after compilation: checked, with every default filled in. One without
// a Namespace is a ClusterRateLimitPolicy.
type Policy struct {
	Version   int    `json:"version"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID names the policy's usage totals in Redis. It is empty for a policy read from a file,
	// whose totals stay in the process.
	UID string `json:"uid,omitempty"`
	// Targets are those that the spec names, in Namespace. Selects says that it has selectors as well.
	Targets []Target `json:"targets"`
	Selects bool     `json:"selects,omitempty"`
	// The manager fills in these two. Routes are the selected ones, and those behind its Gateways.
	// Backends are its Services that are limited in place, oldest first.
	Routes   []Target  `json:"routes,omitempty"`
	Backends []Backend `json:"backends,omitempty"`
	// Integration is that of its Services, if it has any.
	Integration Integration `json:"integration"`
	// Mode is the policy's own. Each limit carries the milder of this and its own.
	Mode     Mode     `json:"mode"`
	ClientIP ClientIP `json:"clientIP"`
	CORS     *CORS    `json:"cors,omitempty"`
	JWT      *JWT     `json:"jwt,omitempty"`
	// JWTProvider names the gateway's provider whose claims a Gateway policy without JWT reads.
	JWTProvider string     `json:"jwtProvider,omitempty"`
	Consumers   *Consumers `json:"consumers,omitempty"`
	// QuotaPath is where the enforcer tells a caller what it has left.
	QuotaPath string `json:"quotaPath,omitempty"`
	// MaxBodyBytes is zero for DefaultMaxBody. LLM is set if a limit has a Unit.
	MaxBodyBytes int64    `json:"maxBodyBytes,omitempty"`
	LLM          *LLM     `json:"llm,omitempty"`
	Exempt       []Match  `json:"exempt,omitempty"`
	Tiers        []Tier   `json:"tiers,omitempty"`
	Limits       []Limit  `json:"limits"`
	Response     Response `json:"response"`
	// TopKeys is how many keys each limit reports, from 0 to MaxTopKeys.
	TopKeys int `json:"topKeys"`
}

// ID returns "<namespace>/<name>", which for a cluster policy is "/<name>".
func (p *Policy) ID() string { return p.Namespace + "/" + p.Name }

// MaxBody returns the size of the largest body that the policy reads.
func (p *Policy) MaxBody() int64 { return cmp.Or(p.MaxBodyBytes, DefaultMaxBody) }

// Target is a Service, a route or a Gateway that a policy limits.
type Target struct {
	// Kind is empty for a Service, and Namespace for the policy's own.
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Section is the name of the one port, rule or listener that is limited. Empty means all.
	Section string `json:"section,omitempty"`
	// Gateway is the TargetID of the Gateway that a route counts for, in a policy that counts per target or namespace.
	Gateway string `json:"gateway,omitempty"`
}

// Backend says which pods stand behind a Service. A sidecar knows its pod, and not the Service that
// a request came by, so this is how its requests find their policies.
type Backend struct {
	Namespace string            `json:"namespace"`
	Service   string            `json:"service"`
	Selector  map[string]string `json:"selector"`
	// Ports are the names of the pods' ports that are limited, as the Service's targetPorts give them.
	Ports []string `json:"ports"`
}

// ID returns the TargetID of a target of a policy in a namespace.
func (t Target) ID(namespace string) string {
	return TargetID(t.Kind, cmp.Or(t.Namespace, namespace), t.Name)
}

// TargetID spells a target as a request names it: shop/orders for a Service, and else HTTPRoute/shop/orders.
func TargetID(kind, namespace, name string) string {
	if kind == "" || kind == "Service" {
		return namespace + "/" + name
	}
	return kind + "/" + namespace + "/" + name
}

// NamespaceOf returns the namespace in a TargetID.
func NamespaceOf(id string) string {
	id = id[:max(strings.LastIndexByte(id, '/'), 0)]
	return id[strings.LastIndexByte(id, '/')+1:]
}

// UnnamedRule is the section of a request that came by a rule without a name. No policy can name it.
const UnnamedRule = "-"

// Bounds that the schema, the compiler and the stores share.
const (
	// MaxPolicySize is the most bytes that a policy's document may take, so that it fits the 1 MiB of a
	// ConfigMap. A consumer takes about 120 bytes, and 67 more for each further key.
	MaxPolicySize = 1_000_000
	// MaxAmount caps limits, bursts and costs.
	MaxAmount = 1_000_000_000_000
	// MaxLogLimit caps the limit of SlidingWindowLog and Concurrency, which keep an entry per request.
	MaxLogLimit = 10_000
	// MinWindow and MaxWindow bound windows and ban spans, which are whole milliseconds.
	MinWindow = time.Millisecond
	MaxWindow = 366 * 24 * time.Hour
	// MaxDelay caps how long a LeakyBucket may hold a request.
	MaxDelay = 5 * time.Minute
	// MaxTopKeys caps Policy.TopKeys.
	MaxTopKeys = 20
	// DefaultMaxBody and LargestMaxBody are for Policy.MaxBodyBytes.
	DefaultMaxBody, LargestMaxBody = 1 << 20, 64 << 20
)

// Integration says which doors a policy answers at.
type Integration string

// The integrations.
const (
	IntegrationProxy Integration = "Proxy"
	IntegrationCheck Integration = "Check"
	// IntegrationGateway answers at the same doors as IntegrationCheck.
	IntegrationGateway Integration = "Gateway"
	// IntegrationInPlace answers at the door of sidecars.
	IntegrationInPlace Integration = "InPlace"
)

// Mode says whether a limit denies, only reports, or is off.
type Mode string

// The modes, from strictest to mildest.
const (
	ModeEnforce  Mode = "Enforce"
	ModeShadow   Mode = "Shadow"
	ModeDisabled Mode = "Disabled"
)

// ClientIP says how to find the client's address behind proxies.
type ClientIP struct {
	// TrustedProxies are CIDRs.
	TrustedProxies []string `json:"trustedProxies,omitempty"`
	// Header lists addresses, nearest hop last. "Forwarded" is read as RFC 7239.
	Header     string `json:"header"`
	IPv6Prefix int    `json:"ipv6Prefix"`
	// IPv4Prefix is zero for whole addresses.
	IPv4Prefix  int `json:"ipv4Prefix,omitempty"`
	TrustedHops int `json:"trustedHops,omitempty"`
}

// CORS says which pages may read Headgate's answers.
type CORS struct {
	// AllowOrigins are in lower case and without a default port. "*" is any origin, and a host
	// may start with "*.", which stands for one or more labels.
	AllowOrigins     []string `json:"allowOrigins"`
	AllowCredentials bool     `json:"allowCredentials,omitempty"`
}

// JWT says how to verify a token. One of JWKSURI and JWKS is set.
type JWT struct {
	Issuer    string   `json:"issuer"`
	Audiences []string `json:"audiences,omitempty"`
	JWKSURI   string   `json:"jwksURI,omitempty"`
	// JWKS is a JSON Web Key Set document.
	JWKS string `json:"jwks,omitempty"`
	// Token is nil for the Authorization header.
	Token *Source `json:"token,omitempty"`
}

// Tier is a named plan. One without matches is reached only through a consumer's entry.
type Tier struct {
	Name  string  `json:"name"`
	Match []Match `json:"match,omitempty"`
}

// Response shapes denials and rate limit headers.
type Response struct {
	Headers HeaderStyle `json:"headers"`
	Status  int         `json:"status"`
	// ContentType and Body replace the standard JSON denial when Body is not empty.
	ContentType string `json:"contentType,omitempty"`
	Body        string `json:"body,omitempty"`
	// DenialHeaders have canonical names, each once.
	DenialHeaders []Header `json:"denialHeaders,omitempty"`
}

// Header is a response header.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// HeaderStyle is a family of rate limit response headers.
type HeaderStyle string

// The header styles.
const (
	HeadersXRateLimit  HeaderStyle = "XRateLimit"
	HeadersIETFDraft11 HeaderStyle = "IETFDraft11"
	HeadersIETFDraft12 HeaderStyle = "IETFDraft12"
	HeadersNone        HeaderStyle = "None"
)
