package report

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

// noteGaps tells of a body that a policy needed and did not get, and of a cost that no limit took.
func (r *Recorder) noteGaps(d *Decided, visit rules.Visit) {
	if visit.BodyUnseen {
		r.Note(visit.Policy, wire.ProblemLimitSkipped, func() string {
			remedy := "use the proxy, a sidecar, ext_proc or a middleware"
			if d.Door.SeesBody {
				remedy = "send body with each check, or update the middleware"
			}
			return fmt.Sprintf("requests that come through %s arrive without their body, so the limits that read it are skipped for them, and no tier or exemption matches by it; %s", d.Door.Name, remedy)
		})
	}
	if visit.BodyOverflowed {
		r.Note(visit.Policy, wire.ProblemGatewayBufferFull, func() string {
			return "the gateway holds less of a body than maxBodySize, so a larger one gets 413, or is not counted in Shadow; raise its buffer limit, " +
				"which for Envoy Gateway is connection.bufferLimit in a ClientTrafficPolicy"
		})
	}
	for name := range d.Request.Costs {
		if !slices.ContainsFunc(d.Policies, func(other rules.Visit) bool { return slices.Contains(other.LimitNames(), name) }) {
			r.Note(visit.Policy, wire.ProblemUnknownLimit, func() string {
				return fmt.Sprintf("an application gives a cost for the limit %.63q, which no policy on its target has", name)
			})
		}
	}
}

// callWatch counts a policy's calls to models, by whether their usage was read.
type callWatch struct {
	read, unread atomic.Int64
	// judged has both counts as LookForProblems last judged them.
	judged struct{ read, unread int64 }
}

// Unread usage is common if it is that of one call in unreadShare, among at least callsToJudge.
const callsToJudge, unreadShare = 10, 5

func (w *callWatch) oftenUnread() bool {
	read, unread := w.read.Load()-w.judged.read, w.unread.Load()-w.judged.unread
	if read+unread < callsToJudge {
		return false
	}
	w.judged.read, w.judged.unread = w.judged.read+read, w.judged.unread+unread
	return unread*unreadShare >= read+unread
}

// stateOf finds a policy also if it has been edited since a request came under it.
func (r *Reporter) stateOf(p *rules.Policy) (state policyState, inForce bool) {
	recorder := r.Recorder()
	state, inForce = recorder.policies[recorder.Rules.Policy(p.ID)]
	return state, inForce
}

// NoteCall counts a call to a model that has ended. unmetered is as in llm.Call.
func (r *Reporter) NoteCall(p *rules.Policy, usageRead bool, unmetered string) {
	switch state, inForce := r.stateOf(p); {
	case !inForce:
	case usageRead:
		state.calls.read.Add(1)
	default:
		if state.calls.unread.Add(1); unmetered != "" {
			state.problems.Note(wire.ProblemUnmeteredCall, r.options.Now(), func() string {
				return unmetered + " has run a model and paid only its deposit, since no response states what it used; block such calls with a limit of 0, or set llm.deposit: WorstCase"
			})
		}
	}
}

// NoteFailure counts an expression that failed on a response.
func (r *Reporter) NoteFailure(p *rules.Policy) {
	if state, inForce := r.stateOf(p); inForce {
		state.failures.Add(1)
	}
}

// NoteRefund keeps a top key's balance current when a response corrects its charge. The amount is negative if it cost more.
func (r *Reporter) NoteRefund(l *rules.Limit, counter [16]byte, amount int64) {
	if state, inForce := r.Recorder().policies[l.Policy]; inForce {
		state.limits[l.Index].Refund(counter, amount)
	}
}
