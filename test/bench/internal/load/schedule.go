package load

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// slot is a request of a load at a fixed rate.
type slot struct {
	n   int
	due time.Time
}

// schedule hands each request to a free connection once it is due. While none is free it falls behind,
// but it leaves no request out and moves no due time.
func schedule(ctx context.Context, plan Plan) <-chan slot {
	slots, began := make(chan slot), time.Now()
	go func() {
		defer close(slots)
		for n := range plan.Requests {
			offset := time.Duration(n) * time.Second / time.Duration(plan.Rate)
			if offset >= plan.Duration {
				return
			}
			due := began.Add(offset)
			sleepUntil(due)
			select {
			case slots <- slot{n, due}:
				runtime.Gosched() // the request goes out before this thread sleeps again
			case <-ctx.Done():
				return
			}
		}
	}()
	return slots
}

// sleepUntil asks the kernel, as Go's timers may be a millisecond late, which is more than is being measured.
func sleepUntil(due time.Time) {
	for wait := time.Until(due); wait > 0; wait = time.Until(due) {
		timeout := unix.NsecToTimeval(wait.Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // a signal ends it early
	}
}
