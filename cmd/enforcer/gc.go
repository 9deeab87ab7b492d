package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapBudget leaves half of 128 MiB to the program's code, stacks and the runtime.
	heapBudget = 64 << 20
	// The runtime lets a heap reach 4 MiB times GOGC/100 whatever is live, hence the maximum.
	maxGCPercent = 100 * heapBudget / (4 << 20)
	minGCPercent = 50
)

// tuneGC lets the heap grow to heapBudget between collections. Little is live in an enforcer, so
// Go's default would collect hundreds of times a second under load. A memory limit would do the
// same, but would collect without pause once many open connections need more than the limit.
func tuneGC() {
	if os.Getenv("GOGC") == "" {
		retuneGC(struct{}{})
	}
}

// retuneGC runs after each collection.
func retuneGC(struct{}) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live := int64(samples[0].Value.Uint64())
	roots := int64(samples[1].Value.Uint64() - samples[2].Value.Uint64())
	debug.SetGCPercent(gcPercent(live, roots))
	runtime.AddCleanup(new(*byte), retuneGC, struct{}{})
}

// gcPercent solves the runtime's goal, live + (live + roots) * GOGC/100, for heapBudget.
func gcPercent(live, roots int64) int {
	return int(min(max(100*(heapBudget-live)/max(live+roots, 1), minGCPercent), maxGCPercent))
}
