// Package check calls an enforcer's check API. The HTTP middleware and the gRPC interceptors
// only translate to and from it.
package check

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
)

const (
	defaultTimeout = time.Second
	logInterval    = 10 * time.Second
	maxAnswerBytes = 1 << 20
)

var (
	targetPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9.-]*$`)
	tokenPattern  = regexp.MustCompile(`^[ -~]*$`)
)

// Config is headgate.Config, which documents the fields.
type Config struct {
	URL        string
	Target     string
	Token      string
	Timeout    time.Duration
	FailClosed bool
	OnError    func(ctx context.Context, err error)
	Transport  http.RoundTripper
}

// Client asks one enforcer about one target.
type Client struct {
	config Config
}

// New validates a configuration and fills in its defaults.
func New(config Config) (*Client, error) {
	config.URL = strings.TrimRight(strings.TrimSpace(config.URL), "/")
	config.Token = strings.TrimSpace(config.Token) // a token read from a file ends in a newline
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("headgate: %w", err)
	}
	if config.Timeout == 0 {
		config.Timeout = defaultTimeout
	}
	if config.OnError == nil {
		config.OnError = logSparingly()
	}
	if config.Transport == nil {
		config.Transport = &http.Transport{
			DialContext:         (&net.Dialer{Timeout: config.Timeout}).DialContext,
			TLSHandshakeTimeout: config.Timeout,
			MaxIdleConnsPerHost: 256,
			// Shorter than the enforcer's, or a check could be sent as it closes the connection.
			IdleConnTimeout: 30 * time.Second,
		}
	}
	return &Client{config: config}, nil
}

func (c Config) validate() error {
	address, err := url.Parse(c.URL)
	switch {
	case err != nil, address.Scheme != "http" && address.Scheme != "https", address.Host == "",
		address.User != nil, strings.ContainsAny(c.URL, "?#"):
		return errors.New("URL must look like http://headgate-default:8080")
	case !targetPattern.MatchString(c.Target):
		return fmt.Errorf("Target must be <namespace>/<name>, not %q", c.Target) //nolint:staticcheck // names the field
	case !tokenPattern.MatchString(c.Token):
		return errors.New("Token must be one line of ASCII") //nolint:staticcheck // names the field
	case c.Timeout < 0:
		return errors.New("Timeout must not be negative") //nolint:staticcheck // names the field
	}
	return nil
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

// apiError is an answer other than a success.
type apiError struct {
	status  int
	Message string `json:"error"`
	Field   string `json:"field"`
}

func (e *apiError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the enforcer answered %d %s", e.status, e.Message))
}

// post makes one call, and returns the body of a success. It never repeats a call, which could
// charge twice, and follows no redirect, which would take the request's credentials elsewhere.
func (c *Client) post(ctx context.Context, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	response, err := c.config.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode/100 != 2 {
		failure := &apiError{status: response.StatusCode}
		_ = json.Unmarshal(answer, failure) // a proxy in between answers in its own format
		return nil, failure
	}
	return answer, err
}
