// Package store is the contract between the decision path and the places that keep counters.
// Package memory implements it in Go and package redisstore in Lua; the two agree exactly.
// Packages backlog, prefetch and fallback wrap a store that can fail.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

// ErrOverloaded means that too many checks are waiting on a store that still answers.
// It never opens a fallback.
var ErrOverloaded = errors.New("too many checks are waiting for the store")

// Counters keeps allowances.
type Counters interface {
	// Take decides one request: it makes all of the charges or none, and fills in a result for
	// each. No two charges name one counter. It keeps neither slice after it returns.
	//
	// A counter that cannot be reached gets the code Unknown and does not hold back the
	// others. The only errors are ErrOverloaded and the context's.
	//
	// A store that can fail may leave a charge out of its history, or enter one that it then takes
	// back. Each result says what it has entered, even after an error.
	Take(ctx context.Context, charges []Charge, results []Result) error
	// Settle corrects charges that Take made. No correction is made twice.
	Settle(ctx context.Context, settlements []Settlement) error
	// Renew extends the leases of Concurrency charges by their LeaseTTL. A lease that was
	// released or has expired stays gone.
	Renew(ctx context.Context, charges []Charge) error
	// Peek returns what a charge of cost zero would, and counts no denial towards a ban.
	Peek(ctx context.Context, counter Counter, rule *Rule) (Result, error)
	// Reset forgets what a counter has used, its denials and its ban. What it was granted stays.
	Reset(ctx context.Context, counter Counter, rule *Rule) error
}

// Store is the counters and the other state that an enforcer's replicas share.
type Store interface {
	Counters
	Outbox
	Lists

	// Grant adds to the allowance of a FixedWindow until its window ends, and opens one if need be. It
	// reports false if a grant of that ID was made before, and ErrGrantConflict if that was another.
	Grant(ctx context.Context, grant Grant) (made bool, err error)
	// History reads some of the records that a query asks for, in the order of their keys.
	History(ctx context.Context, query HistoryQuery) (HistoryPage, error)

	// OpenTicket remembers a ticket for ttl. CloseTicket reports to exactly one caller that it was
	// open, and makes that caller's settlements.
	OpenTicket(ctx context.Context, id [16]byte, ttl time.Duration) error
	CloseTicket(ctx context.Context, ticket Ticket, settlements []Settlement) (bool, error)

	// PutPass stores a pass until ttl from now, replacing the counter's earlier one. A ttl of
	// zero removes it. Passes lists those that have not expired.
	PutPass(ctx context.Context, pass Pass, ttl time.Duration) error
	Passes(ctx context.Context) ([]Pass, error)

	// AddTotals adds each tally to its policy's totals and returns them, in the same order.
	// An entry is nil where the policy's totals could not be reached: send that tally again.
	AddTotals(ctx context.Context, tallies []Tally) []*wire.Totals

	// Health says how the store has been answering. It does no I/O.
	Health() wire.StoreHealth
}

// Counter names one key's state in one limit.
type Counter struct {
	// ID is a uniformly distributed digest of namespace, policy, limit, algorithm, window and key.
	ID [16]byte
	// Spread is a digest of the key's values alone. It picks the hash tag, so that on Redis
	// Cluster the limits on one key share a slot.
	Spread uint16
}

// Unlimited is the algorithm of a rule that only keeps history. It admits every charge, and stores no counter.
const Unlimited wire.Algorithm = "Unlimited"

// Rule is a limit's figures for one tier or consumer. It never changes once in use, so a store may
// recognise it by its address.
type Rule struct {
	// Policy is "<namespace>/<name>", and Name is the limit's.
	Policy, Name string
	Unit         wire.Unit
	OnError      wire.OnStoreError
	Algorithm    wire.Algorithm
	// Limit of zero denies every charge with Impossible.
	Limit int64
	// Burst is a TokenBucket's capacity.
	Burst int64
	// Window is zero for Concurrency, and where Period and Location give a calendar.
	Window   time.Duration
	Period   wire.Period
	Location *time.Location
	// Anchor is a date on which a period starts, as a midnight in UTC.
	Anchor time.Time
	// MaxDelay and QueueSize bound a LeakyBucket's queue, as in wire.Limit.
	MaxDelay  time.Duration
	QueueSize int64
	Ban       *wire.Ban
	// Refundable says that a Settle may free allowance at any moment, so a denial must not be
	// repeated from memory.
	Refundable bool
	// PendingSpan, if not zero, makes each charge pending until it is settled, or until the span after
	// its own has ended. Spans follow each other from the Unix epoch.
	PendingSpan time.Duration
	// History is nil unless the limit keeps one.
	History *History
	// Thresholds are percentages of the allowance, in ascending order. A store does not act on them.
	Thresholds []int
	// Prefetch lets package prefetch take the allowance ahead of need. Other stores do not act on it.
	Prefetch bool
}

var periodLengths = map[wire.Period]time.Duration{
	wire.Minute: time.Minute, wire.Hour: time.Hour,
	wire.Day: 24 * time.Hour, wire.Week: 7 * 24 * time.Hour, wire.Month: 30 * 24 * time.Hour, wire.Year: 365 * 24 * time.Hour,
}

// UsualWindow is Window, or the usual length of the calendar period.
func (r *Rule) UsualWindow() time.Duration {
	if r.Period != "" {
		return periodLengths[r.Period]
	}
	return r.Window
}

// Capacity is the most that can remain, without grants.
func (r *Rule) Capacity() int64 {
	if r.Algorithm == wire.TokenBucket && r.Limit > 0 {
		return r.Burst
	}
	return r.Limit
}

