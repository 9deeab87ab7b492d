package wire

import "time"

// The admin door, on loopback. The first three take a KeyRequest by POST, as application/json,
// and answer with a KeyResponse, or with a 4xx or 503 and {"error": "..."}. GET ReportPath
// serves the Report there too, without a token.
const (
	InspectPath = "/v1/inspect"
	ResetPath   = "/v1/reset"
	AllowPath   = "/v1/allow"
)

// These two work in the same way. The first takes a HistoryRequest and answers with a HistoryPage.
// The second takes a GrantRequest and answers with a GrantResponse, or with 409 if its ID was used for another grant.
const (
	HistoryPath = "/v1/history"
	GrantPath   = "/v1/grant"
)

// MaxPass is the longest that a key can be let through.
const MaxPass = 7 * 24 * time.Hour

// KeyRequest names one key of a policy.
type KeyRequest struct {
	// Policy is "<namespace>/<name>".
	Policy string `json:"policy"`
	// Limit narrows the request to one limit. Empty means each limit that can have such a key.
	Limit string `json:"limit,omitempty"`
	// Key has a raw or displayed value for each part, or one string as status shows it.
	// It is empty for a shared counter.
	Key []string `json:"key,omitempty"`
	// Tier picks the figures to inspect against. A consumer's own tier is the default.
	Tier string `json:"tier,omitempty"`
	// ForMs is how long AllowPath lets the key through. Zero ends its pass.
	ForMs int64 `json:"forMs,omitempty"`
	// Signature is kept with a pass. An enforcer of a release without blocks refuses a request that has one.
	Signature
}

// KeyResponse is the key's state in each limit, after the request took effect.
type KeyResponse struct {
	Limits []KeyState `json:"limits"`
	// NotCovered lists the other limits that are in force, unless the request named one.
	NotCovered []OtherLimit `json:"notCovered,omitempty"`
	// WasUnused says that a reset found the whole allowance and no ban, as it does for a mistyped key.
	WasUnused bool `json:"wasUnused,omitempty"`
}

// OtherLimit is a limit that cannot have the key of a request.
type OtherLimit struct {
	Name string `json:"name"`
	// Key names each part of its own key, such as "Header X-User". It is empty for a shared counter.
	Key []string `json:"key,omitempty"`
}

// KeyState is one counter.
type KeyState struct {
	Name      string    `json:"name"`
	Algorithm Algorithm `json:"algorithm"`
	// Key is the key as status shows it.
	Key       string `json:"key"`
	Tier      string `json:"tier,omitempty"`
	Unlimited bool   `json:"unlimited,omitempty"`
	// Limit includes Granted, which is what grants have added in this period.
	Limit     int64 `json:"limit"`
	Granted   int64 `json:"granted,omitempty"`
	Remaining int64 `json:"remaining"`
	// Overdraft is how far costs that came with responses have taken the key beyond Limit.
	Overdraft int64 `json:"overdraft,omitempty"`
	Balance
	// ResetAt is when the whole allowance is back.
	ResetAt      time.Time `json:"resetAt,omitzero"`
	BannedUntil  time.Time `json:"bannedUntil,omitzero"`
	AllowedUntil time.Time `json:"allowedUntil,omitzero"`
}
