package rules

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Plan is which counters a request must ask, and for how much. It reuses its memory.
type Plan struct {
	Door    *Door
	Request *Request
	Now     time.Time

	Policies []Visit
	// Steps and Charges run side by side. They are empty if there is a Refusal.
	Steps   []Step
	Charges []store.Charge
	// Bypassed are the limits that match the request, but ask no counter.
	Bypassed []Bypassed
	Refusal  Refusal

	passes *Passes
	view   match.View
	// caller is for the policy in hand.
	caller caller
	parts  []keyPart
	params []match.Attribute
}

// Visit is a policy that a request came under.
type Visit struct {
	*Policy
	// ByAddress says that a key was made of the address of a client whose headers are known. Relayed
	// says that those name another client, behind a peer that is not trusted.
	ByAddress, Relayed bool
}

// Step is one limit's part in a request.
type Step struct {
	Limit *Limit
	Tier  string
	key   []keyPart
}

// KeyName returns the key as status shows it.
func (s *Step) KeyName() string { return showKey(s.key) }

// KeyMissing reports whether the client's address stands in for a part of the key.
func (s *Step) KeyMissing() bool {
	return slices.ContainsFunc(s.key, func(part keyPart) bool { return part.byAddress })
}

// Counter names the key's counter.
func (s *Step) Counter() store.Counter { return s.Limit.counter(s.key) }

// Bypassed is a limit that asks no counter.
type Bypassed struct {
	Limit *Limit
	// NeedsResponse says that the door cannot apply it. Refused says that the request lacks or repeats its key.
	NeedsResponse, Refused bool
}

// Refusal turns a request away before any counter is asked. Its Status is zero if there is none.
type Refusal struct {
	Policy *Policy
	// LimitName is empty if the policy as a whole refuses.
	LimitName string
	Status    int
	Message   string
}

// bypass is why a limit asks no counter.
type bypass uint8

const (
	charged bypass = iota
	disabled
	unmatched
	keySkipped
	// From here on, the limit is among the plan's Bypassed.
	needsResponse
	unlimited
	free
	letThrough
	keyMissing
	keyAmbiguous
)

// Plan overwrites pl, and reports whether any policy names the request's target at that door.
func (s *Set) Plan(pl *Plan, door *Door, req *Request, passes *Passes, now time.Time) bool {
	pl.begin(door, req, passes, now)
	bindings := s.bindings[target{door.Integration, req.Target}]
	for i := range bindings {
		if bindings[i].covers(req) {
			pl.addPolicy(bindings[i].policy)
		}
	}
	if pl.Refusal.Status != 0 {
		pl.Steps, pl.Charges = pl.Steps[:0], pl.Charges[:0]
	}
	return len(bindings) > 0
}

func (pl *Plan) begin(door *Door, req *Request, passes *Passes, now time.Time) {
	pl.Door, pl.Request, pl.passes, pl.Now = door, req, passes, now
	pl.view.Reset(req.Method, req.Host, req.URI, req.Header, req.Attributes)
	pl.Policies, pl.Steps, pl.Charges, pl.Bypassed = pl.Policies[:0], pl.Steps[:0], pl.Charges[:0], pl.Bypassed[:0]
	pl.parts, pl.Refusal = pl.parts[:0], Refusal{}
}

func (pl *Plan) addPolicy(p *Policy) {
	pl.Policies = append(pl.Policies, Visit{Policy: p})
	if p.Mode == wire.ModeDisabled {
		return
	}
	denied := pl.identify(p)
	if p.exempt.First(&pl.view) >= 0 {
		return
	}
	if denied.Status != 0 && p.Mode == wire.ModeEnforce {
		pl.refuse(denied)
		return
	}
	visit := &pl.Policies[len(pl.Policies)-1]
	visit.Relayed = pl.caller.untrustedProxy
	for _, l := range p.Limits {
		if why := pl.addLimit(l); why >= needsResponse {
			pl.Bypassed = append(pl.Bypassed, Bypassed{l, why == needsResponse, why >= keyMissing})
		} else if why == charged && pl.Request.Header != nil {
			visit.ByAddress = visit.ByAddress || l.readsAddress || pl.Steps[len(pl.Steps)-1].KeyMissing()
		}
	}
}

