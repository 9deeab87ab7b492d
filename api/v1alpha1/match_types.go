package v1alpha1

// Match selects requests. A request must pass all of the fields that are set. Paths are normalised before
// they are compared, so a client cannot avoid a limit by spelling a path differently.
//
// +kubebuilder:validation:XValidation:rule="has(self.path) || has(self.pathPrefix) || has(self.pathRegex) || has(self.methods) || has(self.hosts) || has(self.sourceCIDRs) || has(self.where) || has(self.expression)",message="an empty entry is not allowed: give it a field, such as pathPrefix: / for every path"
// +kubebuilder:validation:XValidation:rule="has(self.path) ? !has(self.pathPrefix) && !has(self.pathRegex) : !has(self.pathPrefix) || !has(self.pathRegex)",message="set only one of path, pathPrefix and pathRegex: list several entries to match any of them"
type Match struct {
	// path matches one exact path, without the query. In /users/{id}, the segment
	// {id} matches any one segment, and the source PathParam can read its value.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/')",message="must start with /"
	Path string `json:"path,omitempty"`

	// pathPrefix matches whole segments at the start of the path. For example,
	// /api matches /api and /api/users, but not /apis.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.startsWith('/')",message="must start with /"
	PathPrefix string `json:"pathPrefix,omitempty"`

	// pathRegex is a regular expression (RE2). It must match the whole path,
	// unless it starts with ^ or ends with $. The source PathParam can read its
	// named groups.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	PathRegex string `json:"pathRegex,omitempty"`

	// methods lists HTTP methods, such as GET and POST. The request must have one
	// of them. HEAD counts as GET, unless some match in the policy names HEAD.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=32
	// +kubebuilder:validation:items:Pattern=`^[a-zA-Z][-_a-zA-Z]*$`
	Methods []string `json:"methods,omitempty"`

	// hosts lists host names, without a port. The request must be for one of them.
	// "*.example.com" matches subdomains of any depth.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^(\*\.)?[-_a-zA-Z0-9]+(\.[-_a-zA-Z0-9]+)*\.?$`
	Hosts []string `json:"hosts,omitempty"`

	// sourceCIDRs lists CIDRs or single addresses. The client's address must be in
	// one of them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:items:XValidation:rule="self.contains('/') ? isCIDR(self) : isIP(self)",message="must be a CIDR such as 10.0.0.0/8 or 2001:db8::/32, or one address"
	SourceCIDRs []string `json:"sourceCIDRs,omitempty"`

	// where tests other values of the request, such as headers or claims. The
	// request must pass all of the tests.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	Where []Where `json:"where,omitempty"`

	// expression is a condition in CEL that must be true, such as
	// request.body.channel == "sms". If it cannot be evaluated for a request, it
	// counts as true in a limit or a cost, and as false in an exemption or a tier.
	// +optional
	Expression Expression `json:"expression,omitempty"`
}

// Expression is written in CEL. It may read request.method, request.host, request.path, request.query,
// request.headers, request.cookies, request.body, clientIP, claims, consumer, tier and attributes.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=2048
type Expression string

// Where tests one value of a request with one of in, notIn, regex and present.
//
// +kubebuilder:validation:XValidation:rule="(has(self.__in__) ? 1 : 0) + (has(self.notIn) ? 1 : 0) + (has(self.regex) ? 1 : 0) + (has(self.present) ? 1 : 0) == 1",message="set exactly one of in, notIn, regex and present"
// +kubebuilder:validation:XValidation:rule="self.from != 'Expression'",message="write the test in the match's own expression",fieldPath=".from"
type Where struct {
	Source `json:",inline"`

	// in passes if the value is one of these strings.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	In []string `json:"in,omitempty"`

	// notIn passes if the value is none of these strings, or is missing.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	NotIn []string `json:"notIn,omitempty"`

	// regex passes if the value matches this regular expression (RE2). It must
	// match the whole value, unless it starts with ^ or ends with $.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Regex string `json:"regex,omitempty"`

	// present tests whether the request has the value. Set true to require that it
	// does, or false to require that it does not.
	// +optional
	Present *bool `json:"present,omitempty"`
}

// Source names one value of a request. An empty value is a missing one.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != (self.from in ['ClientIP', 'Host', 'Method', 'Path', 'Consumer', 'Model', 'Expression'])",message="Header, Query, Cookie, PathParam, JWTClaim, Attribute and Body need a name, and the other sources take none"
type Source struct {
	// from says which part of the request to read. Body reads a value in a JSON
	// body or a form. Model reads the name of the language model that the request
	// calls. Attribute reads a value that an application or a descriptor of
	// Envoy's rate limit service supplies, and requires integration: Check.
	// JWTClaim requires spec.jwt, or a gateway that verifies tokens. Consumer
	// requires spec.consumers. Expression can be used only in a key.
	// +required
	From From `json:"from"`

	// name is the name of the Header, Query, Cookie, PathParam, JWTClaim or
	// Attribute to read. For Body, it is a JSON pointer such as /phone. Leave it
	// out for the other sources.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name,omitempty"`
}

// From is a part of a request.
//
// +kubebuilder:validation:Enum=ClientIP;Host;Method;Path;Consumer;Header;Query;Cookie;PathParam;JWTClaim;Attribute;Body;Model;Expression
type From string

// The sources. Those from FromHeader on take a name.
const (
	FromClientIP  From = "ClientIP"
	FromHost      From = "Host"
	FromMethod    From = "Method"
	FromPath      From = "Path"
	FromConsumer  From = "Consumer"
	FromHeader    From = "Header"
	FromQuery     From = "Query"
	FromCookie    From = "Cookie"
	FromPathParam From = "PathParam"
	FromJWTClaim  From = "JWTClaim"
	FromAttribute From = "Attribute"
	FromBody      From = "Body"
)

// Further sources that take no name.
const (
	FromModel      From = "Model"
	FromExpression From = "Expression"
)

// KeyPart is one part of a counter's key.
//
// +kubebuilder:validation:XValidation:rule="has(self.expression) == (self.from == 'Expression')",message="from: Expression needs an expression, and the other sources take none",fieldPath=".expression"
type KeyPart struct {
	Source `json:",inline"`

	// expression calculates the value in CEL when from is Expression. If the
	// expression fails, the part counts as missing.
	// +optional
	Expression Expression `json:"expression,omitempty"`

	// display says how the value appears in status, logs and the kubectl plugin.
	// The default is Hashed for Header, Query, Cookie, Body and Expression,
	// because those often hold secrets. For the other sources it is Plain.
	// +optional
	Display Display `json:"display,omitempty"`

	// ignoreCase makes values share one counter if they differ only in letter case
	// or in surrounding spaces. Use it for email addresses and user names.
	// Changing it starts the counters from zero.
	// +optional
	IgnoreCase bool `json:"ignoreCase,omitempty"`
}

// Display is how a key part is shown.
//
// +kubebuilder:validation:Enum=Plain;Hashed
type Display string

// The ways to show a key part.
const (
	DisplayPlain  Display = "Plain"
	DisplayHashed Display = "Hashed"
)
