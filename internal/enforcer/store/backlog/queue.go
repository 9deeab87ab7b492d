package backlog

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
)

const (
	// retryInterval is how often a stalled queue looks whether its shard is back.
	retryInterval = 20 * time.Millisecond
	// maxAwaited is the length of a queue past which callers do not wait for their entries.
	maxAwaited = 8 * store.MaxCommit
)

// Each shard has three queues, so that what cannot be taken now holds up nothing that can.
type queueKey struct {
	shard int
	class class
}

type class uint8

const (
	settlements class = iota
	// releases of leases need no sequence, and so go on while a Cluster slot moves.
	releases
	// awaitingMemory is for what a full shard has refused.
	awaitingMemory
)

type entry struct {
	store.Entry
	policy string
	// then is what follows if the ticket was open.
	then []*entry
	// queue is nil once the entry is concluded.
	queue *queue
}

// costKey is the same for the costs that add up to one entry. Other entries have no Until.
type costKey struct {
	counter [16]byte
	until   int64
}

func (e *entry) costKey() costKey { return costKey{e.Charge.Counter.ID, e.Until} }

// await returns once the entry is concluded, or will not be soon.
func (e *entry) await() {
	for q := e.queue; e.queue != nil && !q.stalled && !q.stopped && len(q.waiting) <= maxAwaited; {
		q.progress.Wait()
	}
}

// queue sends its entries in order, one commit at a time. The Store's mutex guards it.
type queue struct {
	*Store
	queueKey
	waiting []*entry
	costs   map[costKey]*entry
	// sent is the commit in hand. It stays as it is until the store has confirmed it.
	sent     []*entry
	sequence store.Sequence

	running, stalled bool
	retry            chan struct{}
	// progress is signalled after each attempt.
	progress sync.Cond
}

// push returns the entry, or the earlier one that it was added to.
func (q *queue) push(e *entry) *entry {
	if earlier := q.costs[e.costKey()]; earlier != nil {
		earlier.Cost = min(earlier.Cost+e.Cost, arith.Most)
		return earlier
	}
	q.count(e.policy, 1)
	e.queue, q.waiting = q, append(q.waiting, e)
	if e.Until != 0 {
		q.costs[e.costKey()] = e
	}
	if !q.running {
		q.running = true
		go q.run()
	}
	return e
}

// retryNow has a stalled queue try at once, and waits for the attempt.
func (q *queue) retryNow() {
	select {
	case q.retry <- struct{}{}:
	default:
	}
	if q.running {
		q.progress.Wait()
	}
}

func (q *queue) run() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.stopped && len(q.sent)+len(q.waiting) > 0 {
		ready := q.Up(q.shard) && (q.class != awaitingMemory || !q.Full(q.shard))
		q.setStalled(!ready || !q.commit())
		q.progress.Broadcast()
		if q.stalled {
			q.mu.Unlock()
			select {
			case <-q.retry:
			case <-time.After(retryInterval):
			}
			q.mu.Lock()
		}
	}
	q.running = false
	q.progress.Broadcast()
}

func (q *queue) setStalled(stalled bool) {
	if stalled && !q.stalled {
		q.stalls.Add(1)
	} else if q.stalled && !stalled {
		q.stalls.Add(-1)
	}
	q.stalled = stalled
}

// commit reports whether the store confirmed the commit in hand, or else the next one.
func (q *queue) commit() bool {
	if len(q.sent) == 0 {
		count := min(len(q.waiting), store.MaxCommit)
		q.sent = slices.Clone(q.waiting[:count])
		clear(q.waiting[:count])
		q.waiting = q.waiting[count:]
		for _, e := range q.sent {
			delete(q.costs, e.costKey())
		}
		if q.class != releases {
			q.sequence.Number++
		}
	}
	entries := make([]store.Entry, len(q.sent))
	for i, e := range q.sent {
		entries[i] = e.Entry
	}
	q.mu.Unlock()
	err := q.Commit(context.Background(), q.sequence, entries)
	q.mu.Lock()
	if err != nil {
		return false
	}
	for i, e := range q.sent {
		q.conclude(e, entries[i].Status)
	}
	q.sent = nil
	return true
}
