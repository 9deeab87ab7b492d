package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// BanSettings opens the list of an enforcer's banned and blocked addresses, at /v1/bans of its checkEndpoint.
type BanSettings struct {
	// tokenSecretRef names a Secret whose key "token" opens that list, and nothing else.
	// +required
	TokenSecretRef LocalRef `json:"tokenSecretRef"`
}

// Blocks are the networks that get 403 from an enforcer.
type Blocks struct {
	// count is the number of blocks in force. kubectl headgate bans lists them all.
	// +required
	Count int32 `json:"count"`

	// newest has the latest of them first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Newest []Block `json:"newest,omitempty"`
}

// Block answers 403 to a network until it expires.
type Block struct {
	// network is a CIDR.
	// +required
	// +kubebuilder:validation:MaxLength=43
	Network string `json:"network"`

	// since is when the block was made.
	// +required
	Since metav1.Time `json:"since"`

	// until is when it ends.
	// +required
	Until metav1.Time `json:"until"`

	// by is the user who made it, as the plugin stated.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	By string `json:"by,omitempty"`

	// reason is what that user gave with --reason.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
}
