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

// headSize is that of the HEAD in lua/batch.lua, and the flags are those of an operation in lua/turns.lua.
const (
	headSize              = 2 + 2 + 1 + 2*8
	heldFlag, recordsFlag = 1, 2
)

// argument lets go-redis send a reused buffer without an allocation.
type argument struct{ bytes []byte }

func (a *argument) MarshalBinary() ([]byte, error) { return a.bytes, nil }

// encoder turns calls into the batch script's arguments, and its reply into their results.
// It reuses its memory.
type encoder struct {
	keyspace  *keyspace
	ruleIndex map[*store.Rule]uint16
	// requests outlast their calls, whose callers may leave before the reply comes.
	requests []request
	// counters are those of the batch, and counterIndex finds them by their IDs.
	counters     []counterUse
	counterIndex map[[16]byte]int16
	// currentFrom and currentUntil bound the time in which all calendar periods are current.
	currentFrom, currentUntil int64
	names                     []*argument
	plain, rest               []any
	rules, sums, ops          argument
	args                      []any
	histories
}

type request struct {
	operations []operation
	held       bool
}

// counterUse is what a batch does with one counter.
type counterUse struct {
	first *operation
	key   int16
	sum
	entry
}

func newEncoder(keyspace *keyspace) *encoder {
	return &encoder{
		keyspace: keyspace, ruleIndex: map[*store.Rule]uint16{}, counterIndex: map[[16]byte]int16{},
		histories: histories{days: map[*store.History]store.Day{}, indexes: map[indexName]int16{}},
	}
}

// encode returns a command whose first two places are left for the script.
// now is the best guess at Redis's time, which picks the calendar periods. A full Redis gets
// neither sums nor history, as those do not look whether it is.
func (e *encoder) encode(batch []*call, now int64, full bool) []any {
	e.reset()
	for _, c := range batch {
		e.requests = append(e.requests, request{c.operations, c.held})
		for i := range c.operations {
			e.noteCounter(&c.operations[i], full)
		}
	}
	summed, mixed := e.encodeSums(now), byte(0)
	for _, r := range e.requests {
		for i := range r.operations {
			if op := &r.operations[i]; r.held || op.rule == nil || !e.counters[op.use].summed {
				mixed = 1
			}
			e.operation(&r.operations[i], r.held, len(r.operations)-1-i, now)
		}
	}
	e.encodeEntries(now)
	appendNumbers(append(appendKeys(e.rules.bytes[:0], int16(len(e.plain)), summed), mixed), e.currentFrom, e.currentUntil)
	slices.Reverse(e.rest)
	e.args = append(e.args[:0], nil, nil, e.keyCount())
	e.args = append(append(append(e.args, e.plain...), e.rest...), &e.rules, &e.sums, &e.ops)
	if len(e.entries.bytes) > 0 {
		e.args = append(e.args, &e.entries)
	}
	return e.args
}

func (e *encoder) keyCount() int { return len(e.plain) + len(e.rest) }

func (e *encoder) reset() {
	clear(e.ruleIndex)
	clear(e.counterIndex)
	clear(e.indexes)
	e.requests, e.counters, e.plain, e.rest = e.requests[:0], e.counters[:0], e.plain[:0], e.rest[:0]
	e.currentFrom, e.currentUntil = 0, math.MaxInt64
	e.rules.bytes = append(e.rules.bytes[:0], make([]byte, headSize)...)
	e.sums.bytes, e.ops.bytes, e.entries.bytes = e.sums.bytes[:0], e.ops.bytes[:0], e.entries.bytes[:0]
}

func (e *encoder) noteCounter(op *operation, full bool) {
	if op.recorded = false; op.rule == nil {
		return
	}
	var seen bool
	if op.use, seen = e.counterIndex[op.counter.ID]; !seen {
		op.use = int16(len(e.counters))
		e.counterIndex[op.counter.ID], e.counters = op.use, append(e.counters, counterUse{first: op, sum: sum{summed: !full}})
	}
	use := &e.counters[op.use]
	use.sum.add(op, use.first.rule)
	op.recorded = !full && use.entry.add(op)
}

func (e *encoder) operation(op *operation, held bool, more int, now int64) {
	b := append(e.ops.bytes, byte(op.kind), 0)
	if held {
		b[len(b)-1] |= heldFlag
	}
	if op.recorded {
		b[len(b)-1] |= recordsFlag
	}
	b = binary.LittleEndian.AppendUint16(b, uint16(more))
	b = binary.LittleEndian.AppendUint16(b, e.rule(op.rule, now))
	if op.kind == opRecord {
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
	use := &e.counters[op.use]
	switch {
	case use.key != 0:
	case op.rule.Algorithm == wire.SlidingWindowLog || op.rule.Algorithm == wire.Concurrency:
		use.key = e.addToRest(e.name(op))
	default:
		e.plain = append(e.plain, e.name(op))
		use.key = int16(len(e.plain))
	}
	return use.key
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
