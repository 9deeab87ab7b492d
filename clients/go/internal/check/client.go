// Package check calls an enforcer's check API. The HTTP middleware and the gRPC interceptors
// only translate to and from it.
package check

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/clients/go/internal/transport"
)

const (
	defaultTimeout = time.Second
	logInterval    = 10 * time.Second
	maxAnswerBytes = 1 << 20
)

var targetPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9.-]*$`)

// Config is headgate.Config, which documents the fields.
type Config struct {
	URL        string
	Target     string
	Token      string
	TokenFile  string
	Timeout    time.Duration
	FailClosed bool
	OnError    func(ctx context.Context, err error)
	Transport  http.RoundTripper
}

// Client asks one enforcer about one target.
type Client struct {
	config Config
	calls  *transport.Client
}

// New validates a configuration and fills in its defaults.
func New(config Config) (*Client, error) {
	calls, err := transport.New(transport.Config{
		URL: config.URL, Token: config.Token, TokenFile: config.TokenFile,
		Timeout: cmp.Or(config.Timeout, defaultTimeout), Transport: config.Transport, MaxAnswerBytes: maxAnswerBytes,
	})
	if err != nil {
		return nil, err
	}
	if !targetPattern.MatchString(config.Target) {
		return nil, fmt.Errorf("headgate: Target must be <namespace>/<name>, not %q", config.Target)
	}
	if config.OnError == nil {
		config.OnError = logSparingly()
	}
	return &Client{config, calls}, nil
}

func logSparingly() func(context.Context, error) {
	var next atomic.Int64
	return func(ctx context.Context, err error) {
		now := time.Now()
		if due := next.Load(); now.UnixNano() >= due && next.CompareAndSwap(due, now.Add(logInterval).UnixNano()) {
			slog.WarnContext(ctx, "rate limit call failed", "error", err)
		}
	}
}

func (c *Client) report(ctx context.Context, operation string, err error) {
	c.config.OnError(ctx, fmt.Errorf("headgate: %s %s: %w", operation, c.config.Target, err))
}

// post returns the body of a success.
func (c *Client) post(ctx context.Context, path string, body []byte) ([]byte, error) {
	answer, err := c.calls.Call(ctx, http.MethodPost, path, body)
	if transport.StatusOf(err) == http.StatusForbidden && c.calls.HasToken() {
		return nil, fmt.Errorf("%w: %w", ErrForbidden, err)
	}
	return answer, err
}
