// Package prefetch wraps a remote store, and takes the allowance of busy keys from it in slices, ahead of
// need. A request then spends from this replica's stock, and waits for no round trip. Whatever is
// admitted has been charged to the store first, so no more is admitted than that gave.
package prefetch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/backlog"
	"github.com/headgate-dev/headgate/internal/wire"
)

// There are at most shards × maxStocks stocks, of about 200 bytes each. A further key asks the store each time.
const shards, maxStocks = 64, 256

// Store is safe for concurrent use. It does no work until a rule prefetches.
type Store struct {
	remote   *backlog.Store
	ask      Ask
	note     Note
	replicas atomic.Int64
	shards   [shards]shard

	// mu guards the start of the goroutine that refills the stocks, which runs until Close.
	mu                sync.Mutex
	refilling         bool
	running, fetching sync.WaitGroup
	closed            chan struct{}
	// runningLow asks it for a round before the next is due.
	runningLow chan struct{}
}

type shard struct {
	mu     sync.Mutex
	stocks map[name]*stock
}

// name has the rule, since what one tier was given must not be spent under another's figures.
type name struct {
	counter store.Counter
	rule    *store.Rule
}

// Ask decides the charges that no stock has paid, as Take does in store.Counters. Its answer is final:
// whatever it has charged for a request that it denies, it gives back itself.
type Ask func(ctx context.Context, charges []store.Charge, results []store.Result) error

// Note is told the store's answer to each slice. In that answer, the stocks count as used.
type Note func(slice *store.Charge, result *store.Result)

// New takes its slices from a store. Close it before that one.
func New(remote *backlog.Store, ask Ask, note Note) *Store {
	s := &Store{remote: remote, ask: ask, note: note, closed: make(chan struct{}), runningLow: make(chan struct{}, 1)}
	s.replicas.Store(1)
	return s
}

// SetReplicas says how many replicas share what is left near a limit.
func (s *Store) SetReplicas(replicas int64) { s.replicas.Store(replicas) }

func (s *Store) lock(n name) *shard {
	sh := &s.shards[n.counter.ID[0]%shards]
	sh.mu.Lock()
	return sh
}

func prefetches(charge *store.Charge) bool { return charge.Rule.Prefetch && charge.Rule.Limit > 0 }

// Take is as in store.Counters.
func (s *Store) Take(ctx context.Context, charges []store.Charge, results []store.Result) error {
	for i := range charges {
		if prefetches(&charges[i]) {
			return s.takeAhead(ctx, charges, results)
		}
	}
	return s.ask(ctx, charges, results)
}

// rest is what a request must ask the store for, after its stocks have paid what they can. These are pooled.
type rest struct {
	charges []store.Charge
	results []store.Result
	// parts runs beside the request's charges.
	parts []part
}

// part is what a stock has paid towards a charge, from the window that ends at reset.
type part struct {
	stock         *stock
	amount, reset int64
	whole         bool
}

var rests = sync.Pool{New: func() any { return new(rest) }}

func (s *Store) takeAhead(ctx context.Context, charges []store.Charge, results []store.Result) (err error) {
	r, now := rests.Get().(*rest), time.Now()
	defer rests.Put(r)
	r.charges, r.results, r.parts = r.charges[:0], r.results[:0], r.parts[:0]
	for i := range charges {
		paid := s.spend(&charges[i], &results[i], now)
		if r.parts = append(r.parts, paid); !paid.whole {
			r.charges, r.results = append(r.charges, charges[i]), append(r.results, store.Result{})
			r.charges[len(r.charges)-1].Cost -= paid.amount
		}
	}
	if len(r.charges) == 0 {
		return nil
	}
	err = s.ask(ctx, r.charges, r.results)
	admitted := err == nil && !store.Denied(r.charges, r.results)
	asked := r.results
	for i, paid := range r.parts {
		if !paid.whole {
			results[i], asked = asked[0], asked[1:]
		}
		if paid.stock != nil {
			s.conclude(&charges[i], &results[i], paid, admitted)
		}
	}
	return err
}

// spend pays what it can of a charge from its key's stock, and fills in the result if that is all.
func (s *Store) spend(charge *store.Charge, result *store.Result, now time.Time) part {
	if !prefetches(charge) {
		return part{}
	}
	n := name{charge.Counter, charge.Rule}
	sh := s.lock(n)
	defer sh.mu.Unlock()
	st := sh.stocks[n]
	if st == nil {
		if len(sh.stocks) >= maxStocks {
			return part{}
		}
		if st = new(stock); sh.stocks == nil {
			sh.stocks = map[name]*stock{}
		}
		sh.stocks[n] = st
		s.start()
	}
	paid := st.spend(charge, now)
	if paid.whole {
		*result = st.result(charge.Rule, now)
	}
	if st.isRunningLow() {
		select {
		case s.runningLow <- struct{}{}:
		default:
		}
	}
	return paid
}

// conclude keeps what the store has said is left, which bounds the next slice, and returns the part of a charge
// that was not made after all.
func (s *Store) conclude(charge *store.Charge, result *store.Result, paid part, admitted bool) {
	n, st := name{charge.Counter, charge.Rule}, paid.stock
	sh := s.lock(n)
	defer sh.mu.Unlock()
	if !paid.whole && result.Code != store.Unknown && result.Fallback.Action == "" {
		st.left = result.Remaining
	}
	if admitted && !result.Code.Denies() {
		return
	}
	st.asked, result.Remaining = max(st.asked-charge.Cost, 0), result.Remaining+paid.amount
	switch {
	case charge.Rule.Algorithm == wire.FixedWindow && st.reset != paid.reset: // its window has ended
	case sh.stocks[n] != st:
		s.giveBack(n, st, paid.amount)
	default:
		st.balance += paid.amount
	}
}

// Close gives back what the stocks hold.
func (s *Store) Close() {
	s.mu.Lock()
	select {
	case <-s.closed:
	default:
		close(s.closed)
	}
	s.mu.Unlock()
	s.running.Wait()
}
