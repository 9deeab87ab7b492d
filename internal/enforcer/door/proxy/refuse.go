package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/headgate-dev/headgate/internal/enforcer"
)

// discardTimeout is how long a refused client may take to send the rest of its body, which
// net/http reads so that the connection can be used again.
const discardTimeout = 2 * time.Second

// deny answers with the engine's denial.
func (x *exchange) deny() {
	d := &x.decision
	if !x.isGRPC() {
		contentType, body := d.Body()
		x.refuse(d.Status, contentType, body)
		return
	}
	code := grpcCode(d.Status)
	if d.Verdict == enforcer.Limited {
		code = codes.ResourceExhausted // whatever status the policy gives HTTP clients
	}
	if d.RetryAfter > 0 {
		// gRPC's own retry policies wait for this, and know nothing of Retry-After.
		x.Header().Set("Grpc-Retry-Pushback-Ms", strconv.FormatInt(d.RetryAfter.Milliseconds()+1, 10))
	}
	x.refuseGRPC(code, d.Message())
}

// refuseWith answers with an error of the proxy's own. The message is plain ASCII.
func (x *exchange) refuseWith(status int, message string) {
	if x.isGRPC() {
		x.refuseGRPC(grpcCode(status), message)
		return
	}
	x.refuse(status, "application/json", fmt.Sprintf(`{"error":%q,"message":%q}`, http.StatusText(status), message))
}

// refuseGRPC sends what gRPC calls a trailers-only response.
func (x *exchange) refuseGRPC(code codes.Code, message string) {
	x.Header().Set("Grpc-Status", strconv.Itoa(int(code)))
	x.Header().Set("Grpc-Message", percentEncode(message, "%"))
	x.refuse(http.StatusOK, x.in.Header.Get("Content-Type"), "")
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

// isGRPC also covers gRPC-Web, which takes a status in the headers in the same way.
func (x *exchange) isGRPC() bool {
	return strings.HasPrefix(x.in.Header.Get("Content-Type"), "application/grpc")
}

func grpcCode(status int) codes.Code {
	switch status {
	case http.StatusBadRequest:
		return codes.InvalidArgument
	case http.StatusUnauthorized:
		return codes.Unauthenticated
	case http.StatusForbidden:
		return codes.PermissionDenied
	}
	return codes.Unavailable
}
