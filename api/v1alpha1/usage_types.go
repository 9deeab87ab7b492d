package v1alpha1

// UsageAPI holds the tokens of the usage API, which is served at the enforcer's checkEndpoint.
//
// +kubebuilder:validation:XValidation:rule="has(self.readTokenSecretRef) || has(self.grantTokenSecretRef)",message="the API is off without a token: set readTokenSecretRef, grantTokenSecretRef or both"
type UsageAPI struct {
	// readTokenSecretRef names a Secret whose key "token" opens /v1/usage and /v1/history.
	// +optional
	ReadTokenSecretRef *LocalRef `json:"readTokenSecretRef,omitempty"`

	// grantTokenSecretRef names a Secret whose key "token" opens /v1/grants.
	// +optional
	GrantTokenSecretRef *LocalRef `json:"grantTokenSecretRef,omitempty"`
}

// Notifications says where events go. Each is a CloudEvent, signed as Standard Webhooks describes.
type Notifications struct {
	// url gets each event by POST, until it answers with a 2xx status or three days have passed.
	// Redirects are not followed. Degraded reports a receiver that is down or slow.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')",message="must be a URL that starts with https:// or http://, without a user, a password or spaces"
	URL string `json:"url"`

	// signingSecretRef names a Secret whose key "secret" signs the events. It holds whsec_ and at least
	// 24 bytes in base64. With one on each of several lines, events are signed with all of them.
	// +required
	SigningSecretRef LocalRef `json:"signingSecretRef"`
}
