package enforcer

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// plan works out which counters a request must ask, and for how much. Plans are pooled.
type plan struct {
	req    *Request
	now    time.Time
	passes *passes
	view   match.View
	// caller is for the policy in hand.
	caller caller

	policies []*policy
	// steps, charges and results run side by side.
	steps   []step
	charges []store.Charge
	results []store.Result
	// uncounted are the limits that apply without asking a counter.
	uncounted []uncounted
	refusal   refusal

	parts  []keyPart
	params []match.Attribute
}

// step is one limit's part in a request.
type step struct {
	limit   *limit
	figures *figures
	tier    string
	key     []keyPart
}

// KeyName implements usage.Namer.
func (s *step) KeyName() string { return showKey(s.key) }

type uncounted struct {
	limit   *limit
	refused bool
}

// refusal turns a request away before any counter is asked.
type refusal struct {
	policy  *policy
	limit   *limit
	status  int
	message string
}

// bypass is why a limit asks no counter.
type bypass uint8

const (
	charged bypass = iota
	disabled
	unmatched
	needsResponse
	keySkipped
	// From here on, the limit still counts the request as its own.
	unlimited
	free
	letThrough
	keyMissing
	keyAmbiguous
)

func (pl *plan) begin(req *Request, passes *passes, now time.Time) {
	pl.req, pl.passes, pl.now = req, passes, now
	pl.view.Reset(req.Method, req.Host, req.URI, req.Header, req.Attributes)
	pl.policies, pl.steps, pl.charges, pl.uncounted = pl.policies[:0], pl.steps[:0], pl.charges[:0], pl.uncounted[:0]
	pl.parts, pl.refusal = pl.parts[:0], refusal{}
}

func (pl *plan) addPolicy(p *policy) {
	pl.policies = append(pl.policies, p)
	if p.Mode == wire.ModeDisabled {
		return
	}
	denied := pl.identify(p)
	if p.exempt.First(&pl.view) >= 0 {
		return
	}
	if denied.status != 0 && p.Mode == wire.ModeEnforce {
		pl.refuse(denied)
		return
	}
	firstPart := len(pl.parts)
	for _, l := range p.limits {
		pl.noteBypass(l, pl.addLimit(l))
	}
	pl.watchPeers(p, firstPart)
}

// addLimit adds the limit's step and charge, or says why there is none.
func (pl *plan) addLimit(l *limit) bypass {
	switch {
	case l.Mode == wire.ModeDisabled:
		return disabled
	case l.match.First(&pl.view) < 0 && len(l.match) > 0:
		return unmatched
	case l.standard.rule.Refundable && !pl.req.Door.seesResponse():
		return needsResponse
	}
	figures := l.figuresFor(pl.caller.tier)
	if figures.unlimited {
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
	charge := store.Charge{Counter: l.counter(key), Rule: &figures.rule, Cost: cost, Shadow: l.shadow}
	if pl.passes.cover(charge.Counter, pl.now) {
		return letThrough
	}
	if l.Algorithm == wire.Concurrency {
		charge.Lease, charge.LeaseTTL = rand.Uint64(), leaseTTL
		if pl.req.Door == DoorCheckAPI {
			charge.LeaseTTL = ticketLeaseTTL
		}
	}
	pl.steps = append(pl.steps, step{limit: l, figures: figures, tier: pl.caller.tier, key: key})
	pl.charges = append(pl.charges, charge)
	return charged
}

func (pl *plan) costOf(l *limit) (cost int64, isFree bool) {
	switch {
	case l.Algorithm == wire.Concurrency:
		return 1, false
	case pl.req.HasCost:
		return pl.req.Cost, false
	case len(l.costs) == 0:
		return 1, false
	}
	// Matching the costs must not overwrite the parameters that the key will read.
	params := pl.view.SwapParams(pl.params)
	cost = l.price(&pl.view)
	pl.params = pl.view.SwapParams(params)
	return cost, cost == 0 && l.ResponseCost == nil
}

func (pl *plan) readKey(l *limit) ([]keyPart, bypass) {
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
			pl.parts = append(pl.parts, newKeyPart(pl.view.Client.String(), l.policy.hidesClient, true))
		default:
			pl.parts = append(pl.parts, newKeyPart(unknownClient, false, true))
		}
	}
	return pl.parts[first:], charged
}

func (pl *plan) refuseKey(l *limit, status int, message string) {
	if !l.shadow {
		pl.refuse(refusal{l.policy, l, status, message})
	}
}

func (pl *plan) refuse(r refusal) {
	if pl.refusal.status == 0 {
		pl.refusal = r
	}
}

func (pl *plan) noteBypass(l *limit, why bypass) {
	switch {
	case why == needsResponse:
		l.policy.state.problems.note(wire.ProblemLimitSkipped, pl.now, func() string {
			return fmt.Sprintf("limit %q needs the response, which the %s door never sees, so it is skipped there; use the proxy or a middleware", l.Name, pl.req.Door)
		})
	case why >= unlimited:
		pl.uncounted = append(pl.uncounted, uncounted{l, why >= keyMissing})
	}
}
