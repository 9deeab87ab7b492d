package redisstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
)

// Sizes in bytes, and the script's own codes, as in lua/operations.lua.
const (
	answerSize = 1 + 5*8
	sumSize    = 2 * 8

	firstStatus = 16
	newKeyFlag  = 32
	grantFlag   = 64
)

// statuses are the statuses from firstStatus on.
var statuses = [...]store.Status{store.Failed, store.Postponed, store.NoMemory}

// errWrongPeriod means that Redis's clock is in another calendar period than the batch assumed.
var errWrongPeriod = errors.New("the clock of Redis keeps moving between calendar periods")

func numberAt(b []byte, i int) int64 {
	return int64(math.Float64frombits(binary.LittleEndian.Uint64(b[8*i:])))
}

// decode fills in the results of the batch that was last encoded, and returns Redis's time.
func (e *encoder) decode(reply []byte) (now int64, err error) {
	if len(reply) == 8 {
		return numberAt(reply, 0), errWrongPeriod
	}
	answers := e.readSums(reply[min(len(reply), 8):])
	if answers == nil || len(reply) < 8 || len(answers) < e.turns()*answerSize {
		return 0, fmt.Errorf("%w: that to %d requests has %d bytes", errReplyLost, len(e.requests), len(reply))
	}
	now = numberAt(reply, 0)
	for _, r := range e.requests {
		answers = e.readRequest(r, answers, now)
	}
	if len(answers) > 0 {
		e.readFailures(answers)
	}
	return now, nil
}

func (e *encoder) isCovered(op *operation) bool { return op.rule != nil && e.counters[op.use].covered }

// turns counts the operations that have an answer.
func (e *encoder) turns() (count int) {
	for _, r := range e.requests {
		for i := range r.operations {
			if !e.isCovered(&r.operations[i]) {
				count++
			}
		}
	}
	return count
}

func (e *encoder) readRequest(r request, answers []byte, now int64) []byte {
	admitted := !r.held
	for i := range r.operations {
		if op := &r.operations[i]; !e.isCovered(op) {
			answers = op.read(answers, now)
			admitted = admitted && (op.kind != opTake || !op.result.Code.Denies())
		}
	}
	for i := range r.operations {
		op := &r.operations[i]
		if e.isCovered(op) {
			e.counters[op.use].conclude(op, admitted, now)
		}
		if code := op.result.Code; op.recorded && code != store.Unknown {
			op.result.Recorded = code.Record(op.amount, admitted)
		}
	}
	return answers
}

// read takes the first of the answers, and returns the rest.
func (op *operation) read(answers []byte, now int64) []byte {
	code, numbers, size := answers[0]%newKeyFlag, answers[1:], answerSize
	op.newKey, op.status = answers[0]&newKeyFlag != 0, store.Applied
	if code >= firstStatus {
		op.status = statuses[code-firstStatus]
		return answers[answerSize:]
	}
	answer := arith.Answer{
		Code: store.Code(code), Remaining: numberAt(numbers, 0),
		Retry: numberAt(numbers, 1), Reset: numberAt(numbers, 2), Pending: numberAt(numbers, 3),
	}
	if answers[0]&grantFlag != 0 {
		answer.Granted, size = numberAt(numbers, 5), size+8
	}
	if answer.Code == store.Fits {
		answer.Delay = numberAt(numbers, 4)
	} else {
		answer.BannedFor, op.status = numberAt(numbers, 4), store.Spent
	}
	if answer.Code == store.Exceeded && answer.Retry <= op.waitable {
		answer.Code = store.MustWait
	}
	answer.Provisional = answer.Retry > 0 && arith.OwedToPending(op.rule, op.amount, answer.Remaining, answer.Pending)
	op.result = answer.Result(now)
	return answers[size:]
}

// readFailures voids the answers on the keys that raised an error, and so were not written. A
// denial stands, since it has held back the rest of its request.
func (e *encoder) readFailures(failures []byte) {
	count := int(binary.LittleEndian.Uint16(failures))
	failed, err := map[int16]bool{}, errors.New(string(failures[2+2*count:]))
	for i := range count {
		k := int16(binary.LittleEndian.Uint16(failures[2+2*i:]))
		failed[k], failed[k-int16(e.keyCount())-1] = true, true
	}
	for _, r := range e.requests {
		for i := range r.operations {
			op := &r.operations[i]
			if op.recorded && failed[e.counters[op.use].recordKey] {
				op.result.Recorded = store.NotRecorded
			}
			if failed[op.key] && !denies(*op) && op.result.Recorded != store.RecordedDenial {
				op.result, op.status, op.newKey = store.Result{Err: err}, store.Failed, false
			}
		}
	}
}
