package main

import (
	"context"
	"os"
	"runtime"
	"syscall"
	"time"
)

// The sidecar is busy once it has used busyTime of CPU within one loadInterval.
const (
	loadInterval = time.Second
	busyTime     = 600 * time.Millisecond
)

// oneThreadUntilBusy runs Go code on one thread until the sidecar needs more, and then returns. A request
// passes between several goroutines, and on a quiet pod each handover would wake another thread.
// docs/performance.md gives what that costs.
func oneThreadUntilBusy(ctx context.Context, used func() time.Duration) {
	if os.Getenv("GOMAXPROCS") != "" {
		return
	}
	runtime.GOMAXPROCS(1)
	defer runtime.SetDefaultGOMAXPROCS()
	for before, ticks := used(), time.Tick(loadInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		now := used()
		if now-before >= busyTime {
			return
		}
		before = now
	}
}

// cpuTime is all that this process has used.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
