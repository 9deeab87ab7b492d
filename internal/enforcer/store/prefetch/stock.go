package prefetch

import (
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	// interval is how often the stocks are looked at.
	interval = 100 * time.Millisecond
	// A stock is filled up for fullFor intervals of demand once it would last less than lowFor.
	fullFor, lowFor = 6, 3
	// A key is busy from busyRequests in an interval, as an average. After idleFor intervals without one, its stock goes back.
	busyRequests, idleFor = 2, 4
	// All replicas together take at most this part of what is left at once, so that slices shrink near the limit.
	partOfLeft = 4
)

// stock is what this replica holds of one key's allowance, and knows of its demand. Its shard's lock guards it.
type stock struct {
	balance int64
	// at and reset are the Result.At and Result.ResetAt of the last slice, which was asked for at fetched.
	at, reset, granted int64
	fetched            time.Time
	// until is when a FixedWindow's balance ends. It counts from before the slice was asked for, so it is never late.
	until time.Time
	// left is what the store has last said is left there.
	left int64

	// asked and requests count this interval. demand and rate are their averages for one.
	asked, requests int64
	demand, rate    float64
	idle            int
	// refill says that a slice has been called for in this interval, and fetching that one is on its way.
	refill, fetching bool
}

// spend pays what the balance can. A cost of zero asks whether anything is left, and one that can never fit is for the store to refuse.
func (st *stock) spend(charge *store.Charge, now time.Time) part {
	if st.expire(now); charge.Cost > charge.Rule.Capacity()+st.granted {
		return part{}
	}
	paid := part{st, min(charge.Cost, st.balance), st.reset, st.balance >= max(charge.Cost, 1)}
	st.asked, st.requests, st.balance = st.asked+charge.Cost, st.requests+1, st.balance-paid.amount
	if paid.amount > 0 && st.balance == 0 {
		st.refill = false // demand has outrun the last slice, so the next is not to wait for the interval's end
	}
	return paid
}

func (st *stock) expire(now time.Time) {
	if st.balance > 0 && !st.until.IsZero() && !now.Before(st.until) {
		st.balance = 0
	}
}

// isRunningLow reports, once in an interval and again when a slice is used up, that the balance will not last until the next.
func (st *stock) isRunningLow() bool {
	if st.refill || st.requests < 4*busyRequests || st.balance > st.asked/2 {
		return false
	}
	st.refill = true
	return true
}

// result counts this replica's balance as left, and those of the others as used.
func (st *stock) result(rule *store.Rule, now time.Time) store.Result {
	at := st.at + now.Sub(st.fetched).Microseconds()
	return store.Result{
		Code: store.Fits, At: at, Granted: st.granted, Reset: time.Duration(max(st.reset-at, 0)) * time.Microsecond,
		Remaining: min(st.left+st.balance, rule.Capacity()+st.granted),
	}
}

// endInterval takes in the demand that it has had. That follows a rise at once, and a fall by halves.
func (st *stock) endInterval() {
	if st.idle++; st.requests > 0 {
		st.idle = 0
	}
	st.demand, st.rate = max(float64(st.asked), (st.demand+float64(st.asked))/2), (st.rate+float64(st.requests))/2
	st.asked, st.requests, st.refill = 0, 0, false
}

// surplus takes off the balance what demand no longer calls for.
func (st *stock) surplus() (amount int64) {
	if st.idle >= idleFor {
		amount = st.balance
	} else if needed := int64(st.demand * fullFor); st.balance > 2*needed {
		amount = st.balance - needed
	}
	st.balance -= amount
	return amount
}

// slice returns how much more to take, or zero.
func (st *stock) slice(replicas int64) int64 {
	demand := max(st.demand, float64(st.asked))
	if st.fetching || st.idle > 0 && st.requests == 0 || max(st.rate, float64(st.requests)/2) < busyRequests || float64(st.balance) >= demand*lowFor {
		return 0
	}
	// A slice of one is what a request takes by itself.
	if size := min(int64(demand*fullFor), st.left/(partOfLeft*replicas), wire.MaxAmount) - st.balance; size > 1 {
		return size
	}
	return 0
}

// add takes in the store's answer to a slice that was asked for at an instant.
func (st *stock) add(charge *store.Charge, result *store.Result, asked time.Time) {
	if st.left = result.Remaining; result.Code != store.Fits {
		return
	}
	if charge.Rule.Algorithm == wire.FixedWindow {
		if st.until = asked.Add(result.Reset); st.reset != result.ResetAt() {
			st.balance = 0 // it was of another window
		}
	}
	st.balance += charge.Cost
	st.at, st.reset, st.granted, st.fetched = result.At, result.ResetAt(), result.Granted, asked
}
