package redisstore

import (
	"context"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// kind is what an operation does. lua/batch.lua describes them, and the encoding.
type kind byte

const (
	opTake kind = iota + 1
	opShadow
	opPeek
	opAdd
	opRefund
	opUndo
	opRenew
	opOpen
	opDelete
)

// operation is one step on one key, and its result.
type operation struct {
	kind    kind
	counter store.Counter
	// rule is nil for a ticket.
	rule           *store.Rule
	amount, detail int64
	lease          uint64
	// waitable is the longest wait that a NoDelay charge would otherwise have made.
	waitable int64
	// index is the operation's place among its caller's charges.
	index  int
	result store.Result
}

// call is operations that stay together in a batch. If they are charges, all are made or none.
type call struct {
	operations []operation
	// held says that another part of the request was denied.
	held bool
	// lone is the encoder's note that it has already placed the call.
	lone bool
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
