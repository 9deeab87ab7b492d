package prefetch

import (
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestASurgeCallsForEachSliceOnceWithinAnInterval(t *testing.T) {
	charge := &store.Charge{Cost: 1, Rule: &store.Rule{Algorithm: wire.TokenBucket, Limit: 1e6, Burst: 1e6, Window: time.Hour}}
	st, now := &stock{left: 1e6}, time.Now()
	for _, step := range []struct{ slice, requests int64 }{{0, 20}, {100, 200}, {1000, 2000}} {
		st.balance += step.slice
		calls := 0
		for range step.requests {
			if st.spend(charge, now); st.isRunningLow() {
				calls++
			}
		}
		if calls != 1 {
			t.Errorf("with a slice of %d, %d requests called for another %d times, want once", step.slice, step.requests, calls)
		}
	}
}
