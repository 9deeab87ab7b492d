// Package fallback wraps a store that can fail, and answers for the counters that it did not reach
// as their rules' OnError asks. It then sees to it that the store ends up with what was admitted.
package fallback

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/backlog"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/enforcer/store/prefetch"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Store is a store.Store whose Take leaves a counter Unknown only where the request may go on
// without it, or is denied by another.
type Store struct {
	*backlog.Store
	// ahead pays what it can of a request from prefetched stocks, and has ask decide the rest.
	ahead *prefetch.Store
	// replica names this one among the replicas.
	replica  uint32
	replicas atomic.Int64
	readings *readings

	// mu makes one step of resuming local counters and charging them.
	mu    sync.Mutex
	local *memory.Store
	// lateLeases says of each lease whose check has no receipt yet whether it has been released.
	lateLeases sync.Map
	// awaited counts the receipts that have yet to come.
	awaited atomic.Int64
}

// localClock is the shard by whose clock the local counters go.
const localClock = 0

// New wraps a store.
func New(shared *backlog.Store) *Store {
	local := memory.New(memory.Options{Now: func() time.Time { return shared.Now(localClock) }})
	s := &Store{Store: shared, replica: rand.Uint32(), readings: new(readings), local: local}
	s.ahead = prefetch.New(shared, s.ask, s.readings.note)
	s.replicas.Store(1)
	return s
}

// SetReplicas says how many replicas divide a limit under OnErrorLocal.
func (s *Store) SetReplicas(replicas int64) {
	s.replicas.Store(replicas)
	s.ahead.SetReplicas(replicas)
}

// SkewOf is how far the clock of a counter's result is ahead of this process's.
func (s *Store) SkewOf(counter store.Counter, result *store.Result) time.Duration {
	if result.Fallback.Action != "" {
		return s.Skew(localClock)
	}
	return s.Skew(s.Shard(counter))
}

// Take implements store.Counters.
func (s *Store) Take(ctx context.Context, charges []store.Charge, results []store.Result) error {
	err := s.ahead.Take(ctx, charges, results)
	for i := range charges {
		if charges[i].KeepsHistory() {
			// An error turns the request away, unless its limits only watch.
			admitted := !store.Denied(charges, results) && (err == nil || !slices.ContainsFunc(charges, func(c store.Charge) bool { return !c.Shadow }))
			s.completeHistory(&charges[i], &results[i], admitted)
		}
	}
	return err
}

func (s *Store) ask(ctx context.Context, charges []store.Charge, results []store.Result) error {
	err := s.Store.Take(ctx, charges, results)
	if err == nil {
		s.complete(ctx, charges, results)
	}
	return err
}

// complete answers for the counters that the store did not.
func (s *Store) complete(ctx context.Context, charges []store.Charge, results []store.Result) {
	answered := true
	for i := range charges {
		if answered = answered && results[i].Code != store.Unknown && results[i].Sent == nil; results[i].Code != store.Unknown {
			s.readings.note(&charges[i], &results[i])
		}
	}
	if answered {
		return
	}
	ctx = context.WithoutCancel(ctx)
	if !store.Denied(charges, results) {
		if s.answer(ctx, charges, results); store.Denied(charges, results) {
			s.refund(ctx, charges, results)
		}
	}
	s.reconcile(charges, results)
}

func (s *Store) answer(ctx context.Context, charges []store.Charge, results []store.Result) {
	var local []int
	for i := range charges {
		if results[i].Code != store.Unknown {
			continue
		}
		action := charges[i].Rule.OnError
		results[i].Fallback = store.Fallback{Action: action, Replica: s.replica, Sent: staysSent(charges[i].Rule, &results[i])}
		switch action {
		case wire.OnErrorLocal:
			local = append(local, i)
		case wire.OnErrorDeny:
			results[i].Code = store.Unavailable
		}
	}
	if len(local) > 0 && !store.Denied(charges, results) {
		s.takeLocally(ctx, charges, results, local)
	}
}

func (s *Store) takeLocally(ctx context.Context, charges []store.Charge, results []store.Result, indexes []int) {
	shares, answers := make([]store.Charge, len(indexes)), make([]store.Result, len(indexes))
	s.mu.Lock()
	defer s.mu.Unlock()
	for j, i := range indexes {
		shares[j] = s.shareOf(charges[i])
		if reading, ok := s.readings.take(charges[i].Counter); ok {
			capacity, replicas := charges[i].Rule.Capacity()+reading.Granted, s.replicas.Load()
			reading.Granted /= replicas
			ownCapacity := shares[j].Rule.Capacity() + reading.Granted
			settled := usedOfShare(max(reading.Used-reading.Pending, 0), capacity, ownCapacity, replicas)
			reading.Used = usedOfShare(reading.Used, capacity, ownCapacity, replicas)
			reading.Pending = reading.Used - settled
			s.local.Resume(shares[j].Counter, shares[j].Rule, reading, !chargedLater(charges[i].Rule))
		}
	}
	_ = s.local.Take(ctx, shares, answers) // it never fails
	for j, i := range indexes {
		answer := &answers[j]
		answer.Err, answer.Sent, answer.Fallback = results[i].Err, results[i].Sent, results[i].Fallback
		answer.Fallback.Limit = shares[j].Rule.Limit
		// A cost that is too big only for this replica's share fits again once the store is back.
		if answer.Code == store.Impossible && max(charges[i].Cost, 1) <= charges[i].Rule.Capacity() {
			answer.Code = store.Unavailable
		}
		results[i] = *answer
	}
}

// refund gives back what the store did charge for a request that the fallback denies.
func (s *Store) refund(ctx context.Context, charges []store.Charge, results []store.Result) {
	var settlements []store.Settlement
	for i := range charges {
		if results[i].Code == store.Fits && results[i].Fallback.Action == "" {
			settlements = append(settlements, store.Settlement{Charge: counterOnly(charges[i]), At: results[i].At})
		}
	}
	_ = s.Settle(ctx, settlements) // it never fails
}

// Reset implements store.Counters.
func (s *Store) Reset(ctx context.Context, counter store.Counter, rule *store.Rule) error {
	s.readings.take(counter)
	_ = s.local.Reset(ctx, counter, rule) // it never fails
	return s.Store.Reset(ctx, counter, rule)
}

// Close gives back what was prefetched, waits for the receipts that have yet to come, and then closes the backlog.
func (s *Store) Close(ctx context.Context) int {
	s.ahead.Close()
	for s.awaited.Load() > 0 && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return s.Store.Close(ctx)
}
