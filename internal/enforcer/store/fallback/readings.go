package fallback

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/wire"
)

// A counter can live in one set only, so finding it takes one short scan. The table has 131,072
// places in 8 MiB.
const (
	sets = 1 << 14
	ways = 8
)

// readings holds what the store last said of the counters that fall back on Local. A full set
// forgets the least used, so a flood of new keys displaces no spent quota and no ban.
type readings [sets]set

type set struct {
	mu      sync.Mutex
	ids     [ways]uint64
	weights [ways]float32
	entries [ways]memory.Reading
}

// lock returns a counter's set, locked, its name there, and its place or -1.
func (r *readings) lock(counter store.Counter) (s *set, id uint64, place int) {
	s, id = &r[binary.LittleEndian.Uint16(counter.ID[8:])%sets], binary.LittleEndian.Uint64(counter.ID[:])
	s.mu.Lock()
	return s, id, slices.Index(s.ids[:], id)
}

func (r *readings) note(charge *store.Charge, result *store.Result) {
	rule := charge.Rule
	if rule.OnError != wire.OnErrorLocal || rule.Limit == 0 || rule.Algorithm == wire.Concurrency && rule.Ban == nil {
		return
	}
	reading := memory.Reading{At: result.At, Used: rule.Capacity() + result.Granted - result.Remaining, Granted: result.Granted, Pending: result.Pending, Reset: result.ResetAt()}
	if result.BannedFor > 0 {
		reading.BannedUntil = result.At + result.BannedFor.Microseconds()
	}
	if rule.Algorithm == wire.TokenBucket && result.Remaining == 0 && result.Reset > result.BannedFor {
		level, _ := arith.MulDiv(result.Reset.Microseconds(), rule.Limit, rule.Window.Microseconds())
		reading.Used = max(reading.Used, level) // only the wait tells of an overdraft
	}
	weight := weigh(reading, rule)
	s, id, i := r.lock(charge.Counter)
	defer s.mu.Unlock()
	if i < 0 {
		i = s.victim(reading.At, weight)
	} else if known := &s.entries[i]; isStale(&reading, known) {
		return
	}
	if i >= 0 {
		s.ids[i], s.weights[i], s.entries[i] = id, weight, reading
	}
}

// isStale reports whether an answer was overtaken by the known one, as those of one batch or of two
// in a row can be. One that is older by a second comes from a clock that was set back.
func isStale(reading, known *memory.Reading) bool {
	age := known.At - reading.At
	return age > 0 && age < time.Second.Microseconds() || age == 0 && reading.Used < known.Used
}

// weigh returns the part of the allowance that is used. If that is all, it adds how long it stays so.
func weigh(reading memory.Reading, rule *store.Rule) float32 {
	if capacity := rule.Capacity() + reading.Granted; reading.Used < capacity {
		return float32(reading.Used) / float32(capacity)
	}
	return float32(1 + reading.Reset - reading.At)
}

// victim returns a place whose reading has run out or weighs no more than the new one, or -1.
func (s *set) victim(now int64, weight float32) int {
	lightest := -1
	for i := range ways {
		if s.entries[i].Reset <= now {
			return i
		}
		if s.weights[i] <= weight {
			lightest, weight = i, s.weights[i]
		}
	}
	return lightest
}

// settle adds this replica's own correction to a reading, and reports whether there is one.
func (r *readings) settle(settlement *store.Settlement) bool {
	s, _, i := r.lock(settlement.Charge.Counter)
	defer s.mu.Unlock()
	if i >= 0 {
		s.entries[i].Used = min(max(s.entries[i].Used+arith.Change(settlement), 0), arith.Most)
		s.entries[i].Pending = max(s.entries[i].Pending-settlement.Charge.Cost, 0)
		s.weights[i] = weigh(s.entries[i], settlement.Charge.Rule)
	}
	return i >= 0
}

// take removes a counter's reading, since the local counter goes on from there.
func (r *readings) take(counter store.Counter) (reading memory.Reading, ok bool) {
	s, _, i := r.lock(counter)
	defer s.mu.Unlock()
	if i >= 0 {
		reading, s.ids[i], s.entries[i] = s.entries[i], 0, memory.Reading{}
	}
	return reading, i >= 0
}
