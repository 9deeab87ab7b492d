package enforcer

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
func (pl *plan) identify(p *policy) refusal {
	view := &pl.view
	pl.caller, view.Claims, view.Consumer = caller{}, nil, ""
	view.Client, pl.caller.untrustedProxy = p.clients.Find(pl.req.Peer, pl.req.Header)
	var denied refusal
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

func (pl *plan) verifyToken(p *policy) refusal {
	switch values := pl.view.Values(authorization); {
	case len(values) > 1:
		// Taken for no token, this would escape the limits of one that the upstream accepts.
		return refusal{policy: p, status: http.StatusBadRequest, message: repeated(authorization)}
	case len(values) == 0 || !strings.HasPrefix(values[0], "Bearer "):
		pl.caller.tokenError = errNoToken
	default:
		token, err := p.verifier.Verify(strings.TrimPrefix(values[0], "Bearer "), pl.now)
		if pl.caller.tokenError = err; err == nil {
			pl.view.Claims = token
		}
	}
	return refusal{}
}

func (pl *plan) findConsumer(p *policy) refusal {
	keys := pl.view.Values(p.apiKey)
	if len(keys) > 1 {
		return refusal{policy: p, status: http.StatusBadRequest, message: repeated(p.apiKey)}
	}
	if len(keys) == 1 {
		if consumer := p.consumers.Find(keys[0]); consumer != nil {
			pl.view.Consumer, pl.caller.tier = consumer.Name, consumer.Tier
			return refusal{}
		}
	}
	if p.Consumers.DenyUnknown {
		return refusal{policy: p, status: http.StatusUnauthorized, message: "the request has no known API key in " + p.apiKey.String()}
	}
	return refusal{}
}

func repeated(source match.Source) string {
	return fmt.Sprintf("the request has several different values for %s; send one", source)
}

// watchPeers tells the policy how a request arrived, if a key was made of the client's address.
func (pl *plan) watchPeers(p *policy, firstPart int) {
	if len(pl.parts) == firstPart || pl.req.Header == nil {
		return
	}
	for i := len(pl.steps) - 1; i >= 0 && pl.steps[i].limit.policy == p; i-- {
		for j, part := range pl.steps[i].key {
			if pl.steps[i].limit.wantsAddress(j, part) {
				p.state.peers.saw(pl.caller.untrustedProxy)
				return
			}
		}
	}
}
