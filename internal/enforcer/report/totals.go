package report

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// idleReadEvery is how often a replica without traffic reads a policy's totals. The replicas
// that have the traffic report newer ones, but may since have stopped.
const idleReadEvery = 5 * time.Second

// tallies moves one policy's counts into the totals that the replicas share. Only SyncTotals
// writes to it.
type tallies struct {
	writer   string
	sequence int64
	// stored is the part of this process's counts that the store has. A tally stays pending,
	// unchanged, until the store confirms it.
	stored, offered wire.Totals
	pending         *store.Tally
	readAt          time.Time
	shared          atomic.Pointer[wire.Totals]
}

// SyncTotals adds this replica's counts to the shared totals, and reads those.
func (r *Reporter) SyncTotals(ctx context.Context) { r.sendTallies(ctx, true) }

// FlushTotals stores the last counts of a process that is stopping.
func (r *Reporter) FlushTotals(ctx context.Context) {
	for range 2 { // a pending tally, and then what came after it
		r.sendTallies(ctx, false)
	}
}

func (r *Reporter) sendTallies(ctx context.Context, alsoRead bool) {
	var sent []store.Tally
	var senders []*tallies
	now := r.options.Now()
	for p, state := range r.Recorder().policies {
		if p.UID == "" {
			continue
		}
		t := &state.tallies
		if t.offer(p.UID, state.usage.Totals()); t.pending != nil {
			sent, senders = append(sent, *t.pending), append(senders, t)
		} else if alsoRead && now.Sub(t.readAt) >= idleReadEvery {
			sent, senders = append(sent, store.Tally{UID: p.UID, Writer: t.writer}), append(senders, t)
		}
	}
	if len(sent) == 0 {
		return
	}
	for i, totals := range r.options.Store.AddTotals(ctx, sent) {
		if t := senders[i]; totals != nil {
			t.stored, t.pending, t.readAt = t.offered, nil, now
			t.shared.Store(totals)
		}
	}
}

// offer makes a tally of what has been counted since the last one.
func (t *tallies) offer(uid string, current wire.Totals) {
	if t.writer == "" {
		t.writer = rand.Text()
	}
	if t.pending != nil {
		return
	}
	if current.Counts == t.stored.Counts && current.LastRequestAt.Equal(t.stored.LastRequestAt) {
		return
	}
	add := wire.Totals{Counts: current.Since(t.stored.Counts), LastRequestAt: current.LastRequestAt, Limits: map[string]wire.Counts{}}
	for name, counts := range current.Limits {
		since := counts.Since(t.stored.Limits[name])
		if min(since.Allowed, since.Denied, since.ShadowDenied) < 0 {
			since = counts // the limit was removed and added again
		}
		if since != (wire.Counts{}) {
			add.Limits[name] = since
		}
	}
	t.sequence++
	t.offered, t.pending = current, &store.Tally{UID: uid, Writer: t.writer, Sequence: t.sequence, Add: add}
}
