package main

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuietSidecarHasOneThreadAndABusyOneHasAll(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	runtime.SetDefaultGOMAXPROCS()
	all := runtime.GOMAXPROCS(0)
	synctest.Test(t, func(t *testing.T) {
		var used atomic.Int64
		go oneThreadWhileQuiet(t.Context(), func() time.Duration { return time.Duration(used.Load()) })
		for _, second := range []struct {
			cpu     time.Duration
			threads int
		}{{500 * time.Millisecond, 1}, {500 * time.Millisecond, 1}, {700 * time.Millisecond, all}, {500 * time.Millisecond, all}, {300 * time.Millisecond, 1}} {
			synctest.Wait()
			used.Add(int64(second.cpu))
			time.Sleep(time.Second)
			synctest.Wait()
			if got := runtime.GOMAXPROCS(0); got != second.threads {
				t.Errorf("after a second with %s of CPU there are %d threads, want %d", second.cpu, got, second.threads)
			}
		}
	})
}

func TestAChosenNumberOfThreadsStays(t *testing.T) {
	t.Setenv("GOMAXPROCS", "3")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	synctest.Test(t, func(t *testing.T) {
		go oneThreadWhileQuiet(t.Context(), cpuTime)
		synctest.Wait()
		if got := runtime.GOMAXPROCS(0); got != 3 {
			t.Errorf("there are %d threads, want 3", got)
		}
	})
}

func TestWorkAddsToTheCPUTime(t *testing.T) {
	before := cpuTime()
	for deadline := time.Now().Add(time.Minute); cpuTime()-before < 20*time.Millisecond; {
		if time.Now().After(deadline) {
			t.Fatalf("a minute of work took %s of CPU", cpuTime()-before)
		}
	}
}
