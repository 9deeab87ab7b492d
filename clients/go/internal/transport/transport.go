// Package transport carries calls to an enforcer, with a token, for the check API and the usage API.
package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

var tokenPattern = regexp.MustCompile(`^[ -~]*$`)

// Config has the fields that headgate.Config documents. Timeout has no default here.
type Config struct {
	URL, Token, TokenFile string
	Timeout               time.Duration
	Transport             http.RoundTripper
	// MaxAnswerBytes is where an answer is cut off.
	MaxAnswerBytes int64
}

// Client calls one enforcer.
type Client struct {
	config Config
	token  *token
}

// New validates a configuration and fills in its defaults.
func New(config Config) (*Client, error) {
	config.URL = strings.TrimRight(strings.TrimSpace(config.URL), "/")
	config.Token = strings.TrimSpace(config.Token) // a token read from a file ends in a newline
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("headgate: %w", err)
	}
	token, err := newToken(config)
	if err != nil {
		return nil, fmt.Errorf("headgate: TokenFile: %w", err)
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
	return &Client{config: config, token: token}, nil
}

func (c Config) validate() error {
	address, err := url.Parse(c.URL)
	switch {
	case err != nil, address.Scheme != "http" && address.Scheme != "https", address.Host == "",
		address.User != nil, strings.ContainsAny(c.URL, "?#"):
		return errors.New("URL must look like http://headgate-default:8080")
	case !tokenPattern.MatchString(c.Token):
		return errors.New("Token must be one line of ASCII") //nolint:staticcheck // names the field
	case c.Token != "" && c.TokenFile != "":
		return errors.New("set Token or TokenFile, not both")
	case c.Timeout < 0:
		return errors.New("Timeout must not be negative") //nolint:staticcheck // names the field
	}
	return nil
}

// HasToken reports whether calls carry one.
func (c *Client) HasToken() bool { return c.token.current() != "" }

// Error is an answer other than a success.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	Field   string `json:"field"`
}

func (e *Error) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the enforcer answered %d %s", e.Status, e.Message))
}

// Call returns the body of a success. Repeating a call could charge twice, so it does that only
// with a new token after a 401, which charges nothing.
func (c *Client) Call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	// A large body takes longer, and must not be a way to fail open.
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout+time.Duration(len(body)>>20)*time.Second/4)
	defer cancel()
	token := c.token.current()
	answer, err := c.exchange(ctx, method, path, token, body)
	if StatusOf(err) == http.StatusUnauthorized {
		fresh, unread := c.token.reread()
		if unread != nil {
			return nil, fmt.Errorf("%w, and there is no newer token: %w", err, unread)
		}
		if fresh != token {
			answer, err = c.exchange(ctx, method, path, fresh, body)
		}
	}
	return answer, err
}

// StatusOf returns zero unless err is an answer.
func StatusOf(err error) int {
	if answer, ok := errors.AsType[*Error](err); ok {
		return answer.Status
	}
	return 0
}

// exchange makes one call. It follows no redirect, which would take the request's credentials elsewhere.
func (c *Client) exchange(ctx context.Context, method, path, token string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.config.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.config.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, c.config.MaxAnswerBytes))
	if response.StatusCode/100 != 2 {
		failure := &Error{Status: response.StatusCode}
		_ = json.Unmarshal(answer, failure) // a proxy in between answers in its own format
		return nil, failure
	}
	return answer, err
}
