package admin

import (
	"errors"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer/door/gate"
	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/wire"
)

// ServeAddresses answers GET wire.BansPath with no more than a CDN's list needs, and leaves all other paths
// to next. It is for a caller that must not reach the admin door. A nil guard turns the route off.
func (a Admin) ServeAddresses(guard *token.Guard, next http.Handler) http.Handler {
	route := gate.Gate{
		Method: http.MethodGet, Guard: guard, Calls: rate.NewLimiter(1, 10),
		Setting: "spec.bans.tokenSecretRef", TooOften: "the bans have been asked for too often",
	}
	room := make(gate.Room, 1) // an answer can take megabytes
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != wire.BansPath {
			next.ServeHTTP(w, r)
			return
		}
		if status, message := route.Check(w, r, time.Now()); status != 0 {
			reply.WriteError(w, status, message)
		} else if room.Enter(r.Context()) == nil {
			defer room.Leave()
			a.writeAddresses(w, r)
		}
	})
}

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
	lift := gate.SetDeadline(w)
	defer lift()
	reply.WriteJSON(w, http.StatusOK, response)
}
