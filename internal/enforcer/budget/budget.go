// Package budget shares out the memory that an enforcer may spend on connections and requests.
//
// Work claims what it may come to need before it begins. Measuring the heap would be too late:
// a thousand streams that have been admitted can fill their buffers at the same moment.
package budget

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// An account may take on new work while it holds at most admitRatio times what is still free.
	// One alone thus gets three quarters, and several that want more tend to equal shares.
	admitRatio = 3
	// Work that has begun may go further, to seven eighths, so that it is new work that is refused.
	growRatio = 7

	// A shortage reaches other accounts once they hold this part of the budget. Below it, closing
	// their idle connections would disturb them and gain little.
	neighboursPart  = 16
	overflowPart    = 32
	reclaimInterval = 100 * time.Millisecond
	// programBytes is for the program itself and its configuration.
	programBytes = 48 << 20
)

// SizeFor returns the budget of a process with a memory limit. A quarter of the limit is left to
// the garbage collector and the kernel.
func SizeFor(limit int64) int64 { return max(limit/4*3-programBytes, limit/8) }

// Budget is a number of bytes, and the accounts that draw on it. A nil Budget has no bound.
type Budget struct {
	size int64
	used atomic.Int64
	// overflow is a small budget beside this one.
	overflow *Budget

	mu       sync.Mutex
	accounts map[string]*Account
	// reclaimers maps what OnShortage was given to its account.
	reclaimers map[*func()]*Account
}

// New returns a budget of size bytes.
func New(size int64) *Budget {
	overflow := &Budget{size: size / overflowPart, accounts: map[string]*Account{}}
	return &Budget{size: size, overflow: overflow, accounts: map[string]*Account{}, reclaimers: map[*func()]*Account{}}
}

// Account returns the account of a target or a door, which is the same for the same name.
func (b *Budget) Account(name string) *Account {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.accounts[name] == nil {
		b.accounts[name] = &Account{budget: b, overflow: b.overflow.Account(name)}
	}
	return b.accounts[name]
}

// Forget drops an account's metrics. What it holds counts until it is released.
func (b *Budget) Forget(name string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.accounts, name)
	b.overflow.Forget(name)
}

// Account is one holder's part of a budget. A nil Account grants everything.
type Account struct {
	budget         *Budget
	overflow       *Account
	held, refusals atomic.Int64
	// windows is the part of held that is in large windows, by Direction.
	windows [2]atomic.Int64
	// reclaimed needs the budget's lock.
	reclaimed time.Time
}

// Claim returns an empty claim on the account.
func (a *Account) Claim() Claim { return Claim{account: a} }

// Overflow returns an empty claim for work that the account has no room for, such as the
// connection on which a client is told so.
func (a *Account) Overflow() Claim { return a.overflow.Claim() }

// Held returns the bytes of all the account's claims.
func (a *Account) Held() int64 { return a.held.Load() }

// NoteRefusal counts a request or a connection that was turned away.
func (a *Account) NoteRefusal() {
	if a != nil {
		a.refusals.Add(1)
	}
}

// OnShortage has reclaim called before a claim is refused, to release what the account can spare.
func (a *Account) OnShortage(reclaim func()) (stop func()) {
	if a == nil {
		return func() {}
	}
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reclaimers[&reclaim] = a
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.reclaimers, &reclaim)
	}
}

func (a *Account) take(bytes, ratio int64) bool {
	if a.try(bytes, ratio) {
		return true
	}
	a.reclaim()
	return a.try(bytes, ratio)
}

func (a *Account) try(bytes, ratio int64) bool {
	free := a.budget.size - a.budget.used.Add(bytes)
	if a.held.Add(bytes) <= ratio*free {
		return true
	}
	a.release(bytes)
	return false
}

func (a *Account) release(bytes int64) {
	a.held.Add(-bytes)
	a.budget.used.Add(-bytes)
}

func (a *Account) reclaim() {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(a.reclaimed) < reclaimInterval {
		return
	}
	crowded := b.used.Load()-a.Held() >= b.size/neighboursPart
	for reclaim, owner := range b.reclaimers {
		if owner == a || crowded {
			(*reclaim)()
		}
	}
	a.reclaimed = time.Now()
}

var (
	sizeDesc = prometheus.NewDesc("headgate_memory_budget_bytes",
		"Memory that connections and requests may hold, which follows the memory limit.", nil, nil)
	heldDesc = prometheus.NewDesc("headgate_memory_held_bytes",
		"Memory that is set aside for the connections and requests of a target, or of a listener for checks.", []string{"holder"}, nil)
	refusalsDesc = prometheus.NewDesc("headgate_memory_refusals_total",
		"Requests and connections turned away because their holder had its share of memory.", []string{"holder"}, nil)
)

// Describe is part of prometheus.Collector.
func (b *Budget) Describe(out chan<- *prometheus.Desc) {
	out <- sizeDesc
	out <- heldDesc
	out <- refusalsDesc
}

// Collect is part of prometheus.Collector.
func (b *Budget) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(sizeDesc, prometheus.GaugeValue, float64(b.size))
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, account := range b.accounts {
		out <- prometheus.MustNewConstMetric(heldDesc, prometheus.GaugeValue, float64(account.Held()), name)
		out <- prometheus.MustNewConstMetric(refusalsDesc, prometheus.CounterValue, float64(account.refusals.Load()), name)
	}
}
