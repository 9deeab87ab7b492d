package arith

import (
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// Answer is what an algorithm and a ban say about one charge.
type Answer struct {
	Code store.Code
	// Remaining is negative in an overdrawn counter.
	Remaining int64
	// At is the counter's own time, which is ahead of a clock that has moved backwards.
	// Retry and Reset count from it.
	At, Retry, Reset int64
	Delay, BannedFor int64
}

// Result returns the answer as the caller of a store sees it.
func (a Answer) Result(now int64) store.Result {
	if a.Retry > 0 {
		a.Retry += a.At - now
	}
	if a.Reset > 0 {
		a.Reset += a.At - now
	}
	if a.BannedFor > 0 {
		a.Remaining, a.Reset = 0, max(a.Reset, a.BannedFor)
	}
	if a.Code == store.Banned {
		a.Retry = max(a.Retry, a.BannedFor)
	}
	return store.Result{
		Code:       a.Code,
		Remaining:  max(a.Remaining, 0),
		RetryAfter: time.Duration(a.Retry) * time.Microsecond,
		Reset:      time.Duration(a.Reset) * time.Microsecond,
		Delay:      time.Duration(a.Delay) * time.Microsecond,
		BannedFor:  time.Duration(a.BannedFor) * time.Microsecond,
		At:         a.At,
	}
}
