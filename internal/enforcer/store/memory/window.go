package memory

import (
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
)

// fixedWindow counts from a key's first charge until a window later, or the calendar period's end.
type fixedWindow struct{}

func (fixedWindow) rewind(s *state, rule *store.Rule, lag int64) {
	if rule.Period == "" {
		s.start, s.end = s.start-lag, s.end-lag
	} else if s.start > s.at {
		_, end := rule.PeriodAt(s.at)
		s.start, s.end = s.at, min(s.end, end)
	}
}

func (fixedWindow) advance(s *state, _ *store.Rule, now int64) {
	if now >= s.end {
		s.used, s.granted, s.start, s.end, s.pending = 0, 0, 0, 0, pending{}
	}
	s.at = now
}

func (fixedWindow) wait(s *state, d *demand) int64 {
	if s.used+d.need <= d.Rule.Limit+s.granted {
		return 0
	}
	return s.end - s.at
}

func (fixedWindow) add(s *state, d *demand, cost int64) {
	if s.end == 0 {
		s.start, s.end = s.at, s.at+d.Rule.Window.Microseconds()
		if d.Rule.Period != "" {
			_, s.end = d.Rule.PeriodAt(s.at)
		}
	}
	s.used = min(s.used+cost, arith.Most)
}

func (fixedWindow) refund(s *state, _ *demand, amount, at int64) {
	if at >= s.start {
		s.used = max(s.used-amount, 0)
	}
}

func (fixedWindow) left(s *state, d *demand) (remaining, reset int64) {
	if s.used > 0 || s.granted > 0 {
		reset = s.end - s.at
	}
	return d.Rule.Limit + s.granted - s.used, reset
}

func (fixedWindow) expiry(s *state, _ *store.Rule) int64 { return s.end }

// slidingCounter adds to this window's count the earlier one's, weighted by how much of that window
// is less than a window ago. Its windows follow each other from a key's first charge.
type slidingCounter struct{}

func (slidingCounter) rewind(s *state, _ *store.Rule, lag int64) { s.start = max(s.start-lag, 0) }

func (slidingCounter) advance(s *state, rule *store.Rule, now int64) {
	s.at = now
	switch window := rule.Window.Microseconds(); {
	case s.at >= s.start+2*window:
		s.used, s.earlier = 0, 0
	case s.at >= s.start+window:
		s.used, s.earlier, s.start = 0, s.used, s.start+window
	}
}

func (slidingCounter) wait(s *state, d *demand) int64 {
	window := d.Rule.Window.Microseconds()
	room, fading, gone := d.Rule.Limit-d.need-s.used, s.earlier, s.start+window
	if room < 0 {
		room, fading, gone = d.Rule.Limit-d.need, s.used, gone+window
	}
	if fading <= room {
		return 0
	}
	overlap, _ := arith.MulDiv(room, window, fading)
	return max(gone-overlap-s.at, 0)
}

func (slidingCounter) add(s *state, _ *demand, cost int64) {
	if s.used == 0 && s.earlier == 0 {
		s.start = s.at
	}
	s.used = min(s.used+cost, arith.Most)
}

func (slidingCounter) refund(s *state, d *demand, amount, at int64) {
	if at >= s.start {
		s.used = max(s.used-amount, 0)
	} else if at >= s.start-d.Rule.Window.Microseconds() {
		s.earlier = max(s.earlier-amount, 0)
	}
}

func (slidingCounter) left(s *state, d *demand) (remaining, reset int64) {
	window := d.Rule.Window.Microseconds()
	remaining = d.Rule.Limit - s.used
	if s.earlier > 0 {
		reset = s.start + window - s.at
		weighted, rest := arith.MulDiv(s.earlier, reset, window)
		remaining -= weighted + min(rest, 1)
	}
	if s.used > 0 {
		reset = s.start + 2*window - s.at
	}
	return remaining, reset
}

func (slidingCounter) expiry(s *state, rule *store.Rule) int64 {
	return s.start + 2*rule.Window.Microseconds()
}
