package sidecar

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/forward"
	"github.com/headgate-dev/headgate/internal/wire/ask"
)

// streamBytes is a stream to the enforcer, with its goroutine and its buffer.
const streamBytes = 32 << 10

// judge is a forward.Judge that asks the enforcer. Once a request has been admitted, losing the
// enforcer costs only its rate limit headers and the correction of its charges.
type judge struct {
	link    *link
	request *forward.Request
	// stream is nil while the enforcer needs to hear nothing.
	stream *stream
	asked  time.Time
	// last is the enforcer's latest answer.
	last ask.Message
	// refused has the headers of a refusal that the enforcer has made.
	refused http.Header
}

// Bytes counts a body once as it is sent, and once as it may come back.
func (j *judge) Bytes(http.Header) int64 { return streamBytes + 2*int64(len(j.request.Body)) }

func (j *judge) Decide(header http.Header) forward.Verdict {
	l, r := j.link, j.request
	first := ask.Message{Kind: ask.Request, Peer: r.Peer, Method: r.Method, Host: r.Host, URI: r.URI, Header: r.Header, Flags: ask.HasBody.If(r.HasBody)}
	messages := first.Encode()
	if r.Body != nil {
		messages = slices.Concat(append(slices.Collect(ask.Uploads(r.Body)), messages)...)
	}
	j.asked = time.Now()
	s, answer, err := l.ask(messages)
	if err != nil {
		return j.without(err)
	}
	if answer == nil {
		l.counts.uncovered.Inc()
		return forward.Verdict{}
	}
	if answer.Size > 0 && r.Body == nil {
		s.close()
		return forward.Verdict{WantsBody: answer.Size}
	}
	l.counts.decided.Inc()
	j.stream = s
	switch j.take(answer); {
	case answer.Flags.Has(ask.Overloaded):
		return forward.Verdict{Refusal: forward.Overloaded()}
	case answer.Status != 0:
		ask.Apply(header, answer.Header)
		return forward.Verdict{Status: answer.Status, Body: string(answer.Body)}
	}
	verdict := forward.Verdict{Delay: answer.Delay, Lingers: answer.Flags.Has(ask.Lingers), HidesUsage: answer.Flags.Has(ask.HidesUsage)}
	verdict.Edited, s.edited = s.edited, nil
	return verdict
}

// without decides a request that the enforcer has not.
func (j *judge) without(err error) forward.Verdict {
	l, refusal := j.link, forward.Overloaded()
	switch {
	case errors.Is(err, errOwnFault):
		l.faultLog.Do(func() { l.logger.Warn("refusing a request", "error", err) })
	case l.denies():
		refusal.Message = "the rate limiter does not answer"
	default:
		l.counts.failedOpen.Inc()
		return forward.Verdict{}
	}
	l.counts.failedClosed.Inc()
	return forward.Verdict{Refusal: refusal}
}

func (j *judge) take(answer *ask.Message) {
	if j.last = *answer; answer.Flags.Has(ask.Overloaded) {
		j.refused = answer.Header
	}
	if answer.Flags.Has(ask.Over) {
		j.Close(0)
	}
}

// tell leaves an empty answer if the enforcer no longer listens.
func (j *judge) tell(m *ask.Message) {
	if j.last = (ask.Message{}); j.stream == nil {
		return
	}
	answer, err := j.stream.call(m)
	if err != nil {
		j.link.counts.lost.Inc()
		answer = &ask.Message{Flags: ask.Over}
	}
	j.take(answer)
}

func (j *judge) Wait(ctx context.Context) error {
	select {
	case <-time.After(j.last.Delay):
		return nil
	case <-ctx.Done():
		j.Close(0) // the enforcer would not listen until the delay is over
		return ctx.Err()
	}
}

func (j *judge) Prepare(header http.Header) { ask.Apply(header, j.last.Header) }

func (j *judge) Respond(status int, header http.Header) (follows bool, err error) {
	if forecast := &j.last.Forecast; forecast.Holds(status, header, time.Since(j.asked)) {
		ask.Apply(header, forecast.Header)
		j.Close(0)
		return false, nil
	}
	if j.tell(&ask.Message{Kind: ask.Response, Status: status, Header: header}); j.last.Flags.Has(ask.Overloaded) {
		return false, errors.New("the enforcer has no room for the response")
	}
	ask.Apply(header, j.last.Header)
	return j.last.Flags.Has(ask.WantsEnd), nil
}

func (j *judge) Metering() bool { return j.last.Flags.Has(ask.Metering) }

func (j *judge) Write(piece []byte) {
	if j.last.Flags.Has(ask.WantsPieces) {
		j.tell(&ask.Message{Kind: ask.Piece, Body: piece})
	}
}

func (j *judge) End(piece []byte, trailer http.Header) {
	if !j.last.Flags.Has(ask.WantsPieces) {
		piece = nil
	}
	j.tell(&ask.Message{Kind: ask.End, Body: piece, Header: trailer})
}

func (j *judge) Refuse(refusal forward.Refusal, header http.Header) {
	j.tell(&ask.Message{Kind: ask.Refusal, Status: refusal.Outcome, Delay: refusal.RetryAfter, Flags: ask.Reached.If(refusal.Reached)})
	ask.Apply(header, j.last.Header)
	ask.Apply(header, j.refused)
}

func (j *judge) Close(int) {
	if j.stream != nil {
		j.stream.close()
		j.stream = nil
	}
}
