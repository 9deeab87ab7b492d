package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// BanSettings enables the list of an enforcer's banned and blocked addresses, at /v1/bans of its
// checkEndpoint.
type BanSettings struct {
	// tokenSecretRef names a Secret whose key "token" holds the token for reading
	// that list. The token gives access to nothing else.
	// +required
	TokenSecretRef LocalRef `json:"tokenSecretRef"`
}

// Blocks are the networks that get 403 from an enforcer.
type Blocks struct {
	// count is the number of blocks in force. kubectl headgate bans lists them
	// all.
	// +required
	Count int32 `json:"count"`

	// newest lists the most recent blocks, newest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Newest []Block `json:"newest,omitempty"`
}

// Block answers 403 to a network until it expires.
type Block struct {
	// network is the blocked network, as a CIDR.
	// +required
	// +kubebuilder:validation:MaxLength=43
	Network string `json:"network"`

	// since is when the block was made.
	// +required
	Since metav1.Time `json:"since"`

	// until is when the block ends.
	// +required
	Until metav1.Time `json:"until"`

	// by is the user who made the block, as reported by the kubectl plugin.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	By string `json:"by,omitempty"`

	// reason is the text that the user gave with --reason.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
}
