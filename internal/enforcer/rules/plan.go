package rules

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/body"
	"github.com/headgate-dev/headgate/internal/enforcer/llm"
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
	CORS     CORS
	// WantsBody, unless it is zero, voids the plan: the door is to read the body, or more than that many bytes of it, and ask again.
	WantsBody int64
	// AsksQuota says that the request is for a quotaPath. Steps are then the caller's own limits, and there are no Charges.
	AsksQuota bool

	passes *Passes
	view   match.View
	// caller is for the policy in hand.
	caller caller
	parts  []keyPart
	params []match.Attribute
	// refused is who the request is to the policy of its Refusal.
	refused struct {
		client   match.Client
		consumer *wire.Consumer
	}
}

// Visit is a policy that a request came under.
type Visit struct {
	*Policy
	// ByAddress says that the address of a client whose headers are known was matched, or made a key.
	// Relayed says that those headers name another client, behind a peer that is not trusted, and
	// Unreadable that a trusted one wrote something there that is no address.
	ByAddress, Relayed, Unreadable bool
	// BodyUnseen says that it needed the body, which the door does not see, and BodyOverflowed that the gateway could not hold that.
	BodyUnseen, BodyOverflowed bool
	// QuotaSkipped says that the request is for its quotaPath, at a door that cannot answer.
	QuotaSkipped bool
	// Failures counts its expressions that failed.
	Failures int
}

// Step is one limit's part in a request. A limit has several, one after the other, if the request
// repeats a cookie of its key.
type Step struct {
	Limit *Limit
	Tier  string
	// Consumer is nil unless the key is known to be one's.
	Consumer *wire.Consumer
	// Call is set if the limit counts tokens or money, and Request if an expression will read that with the response.
	Call    *llm.Call
	Request *match.View
	key     []keyPart
}

// KeyName returns the key as status shows it.
func (s *Step) KeyName() string { return showKey(s.key) }

// KeyMissing reports whether the client's address stands in for a part of the key.
func (s *Step) KeyMissing() bool {
	return slices.ContainsFunc(s.key, func(part keyPart) bool { return part.byAddress })
}

// HasRawSecret reports whether the key was made from a value that is only ever shown as its hash, and is no consumer's name.
func (s *Step) HasRawSecret() bool {
	return slices.ContainsFunc(s.key, func(part keyPart) bool {
		return part.hashed && part.value != "" && (s.Consumer == nil || part.value != s.Consumer.Name)
	})
}

// Counter names the key's counter.
func (s *Step) Counter() store.Counter { return s.Limit.counter(s.key) }

// Bypassed is a limit that asks no counter.
type Bypassed struct {
	Limit *Limit
	// NeedsResponse says that the door cannot apply it. Refused says that the request lacks or repeats its key,
	// or cannot be priced.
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
	preflight
	keySkipped
	needsBody
	noModel
	// From here on, the limit is among the plan's Bypassed.
	needsResponse
	unlimited
	free
	letThrough
	keyMissing
	keyAmbiguous
	refused
)

// Plan overwrites pl, and reports whether any policy names the request's target at that door.
func (s *Set) Plan(pl *Plan, door *Door, req *Request, passes *Passes, now time.Time) bool {
	pl.begin(door, req, passes, now)
	for b := range s.covering(door, req) {
		asksQuota := b.policy.QuotaPath != "" && b.policy.answers(req)
		if asksQuota && door.Answers {
			s.planQuota(pl)
			break
		}
		pl.view.Target = b.countsFor
		pl.addPolicy(b.policy)
		pl.Policies[len(pl.Policies)-1].QuotaSkipped = asksQuota
	}
	if pl.Refusal.Status != 0 {
		pl.Steps, pl.Charges, pl.AsksQuota = pl.Steps[:0], pl.Charges[:0], false
	}
	return len(pl.Policies) > 0 || s.Names(door, req.Target)
}

