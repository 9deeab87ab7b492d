// Package gate has the steps that come before an answer on a route with a token of its own: those of the
// usage API, and the list of bans.
package gate

import (
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
)

// Gate decides which calls to one route are served.
type Gate struct {
	Method string
	// Guard is nil if the route is off.
	Guard *token.Guard
	// Calls bounds them on this replica.
	Calls *rate.Limiter
	// Setting is the path of the enforcer's field that names the token, and so turns the route on.
	Setting string
	// TooOften is the message for a call beyond Calls.
	TooOften string
}

// Check returns zero for a call that may go on, and else how to refuse it. It sets the headers that go with either.
func (g *Gate) Check(w http.ResponseWriter, r *http.Request, now time.Time) (status int, message string) {
	w.Header().Set("Cache-Control", "no-store")
	switch {
	case g.Guard == nil:
		return http.StatusNotFound, "this route is off, as the enforcer has no " + g.Setting
	case !g.Guard.AdmitsBearer(r.Header.Get("Authorization")):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return http.StatusUnauthorized, "Authorization must be Bearer and the token in " + g.Setting
	case r.Method != g.Method:
		w.Header().Set("Allow", g.Method)
		return http.StatusMethodNotAllowed, "the method must be " + g.Method
	case !g.Calls.AllowN(now, 1):
		w.Header().Set("Retry-After", "1")
		return http.StatusTooManyRequests, g.TooOften
	}
	return 0, ""
}
