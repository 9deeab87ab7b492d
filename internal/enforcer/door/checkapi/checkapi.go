// Package checkapi serves the JSON API through which applications ask about a request and report
// its outcome. docs/openapi.yaml describes it.
package checkapi

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/body"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/meter"
	"github.com/headgate-dev/headgate/internal/enforcer/outcome"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

// CheckPrefix starts the path of every check.
const CheckPrefix = "/v1/check/"

// Abilities is what the check API can do, through its caller.
var Abilities = rules.Door{
	Name: "check", Integration: wire.IntegrationCheck, SeesResponse: true, SeesBody: true, Answers: true, TakesReports: true,
	LeaseTTL: outcome.TicketLeaseTTL, Waiter: rules.CallerWaits,
}

// New returns the handler of /v1/check/, /v1/finish and /v1/renew. Other paths get a 404.
// Replicas must share the key that signs tickets, which may be nil for a single one. The account, which
// may be nil too, pays for reading a request's body.
func New(engine *enforcer.Engine, ticketKey []byte, account *budget.Account) http.Handler {
	return handler{engine.For(Abilities), outcome.NewTickets(engine, ticketKey), account}
}

type handler struct {
	engine  *enforcer.Decider
	tickets *outcome.Tickets
	account *budget.Account
}

type namespaceKey struct{}

// Within marks a call whose token is good for one namespace. It can use only that namespace's tickets.
func Within(r *http.Request, namespace string) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), namespaceKey{}, namespace))
}

func (h handler) ticketsFor(r *http.Request) *outcome.Tickets {
	namespace, _ := r.Context().Value(namespaceKey{}).(string)
	return h.tickets.Within(namespace)
}

// problem is the answer to a call that was not carried out.
type problem struct {
	status  int
	Message string `json:"error"`
	Field   string `json:"field,omitempty"`
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := h.route(w, r)
	if p == nil {
		return
	}
	// An unknown target has a metric of its own, and a ticket's fate is no fault of the call.
	if p.status < http.StatusInternalServerError && p.Field != "target" && p.Field != "ticket" {
		h.engine.NoteRejection(report.RejectedMalformed)
	}
	reply.WriteJSON(w, p.status, p)
}

func (h handler) route(w http.ResponseWriter, r *http.Request) *problem {
	var serve func(http.ResponseWriter, *http.Request) *problem
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, CheckPrefix):
		serve = h.check
	case path == "/v1/finish":
		serve = h.finish
	case path == "/v1/renew":
		serve = h.renew
	default:
		return &problem{http.StatusNotFound, "the check API has /v1/check/NAMESPACE/NAME, /v1/finish and /v1/renew", ""}
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return &problem{http.StatusMethodNotAllowed, "the method must be POST", ""}
	}
	return serve(w, r)
}

func (h handler) check(w http.ResponseWriter, r *http.Request) *problem {
	request := rules.Request{Target: strings.TrimPrefix(r.URL.Path, CheckPrefix)}
	if p := readCheck(w, r, &request, MaxBytes(h.engine.Engine, r)); p != nil {
		return p
	}
	if size := len(request.Body.Data); size > 0 {
		claim := h.account.Claim()
		defer claim.Release()
		if !claim.Admit(body.Bytes(request.Header, size, h.engine.MaxBody(&request))) {
			h.account.NoteRefusal()
			Deny(w, enforcer.Overloaded())
			return nil
		}
	}
	var decision enforcer.Decision
	h.engine.Decide(r.Context(), &request, &decision)
	if decision.Verdict == enforcer.UnknownTarget {
		return &problem{http.StatusNotFound, "no policy with integration Check names this target, which is NAMESPACE/NAME", "target"}
	}
	if decision.Verdict == enforcer.NeedsBody {
		reply.WriteJSON(w, http.StatusOK, answer{Reason: "BodyNeeded", MaxBodySize: decision.WantsBody, Headers: map[string]string{}})
		return nil
	}
	decision.SkipDelay()
	a := answerOf(&decision)
	if tracker := outcome.Follow(h.engine.Engine, &decision); tracker != nil {
		if r.Context().Err() != nil {
			// Nobody would finish the ticket, and its slots would stay taken until their lease ends.
			tracker.Finish(outcome.Outcome{})
			panic(http.ErrAbortHandler)
		}
		ticket, renewAfter := h.ticketsFor(r).Issue(r.Context(), tracker)
		a.Ticket, a.RenewAfterMs = ticket, renewAfter.Milliseconds()
	}
	reply.WriteJSON(w, http.StatusOK, a)
	return nil
}

