package outcome

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/llm"
	"github.com/headgate-dev/headgate/internal/enforcer/meter"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Why a ticket is not accepted.
var (
	ErrTicketInvalid = errors.New("the ticket was not issued by this enforcer")
	ErrTicketExpired = errors.New("the ticket has expired")
	ErrTicketForeign = errors.New("the ticket was not issued to this namespace")
	ErrTicketSpent   = errors.New("the ticket has already been used")
)

const (
	// TicketTTL is how long a ticket can be finished.
	TicketTTL = time.Hour
	// TicketLeaseTTL is how long the slot of an application that died stays taken.
	TicketLeaseTTL = time.Minute
)

// Tickets hands trackers over to the applications that serve their requests.
type Tickets struct {
	engine *enforcer.Engine
	key    []byte
	// namespace is empty for a caller that may ask about any.
	namespace string
}

// NewTickets signs with a key that the replicas must share. Without one, it makes one up.
func NewTickets(engine *enforcer.Engine, key []byte) *Tickets {
	if len(key) == 0 {
		key = []byte(rand.Text())
	}
	return &Tickets{engine: engine, key: key}
}

// Within returns the tickets of a caller whose token is good for one namespace, or for all if that is empty.
func (ts *Tickets) Within(namespace string) *Tickets { return &Tickets{ts.engine, ts.key, namespace} }

// ticket carries a Tracker to whichever replica is told the outcome. Replicas of different
// releases read each other's tickets during a rollout, so fields are only ever added.
type ticket struct {
	ID      []byte `json:"id"`
	Expires int64  `json:"exp"`
	// Namespace is that of the token to which it was issued.
	Namespace string `json:"ns,omitempty"`
	// Unopened is set if the store was not told of the ticket, because it was away or full.
	Unopened bool `json:"local,omitempty"`
	// FollowUp is set if the request has had its ending, so that its costs can only rise.
	FollowUp bool           `json:"followUp,omitempty"`
	Charges  []ticketCharge `json:"charges"`
}

type ticketCharge struct {
	Limit []byte `json:"l"`
	Tier  string `json:"t,omitempty"`
	Model string `json:"m,omitempty"`
	// Consumer is a name, and Key is as in store.Charge.
	Consumer string `json:"consumer,omitempty"`
	Key      string `json:"key,omitempty"`
	Counter  []byte `json:"c"`
	Spread   uint16 `json:"s"`
	Cost     int64  `json:"n"`
	At       int64  `json:"at"`
	Made     int64  `json:"made,omitempty"`
	Lease    uint64 `json:"lease,omitempty"`
	Reset    int64  `json:"reset,omitempty"`
	// Local is all that the first release knows of Fallback.
	Local    bool           `json:"local,omitempty"`
	Fallback store.Fallback `json:"fallback,omitzero"`
}

// Issue returns a tracker as a ticket. If renewAfter is not zero, its holder keeps its Concurrency
// slots by calling Renew that often.
func (ts *Tickets) Issue(ctx context.Context, tracker *Tracker) (text string, renewAfter time.Duration) {
	if slices.ContainsFunc(tracker.holds, isLease) {
		renewAfter = TicketLeaseTTL / 3
	}
	return ts.issue(ctx, ticket{Namespace: ts.namespace}, tracker.holds), renewAfter
}

func (ts *Tickets) issue(ctx context.Context, t ticket, holds []enforcer.Hold) string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	t.ID, t.Expires = id[:], ts.engine.Now().Add(TicketTTL).Unix()
	for _, hold := range holds {
		charge, action := hold.Charge, hold.Charge.Fallback.Action
		t.Unopened = t.Unopened || action != ""
		t.Charges = append(t.Charges, ticketCharge{
			Limit: hold.Limit.ID[:], Tier: hold.Tier, Model: cmp.Or(hold.Call, &llm.Call{}).Model, Counter: charge.Counter.ID[:], Spread: charge.Counter.Spread,
			Cost: charge.Cost, At: hold.At, Made: hold.Made, Reset: hold.Reset, Lease: charge.Lease,
			Local: action == wire.OnErrorLocal, Fallback: charge.Fallback,
			Consumer: cmp.Or(hold.Consumer, &wire.Consumer{}).Name, Key: charge.Key,
		})
	}
	t.Unopened = t.Unopened || ts.engine.Store().OpenTicket(ctx, id, TicketTTL) != nil
	payload, _ := json.Marshal(t) // it holds only strings, bytes and numbers
	return base64.RawURLEncoding.EncodeToString(append(ts.sign(payload), payload...))
}

// Report is an application's account of a request.
type Report struct {
	Status  int
	Partial bool
	// Cost is for every limit with a responseCost, or meter.NoCost. Costs is for the limits that it names.
	Cost  int64
	Costs map[string]int64
	// Usage, if set, is for the limits that count tokens or money. Without a Model, it is that of the check.
	Usage *llm.Usage
	Model string
}

