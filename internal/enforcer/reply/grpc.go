package reply

import (
	"net/http"
	"strconv"

	"google.golang.org/grpc/codes"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/plain"
)

// IsGRPC reports whether a request is gRPC, or gRPC-Web, which takes a status in the same way.
func IsGRPC(request http.Header) bool { return plain.IsGRPC(request) }

// Code is a denial as a gRPC status. A gRPC client would take a plain 429 for UNAVAILABLE.
func Code(d *enforcer.Decision) codes.Code {
	if d.Verdict == enforcer.Limited {
		return codes.ResourceExhausted // whatever status the policy gives HTTP clients
	}
	if d.Verdict == enforcer.Answered {
		return codes.Unimplemented // only a GET is, which no gRPC client sends
	}
	return plain.Code(d.Status)
}

// Message says in a few words why a request is denied.
func Message(d *enforcer.Decision) string {
	if d.Message != "" {
		return d.Message
	}
	return "rate limit " + strconv.Quote(d.LimitName) + " exceeded"
}

// AppendGRPC appends the headers of what gRPC calls a trailers-only response. The message may be empty.
func AppendGRPC(headers []Header, d *enforcer.Decision, message string) []Header {
	if headers = append(headers, Header{"Grpc-Status", digits(int64(Code(d)))}); message != "" {
		headers = append(headers, Header{"Grpc-Message", plain.PercentEncode(message, "%")})
	}
	return headers
}
