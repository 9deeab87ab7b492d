package memory

import (
	"context"
	"encoding/binary"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The algorithms are tested in package redisstore, where one suite runs on both stores.

func chargeFor(key int, rule *store.Rule) store.Charge {
	charge := store.Charge{Rule: rule, Cost: 1}
	binary.LittleEndian.PutUint64(charge.Counter.ID[:], uint64(key))
	return charge
}

func verdictOf(t *testing.T, s *Store, charge store.Charge) store.Code {
	t.Helper()
	var results [1]store.Result
	if err := s.Take(context.Background(), []store.Charge{charge}, results[:]); err != nil {
		t.Fatal(err)
	}
	return results[0].Code
}

func TestAFloodOfKeysNeitherGrowsTheStoreNorRefillsHeavyKeys(t *testing.T) {
	const capacity, heavy = 1000, 100
	for _, limit := range []int64{1, 5} {
		s, rule := New(Options{MaxCounters: capacity}), &store.Rule{Algorithm: wire.FixedWindow, Limit: limit, Window: time.Hour}
		for key := range heavy {
			for range limit + 1 {
				verdictOf(t, s, chargeFor(key, rule))
			}
		}
		for key := heavy; key < 30*capacity; key++ {
			if code := verdictOf(t, s, chargeFor(key, rule)); code != store.Fits {
				t.Fatalf("a new key got the code %d", code)
			}
		}
		if len(s.counters.index) > capacity || len(s.counters.slots) > capacity {
			t.Errorf("the store holds %d counters", len(s.counters.index))
		}
		for key := range heavy {
			if verdictOf(t, s, chargeFor(key, rule)) != store.Exceeded {
				t.Fatalf("with a limit of %d, heavy key %d was refilled", limit, key)
			}
		}
	}
}

func TestExpiredCountersMakeRoomBeforeTheStoreGrows(t *testing.T) {
	now := time.Now()
	s, rule := New(Options{Now: func() time.Time { return now }}), &store.Rule{Algorithm: wire.SlidingWindowLog, Limit: 1, Window: time.Second}
	for key := range 10_000 {
		now = now.Add(10 * time.Millisecond)
		verdictOf(t, s, chargeFor(key, rule))
	}
	if slots := len(s.counters.slots); slots > 600 {
		t.Errorf("100 live counters take %d slots", slots)
	}
}

func TestADecisionAllocatesNothing(t *testing.T) {
	s, results := New(Options{}), make([]store.Result, 2)
	request := []store.Charge{
		chargeFor(1, &store.Rule{Algorithm: wire.TokenBucket, Limit: 50, Burst: 50, Window: time.Hour}),
		chargeFor(2, &store.Rule{Algorithm: wire.SlidingWindowCounter, Limit: 1000, Window: time.Hour}),
	}
	if allocations := testing.AllocsPerRun(100, func() { _ = s.Take(context.Background(), request, results) }); allocations > 0 {
		t.Errorf("a decision makes %v allocations", allocations)
	}
}
