// Package checkapi serves the JSON API through which applications ask about a request and report
// its outcome. docs/openapi.yaml describes it.
package checkapi

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
)

const checkPrefix = "/v1/check/"

// New returns the handler of /v1/check/, /v1/finish and /v1/renew. Other paths get a 404.
func New(engine *enforcer.Engine) http.Handler { return handler{engine} }

type handler struct{ engine *enforcer.Engine }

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
		h.engine.NoteRejection(enforcer.DoorCheckAPI, enforcer.RejectedMalformed)
	}
	writeJSON(w, p.status, p)
}

func (h handler) route(w http.ResponseWriter, r *http.Request) *problem {
	var serve func(http.ResponseWriter, *http.Request) *problem
	switch path := r.URL.Path; {
	case strings.HasPrefix(path, checkPrefix):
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
	request := enforcer.Request{Door: enforcer.DoorCheckAPI, Target: strings.TrimPrefix(r.URL.Path, checkPrefix)}
	if p := readCheck(w, r, &request); p != nil {
		return p
	}
	var decision enforcer.Decision
	h.engine.Decide(r.Context(), &request, &decision)
	if decision.Verdict == enforcer.UnknownTarget {
		return &problem{http.StatusNotFound, "no policy with integration Check names this target, which is NAMESPACE/NAME", "target"}
	}
	reply := answerOf(&decision)
	if decision.Hold != nil && r.Context().Err() != nil {
		// Nobody would finish the ticket, and its slots would stay taken until their lease ends.
		decision.Hold.Finish(enforcer.Outcome{})
		panic(http.ErrAbortHandler)
	}
	if decision.Hold != nil {
		ticket, renewAfter := h.engine.Ticket(r.Context(), decision.Hold)
		reply.Ticket, reply.RenewAfterMs = ticket, renewAfter.Milliseconds()
	}
	writeJSON(w, http.StatusOK, reply)
	return nil
}

type answer struct {
	Allowed      bool              `json:"allowed"`
	Reason       string            `json:"reason,omitempty"`
	LimitName    string            `json:"limitName,omitempty"`
	Limit        *int64            `json:"limit,omitempty"`
	Remaining    *int64            `json:"remaining,omitempty"`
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
}

func answerOf(d *enforcer.Decision) *answer {
	a := &answer{
		Allowed:   d.Passes(),
		LimitName: d.LimitName,
		// Rounded up, so that a caller who waits this long is not early.
		DelayMs: (d.Delay + time.Millisecond - 1).Milliseconds(),
		Headers: map[string]string{},
	}
	if d.LimitName != "" && (a.Allowed || d.Verdict == enforcer.Limited) {
		a.Limit, a.Remaining = &d.Limit, &d.Remaining
	}
	for _, header := range d.AppendHeaders(nil) {
		a.Headers[header.Name] = header.Value
	}
	if !a.Allowed {
		a.Reason, a.Status, a.RetryAfter = reasons[d.Verdict], d.Status, d.RetryAfterSeconds()
		a.Headers["Content-Type"], a.Body = d.Body()
	}
	return a
}

func (h handler) finish(w http.ResponseWriter, r *http.Request) *problem {
	body := readObject(w, r, "ticket", "status", "cost", "partial")
	ticket := body.ticket()
	status, _ := body.integer("status", 999)
	if status > 0 && status < 100 {
		body.fail("status", "must be an HTTP status, or 0 if no response was sent")
	}
	cost, hasCost := body.cost()
	if !hasCost {
		cost = enforcer.NoCost
	}
	ending := enforcer.Ending{Status: int(status), Cost: cost, Partial: body.flag("partial")}
	if body.problem != nil {
		return body.problem
	}
	followUp, err := h.engine.Finish(r.Context(), ticket, ending)
	if followUp == "" {
		return acknowledge(w, err)
	}
	writeJSON(w, http.StatusOK, map[string]string{"ticket": followUp})
	return nil
}

func (h handler) renew(w http.ResponseWriter, r *http.Request) *problem {
	body := readObject(w, r, "ticket")
	ticket := body.ticket()
	if body.problem != nil {
		return body.problem
	}
	return acknowledge(w, h.engine.Renew(r.Context(), ticket))
}

// acknowledge answers with what became of a ticket.
func acknowledge(w http.ResponseWriter, err error) *problem {
	switch {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
		return nil
	case errors.Is(err, enforcer.ErrTicketInvalid):
		return &problem{http.StatusBadRequest, "ticket was not issued by this enforcer", "ticket"}
	case errors.Is(err, enforcer.ErrTicketSpent):
		return &problem{http.StatusConflict, "ticket has been used already", "ticket"}
	case errors.Is(err, enforcer.ErrTicketExpired):
		return &problem{http.StatusGone, "ticket has expired", "ticket"}
	default:
		// The store's own error names addresses that are no business of the caller's.
		return &problem{http.StatusServiceUnavailable, "the store did not answer", ""}
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the caller has left
}
