package memory

import "math/rand/v2"

// How many counters a new one looks at for a place to take: while the table may still grow, and
// once it is full.
const (
	sweepGrowing = 2
	sweepFull    = 16
)

// table holds a bounded number of counters. A new one takes the place of one that has expired.
// In a full table it takes that of the lightest in a sample, so that a flood of keys that are
// each seen once pushes out its own kind and not the keys that are being limited.
type table struct {
	capacity int
	index    map[[16]byte]int
	slots    []slot
	// hand sweeps a growing table in order. dice samples a full one, where neighbours may all be
	// heavy. Its seed is fixed, so a simulation gives the same result twice.
	hand int
	dice rand.PCG
}

type slot struct {
	id      [16]byte
	state   state
	expires int64
	// weight is the share of the allowance that was used, and more for a key that is being denied.
	weight float32
}

func (t *table) find(id [16]byte) *slot {
	if i, ok := t.index[id]; ok {
		return &t.slots[i]
	}
	return nil
}

// claim returns a counter's slot, making room for it if need be.
func (t *table) claim(id [16]byte, now int64) *slot {
	if found := t.find(id); found != nil {
		return found
	}
	i, ok := t.victim(now)
	if ok {
		delete(t.index, t.slots[i].id)
	} else {
		i, t.slots = len(t.slots), append(t.slots, slot{})
	}
	t.index[id], t.slots[i] = i, slot{id: id}
	return &t.slots[i]
}

func (t *table) victim(now int64) (index int, ok bool) {
	full, sweep := len(t.slots) >= t.capacity, sweepGrowing
	if full {
		sweep = sweepFull
	}
	lightest := -1
	for range min(sweep, len(t.slots)) {
		t.hand = (t.hand + 1) % len(t.slots)
		i := t.hand
		if full {
			i = int(t.dice.Uint64() % uint64(len(t.slots)))
		}
		if t.slots[i].expires+grace <= now {
			return i, true
		}
		if lightest < 0 || t.slots[i].weightAt(now) < t.slots[lightest].weightAt(now) {
			lightest = i
		}
	}
	return lightest, full
}

// grace keeps a counter a little past its expiry, as Redis does, in case the clock steps back.
const grace = 1_000_000

func (s *slot) weightAt(now int64) float32 {
	if s.expires <= now {
		return 0
	}
	return s.weight
}
