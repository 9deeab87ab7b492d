package prefetch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// atOnce bounds the slices of one call to the store, and gather is the least time between two rounds.
const atOnce, gather = 128, 2 * time.Millisecond

// start makes sure that a goroutine looks after the stocks.
func (s *Store) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.closed:
	default:
		if !s.refilling {
			s.refilling = true
			s.running.Go(s.refill)
		}
	}
}

// refill runs until the store is closed, and then empties the stocks.
func (s *Store) refill() {
	ticks := time.NewTicker(interval)
	defer ticks.Stop()
	for {
		select {
		case <-s.closed:
			s.visit(func(n name, st *stock) bool {
				s.giveBack(n, st, st.balance)
				return false
			})
			return
		case <-ticks.C:
			s.round(true)
		case <-s.runningLow:
			s.round(false)
			time.Sleep(gather)
		}
	}
}

// visit removes the stocks for which keep returns false.
func (s *Store) visit(keep func(name, *stock) bool) {
	now := time.Now()
	for i := range s.shards {
		sh := &s.shards[i]
		sh.mu.Lock()
		for n, st := range sh.stocks {
			if st.expire(now); !keep(n, st) {
				delete(sh.stocks, n)
			}
		}
		sh.mu.Unlock()
	}
}

func (s *Store) giveBack(n name, st *stock, amount int64) {
	if amount > 0 {
		st.left += amount
		s.remote.Keep(store.Settlement{Charge: store.Charge{Counter: n.counter, Rule: n.rule, Cost: amount}, At: st.at})
	}
}

// round takes a slice for each stock that needs one. They go as Shadow charges, so that one which does not fit holds back no other.
func (s *Store) round(endsInterval bool) {
	replicas, wanted := s.replicas.Load(), map[int][]store.Charge{}
	asking := map[store.Counter]bool{} // no two charges of a call may name one counter
	s.visit(func(n name, st *stock) bool {
		if endsInterval {
			st.endInterval()
			s.giveBack(n, st, st.surplus())
		}
		if size := st.slice(replicas); size > 0 && !asking[n.counter] {
			shard := s.remote.Shard(n.counter)
			asking[n.counter], wanted[shard] = true, append(wanted[shard], store.Charge{Counter: n.counter, Rule: n.rule, Cost: size, Shadow: true})
		}
		// A key that has had a single request takes no place from a busy one for long.
		return st.balance > 0 || st.idle == 0 || st.idle < idleFor && st.rate >= 1
	})
	var fetching sync.WaitGroup
	for _, charges := range wanted {
		fetching.Go(func() {
			for some := range slices.Chunk(charges, atOnce) {
				s.fetch(some)
			}
		})
	}
	fetching.Wait()
}

func (s *Store) fetch(charges []store.Charge) {
	results, asked := make([]store.Result, len(charges)), time.Now()
	_ = s.remote.Take(context.Background(), charges, results) // what it has not charged is Unknown
	for i, charge := range charges {
		if sent := results[i].Sent; sent != nil {
			go func() { // the slice has come too late to be of use
				if receipt := sent(); receipt.Charged {
					s.remote.Keep(store.Settlement{Charge: charge, At: receipt.At})
				}
			}()
		} else if results[i].Code != store.Unknown {
			n := name{charge.Counter, charge.Rule}
			sh := s.lock(n)
			if st := sh.stocks[n]; st != nil { // only a round removes one
				st.add(&charge, &results[i], asked)
			}
			sh.mu.Unlock()
		}
	}
}
