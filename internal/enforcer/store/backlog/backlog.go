// Package backlog wraps a remote store, so that a response's cost, a refund, a freed slot, a finished
// ticket or a change of history that the store did not take is kept and applied later, once.
package backlog

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/headgate-dev/headgate/internal/enforcer/share"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

// DefaultCapacity bounds the entries, of about 300 bytes each.
const DefaultCapacity = 50_000

// Options configures a Store.
type Options struct {
	// Capacity bounds the entries that wait for the store to answer. Half as many again may wait for
	// it to have memory, and four times as many changes of history for either. The default is DefaultCapacity.
	Capacity int
	// OnLoss is told of each entry that is dropped: because it has Failed, or else for lack of room.
	// OnSettled is told of each counter that has been settled. Neither may call the store.
	OnLoss    func(policy string, entry *store.Entry)
	OnSettled func(*store.Charge)
}

// Store is a store.Store whose Settle and CloseTicket wait for the remote store only while that answers.
type Store struct {
	store.Remote
	options Options
	// outages counts the queues that wait for their shard to be back.
	outages atomic.Int32

	mu                               sync.Mutex
	queues                           map[queueKey]*queue
	forAnswer, forMemory, forHistory *share.Room
	// closed holds the tickets that were closed here without the remote store's word.
	closed  *simplelru.LRU[[16]byte, struct{}]
	stopped bool
}

// New wraps a store. Close it before that one.
func New(remote store.Remote, options Options) *Store {
	options.Capacity = cmp.Or(options.Capacity, DefaultCapacity)
	closed, _ := simplelru.NewLRU[[16]byte, struct{}](options.Capacity, nil) // fails only for a size below one
	return &Store{
		Remote: remote, options: options, queues: map[queueKey]*queue{}, closed: closed,
		forAnswer: share.NewRoom(options.Capacity), forMemory: share.NewRoom(options.Capacity / 2),
		forHistory: share.NewRoom(options.Capacity * 4),
	}
}

// Take implements store.Counters. When a shard is back, what it missed goes ahead of the first checks.
func (s *Store) Take(ctx context.Context, charges []store.Charge, results []store.Result) error {
	if s.outages.Load() > 0 {
		s.mu.Lock()
		for i := range charges {
			if q := s.queues[s.keyOf(charges[i].Counter, charges[i].Rule)]; q != nil && q.down && s.Up(q.shard) {
				q.retryNow()
			}
		}
		s.mu.Unlock()
	}
	return s.Remote.Take(ctx, charges, results)
}

// Settle implements store.Counters. It never fails.
func (s *Store) Settle(_ context.Context, settlements []store.Settlement) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.admit(s.entriesOf(settlements)...) {
		e.await()
	}
	return nil
}

// Keep is Settle for a caller that does not wait.
func (s *Store) Keep(settlements ...store.Settlement) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admit(s.entriesOf(settlements)...)
}

// Record adds to a charge's history on the day of an instant, which may be zero for now. It does not wait.
func (s *Store) Record(charge store.Charge, at int64, usage store.Usage) {
	if usage != (store.Usage{}) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.admit(s.recordOf(charge, at, usage))
	}
}

func (s *Store) recordOf(charge store.Charge, at int64, usage store.Usage) *entry {
	day := charge.Rule.History.DayAt(cmp.Or(at, s.Now(s.Shard(charge.Counter)).UnixMicro()))
	settlement := store.Settlement{Charge: charge, Made: day.Start}
	return &entry{Entry: store.Entry{Settlement: settlement, Record: &usage, Until: day.End + charge.Rule.History.Retention.Microseconds()}, policy: charge.Rule.Policy}
}

// CloseTicket implements store.Store. While the store is away it takes the ticket for open, and the
// settlements are made later if it was.
func (s *Store) CloseTicket(_ context.Context, ticket store.Ticket, settlements []store.Settlement) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Contains(ticket.ID) {
		return false, nil
	}
	e := &entry{Entry: store.Entry{Ticket: &ticket}, policy: ticket.Policy, expires: time.Now().Add(ticket.TTL), then: s.entriesOf(settlements)}
	if len(s.admit(e)) == 0 {
		return false, store.ErrOverloaded
	}
	// A full store does not record the closing of an unopened ticket.
	s.closed.Add(ticket.ID, struct{}{})
	if e.await(); e.Status != 0 && !ticket.Unopened {
		s.closed.Remove(ticket.ID)
	}
	for i := 0; i < len(e.then) && e.Status == store.Applied; i++ {
		e.then[i].await()
	}
	return e.Status != store.Spent, nil
}

