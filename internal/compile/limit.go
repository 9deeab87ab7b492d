package compile

import (
	"cmp"
	"regexp"
	"slices"
	"time"
	_ "time/tzdata" // the image has no zone database, and a user's machine may not

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/enforcer/expr"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	defaultMaxDelay = "5s"
	maxCount        = 1_000_000
)

var (
	jsonPointer = form{256, regexp.MustCompile(`^(/([^~/]|~[01])*)+$`),
		"must be a JSON pointer such as /usage/total_tokens, with ~0 for ~ and ~1 for / in a name"}
	// The capital keeps out names that only one machine knows, such as localtime and posixrules.
	timeZone = form{64, regexp.MustCompile(`^[A-Z][-+_/a-zA-Z0-9]*$`),
		"must be an IANA time zone, such as Europe/Berlin or UTC"}
)

func (c *compiler) limits(at *field.Path, mode v1alpha1.Mode, onStoreError v1alpha1.OnStoreError) []wire.Limit {
	if len(c.spec.Limits) == 0 {
		c.required(at, "add at least one limit")
	}
	names := map[string]bool{}
	return each(&c.checker, at, c.spec.Limits, 32, func(at *field.Path, limit v1alpha1.Limit) wire.Limit {
		c.name(at.Child("name"), limit.Name, names)
		compiled := wire.Limit{
			Name:         limit.Name,
			Algorithm:    wire.Algorithm(limit.Algorithm),
			Mode:         wire.Mode(Milder(mode, c.mode(at.Child("mode"), limit.Mode))),
			OnStoreError: wire.OnStoreError(c.onStoreError(at.Child("onStoreError"), limit.OnStoreError, onStoreError)),
			Match:        c.matches(at.Child("match"), limit.Match, 32),
			Key:          c.key(at.Child("key"), limit.Key, limit.Match),
			WhenKeyMissing: wire.WhenKeyMissing(choice(&c.checker, at.Child("whenKeyMissing"), limit.WhenKeyMissing,
				v1alpha1.WhenKeyMissingClientIP, v1alpha1.WhenKeyMissingSkip, v1alpha1.WhenKeyMissingDeny)),
			Costs:              c.costs(at.Child("costs"), limit.Costs),
			ResponseCost:       c.responseCost(at.Child("responseCost"), limit.ResponseCost),
			CountStatuses:      c.countStatuses(at.Child("countStatuses"), limit.CountStatuses),
			CountStatusClasses: c.countStatusClasses(at.Child("countStatusClasses"), limit.CountStatusClasses),
			Ban:                c.ban(at.Child("ban"), &limit),
			HistoryDays:        c.history(at.Child("history"), &limit),
			NotifyAtPercent:    c.thresholds(at.Child("notifyAtPercent"), &limit),
		}
		// What the other fields may hold depends on the algorithm.
		if requiredChoice(&c.checker, at.Child("algorithm"), limit.Algorithm, v1alpha1.TokenBucket, v1alpha1.LeakyBucket,
			v1alpha1.FixedWindow, v1alpha1.SlidingWindowLog, v1alpha1.SlidingWindowCounter, v1alpha1.Concurrency) {
			compiled.Unit = c.unit(at, &limit)
			compiled.Limit, compiled.Burst = c.limitAndBurst(at, limit.Algorithm, c.allowance(at, limit.Limit, limit.Budget), limit.Burst)
			compiled.WindowMs, compiled.Calendar = c.span(at, &limit)
			compiled.MaxDelayMs, compiled.QueueSize = c.queue(at, &limit)
			compiled.Tiers = c.limitTiers(at.Child("tiers"), &limit)
		}
		if limit.Algorithm == v1alpha1.Concurrency && (limit.Costs != nil || limit.ResponseCost != nil || limit.CountStatuses != nil) {
			c.forbidden(at, "a request takes one Concurrency slot until it ends: remove costs, responseCost and countStatuses")
		}
		if limit.Algorithm == v1alpha1.Concurrency && limit.CountStatusClasses != nil {
			c.forbidden(at, "a request takes one Concurrency slot until it ends: remove countStatusClasses")
		}
		compiled.Prefetch = limit.Prefetch && c.mayPrefetch(at.Child("prefetch"), &compiled)
		return compiled
	})
}

func (c *compiler) mayPrefetch(at *field.Path, limit *wire.Limit) bool {
	switch {
	case !limit.Algorithm.CanPrefetch():
		c.forbidden(at, "prefetch is for TokenBucket and FixedWindow: use one of those or remove prefetch")
	case limit.NeedsEachCharge():
		c.forbidden(at, "history, notifyAtPercent, ban, responseCost, countStatuses, tokens and money need each charge in Redis: remove prefetch, or move them to another limit")
	default:
		return true
	}
	return false
}

