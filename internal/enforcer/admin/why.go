package admin

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// lately is for how long after its last denial a key counts as throttled or refused, and a shared counter as denying.
const lately = time.Minute

// inquiry is one call of Why.
type inquiry struct {
	Admin
	now time.Time
	// storeErr is the store's first error, after which it is not asked again.
	storeErr error
	response wire.WhyResponse
}

// lead is a counter that may hold the subject back.
type lead struct {
	step rules.Step
	// denied is this replica's record of it, and bannedSince is from the index. Either may be zero.
	denied      report.Denial
	bannedSince time.Time
}

// Why finds what holds a client back in any policy. It follows this replica's recent denials, the index of
// bans, and the keys that the text makes up by itself. Without the store, it answers from the first.
func (a Admin) Why(ctx context.Context, req wire.WhyRequest) (wire.WhyResponse, error) {
	if req.Key == "" {
		return wire.WhyResponse{}, invalid("key", "must be a consumer, an API key, an address or a key")
	}
	q := &inquiry{Admin: a, storeErr: a.sync(ctx), now: a.Engine.Now(), response: wire.WhyResponse{Holds: []wire.Hold{}}}
	if network, err := wire.ParseNetwork(strings.TrimPrefix(req.Key, "ip:")); err == nil {
		networks := []netip.Prefix{network}
		if counted := (match.Client{Addr: network.Addr()}).Counted(); network.IsSingleIP() {
			networks = append(networks, netip.PrefixFrom(counted, counted.BitLen()))
		}
		q.response.Blocks = a.blocksAround(networks)
	}
	recorder := a.Engine.Reporter.Recorder()
	for _, p := range recorder.Rules.Policies {
		if ctx.Err() != nil {
			return wire.WhyResponse{}, ctx.Err()
		}
		q.askPolicy(ctx, p, p.Subject(req.Key), recorder.Denials(p))
	}
	if q.storeErr != nil {
		q.response.StoreError = q.storeErr.Error()
	}
	return q.response, nil
}

func (q *inquiry) askPolicy(ctx context.Context, p *rules.Policy, subject *rules.Subject, denials []report.Denial) {
	leads := map[[16]byte]*lead{}
	leadTo := func(step rules.Step) *lead {
		id := step.Counter().ID
		if leads[id] == nil {
			leads[id] = &lead{step: step}
		}
		return leads[id]
	}
	whole := map[[16]byte]rules.Step{}
	for _, l := range p.Limits {
		for _, step := range subject.Steps(l) {
			whole[step.Counter().ID] = step
		}
	}
	concerns := func(step *rules.Step) bool { return whole[step.Counter().ID].Limit != nil || subject.IsIn(step) }

	slices.SortFunc(denials, func(a, b report.Denial) int { return b.Last.Compare(a.Last) })
	for _, denial := range denials {
		if denial.Refusal.Status != 0 {
			q.addRefusal(p, subject, &denial)
		} else if step, ok := stepOf(p, &denial); ok && (concerns(&step) || q.mayBeAnyones(&step, &denial)) {
			found := leadTo(step)
			found.denied = joined(found.denied, denial)
		}
	}
	if q.storeErr == nil {
		var bans []enforcer.IndexedBan
		bans, _, q.storeErr = q.Engine.IndexedBans(ctx, p)
		for _, ban := range bans {
			if concerns(&ban.Step) {
				leadTo(ban.Step).bannedSince = ban.Since
			}
		}
	}
	for _, step := range whole {
		leadTo(step)
	}
	for _, found := range leads {
		if found.step.Limit.Mode == wire.ModeEnforce {
			q.follow(ctx, found)
		}
	}
	for _, pass := range q.Engine.Passes().Of(p, q.now) {
		if step, ok := stepOf(p, &report.Denial{Limit: pass.Limit, Key: pass.Key}); ok && concerns(&step) {
			q.response.Passes = append(q.response.Passes, wire.PolicyPass{Policy: p.ID, Pass: pass})
		}
	}
}

// stepOf reports false if an edit has taken the denial's limit or counter away.
func stepOf(p *rules.Policy, denial *report.Denial) (rules.Step, bool) {
	l := p.LimitNamed(denial.Limit)
	if l == nil {
		return rules.Step{}, false
	}
	step, fits := l.StepOf(denial.Tier, denial.Consumer).WithKey(denial.Key)
	return step, fits && (denial.Count == 0 || step.Counter().ID == denial.Counter)
}

// mayBeAnyones reports whether a shared counter is denying requests of which nothing says whose they are.
func (q *inquiry) mayBeAnyones(step *rules.Step, denial *report.Denial) bool {
	return len(step.Limit.OwnKey()) == 0 && denial.Consumer == "" && q.now.Sub(denial.Last) < lately
}

