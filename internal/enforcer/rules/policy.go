package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Policy is one version of a policy, prepared for deciding.
type Policy struct {
	*wire.Policy
	// ID is "<namespace>/<name>".
	ID, Hash string
	Limits   []*Limit
	// Keys verify the policy's tokens, if it has any.
	Keys *identity.Keys
	// Gateway is set if the policy reads the claims that its gateway has verified.
	Gateway *identity.GatewayReader

	clients       match.ClientFinder
	verifier      *identity.Verifier
	consumers     *identity.Consumers
	apiKey, token match.Source
	exempt        match.List
	tiers         []match.List
	// BodyLimit is MaxBody if the policy reads bodies, and else zero.
	BodyLimit int64
	// hidesClient is set when some key hashes the client's address.
	hidesClient                            bool
	matchesAddress, namesHead, knowsModels bool
}

func (s *Set) prepare(loaded wire.Loaded, old *Set) (*Policy, error) {
	p := &Policy{Policy: loaded.Policy, ID: loaded.Policy.ID(), Hash: loaded.Hash}
	if p.ReadsBody() {
		p.BodyLimit = p.MaxBody()
	}
	if p.MaxBody() < 1 || p.MaxBody() > wire.LargestMaxBody {
		return nil, fmt.Errorf("a maxBodySize of %d is out of range", p.MaxBody())
	}
	if err := p.prepareMatches(); err != nil {
		return nil, err
	}
	for i, spec := range loaded.Policy.Limits {
		l, err := prepareLimit(p, i)
		if err != nil {
			return nil, fmt.Errorf("limit %q: %w", spec.Name, err)
		}
		p.Limits = append(p.Limits, l)
	}
	return p, s.prepareIdentity(p, old)
}

func (p *Policy) prepareMatches() (err error) {
	if p.clients, err = match.NewClientFinder(p.ClientIP); err != nil {
		return fmt.Errorf("clientIP: %w", err)
	}
	p.matchesAddress, p.knowsModels = p.MatchesAddress(), p.KnowsModels()
	for _, m := range p.Matches() {
		p.namesHead = p.namesHead || match.NamesMethod(m, http.MethodHead)
	}
	if p.exempt, err = match.NewList(p.Exempt, match.Grants); err != nil {
		return fmt.Errorf("exempt: %w", err)
	}
	p.tiers = make([]match.List, len(p.Tiers))
	for i, tier := range p.Tiers {
		if p.tiers[i], err = match.NewList(tier.Match, match.Grants); err != nil {
			return fmt.Errorf("tier %q: %w", tier.Name, err)
		}
	}
	return nil
}

func (s *Set) prepareIdentity(p *Policy, old *Set) (err error) {
	if p.Consumers != nil {
		p.apiKey = match.NewSource(p.Consumers.Key)
		if err := p.checkConsumers(); err != nil {
			return err
		}
		if p.consumers, err = identity.NewConsumers(p.Consumers, cmp.Or(old.byID[p.ID], &Policy{}).consumers); err != nil {
			return err
		}
	}
	if p.JWT == nil {
		if claims := claimsReadBy(p.Policy); len(claims) > 0 {
			p.Gateway = identity.NewGatewayReader(p.JWTProvider, claims)
		}
		return nil
	}
	p.token = match.NewSource(*cmp.Or(p.JWT.Token, &wire.Source{From: wire.FromHeader, Name: "Authorization"}))
	if uri := p.JWT.JWKSURI; uri != "" {
		p.Keys = cmp.Or(s.keys[uri], old.keys[uri], identity.RemoteKeys(uri, s.now))
	} else if p.Keys, err = identity.InlineKeys(p.JWT.JWKS); err != nil {
		return fmt.Errorf("jwt.jwks: %w", err)
	}
	p.verifier = s.tokens.NewVerifier(p.JWT, p.Keys, claimsReadBy(p.Policy))
	return nil
}

// checkConsumers does for the consumers' own figures and dates what checkLimit does for a limit's.
func (p *Policy) checkConsumers() error {
	most := p.OwnFigureBounds()
	for consumer := range p.Consumers.All() {
		for name, figure := range consumer.Limits {
			if bound, allowed := most[name]; !allowed || figure < 0 || figure > bound {
				return fmt.Errorf("consumer %q: limit %q cannot have a figure of %d for it", consumer.Name, name, figure)
			}
		}
		if consumer.PeriodStart == "" {
			continue
		}
		if _, err := time.Parse(time.DateOnly, consumer.PeriodStart); err != nil {
			return fmt.Errorf("consumer %q: periodStart: %w", consumer.Name, err)
		}
	}
	return nil
}

func claimsReadBy(p *wire.Policy) []string {
	var names []string
	for _, source := range p.Sources() {
		if source.From == wire.FromJWTClaim {
			names = append(names, source.Name)
		}
	}
	return names
}

// LimitNames lists the limits in their order.
func (p *Policy) LimitNames() (names []string) {
	for _, l := range p.Limits {
		names = append(names, l.Name)
	}
	return names
}
