// Package memory keeps counters in the process: for file mode without Redis, for the Local answer
// to a store error, and for simulation. It gives the same answers as package redisstore for as long
// as its counters fit.
package memory

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

const defaultMaxCounters = 100_000

// Options configures a Store. Zero values are defaults.
type Options struct {
	// Now is the clock. The default is time.Now.
	Now func() time.Time
	// MaxCounters bounds the counters, and separately the open tickets, the records of history, and the IDs
	// of grants and events. A counter takes about 250 bytes, apart from log entries and leases. The default is 100,000.
	MaxCounters int
}

// Store is a store.Store that is safe for concurrent use and never fails.
type Store struct {
	records
	outbox
	lists

	mu       sync.Mutex
	counters table
	history  *simplelru.LRU[recordName, *monthRecord]
	grants   *simplelru.LRU[[16]byte, madeGrant]
	drafts   []draft
}

var _ store.Store = (*Store)(nil)

// New returns an empty store.
func New(options Options) *Store {
	if options.Now == nil {
		options.Now = time.Now
	}
	capacity := cmp.Or(max(options.MaxCounters, 0), defaultMaxCounters)
	return &Store{
		records:  newRecords(options.Now, capacity),
		outbox:   outbox{clock: options.Now, seen: newLRU[[16]byte, time.Time](capacity), queues: map[string]map[string]time.Time{}},
		lists:    lists{clock: options.Now, byName: map[string]*list{}},
		history:  newLRU[recordName, *monthRecord](capacity),
		grants:   newLRU[[16]byte, madeGrant](capacity),
		counters: table{capacity: capacity, index: map[[16]byte]int{}},
	}
}

func newLRU[K comparable, V any](size int) *simplelru.LRU[K, V] {
	cache, _ := simplelru.NewLRU[K, V](size, nil) // fails only for a size below one
	return cache
}

// draft is a copy of a counter, which replaces the stored one only if it was changed.
type draft struct {
	state
	demand
	algorithm   algorithm
	code        store.Code
	retry       int64
	provisional bool
	changed     bool
}

// open drafts a charge's counter in the i-th place of the scratch space.
func (s *Store) open(i int, charge *store.Charge, now int64) *draft {
	s.drafts = append(s.drafts[:i], draft{algorithm: algorithmOf(charge.Rule)})
	d := &s.drafts[i]
	d.demand = demand{Charge: charge, now: now, need: max(arith.Cost(charge.Rule, charge.Cost), 1)}
	if stored := s.counters.find(charge.Counter.ID); stored != nil {
		d.state = stored.state
	}
	if lag := d.at - now; lag > 0 {
		d.at, d.changed = now, true
		d.algorithm.rewind(&d.state, charge.Rule, lag)
		d.ban.rewind(lag)
		d.inherited.rewind(lag, now)
	}
	d.algorithm.advance(&d.state, charge.Rule, now)
	if span := charge.Rule.PendingSpan; span > 0 {
		d.pending.advance(span.Microseconds(), now)
	}
	return d
}

func (s *Store) save(d *draft, remaining, now int64) {
	stored := s.counters.claim(d.Counter.ID, now)
	stored.state = d.state
	stored.expires = max(d.at, d.algorithm.expiry(&d.state, d.Rule), d.ban.spanEnd, d.ban.until, d.pending.expiry(d.Rule.PendingSpan.Microseconds()))
	if stored.weight = 1 - float32(remaining)/float32(max(d.Rule.Burst, d.Rule.Limit, 1)); d.granted > 0 {
		stored.weight = 1 // it has been paid for
	}
}

// Take implements store.Counters.
func (s *Store) Take(_ context.Context, charges []store.Charge, results []store.Result) error {
	s.decide(charges, results, true)
	return nil
}

// Peek implements store.Counters.
func (s *Store) Peek(_ context.Context, counter store.Counter, rule *store.Rule) (store.Result, error) {
	var result [1]store.Result
	s.decide([]store.Charge{{Counter: counter, Rule: rule}}, result[:], false)
	return result[0], nil
}

func (s *Store) decide(charges []store.Charge, results []store.Result, live bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now().UnixMicro()
	admitted, delay := true, int64(0)
	for i := range charges {
		if charges[i].Rule.Limit == 0 {
			s.drafts = append(s.drafts[:i], draft{})
			admitted = admitted && charges[i].Shadow
			continue
		}
		d := s.open(i, &charges[i], now)
		d.judge(charges, now, live)
		if d.Shadow {
			continue
		}
		if d.code.Denies() {
			admitted = false
		} else if leaky, ok := d.algorithm.(leakyBucket); ok {
			delay = max(delay, leaky.delay(&d.state, d.Rule))
		}
	}
	for i := range charges {
		if charges[i].Rule.Limit == 0 {
			results[i] = store.Result{Code: store.Impossible, At: now}
			continue
		}
		d := &s.drafts[i]
		var waits int64
		if admitted && d.code == store.Fits {
			waits = d.charge(delay)
		}
		results[i] = d.result(waits, now)
		if d.changed {
			s.save(d, results[i].Remaining, now)
		}
		if live && d.code.Denies() {
			s.noteDenial(d)
		}
	}
	for i := range charges {
		if results[i].Recorded = store.RecordOf(&charges[i], results[i].Code, admitted); results[i].Recorded != store.NotRecorded {
			s.record(&charges[i], now, results[i].Recorded.Usage(charges[i].Cost))
		}
	}
	clear(s.drafts)
}

