package v1alpha1

// UsageAPI holds the tokens of the usage API, which is served at the enforcer's checkEndpoint.
//
// +kubebuilder:validation:XValidation:rule="has(self.readTokenSecretRef) || has(self.grantTokenSecretRef)",message="the API is off without a token: set readTokenSecretRef, grantTokenSecretRef or both"
type UsageAPI struct {
	// readTokenSecretRef names a Secret whose key "token" holds the token for
	// /v1/usage and /v1/history. If it is not set, those routes are off.
	// +optional
	ReadTokenSecretRef *LocalRef `json:"readTokenSecretRef,omitempty"`

	// grantTokenSecretRef names a Secret whose key "token" holds the token for
	// /v1/grants. If it is not set, that route is off.
	// +optional
	GrantTokenSecretRef *LocalRef `json:"grantTokenSecretRef,omitempty"`
}

// Notifications says where events go. Each is a CloudEvent, signed as Standard Webhooks describes.
type Notifications struct {
	// url is where the enforcer sends each event, by POST. It retries until it
	// gets a 2xx status, for up to three days. Redirects are not followed. The
	// Degraded condition reports a receiver that is down or slow.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')",message="must be a URL that starts with https:// or http://, without a user, a password or spaces"
	URL string `json:"url"`

	// signingSecretRef names a Secret whose key "secret" holds the secret that
	// signs the events. The value is whsec_ followed by at least 24 bytes in
	// base64. To rotate it, put several secrets on separate lines. Events are then
	// signed with all of them.
	// +required
	SigningSecretRef LocalRef `json:"signingSecretRef"`
}
