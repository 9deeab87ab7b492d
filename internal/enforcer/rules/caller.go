package rules

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// caller is who a request is to one policy.
type caller struct {
	tier           string
	tokenError     error
	untrustedProxy bool
}

// identify finds the client, its token, consumer and tier. The refusal stands unless the
// request is exempt.
func (pl *Plan) identify(p *Policy) Refusal {
	view := &pl.view
	pl.caller, view.Claims, view.Consumer = caller{}, nil, ""
	view.Client, pl.caller.untrustedProxy = p.clients.Find(pl.Request.Peer, pl.Request.Header)
	var denied Refusal
	if p.verifier != nil {
		denied = pl.verifyToken(p)
	}
	if p.consumers != nil {
		denied = cmp.Or(denied, pl.findConsumer(p))
	}
	for i := 0; i < len(p.tiers) && pl.caller.tier == ""; i++ {
		if p.tiers[i].First(view) >= 0 {
			pl.caller.tier = p.Tiers[i].Name
		}
	}
	return denied
}

var (
	authorization = match.Source{From: wire.FromHeader, Name: "Authorization"}
	errNoToken    = errors.New("the request has no bearer token")
)

func (pl *Plan) verifyToken(p *Policy) Refusal {
	switch values := pl.view.Values(authorization); {
	case len(values) > 1:
		// Taken for no token, this would escape the limits of one that the upstream accepts.
		return Refusal{Policy: p, Status: http.StatusBadRequest, Message: repeated(authorization)}
	case len(values) == 0 || !strings.HasPrefix(values[0], "Bearer "):
		pl.caller.tokenError = errNoToken
	default:
		token, err := p.verifier.Verify(strings.TrimPrefix(values[0], "Bearer "), pl.Now)
		if pl.caller.tokenError = err; err == nil {
			pl.view.Claims = token
		}
	}
	return Refusal{}
}

func (pl *Plan) findConsumer(p *Policy) Refusal {
	keys := pl.view.Values(p.apiKey)
	if len(keys) > 1 {
		return Refusal{Policy: p, Status: http.StatusBadRequest, Message: repeated(p.apiKey)}
	}
	if len(keys) == 1 {
		if consumer := p.consumers.Find(keys[0]); consumer != nil {
			pl.view.Consumer, pl.caller.tier = consumer.Name, consumer.Tier
			return Refusal{}
		}
	}
	if p.Consumers.DenyUnknown {
		return Refusal{Policy: p, Status: http.StatusUnauthorized, Message: "the request has no known API key in " + p.apiKey.String()}
	}
	return Refusal{}
}

func repeated(source match.Source) string {
	return fmt.Sprintf("the request has several different values for %s; send one", source)
}
