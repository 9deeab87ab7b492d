// Package reply writes a decision as HTTP or gRPC, in the same way for every door.
package reply

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/llm"
	"github.com/headgate-dev/headgate/internal/enforcer/plain"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Header is a response header.
type Header struct{ Name, Value string }

// Seconds rounds a wait up, so that a client that waits as told gets through.
func Seconds(wait time.Duration) int64 { return plain.Seconds(wait) }

func digits(number int64) string { return strconv.FormatInt(number, 10) }

// AppendHeaders appends Retry-After, the rate limit headers of the policy's style, its denialHeaders
// and those for CORS. Each name comes once.
func AppendHeaders(headers []Header, d *enforcer.Decision) []Header {
	first := len(headers)
	if d.RetryAfter > 0 {
		headers = append(headers, Header{"Retry-After", digits(Seconds(d.RetryAfter))})
	}
	headers = appendCORS(appendBalance(headers, d), d)
	for _, h := range denialHeaders(d) {
		if i := index(headers[first:], h.Name); i < 0 {
			headers = append(headers, Header(h))
		} else if headers[first+i].IsList() { // another policy's cors may have named an origin, and a browser refuses two
			headers[first+i].Value += ", " + h.Value
		}
	}
	if d.Provider != nil {
		own, _ := word(d)
		for name, value := range own {
			if index(headers[first:], name) < 0 {
				headers = append(headers, Header{name, value})
			}
		}
	}
	if d.AllowHeaders != "" {
		headers = append(headers, Header{"Access-Control-Allow-Headers", d.AllowHeaders})
	}
	if (d.Verdict == enforcer.Answered || slices.Contains(cachedByDefault, d.Status)) && index(headers[first:], "Cache-Control") < 0 {
		headers = append(headers, Header{"Cache-Control", "no-store"})
	}
	return headers
}

// cachedByDefault are the error statuses that RFC 9110 lets a cache keep, and so serve to other clients.
var cachedByDefault = []int{
	http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone, http.StatusRequestURITooLong, http.StatusNotImplemented,
}

func index(headers []Header, name string) int {
	return slices.IndexFunc(headers, func(h Header) bool { return strings.EqualFold(h.Name, name) })
}

func denialHeaders(d *enforcer.Decision) []wire.Header {
	if d.Verdict != enforcer.Limited {
		return nil
	}
	return d.Response.DenialHeaders
}

func appendBalance(headers []Header, d *enforcer.Decision) []Header {
	if d.Response == nil {
		return headers
	}
	switch d.Response.Headers {
	case wire.HeadersXRateLimit:
		return append(headers, Header{"X-RateLimit-Limit", digits(d.Limit)}, Header{"X-RateLimit-Remaining", digits(d.Remaining)},
			resetHeader(d.At.Add(d.Reset)))
	case wire.HeadersIETFDraft11, wire.HeadersIETFDraft12:
		return appendIETF(headers, d)
	}
	return headers
}

func resetHeader(at time.Time) Header {
	return Header{"X-RateLimit-Reset", digits(at.Add(time.Second - 1).Unix())}
}

// ietfParameters returns the two names in which the drafts differ.
func ietfParameters(response *wire.Response) (remaining, window string) {
	if response.Headers == wire.HeadersIETFDraft11 {
		return ";r=", ";t="
	}
	return ";a=", ";w="
}

// appendIETF writes the two structured fields.
func appendIETF(headers []Header, d *enforcer.Decision) []Header {
	remaining, window := ietfParameters(d.Response)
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

// Body returns the body for a request that is not admitted.
func Body(d *enforcer.Decision) (contentType, body string) {
	if d.Verdict == enforcer.Answered {
		return "application/json", d.Answer
	}
	message := d.Message
	if d.Provider != nil && (d.Verdict != enforcer.Limited || d.Response.Body == "") {
		_, body = word(d)
		return "application/json", body
	}
	if d.Verdict == enforcer.Limited {
		switch {
		case d.Response.Body != "":
			return cmp.Or(d.Response.ContentType, "application/json"), d.Response.Body
		case d.Status != http.StatusTooManyRequests:
			message = Message(d) // the status does not say that this is a limit
		case message == "" && d.RetryAfter > 0 && !strings.ContainsFunc(d.LimitName, needsEscape):
			// In an attack this is most of the traffic. BenchmarkBody shows what encoding it would cost.
			return "application/json", `{"error":"Too Many Requests","retryAfter":` + digits(Seconds(d.RetryAfter)) + `,"limitName":"` + d.LimitName + `"}`
		}
	}
	return "application/json", plain.Body(d.Status, d.RetryAfter, d.LimitName, message)
}

// word writes a denial as the model API that was called would.
func word(d *enforcer.Decision) (header map[string]string, body string) {
	limited, wait := d.Verdict == enforcer.Limited, Seconds(d.RetryAfter)
	return d.Provider.Word(llm.Refusal{Status: d.Status, Message: Message(d), Limited: limited, Budget: limited && d.Unit == wire.Money, RetrySeconds: wait})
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