// NoteCharge tells OnSettled of a charge whose result nobody has seen.
func (s *Store) NoteCharge(charge *store.Charge) { s.options.OnSettled(charge) }

// Now is a shard's clock.
func (s *Store) Now(shard int) time.Time { return time.Now().Add(s.Skew(shard)) }

// Len returns the number of entries that wait.
func (s *Store) Len() int {
	s.mu.Lock() // a ticket makes way for its settlements in one step
	defer s.mu.Unlock()
	return s.forAnswer.Taken() + s.forMemory.Taken() + s.forHistory.Taken()
}

// Close gives the entries that wait until ctx ends, and returns how many are lost.
func (s *Store) Close(ctx context.Context) int {
	for s.Len() > 0 && ctx.Err() == nil {
		time.Sleep(retryInterval)
	}
	s.mu.Lock()
	s.stopped = true
	s.mu.Unlock()
	return s.Len()
}

func (s *Store) entriesOf(settlements []store.Settlement) (entries []*entry) {
	for _, settlement := range settlements {
		e := &entry{Entry: store.Entry{Settlement: settlement}, policy: settlement.Charge.Rule.Policy}
		change := arith.Change(&settlement)
		if change > 0 {
			now := s.Now(s.Shard(settlement.Charge.Counter)).UnixMicro()
			e.Charge.Cost, e.Cost, e.Until = 0, change, periodEnd(&settlement, change, now)
		}
		if change != 0 {
			entries = append(entries, e)
		}
		if confirmation, ok := arith.Confirmation(settlement); ok {
			until := arith.PendingUntil(settlement.Charge.Rule, settlement.At)
			entries = append(entries, &entry{Entry: store.Entry{Settlement: confirmation, Until: until}, policy: e.policy})
		}
		if usage := settlement.Usage(); usage != (store.Usage{}) {
			entries = append(entries, s.recordOf(settlement.Charge, cmp.Or(settlement.Made, settlement.At), usage))
		}
	}
	return entries
}

// admit queues the entries for which there is room, and returns those that now stand for them.
func (s *Store) admit(entries ...*entry) []*entry {
	admitted := entries[:0]
	for _, e := range entries {
		if e = s.queueOf(e).offer(e); e != nil {
			admitted = append(admitted, e)
		}
	}
	return admitted
}

func (s *Store) queueOf(e *entry) *queue { return s.queue(s.keyOf(e.Counter(), e.Charge.Rule)) }

func (s *Store) queue(key queueKey) *queue {
	q := s.queues[key]
	if q == nil {
		q = &queue{Store: s, queueKey: key, costs: map[costKey]*entry{}, retry: make(chan struct{}, 1), progress: sync.Cond{L: &s.mu}}
		if q.room = s.forAnswer; key.class == awaitingMemory {
			q.room = s.forMemory
		}
		_, _ = rand.Read(q.sequence.Writer[:]) // it never fails
		s.queues[key] = q
	}
	return q
}

// conclude acts on what the remote store made of an entry.
func (s *Store) conclude(e *entry, status store.Status) {
	q := e.queue
	if q.roomFor(e).Leave(e.policy); status == store.Spent && time.Now().After(e.expires) {
		status = store.Applied // the store has forgotten a ticket that was open when it was finished
	}
	e.Status, e.queue = status, nil
	switch status {
	case store.Applied:
		if e.Ticket == nil && e.Record == nil {
			s.options.OnSettled(&e.Charge)
		}
		for i, next := range e.then {
			e.then[i] = s.queueOf(next).push(next)
		}
	case store.Failed:
		s.options.OnLoss(e.policy, &e.Entry)
	case store.NoMemory:
		s.queue(queueKey{q.shard, awaitingMemory}).offer(&entry{Entry: e.Entry, policy: e.policy})
	case store.Postponed:
		q.push(e)
	}
}

func (s *Store) keyOf(counter store.Counter, rule *store.Rule) queueKey {
	if rule != nil && rule.Algorithm == wire.Concurrency {
		return queueKey{s.Shard(counter), releases}
	}
	return queueKey{s.Shard(counter), settlements}
}
