package rules

import (
	"net/http"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// callerSources are those that can say who is calling, and not what for.
var callerSources = []wire.From{
	wire.FromClientIP, wire.FromConsumer, wire.FromJWTClaim, wire.FromHeader, wire.FromQuery, wire.FromCookie, wire.FromAttribute,
}

// answers reports whether a request is for the policy's quotaPath, or is a listed page's preflight for that.
func (p *Policy) answers(req *Request) bool {
	if path, _, _ := strings.Cut(req.URI, "?"); path != p.QuotaPath || path == "" || p.Mode != wire.ModeEnforce {
		return false
	}
	// Whether a page may send another method there is for the upstream to say.
	return strings.EqualFold(req.Method, http.MethodGet) ||
		req.Header.Get("Access-Control-Request-Method") == http.MethodGet && new(CORS).allowPage(p, req)
}

// planQuota starts the plan again, with the caller's own limits in the policies that answer the request.
// The other policies can only make the answer readable, as the request will not reach the upstream.
func (s *Set) planQuota(pl *Plan) {
	pl.begin(pl.Door, pl.Request, pl.passes, pl.Now)
	pl.AsksQuota = true
	for b := range s.covering(pl.Door, pl.Request) {
		p := b.policy
		if !p.answers(pl.Request) {
			pl.CORS.allowPage(p, pl.Request)
			continue
		}
		pl.view.Target, pl.Policies = b.countsFor, append(pl.Policies, Visit{Policy: p})
		if denied := pl.identify(p); denied.Status != 0 {
			pl.refuse(denied)
		}
		for _, l := range p.Limits {
			if l.isCallers() && !pl.caller.preflight {
				pl.addQuota(l)
			}
		}
	}
}

// isCallers reports whether a limit is in force, and gives each caller a counter whatever it asks for.
// The host may be a part of the key, but alone it gives a counter that all its callers share.
func (l *Limit) isCallers() bool {
	namesCaller := false
	for _, part := range l.OwnKey() {
		if slices.Contains(callerSources, part.From) {
			namesCaller = true
		} else if part.From != wire.FromHost {
			return false
		}
	}
	return namesCaller && l.Mode == wire.ModeEnforce
}

// addQuota leaves out a limit for which the request has no one key.
func (pl *Plan) addQuota(l *Limit) {
	step, before := pl.stepOf(l), pl.Refusal
	keys, _, why := pl.readKeys(l)
	if pl.Refusal = before; why == charged {
		step.key = keys[:len(l.Key)]
		pl.Steps = append(pl.Steps, step)
	}
}
