package redisstore

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

// algorithms is in the order of the script's numbers, which start at 1. Zero is store.Unlimited.
var algorithms = []wire.Algorithm{
	wire.TokenBucket, wire.LeakyBucket, wire.FixedWindow, wire.SlidingWindowCounter, wire.SlidingWindowLog, wire.Concurrency,
}

var withShortcut = []wire.Algorithm{wire.TokenBucket, wire.FixedWindow, wire.SlidingWindowCounter}

// headSize is that of the HEAD in lua/batch.lua.
const headSize = 2 + 2*8

// argument lets go-redis send a reused buffer without an allocation.
type argument struct{ bytes []byte }

func (a *argument) MarshalBinary() ([]byte, error) { return a.bytes, nil }

// encoder turns calls into the batch script's arguments, and its reply into their results.
// It reuses its memory.
type encoder struct {
	keyspace  *keyspace
	ruleIndex map[*store.Rule]uint16
	keyIndex  map[[16]byte]int16
	// contested says of each counter in the batch whether several operations name it.
	contested map[[16]byte]bool
	// simple and others are the operations in the order of their answers.
	simple, others []*operation
	// currentFrom and currentUntil bound the time in which all calendar periods are current.
	currentFrom, currentUntil int64
	names                     []*argument
	plain, rest               []any
	rules, simpleRules, ops   argument
	args                      []any
	histories
}

func newEncoder(keyspace *keyspace) encoder {
	return encoder{
		keyspace: keyspace, ruleIndex: map[*store.Rule]uint16{},
		keyIndex: map[[16]byte]int16{}, contested: map[[16]byte]bool{},
		histories: histories{days: map[*store.History]store.Day{}, indexes: map[indexName]int16{}},
	}
}

// encode returns a command whose first two places are left for the script.
// now is the best guess at Redis's time, which picks the calendar periods. The shortcuts do not
// look whether Redis is full.
func (e *encoder) encode(batch []*call, now int64, full bool) []any {
	e.reset()
	for _, c := range batch {
		for i := range c.operations {
			id := c.operations[i].counter.ID
			c.operations[i].recordKey = 0
			_, seen := e.contested[id]
			e.contested[id] = seen
		}
	}
	for _, c := range batch {
		if c.simple = !full && e.isSimple(c); c.simple {
			op := &c.operations[0]
			e.simple, e.plain = append(e.simple, op), append(e.plain, e.name(op))
			op.key = int16(len(e.plain))
			e.simpleRules.bytes = append(e.simpleRules.bytes, byte(e.rule(op.rule, now)))
		}
	}
	for _, c := range batch {
		for i := 0; i < len(c.operations) && !c.simple; i++ {
			e.operation(&c.operations[i], c.held, len(c.operations)-1-i, now)
		}
	}
	if !full {
		e.enterHistories(now)
	}
	head := binary.LittleEndian.AppendUint16(e.rules.bytes[:0], uint16(len(e.plain)))
	appendNumbers(head, e.currentFrom, e.currentUntil)
	slices.Reverse(e.rest)
	e.args = append(e.args[:0], nil, nil, e.keyCount())
	e.args = append(append(append(e.args, e.plain...), e.rest...), &e.rules, &e.simpleRules, &e.ops)
	if len(e.entries.bytes) > 0 {
		e.args = append(e.args, &e.entries)
	}
	return e.args
}

func (e *encoder) keyCount() int { return len(e.plain) + len(e.rest) }

func (e *encoder) reset() {
	clear(e.ruleIndex)
	clear(e.keyIndex)
	clear(e.contested)
	clear(e.indexes)
	e.simple, e.others, e.plain, e.rest = e.simple[:0], e.others[:0], e.plain[:0], e.rest[:0]
	e.currentFrom, e.currentUntil = 0, math.MaxInt64
	e.rules.bytes = append(e.rules.bytes[:0], make([]byte, headSize)...)
	e.simpleRules.bytes, e.ops.bytes, e.entries.bytes = e.simpleRules.bytes[:0], e.ops.bytes[:0], e.entries.bytes[:0]
}

