package enforcer

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/usage"
	"github.com/headgate-dev/headgate/internal/wire"
)

// policy is one version of a policy, prepared for deciding.
type policy struct {
	*wire.Policy
	id, hash string
	state    *policyState

	clients   match.ClientFinder
	keys      *identity.Keys
	verifier  *identity.Verifier
	consumers *identity.Consumers
	apiKey    match.Source
	exempt    match.List
	tiers     []match.List
	limits    []*limit
	// jsonNames has each limit's name as a JSON string.
	jsonNames map[string][]byte
	// hidesClient is set when some key hashes the client's address.
	hidesClient bool
}

// policyState is what a policy keeps through edits.
type policyState struct {
	usage    usage.Policy
	ledger   ledger
	problems problems
	peers    peerWatch
	denials  denialSampler
	// waiting counts the policy's places in the waitingRoom.
	waiting atomic.Int64
	// fallbacks counts the decisions of limits that could not reach the store.
	fallbacks [len(fallbackActions)]atomic.Int64
}

func (e *Engine) preparePolicy(loaded wire.Loaded, old, next *config) (*policy, error) {
	p := &policy{Policy: loaded.Policy, id: loaded.Policy.ID(), hash: loaded.Hash, state: new(policyState), jsonNames: map[string][]byte{}}
	if err := p.prepareMatches(); err != nil {
		return nil, err
	}
	for i := range p.Limits {
		l, err := prepareLimit(p, &p.Limits[i])
		if err != nil {
			return nil, fmt.Errorf("limit %q: %w", p.Limits[i].Name, err)
		}
		p.limits = append(p.limits, l)
		p.jsonNames[l.Name] = jsonString(l.Name)
	}
	if err := e.prepareIdentity(p, old, next); err != nil {
		return nil, err
	}
	if earlier := old.byID[p.id]; earlier != nil && earlier.UID == p.UID {
		p.state = earlier.state
		p.state.problems.clear() // the edit may be their cure; what remains is seen again
	}
	layouts := make([]usage.Layout, len(p.limits))
	for i, l := range p.limits {
		layouts[i] = usage.Layout{Name: l.Name, Display: fmt.Sprint(l.Key, p.hidesClient)}
	}
	for i, record := range p.state.usage.Configure(layouts, p.TopKeys) {
		p.limits[i].usage = record
	}
	return p, nil
}

func (p *policy) prepareMatches() (err error) {
	if p.clients, err = match.NewClientFinder(p.ClientIP); err != nil {
		return fmt.Errorf("clientIP: %w", err)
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

func (e *Engine) prepareIdentity(p *policy, old, next *config) (err error) {
	if p.Consumers != nil {
		p.apiKey = match.NewSource(p.Consumers.Key)
		if p.consumers, err = identity.NewConsumers(p.Consumers.Entries); err != nil {
			return err
		}
	}
	if p.JWT == nil {
		return nil
	}
	if uri := p.JWT.JWKSURI; uri != "" {
		p.keys = cmp.Or(next.keys[uri], old.keys[uri], identity.RemoteKeys(uri, e.options.Now))
	} else if p.keys, err = identity.InlineKeys(p.JWT.JWKS); err != nil {
		return fmt.Errorf("jwt.jwks: %w", err)
	}
	p.verifier = e.tokens.NewVerifier(p.JWT, p.keys, claimsReadBy(p.Policy))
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

func (p *policy) limitNames() []string {
	names := make([]string, len(p.Limits))
	for i := range p.Limits {
		names[i] = p.Limits[i].Name
	}
	return names
}
