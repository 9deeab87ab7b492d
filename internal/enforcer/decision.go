package enforcer

import (
	"net/http"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/llm"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/plain"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Verdict is the kind of answer that a request gets.
type Verdict uint8

// The verdicts.
const (
	// Allowed: the request may go on, after Delay.
	Allowed Verdict = iota
	// UnknownTarget: no policy names the target at this door.
	UnknownTarget
	// Limited: a limit denies the request.
	Limited
	// Refused: the request lacks a key (403) or a known API key (401), or repeats one (400). Or else its body
	// cannot be read (400, 413), or its model cannot be priced (403), or it asks for its quota too often (429).
	// A client whose address is blocked gets this too (403).
	Refused
	// Unavailable: the enforcer is overloaded, or the store is away and a limit says Deny (503).
	Unavailable
	// Answered: the request is for a quotaPath, and gets Answer in place of the upstream's response.
	Answered
	// NeedsBody: nothing has been charged. The door is to read the body as WantsBody says, and ask again.
	// Only a request whose body is Unread gets this.
	NeedsBody
)

// Decision is the answer to a Request.
type Decision struct {
	Verdict Verdict
	// Status is the HTTP status of a denial, and else 200.
	Status int
	// LimitName is the limit that denied the request, or that has the least room left. It is
	// empty if no limit was asked. Limit, Remaining, Window and Reset describe it.
	LimitName string
	Limit     int64
	Remaining int64
	Unit      wire.Unit
	// Window is zero for Concurrency, and the usual length of the period for a calendar.
	Window time.Duration
	// Reset is the time until the whole allowance is back. For a denial that a refund may lift at any
	// moment, it is RetryAfter.
	Reset time.Duration
	// RetryAfter is zero unless the request is denied and waiting helps.
	RetryAfter time.Duration
	Delay      time.Duration
	// Holds are the charges that wait for the request's outcome. Package outcome follows them.
	Holds []Hold
	// Message says why the request is denied, unless it simply exceeds the limit.
	Message string
	// Answer is JSON. AllowHeaders is for a preflight that is Answered.
	Answer, AllowHeaders string
	// Response is that of the limit's policy. It is nil unless a counter gave the figures above, at At.
	Response *wire.Response
	At       time.Time
	// CORS says which page may read the answer.
	CORS rules.CORS
	// WantsBody is as in rules.Plan.
	WantsBody int64
	// Edited, if set, is the body to send on in place of the request's own. It has no Content-Encoding.
	Edited []byte
	// HidesUsage says that the response's usage event is for the limits alone, and not for the client.
	HidesUsage bool
	// Provider, if set, is the model API in whose words a denial is to be written.
	Provider *llm.Provider

	// policy denied the request or owns LimitName.
	policy *rules.Policy
	// queues are the policies in whose LeakyBuckets it waits.
	queues   []string
	readings readings
}

// Hold is a charge of an admitted request that its outcome may change.
type Hold struct {
	// All but the Settlement are as in rules.Step.
	Limit    *rules.Limit
	Tier     string
	Consumer *wire.Consumer
	Call     *llm.Call
	Request  *match.View
	store.Settlement
}

// Admitted reports whether the request goes on.
func (d *Decision) Admitted() bool { return d.Verdict <= UnknownTarget }

// Overloaded is the answer to a request for which the enforcer has no room.
func Overloaded() Decision {
	return Decision{Verdict: Unavailable, Status: http.StatusServiceUnavailable, RetryAfter: time.Second, Message: plain.Overloaded}
}

func (d *Decision) unavailable(l *rules.Limit, message string) {
	*d = Overloaded()
	d.policy, d.LimitName, d.Message = l.Policy, l.Name, message
}
