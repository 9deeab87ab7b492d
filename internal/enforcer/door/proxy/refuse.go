package proxy

import (
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
)

// discardTimeout is how long a refused client may take to send the rest of its body, which
// net/http reads so that the connection can be used again.
const discardTimeout = 2 * time.Second

// deny answers with a denial, whose own headers are in x.headers.
func (x *exchange) deny(d *enforcer.Decision) {
	if !reply.IsGRPC(x.in.Header) {
		contentType, body := reply.Body(d)
		x.refuse(d.Status, contentType, body)
		return
	}
	if d.RetryAfter > 0 {
		// gRPC's own retry policies wait for this, and know nothing of Retry-After.
		x.Header().Set("Grpc-Retry-Pushback-Ms", strconv.FormatInt(d.RetryAfter.Milliseconds()+1, 10))
	}
	x.headers = reply.AppendGRPC(x.headers, d, percentEncode(reply.Message(d), "%"))
	x.refuse(http.StatusOK, x.in.Header.Get("Content-Type"), "")
}

// refuseWith answers with an error of the proxy's own.
func (x *exchange) refuseWith(status int, message string) {
	x.deny(&enforcer.Decision{Verdict: enforcer.Refused, Status: status, Message: message})
}

func (x *exchange) refuse(status int, contentType, body string) {
	if r := x.in; r.ProtoMajor == 1 && r.ContentLength != 0 && x.upload == nil {
		x.lastOnConnection = x.lastOnConnection || r.ContentLength < 0 || r.ContentLength > maxReplay
		_ = http.NewResponseController(x.ResponseWriter).SetReadDeadline(time.Now().Add(discardTimeout))
	}
	x.status, x.unsent = status, 0
	x.Header()["Content-Type"] = []string{contentType}
	x.WriteHeader(status)
	_, _ = io.WriteString(x.ResponseWriter, body) // nothing more can be done for a client that has left
}
