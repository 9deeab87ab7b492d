// Package reply writes a decision as HTTP or gRPC, in the same way for every door.
package reply

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Header is a response header.
type Header struct{ Name, Value string }

// Seconds rounds a wait up, so that a client that waits as told gets through.
func Seconds(wait time.Duration) int64 { return int64((wait + time.Second - 1) / time.Second) }

func digits(number int64) string { return strconv.FormatInt(number, 10) }

// AppendHeaders appends Retry-After and the rate limit headers of the policy's style.
func AppendHeaders(headers []Header, d *enforcer.Decision) []Header {
	if d.RetryAfter > 0 {
		headers = append(headers, Header{"Retry-After", digits(Seconds(d.RetryAfter))})
	}
	if d.Response == nil {
		return headers
	}
	switch d.Response.Headers {
	case wire.HeadersXRateLimit:
		return append(headers, Header{"X-RateLimit-Limit", digits(d.Limit)}, Header{"X-RateLimit-Remaining", digits(d.Remaining)},
			Header{"X-RateLimit-Reset", digits(d.At.Add(d.Reset + time.Second - 1).Unix())})
	case wire.HeadersIETFDraft11:
		return appendIETF(headers, d, ";r=", ";t=")
	case wire.HeadersIETFDraft12:
		return appendIETF(headers, d, ";a=", ";w=")
	}
	return headers
}

// appendIETF writes the two structured fields, whose drafts differ in two parameter names.
func appendIETF(headers []Header, d *enforcer.Decision, remaining, window string) []Header {
	name := strconv.QuoteToASCII(d.LimitName)
	quota, state := name+";q="+digits(d.Limit), name+remaining+digits(d.Remaining)
	if d.Window == 0 {
		return append(headers, Header{"RateLimit-Policy", quota + `;qu="concurrent-requests"`}, Header{"RateLimit", state})
	}
	if d.Window%time.Second == 0 { // the field cannot state a fraction
		quota += ";w=" + digits(Seconds(d.Window))
	}
	// On a denial the two must agree: the drafts ask that Retry-After not end before this window.
	state += window + digits(Seconds(cmp.Or(d.RetryAfter, d.Reset)))
	return append(headers, Header{"RateLimit-Policy", quota}, Header{"RateLimit", state})
}

// Body returns the body of a denial.
func Body(d *enforcer.Decision) (contentType, body string) {
	status := d.Status
	if d.Verdict == enforcer.Limited {
		if status = http.StatusTooManyRequests; d.Response.Body != "" {
			return cmp.Or(d.Response.ContentType, "application/json"), d.Response.Body
		}
		// In an attack this is most of the traffic. BenchmarkBody shows what encoding it would cost.
		if d.Message == "" && d.RetryAfter > 0 && !strings.ContainsFunc(d.LimitName, needsEscape) {
			return "application/json", `{"error":"Too Many Requests","retryAfter":` + digits(Seconds(d.RetryAfter)) + `,"limitName":"` + d.LimitName + `"}`
		}
	}
	text, _ := json.Marshal(struct { // strings and numbers always encode
		Error      string `json:"error"`
		RetryAfter int64  `json:"retryAfter,omitempty"`
		LimitName  string `json:"limitName,omitempty"`
		Message    string `json:"message,omitempty"`
	}{http.StatusText(status), Seconds(d.RetryAfter), d.LimitName, d.Message})
	return "application/json", string(text)
}

func needsEscape(char rune) bool {
	return char < '-' || char > 'z' || char == '\\' || char == '<' || char == '>'
}

// WriteJSON answers a call to one of the enforcer's own APIs.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the caller has left
}

// WriteError says why such a call was not carried out.
func WriteError(w http.ResponseWriter, status int, message string) {
	WriteJSON(w, status, map[string]string{"error": message})
}
