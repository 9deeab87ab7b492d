package arith

import (
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// Answer is what an algorithm and a ban say about one charge.
type Answer struct {
	Code store.Code
	// Remaining is negative in an overdrawn counter.
	Remaining        int64
	Retry, Reset     int64
	Delay, BannedFor int64
	Pending, Granted int64
	Provisional      bool
}

// UnknownWait stands in for the wait until a request ends, which nobody knows.
const UnknownWait = 1_000_000

// Result returns the answer as the caller of a store sees it.
func (a Answer) Result(now int64) store.Result {
	overdraft := max(-a.Remaining, 0)
	if a.Provisional {
		a.Retry = min(a.Retry, UnknownWait)
	}
	if a.BannedFor > 0 {
		a.Remaining, a.Reset = 0, max(a.Reset, a.BannedFor)
	}
	if a.Code == store.Banned {
		a.Retry = max(a.Retry, a.BannedFor)
	}
	return store.Result{
		Code:        a.Code,
		Remaining:   max(a.Remaining, 0),
		Granted:     a.Granted,
		Overdraft:   overdraft,
		RetryAfter:  time.Duration(a.Retry) * time.Microsecond,
		Reset:       time.Duration(a.Reset) * time.Microsecond,
		Delay:       time.Duration(a.Delay) * time.Microsecond,
		BannedFor:   time.Duration(a.BannedFor) * time.Microsecond,
		At:          now,
		Pending:     a.Pending,
		Provisional: a.Provisional && a.Code != store.Banned,
	}
}
