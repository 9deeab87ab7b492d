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

// Store is safe for concurrent use. It does no work while no rule prefetches.
type Store struct {
	remote   *backlog.Store
	replicas atomic.Int64
	shards   [shards]shard

	// mu guards the start and the end of the goroutine that refills the stocks.
	mu        sync.Mutex
	refilling bool
	running   sync.WaitGroup
	closed    chan struct{}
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

// New wraps a store. Close it before that one.
func New(remote *backlog.Store) *Store {
	s := &Store{remote: remote, closed: make(chan struct{}), runningLow: make(chan struct{}, 1)}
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
	return s.remote.Take(ctx, charges, results)
}

// rest is the charges of a request that no stock has covered. These are pooled.
type rest struct {
	charges []store.Charge
	results []store.Result
	// spent runs beside the request's charges. It has the stock that covered each, or nil.
	spent []*stock
}

var rests = sync.Pool{New: func() any { return new(rest) }}

func (s *Store) takeAhead(ctx context.Context, charges []store.Charge, results []store.Result) (err error) {
	r, now := rests.Get().(*rest), time.Now()
	defer rests.Put(r)
	r.charges, r.results, r.spent = r.charges[:0], r.results[:0], r.spent[:0]
	for i := range charges {
		from := s.spend(&charges[i], &results[i], now)
		if r.spent = append(r.spent, from); from == nil {
			r.charges, r.results = append(r.charges, charges[i]), append(r.results, store.Result{})
		}
	}
	if len(r.charges) == 0 {
		return nil
	}
	err = s.remote.Take(ctx, r.charges, r.results)
	admitted := err == nil
	for i := range r.results {
		admitted = admitted && (r.charges[i].Shadow || !r.results[i].Code.Denies())
	}
	asked := r.results
	for i, from := range r.spent {
		if from == nil {
			results[i], asked = asked[0], asked[1:]
			s.learn(&charges[i], &results[i])
		} else if !admitted {
			s.putBack(&charges[i], &results[i], from)
		}
	}
	return err
}

// spend covers a charge from its key's stock and returns that, or else returns nil. Either way it counts as demand.
func (s *Store) spend(charge *store.Charge, result *store.Result, now time.Time) *stock {
	if !prefetches(charge) {
		return nil
	}
	n := name{charge.Counter, charge.Rule}
	sh := s.lock(n)
	defer sh.mu.Unlock()
	st := sh.stocks[n]
	if st == nil {
		if len(sh.stocks) >= maxStocks {
			return nil
		}
		if st = new(stock); sh.stocks == nil {
			sh.stocks = map[name]*stock{}
		}
		sh.stocks[n] = st
		s.start()
	}
	covered := st.spend(charge.Cost, now)
	if st.isRunningLow() {
		select {
		case s.runningLow <- struct{}{}:
		default:
		}
	}
	if !covered {
		return nil
	}
	*result = st.result(charge.Rule, now)
	return st
}

// learn keeps what the store has said is left, which bounds the next slice.
func (s *Store) learn(charge *store.Charge, result *store.Result) {
	if !prefetches(charge) || result.Code == store.Unknown {
		return
	}
	n := name{charge.Counter, charge.Rule}
	sh := s.lock(n)
	defer sh.mu.Unlock()
	if st := sh.stocks[n]; st != nil {
		st.left = result.Remaining
	}
}

// putBack returns the part of a request that another limit has denied, unless its window has ended since.
func (s *Store) putBack(charge *store.Charge, result *store.Result, from *stock) {
	n := name{charge.Counter, charge.Rule}
	sh := s.lock(n)
	defer sh.mu.Unlock()
	result.Remaining += charge.Cost
	if from.asked -= charge.Cost; sh.stocks[n] != from {
		s.remote.Keep(store.Settlement{Charge: *charge, At: from.at})
	} else if charge.Rule.Algorithm != wire.FixedWindow || from.reset == result.ResetAt() {
		from.balance += charge.Cost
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
