package enforcer

import (
	"strings"
	"testing"
	"time"
)

const tokenBudgets = `limits:
- {name: user, algorithm: FixedWindow, limit: 5000, window: 1h, responseCost: {header: X-Cost}, costs: [{match: [{pathPrefix: /}], value: 10}]}
- {name: org, algorithm: FixedWindow, limit: 200, window: 1h, responseCost: {jsonPointers: [/usage/total_tokens]}}`

func TestAResponseCostOverdrawsTheStricterLimit(t *testing.T) {
	r := newRig(t, tokenBudgets)
	hold := r.send("/").Hold
	same(t, "meters", len(hold.Meters()), 2)
	hold.Finish(Outcome{Status: 200, Costs: []int64{250, 250}})
	d := r.send("/")
	same(t, "status", d.Status, 429)
	same(t, "limit", d.LimitName, "org")
}

func TestTheUpFrontCostStandsUnlessAWholeResponseNamesAnother(t *testing.T) {
	for _, c := range []struct {
		outcome Outcome
		left    int64
	}{
		{Outcome{Status: 200, Costs: []int64{NoCost}}, 4990},
		{Outcome{}, 4990},
		{Outcome{Status: 200, Costs: []int64{3}}, 4997},
		{Outcome{Status: 200, Costs: []int64{3}, Partial: true}, 4990},
		{Outcome{Status: 200, Costs: []int64{30}, Partial: true}, 4970},
	} {
		r := newRig(t, tokenBudgets[:strings.LastIndexByte(tokenBudgets, '\n')])
		hold := r.send("/").Hold
		hold.Settle(c.outcome)
		hold.Finish(c.outcome)
		same(t, "left", r.send("/").Remaining+10, c.left)
	}
}

func TestFailedLoginsCountAndEndInABan(t *testing.T) {
	r := newRig(t, `limits:
- name: logins
  algorithm: SlidingWindowLog
  limit: 2
  window: 1m
  match: [{path: /login}]
  key: [{from: ClientIP}]
  countStatuses: [401]
  ban: {afterDenials: 2, within: 1m, duration: 1h}`)
	for _, status := range []int{200, 401, 302, 200, 0} {
		r.send("/login").Hold.Finish(Outcome{Status: status})
	}
	r.expect([]int{429, 429}, "/login")
	r.pass(30 * time.Minute)
	same(t, "Retry-After under the ban", r.send("/login").RetryAfter, 30*time.Minute)
	r.expect([]int{200}, "/other")
	r.pass(30 * time.Minute)
	r.expect([]int{200}, "/login")
}

const oneSlot = "limits: [{name: slots, algorithm: Concurrency, limit: 1}]"

func TestASlotIsHeldWhileItsEnforcerLives(t *testing.T) {
	r := newRig(t, oneSlot)
	hold := r.send("/").Hold
	hold.Settle(Outcome{Status: 200})
	for range 20 {
		r.pass(leaseTTL / 4)
		r.renewLeases(ctx)
	}
	r.expect([]int{429}, "/")
	hold.Finish(Outcome{Status: 200})
	r.expect([]int{200, 429}, "/")
	r.pass(leaseTTL)
	r.expect([]int{200}, "/")
}

func (r *rig) finish(ticket string, cost int64) error {
	_, err := r.Finish(ctx, ticket, Ending{Status: 200, Cost: cost})
	return err
}

func TestATicketIsGoodOnceOnAnyReplica(t *testing.T) {
	const spec = "integration: Check\n" + tokenBudgets
	r := newRig(t, spec)
	other, stranger := rigWith(t, r.options, spec), newRig(t, spec)
	ticket, renewAfter := r.Ticket(ctx, r.send("/").Hold)
	same(t, "renewAfter", renewAfter, 0)
	same(t, "at another enforcer", stranger.finish(ticket, 0), ErrTicketInvalid)
	for _, bad := range []string{"", "!", ticket[1:], ticket[:50] + "AAAA" + ticket[54:]} {
		same(t, "a damaged ticket", r.finish(bad, 0), ErrTicketInvalid)
	}
	same(t, "at another replica", other.finish(ticket, 100), nil)
	same(t, "again", r.finish(ticket, 100), ErrTicketSpent)
	d := r.send("/")
	same(t, "remaining", d.Remaining, 99)
	ticket, _ = r.Ticket(ctx, d.Hold)
	r.pass(ticketTTL)
	same(t, "late", r.finish(ticket, 100), ErrTicketExpired)
}

func TestATicketsSlotLastsWhileItIsRenewed(t *testing.T) {
	r := newRig(t, "integration: Check\n"+oneSlot)
	ticket, renewAfter := r.Ticket(ctx, r.send("/").Hold)
	for range 2 * ticketTTL / renewAfter {
		r.pass(renewAfter)
		same(t, "renewal", r.Renew(ctx, ticket), nil)
	}
	r.expect([]int{429}, "/")
	same(t, "finish", r.finish(ticket, NoCost), ErrTicketExpired)
	same(t, "a late renewal", r.Renew(ctx, ticket), nil)
	r.expect([]int{200}, "/")
}
