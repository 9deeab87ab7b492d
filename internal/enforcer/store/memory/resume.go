package memory

import (
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Reading is what an answer of another store told of a counter. Times are Unix microseconds.
type Reading struct {
	At, Used int64
	// Reset is when the whole allowance is back.
	Reset, BannedUntil int64
}

// Resume replaces a counter with one that goes on from a reading. A reading does not say when each
// charge was made, so all count as made as late as its Reset allows. Leases stay as they are. With
// keepTighter, so does a counter that has less left than the reading, or a ban of its own.
func (s *Store) Resume(counter store.Counter, rule *store.Rule, r Reading, keepTighter bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, window := s.now().UnixMicro(), rule.Window.Microseconds()
	d := s.open(0, &store.Charge{Counter: counter, Rule: rule}, now)
	if keepTighter {
		r.BannedUntil = max(r.BannedUntil, d.ban.until)
		if left, reset := d.algorithm.left(&d.state, &d.demand); reset > 0 && left < rule.Capacity()-r.Used {
			d.ban.until = r.BannedUntil
			s.save(d, max(left, 0), now)
			return
		}
	}
	d.state = state{at: r.At, used: r.Used, leases: d.leases, ban: ban{until: r.BannedUntil}}
	switch rule.Algorithm {
	case wire.TokenBucket:
		d.rate = rule.Limit
	case wire.LeakyBucket:
		d.rate = rule.Limit
		d.used, d.part = arith.MulDiv(r.Reset-r.At, rule.Limit, window)
	case wire.FixedWindow:
		d.start, d.end = r.At, r.Reset
	case wire.SlidingWindowCounter:
		if d.start = min(r.Reset-2*window, r.At); r.Reset-r.At <= window {
			earlier, _ := arith.MulDiv(r.Used, window, max(r.Reset-r.At, 1))
			d.start, d.used, d.earlier = r.Reset-window, 0, earlier
		}
	case wire.SlidingWindowLog:
		d.log = []logEntry{{at: min(r.Reset-window, r.At)}}
	}
	s.save(d, max(rule.Capacity()-r.Used, 0), now)
}

// Has reports whether the store keeps a counter.
func (s *Store) Has(counter store.Counter) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counters.find(counter.ID) != nil
}
