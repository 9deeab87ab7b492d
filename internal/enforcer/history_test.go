package enforcer_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/outcome"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// history adds up the rows of the first policy over the days around now, as "limit key requests/cost/denied".
func (r *rig) history() string {
	r.t.Helper()
	day := func(later int) string { return r.Now().AddDate(0, 0, later).Format(time.DateOnly) }
	page, err := r.History(ctx, wire.HistoryRequest{Policy: "shop/p0", From: day(-2), To: day(2)})
	if err != nil || page.Next != "" {
		r.t.Fatal(err, page.Next)
	}
	var names []string
	sums := map[string]store.Usage{}
	for _, row := range page.Rows {
		name := row.Limit + " " + row.Key
		if _, seen := sums[name]; !seen {
			names = append(names, name)
		}
		sums[name] = sums[name].Plus(store.Usage{Requests: row.Requests, Cost: row.Cost, Denied: row.Denied})
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %d/%d/%d", name, sums[name].Requests, sums[name].Cost, sums[name].Denied)
	}
	return strings.Join(names, ", ")
}

func (s *site) awaitHistory(want string) {
	s.t.Helper()
	matches := func() error {
		if got := s.b.history(); got != want {
			return fmt.Errorf("the history is %q, want %q", got, want)
		}
		return nil
	}
	testenv.Eventually(s.t, 20*time.Second, matches)
	s.awaitBacklogs()
	same(s.t, "once nothing waits", matches(), nil)
}

const recorded = `tiers: [{name: vip, match: [{where: [{from: Header, name: X-Tier, in: [vip]}]}]}]
limits:
- {name: cost, algorithm: FixedWindow, limit: 250, window: 10m, key: [{from: Header, name: X-User, display: Plain}], whenKeyMissing: Deny, history: {retention: 7d},
   responseCost: {header: X-Cost}, countStatuses: [200], costs: [{match: [{pathPrefix: /}], value: 10}], tiers: [{name: vip, unlimited: true}]}
- {name: rate, algorithm: TokenBucket, limit: 100, window: 10m, history: {retention: 7d}}`

const ann = "X-User: ann"

func TestHistoryFollowsOutcomesAndCountsUnlimitedTiers(t *testing.T) {
	r := newRig(t, recorded)
	r.follow("/", ann).Finish(cost100)
	r.follow("/", ann).Finish(outcome.Outcome{Status: 500})
	r.follow("/", ann).Finish(outcome.Outcome{Status: 200, Costs: []int64{145}})
	r.expect([]int{429}, "/", ann)
	for range 3 {
		d := r.send("/", ann, "X-Tier: vip")
		same(t, "the limit in an unlimited tier's headers", d.LimitName, "rate")
		r.track(d).Finish(cost100)
	}
	r.expect([]int{403}, "/", "X-Tier: vip") // or else it would go unbilled
	r.expect([]int{400}, "/", ann, "X-User: bob", "X-Tier: vip")
	same(t, "history", r.history(), "cost ann 5/545/1, rate * 6/6/0")
	r.expect([]int{429}, "/", ann)
	same(t, "what the unlimited tier left of the counter", r.send("/", ann).Remaining, 5)
	same(t, "explain", r.explain(r.request("/", ann, "X-Tier: vip")).Limits[0].Reason, "the tier is unlimited")
}

var annsKey = fmt.Sprintf("sha256:%.16x", sha256.Sum256([]byte("ann")))

func TestHistoryOutlastsEditsAndHoldsNoHashedKeyInClear(t *testing.T) {
	server := testenv.StartRedis(t)
	spec := "limits: [{name: l, algorithm: FixedWindow, limit: 5, window: 1h, key: [{from: Header, name: X-User, display: Hashed}], history: {retention: 7d}}]"
	r := rigWith(t, enforcer.Options{Store: onRedis(t, server)}, spec)
	r.expect([]int{200, 200}, "/", ann)
	r.load(strings.NewReplacer("FixedWindow", "TokenBucket", "1h", "1m", "7d", "9d").Replace(spec))
	r.expect([]int{200}, "/", ann)
	same(t, "history", r.history(), "l "+annsKey+" 3/3/0")
	same(t, "keys with the value", len(server.Client.Keys(ctx, "*:ann*").Val()), 0)
}

func TestHistoryIsCompleteAfterRedisWasAwayOrFull(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"Local", "Allow"} {
		s := newSite(t, enforcer.Options{Replicas: 2}, "onStoreError: "+action+"\n"+recorded)
		before := s.a.follow("/", ann)
		s.leave()
		before.Finish(cost100)
		s.b.follow("/", ann).Finish(outcome.Outcome{Status: 500})
		s.b.follow("/", ann).Finish(outcome.Outcome{Status: 200, Costs: []int64{7}})
		s.b.follow("/", "X-User: bob", "X-Tier: vip").Finish(cost100)
		s.comeBack()
		s.awaitHistory("cost ann 2/107/0, cost bob 1/100/0, rate * 4/4/0")

		s.server.Do(t, "config", "set", "maxmemory", "1")
		s.a.follow("/", ann).Finish(outcome.Outcome{Status: 200, Costs: []int64{143}})
		s.a.expect([]int{429}, "/", ann)
		s.a.follow("/", "X-User: cy").Finish(cost100)
		same(t, "history while Redis is full", s.b.history(), "cost ann 2/107/0, cost bob 1/100/0, rate * 4/4/0")
		s.server.Do(t, "config", "set", "maxmemory", "0")
		s.awaitHistory("cost ann 3/250/1, cost bob 1/100/0, cost cy 1/100/0, rate * 6/6/0")
	}
}

