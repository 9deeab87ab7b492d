package enforcer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// noteClaims reports the policies that cannot rely on the claims from their gateway.
func (c *check) noteClaims() {
	for _, visit := range c.Policies {
		reader := visit.Gateway
		if reader == nil {
			continue
		}
		if providers := reader.Mixed(); providers != nil {
			c.recorder.Note(visit.Policy, wire.ProblemSeveralJWTProviders, func() string {
				return fmt.Sprintf("the gateway's JWT providers %q and %q have different issuers, whose users share an allowance or a tier if their claims are the same; name one in jwtProvider",
					providers[0], providers[1])
			})
		}
		if reader.Starved(c.Now) {
			c.recorder.Note(visit.Policy, wire.ProblemNoVerifiedClaims, func() string {
				if others := slices.Sorted(maps.Keys(c.Request.Verified)); len(others) > 0 {
					return fmt.Sprintf("the gateway sends claims from %s but none from %q, so JWTClaim has no value; correct jwtProvider", strings.Join(others, ", "), visit.JWTProvider)
				}
				return fmt.Sprintf("requests that come through %s have no claims from %s, so JWTClaim has no value; have the gateway verify tokens and send their claims by ext_proc, or set spec.jwt",
					c.Door.Name, cmp.Or(visit.JWTProvider, "any JWT provider"))
			})
		}
	}
}
