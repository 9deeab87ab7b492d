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
	// Local is set if only the issuer knows the ticket, because the store was away.
	Local bool `json:"local,omitempty"`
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
	Local   bool   `json:"local,omitempty"`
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
		t.Local = t.Local || item.local
		t.Charges = append(t.Charges, ticketCharge{
			Limit: item.limit.id[:], Tier: item.tier, Counter: item.charge.Counter.ID[:], Spread: item.charge.Counter.Spread,
			Cost: item.charge.Cost, At: item.at, Lease: item.charge.Lease, Local: item.local,
		})
	}
	if t.Local = t.Local || e.store.OpenTicket(ctx, id, ticketTTL) != nil; t.Local {
		_ = e.local.OpenTicket(ctx, id, ticketTTL) // at worst the up-front charge stands
	}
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
	if err := e.closeTicket(ctx, t); err != nil {
		hold.finish(Outcome{}, false, true) // giving a slot back twice does no harm
		return "", err
	}
	outcome := Outcome{Status: ending.Status, Costs: slices.Repeat([]int64{ending.Cost}, len(hold.items)), Partial: ending.Partial}
	if t.FollowUp {
		outcome.Status, outcome.Partial = 0, true
	}
	hold.Finish(outcome)

	var open []held
	for _, item := range hold.items {
		if ending.Partial && item.limit.ResponseCost != nil && item.counts(outcome.Status) {
			item.charge.Cost = item.replacedBy(ending.Cost, true)
			open = append(open, item)
		}
	}
	if len(open) == 0 {
		return "", nil
	}
	return e.issue(ctx, ticket{FollowUp: true}, open), nil
}

func (e *Engine) closeTicket(ctx context.Context, t *ticket) error {
	if e.options.Now().Unix() >= t.Expires {
		return ErrTicketExpired
	}
	keeper := e.store
	if t.Local {
		keeper = e.local
	}
	open, err := keeper.CloseTicket(ctx, digest(t.ID))
	if err != nil {
		e.metrics.lostSettlements.Inc()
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
			charge.Rule = figures.shareOf(config.replicas)
		}
		hold.items = append(hold.items, held{step{limit: l, figures: figures, tier: c.Tier, local: c.Local}, charge, c.At})
	}
	return &t, hold, nil
}
