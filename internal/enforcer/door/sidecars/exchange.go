package sidecars

import (
	"errors"
	"maps"
	"net/http"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/judge"
	"github.com/headgate-dev/headgate/internal/enforcer/forward"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/wire"
	"github.com/headgate-dev/headgate/internal/wire/ask"
)

const (
	// streamBytes is a stream, its goroutine and a message of usualBytes.
	streamBytes = 24 << 10
	usualBytes  = 8 << 10
	// pieceBytes is a message with a piece of a body.
	pieceBytes = 36 << 10
	// forecastTime is within that for which Restate leaves a decision as it is.
	forecastTime = enforcer.StaleAfter * 9 / 10
)

var errNoMemory = errors.New("the namespace holds its share of memory")

// exchange is one request and its response.
type exchange struct {
	in      *http.Request
	out     *sender
	judge   *judge.Judge
	account *budget.Account
	claim   budget.Claim
	// fixedBytes lasts as long as the exchange, and meterBytes while a body may be read.
	fixedBytes, meterBytes int64
	// longBytes is what the latest message takes, if it is longer than foreseen.
	longBytes int64
	responded bool
	// request has the body that has been uploaded, and edited the one that is to go in its place.
	request forward.Request
	edited  []byte
}

// serve answers a sidecar's messages until the response is over, or no longer matters.
func (d *door) serve(w http.ResponseWriter, r *http.Request, at place) {
	x := &exchange{in: r, out: newSender(w), account: d.options.Memory.Account("sidecar:" + wire.NamespaceOf(at.target))}
	x.claim, x.fixedBytes = x.account.Claim(), streamBytes+budget.HeaderBytes(r.Header)
	defer x.close()
	for {
		var answer ask.Message
		switch m, err := x.receive(); {
		case errors.Is(err, errNoMemory):
			answer = x.overloaded(nil)
		case errors.Is(err, ask.ErrMalformed) || err == nil && !x.inTurn(m.Kind):
			d.bench.Engine.NoteRejection(report.RejectedMalformed)
			return
		case err != nil:
			return // the sidecar has let go
		case m.Kind == ask.Upload:
			if x.out.work(); x.hold(m.Body) {
				continue
			}
			answer = x.overloaded(nil)
		case m.Kind == ask.Request:
			x.out.work()
			answer = x.decide(d.bench, at, m)
		default:
			x.out.work()
			answer = x.follow(m)
		}
		if x.out.answer(x.edited, &answer) != nil || answer.Flags.Has(ask.Over) {
			return
		}
		x.edited = nil
		// The sidecar does the waiting, so that it outlasts this replica. This keeps its place in the queue.
		if answer.Delay > 0 && x.judge.Wait(r.Context()) != nil {
			return
		}
	}
}

// inTurn keeps a second head from starting a meter that nothing would stop.
func (x *exchange) inTurn(kind ask.Kind) bool {
	return (kind == ask.Request || kind == ask.Upload) == (x.judge == nil) && (kind != ask.Response || !x.responded)
}

// hold adds to the request's body, and reports whether there was room.
func (x *exchange) hold(part []byte) bool {
	if x.request.Body = append(x.request.Body, part...); x.request.Body == nil {
		x.request.Body = []byte{}
	}
	return len(x.request.Body) <= 2*wire.LargestMaxBody && x.claim.Admit(x.need(0))
}

// receive claims the memory for the wait, and for a message that is longer than foreseen.
func (x *exchange) receive() (*ask.Message, error) {
	if !x.claimLong(0) {
		return nil, errNoMemory
	}
	size, err := ask.ReadSize(x.in.Body)
	if err != nil {
		return nil, err
	}
	if size <= usualBytes || size <= pieceBytes && x.meterBytes > 0 {
		return ask.Read(x.in.Body, size, nil)
	}
	if !x.claimLong(2 * size) {
		return nil, errNoMemory
	}
	return ask.Read(x.in.Body, size, func(data []byte) error {
		if !x.claimLong(2*size + ask.Fields(data)*budget.FieldBytes/2) { // a header line is two fields
			return errNoMemory
		}
		return nil
	})
}

func (x *exchange) claimLong(bytes int) bool {
	x.longBytes = int64(bytes)
	return x.claim.Resize(x.heldBytes() + x.longBytes)
}