// addLimit adds the limit's step and charge, or says why there is none.
func (pl *Plan) addLimit(l *Limit) bypass {
	switch {
	case l.Mode == wire.ModeDisabled:
		return disabled
	case l.match.First(&pl.view) < 0 && len(l.match) > 0:
		return unmatched
	case l.standard.Refundable && !pl.Door.SeesResponse:
		return needsResponse
	}
	rule := l.Rule(pl.caller.tier)
	if rule == nil {
		return unlimited
	}
	cost, isFree := pl.costOf(l)
	if isFree {
		return free
	}
	key, why := pl.readKey(l)
	if why != charged {
		return why
	}
	charge := store.Charge{Counter: l.counter(key), Rule: rule, Cost: cost, Shadow: l.Shadow}
	if _, hasPass := pl.passes.Until(charge.Counter, pl.Now); hasPass {
		return letThrough
	}
	if l.Algorithm == wire.Concurrency {
		charge.Lease, charge.LeaseTTL = rand.Uint64(), pl.Door.LeaseTTL
	}
	pl.Steps = append(pl.Steps, Step{Limit: l, Tier: pl.caller.tier, key: key})
	pl.Charges = append(pl.Charges, charge)
	return charged
}

func (pl *Plan) costOf(l *Limit) (cost int64, isFree bool) {
	switch {
	case l.Algorithm == wire.Concurrency:
		return 1, false
	case pl.Request.HasCost:
		return pl.Request.Cost, false
	case len(l.costs) == 0:
		return 1, false
	}
	// Matching the costs must not overwrite the parameters that the key will read.
	params := pl.view.SwapParams(pl.params)
	cost = l.price(&pl.view)
	pl.params = pl.view.SwapParams(params)
	return cost, cost == 0 && l.ResponseCost == nil
}

func (pl *Plan) readKey(l *Limit) ([]keyPart, bypass) {
	if l.readsPath && pl.view.AmbiguousPath() {
		pl.refuseKey(l, http.StatusBadRequest, `the path has several meanings; send it without ".." or a leading "//"`)
		return nil, keyAmbiguous
	}
	first := len(pl.parts)
	for i, source := range l.sources {
		values := pl.view.Values(source)
		switch {
		case len(values) == 1:
			pl.parts = append(pl.parts, newKeyPart(values[0], l.Key[i].Hashed, false))
		case len(values) > 1 && source.Vouched():
			pl.parts = append(pl.parts, newKeyPart(fmt.Sprintf("%+q", values), l.Key[i].Hashed, false))
		case len(values) > 1:
			// The upstream may read any of them, so counting one would leave the others free.
			pl.refuseKey(l, http.StatusBadRequest, repeated(source))
			return nil, keyAmbiguous
		case l.WhenKeyMissing == wire.MissingSkip:
			return nil, keySkipped
		case l.WhenKeyMissing == wire.MissingDeny:
			pl.refuseKey(l, http.StatusForbidden, "the request has no "+source.String())
			return nil, keyMissing
		case pl.view.Client.Addr.IsValid():
			pl.parts = append(pl.parts, newKeyPart(pl.view.Client.String(), l.Policy.hidesClient, true))
		default:
			pl.parts = append(pl.parts, newKeyPart(unknownClient, false, true))
		}
	}
	return pl.parts[first:], charged
}

func (pl *Plan) refuseKey(l *Limit, status int, message string) {
	if !l.Shadow {
		pl.refuse(Refusal{l.Policy, l.Name, status, message})
	}
}

func (pl *Plan) refuse(r Refusal) {
	if pl.Refusal.Status == 0 {
		pl.Refusal = r
	}
}
