package fallback

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/wire"
)

func counter(name ...any) store.Counter {
	sum := sha256.Sum256(fmt.Append(nil, name...))
	return store.Counter{ID: [16]byte(sum[:16])}
}

func TestAFloodOfKeysDisplacesNoSpentQuota(t *testing.T) {
	r, rule := new(readings), &store.Rule{OnError: wire.OnErrorLocal, Algorithm: wire.FixedWindow, Limit: 2}
	for i := range 1000 {
		r.note(&store.Charge{Counter: counter("spent", i), Rule: rule}, &store.Result{At: 1, Reset: 24 * time.Hour})
	}
	for i := range 4 * sets * ways {
		r.note(&store.Charge{Counter: counter("flood", i), Rule: rule}, &store.Result{At: 2, Remaining: int64(i % 2), Reset: time.Hour})
	}
	for i := range 1000 {
		if reading, _ := r.take(counter("spent", i)); reading.Used != 2 {
			t.Fatalf("quota %d has the reading %+v", i, reading)
		}
	}
}

// The origin stands for Redis. A counter that resumes from its last answer never has more room than
// the origin would have had, and has all of it back when that answer said.
func TestAResumedCounterFollowsItsOrigin(t *testing.T) {
	for _, algorithm := range []wire.Algorithm{wire.TokenBucket, wire.LeakyBucket, wire.FixedWindow, wire.SlidingWindowCounter, wire.SlidingWindowLog} {
		for _, pauses := range [][]time.Duration{{0}, {0, 0, 0}, {20, 20, 0}, {50, 30, 0}, {70, 0}} {
			now := time.Unix(1_800_000_000, 0)
			options := memory.Options{Now: func() time.Time { return now }}
			origin, local, r := memory.New(options), memory.New(options), new(readings)
			rule := &store.Rule{OnError: wire.OnErrorLocal, Algorithm: algorithm, Limit: 12, Burst: 12, Window: time.Minute, MaxDelay: time.Minute}
			charges, results := []store.Charge{{Counter: counter("key"), Rule: rule, Cost: 4}}, make([]store.Result, 1)
			for i, pause := range pauses {
				if i == 1 && pauses[0] == 70 {
					charges[0].Cost = 0 // leaves a sliding counter nothing but its earlier window
				}
				_ = origin.Take(t.Context(), charges, results)
				r.note(&charges[0], &results[0])
				now = now.Add(pause * time.Second)
			}
			reading, _ := r.take(counter("key"))
			local.Resume(counter("key"), rule, reading, false)
			for step := range 130 {
				want, _ := origin.Peek(t.Context(), counter("key"), rule)
				got, _ := local.Peek(t.Context(), counter("key"), rule)
				slack := max(0, want.Remaining-got.Remaining)
				if got.Remaining > want.Remaining || slack > 0 && (step == 0 || step > int(results[0].Reset.Seconds())+5) {
					t.Fatalf("%s after %v and %d s: %d are left, and %d in the origin", algorithm, pauses, step, got.Remaining, want.Remaining)
				}
				now = now.Add(time.Second)
			}
		}
	}
}