// Deny answers a check with a decision that was made without reading it.
func Deny(w http.ResponseWriter, d enforcer.Decision) {
	reply.WriteJSON(w, http.StatusOK, answerOf(&d))
}

type answer struct {
	Allowed   bool   `json:"allowed"`
	Reason    string `json:"reason,omitempty"`
	Message   string `json:"message,omitempty"`
	LimitName string `json:"limitName,omitempty"`
	Limit     *int64 `json:"limit,omitempty"`
	Remaining *int64 `json:"remaining,omitempty"`
	wire.Balance
	MaxBodySize  int64             `json:"maxBodySize,omitempty"`
	RetryAfter   int64             `json:"retryAfter"`
	DelayMs      int64             `json:"delayMs"`
	Status       int               `json:"status,omitempty"`
	Headers      map[string]string `json:"headers"`
	Body         string            `json:"body,omitempty"`
	Ticket       string            `json:"ticket,omitempty"`
	RenewAfterMs int64             `json:"renewAfterMs,omitempty"`
}

var reasons = map[enforcer.Verdict]string{
	enforcer.Limited:     "Limited",
	enforcer.Refused:     "Refused",
	enforcer.Unavailable: "Unavailable",
	enforcer.Answered:    "Answered",
}

func answerOf(d *enforcer.Decision) *answer {
	a := &answer{
		Allowed:   d.Admitted(),
		LimitName: d.LimitName,
		// Rounded up, so that a caller who waits this long is not early.
		DelayMs: (d.Delay + time.Millisecond - 1).Milliseconds(),
		Headers: map[string]string{},
	}
	if d.LimitName != "" && (a.Allowed || d.Verdict == enforcer.Limited) {
		a.Limit, a.Remaining, a.Balance = &d.Limit, &d.Remaining, d.Unit.Balance(d.Limit, d.Remaining, 0)
	}
	for _, header := range reply.AppendHeaders(nil, d) {
		a.Headers[header.Name] = header.Value
	}
	if !a.Allowed {
		a.Reason, a.Status, a.RetryAfter = reasons[d.Verdict], d.Status, reply.Seconds(d.RetryAfter)
		a.Message = d.Message
		a.Headers["Content-Type"], a.Body = reply.Body(d)
	}
	return a
}

func (h handler) finish(w http.ResponseWriter, r *http.Request) *problem {
	body := readObject(w, r, maxCallBytes, "ticket", "status", "cost", "costs", "model", "usage", "partial")
	ticket := body.ticket()
	status, _ := body.integer("status", 999)
	if status > 0 && status < 100 {
		body.fail("status", "must be an HTTP status, or 0 if no response was sent")
	}
	cost, hasCost := body.cost()
	if !hasCost {
		cost = meter.NoCost
	}
	report := outcome.Report{Status: int(status), Partial: body.flag("partial"), Cost: cost, Costs: body.costs(), Model: body.model(), Usage: body.usage()}
	if body.problem != nil {
		return body.problem
	}
	followUp, err := h.ticketsFor(r).Finish(r.Context(), ticket, report)
	if followUp == "" {
		return acknowledge(w, err)
	}
	reply.WriteJSON(w, http.StatusOK, map[string]string{"ticket": followUp})
	return nil
}

func (h handler) renew(w http.ResponseWriter, r *http.Request) *problem {
	body := readObject(w, r, maxCallBytes, "ticket")
	ticket := body.ticket()
	if body.problem != nil {
		return body.problem
	}
	return acknowledge(w, h.ticketsFor(r).Renew(r.Context(), ticket))
}

// acknowledge answers with what became of a ticket.
func acknowledge(w http.ResponseWriter, err error) *problem {
	switch {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
		return nil
	case errors.Is(err, outcome.ErrTicketInvalid):
		return &problem{http.StatusBadRequest, "ticket was not issued by this enforcer", "ticket"}
	case errors.Is(err, outcome.ErrTicketForeign):
		return &problem{http.StatusForbidden, "ticket was not issued to this token's namespace", "ticket"}
	case errors.Is(err, outcome.ErrTicketSpent):
		return &problem{http.StatusConflict, "ticket has been used already", "ticket"}
	case errors.Is(err, outcome.ErrTicketExpired):
		return &problem{http.StatusGone, "ticket has expired", "ticket"}
	default:
		// The store's own error names addresses that are no business of the caller's.
		return &problem{http.StatusServiceUnavailable, "the store did not answer", ""}
	}
}
