package redisstore

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// kind is what an operation does. lua/operations.lua describes them.
type kind byte

const (
	opTake kind = iota + 1
	opShadow
	opPeek
	opAdd
	opRefund
	opUndo
	opConfirm
	opRenew
	opOpen
	opDelete
	opClaim
	opCommit
	opRecord
	opGrant
)

// operation is one step on one key, and its result.
type operation struct {
	kind    kind
	counter store.Counter
	// rule is nil for a ticket, a commit or a record.
	rule           *store.Rule
	amount, detail int64
	lease          uint64
	// waitable is the longest wait that a NoDelay charge would otherwise have made.
	waitable int64
	// index is the operation's place among its caller's charges.
	index int
	// history is set for a record, and for a charge that the script is to enter there, under historyKey.
	history    *store.History
	historyKey string
	// usage is what a record adds, and grant is set for one.
	usage *store.Usage
	grant *store.Grant
	// key and use are the encoder's numbers for the key and the counter. recorded says that it has put the charge in an entry.
	key, use int16
	recorded bool

	result store.Result
	status store.Status
	// newKey says that the charge made a key, or would have in a Redis that is not full.
	newKey bool
}

// call is operations that stay together in a batch. If they are charges, all are made or none.
type call struct {
	operations []operation
	// held says that another part of the request was denied.
	held bool
	// home is the lane of its tag. See carrier.go for the other two.
	home                  *lane
	turnedBack, staysHome bool
	// urgent calls go to the head of the queue. One that is alone shares no batch.
	urgent, alone bool
	// ctx is set for a check, which is dropped if it is cancelled or has waited too long to be sent.
	ctx    context.Context
	queued time.Duration
	probe  bool
	err    error
	done   chan struct{}
}

var calls = sync.Pool{New: func() any { return &call{done: make(chan struct{}, 1)} }}

func newCall() *call { return calls.Get().(*call) }

func (c *call) release() {
	*c = call{operations: c.operations[:0], done: c.done}
	calls.Put(c)
}

// detach gives a call's operations to a copy, for a reply that comes after the caller has left.
// Close the copy's done once it has its answer.
func (c *call) detach() *call {
	late := &call{operations: c.operations, held: c.held, done: make(chan struct{})}
	c.operations = slices.Clone(c.operations)
	for i := range c.operations {
		c.operations[i].result.Sent = func() store.Receipt {
			<-late.done
			return late.receipt(i)
		}
	}
	return late
}

// receipt says what became of a charge whose call has ended.
func (c *call) receipt(i int) store.Receipt {
	op := &c.operations[i]
	if op.result.Sent != nil {
		return op.result.Sent()
	}
	admitted := !c.held && !slices.ContainsFunc(c.operations, denies)
	return store.Receipt{Charged: admitted && op.result.Code == store.Fits, Recorded: op.result.Recorded, At: op.result.At}
}

// dropHistory leaves the history of the call's charges to the caller, so that each has a single key. It
// reports whether any had one.
func (c *call) dropHistory() (had bool) {
	for i := range c.operations {
		if op := &c.operations[i]; op.kind != opRecord && op.history != nil {
			op.history, had = nil, true
		}
	}
	return had
}

// end records the outcome of the call's batch.
func (c *call) end(err error) {
	if c.err = err; c.turnedBack {
		c.err = errTurnedBack
		return
	}
	for i := 0; i < len(c.operations) && errors.Is(err, errReplyLost); i++ {
		c.operations[i].result = store.Result{Lost: true, Sent: func() store.Receipt { return store.Receipt{Lost: true} }}
	}
}
