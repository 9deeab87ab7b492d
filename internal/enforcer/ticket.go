package enforcer

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Why a ticket is not accepted.
var (
	ErrTicketInvalid = errors.New("the ticket was not issued by this enforcer")
	ErrTicketExpired = errors.New("the ticket has expired")
	ErrTicketSpent   = errors.New("the ticket has already been used")
)

const (
	ticketTTL = time.Hour
	// ticketLeaseTTL is how long the slot of an application that died stays taken.
	ticketLeaseTTL = time.Minute
)

// ticket carries a Hold to whichever replica is told the outcome. Replicas of different
// releases read each other's tickets during a rollout, so fields are only ever added.
type ticket struct {
	ID      []byte `json:"id"`
	Expires int64  `json:"exp"`
	// Unopened is set if the store was not told of the ticket, because it was away or full.
	Unopened bool `json:"local,omitempty"`
	// FollowUp is set if the request has had its ending, so that its costs can only rise.
	FollowUp bool           `json:"followUp,omitempty"`
	Charges  []ticketCharge `json:"charges"`
}

type ticketCharge struct {
	Limit   []byte `json:"l"`
	Tier    string `json:"t,omitempty"`
	Counter []byte `json:"c"`
	Spread  uint16 `json:"s"`
	Cost    int64  `json:"n"`
	At      int64  `json:"at"`
	Lease   uint64 `json:"lease,omitempty"`
	Reset   int64  `json:"reset,omitempty"`
	// Local, Allowed and Sent are the charge's store.Fallback.
	Local   bool `json:"local,omitempty"`
	Allowed bool `json:"allowed,omitempty"`
	Sent    bool `json:"sent,omitempty"`
}

// Ticket hands a hold over to the caller of the check API. If renewAfter is not zero, the caller
// keeps its Concurrency slots by calling Renew that often.
func (e *Engine) Ticket(ctx context.Context, hold *Hold) (text string, renewAfter time.Duration) {
	if hold.hasLease() {
		renewAfter = ticketLeaseTTL / 3
	}
	return e.issue(ctx, ticket{}, hold.items), renewAfter
}

func (e *Engine) issue(ctx context.Context, t ticket, items []held) string {
	var id digest
	_, _ = rand.Read(id[:]) // it never fails
	t.ID, t.Expires = id[:], e.options.Now().Add(ticketTTL).Unix()
	for _, item := range items {
		charge, action := item.Charge, item.Charge.Fallback.Action
		t.Unopened = t.Unopened || action != ""
		t.Charges = append(t.Charges, ticketCharge{
			Limit: item.limit.id[:], Tier: item.tier, Counter: charge.Counter.ID[:], Spread: charge.Counter.Spread,
			Cost: charge.Cost, At: item.At, Reset: item.Reset, Lease: charge.Lease,
			Local: action == wire.OnErrorLocal, Allowed: action != "" && action != wire.OnErrorLocal, Sent: charge.Fallback.Sent,
		})
	}
	t.Unopened = t.Unopened || e.store.OpenTicket(ctx, id, ticketTTL) != nil
	payload, _ := json.Marshal(t) // it holds only strings, bytes and numbers
	return base64.RawURLEncoding.EncodeToString(append(e.sign(payload), payload...))
}

// Ending is an Outcome as an application reports it, with one cost or NoCost for all limits.
type Ending struct {
	Status  int
	Cost    int64
	Partial bool
}

// Finish settles a ticket. An application may work on after its client has left, so a partial
// ending that leaves a cost open gets a follow-up ticket, which can raise that cost.
func (e *Engine) Finish(ctx context.Context, text string, ending Ending) (followUp string, err error) {
	t, hold, err := e.readTicket(text)
	if err != nil {
		return "", err
	}
	defer hold.finish(Outcome{}, false, true) // giving a slot back twice does no harm
	outcome := Outcome{Status: ending.Status, Costs: slices.Repeat([]int64{ending.Cost}, len(hold.items)), Partial: ending.Partial}
	if t.FollowUp {
		outcome.Status, outcome.Partial = 0, true
	}
	if err := e.closeTicket(ctx, t, hold.settlements(outcome, true, false)); err != nil {
		return "", err
	}

	var open []held
	for _, item := range hold.items {
		if ending.Partial && item.limit.ResponseCost != nil && item.counts(outcome.Status) {
			item.Charge.Cost, item.Charge.Fallback = item.replacedBy(ending.Cost, true), store.Fallback{}
			open = append(open, item)
		}
	}
	if len(open) == 0 {
		return "", nil
	}
	return e.issue(ctx, ticket{FollowUp: true}, open), nil
}

func (e *Engine) closeTicket(ctx context.Context, t *ticket, settlements []store.Settlement) error {
	left := time.Unix(t.Expires, 0).Sub(e.options.Now())
	if left <= 0 {
		return ErrTicketExpired
	}
	open, err := e.store.CloseTicket(ctx, store.Ticket{ID: digest(t.ID), Unopened: t.Unopened, TTL: left}, settlements)
	if err != nil {
		return fmt.Errorf("closing the ticket: %w", err)
	}
	if !open {
		return ErrTicketSpent
	}
	return nil
}

// Renew keeps a ticket's Concurrency slots, for as long as the response runs. Slots that were
// given back stay so.
func (e *Engine) Renew(ctx context.Context, text string) error {
	_, hold, err := e.readTicket(text)
	if err != nil {
		return err
	}
	return e.renew(ctx, hold.items)
}

func (e *Engine) sign(payload []byte) []byte {
	mac := hmac.New(sha256.New, e.options.TicketKey)
	mac.Write(payload)
	return mac.Sum(nil)
}

// readTicket drops the charges of limits that have since been removed.
func (e *Engine) readTicket(text string) (*ticket, *Hold, error) {
	var t ticket
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) < sha256.Size || !hmac.Equal(raw[:sha256.Size], e.sign(raw[sha256.Size:])) ||
		json.Unmarshal(raw[sha256.Size:], &t) != nil {
		return nil, nil, ErrTicketInvalid
	}
	config, hold := e.config.Load(), &Hold{engine: e}
	for _, c := range t.Charges {
		l := config.limits[digest(c.Limit)]
		if l == nil {
			continue
		}
		figures := l.figuresFor(c.Tier)
		if figures.unlimited {
			figures = l.standard
		}
		charge := store.Charge{
			Counter: store.Counter{ID: digest(c.Counter), Spread: c.Spread}, Rule: &figures.rule,
			Cost: c.Cost, Shadow: l.shadow, Lease: c.Lease, LeaseTTL: ticketLeaseTTL,
		}
		if c.Local {
			charge.Fallback = store.Fallback{Action: wire.OnErrorLocal, Sent: c.Sent}
		} else if c.Allowed {
			charge.Fallback = store.Fallback{Action: wire.OnErrorAllow, Sent: c.Sent}
		}
		hold.items = append(hold.items, held{step{limit: l, figures: figures, tier: c.Tier}, store.Settlement{Charge: charge, At: c.At, Reset: c.Reset}})
	}
	return &t, hold, nil
}