// Milder returns the mode that a limit is in, given its own and its policy's.
func Milder(a, b v1alpha1.Mode) v1alpha1.Mode {
	if a == v1alpha1.ModeEnforce || b == v1alpha1.ModeDisabled {
		return b
	}
	return a
}

// limitAndBurst serves a limit and each of its tiers.
func (c *compiler) limitAndBurst(at *field.Path, algorithm v1alpha1.Algorithm, limit, burst *int64) (int64, int64) {
	if limit == nil {
		c.required(at.Child("limit"), "set how many requests to allow, or 0 to block them all")
	}
	allowance := optionalNumber(&c.checker, at.Child("limit"), limit, 0, 0, wire.MaxAmount)
	if allowance > wire.MaxLogLimit && (algorithm == v1alpha1.SlidingWindowLog || algorithm == v1alpha1.Concurrency) {
		c.invalid(at.Child("limit"), allowance, "SlidingWindowLog and Concurrency keep an entry per request, so limit is at most 10000: lower it or use SlidingWindowCounter")
	}
	if algorithm != v1alpha1.TokenBucket {
		if burst != nil {
			c.forbidden(at.Child("burst"), "burst is for TokenBucket: use that algorithm or remove burst")
		}
		return allowance, 0
	}
	capacity := optionalNumber(&c.checker, at.Child("burst"), burst, allowance, 1, wire.MaxAmount)
	if allowance == 0 {
		return 0, 0 // setting limit to 0 blocks at once, whatever burst was left beside it
	}
	return allowance, capacity
}

// span returns a limit's window or its calendar.
func (c *compiler) span(at *field.Path, limit *v1alpha1.Limit) (int64, *wire.Calendar) {
	switch {
	case limit.Calendar != nil && limit.Algorithm != v1alpha1.FixedWindow:
		c.forbidden(at.Child("calendar"), "calendar is for FixedWindow: use that algorithm or remove calendar")
	case limit.Calendar != nil && limit.Window != "":
		c.forbidden(at.Child("calendar"), "calendar takes the place of window: remove one of them")
	case limit.Calendar != nil:
		return 0, c.calendar(at.Child("calendar"), limit)
	case limit.Algorithm == v1alpha1.Concurrency:
		if limit.Window != "" {
			c.forbidden(at.Child("window"), "Concurrency counts requests in flight: remove window")
		}
	case limit.Window == "":
		c.required(at.Child("window"), "set a window, such as 1m")
	default:
		return c.duration(at.Child("window"), limit.Window, wire.MinWindow, wire.MaxWindow), nil
	}
	return 0, nil
}

func (c *compiler) calendar(at *field.Path, limit *v1alpha1.Limit) *wire.Calendar {
	calendar := limit.Calendar
	requiredChoice(&c.checker, at.Child("period"), calendar.Period,
		v1alpha1.PeriodMinute, v1alpha1.PeriodHour, v1alpha1.PeriodDay, v1alpha1.PeriodWeek, v1alpha1.PeriodMonth, v1alpha1.PeriodYear)
	zone := cmp.Or(calendar.TimeZone, "UTC")
	if c.text(at.Child("timeZone"), zone, timeZone) {
		// Local would differ from one replica to the next.
		if _, err := time.LoadLocation(zone); err != nil || zone == "Local" {
			c.invalid(at.Child("timeZone"), zone, timeZone.fix)
		}
	}
	return &wire.Calendar{Period: wire.Period(calendar.Period), TimeZone: zone, ByConsumer: c.anchoredByConsumer(at.Child("anchor"), limit)}
}

func (c *compiler) queue(at *field.Path, limit *v1alpha1.Limit) (maxDelayMs, size int64) {
	if limit.Algorithm != v1alpha1.LeakyBucket {
		if limit.MaxDelay != "" || limit.QueueSize != nil {
			c.forbidden(at, "maxDelay and queueSize are for LeakyBucket: use that algorithm or remove them")
		}
		return 0, 0
	}
	return c.duration(at.Child("maxDelay"), cmp.Or(limit.MaxDelay, defaultMaxDelay), 0, wire.MaxDelay),
		optionalNumber(&c.checker, at.Child("queueSize"), limit.QueueSize, 0, 1, maxCount)
}

