// Package judge applies the engine's limits to a request that package forward carries, whether in this
// process or in a sidecar.
package judge

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/body"
	"github.com/headgate-dev/headgate/internal/enforcer/forward"
	"github.com/headgate-dev/headgate/internal/enforcer/meter"
	"github.com/headgate-dev/headgate/internal/enforcer/outcome"
	"github.com/headgate-dev/headgate/internal/enforcer/plain"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
)

// warnInterval spaces out the warnings about each target, as requests cause them.
const warnInterval = 10 * time.Second

// Bench hands out the judges of one door.
type Bench struct {
	Engine *enforcer.Decider
	Logger *slog.Logger
	// ShedUnlimited asks keep-alive clients to reconnect while no policy names their target.
	ShedUnlimited bool
	// meterLogs maps each target that has had a warning to its *rate.Sometimes.
	meterLogs sync.Map
}

// Judge is a forward.Judge. Judges are pooled, so none may be used after Close.
type Judge struct {
	decision enforcer.Decision
	headers  []reply.Header
	call
}

// call is the part of a Judge that is cleared between requests.
type call struct {
	bench   *Bench
	request rules.Request
	sent    *forward.Request
	// wantsBody is as in the first verdict, if that left the request undecided.
	wantsBody int64
	// decided says that the decision is this request's.
	decided bool
	// tracker is nil unless the decision has holds.
	tracker *outcome.Tracker
	// readsBody says that a cost is read from the response's body.
	readsBody bool
}

var judges = sync.Pool{New: func() any { return new(Judge) }}

// Open returns the judge of a request. The pod may be nil.
func (b *Bench) Open(target, section string, pod *rules.Pod, r *forward.Request) *Judge {
	j := judges.Get().(*Judge)
	peer, _ := netip.ParseAddr(r.Peer) // anything else is a missing address
	j.bench, j.request = b, rules.Request{
		Target: target, Section: section, Pod: pod,
		Peer: peer, Method: r.Method, Host: r.Host, URI: r.URI, Header: r.Header, HasBody: r.HasBody,
	}
	if j.sent = r; r.HasBody {
		j.request.Body.State = body.Unread
	}
	return j
}

// Decision is nil until the request has been decided.
func (j *Judge) Decision() *enforcer.Decision {
	if !j.decided {
		return nil
	}
	return &j.decision
}

// Bytes is what reading the request's body takes, and then what following the response does.
func (j *Judge) Bytes(response http.Header) int64 {
	switch {
	case j.tracker != nil:
		return j.tracker.Bytes(response, j.readsBody)
	case j.decided:
		return 0
	case j.sent.Body != nil:
		return meter.UsualBytes + body.Bytes(j.request.Header, len(j.sent.Body), j.mostBody())
	}
	return meter.UsualBytes
}

// mostBody asks the rules if the body has come with the request, as it does from a sidecar.
func (j *Judge) mostBody() int64 {
	if j.wantsBody == 0 {
		j.wantsBody = j.bench.Engine.MaxBody(&j.request)
	}
	return j.wantsBody
}

// Decide charges the request.
func (j *Judge) Decide(answer http.Header) forward.Verdict {
	engine, d := j.bench.Engine, &j.decision
	if j.sent.Body != nil {
		j.request.Body = body.Sent{Data: j.sent.Body}
	}
	// Not the client's context: were it to leave now, a slot could be taken with no hold to free it.
	engine.Decide(context.Background(), &j.request, d)
	if j.request.Body.Data = nil; d.Verdict == enforcer.NeedsBody {
		j.wantsBody = d.WantsBody
		return forward.Verdict{WantsBody: d.WantsBody}
	}
	if j.decided = true; !d.Admitted() {
		return j.deny(answer)
	}
	verdict := forward.Verdict{Delay: d.Delay, Sheds: d.Verdict == enforcer.UnknownTarget && j.bench.ShedUnlimited, HidesUsage: d.HidesUsage}
	verdict.Edited, d.Edited = d.Edited, nil
	if j.tracker = outcome.Follow(engine.Engine, d); j.tracker != nil {
		j.tracker.KeepAlive()
		j.readsBody, verdict.Lingers = j.tracker.Expect(j.request.Header), len(j.tracker.Meters()) > 0
	}
	return verdict
}

func (j *Judge) deny(answer http.Header) forward.Verdict {
	d := &j.decision
	j.setHeaders(answer, d)
	if plain.IsGRPC(j.request.Header) {
		plain.SetGRPC(answer, j.request.Header, reply.Code(d), reply.Message(d), d.RetryAfter)
		return forward.Verdict{Status: http.StatusOK}
	}
	contentType, body := reply.Body(d)
	answer["Content-Type"] = []string{contentType}
	return forward.Verdict{Status: d.Status, Body: body}
}

func (j *Judge) setHeaders(answer http.Header, d *enforcer.Decision) {
	j.headers = reply.AppendHeaders(j.headers[:0], d)
	for _, h := range j.headers {
		answer.Set(h.Name, h.Value)
	}
}

// NeedsResponse reports whether an admitted request has an outcome to settle, or headers for its response.
func (j *Judge) NeedsResponse() bool {
	j.headers = reply.AppendHeaders(j.headers[:0], &j.decision)
	return j.tracker != nil || len(j.headers) > 0
}

// HasOutcome reports whether an admitted request has anything to settle.
func (j *Judge) HasOutcome() bool { return j.tracker != nil }

// ReadsBody reports whether Write has any use for the response's body.
func (j *Judge) ReadsBody() bool { return j.readsBody }

// Wait waits out a LeakyBucket's delay.
func (j *Judge) Wait(ctx context.Context) error { return j.bench.Engine.Wait(ctx, &j.decision) }

// Prepare asks for a response whose cost can be read.
func (j *Judge) Prepare(header http.Header) {
	if j.readsBody {
		j.tracker.AskForEncoding(header, j.decision.HidesUsage)
	}
}

// Refuse settles an admitted request, and states its figures.
func (j *Judge) Refuse(refusal forward.Refusal, answer http.Header) {
	engine := j.bench.Engine
	var figures enforcer.Decision
	if j.decided {
		j.finish(outcome.Outcome{Status: refusal.Outcome, Reached: refusal.Reached})
		engine.Restate(&j.decision, enforcer.Change{Settled: refusal.Outcome != 0})
		figures = j.decision
	} else {
		figures.CORS = engine.CORS(&j.request)
	}
	figures.Verdict, figures.RetryAfter = enforcer.Refused, refusal.RetryAfter
	j.setHeaders(answer, &figures)
}

// Close frees the request's slots. A charge that is not settled by now stands.
func (j *Judge) Close(int) {
	j.finish(outcome.Outcome{})
	j.call = call{}
	judges.Put(j)
}

func (b *Bench) warnOfCost(target string, err error) {
	log, _ := b.meterLogs.LoadOrStore(target, &rate.Sometimes{Interval: warnInterval})
	log.(*rate.Sometimes).Do(func() { b.Logger.Warn("the response's cost could not be read", "error", err, "target", target) })
}