// Charge asks one counter for allowance.
type Charge struct {
	Counter Counter
	Rule    *Rule
	// Key is the key as status shows it, if the rule has a history or thresholds. A charge without one enters no history.
	Key string
	// Cost of zero asks whether a cost of one would fit, and takes nothing. For Concurrency, any
	// other cost takes one slot.
	Cost int64
	// Shadow charges never hold back the others and never count towards a ban. One is made
	// only if it fits and the request is admitted.
	Shadow bool
	// NoDelay makes a LeakyBucket deny, with MustWait, what it would have delayed.
	NoDelay bool
	// Lease is a random name for a Concurrency slot, which is held for LeaseTTL unless renewed.
	Lease    uint64
	LeaseTTL time.Duration
	// Fallback is that of the charge's Result, for Settle and Renew.
	Fallback Fallback
}

// Fallback says how a charge was answered in the store's place. It is zero if the store answered.
// Tickets carry it as JSON, so its fields keep their names.
type Fallback struct {
	Action wire.OnStoreError
	// Limit is this replica's share, under OnErrorLocal.
	Limit int64
	// Replica names the process that answered.
	Replica uint32
	// Sent says that the store may hold the charge while its request runs.
	Sent bool
}

// Code is one counter's answer, whatever the request's other counters said.
type Code uint8

// The codes.
const (
	// Unknown: the store did not answer for this counter.
	Unknown Code = iota
	// Fits: there is room. The charge was made unless another one held it back.
	Fits
	// Exceeded: there will be room after RetryAfter.
	Exceeded
	// MustWait: a LeakyBucket would have delayed this NoDelay charge, by RetryAfter.
	MustWait
	// Impossible: the cost is more than the rule can ever hold.
	Impossible
	// Banned: the key is banned for BannedFor, by this denial or an earlier one.
	Banned
	// Unavailable: the store did not answer, and the fallback cannot admit the charge.
	Unavailable
)

// Denies reports whether the code holds a request back.
func (v Code) Denies() bool { return v > Fits }

// Denied reports whether the result of any charge holds its request back. That of a shadow charge never does.
func Denied(charges []Charge, results []Result) bool {
	for i := range charges {
		if results[i].Code.Denies() && !charges[i].Shadow {
			return true
		}
	}
	return false
}

// Result is the state of a counter after a charge, or after it was refused or held back.
type Result struct {
	Code Code
	// Provisional says that the charge would fit if the pending ones were refunded. Such a denial
	// counts towards no ban.
	Provisional bool
	// Recorded is what the store has put in the history for the charge.
	Recorded Record
	// Remaining is the cost that would fit now. It is never negative.
	Remaining int64
	// Granted is what grants have added to this window's allowance.
	Granted int64
	// Overdraft is how far the counter is beyond its allowance.
	Overdraft int64
	// Pending is the sum of the charges that may yet be refunded.
	Pending int64
	// RetryAfter is the shortest wait after which the same charge fits, if no other is made.
	// Where that cannot be known, it is one second for Concurrency, and at most that if Provisional.
	RetryAfter time.Duration
	// Reset is the time until the whole allowance is back.
	Reset time.Duration
	// Delay is how long an admitted request must wait for its turn in a LeakyBucket. It is zero
	// for a Shadow charge.
	Delay time.Duration
	// BannedFor is what is left of a ban. RetryAfter is longer if the allowance takes longer.
	BannedFor time.Duration
	// At is the store's time of the decision, in Unix microseconds.
	At int64

	// Err is why this counter alone is Unknown, in a store that works.
	Err error
	// Sent is set if the store may have made the charge although the codes do not say so, as
	// when its reply is late. It waits for what became of the charge.
	Sent func() Receipt
	// Lost says that Sent has nothing to wait for, since the reply will never come.
	Lost     bool
	Fallback Fallback
}

// ResetAt is when the whole allowance is back, in Unix microseconds.
func (r *Result) ResetAt() int64 { return r.At + r.Reset.Microseconds() }

// Receipt is what became of a charge whose answer did not come in time.
type Receipt struct {
	// Charged says that it was made. Lost says that no reply ever came, so it may have been.
	Charged, Lost bool
	Recorded      Record
	At            int64
}

// Settlement corrects a charge once the response is known.
type Settlement struct {
	Charge Charge
	// At and Reset are the charge's Result.At and Result.ResetAt.
	At, Reset int64
	// Made is when the request was made, which picks its day in the history. The default is At, or else the present.
	Made int64
	// Cost is what the request should have cost. The part above Charge.Cost is charged now and
	// may overdraw. The part below is given back, unless the window that paid for it has passed.
	// Its history takes the whole difference, on the day of the charge. The charge is no longer pending,
	// and a Concurrency lease is released, whatever the cost.
	Cost int64
}

// Ticket names an admitted request whose outcome any replica may be told.
type Ticket struct {
	ID     [16]byte
	Policy string
	// Unopened says that the store was not told of the ticket. It then counts as open until it is closed.
	Unopened bool
	// TTL is what is left of the ticket's life.
	TTL time.Duration
}

// Counter places the ticket in a shard.
func (t Ticket) Counter() Counter {
	return Counter{ID: t.ID, Spread: uint16(t.ID[0])<<8 | uint16(t.ID[1])}
}

// Pass lets one counter's requests through uncounted.
type Pass struct {
	Counter [16]byte
	// Policy is "<namespace>/<name>".
	Policy string
	// Until is filled in by the store.
	wire.Pass
}

// Tally is one replica's counts for one policy since its last tally.
type Tally struct {
	// UID is the policy's.
	UID string
	// Writer names the replica, and Sequence grows with each of its tallies for this policy.
	// A tally that is sent again is added once. Sequence zero only reads the totals.
	Writer   string
	Sequence int64
	// Add holds the increments, and the time of the last request. Its Epoch is unused.
	Add wire.Totals
}
