package headgateusage

import (
	"context"
	"encoding/json"
	"net/http"
)

// Grant adds to a key's allowance in the present period of a FixedWindow.
type Grant struct {
	// ID names the grant within the policy, such as by an order's number. Required.
	ID string `json:"id"`
	// Key and Tier are as in a Query.
	Key  string `json:"key"`
	Tier string `json:"tier,omitempty"`
	// Limit is the limit's name. It is needed if more than one FixedWindow can have the key.
	Limit string `json:"limit,omitempty"`
	// Amount is in the limit's unit. Money is in millionths.
	Amount int64 `json:"amount"`
}

// GrantResult is what came of a grant.
type GrantResult struct {
	// Repeated says that the grant had been made before, so that this call added nothing.
	Repeated bool
	// Quota is the limit as it stands now.
	Quota Quota
}

// Grant makes a grant once for its ID, so after any error it is safe to send again. The same ID with
// another key, limit or amount gets an Error with status 409.
func (c *Client) Grant(ctx context.Context, grant Grant) (GrantResult, error) {
	body, _ := json.Marshal(grant) // it holds only strings and a number
	var got struct {
		Repeated bool `json:"repeated"`
		quotas
	}
	if err := c.call(ctx, http.MethodPost, "/v1/grants/"+c.policy, body, &got); err != nil {
		return GrantResult{}, err
	}
	return GrantResult{got.Repeated, got.Limits[0]}, nil
}