func (pl *Plan) begin(door *Door, req *Request, passes *Passes, now time.Time) {
	pl.Door, pl.Request, pl.passes, pl.Now = door, req, passes, now
	pl.view.Reset(req.Method, req.Host, req.URI, req.Header, req.Attributes)
	pl.Policies, pl.Steps, pl.Charges, pl.Bypassed = pl.Policies[:0], pl.Steps[:0], pl.Charges[:0], pl.Bypassed[:0]
	pl.parts, pl.Refusal, pl.CORS, pl.WantsBody, pl.AsksQuota = pl.parts[:0], Refusal{}, CORS{}, 0, false
	if door.SeesBody {
		pl.view.SetContent(req.Body, req.Call)
	} else {
		pl.view.SetContent(body.Sent{State: body.Unseen}, nil)
	}
}

func (pl *Plan) addPolicy(p *Policy) {
	pl.Policies = append(pl.Policies, Visit{Policy: p})
	if p.Mode == wire.ModeDisabled {
		return
	}
	denied := pl.identify(p)
	visit := &pl.Policies[len(pl.Policies)-1]
	visit.ByAddress = p.matchesAddress && pl.Request.Header != nil
	visit.Relayed, visit.Unreadable = pl.caller.untrustedProxy, pl.view.Client.Unreadable
	isExempt := p.exempt.First(&pl.view) >= 0
	if visit.Failures = pl.view.Failures; isExempt {
		return
	}
	if pl.noteDoubt(p); denied.Status != 0 && p.Mode == wire.ModeEnforce {
		pl.refuse(denied)
		return
	}
	for _, l := range p.Limits {
		if why := pl.addLimit(l); why >= needsResponse {
			pl.Bypassed = append(pl.Bypassed, Bypassed{l, why == needsResponse, why >= keyMissing})
		} else if why == charged && pl.Request.Header != nil {
			visit.ByAddress = visit.ByAddress || l.readsAddress || pl.Steps[len(pl.Steps)-1].KeyMissing()
		}
	}
	visit.Failures = pl.view.Failures
}

// addLimit adds the limit's steps and charges, or says why there are none.
func (pl *Plan) addLimit(l *Limit) bypass {
	pl.view.Doubt = nil
	switch {
	case l.Mode == wire.ModeDisabled:
		return disabled
	case l.match.First(&pl.view) < 0 && len(l.match) > 0:
		return unmatched
	case pl.caller.preflight && !pl.countsPreflight(l):
		return preflight
	case l.standard.Refundable && !pl.Door.SeesResponse:
		return needsResponse
	}
	step, before := pl.stepOf(l), pl.Refusal
	rule := step.ChargedRule()
	if rule == nil {
		return unlimited
	}
	cost, why := pl.costOf(&step)
	var keys []keyPart
	var count int
	if why == charged {
		keys, count, why = pl.readKeys(l)
	}
	if pl.view.Doubt != nil {
		if why, resolved := pl.resolveDoubt(l, before); resolved {
			return why
		}
	}
	if why != charged {
		return why
	}
	why = letThrough
	for i := range count {
		step.key = keys[i*len(l.Key):][:len(l.Key)]
		charge := store.Charge{Counter: l.counter(step.key), Rule: rule, Cost: cost, Shadow: l.Shadow}
		if _, hasPass := pl.passes.Until(charge.Counter, pl.Now); hasPass {
			continue
		}
		if l.Algorithm == wire.Concurrency {
			charge.Lease, charge.LeaseTTL = rand.Uint64(), pl.Door.LeaseTTL
		}
		if rule.History != nil || len(rule.Thresholds) > 0 {
			charge.Key = step.KeyName()
		}
		if rule == l.historyOnly { // the same key may be in another tier in the same batch, with a counter
			charge.Shadow, charge.Counter.ID[0] = true, ^charge.Counter.ID[0]
		}
		pl.Steps = append(pl.Steps, step)
		pl.Charges, why = append(pl.Charges, charge), charged
	}
	return why
}

func (pl *Plan) stepOf(l *Limit) Step {
	return Step{Limit: l, Tier: pl.caller.tier, Consumer: pl.caller.consumer}
}

// refuseFor refuses on a limit's behalf, unless that only watches.
func (pl *Plan) refuseFor(l *Limit, status int, message string) {
	if !l.Shadow {
		pl.refuse(Refusal{l.Policy, l.Name, status, message})
	}
}

func (pl *Plan) refuse(r Refusal) {
	if pl.Refusal.Status == 0 {
		pl.Refusal, pl.refused.client, pl.refused.consumer = r, pl.view.Client, pl.caller.consumer
	}
}
