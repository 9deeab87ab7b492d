package redisstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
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

// algorithms is in the order of the script's numbers, which start at 1.
var algorithms = []wire.Algorithm{
	wire.TokenBucket, wire.LeakyBucket, wire.FixedWindow, wire.SlidingWindowCounter, wire.SlidingWindowLog, wire.Concurrency,
}

const answerSize = 1 + 5*8

// errWrongPeriod means that Redis's clock is in another calendar period than the batch assumed.
var errWrongPeriod = errors.New("the clock of Redis keeps moving between calendar periods")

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

// argument lets go-redis send a reused buffer without an allocation.
type argument struct{ bytes []byte }

func (a *argument) MarshalBinary() ([]byte, error) { return a.bytes, nil }

// encoder turns calls into the batch script's arguments. It reuses its memory.
type encoder struct {
	keyspace    *keyspace
	ruleIndex   map[*store.Rule]uint16
	keyIndex    map[[16]byte]int16
	names       []*argument
	plain, rest []any
	rules, ops  argument
	args        []any
}

func newEncoder(keyspace *keyspace) encoder {
	return encoder{keyspace: keyspace, ruleIndex: map[*store.Rule]uint16{}, keyIndex: map[[16]byte]int16{}}
}

// encode returns a command whose first two places are left for the script.
// now is the best guess at Redis's time, which picks the calendar periods.
func (e *encoder) encode(batch []*call, now int64) []any {
	clear(e.ruleIndex)
	clear(e.keyIndex)
	e.plain, e.rest = e.plain[:0], e.rest[:0]
	e.rules.bytes, e.ops.bytes = append(e.rules.bytes[:0], 0, 0), e.ops.bytes[:0]
	for _, c := range batch {
		for i := range c.operations {
			e.operation(&c.operations[i], c.held, len(c.operations)-1-i, now)
		}
	}
	binary.LittleEndian.PutUint16(e.rules.bytes, uint16(len(e.plain)))
	slices.Reverse(e.rest)
	e.args = append(e.args[:0], nil, nil, len(e.plain)+len(e.rest))
	e.args = append(append(append(e.args, e.plain...), e.rest...), &e.rules, &e.ops)
	return e.args
}

func (e *encoder) operation(op *operation, held bool, more int, now int64) {
	b := append(e.ops.bytes, byte(op.kind), 0)
	if held {
		b[len(b)-1] = 1
	}
	b = binary.LittleEndian.AppendUint16(b, uint16(more))
	b = binary.LittleEndian.AppendUint16(b, e.rule(op.rule, now))
	b = binary.LittleEndian.AppendUint16(b, uint16(e.key(op)))
	b = appendNumbers(b, op.amount, op.detail)
	if op.rule != nil && op.rule.Algorithm == wire.Concurrency {
		b = binary.LittleEndian.AppendUint64(b, op.lease)
	}
	e.ops.bytes = b
}

func (e *encoder) rule(rule *store.Rule, now int64) uint16 {
	index, ok := e.ruleIndex[rule]
	if ok || rule == nil {
		return index
	}
	var start, end int64
	if rule.Period != "" {
		start, end = arith.Period(rule, now)
	}
	var ban wire.Ban
	if rule.Ban != nil {
		ban = *rule.Ban
	}
	e.rules.bytes = append(e.rules.bytes, byte(slices.Index(algorithms, rule.Algorithm)+1))
	e.rules.bytes = appendNumbers(e.rules.bytes, rule.Limit, arith.Capacity(rule), rule.Window.Microseconds(),
		start, end, ban.AfterDenials, ban.WithinMs*1000, ban.DurationMs*1000)
	index = uint16(len(e.ruleIndex) + 1)
	e.ruleIndex[rule] = index
	return index
}

func (e *encoder) key(op *operation) int16 {
	if index, ok := e.keyIndex[op.counter.ID]; ok && op.rule != nil {
		return index
	}
	used := len(e.plain) + len(e.rest)
	if used == len(e.names) {
		e.names = append(e.names, new(argument))
	}
	name, tag := e.names[used], tagOf(op.counter.Spread)
	if op.rule == nil {
		name.bytes = e.keyspace.appendTicket(name.bytes[:0], tag, op.counter.ID)
		e.rest = append(e.rest, name)
		return int16(-len(e.rest))
	}
	name.bytes = e.keyspace.appendCounter(name.bytes[:0], tag, op.counter.ID)
	index := len(e.plain) + 1
	if op.rule.Algorithm == wire.SlidingWindowLog || op.rule.Algorithm == wire.Concurrency {
		e.rest = append(e.rest, name)
		index = -len(e.rest)
	} else {
		e.plain = append(e.plain, name)
	}
	e.keyIndex[op.counter.ID] = int16(index)
	return int16(index)
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(float64(n)))
	}
	return dst
}

func numberAt(b []byte, i int) int64 {
	return int64(math.Float64frombits(binary.LittleEndian.Uint64(b[8*i:])))
}

// decode fills in the results of a batch of size operations, and returns Redis's time.
func decode(reply []byte, batch []*call, size int) (now int64, err error) {
	if len(reply) == 8 {
		return numberAt(reply, 0), errWrongPeriod
	}
	if len(reply) != 8+size*answerSize {
		return 0, fmt.Errorf("the reply to %d operations has %d bytes", size, len(reply))
	}
	now, reply = numberAt(reply, 0), reply[8:]
	for _, c := range batch {
		for i := range c.operations {
			c.operations[i].read(reply, now)
			reply = reply[answerSize:]
		}
	}
	return now, nil
}

func (op *operation) read(reply []byte, now int64) {
	numbers := reply[1:answerSize]
	answer := arith.Answer{
		Verdict: store.Verdict(reply[0]), Remaining: numberAt(numbers, 0),
		Retry: numberAt(numbers, 1), Reset: numberAt(numbers, 2), At: numberAt(numbers, 3),
	}
	if answer.Verdict == store.Fits {
		answer.Delay = numberAt(numbers, 4)
	} else {
		answer.BannedFor = numberAt(numbers, 4)
	}
	if answer.Verdict == store.Exceeded && answer.Retry <= op.waitable {
		answer.Verdict = store.MustWait
	}
	op.result = answer.Result(now)
}
