package enforcer

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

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
	// Refused: the request lacks a key (403) or a known API key (401), or repeats one (400).
	Refused
	// Unavailable: the enforcer is overloaded, or the store is away and a limit says Deny (503).
	Unavailable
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
	// Window is zero for Concurrency, and the usual length of the period for a calendar.
	Window time.Duration
	// Reset is the time until the whole allowance is back.
	Reset time.Duration
	// RetryAfter is zero unless the request is denied and waiting helps.
	RetryAfter time.Duration
	Delay      time.Duration
	// Hold is set when a limit needs the request's outcome.
	Hold *Hold

	at time.Time
	// policy is the one that denied the request or owns LimitName.
	policy *policy
	// queued is the policy in whose LeakyBucket the request waits.
	queued *policy
	// counted is set when the figures above come from a counter.
	counted bool
	message string
}

// Header is a response header.
type Header struct{ Name, Value string }

// Passes reports whether the request goes on.
func (d *Decision) Passes() bool { return d.Verdict <= UnknownTarget }

// RetryAfterSeconds rounds up, so that a client that waits as told gets through.
func (d *Decision) RetryAfterSeconds() int64 { return ceilSeconds(d.RetryAfter) }

func ceilSeconds(span time.Duration) int64 { return int64((span + time.Second - 1) / time.Second) }

var periodLengths = map[wire.Period]time.Duration{
	wire.Day: 24 * time.Hour, wire.Week: 7 * 24 * time.Hour, wire.Month: 30 * 24 * time.Hour, wire.Year: 365 * 24 * time.Hour,
}

func (d *Decision) describe(s *step, charge *store.Charge, result *store.Result) {
	d.policy, d.counted = s.limit.policy, true
	d.LimitName, d.Limit, d.Window = s.limit.Name, charge.Rule.Limit, charge.Rule.Window
	d.Remaining, d.Reset = result.Remaining, result.Reset
	if result.Fallback.Action == wire.OnErrorLocal {
		d.Limit = result.Fallback.Limit
	}
	if charge.Rule.Period != "" {
		d.Window = periodLengths[charge.Rule.Period]
	}
}

func (d *Decision) refuse(r *refusal) {
	d.Verdict, d.Status, d.policy, d.message = Refused, r.status, r.policy, r.message
	if r.limit != nil {
		d.LimitName = r.limit.Name
	}
}

func (d *Decision) unavailable(l *limit, message string) {
	d.Verdict, d.Status, d.RetryAfter, d.message = Unavailable, http.StatusServiceUnavailable, time.Second, message
	if l != nil {
		d.policy, d.LimitName = l.policy, l.Name
	}
}

// AppendHeaders appends Retry-After and the rate limit headers of the policy's style.
func (d *Decision) AppendHeaders(headers []Header) []Header {
	if d.RetryAfter > 0 {
		headers = append(headers, Header{"Retry-After", strconv.FormatInt(d.RetryAfterSeconds(), 10)})
	}
	if !d.counted {
		return headers
	}
	switch d.policy.Response.Headers {
	case wire.HeadersXRateLimit:
		return d.appendXRateLimit(headers)
	case wire.HeadersIETFDraft11:
		return d.appendIETF(headers, ";r=", ";t=")
	case wire.HeadersIETFDraft12:
		return d.appendIETF(headers, ";a=", ";w=")
	}
	return headers
}

func (d *Decision) appendXRateLimit(headers []Header) []Header {
	// The three values share one allocation.
	var buffer [64]byte
	digits := strconv.AppendInt(buffer[:0], d.Limit, 10)
	limitEnd := len(digits)
	digits = strconv.AppendInt(digits, d.Remaining, 10)
	remainingEnd := len(digits)
	values := string(strconv.AppendInt(digits, d.at.Add(d.Reset+time.Second-1).Unix(), 10))
	return append(headers,
		Header{"X-RateLimit-Limit", values[:limitEnd]},
		Header{"X-RateLimit-Remaining", values[limitEnd:remainingEnd]},
		Header{"X-RateLimit-Reset", values[remainingEnd:]})
}

// appendIETF writes the two structured fields, whose drafts differ in two parameter names.
func (d *Decision) appendIETF(headers []Header, remaining, window string) []Header {
	name := strconv.QuoteToASCII(d.LimitName)
	quota := name + ";q=" + strconv.FormatInt(d.Limit, 10)
	state := name + remaining + strconv.FormatInt(d.Remaining, 10)
	if d.Window == 0 {
		return append(headers, Header{"RateLimit-Policy", quota + `;qu="concurrent-requests"`}, Header{"RateLimit", state})
	}
	if d.Window%time.Second == 0 { // the field cannot state a fraction
		quota += ";w=" + strconv.FormatInt(ceilSeconds(d.Window), 10)
	}
	// On a denial the two must agree: the drafts ask that Retry-After not end before this window.
	state += window + strconv.FormatInt(ceilSeconds(cmp.Or(d.RetryAfter, d.Reset)), 10)
	return append(headers, Header{"RateLimit-Policy", quota}, Header{"RateLimit", state})
}

// Message says in a few words why the request is denied.
func (d *Decision) Message() string {
	if d.message != "" {
		return d.message
	}
	return "rate limit " + strconv.Quote(d.LimitName) + " exceeded"
}

// Body returns the body of a denial.
func (d *Decision) Body() (contentType, body string) {
	if d.Verdict == Limited && d.policy.Response.Body != "" {
		return cmp.Or(d.policy.Response.ContentType, "application/json"), d.policy.Response.Body
	}
	title := http.StatusText(d.Status)
	if d.Verdict == Limited {
		title = http.StatusText(http.StatusTooManyRequests)
	}
	// Denials are most of the traffic during an attack, so this avoids reflection.
	var buffer [128]byte
	text := append(append(append(buffer[:0], `{"error":"`...), title...), '"')
	if d.RetryAfter > 0 {
		text = strconv.AppendInt(append(text, `,"retryAfter":`...), d.RetryAfterSeconds(), 10)
	}
	if d.LimitName != "" {
		text = append(append(text, `,"limitName":`...), d.policy.jsonNames[d.LimitName]...)
	}
	if d.message != "" {
		text = append(append(text, `,"message":`...), jsonString(d.message)...)
	}
	return "application/json", string(append(text, '}'))
}

func jsonString(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
