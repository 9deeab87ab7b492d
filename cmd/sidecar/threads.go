package main

import (
	"context"
	"os"
	"runtime"
	"syscall"
	"time"
)

// The sidecar becomes busy by using busyTime of CPU within a loadInterval, and quiet by using less than quietTime.
const (
	loadInterval = time.Second
	busyTime     = 700 * time.Millisecond
	quietTime    = 400 * time.Millisecond
)

// oneThreadWhileQuiet runs Go code on one thread unless the sidecar needs more. A request passes between
// several goroutines, and on a quiet pod each handover would wake another thread. docs/performance.md
// gives what that costs.
func oneThreadWhileQuiet(ctx context.Context, used func() time.Duration) {
	if os.Getenv("GOMAXPROCS") != "" {
		return
	}
	defer runtime.SetDefaultGOMAXPROCS()
	for spent, total, ticks := time.Duration(0), used(), time.Tick(loadInterval); ; {
		// Neither call stops the program if the number stays as it is.
		if spent < quietTime {
			runtime.GOMAXPROCS(1)
		} else if spent >= busyTime {
			runtime.SetDefaultGOMAXPROCS()
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			spent = used() - total
			total += spent
		}
	}
}

// cpuTime is all that this process has used.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
