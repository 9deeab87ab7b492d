package memory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// totalsLife is how long totals outlast their last use.
const totalsLife = 24 * time.Hour

// records is the state other than counters.
type records struct {
	now func() time.Time

	mu      sync.Mutex
	tickets *simplelru.LRU[[16]byte, time.Time]
	passes  map[[16]byte]store.Pass
	totals  map[string]*totals
	sweptAt time.Time
}

type totals struct {
	wire.Totals
	sequences map[string]int64
	usedAt    time.Time
}

func newRecords(now func() time.Time, maxTickets int) records {
	return records{now: now, tickets: newLRU[[16]byte, time.Time](maxTickets), passes: map[[16]byte]store.Pass{}, totals: map[string]*totals{}}
}

// OpenTicket implements store.Store. Past MaxCounters, the oldest ticket is forgotten.
func (r *records) OpenTicket(_ context.Context, id [16]byte, ttl time.Duration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tickets.Add(id, r.now().Add(ttl))
	return nil
}

func (r *records) closeTicket(id [16]byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	until, _ := r.tickets.Peek(id)
	return r.tickets.Remove(id) && r.now().Before(until)
}

// PutPass implements store.Store.
func (r *records) PutPass(_ context.Context, pass store.Pass, ttl time.Duration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	pass.Until = r.now().Add(ttl).Truncate(time.Microsecond).UTC()
	r.passes[pass.Counter] = pass
	if ttl <= 0 {
		delete(r.passes, pass.Counter)
	}
	return nil
}

// Passes implements store.Store.
func (r *records) Passes(context.Context) ([]store.Pass, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	maps.DeleteFunc(r.passes, func(_ [16]byte, pass store.Pass) bool { return !now.Before(pass.Until) })
	return slices.Collect(maps.Values(r.passes)), nil
}

// AddTotals implements store.Store.
func (r *records) AddTotals(_ context.Context, tallies []store.Tally) []*wire.Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	if now.Sub(r.sweptAt) > time.Minute {
		maps.DeleteFunc(r.totals, func(_ string, t *totals) bool { return now.Sub(t.usedAt) > totalsLife })
		r.sweptAt = now
	}
	sums := make([]*wire.Totals, len(tallies))
	for i, tally := range tallies {
		t := r.totals[tally.UID]
		if t == nil {
			t = &totals{sequences: map[string]int64{}}
			r.totals[tally.UID] = t
		}
		t.usedAt = now
		if tally.Sequence > t.sequences[tally.Writer] {
			t.sequences[tally.Writer] = tally.Sequence
			t.add(&tally.Add, now)
		}
		sum := t.Totals
		sum.Limits = maps.Clone(sum.Limits)
		sums[i] = &sum
	}
	return sums
}

func (t *totals) add(more *wire.Totals, now time.Time) {
	if t.Epoch == 0 {
		t.Epoch = now.UnixMicro()
	}
	t.Add(more.Counts)
	if more.LastRequestAt.After(t.LastRequestAt) {
		t.LastRequestAt = more.LastRequestAt.Truncate(time.Microsecond).UTC()
	}
	for name, counts := range more.Limits {
		if counts == (wire.Counts{}) {
			continue
		}
		if t.Limits == nil {
			t.Limits = map[string]wire.Counts{}
		}
		counts.Add(t.Limits[name])
		t.Limits[name] = counts
	}
}