// joined adds an earlier run on the same counter, which is another consumer's.
func joined(latest, earlier report.Denial) report.Denial {
	if latest.Count == 0 {
		return earlier
	}
	if latest.Count += earlier.Count; earlier.First.Before(latest.First) {
		latest.First = earlier.First
	}
	return latest
}

func holdOf(p *rules.Policy, denial *report.Denial) wire.Hold {
	return wire.Hold{
		ID: hex.EncodeToString(denial.Counter[:]), Policy: p.ID, Limit: denial.Limit, Key: denial.Key,
		Since: denial.First.UTC(), Denials: denial.Count, LastDenied: denial.Last.UTC(),
	}
}

// addRefusal leaves the refusals of a block to the block, which says more.
func (q *inquiry) addRefusal(p *rules.Policy, subject *rules.Subject, denial *report.Denial) {
	if denial.Refusal.Blocked() || !subject.Is(denial.Key, denial.Consumer) {
		return
	}
	hold := holdOf(p, denial)
	if hold.State, hold.Message = wire.HoldEnded, fmt.Sprintf("%d: %s", denial.Refusal.Status, denial.Refusal.Message); q.now.Sub(denial.Last) < lately {
		hold.State = wire.HoldRefused
	}
	q.response.Holds = append(q.response.Holds, hold)
}

// follow adds a hold if the counter holds its key back, or has denied it.
func (q *inquiry) follow(ctx context.Context, found *lead) {
	step, denied := &found.step, found.denied
	denied.Limit, denied.Key, denied.Counter = step.Limit.Name, step.KeyName(), step.Counter().ID
	hold := holdOf(step.Limit.Policy, &denied)
	hold.Shared = len(step.Limit.OwnKey()) == 0
	_, hasPass := q.Engine.Passes().Until(step.Counter(), q.now)
	if hold.State = wire.HoldEnded; !hasPass && step.Rule() != nil {
		q.judge(ctx, found, &hold)
	}
	if denied.Count > 0 || hold.State == wire.HoldBanned || hold.State == wire.HoldSpent {
		q.response.Holds = append(q.response.Holds, hold)
	}
}

// judge sets a hold's state and times by what its counter says now.
func (q *inquiry) judge(ctx context.Context, found *lead, hold *wire.Hold) {
	step, denied := &found.step, &found.denied
	rule, result := q.peek(ctx, *step, denied.Count > 0 || !found.bannedSince.IsZero())
	after := func(wait time.Duration) time.Time {
		return q.Engine.TimeOf(step.Counter(), rule, &result).Add(wait).UTC()
	}
	switch short := step.Limit.Algorithm != wire.LeakyBucket && denied.Cost > result.Remaining; {
	case q.storeErr != nil:
		hold.State = wire.HoldUnknown
	case result.Code == store.Banned:
		hold.State, hold.Until = wire.HoldBanned, after(result.RetryAfter)
		hold.Since = cmp.Or(found.bannedSince, enforcer.BanStart(rule, after(result.BannedFor)))
	case result.Code == store.Impossible || short && denied.Cost > rule.Capacity()+result.Granted:
		hold.State = wire.HoldNeverFits
	case result.Code.Denies() && (rule.Algorithm == wire.Concurrency || result.Provisional):
		hold.State = wire.HoldThrottled
	case result.Code.Denies():
		hold.State, hold.Until = wire.HoldSpent, after(result.RetryAfter)
	case short && q.now.Before(denied.Until):
		hold.State, hold.Until = wire.HoldSpent, denied.Until.UTC()
	case denied.Until.Sub(denied.Last) < lately && q.now.Sub(denied.Last) < lately && result.Reset > 0:
		hold.State = wire.HoldThrottled
	}
}

// peek reads a counter. If only a request could tell the key's tier, the answer is that of a tier with room, if any has.
func (q *inquiry) peek(ctx context.Context, step rules.Step, knowsTier bool) (rule *store.Rule, result store.Result) {
	tiers := []string{step.Tier}
	for _, tier := range step.Limit.Policy.Tiers {
		if !knowsTier && step.Tier == "" && len(tier.Match) > 0 {
			tiers = append(tiers, tier.Name)
		}
	}
	rule = step.Rule()
	for i := 0; i < len(tiers) && q.storeErr == nil && result.Code != store.Fits; i++ {
		if step.Tier = tiers[i]; i == 0 || step.Rule() != nil && step.Rule().Limit > 0 {
			rule = step.Rule()
			result, q.storeErr = q.Engine.Store().Peek(ctx, step.Counter(), rule)
		}
	}
	return rule, result
}