// need returns what the exchange takes with a meter of that size.
func (x *exchange) need(meter int64) int64 {
	if x.meterBytes = meter; meter > 0 {
		x.meterBytes += pieceBytes
	}
	return x.heldBytes()
}

func (x *exchange) heldBytes() int64 {
	return x.fixedBytes + x.meterBytes + int64(cap(x.request.Body)+cap(x.edited))
}

func (x *exchange) decide(bench *judge.Bench, at place, m *ask.Message) ask.Message {
	x.request = forward.Request{Peer: m.Peer, Method: m.Method, Host: m.Host, URI: m.URI, Header: m.Header, HasBody: m.Flags.Has(ask.HasBody), Body: x.request.Body}
	x.judge = bench.Open(at.target, at.section, at.pod, &x.request)
	header := http.Header{}
	// All that the exchange is likely to need is claimed before any limit is charged for it.
	x.fixedBytes += max(x.longBytes, budget.HeaderBytes(m.Header)+2*int64(len(m.URI)))
	if !x.claim.Admit(x.need(x.judge.Bytes(nil))) {
		x.judge.Refuse(forward.Overloaded(), header)
		return x.overloaded(header)
	}
	verdict := x.judge.Decide(header)
	if x.request.Body, x.edited = nil, verdict.Edited; verdict.WantsBody > 0 {
		return ask.Message{Size: verdict.WantsBody, Flags: ask.Over}
	}
	if verdict.Status != 0 {
		return ask.Message{Status: verdict.Status, Header: header, Body: []byte(verdict.Body), Flags: ask.Over}
	}
	x.claim.Resize(x.need(x.judge.Bytes(nil)))
	answer := ask.Message{Delay: verdict.Delay, Flags: ask.Lingers.If(verdict.Lingers) | ask.Over.If(verdict.Delay == 0 && !x.judge.NeedsResponse())}
	answer.Flags |= ask.HidesUsage.If(verdict.HidesUsage)
	// A response that needs only its headers is spared a second trip, whose cost docs/performance.md gives.
	if !answer.Flags.Has(ask.Over) && verdict.Delay == 0 && !x.judge.HasOutcome() {
		answer.Forecast.Header, answer.Forecast.Unless = reply.Usual(x.judge.Decision())
		answer.Forecast.Lasts = forecastTime
	}
	if x.judge.ReadsBody() {
		maps.Copy(header, m.Header)
		x.judge.Prepare(header)
		answer.Header = ask.Changes(m.Header, header)
	}
	return answer
}

// follow answers a message about the response.
func (x *exchange) follow(m *ask.Message) (answer ask.Message) {
	j, header := x.judge, http.Header{}
	switch m.Kind {
	case ask.Response:
		x.responded = true
		x.fixedBytes += x.longBytes // a meter keeps the header
		if !x.claim.Resize(x.need(j.Bytes(m.Header))) {
			refusal := forward.Overloaded()
			refusal.Outcome = m.Status // the application has done the work
			j.Refuse(refusal, header)
			return x.overloaded(header)
		}
		header = m.Header.Clone()
		follows, _ := j.Respond(m.Status, header)
		answer.Header, answer.Flags = ask.Changes(m.Header, header), ask.WantsEnd.If(follows)
	case ask.Piece:
		j.Write(m.Body)
	case ask.End:
		j.End(m.Body, m.Header)
	case ask.Refusal:
		j.Refuse(forward.Refusal{RetryAfter: m.Delay, Outcome: m.Status, Reached: m.Flags.Has(ask.Reached)}, header)
		answer.Header = header
	}
	answer.Flags |= ask.Over.If(!j.Pending()) | ask.Metering.If(j.Metering()) | ask.WantsPieces.If(j.Metering() && j.ReadsBody())
	return answer
}

func (x *exchange) overloaded(header http.Header) ask.Message {
	x.account.NoteRefusal()
	return ask.Message{Header: header, Flags: ask.Overloaded | ask.Over}
}

// close ends the exchange, however its stream has ended.
func (x *exchange) close() {
	x.out.rest()
	if x.judge != nil {
		x.judge.Close(0)
	}
	x.claim.Release()
}
