package enforcer

import (
	"context"
	"sync/atomic"
	"time"
)

// waitingRoom bounds the requests that LeakyBuckets hold. A policy gets a place only while it has
// fewer than are free, so one takes at most half, and a neighbour always finds some.
type waitingRoom struct {
	places int64
	taken  atomic.Int64
}

// enter takes a place, and reports whether the policy may keep it. Call leave either way.
func (w *waitingRoom) enter(p *policy) bool {
	own, taken := p.state.waiting.Add(1)-1, w.taken.Add(1)-1
	return own < w.places-taken
}

func (w *waitingRoom) leave(p *policy) {
	p.state.waiting.Add(-1)
	w.taken.Add(-1)
}

// Wait holds an allowed request until its turn in a LeakyBucket, or until ctx ends.
func (e *Engine) Wait(ctx context.Context, d *Decision) error {
	if d.Delay <= 0 {
		return nil
	}
	e.waiting.enter(d.queued)
	defer e.waiting.leave(d.queued)
	select {
	case <-time.After(d.Delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
