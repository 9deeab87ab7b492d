package v1alpha1

// Response customises denials and rate limit headers.
//
// +kubebuilder:validation:XValidation:rule="!has(self.contentType) || has(self.body)",message="contentType describes body: set body or remove contentType"
type Response struct {
	// rateLimitHeaders chooses the rate limit headers on allowed and denied
	// responses. XRateLimit, the default, sends X-RateLimit-Limit,
	// X-RateLimit-Remaining and X-RateLimit-Reset (in epoch seconds). IETFDraft11
	// and IETFDraft12 send RateLimit and RateLimit-Policy. None sends no rate
	// limit headers. This choice does not affect Retry-After on a denial.
	// +optional
	RateLimitHeaders HeaderStyle `json:"rateLimitHeaders,omitempty"`

	// status is the HTTP status of a denial. The default is 429.
	// +optional
	// +kubebuilder:validation:Minimum=400
	// +kubebuilder:validation:Maximum=599
	Status *int32 `json:"status,omitempty"`

	// contentType is the media type of body. The default is application/json if
	// body is JSON, and otherwise text/plain.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	ContentType string `json:"contentType,omitempty"`

	// body replaces the body of a denial, and is sent unchanged. The default is
	// {"error":"Too Many Requests","retryAfter":N,"limitName":"..."}, in which
	// error is the name of the HTTP status.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=8192
	Body string `json:"body,omitempty"`

	// denialHeaders lists headers to add when a limit denies a request, such as a
	// Link to your pricing page.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	DenialHeaders []Header `json:"denialHeaders,omitempty"`
}

// Header is a response header.
type Header struct {
	// name is the header's name. It cannot be one that Headgate or HTTP itself
	// sets, such as Retry-After or Content-Length.
	// +required
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]+$`
	Name string `json:"name"`

	// value is the header's value, in printable ASCII. It is sent unchanged.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^[!-~]([ -~]*[!-~])?$`
	Value string `json:"value"`
}

// HeaderStyle is a family of rate limit response headers.
//
// +kubebuilder:validation:Enum=XRateLimit;IETFDraft11;IETFDraft12;None
type HeaderStyle string

// The header styles.
const (
	HeadersXRateLimit  HeaderStyle = "XRateLimit"
	HeadersIETFDraft11 HeaderStyle = "IETFDraft11"
	HeadersIETFDraft12 HeaderStyle = "IETFDraft12"
	HeadersNone        HeaderStyle = "None"
)

// CORS says which web pages may read Headgate's answers. The upstream still answers preflights,
// and still decides who may read its own responses.
//
// +kubebuilder:validation:XValidation:rule="!self.?allowCredentials.orValue(false) || !('*' in self.allowOrigins)",message="browsers refuse credentials with the origin *: list the origins, or remove allowCredentials"
type CORS struct {
	// allowOrigins lists origins without a path, such as https://app.example.com.
	// "https://*.example.com" matches subdomains of any depth, and "*" matches
	// every origin. A preflight request from a listed origin needs no API key or
	// token, and counts only towards limits whose match names OPTIONS.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=300
	// +kubebuilder:validation:items:Pattern=`^(\*|[a-zA-Z][-+.a-zA-Z0-9]*://((\*\.)?[-_a-zA-Z0-9]+(\.[-_a-zA-Z0-9]+)*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?)$`
	AllowOrigins []string `json:"allowOrigins"`

	// allowCredentials lets pages on those origins read the responses to requests
	// that they sent with cookies. The default is false.
	// +optional
	AllowCredentials bool `json:"allowCredentials,omitempty"`
}
