package redisstore

import (
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	// denialLife bounds how long a reset on another replica goes unnoticed.
	denialLife  = 100 * time.Millisecond
	denialSlots = 4096
)

// denials answers a request that was just denied, and that nothing but time can admit, without
// Redis. It remembers whole requests, so each of their limits keeps a true result.
// A nil one remembers nothing.
type denials struct {
	generation atomic.Uint64
	slots      [denialSlots]denial
}

type denial struct {
	// until is on the clock of sinceStart. It is read without the lock.
	until atomic.Int64

	mu         sync.Mutex
	generation uint64
	received   time.Duration
	charges    []store.Charge
	results    []store.Result
}

func (d *denials) slot(charges []store.Charge) *denial {
	var sum uint64
	for i := range charges {
		sum += binary.LittleEndian.Uint64(charges[i].Counter.ID[:]) + uint64(charges[i].Cost)
	}
	return &d.slots[sum%denialSlots]
}

// recall fills in the results if it knows them. If not, pass its generation on to remember.
func (d *denials) recall(charges []store.Charge, results []store.Result, now time.Duration) (known bool, generation uint64) {
	if d == nil {
		return false, 0
	}
	slot, generation := d.slot(charges), d.generation.Load()
	if int64(now) >= slot.until.Load() {
		return false, generation
	}
	slot.mu.Lock()
	defer slot.mu.Unlock()
	if int64(now) >= slot.until.Load() || slot.generation != generation || !slices.EqualFunc(slot.charges, charges, sameCharge) {
		return false, generation
	}
	age := max(now-slot.received, 0).Truncate(time.Microsecond)
	for i, result := range slot.results {
		result.RetryAfter, result.Reset = max(result.RetryAfter-age, 0), max(result.Reset-age, 0)
		result.BannedFor, result.At = max(result.BannedFor-age, 0), result.At+age.Microseconds()
		result.Recorded = store.NotRecorded
		results[i] = result
	}
	return true, generation
}

func sameCharge(a, b store.Charge) bool {
	a.Lease = b.Lease
	return a == b
}

// remember keeps a denial that will hold for a while. That is counted from before the request was
// sent, and the waits in its results from after the answer came, so both err on the safe side.
func (d *denials) remember(charges []store.Charge, results []store.Result, began time.Duration, generation uint64) {
	life := lifeOf(charges, results)
	if d == nil || life == 0 {
		return
	}
	slot := d.slot(charges)
	slot.mu.Lock()
	defer slot.mu.Unlock()
	slot.generation, slot.received = generation, sinceStart()
	slot.charges = append(slot.charges[:0], charges...)
	slot.results = append(slot.results[:0], results[:len(charges)]...)
	slot.until.Store(int64(began + life))
}

// lifeOf returns how long the same request is sure to be denied in the same way.
func lifeOf(charges []store.Charge, results []store.Result) time.Duration {
	life, certain := denialLife, false
	for i := range charges {
		rule, result := charges[i].Rule, &results[i]
		switch {
		case result.Code == store.Unknown || result.Sent != nil:
			return 0
		case result.Code.Denies() && rule.History != nil:
			return 0 // Redis must record this denial
		case result.Code == store.Fits:
		case result.Code == store.Impossible:
			certain = certain || !charges[i].Shadow
		case result.Code == store.Banned:
			life, certain = min(life, result.BannedFor), true
		case charges[i].Shadow:
			life = min(life, result.RetryAfter)
		case rule.Ban != nil:
			return 0 // Redis must count this denial
		default:
			life = min(life, result.RetryAfter)
			certain = certain || !rule.Refundable && rule.Algorithm != wire.Concurrency
		}
	}
	if !certain {
		return 0
	}
	return life
}

func (d *denials) forget() {
	if d != nil {
		d.generation.Add(1)
	}
}
