package memory

import (
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// state is one counter. It records what was used, never what is left, so new figures refill
// nothing. Times are Unix microseconds. The zero value is a counter that nobody has used.
type state struct {
	// at is when it was last changed. For Concurrency, only a lease or a counted denial moves it.
	at   int64
	used int64
	// A bucket holds used + part/window, and drains by rate in each window.
	part, rate int64
	// A window runs from start to end. earlier is what the one before it used.
	start, end, earlier int64
	// granted is added to the allowance of a FixedWindow until end.
	granted   int64
	log       []logEntry
	leases    *leases
	ban       ban
	pending   pending
	inherited inherited
}

// algorithm is a way of counting. Each has a twin in the Lua of package redisstore.
type algorithm interface {
	// rewind moves a state back by lag, after the clock was set back and state.at with it. What was
	// used stays used.
	rewind(s *state, rule *store.Rule, lag int64)
	// advance brings a copy of the stored state up to the present. It comes before those below.
	advance(s *state, rule *store.Rule, now int64)
	// wait returns how long it is until the demand fits, or zero if it fits now.
	wait(s *state, d *demand) int64
	add(s *state, d *demand, cost int64)
	// refund gives back part of a charge that was made at an earlier state.at.
	refund(s *state, d *demand, amount, at int64)
	// left returns the cost that fits now, which may be negative, and the wait until all is back.
	left(s *state, d *demand) (remaining, reset int64)
	// expiry returns the time from which the state is as good as unused.
	expiry(s *state, rule *store.Rule) int64
}

// demand is a charge as an algorithm sees it.
type demand struct {
	*store.Charge
	now int64
	// need is what must fit: the cost, and at least one.
	need int64
	// longestWait is the longest wait in a LeakyBucket.
	longestWait int64
}

func algorithmOf(rule *store.Rule) algorithm {
	switch rule.Algorithm {
	case wire.TokenBucket:
		return tokenBucket{}
	case wire.LeakyBucket:
		return leakyBucket{}
	case wire.FixedWindow:
		return fixedWindow{}
	case wire.SlidingWindowCounter:
		return slidingCounter{}
	case wire.SlidingWindowLog:
		return slidingLog{}
	case wire.Concurrency:
		return concurrency{}
	case store.Unlimited:
		return unlimited{}
	}
	panic("unknown algorithm " + rule.Algorithm) // the engine refuses such a policy when it loads
}

// unlimited admits everything, and counts nothing.
type unlimited struct{}

func (unlimited) rewind(*state, *store.Rule, int64)       {}
func (unlimited) advance(*state, *store.Rule, int64)      {}
func (unlimited) wait(*state, *demand) int64              { return 0 }
func (unlimited) add(*state, *demand, int64)              {}
func (unlimited) refund(*state, *demand, int64, int64)    {}
func (unlimited) left(_ *state, d *demand) (int64, int64) { return d.Rule.Limit, 0 }
func (unlimited) expiry(*state, *store.Rule) int64        { return 0 }

// ban counts denials in a span that starts at the first of them.
type ban struct{ denials, spanEnd, until int64 }

func (b *ban) rewind(lag int64) { b.spanEnd, b.until = max(b.spanEnd-lag, 0), max(b.until-lag, 0) }

func (b *ban) deny(rule *wire.Ban, now int64) {
	if now >= b.spanEnd {
		b.denials, b.spanEnd = 0, now+rule.WithinMs*1000
	}
	if b.denials++; b.denials >= rule.AfterDenials {
		*b = ban{until: now + rule.DurationMs*1000}
	}
}