func (r *Report) costOf(hold enforcer.Hold) int64 {
	switch cost, named := r.Costs[hold.Limit.Name]; {
	case named:
		return cost
	case hold.Call == nil:
		return r.Cost
	case r.Usage == nil:
		return meter.NoCost
	}
	return llm.Declared(cmp.Or(r.Model, hold.Call.Model), nil).Cost(hold.Limit.Unit, hold.Limit.Policy.LLM, *r.Usage)
}

// Finish settles a ticket. An application may work on after its client has left, so a partial finish that
// leaves a cost open gets a follow-up ticket, which can raise it.
func (ts *Tickets) Finish(ctx context.Context, text string, report Report) (followUp string, err error) {
	t, tracker, err := ts.read(text)
	if err != nil {
		return "", err
	}
	if t.FollowUp {
		report.Status = 0
	}
	var costs []stated
	for i, hold := range tracker.holds {
		if cost := report.costOf(hold); hold.Limit.Metered() {
			costs = append(costs, stated{&tracker.holds[i], cost, cost != meter.NoCost && !report.Partial})
		}
	}
	corrections := tracker.corrections(Outcome{Status: report.Status, Costs: amounts(costs), Partial: report.Partial || t.FollowUp})
	defer tracker.Finish(Outcome{}) // freeing a slot twice does no harm
	if err := ts.close(ctx, t, tracker, corrections); err != nil {
		return "", err
	}
	var open []enforcer.Hold
	for _, cost := range costs {
		if hold := *cost.hold; report.Partial && counts(hold, report.Status) {
			hold.Charge.Cost = corrections[slices.IndexFunc(corrections, func(s store.Settlement) bool { return s.Charge.Counter == hold.Charge.Counter })].Cost
			hold.Charge.Fallback, hold.At = store.Fallback{}, 0 // it is no longer pending, and is never refunded
			open = append(open, hold)
		}
	}
	if tracker.status = report.Status; !t.FollowUp { // a request with neither a deposit nor a usage has run no model
		tracker.noteStated(slices.DeleteFunc(costs, func(cost stated) bool { return cost.amount == meter.NoCost && cost.hold.Charge.Cost == 0 }))
	}
	if len(open) == 0 {
		return "", nil
	}
	return ts.issue(ctx, ticket{Namespace: t.Namespace, FollowUp: true}, open), nil
}

func (ts *Tickets) close(ctx context.Context, t *ticket, tracker *Tracker, settlements []store.Settlement) error {
	left := time.Unix(t.Expires, 0).Sub(ts.engine.Now())
	if left <= 0 {
		return ErrTicketExpired
	}
	closing := store.Ticket{ID: [16]byte(t.ID), Unopened: t.Unopened, TTL: left}
	if len(tracker.holds) > 0 {
		closing.Policy = tracker.holds[0].Limit.Policy.ID
	}
	open, err := ts.engine.Store().CloseTicket(ctx, closing, settlements)
	if err == nil && !open {
		return ErrTicketSpent
	}
	return err
}

// Renew keeps a ticket's Concurrency slots, for as long as the response runs.
func (ts *Tickets) Renew(ctx context.Context, text string) error {
	_, tracker, err := ts.read(text)
	if err != nil {
		return err
	}
	return tracker.Renew(ctx)
}

func (ts *Tickets) sign(payload []byte) []byte {
	mac := hmac.New(sha256.New, ts.key)
	mac.Write(payload)
	return mac.Sum(nil)
}

// read drops the charges of limits that have since been removed.
func (ts *Tickets) read(text string) (*ticket, *Tracker, error) {
	var t ticket
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) < sha256.Size || !hmac.Equal(raw[:sha256.Size], ts.sign(raw[sha256.Size:])) ||
		json.Unmarshal(raw[sha256.Size:], &t) != nil {
		return nil, nil, ErrTicketInvalid
	}
	if ts.namespace != "" && t.Namespace != ts.namespace {
		return nil, nil, ErrTicketForeign
	}
	set, tracker := ts.engine.Rules(), &Tracker{engine: ts.engine}
	for _, c := range t.Charges {
		l := set.Limit([16]byte(c.Limit))
		if l == nil {
			continue
		}
		step := l.StepOf(c.Tier, c.Consumer)
		charge := store.Charge{
			Counter: store.Counter{ID: [16]byte(c.Counter), Spread: c.Spread}, Rule: cmp.Or(step.ChargedRule(), l.Rule("")), Key: c.Key,
			Cost: c.Cost, Shadow: l.Shadow, Lease: c.Lease, LeaseTTL: TicketLeaseTTL, Fallback: c.Fallback,
		}
		if c.Local {
			charge.Fallback.Action = wire.OnErrorLocal
		}
		hold := enforcer.Hold{Limit: l, Tier: c.Tier, Consumer: step.Consumer, Settlement: store.Settlement{Charge: charge, At: c.At, Made: c.Made, Reset: c.Reset}}
		if l.Unit != wire.Requests {
			hold.Call = llm.Declared(c.Model, nil)
		}
		tracker.holds = append(tracker.holds, hold)
	}
	return &t, tracker, nil
}