func (c *compiler) limitTiers(at *field.Path, limit *v1alpha1.Limit) []wire.TierLimit {
	names := map[string]bool{}
	return each(&c.checker, at, limit.Tiers, 32, func(at *field.Path, tier v1alpha1.TierFigures) wire.TierLimit {
		c.name(at.Child("name"), tier.Name, names)
		if tier.Name != "" && !slices.ContainsFunc(c.spec.Tiers, func(t v1alpha1.Tier) bool { return t.Name == tier.Name }) {
			c.invalid(at.Child("name"), tier.Name, "a limit has figures for an undeclared tier: add the tier to spec.tiers")
		}
		compiled := wire.TierLimit{Name: tier.Name, Unlimited: tier.Unlimited}
		switch {
		case limit.Budget != "" && tier.Limit != nil, limit.Budget == "" && tier.Budget != "":
			c.forbidden(at, "a limit and its tiers count the same thing: write budget in all of them, or in none")
		case tier.Unlimited == (tier.Limit != nil || tier.Budget != ""), tier.Unlimited && tier.Burst != nil:
			c.forbidden(at, "set either limit, with an optional burst, or unlimited: true")
		case !tier.Unlimited:
			compiled.Limit, compiled.Burst = c.limitAndBurst(at, limit.Algorithm, c.allowance(at, tier.Limit, tier.Budget), tier.Burst)
		}
		return compiled
	})
}

// costs allows a value above the limit: it may fit in another tier, and the denial says that it never will.
func (c *compiler) costs(at *field.Path, costs []v1alpha1.Cost) []wire.Cost {
	notEmpty(&c.checker, at, costs)
	return each(&c.checker, at, costs, 32, func(at *field.Path, cost v1alpha1.Cost) wire.Cost {
		if len(cost.Match) == 0 && (cost.Match != nil || cost.Expression == "") {
			c.required(at.Child("match"), "say which requests have this cost, such as match: [{pathPrefix: /}] for all")
		}
		if cost.Value == nil && cost.Expression == "" {
			c.required(at.Child("value"), "set what these requests cost, or 0 to make them free")
		} else if cost.Value != nil && cost.Expression != "" {
			c.forbidden(at.Child("expression"), "expression takes the place of value: remove one of them")
		}
		first := len(c.regexes)
		matches := c.matches(at.Child("match"), cost.Match, 4)
		c.regexes = append(c.regexes, c.regexes[first:]...) // each is compiled once to restrict, and once to grant
		return wire.Cost{
			Match:      matches,
			Value:      optionalNumber(&c.checker, at.Child("value"), cost.Value, 0, 0, wire.MaxAmount),
			Expression: c.expression(at.Child("expression"), cost.Expression, expr.Cost),
		}
	})
}

func (c *compiler) responseCost(at *field.Path, cost *v1alpha1.ResponseCost) *wire.ResponseCost {
	if cost == nil {
		return nil
	}
	if countTrue(cost.Header != "", cost.JSONPointers != nil, cost.Expression != "") != 1 {
		c.forbidden(at, "set exactly one of header, jsonPointers and expression")
	}
	c.optionalText(at.Child("header"), cost.Header, headerName)
	notEmpty(&c.checker, at.Child("jsonPointers"), cost.JSONPointers)
	pointers := c.texts(at.Child("jsonPointers"), cost.JSONPointers, 32, jsonPointer)
	c.unique(at.Child("jsonPointers"), pointers)
	return &wire.ResponseCost{Header: cost.Header, JSONPointers: pointers, Expression: c.expression(at.Child("expression"), cost.Expression, expr.ResponseCost)}
}

func (c *compiler) countStatuses(at *field.Path, statuses []int32) []int {
	notEmpty(&c.checker, at, statuses)
	compiled := each(&c.checker, at, statuses, 128, func(at *field.Path, status int32) int {
		return int(number(&c.checker, at, status, 100, 599))
	})
	slices.Sort(compiled)
	return slices.Compact(compiled)
}

func (c *compiler) countStatusClasses(at *field.Path, classes []v1alpha1.StatusClass) []int {
	notEmpty(&c.checker, at, classes)
	known := []v1alpha1.StatusClass{"1xx", "2xx", "3xx", "4xx", "5xx"}
	compiled := each(&c.checker, at, classes, len(known), func(at *field.Path, class v1alpha1.StatusClass) int {
		requiredChoice(&c.checker, at, class, known...)
		return slices.Index(known, class) + 1
	})
	slices.Sort(compiled)
	return slices.Compact(compiled)
}

func (c *compiler) ban(at *field.Path, limit *v1alpha1.Limit) *wire.Ban {
	ban := limit.Ban
	if ban == nil {
		return nil
	}
	if len(limit.Key) == 0 {
		c.forbidden(at, "a ban on a shared counter would block every client: set key")
	}
	return &wire.Ban{
		AfterDenials: number(&c.checker, at.Child("afterDenials"), ban.AfterDenials, 1, maxCount),
		WithinMs:     c.duration(at.Child("within"), ban.Within, wire.MinWindow, wire.MaxWindow),
		DurationMs:   c.duration(at.Child("duration"), ban.Duration, wire.MinWindow, wire.MaxWindow),
	}
}