// judge finds one counter's code, and counts a denial towards its ban.
func (d *draft) judge(request []store.Charge, now int64, live bool) {
	var longestWait int64
	if d.Rule.Algorithm == wire.LeakyBucket {
		if longestWait = arith.LongestWait(d.Charge, request); !d.NoDelay {
			d.longestWait = longestWait
		}
	}
	d.changed = live && d.adoptRate(d.Rule) || d.changed
	if d.need > arith.Capacity(d.Rule)+d.granted {
		d.code = store.Impossible
		return
	}
	switch d.retry = d.algorithm.wait(&d.state, &d.demand); {
	case d.retry == 0:
		d.code = store.Fits
	case d.NoDelay && d.retry <= longestWait:
		d.code = store.MustWait
	default:
		d.code = store.Exceeded
	}
	if d.retry > 0 && d.Rule.PendingSpan > 0 {
		remaining, _ := d.algorithm.left(&d.state, &d.demand)
		d.provisional = arith.OwedToPending(d.Rule, d.need, remaining, d.pendingAmount())
	}
	if live && d.retry > 0 && !d.provisional && d.Rule.Ban != nil && !d.Shadow && now >= d.ban.until {
		d.ban.deny(d.Rule.Ban, now)
		d.at, d.changed = now, true
	}
	if d.bannedFor(now) > 0 {
		d.code = store.Banned
	}
}

func (d *draft) pendingAmount() int64 { return d.pending.amount() + d.inherited.pendingAt(d.now) }

func (d *draft) bannedFor(now int64) int64 {
	if d.Rule.Ban == nil || d.Shadow {
		return 0
	}
	return max(d.ban.until-now, 0)
}

// charge makes the charge of a request that leaves after delay, and returns the wait that it imposes.
func (d *draft) charge(delay int64) int64 {
	leaky, queues := d.algorithm.(leakyBucket)
	if !queues || d.Shadow {
		delay = 0
	}
	if d.Cost > 0 {
		if delay > 0 {
			leaky.postpone(&d.state, d.Rule, delay)
		}
		d.algorithm.add(&d.state, &d.demand, d.need)
		if d.Rule.PendingSpan > 0 {
			d.pending.recent += d.need
		}
		d.changed = d.Rule.Algorithm != store.Unlimited
	}
	return delay
}

func (d *draft) result(delay, now int64) store.Result {
	remaining, reset := d.algorithm.left(&d.state, &d.demand)
	return arith.Answer{
		Code: d.code, Remaining: remaining, Retry: d.retry, Reset: reset,
		Delay: delay, BannedFor: d.bannedFor(now), Pending: d.pendingAmount(), Granted: d.granted, Provisional: d.provisional,
	}.Result(now)
}

// noteDenial makes a counter that is holding a client back the last to be evicted.
func (s *Store) noteDenial(d *draft) {
	if stored := s.counters.find(d.Counter.ID); stored != nil {
		stored.weight = 2
	}
}

// Settle implements store.Counters.
func (s *Store) Settle(_ context.Context, settlements []store.Settlement) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now().UnixMicro()
	for i := range settlements {
		s.settle(&settlements[i], now)
		if usage := settlements[i].Usage(); usage != (store.Usage{}) {
			s.record(&settlements[i].Charge, cmp.Or(settlements[i].Made, settlements[i].At, now), usage)
		}
	}
	return nil
}

func (s *Store) settle(settlement *store.Settlement, now int64) {
	change := arith.Change(settlement)
	if _, confirms := arith.Confirmation(*settlement); change == 0 && !confirms {
		return
	}
	d := s.open(0, &settlement.Charge, now)
	d.correct(change, settlement.At)
	if span := d.Rule.PendingSpan; span > 0 && (d.Rule.Algorithm != wire.FixedWindow || settlement.At >= d.start) {
		d.changed = d.pending.close(span.Microseconds(), arith.Cost(d.Rule, d.Cost), settlement.At) || d.changed
	}
	if change != 0 || d.changed {
		s.save(d, d.remaining(), now)
	}
}

// correct adds to a charge that was made at an instant, or gives part of it back.
func (d *draft) correct(change, at int64) {
	if change > 0 {
		d.algorithm.add(&d.state, &d.demand, change)
	} else if change < 0 {
		d.algorithm.refund(&d.state, &d.demand, -change, at)
	}
}

func (d *draft) remaining() int64 {
	remaining, _ := d.algorithm.left(&d.state, &d.demand)
	return max(remaining, 0)
}

// CloseTicket implements store.Store.
func (s *Store) CloseTicket(ctx context.Context, ticket store.Ticket, settlements []store.Settlement) (bool, error) {
	if !s.closeTicket(ticket.ID) {
		return false, nil
	}
	return true, s.Settle(ctx, settlements)
}

// Renew implements store.Counters.
func (s *Store) Renew(_ context.Context, charges []store.Charge) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now().UnixMicro()
	for i := range charges {
		if charges[i].Rule.Algorithm != wire.Concurrency {
			continue
		}
		d := s.open(0, &charges[i], now)
		if d.leases != nil && d.leases.until[d.Lease] != 0 {
			d.algorithm.add(&d.state, &d.demand, 1)
			d.changed = true
		}
		if d.changed {
			s.save(d, d.Rule.Limit-d.leases.held(), now)
		}
	}
	return nil
}

// Reset implements store.Counters.
func (s *Store) Reset(_ context.Context, counter store.Counter, _ *store.Rule) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stored := s.counters.find(counter.ID); stored != nil {
		old, now := stored.state, s.now().UnixMicro()
		if *stored = (slot{id: counter.ID}); old.granted > 0 && now < old.end {
			stored.state, stored.expires, stored.weight = state{at: now, start: now, end: old.end, granted: old.granted}, old.end, 1
		}
	}
	return nil
}

// Health implements store.Store.
func (s *Store) Health() wire.StoreHealth { return wire.StoreHealth{State: wire.StoreOK} }
