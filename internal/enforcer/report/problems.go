package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// problemTTL is how long a problem is reported after it was last seen.
const problemTTL = time.Minute

// Problems is what has lately kept a policy or a route from working as written, by reason.
type Problems struct {
	mu   sync.Mutex
	seen map[string]sighting
}

type sighting struct {
	message string
	at      time.Time
}

// Note keeps a problem's first message while it lasts, so that status is not rewritten for it.
func (p *Problems) Note(reason string, now time.Time, message func() string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.seen == nil {
		p.seen = map[string]sighting{}
	}
	last := p.seen[reason]
	if now.Sub(last.at) >= problemTTL {
		last.message = message()
	}
	p.seen[reason] = sighting{last.message, now}
}

// forget drops the problem of a reason or, for the empty one, all.
func (p *Problems) forget(reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.seen, func(seen string, _ sighting) bool { return reason == "" || reason == seen })
}

// Current lists the problems that were seen in the last minute.
func (p *Problems) Current(now time.Time) []wire.Problem {
	p.mu.Lock()
	defer p.mu.Unlock()
	var current []wire.Problem
	for _, reason := range slices.Sorted(maps.Keys(p.seen)) {
		if now.Sub(p.seen[reason].at) < problemTTL {
			current = append(current, wire.Problem{Reason: reason, Message: p.seen[reason].message})
		}
	}
	return current
}

// peerWatch notices when nearly all requests that go by address are taken for their proxy's. A few
// clients that forge the header do not set it off.
type peerWatch struct{ all, mistaken atomic.Int64 }

const peersToJudge = 10

func (w *peerWatch) saw(mistaken bool) {
	w.all.Add(1)
	if mistaken {
		w.mistaken.Add(1)
	}
}

func (w *peerWatch) mostlyMistaken() bool {
	if w.all.Load() < peersToJudge {
		return false
	}
	mistaken, all := w.mistaken.Swap(0), w.all.Swap(0)
	return mistaken*10 >= all*9
}

// Note records that something keeps a policy from working as written. message is asked only if that is news.
func (r *Recorder) Note(p *rules.Policy, reason string, message func() string) {
	if state, inForce := r.policies[p]; inForce {
		state.problems.Note(reason, r.options.Now(), message)
	}
}

// NoteLoss is told of each entry that the backlog drops.
func (r *Reporter) NoteLoss(policy string, entry *store.Entry) {
	r.lostSettlements.Inc()
	reason, message := wire.ProblemCounterFailed, "Redis raised an error on a counter, so a cost, refund or slot release was dropped"
	if entry.Status != store.Failed {
		reason, message = wire.ProblemBacklogFull, "too many costs, refunds, slot releases and changes of history wait for Redis, so further ones are dropped"
	} else if entry.Record != nil {
		reason, message = wire.ProblemHistoryFailed, fmt.Sprintf("Redis raised an error on the history of limit %q, so usage is missing from it: %v", entry.Charge.Rule.Name, entry.Err)
	}
	recorder := r.Recorder()
	recorder.Note(recorder.Rules.Policy(policy), reason, func() string { return message })
}

// fillsStore reports whether a policy has at least a quarter as many keys as the one with the most.
func fillsStore(id string, most []wire.PolicyKeys) bool {
	return slices.ContainsFunc(most, func(entry wire.PolicyKeys) bool { return entry.Policy == id && entry.Keys*4 >= most[0].Keys })
}

// LookForProblems finds those that no single request shows.
func (r *Reporter) LookForProblems(context.Context) {
	now, mostKeys := r.options.Now(), r.options.Store.Health().MostKeys
	for p, state := range r.Recorder().policies {
		if fillsStore(p.ID, mostKeys) {
			state.problems.Note(wire.ProblemMostKeys, now, func() string {
				return "this policy is among those with the most keys in the full Redis; key it on values that clients cannot invent, shorten its windows, or give Redis more memory"
			})
		} else {
			state.problems.forget(wire.ProblemMostKeys)
		}
		if state.relayed.mostlyMistaken() {
			state.problems.Note(wire.ProblemUntrustedProxy, now, func() string {
				return fmt.Sprintf("requests carry %s from a proxy that is not trusted, so its clients share one allowance and match as its address; add the proxy's network to clientIP.trustedProxies", p.ClientIP.Header)
			})
		}
		if state.unreadable.mostlyMistaken() {
			state.problems.Note(wire.ProblemUnreadableAddress, now, func() string {
				return fmt.Sprintf("a trusted proxy writes something in %s that is no address, so its clients share one allowance; name the header that holds their address in clientIP.header", p.ClientIP.Header)
			})
		}
		if state.calls.oftenUnread() {
			state.problems.Note(wire.ProblemUsageUnread, now, func() string {
				return "many calls to a model have paid their deposit, as their answers were cut short or stated no usage; have the server or the application report it, or narrow the limit's match"
			})
		}
		if p.Keys == nil {
			continue
		}
		if err := p.Keys.Refresh(); err != nil {
			state.problems.Note(wire.ProblemJWKSUnavailable, now, func() string {
				return fmt.Sprintf("cannot fetch jwt.jwksURI, so only keys fetched earlier verify tokens: %v", err)
			})
		} else {
			state.problems.forget(wire.ProblemJWKSUnavailable)
		}
	}
}
