package rules

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// caller is who a request is to one policy.
type caller struct {
	tier           string
	consumer       *wire.Consumer
	tokenError     error
	untrustedProxy bool
	// preflight says that the request is a listed page's preflight, which carries no credential.
	preflight bool
}

// identify finds the client, its token, consumer and tier. The refusal stands unless the
// request is exempt.
func (pl *Plan) identify(p *Policy) Refusal {
	view := &pl.view
	pl.caller, view.Claims, view.Consumer, view.HeadApart = caller{preflight: pl.CORS.allowPage(p, pl.Request)}, nil, "", p.namesHead
	view.Tier, view.MaxBody, view.Doubt, view.Failures = "", p.MaxBody(), nil, 0
	view.Client, pl.caller.untrustedProxy = p.clients.Find(pl.Request.Peer, pl.Request.Header)
	var denied Refusal
	if p.verifier != nil {
		denied = pl.verifyToken(p)
	} else if p.Gateway != nil {
		if token := p.Gateway.Read(pl.Request.Verified, pl.Now); token != nil {
			view.Claims = token
		}
	}
	if p.consumers != nil {
		denied = cmp.Or(denied, pl.findConsumer(p))
	}
	for i := 0; i < len(p.tiers) && pl.caller.tier == ""; i++ {
		if p.tiers[i].First(view) >= 0 {
			pl.caller.tier = p.Tiers[i].Name
		}
	}
	if view.Tier = pl.caller.tier; pl.caller.preflight {
		return Refusal{}
	}
	if p.Gateway != nil && view.Claims == nil && p.exempt.First(view) < 0 {
		p.Gateway.NoteAbsence()
	}
	return denied
}

var errNoToken = errors.New("the request has no bearer token")

// credentials returns a source's values, and whether they are too many to tell which one counts.
func (pl *Plan) credentials(source match.Source) (values []string, ambiguous bool) {
	values = pl.view.Values(source)
	return values, len(values) > 1 && source.From != wire.FromCookie || len(values) > maxCookieKeys
}

// verifyToken refuses several tokens, unless they are cookies whose good ones all say the same.
// Taken for no token, they would escape the limits of the one that the upstream accepts.
func (pl *Plan) verifyToken(p *Policy) Refusal {
	values, ambiguous := pl.credentials(p.token)
	var found *identity.Token
	pl.caller.tokenError = errNoToken
	for i := 0; i < len(values) && !ambiguous; i++ {
		text := values[i][strings.LastIndexByte(values[i], ' ')+1:] // after the scheme, if it has one
		if strings.Count(text, ".") != 2 && !strings.HasPrefix(values[i], "Bearer ") {
			continue
		}
		if token, err := p.verifier.Verify(text, pl.Now); err != nil {
			pl.caller.tokenError = err
		} else {
			ambiguous, found = found != nil && !found.SameClaims(token), token
		}
	}
	if ambiguous {
		return Refusal{Policy: p, Status: http.StatusBadRequest, Message: match.Repeated(p.token)}
	}
	if found != nil {
		pl.view.Claims, pl.caller.tokenError = found, nil
	}
	return Refusal{}
}

// findConsumer treats several API keys as verifyToken does tokens.
func (pl *Plan) findConsumer(p *Policy) Refusal {
	keys, ambiguous := pl.credentials(p.apiKey)
	var found *wire.Consumer
	for i := 0; i < len(keys) && !ambiguous; i++ {
		if consumer := p.consumers.Find(keys[i]); consumer != nil {
			ambiguous, found = found != nil && found != consumer, consumer
		}
	}
	switch {
	case ambiguous:
		return Refusal{Policy: p, Status: http.StatusBadRequest, Message: match.Repeated(p.apiKey)}
	case found != nil:
		pl.view.Consumer, pl.caller.tier, pl.caller.consumer = found.Name, found.Tier, found
	case p.Consumers.DenyUnknown:
		return Refusal{Policy: p, Status: http.StatusUnauthorized, Message: "the request has no known API key in " + p.apiKey.String()}
	}
	return Refusal{}
}
