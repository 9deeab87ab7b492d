package prefetch

import (
	"context"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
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
			s.fetching.Wait()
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

// giveBack dates a bucket's refund now, as the store takes none for a charge that is a window old.
func (s *Store) giveBack(n name, st *stock, amount int64) {
	if amount == 0 {
		return
	}
	refund := store.Settlement{Charge: store.Charge{Counter: n.counter, Rule: n.rule, Cost: amount}, At: st.at}
	if st.left += amount; n.rule.Algorithm == wire.TokenBucket {
		refund.At = s.remote.Now(s.remote.Shard(n.counter)).UnixMicro()
	}
	s.remote.Keep(refund)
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
			st.fetching, asking[n.counter] = true, true
			wanted[shard] = append(wanted[shard], store.Charge{Counter: n.counter, Rule: n.rule, Cost: size, Shadow: true})
		}
		// A key that has had a single request takes no place from a busy one for long.
		return st.fetching || st.balance > 0 || st.idle == 0 || st.idle < idleFor && st.rate >= 1
	})
	for _, charges := range wanted {
		for some := range slices.Chunk(charges, atOnce) {
			s.fetching.Go(func() { s.fetch(some) })
		}
	}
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
		}
		n := name{charge.Counter, charge.Rule}
		sh := s.lock(n)
		st := sh.stocks[n] // it stays while it is fetching
		if st.fetching = false; results[i].Code != store.Unknown && results[i].Sent == nil {
			st.add(&charge, &results[i], asked)
			s.note(&charge, &results[i])
		}
		sh.mu.Unlock()
	}
}
