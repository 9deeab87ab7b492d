// Package headgate applies a Headgate RateLimitPolicy inside a net/http server, by asking an
// enforcer's check API about each request. Package headgategrpc does the same for gRPC, and
// package headgateusage calls the usage API.
//
//	limiter, err := headgate.New(headgate.Config{URL: "http://headgate-default:8080", Target: "shop/orders"})
//	if err != nil {
//		return err
//	}
//	return http.ListenAndServe(":8000", limiter.Middleware(headgate.Options{})(mux))
package headgate

import (
	"context"
	"net/http"
	"time"

	"github.com/headgate-dev/headgate/clients/go/internal/check"
)

// Config says which enforcer to ask, and what to do when it does not answer.
type Config struct {
	// URL is the enforcer's HTTP address, such as "http://headgate-default.shop:8080". Required.
	URL string
	// Target is "<namespace>/<name>", as a policy with integration Check names it. Required.
	Target string
	// Token is the enforcer's check token, if it has one.
	Token string
	// TokenFile holds the token instead, such as a projected ServiceAccount token. It is read again
	// every ten seconds and after a 401. While it cannot be read, the last good token is sent.
	TokenFile string
	// Timeout bounds each call to the enforcer. Zero means one second.
	Timeout time.Duration
	// FailClosed answers 503 while the enforcer gives no verdict. By default requests pass.
	FailClosed bool
	// OnError is told of every call that failed, and may be called concurrently. The default
	// logs to slog, at most once in ten seconds.
	OnError func(ctx context.Context, err error)
	// Transport carries the calls. The default keeps connections open and uses no proxy.
	Transport http.RoundTripper
}

// Errors that OnError can look for with errors.Is.
var (
	// ErrUnknownTarget means that no policy names the target. The request passed, even with
	// FailClosed, since deleting a policy must not take a site down.
	ErrUnknownTarget = check.ErrUnknownTarget
	// ErrBadRequest means that a request was too large or too malformed to be checked. It was
	// refused, even without FailClosed, since any client could send one.
	ErrBadRequest = check.ErrBadRequest
	// ErrForbidden means that the token is not good for the target, as when it is that of a pod in
	// another namespace. FailClosed decided about the request.
	ErrForbidden = check.ErrForbidden
)

// Client asks one enforcer about one target. It is safe for concurrent use.
type Client check.Client

// New returns a Client, or an error that names the field at fault. It reads TokenFile, and calls nothing.
func New(config Config) (*Client, error) {
	client, err := check.New(check.Config(config))
	return (*Client)(client), err
}

// SetCost states what the request behind ctx really cost, for limits with a responseCost.
// The last value set before the handler returns is charged. If the client has left by then, a
// value can only raise the charge, and later ones count too. It does nothing where no limit needs
// the cost, and may be called from any goroutine.
func SetCost(ctx context.Context, cost int64) {
	check.SetCost(ctx, cost)
}

// SetLimitCost is SetCost for the one limit of that name, which may also count tokens or, in millionths, money.
func SetLimitCost(ctx context.Context, limit string, cost int64) {
	check.SetLimitCost(ctx, limit, cost)
}

// Usage is the tokens of a call to a language model.
type Usage struct {
	// Model picks the price. In SetUsage it may be empty, for the one that the check named.
	Model string
	// InputTokens includes those that were read from a cache and those that were written to one.
	// OutputTokens includes reasoning.
	InputTokens, CachedInputTokens, CacheWriteTokens, OutputTokens int64
}

// SetUsage states what the request behind ctx has used in all, for limits with a unit or a budget. As with
// SetCost, the last value counts.
func SetUsage(ctx context.Context, usage Usage) {
	check.SetUsage(ctx, check.Usage(usage))
}
