package enforcer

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

// ledger moves one policy's counts into the totals that the replicas share. Only syncTotals
// writes to it.
type ledger struct {
	writer   string
	sequence int64
	// stored is the part of this process's counts that the store has. A tally stays pending,
	// unchanged, until the store confirms it.
	stored, offered wire.Totals
	pending         *store.Tally
	readAt          time.Time
	shared          atomic.Pointer[wire.Totals]
}

func (p *policy) totals() *wire.Totals {
	if p.UID == "" {
		totals := p.state.usage.Totals()
		return &totals
	}
	return p.state.ledger.shared.Load()
}

func (e *Engine) syncTotals(ctx context.Context) { e.sendTallies(ctx, true) }

// flushTotals stores the last counts of a process that is stopping.
func (e *Engine) flushTotals() {
	ctx, cancel := context.WithTimeout(context.Background(), lastWrites)
	defer cancel()
	for range 2 { // a pending tally, and then what came after it
		e.sendTallies(ctx, false)
	}
}

func (e *Engine) sendTallies(ctx context.Context, alsoRead bool) {
	var tallies []store.Tally
	var ledgers []*ledger
	now := e.options.Now()
	for _, p := range e.config.Load().policies {
		if p.UID == "" {
			continue
		}
		l := &p.state.ledger
		if l.offer(p); l.pending != nil {
			tallies, ledgers = append(tallies, *l.pending), append(ledgers, l)
		} else if alsoRead && now.Sub(l.readAt) >= idleReadEvery {
			tallies, ledgers = append(tallies, store.Tally{UID: p.UID, Writer: l.writer}), append(ledgers, l)
		}
	}
	if len(tallies) == 0 {
		return
	}
	for i, totals := range e.store.AddTotals(ctx, tallies) {
		if l := ledgers[i]; totals != nil {
			l.stored, l.pending, l.readAt = l.offered, nil, now
			l.shared.Store(totals)
		}
	}
}

// offer makes a tally of what has been counted since the last one.
func (l *ledger) offer(p *policy) {
	if l.writer == "" {
		l.writer = rand.Text()
	}
	if l.pending != nil {
		return
	}
	current := p.state.usage.Totals()
	if current.Counts == l.stored.Counts && current.LastRequestAt.Equal(l.stored.LastRequestAt) {
		return
	}
	add := wire.Totals{Counts: current.Since(l.stored.Counts), LastRequestAt: current.LastRequestAt, Limits: map[string]wire.Counts{}}
	for name, counts := range current.Limits {
		since := counts.Since(l.stored.Limits[name])
		if min(since.Allowed, since.Denied, since.ShadowDenied) < 0 {
			since = counts // the limit was removed and added again
		}
		if since != (wire.Counts{}) {
			add.Limits[name] = since
		}
	}
	l.sequence++
	l.offered, l.pending = current, &store.Tally{UID: p.UID, Writer: l.writer, Sequence: l.sequence, Add: add}
}
