package redisstore

import (
	"maps"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	// refusedKeyLife is how long a key counts that a full Redis had no room for. It lets a replica
	// that started after Redis filled up name the policy that keeps it so.
	refusedKeyLife = time.Minute
	keySweep       = 10 * time.Second
)

// keyCounts estimates each policy's keys from those that this replica made and from when they expire.
// A key's name does not tell its policy, so Redis cannot be asked.
type keyCounts struct {
	mu sync.Mutex
	// expiring counts by policy, and by the second of sinceStart in which the keys are gone.
	expiring map[string]map[int64]int64
	swept    time.Duration
}

// add counts a key. Its expiry is rounded up by at most a quarter of its life, which bounds the entries.
func (c *keyCounts) add(policy string, life time.Duration) {
	now, seconds := sinceStart(), int64(life/time.Second)+1
	step := int64(1) << max(bits.Len64(uint64(seconds))-3, 0)
	c.mu.Lock()
	defer c.mu.Unlock()
	if now-c.swept > keySweep {
		c.sweep(now)
	}
	if c.expiring[policy] == nil {
		c.expiring[policy] = map[int64]int64{}
	}
	c.expiring[policy][(int64(now/time.Second)+seconds+step)/step*step]++
}

func (c *keyCounts) sweep(now time.Duration) {
	c.swept = now
	maps.DeleteFunc(c.expiring, func(_ string, counts map[int64]int64) bool {
		maps.DeleteFunc(counts, func(second, _ int64) bool { return second <= int64(now/time.Second) })
		return len(counts) == 0
	})
}

// count lists the policies that have keys, most first.
func (c *keyCounts) count() (list []wire.PolicyKeys) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sweep(sinceStart())
	for policy, counts := range c.expiring {
		entry := wire.PolicyKeys{Policy: policy}
		for _, count := range counts {
			entry.Keys += count
		}
		list = append(list, entry)
	}
	slices.SortFunc(list, wire.PolicyKeys.Compare)
	return list
}
