package admin

import (
	"errors"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/wire"
)

// ServeAddresses answers GET wire.BansPath with no more than a CDN's list needs, and leaves all other paths
// to next. It is for a caller that must not reach the admin door. A nil guard turns the route off.
func (a Admin) ServeAddresses(guard *token.Guard, next http.Handler) http.Handler {
	calls, reading := rate.NewLimiter(1, 10), make(chan struct{}, 1)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != wire.BansPath {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case guard == nil:
			reply.WriteError(w, http.StatusNotFound, "this route is off, as the enforcer has no spec.bans.tokenSecretRef")
		case !guard.AdmitsBearer(r.Header.Get("Authorization")):
			w.Header().Set("WWW-Authenticate", "Bearer")
			reply.WriteError(w, http.StatusUnauthorized, "Authorization must be Bearer and the token in spec.bans.tokenSecretRef")
		case r.Method != http.MethodGet:
			w.Header().Set("Allow", http.MethodGet)
			reply.WriteError(w, http.StatusMethodNotAllowed, "the method must be GET")
		case !calls.Allow():
			w.Header().Set("Retry-After", "1")
			reply.WriteError(w, http.StatusTooManyRequests, "the bans have been asked for too often")
		default:
			select { // an answer can take megabytes, so a replica holds one at a time
			case reading <- struct{}{}:
				defer func() { <-reading }()
				a.writeAddresses(w, r)
			case <-r.Context().Done():
			}
		}
	})
}

// addressesTime is how long a client has to read its answer.
const addressesTime = 30 * time.Second

func (a Admin) writeAddresses(w http.ResponseWriter, r *http.Request) {
	response, err := a.Bans(r.Context(), wire.BansRequest{Policy: r.URL.Query().Get("policy")})
	if errors.Is(err, ErrNotFound) {
		reply.WriteError(w, http.StatusNotFound, "policy must be NAMESPACE/NAME of a policy on this enforcer")
		return
	} else if err != nil { // the store's own error names addresses that are no business of the caller's
		a.Logger.Warn("cannot list the bans", "error", err)
		reply.WriteError(w, http.StatusServiceUnavailable, "the store did not answer; send the same call again")
		return
	}
	response.Passes = []wire.PolicyPass{}
	for i := range response.Bans {
		response.Bans[i].Key = ""
	}
	for i := range response.Blocks {
		response.Blocks[i].Signature = wire.Signature{}
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(addressesTime)) // every connection of the door can
	defer func() { _ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) }()
	reply.WriteJSON(w, http.StatusOK, response)
}
