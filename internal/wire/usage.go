package wire

import (
	"strings"
	"time"
)

// The usage API, on HTTPPort. Each path goes on with "<namespace>/<policy>", where the namespace of a
// cluster policy is ClusterNamespace. docs/openapi.yaml describes them.
const (
	UsagePrefix   = "/v1/usage/"
	HistoryPrefix = "/v1/history/"
	GrantsPrefix  = "/v1/grants/"

	ClusterNamespace = "-"
)

// PolicyPath spells the ID of a policy as those paths do.
func PolicyPath(id string) string {
	if strings.HasPrefix(id, "/") {
		return ClusterNamespace + id
	}
	return id
}

// Quotas is what a key has left, as the usage API and a policy's QuotaPath answer.
type Quotas struct {
	Limits []Quota `json:"limits"`
}

// Quota is one key's allowance in one limit. Money is in millionths, and also in Balance.
type Quota struct {
	Name string `json:"name"`
	// Unit is empty for requests.
	Unit Unit `json:"unit,omitempty"`
	// Unlimited says that the key's tier is free from the limit. There is then no Allowance.
	Unlimited bool `json:"unlimited,omitempty"`
	*Allowance
}

// Allowance adds up: Used and Remaining come to Limit and Granted, unless the key is overdrawn or banned.
type Allowance struct {
	Limit     int64 `json:"limit"`
	Used      int64 `json:"used"`
	Granted   int64 `json:"granted"`
	Remaining int64 `json:"remaining"`
	Balance
	// ResetAt is when the calendar period ends, or else when the whole allowance is back.
	ResetAt     time.Time `json:"resetAt,omitzero"`
	BannedUntil time.Time `json:"bannedUntil,omitzero"`
}

// HistoryRequest asks for a page of a policy's history.
type HistoryRequest struct {
	// Policy is "<namespace>/<name>".
	Policy string `json:"policy"`
	// From and To are dates, such as 2026-11-01. Both are included.
	From string `json:"from"`
	To   string `json:"to"`
	// Limit narrows the rows to one limit, and Key, which is as in a KeyRequest, to one key.
	Limit string   `json:"limit,omitempty"`
	Key   []string `json:"key,omitempty"`
	// Next is that of the page before.
	Next string `json:"next,omitempty"`
}

// HistoryPage has rows in the order of limit, month, key and day. It may have none, and yet a Next.
type HistoryPage struct {
	Rows []HistoryRow `json:"rows"`
	// Next is empty on the last page.
	Next string `json:"next,omitempty"`
}

// HistoryRow is one key's use of one limit on one day.
type HistoryRow struct {
	Day string `json:"day"`
	// Key is the key as status shows it, and Limit the limit's name.
	Key      string `json:"key"`
	Limit    string `json:"limit"`
	Requests int64  `json:"requests"`
	Cost     int64  `json:"cost"`
	Denied   int64  `json:"denied"`
	// Unit is that of Cost, and empty for requests. Spent is Cost as a decimal, if that is Money.
	Unit  Unit   `json:"unit,omitempty"`
	Spent string `json:"spent,omitempty"`
}

// MaxGrantID is the length of the longest ID of a grant.
const MaxGrantID = 128

// GrantRequest adds to a key's allowance in the present period of a FixedWindow, once for each ID.
// Its Limit may be empty if only one such limit can have the key.
type GrantRequest struct {
	KeyRequest
	ID string `json:"id"`
	// Amount is a whole number or, for a budget, a decimal amount of money.
	Amount string `json:"amount"`
}

// GrantResponse is the key's state after a grant.
type GrantResponse struct {
	KeyResponse
	// Repeated says that the grant had been made before, so that nothing was added.
	Repeated bool `json:"repeated"`
}
