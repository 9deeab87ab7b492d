package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/headgate-dev/headgate/clients/go/internal/transport"
)

// The errors that package headgate exports and documents.
var (
	ErrUnknownTarget = errors.New("no Check policy names this target")
	ErrBadRequest    = errors.New("the request cannot be checked")
	ErrForbidden     = errors.New("the token is not good for this target: a pod's token serves only its own namespace")
)

var (
	errTooLarge  = errors.New("it is too large")
	errBody      = errors.New("its body cannot be read")
	errNoVerdict = errors.New("the answer is not a verdict")
)

// The reasons for a denial other than a limit.
const (
	ReasonRefused     = "Refused"
	ReasonUnavailable = "Unavailable"
)

// Verdict is what to do with a request.
type Verdict struct {
	Allowed bool              `json:"allowed"`
	Headers map[string]string `json:"headers"`

	// These describe a denial.
	Reason     string `json:"reason"`
	Status     int    `json:"status"`
	Body       string `json:"body"`
	LimitName  string `json:"limitName"`
	Message    string `json:"message"`
	RetryAfter int64  `json:"retryAfter"`

	// These are for Wait and Hold.
	DelayMs      int64  `json:"delayMs"`
	Ticket       string `json:"ticket"`
	RenewAfterMs int64  `json:"renewAfterMs"`

	client *Client
}

// Check always gives a verdict: the enforcer's, or else the one that the failure calls for.
func (c *Client) Check(ctx context.Context, request *Request) *Verdict {
	// The call outlasts a client that leaves. Otherwise leaving would be a way to fail open,
	// and would strand the ticket.
	verdict, err := c.ask(context.WithoutCancel(ctx), request)
	if err != nil {
		verdict, err = c.fallBack(err)
		c.report(ctx, "checking", err)
	}
	verdict.client = c
	return verdict
}

func (c *Client) ask(ctx context.Context, request *Request) (*Verdict, error) {
	body, err := request.encode()
	if err != nil {
		return nil, err
	}
	path, offersBody := "/v1/check/"+c.config.Target, request.ReadBody != nil
	if offersBody {
		path += "?body=on-request"
	}
	answer, err := c.post(ctx, path, body)
	if err != nil {
		return nil, err
	}
	var verdict struct {
		Verdict
		Stated      *bool `json:"allowed"` // hides Verdict.Allowed, to tell false from absent
		MaxBodySize int64 `json:"maxBodySize"`
	}
	if err := json.Unmarshal(answer, &verdict); err != nil {
		return nil, fmt.Errorf("%w: %w", errNoVerdict, err)
	}
	if offersBody && verdict.Reason == "BodyNeeded" { // nothing has been charged
		read, err := request.ReadBody(verdict.MaxBodySize)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errBody, err)
		}
		withBody := *request
		withBody.Body, withBody.ReadBody = read, nil
		return c.ask(ctx, &withBody)
	}
	if verdict.Stated == nil || !*verdict.Stated && (verdict.Status < 200 || verdict.Status > 599) {
		return nil, errNoVerdict
	}
	verdict.Allowed = *verdict.Stated
	return &verdict.Verdict, nil
}

// fallBack sorts a failure by who can cause it. One that a client can cause never fails open.
func (c *Client) fallBack(err error) (*Verdict, error) {
	answer := &transport.Error{}
	errors.As(err, &answer)
	switch {
	case answer.Status == http.StatusNotFound && answer.Field == "target":
		return &Verdict{Allowed: true}, ErrUnknownTarget
	case answer.Status == http.StatusRequestEntityTooLarge, errors.Is(err, errTooLarge):
		return denial(ReasonRefused, http.StatusRequestHeaderFieldsTooLarge), fmt.Errorf("%w: %w", ErrBadRequest, err)
	case answer.Status == http.StatusBadRequest, answer.Status == http.StatusUnprocessableEntity, errors.Is(err, errBody):
		return denial(ReasonRefused, http.StatusBadRequest), fmt.Errorf("%w: %w", ErrBadRequest, err)
	case c.config.FailClosed:
		verdict := denial(ReasonUnavailable, http.StatusServiceUnavailable)
		verdict.RetryAfter, verdict.Headers["Retry-After"] = 1, "1"
		return verdict, err
	default:
		return &Verdict{Allowed: true}, err
	}
}

func denial(reason string, status int) *Verdict {
	return &Verdict{
		Reason:  reason,
		Status:  status,
		Headers: map[string]string{"Content-Type": "application/json"},
		Body:    fmt.Sprintf(`{"error":%q}`, http.StatusText(status)),
	}
}

// Wait waits out the verdict's delay. It fails if the client has left, or leaves meanwhile.
func (v *Verdict) Wait(ctx context.Context) error {
	if v.DelayMs > 0 {
		select {
		case <-time.After(time.Duration(v.DelayMs) * time.Millisecond):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