func TestHistoryCountsARequestOnceWhateverBecomesOfItsReply(t *testing.T) {
	t.Parallel()
	const marker = "history:"
	for name, c := range map[string]struct {
		action, history string
		status          int
		fault           func(*testenv.Forwarder)
	}{
		"late":            {"Local", "l * 2/2/0", 200, func(f *testenv.Forwarder) { f.DelayReply(marker, 2*lateTimeout) }},
		"late and denied": {"Deny", "l * 1/1/0", 503, func(f *testenv.Forwarder) { f.DelayReply(marker, 2*lateTimeout) }},
		"late to arrive":  {"Allow", "l * 2/2/0", 200, func(f *testenv.Forwarder) { f.DelayRequest(marker, 2*lateTimeout) }},
		"lost":            {"Local", "l * 2/2/0", 200, func(f *testenv.Forwarder) { f.DropReply(marker) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, enforcer.Options{}, "onStoreError: "+c.action+"\nlimits: [{name: l, algorithm: FixedWindow, limit: 9, window: 2h, history: {retention: 1d}}]")
			s.a.expect([]int{200}, "/")
			c.fault(s.forwarder)
			s.a.expect([]int{c.status}, "/")
			time.Sleep(2 * lateTimeout)
			s.awaitHistory(c.history)
		})
	}
}

func TestAHistoryThatRedisRefusesShowsWithItsCommand(t *testing.T) {
	server := testenv.StartRedis(t)
	r := rigWith(t, enforcer.Options{Store: onRedis(t, server)}, "limits: [{name: l, algorithm: FixedWindow, limit: 1, window: 1h, history: {retention: 1d}}]")
	server.Do(t, "acl", "setuser", "default", "-hincrby")
	r.expect([]int{200, 429}, "/")
	testenv.Eventually(t, 20*time.Second, func() error {
		problems := r.Report(false).Policies[0].Problems
		if len(problems) != 1 || problems[0].Reason != wire.ProblemHistoryFailed || !strings.Contains(problems[0].Message, "HINCRBY") {
			return fmt.Errorf("the problems are %v", problems)
		}
		return nil
	})
}

func TestAGrantShowsInHeadersAndOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{Replicas: 2}, "limits: [{name: l, algorithm: FixedWindow, limit: 4, window: 1d}]")
	s.a.expect([]int{200, 200, 200, 200, 429}, "/")
	if _, err := s.a.Grant(ctx, wire.GrantRequest{KeyRequest: wire.KeyRequest{Policy: "shop/p0"}, ID: "1", Amount: "9"}); err != nil {
		t.Fatal(err)
	}
	if got := headersOf(s.a.send("/")); !strings.Contains(got, "{X-RateLimit-Limit 13} {X-RateLimit-Remaining 8}") {
		t.Errorf("the headers are %s", got)
	}
	s.leave()
	s.a.expect([]int{200, 200, 200, 200, 429}, "/")
	s.comeBack()
	same(t, "left", s.left(), "[4]")
}

func TestHistoryHasItsOwnRoomInTheBacklog(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{MaxBacklog: 8}, "limits: [{name: l, algorithm: FixedWindow, limit: 5, window: 1d, key: [{from: Query, name: u}], history: {retention: 1d}}]")
	s.leave()
	for i := range 16 {
		s.a.expect([]int{200}, fmt.Sprint("/?u=", i))
	}
	same(t, "entries, of costs and of history", s.a.metric("headgate_backlog_entries"), 4+16)
	s.comeBack()
	same(t, "keys", strings.Count(s.b.history(), " 1/1/0"), 16)
}

func TestAFollowUpAfterMidnightGoesToTheDayOfItsRequest(t *testing.T) {
	r := newRig(t, "integration: Check\nlimits: [{name: l, algorithm: FixedWindow, limit: 1000, window: 1h, responseCost: {header: X-Cost}, history: {retention: 9d}}]")
	r.advance(-time.Minute)
	ticket, _ := r.tickets.Issue(ctx, r.follow("/"))
	followUp, err := r.tickets.Finish(ctx, ticket, outcome.Report{Status: 200, Partial: true, Cost: 3})
	same(t, "the first finish", err, nil)
	r.advance(2 * time.Minute)
	same(t, "the second", r.finish(followUp, 500), nil)
	page, err := r.History(ctx, wire.HistoryRequest{Policy: "shop/p0", From: "2025-12-31", To: "2026-01-01"})
	same(t, "rows", fmt.Sprint(page.Rows, err), "[{2025-12-31 * l 1 500 0  }] <nil>")
}
