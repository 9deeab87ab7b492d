package redisstore

import (
	"cmp"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// maxDays bounds the days that an encoder remembers, as each edit of a policy makes new histories.
const maxDays = 1024

// histories is the part of an encoder that writes history, as lua/history.lua describes it.
type histories struct {
	// days outlasts a batch, as working a day out takes longer than encoding a charge.
	days    map[*store.History]store.Day
	indexes map[indexName]int16
	entries argument
}

type indexName struct {
	history *store.History
	month   string
	tag     int
}

func (h *histories) dayAt(history *store.History, instant int64) store.Day {
	day := h.days[history]
	if instant < day.Start || instant >= day.End {
		if len(h.days) >= maxDays {
			clear(h.days)
		}
		day = history.DayAt(instant)
		h.days[history] = day
	}
	return day
}

// entry is what a batch's charges add to the history of one counter, if all are admitted.
type entry struct {
	// recorder is the first of them, and recordKey the encoder's number for the history's key.
	recorder  *operation
	recordKey int16
	usage     store.Usage
}

// add reports whether the script will record an operation. Just after an edit, one may belong to another history.
func (e *entry) add(op *operation) bool {
	if op.history == nil {
		return false
	}
	if e.recorder = cmp.Or(e.recorder, op); op.history != e.recorder.history || op.historyKey != e.recorder.historyKey {
		return false
	}
	e.usage = e.usage.Plus(store.RecordedCharge.Usage(op.amount))
	return true
}

// encodeEntries has the script record the batch's charges, on the day that it is by Redis's clock.
func (e *encoder) encodeEntries(now int64) {
	for i := range e.counters {
		use := &e.counters[i]
		if use.recorder == nil {
			continue
		}
		day := e.dayAt(use.recorder.history, now)
		e.currentFrom, e.currentUntil = max(e.currentFrom, day.Start), min(e.currentUntil, day.End)
		var index int16
		use.recordKey, index = e.historyKeys(use.recorder, day.Month)
		b := appendDay(appendKeys(e.entries.bytes, use.key, use.recordKey, index), day.Number)
		e.entries.bytes = appendNumbers(appendKeys(b, int16(use.usage.Requests)), use.usage.Cost, day.Expires)
	}
}

// appendRecord writes a RECORD from its key on.
func (e *encoder) appendRecord(dst []byte, op *operation, now int64) []byte {
	day := e.dayAt(op.history, cmp.Or(op.detail, now))
	var index int16
	op.key, index = e.historyKeys(op, day.Month)
	dst = appendNumbers(appendKeys(dst, op.key), op.amount, day.Expires)
	return appendNumbers(appendDay(appendKeys(dst, index), day.Number), op.usage.Requests, op.usage.Denied)
}

func (e *encoder) historyKeys(op *operation, month string) (record, index int16) {
	tag, series := tagOf(op.counter.Spread), op.history.Series
	name := e.nextName()
	name.bytes = e.keyspace.appendHistory(name.bytes, tag, series, month, op.historyKey)
	record = e.addToRest(name)
	if index = e.indexes[indexName{op.history, month, tag}]; index == 0 {
		name = e.nextName()
		name.bytes = e.keyspace.appendIndex(name.bytes, tag, series, month)
		index = e.addToRest(name)
		e.indexes[indexName{op.history, month, tag}] = index
	}
	return record, index
}

func appendDay(dst []byte, number int) []byte {
	return append(dst, byte('0'+number/10), byte('0'+number%10))
}
