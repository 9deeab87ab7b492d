package server

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/forwardauth"
)

const (
	// metricsBytes is a budget of the metrics door's own, so that no target can fail the probes.
	metricsBytes = 8 << 20

	checkBytes = 16 << 10
	// A check's body takes bodyCopies times its size to read and parse, up to maxCheckBody.
	bodyCopies   = 4
	maxCheckBody = 1 << 20

	overloaded = "the rate limiter is overloaded"
)

// boundChecks admits a call to the check API or forward-auth only if its account has room.
func boundChecks(account *budget.Account, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		claim := account.Claim()
		defer claim.Release()
		bytes := checkBytes + budget.HeaderBytes(r.Header) + 3*int64(len(r.RequestURI))
		if !claim.Admit(bytes + bodyCopies*min(max(r.ContentLength, 0), maxCheckBody)) {
			account.NoteRefusal()
			refuseCheck(w, r)
			return
		}
		if r.ContentLength < 0 {
			r = r.WithContext(r.Context())
			r.Body = &claimedBody{r.Body, &claim, bytes}
		}
		next.ServeHTTP(w, r)
	})
}

// refuseCheck answers a check with a denial, since callers may let a request through on an error.
func refuseCheck(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Retry-After", "1")
	switch {
	case strings.HasPrefix(r.URL.Path, forwardauth.Prefix):
		forwardauth.Refuse(w, r, http.StatusServiceUnavailable, "", overloaded)
	case strings.HasPrefix(r.URL.Path, "/v1/check/"):
		writeJSON(w, http.StatusOK, map[string]any{
			"allowed": false, "reason": "Unavailable", "status": http.StatusServiceUnavailable, "retryAfter": 1, "delayMs": 0,
			"headers": map[string]string{"Retry-After": "1", "Content-Type": "application/json"},
			"body":    `{"error":"Service Unavailable","retryAfter":1,"message":"` + overloaded + `"}`,
		})
	default:
		writeError(w, http.StatusServiceUnavailable, overloaded)
	}
}

// claimedBody claims memory for a body of unknown length as it arrives.
type claimedBody struct {
	io.ReadCloser
	claim *budget.Claim
	bytes int64
}

func (b *claimedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if b.bytes += bodyCopies * int64(n); !b.claim.Resize(b.bytes) {
		return 0, errors.New(overloaded)
	}
	return n, err
}
