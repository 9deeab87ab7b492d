package headgateusage

import (
	"context"
	"net/url"
	"time"
)

// Query names the key whose usage is wanted.
type Query struct {
	// Key is as status shows it, such as a consumer's name, and never a credential. Required.
	Key string
	// Limit narrows the answer to the limit of that name.
	Limit string
	// Tier picks the figures. Empty means the consumer's own tier, or none.
	Tier string
}

// Quota is one key's allowance in one limit. Used and Remaining come to Limit and Granted, unless
// the key is overdrawn or banned.
type Quota struct {
	// Name is the limit's.
	Name string `json:"name"`
	// Unit is empty for requests, or else Tokens, InputTokens, OutputTokens or Money. Money is in millionths.
	Unit string `json:"unit,omitempty"`
	// Unlimited says that the key's tier is free from the limit. The fields below are then zero.
	Unlimited bool  `json:"unlimited,omitempty"`
	Limit     int64 `json:"limit"`
	Used      int64 `json:"used"`
	Granted   int64 `json:"granted"`
	Remaining int64 `json:"remaining"`
	// Budget is Limit and Granted together as a decimal, for Money. RemainingBudget is negative for an overdraft.
	Budget          string `json:"budget,omitempty"`
	RemainingBudget string `json:"remainingBudget,omitempty"`
	// ResetAt is when the calendar period ends, or else when the whole allowance is back. It is zero
	// if there is nothing to wait for.
	ResetAt time.Time `json:"resetAt,omitzero"`
	// BannedUntil is zero unless the key is banned.
	BannedUntil time.Time `json:"bannedUntil,omitzero"`
}

type quotas struct {
	Limits []Quota `json:"limits"`
}

func (q *quotas) complete() bool { return len(q.Limits) > 0 }

// Usage returns what a key has left of each limit that can have it. It charges nothing.
func (c *Client) Usage(ctx context.Context, query Query) ([]Quota, error) {
	values := url.Values{"key": {query.Key}}
	narrow(values, "limit", query.Limit)
	narrow(values, "tier", query.Tier)
	var got quotas
	if err := c.get(ctx, "usage", values, &got); err != nil {
		return nil, err
	}
	return got.Limits, nil
}
