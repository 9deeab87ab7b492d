package memory

import (
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Reading is what an answer of another store told of a counter. Times are Unix microseconds.
type Reading struct {
	At, Used, Granted int64
	// Pending is the part of Used that may yet be refunded.
	Pending int64
	// Reset is when the whole allowance is back.
	Reset, BannedUntil int64
}

// inherited describes the charges that a counter took over from a Reading.
type inherited struct {
	// at is when they count as made, and until is when they stop counting.
	at, until int64
	// pending never becomes final by itself, since other replicas may have been told of its refund.
	pending int64
}

func (i *inherited) pendingAt(now int64) int64 {
	if now >= i.until {
		return 0
	}
	return i.pending
}

func (i *inherited) rewind(lag, now int64) { i.at, i.until = min(i.at, now), i.until-lag }

// Resume replaces a counter with one that goes on from a reading. A reading does not say when each
// charge was made, so all count as made as late as its Reset allows. Leases stay as they are. With
// keepTighter, so does a counter that has less left than the reading, or a ban of its own.
func (s *Store) Resume(counter store.Counter, rule *store.Rule, r Reading, keepTighter bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, window := s.now().UnixMicro(), rule.Window.Microseconds()
	d := s.open(0, &store.Charge{Counter: counter, Rule: rule}, now)
	if lag := r.At - now; lag > 0 { // the clock was set back since
		r.At, r.Reset, r.BannedUntil = now, r.Reset-lag, max(r.BannedUntil-lag, 0)
		if rule.Period != "" {
			_, end := rule.PeriodAt(now)
			r.Reset = min(r.Reset+lag, end)
		}
	}
	if keepTighter {
		r.BannedUntil = max(r.BannedUntil, d.ban.until)
		if left, reset := d.algorithm.left(&d.state, &d.demand); reset > 0 && left < rule.Capacity()+r.Granted-r.Used {
			d.ban.until = r.BannedUntil
			s.save(d, max(left, 0), now)
			return
		}
	}
	d.state = state{at: r.At, used: r.Used, leases: d.leases, ban: ban{until: r.BannedUntil}}
	d.inherited = inherited{at: r.At, pending: r.Pending, until: r.Reset}
	switch rule.Algorithm {
	case wire.TokenBucket:
		d.rate = rule.Limit
	case wire.LeakyBucket:
		d.rate = rule.Limit
		d.used, d.part = arith.MulDiv(r.Reset-r.At, rule.Limit, window)
	case wire.FixedWindow:
		d.start, d.end, d.granted = r.At, r.Reset, r.Granted
	case wire.SlidingWindowCounter:
		if d.start = min(r.Reset-2*window, r.At); r.Reset-r.At <= window {
			earlier, _ := arith.MulDiv(r.Used, window, max(r.Reset-r.At, 1))
			d.start, d.used, d.earlier = r.Reset-window, 0, earlier
		}
	case wire.SlidingWindowLog:
		d.inherited.at = min(r.Reset-window, r.At)
		d.log = []logEntry{{at: d.inherited.at}}
	}
	s.save(d, max(rule.Capacity()-r.Used, 0), now)
}

// SettleResumed settles a charge that the other store made, if this one has gone on with its counter.
func (s *Store) SettleResumed(settlement store.Settlement) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counters.find(settlement.Charge.Counter.ID) == nil {
		return
	}
	d := s.open(0, &settlement.Charge, s.now().UnixMicro())
	d.correct(arith.Change(&settlement), d.inherited.at)
	d.inherited.pending = max(d.inherited.pending-settlement.Charge.Cost, 0)
	s.save(d, d.remaining(), d.now)
}
