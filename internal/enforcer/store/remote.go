package store

import (
	"context"
	"time"
)

// Remote is a Store across a network, where a call can fail after it took effect. Its own Settle
// and CloseTicket try once.
type Remote interface {
	Store

	// Shard numbers the part of the store that keeps a counter. Up reports whether a shard is
	// answering, and Full whether it is out of memory. They do no I/O.
	Shard(counter Counter) int
	Up(shard int) bool
	Full(shard int) bool
	// Skew is how far a shard's clock is ahead of this process's, by its answers so far.
	Skew(shard int) time.Duration

	// Commit applies at most MaxCommit entries of one shard, and sets their Status. After an error,
	// send the same entries under the same sequence: they take effect once.
	Commit(ctx context.Context, sequence Sequence, entries []Entry) error
}

// PassShard is the shard that keeps the passes and the lists.
const PassShard = 0

// MaxCommit bounds the entries of one Commit.
const MaxCommit = 255

// Sequence numbers one writer's commits, from 1. The zero value is for releases of leases, which
// may be repeated.
type Sequence struct {
	Writer [16]byte
	Number int64
}

// Entry settles a counter or, if it has a Ticket, closes that. The part of a pending charge that
// stands needs an entry of its own, whose Cost is that of its Charge.
type Entry struct {
	Settlement
	Ticket *Ticket
	// Record, if set, is all that the entry does: it adds that to the charge's history, on the day of Made.
	Record *Usage
	// Until is when the period ends in which a further cost arose, or in which a charge is pending.
	// From then on the entry does nothing.
	Until  int64
	Status Status
	// Err is why it has Failed, if that is known.
	Err error
}

// Counter names the key that the entry changes.
func (e *Entry) Counter() Counter {
	if e.Ticket != nil {
		return e.Ticket.Counter()
	}
	return e.Charge.Counter
}

// Status is what became of an Entry.
type Status uint8

// The statuses. After the last two, send the entry again in a new commit.
const (
	// Applied: the settlement was made, or the ticket was open.
	Applied Status = iota + 1
	// Spent: the ticket was not open.
	Spent
	// Failed: the entry raised an error, and would again.
	Failed
	// Postponed: the store had done enough in one step.
	Postponed
	// NoMemory: the store is full, and the entry needs more of it.
	NoMemory
)
