package rules

import (
	"cmp"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

const day = 24 * time.Hour

// maxOwnRules bounds the rules that a limit keeps for its consumers. Others are made again when they are needed.
const maxOwnRules = 4096

// figures are a limit's rules: one for each tier, and for each consumer with terms of its own.
type figures struct {
	// standard applies to every tier that tiers does not name. An unlimited tier's rule is nil.
	standard *store.Rule
	tiers    map[string]*store.Rule
	// historyOnly is what an unlimited tier is charged by. It is nil without a history.
	historyOnly *store.Rule
	// own lets consumers with the same terms share a rule, which a store recognises by its address.
	// It is nil unless the limit counts by consumer.
	own *lru.Cache[terms, *store.Rule]
}

type terms struct {
	base   *store.Rule
	limit  int64
	anchor time.Time
}

func (l *Limit) prepareFigures() (err error) {
	rule := store.Rule{
		Policy: l.Policy.ID, Name: l.Name, Unit: l.Unit, OnError: l.OnStoreError,
		Algorithm: l.Algorithm, Limit: l.Limit.Limit, Burst: l.Burst, Window: milliseconds(l.WindowMs),
		MaxDelay: milliseconds(l.MaxDelayMs), QueueSize: l.QueueSize, Ban: l.Ban, Refundable: l.NeedsResponse(), Thresholds: l.NotifyAtPercent,
		Prefetch: l.Prefetch,
	}
	if l.Calendar != nil {
		rule.Period = l.Calendar.Period
		if rule.Location, err = time.LoadLocation(l.Calendar.TimeZone); err != nil {
			return err
		}
	}
	if l.HistoryDays > 0 {
		rule.History = store.NewHistory(&rule, time.Duration(l.HistoryDays)*day)
		l.historyOnly = &store.Rule{
			Policy: rule.Policy, Name: l.Name, OnError: wire.OnErrorAllow, Algorithm: store.Unlimited, Limit: wire.MaxAmount,
			Refundable: rule.Refundable, History: rule.History,
		}
	}
	rule.PendingSpan = pendingSpan(l.Limit, rule.UsualWindow())
	l.standard, l.tiers = new(rule), map[string]*store.Rule{}
	for _, tier := range l.Tiers {
		rule.Limit, rule.Burst = tier.Limit, tier.Burst
		if l.tiers[tier.Name] = nil; !tier.Unlimited {
			l.tiers[tier.Name] = new(rule)
		}
	}
	if l.CountsByConsumer() {
		l.own, err = lru.New[terms, *store.Rule](maxOwnRules)
	}
	return err
}

func milliseconds(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// pendingSpan is how long a charge waits at least for its outcome before it counts as final. A status
// comes with the head of a response, and a cost may come at the end of a long stream.
func pendingSpan(spec *wire.Limit, window time.Duration) time.Duration {
	switch {
	case !spec.NeedsResponse() || spec.Algorithm == wire.Concurrency:
		return 0
	case spec.Metered():
		return min(window, 5*time.Minute)
	}
	return min(window, 30*time.Second)
}

// Rule returns the limit as a tier meets it, or nil if the tier is unlimited. The empty tier never is.
func (l *Limit) Rule(tier string) *store.Rule {
	if rule, named := l.tiers[tier]; named {
		return rule
	}
	return l.standard
}

// History returns the limit's, or nil.
func (l *Limit) History() *store.History { return l.standard.History }

// Rule returns the limit as the step's tier and consumer meet it, or nil if they are unlimited.
func (s *Step) Rule() *store.Rule {
	l, consumer := s.Limit, s.Consumer
	rule := l.Rule(s.Tier)
	if consumer == nil || l.own == nil {
		return rule
	}
	limit, hasOwn := consumer.Limits[l.Name]
	anchored := consumer.PeriodStart != "" && l.Calendar != nil && l.Calendar.ByConsumer
	if !hasOwn && (!anchored || rule == nil) {
		return rule
	}
	wanted := terms{base: cmp.Or(rule, l.standard), limit: limit}
	if !hasOwn {
		wanted.limit = rule.Limit
	}
	if anchored {
		wanted.anchor = anchorOf(consumer.PeriodStart, l.Calendar.Period)
	}
	if rule, _ = l.own.Peek(wanted); rule == nil {
		rule = wanted.rule()
		l.own.Add(wanted, rule)
	}
	return rule
}

// ChargedRule is Rule for a charge, which an unlimited tier makes too if the limit keeps history.
func (s *Step) ChargedRule() *store.Rule { return cmp.Or(s.Rule(), s.Limit.historyOnly) }

// rule keeps a bucket's burst if that differs from its limit, and so was set on purpose.
func (t terms) rule() *store.Rule {
	rule := *t.base
	if rule.Algorithm == wire.TokenBucket && (rule.Burst == rule.Limit || t.limit == 0) {
		rule.Burst = t.limit
	}
	rule.Limit, rule.Anchor = t.limit, t.anchor
	return &rule
}

// anchorOf returns one date for all that start the same periods.
func anchorOf(periodStart string, period wire.Period) time.Time {
	date, _ := time.Parse(time.DateOnly, periodStart) // anything else gives the calendar's own periods
	const leapYear = 2024                             // which starts on a Monday
	switch period {
	case wire.Week:
		return time.Date(leapYear, time.January, 7+int(date.Weekday()), 0, 0, 0, 0, time.UTC)
	case wire.Month:
		return time.Date(leapYear, time.January, date.Day(), 0, 0, 0, 0, time.UTC)
	}
	return time.Date(leapYear, date.Month(), date.Day(), 0, 0, 0, 0, time.UTC)
}

// StepOf returns the step of a charge that another replica has made.
func (l *Limit) StepOf(tier, consumer string) Step {
	step := Step{Limit: l, Tier: tier}
	if consumer != "" && l.Policy.consumers != nil {
		step.Consumer = l.Policy.consumers.Named(consumer)
	}
	return step
}