// isSimple reports whether a call is the commonest kind, which the script decides at half the cost.
// Such a call shares nothing with the others, so it may go ahead of them.
func (e *encoder) isSimple(c *call) bool {
	if len(c.operations) != 1 || c.held || len(e.ruleIndex) >= math.MaxUint8 {
		return false
	}
	op := &c.operations[0]
	return op.kind == opTake && op.amount == 1 && op.rule.Limit > 0 && op.rule.Ban == nil && op.rule.PendingSpan == 0 &&
		slices.Contains(withShortcut, op.rule.Algorithm) && !e.contested[op.counter.ID]
}

func (e *encoder) operation(op *operation, held bool, more int, now int64) {
	b := append(e.ops.bytes, byte(op.kind), 0)
	if held {
		b[len(b)-1] = 1
	}
	b = binary.LittleEndian.AppendUint16(b, uint16(more))
	b = binary.LittleEndian.AppendUint16(b, e.rule(op.rule, now))
	if e.others = append(e.others, op); op.kind == opRecord {
		e.ops.bytes = e.appendRecord(b, op, now)
		return
	}
	op.key = e.key(op)
	b = appendNumbers(appendKeys(b, op.key), op.amount, op.detail)
	if op.kind == opGrant {
		receipt := e.nextName()
		receipt.bytes = e.keyspace.appendRecord(receipt.bytes, tagOf(op.counter.Spread), "granted:", op.grant.Name())
		b = appendNumbers(appendDay(appendKeys(b, e.addToRest(receipt)), 0), 0, 0)
	} else if op.rule != nil && op.rule.Algorithm == wire.Concurrency {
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
		start, end = rule.PeriodAt(now)
		e.currentFrom, e.currentUntil = max(e.currentFrom, start), min(e.currentUntil, end)
	}
	var ban wire.Ban
	if rule.Ban != nil {
		ban = *rule.Ban
	}
	e.rules.bytes = append(e.rules.bytes, byte(slices.Index(algorithms, rule.Algorithm)+1))
	e.rules.bytes = appendNumbers(e.rules.bytes, rule.Limit, arith.Capacity(rule), rule.Window.Microseconds(),
		end, ban.AfterDenials, ban.WithinMs*1000, ban.DurationMs*1000, rule.PendingSpan.Microseconds())
	index = uint16(len(e.ruleIndex) + 1)
	e.ruleIndex[rule] = index
	return index
}

func (e *encoder) key(op *operation) int16 {
	if op.rule == nil {
		return e.addToRest(e.name(op))
	}
	if index, ok := e.keyIndex[op.counter.ID]; ok {
		return index
	}
	index := int16(len(e.plain) + 1)
	if op.rule.Algorithm == wire.SlidingWindowLog || op.rule.Algorithm == wire.Concurrency {
		index = e.addToRest(e.name(op))
	} else {
		e.plain = append(e.plain, e.name(op))
	}
	e.keyIndex[op.counter.ID] = index
	return index
}

func (e *encoder) addToRest(name *argument) int16 {
	e.rest = append(e.rest, name)
	return int16(-len(e.rest))
}

// nextName returns an empty name for the key that is about to be added.
func (e *encoder) nextName() *argument {
	if e.keyCount() == len(e.names) {
		e.names = append(e.names, new(argument))
	}
	name := e.names[e.keyCount()]
	name.bytes = name.bytes[:0]
	return name
}

func (e *encoder) name(op *operation) *argument {
	name, tag := e.nextName(), tagOf(op.counter.Spread)
	switch {
	case op.kind == opCommit:
		name.bytes = e.keyspace.appendRecord(name.bytes, tag, "writer:", op.counter.ID)
	case op.rule == nil:
		name.bytes = e.keyspace.appendRecord(name.bytes, tag, "ticket:", op.counter.ID)
	default:
		name.bytes = e.keyspace.appendCounter(name.bytes, tag, op.counter.ID)
	}
	return name
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(float64(n)))
	}
	return dst
}

func appendKeys(dst []byte, keys ...int16) []byte {
	for _, key := range keys {
		dst = binary.LittleEndian.AppendUint16(dst, uint16(key))
	}
	return dst
}
