package enforcer

import (
	"context"
	"sync"
	"time"
)

// waitingRoom bounds the requests that LeakyBuckets hold. A policy gets a place only while it has
// fewer than are free, so one takes at most half, and a neighbour always finds some.
type waitingRoom struct {
	mu            sync.Mutex
	places, taken int
	byPolicy      map[string]int
}

// enter takes a place, and reports whether the policy may keep it. Call leave either way.
func (w *waitingRoom) enter(policy string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	fits := w.byPolicy[policy] < w.places-w.taken
	w.byPolicy[policy]++
	w.taken++
	return fits
}

func (w *waitingRoom) leave(policy string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.taken--
	if w.byPolicy[policy]--; w.byPolicy[policy] == 0 {
		delete(w.byPolicy, policy)
	}
}

func (w *waitingRoom) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.taken
}

// Wait holds an admitted request until its turn in a LeakyBucket, or until ctx ends.
func (e *Decider) Wait(ctx context.Context, d *Decision) error {
	if d.Delay <= 0 {
		return nil
	}
	e.waiting.enter(d.queue.ID)
	defer e.waiting.leave(d.queue.ID)
	select {
	case <-time.After(d.Delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
