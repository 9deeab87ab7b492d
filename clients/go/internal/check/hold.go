package check

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/clients/go/internal/transport"
)

// Hold is an admitted request whose outcome a limit needs. A nil Hold needs nothing.
type Hold struct {
	client *Client
	ticket string
	// ctx has the request's values, and outlasts it.
	ctx context.Context
	// outer is the hold of an enclosing middleware, which needs the cost too.
	outer *Hold

	mu     sync.Mutex
	stated report
	// followUp is a ticket that can raise the reported cost, after a partial finish.
	followUp string
	reported report

	stopRenewing context.CancelFunc
	renewing     sync.WaitGroup
}

type holdKey struct{}

// outcome is the body of a finish, or with only the ticket, of a renewal.
type outcome struct {
	Ticket string `json:"ticket"`
	Status int    `json:"status,omitempty"`
	report
	Partial bool `json:"partial,omitempty"`
}

// Hold keeps the verdict's ticket alive until Finish, and returns a context for SetCost.
func (v *Verdict) Hold(ctx context.Context) (context.Context, *Hold) {
	if v.Ticket == "" {
		return ctx, nil
	}
	hold := &Hold{client: v.client, ticket: v.Ticket, ctx: context.WithoutCancel(ctx)}
	hold.outer, _ = ctx.Value(holdKey{}).(*Hold)
	renewals, stop := context.WithCancel(hold.ctx)
	hold.stopRenewing = stop
	if v.RenewAfterMs > 0 {
		hold.renewing.Go(func() { hold.renew(renewals, time.Duration(v.RenewAfterMs)*time.Millisecond) })
	}
	return context.WithValue(ctx, holdKey{}, hold), hold
}

// Finish reports the outcome. A status of zero says that the client left before there was one.
// After a partial response, costs that are set later are reported too.
func (h *Hold) Finish(status int, partial bool) {
	if h == nil {
		return
	}
	h.stopRenewing()
	h.renewing.Wait()
	h.mu.Lock()
	ending := outcome{Ticket: h.ticket, Status: status, report: h.stated, Partial: partial}
	h.mu.Unlock()
	h.finish(ending)
}

func (h *Hold) finish(ending outcome) {
	answer, err := h.send(h.ctx, "/v1/finish", ending)
	if err != nil {
		h.client.report(h.ctx, "finishing", err)
		return
	}
	var followUp outcome
	_ = json.Unmarshal(answer, &followUp) // a 204 has none
	h.mu.Lock()
	defer h.mu.Unlock()
	h.followUp, h.reported = followUp.Ticket, ending.report
	h.raise()
}

// raise spends the follow-up ticket if the cost has grown. Its answer brings the next one, so
// there is one call at a time. The caller holds mu.
func (h *Hold) raise() {
	if h.followUp != "" && h.stated.exceeds(h.reported) {
		go h.finish(outcome{Ticket: h.followUp, report: h.stated, Partial: true})
		h.followUp = ""
	}
}

func (h *Hold) renew(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		_, err := h.send(ctx, "/v1/renew", outcome{Ticket: h.ticket})
		if err == nil || ctx.Err() != nil {
			continue
		}
		h.client.report(h.ctx, "renewing", err)
		// After a 401, the next token may do.
		if status := transport.StatusOf(err); status != 0 && status != http.StatusUnauthorized && status < http.StatusInternalServerError {
			return // the ticket is no longer good
		}
	}
}

func (h *Hold) send(ctx context.Context, path string, message outcome) ([]byte, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	return h.client.post(ctx, path, body)
}
