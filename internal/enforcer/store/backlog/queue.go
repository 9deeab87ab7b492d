package backlog

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/share"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
)

const (
	// retryInterval is how often a queue looks whether its shard is back.
	retryInterval = 20 * time.Millisecond
	pruneInterval = 250 * time.Millisecond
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
	// then is what follows if the ticket was open, and expires when the store forgets it.
	then    []*entry
	expires time.Time
	// queue is nil once the entry is concluded.
	queue *queue
}

// costKey is the same for the costs, the confirmations or the changes of history that add up to
// one entry. Other entries have no Until.
type costKey struct {
	counter           [16]byte
	until             int64
	confirms, records bool
}

func (e *entry) costKey() costKey {
	return costKey{e.Charge.Counter.ID, e.Until, e.Record == nil && e.Charge.Cost > 0, e.Record != nil}
}

// await returns once the entry is concluded, or an attempt has failed, or none will be made soon.
func (e *entry) await() {
	q := e.queue
	if q == nil {
		return
	}
	for before := q.failures; e.queue != nil && q.failures == before && !q.down && !q.stopped && len(q.waiting) <= maxAwaited; {
		q.progress.Wait()
	}
}

// queue sends its entries in order, one commit at a time. The Store's mutex guards it.
type queue struct {
	*Store
	queueKey
	room    *share.Room
	waiting []*entry
	costs   map[costKey]*entry
	// sent is the commit in hand. It stays as it is until the store has confirmed it.
	sent     []*entry
	sequence store.Sequence

	running bool
	// failures counts the rounds in which nothing could be committed. down says that the shard is away.
	failures int
	down     bool
	pruned   time.Time
	retry    chan struct{}
	// progress is signalled after each attempt.
	progress sync.Cond
}

// roomFor keeps history apart, so that it displaces no outcome.
func (q *queue) roomFor(e *entry) *share.Room {
	if e.Record != nil {
		return q.forHistory
	}
	return q.room
}

// offer is push for an entry that must find room. It returns nil if there is none.
func (q *queue) offer(e *entry) *entry {
	if q.costs[e.costKey()] == nil && !q.roomFor(e).Fits(e.policy) {
		q.options.OnLoss(e.policy, &e.Entry)
		return nil
	}
	return q.push(e)
}

// push returns the entry, or the earlier one that it was added to.
func (q *queue) push(e *entry) *entry {
	if earlier := q.costs[e.costKey()]; earlier != nil {
		if e.Record != nil {
			*earlier.Record = earlier.Record.Plus(*e.Record)
		}
		earlier.Cost = min(earlier.Cost+e.Cost, arith.Most)
		earlier.Charge.Cost = min(earlier.Charge.Cost+e.Charge.Cost, arith.Most)
		return earlier
	}
	q.roomFor(e).Enter(e.policy)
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

// retryNow has a queue try at once, and waits for the attempt.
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
	for failed := false; !q.stopped && len(q.sent)+len(q.waiting) > 0; {
		up, again := q.Up(q.shard), failed
		if failed = !up || q.class == awaitingMemory && q.Full(q.shard) || !q.commit(); failed {
			q.failures++
		}
		q.setDown(!up)
		q.progress.Broadcast()
		// One late reply is no reason to pause: checks go on, and would find slots taken that are free.
		if failed && again {
			q.prune()
			q.mu.Unlock()
			select {
			case <-q.retry:
			case <-time.After(retryInterval):
			}
			q.mu.Lock()
		}
	}
	q.running = false
	q.setDown(false)
	q.progress.Broadcast()
}

func (q *queue) setDown(down bool) {
	if down && !q.down {
		q.outages.Add(1)
	} else if q.down && !down {
		q.outages.Add(-1)
	}
	q.down = down
}

// prune drops the costs whose period has ended, so that they leave room for others.
func (q *queue) prune() {
	if time.Since(q.pruned) < pruneInterval {
		return
	}
	now := q.Now(q.shard).UnixMicro()
	q.pruned, q.waiting = time.Now(), slices.DeleteFunc(q.waiting, func(e *entry) bool {
		if e.Until == 0 || now < e.Until {
			return false
		}
		delete(q.costs, e.costKey())
		q.conclude(e, store.Applied)
		return true
	})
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
		e.Err = entries[i].Err
		q.conclude(e, entries[i].Status)
	}
	q.sent = nil
	return true
}
