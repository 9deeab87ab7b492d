// Package headgateusage calls an enforcer's usage API, through which a seller's backend reads what
// keys have used, and grants them more.
//
//	client, err := headgateusage.New(headgateusage.Config{URL: "http://headgate-default:8080", Policy: "shop/orders", Token: token})
//	if err != nil {
//		return err
//	}
//	quotas, err := client.Usage(ctx, headgateusage.Query{Key: "acme"})
package headgateusage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/headgate-dev/headgate/clients/go/internal/transport"
)

const (
	defaultTimeout = 30 * time.Second
	// maxAnswerBytes is several times the largest page of history.
	maxAnswerBytes = 32 << 20
)

var policyPattern = regexp.MustCompile(`^(-|[a-z0-9][a-z0-9-]*)/[a-z0-9][a-z0-9.-]*$`)

// Config says which enforcer to call, and about which policy.
type Config struct {
	// URL is the enforcer's HTTP address, such as "http://headgate-default.shop:8080". Required.
	URL string
	// Policy is the policy's "<namespace>/<name>", or "-/<name>" for a cluster policy. Required.
	Policy string
	// Token is the enforcer's read token for Usage and History, or its grant token for Grant.
	Token string
	// TokenFile holds the token instead. It is read again every ten seconds and after a 401. While
	// it cannot be read, the last good token is sent.
	TokenFile string
	// Timeout bounds each call, and so each page of history. Zero means 30 seconds.
	Timeout time.Duration
	// Transport carries the calls. The default keeps connections open and uses no proxy.
	Transport http.RoundTripper
}

// Client calls one enforcer about one policy. It is safe for concurrent use.
type Client struct {
	policy string
	calls  *transport.Client
}

// New returns a Client, or an error that names the field at fault. It reads TokenFile, and calls nothing.
func New(config Config) (*Client, error) {
	calls, err := transport.New(transport.Config{
		URL: config.URL, Token: config.Token, TokenFile: config.TokenFile,
		Timeout: cmp.Or(config.Timeout, defaultTimeout), Transport: config.Transport, MaxAnswerBytes: maxAnswerBytes,
	})
	switch {
	case err != nil:
		return nil, err
	case !policyPattern.MatchString(config.Policy):
		return nil, fmt.Errorf("headgate: Policy must be <namespace>/<name>, not %q", config.Policy)
	case !calls.HasToken():
		return nil, errors.New("headgate: set Token or TokenFile, as the usage API takes no call without one")
	}
	return &Client{config.Policy, calls}, nil
}

// Error is an answer other than a success. A call that got no answer fails with another error.
type Error struct {
	// Status is the HTTP status. After 429 or 503, the same call may be sent again.
	Status int
	// Field names what is at fault as the API spells it, such as "key" or "amount". It may be empty.
	Field string

	cause error
}

func (e *Error) Error() string { return fmt.Sprint(e.cause) }

// An answer is complete if it has its list. That is checked, so that no other JSON passes for a key without use.
type answer interface{ complete() bool }

func (c *Client) get(ctx context.Context, route string, query url.Values, into answer) error {
	return c.call(ctx, http.MethodGet, "/v1/"+route+"/"+c.policy+"?"+query.Encode(), nil, into)
}

func (c *Client) call(ctx context.Context, method, path string, body []byte, into answer) error {
	data, err := c.calls.Call(ctx, method, path, body)
	if err == nil && (json.Unmarshal(data, into) != nil || !into.complete()) {
		err = errors.New("the answer is not the usage API's")
	}
	if err == nil {
		return nil
	}
	err = fmt.Errorf("headgate: calling the usage API for %s: %w", c.policy, err)
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return &Error{refusal.Status, refusal.Field, err}
	}
	return err
}

// narrow adds a parameter, unless it is empty.
func narrow(query url.Values, name, value string) {
	if value != "" {
		query.Set(name, value)
	}
}
