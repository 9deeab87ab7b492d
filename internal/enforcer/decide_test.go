package enforcer_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/door/checkapi"
	"github.com/headgate-dev/headgate/internal/enforcer/door/forwardauth"
	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	perUser = "- {name: user, algorithm: FixedWindow, limit: 2, window: 1h, key: [{from: Header, name: X-User}]}"
	overall = "- {name: all, algorithm: SlidingWindowLog, limit: 10, window: 1h}"
)

func TestADeniedRequestDrainsNoSharedBudget(t *testing.T) {
	for _, spec := range []string{
		"limits:\n" + perUser + "\n" + overall,
		"limits:\n" + overall + "\n" + perUser,
		"limits:\n" + overall + "\n---\nlimits:\n" + perUser,
	} {
		r := newRig(t, spec)
		r.expect([]int{200, 200, 429, 429, 429, 429, 429, 429, 429, 429, 429, 429}, "/", "X-User: a")
		for _, user := range "bcde" {
			r.expect([]int{200, 200}, "/", "X-User: "+string(user))
		}
		same(t, "the limit that denies a sixth user", r.send("/", "X-User: f").LimitName, "all")
	}
}

func TestHeadersDescribeTheLimitThatBinds(t *testing.T) {
	r := newRig(t, `limits:
- {name: short, algorithm: FixedWindow, limit: 2, window: 10s}
- {name: long, algorithm: FixedWindow, limit: 4, window: 1m}
- {name: trial, algorithm: FixedWindow, limit: 1, window: 1h, mode: Shadow}`)
	epoch := start.Unix()
	same(t, "first", headersOf(r.send("/")), fmt.Sprintf("[{X-RateLimit-Limit 2} {X-RateLimit-Remaining 1} {X-RateLimit-Reset %d}]", epoch+10))
	r.send("/")
	r.advance(6500 * time.Millisecond)
	denied := r.send("/")
	same(t, "denied", headersOf(denied), fmt.Sprintf("[{Retry-After 4} {X-RateLimit-Limit 2} {X-RateLimit-Remaining 0} {X-RateLimit-Reset %d}]", epoch+10))
	_, body := reply.Body(denied)
	same(t, "body", body, `{"error":"Too Many Requests","retryAfter":4,"limitName":"short"}`)
	r.advance(4 * time.Second)
	r.expect([]int{200, 200}, "/")
	both := r.send("/")
	same(t, "with both spent, the longer wait", fmt.Sprint(both.LimitName, " ", reply.Seconds(both.RetryAfter)), "long 50")
	r.advance(50 * time.Second)
	r.expect([]int{200}, "/")
}

func TestRetryAfterIsNeverZero(t *testing.T) {
	r := newRig(t, "limits: [{name: l, algorithm: TokenBucket, limit: 4, window: 1s, burst: 1}]")
	r.send("/")
	same(t, "Retry-After", reply.Seconds(r.send("/").RetryAfter), 1)
}

func TestResponsesTakeThePolicysShape(t *testing.T) {
	for style, want := range map[string]string{
		"IETFDraft11": `[{Retry-After 60} {RateLimit-Policy "l";q=1;w=60} {RateLimit "l";r=0;t=60}]`,
		"IETFDraft12": `[{Retry-After 60} {RateLimit-Policy "l";q=1;w=60} {RateLimit "l";a=0;w=60}]`,
		"None":        `[{Retry-After 60}]`,
	} {
		r := newRig(t, "limits: [{name: l, algorithm: FixedWindow, limit: 1, window: 1m}]\nresponse: {status: 503, contentType: text/plain, body: later, rateLimitHeaders: "+style+"}")
		r.send("/")
		d := r.send("/")
		contentType, body := reply.Body(d)
		same(t, style, fmt.Sprintln(d.Status, contentType, body, headersOf(d)), "503 text/plain later "+want+"\n")
	}
}

func TestShadowReportsAndNeverDeniesDelaysOrBans(t *testing.T) {
	r := newRig(t, `mode: Shadow
limits:
- {name: leaky, algorithm: LeakyBucket, limit: 1, window: 1s, maxDelay: 1s, key: [{from: ClientIP}], ban: {afterDenials: 1, within: 1m, duration: 1h}}
- {name: keyed, algorithm: FixedWindow, limit: 1, window: 1s, key: [{from: Header, name: X-User}], whenKeyMissing: Deny, mode: Enforce}`)
	for range 4 {
		if d := r.send("/"); !d.Admitted() || d.Delay != 0 || headersOf(d) != "[]" {
			t.Fatalf("%+v", d)
		}
	}
	r.advance(time.Minute)
	r.send("/", "X-User: a")
	totals := r.usage().Totals
	same(t, "leaky", totals.Limits["leaky"], wire.Counts{Allowed: 5, ShadowDenied: 2})
	same(t, "keyed", totals.Limits["keyed"], wire.Counts{Allowed: 5, ShadowDenied: 4})
	same(t, "policy", totals.Counts, wire.Counts{Allowed: 5})
}

func TestExemptionsAndDisabledLimitsChargeNothing(t *testing.T) {
	r := newRig(t, `exempt: [{path: /healthz}, {sourceCIDRs: [10.0.0.0/8]}]
limits:
- {name: l, algorithm: FixedWindow, limit: 1, window: 1h}
- {name: disabled, algorithm: FixedWindow, limit: 0, window: 1h, mode: Disabled}`)
	r.expect([]int{200, 200}, "/healthz")
	r.expect([]int{200, 200}, "/", "@::ffff:10.1.2.3")
	r.expect([]int{200, 429}, "/x/../healthz")
}

func TestPoliciesAnswerOnlyAtTheirDoorsAndPorts(t *testing.T) {
	r := newRig(t, "limits: [{name: l, algorithm: FixedWindow, limit: 0, window: 1h}]")
	snapshot := snapshotOf(t, "limits: [{name: l, algorithm: FixedWindow, limit: 0, window: 1h}]")
	snapshot.Policies[0].Policy.Targets[0].Section, snapshot.Policies[0].Hash = "http", "edited"
	r.Load(snapshot)
	for _, c := range []struct {
		door rules.Door
		req  rules.Request
		want enforcer.Verdict
	}{
		{proxy.Abilities, rules.Request{Target: "shop/orders", Section: "http"}, enforcer.Limited},
		{proxy.Abilities, rules.Request{Target: "shop/orders", Section: "metrics"}, enforcer.Allowed},
		{rls, rules.Request{Target: "shop/orders"}, enforcer.UnknownTarget},
		{proxy.Abilities, rules.Request{Target: "other/orders"}, enforcer.UnknownTarget},
	} {
		r.use(c.door)
		same(t, fmt.Sprint(c.req), r.decide(&c.req).Verdict, c.want)
	}
}

func TestCostsFollowTheRouteOrTheCall(t *testing.T) {
	r := newRig(t, `integration: Check
limits:
- name: l
  algorithm: FixedWindow
  limit: 100
  window: 1h
  match: [{path: "/{tenant}/{op}"}, {pathPrefix: /}]
  key: [{from: PathParam, name: tenant}]
  costs: [{match: [{path: "/{x}/export"}], value: 10}, {match: [{path: /a/free}], value: 0}, {match: [{path: /a/huge}], value: 101}]`)
	same(t, "export", r.send("/a/export").Remaining, 90)
	same(t, "export, respelled", r.send("/a/EXPORT/").Remaining, 80)
	same(t, "another tenant", r.send("/b/list").Remaining, 99)
	same(t, "free", r.send("/a/free").LimitName, "")
	same(t, "free, respelled", r.send("/a/FREE").Remaining, 79)
	req := r.request("/a/export")
	req.HasCost = true
	same(t, "a probe", r.decide(req).Remaining, 79)
	req.Cost = 9
	same(t, "the call's cost", r.decide(req).Remaining, 70)
	_, body := reply.Body(r.send("/a/huge"))
	same(t, "too big", body, `{"error":"Too Many Requests","limitName":"l","message":"a cost of 101 can never fit this limit, so waiting will not help"}`)
}

func TestWaitingRequestsAreBounded(t *testing.T) {
	r := rigWith(t, enforcer.Options{MaxWaiting: 1}, "limits: [{name: l, algorithm: LeakyBucket, limit: 1, window: 1m, maxDelay: 5m}]")
	same(t, "the first one's delay", r.send("/").Delay, 0)
	second := r.send("/")
	same(t, "the second one's delay", second.Delay, time.Minute)
	waiting, leave := context.WithCancel(ctx)
	left := make(chan error)
	go func() { left <- r.Wait(waiting, second) }()
	testenv.Eventually(t, 10*time.Second, func() error {
		if r.metric("headgate_waiting_requests") == 0 {
			return fmt.Errorf("nothing waits")
		}
		return nil
	})
	r.expect([]int{503}, "/")
	leave()
	same(t, "the wait's end", <-left, context.Canceled)
	same(t, "the next delay, with the 503 not charged", r.send("/").Delay, 2*time.Minute)
}

// wait has a request take its place until the test ends.
func (r *rig) wait(d *enforcer.Decision) {
	before := r.metric("headgate_waiting_requests")
	d.Delay = time.Hour
	go func() { _ = r.Wait(r.t.Context(), d) }()
	for r.metric("headgate_waiting_requests") == before {
		time.Sleep(time.Millisecond)
	}
}

func TestAFullWaitingRoomHoldsBackNoCallerThatWaitsByItself(t *testing.T) {
	r := rigWith(t, enforcer.Options{MaxWaiting: 1}, "integration: Check\nlimits: [{name: l, algorithm: LeakyBucket, limit: 1, window: 1s}]")
	r.use(forwardauth.Abilities)
	r.send("/")
	r.wait(r.send("/"))
	r.use(checkapi.Abilities)
	r.expect([]int{200, 200}, "/")
	r.use(forwardauth.Abilities)
	r.expect([]int{503}, "/")
}

func TestOnePolicyCannotTakeAllWaitingPlaces(t *testing.T) {
	const wide = "limits: [{name: l, algorithm: LeakyBucket, limit: 1, window: 1s, maxDelay: 5m, key: [{from: Header, name: X-User}]}]"
	queue := func(path string) string {
		return "limits: [{name: l, algorithm: LeakyBucket, limit: 1, window: 1s, maxDelay: 5m, match: [{path: " + path + "}]}]"
	}
	r := rigWith(t, enforcer.Options{MaxWaiting: 40}, wide+"\n---\n"+queue("/hog")+"\n---\n"+queue("/neighbour"))
	users := 0
	send := func(path string) *enforcer.Decision {
		users++
		return r.send(path, fmt.Sprint("X-User: ", users))
	}
	fill := func(path string) (waiting int64) {
		send(path)
		for d := send(path); d.Admitted(); d = send(path) {
			r.wait(d)
			waiting++
		}
		return waiting
	}
	same(t, "places of the hog", fill("/hog"), 20)
	same(t, "its next request", send("/hog").Status, 503)
	policies := r.Report(false).Policies
	same(t, "problem of the hog", policies[1].Problems[0].Reason, wire.ProblemTooManyWaiting)
	same(t, "problems of the others", len(policies[0].Problems)+len(policies[2].Problems), 0)
	same(t, "places of its neighbour", fill("/neighbour"), 10)
}

type overloadedStore struct{ store.Store }

func (overloadedStore) Take(context.Context, []store.Charge, []store.Result) error {
	return store.ErrOverloaded
}

func TestOverloadOpensNoFallbackAndAShadowLimitStillDeniesNothing(t *testing.T) {
	r := rigWith(t, enforcer.Options{Store: overloadedStore{memory.New(memory.Options{})}}, `limits:
- {name: local, algorithm: FixedWindow, limit: 9, window: 1h, match: [{path: /local}]}
- {name: open, algorithm: FixedWindow, limit: 9, window: 1h, match: [{path: /open}], onStoreError: Allow}
- {name: trial, algorithm: FixedWindow, limit: 9, window: 1h, mode: Shadow}`)
	r.expect([]int{503}, "/local")
	r.expect([]int{503}, "/open")
	r.expect([]int{200}, "/")
}

func TestWhatADoorCannotDoIsReported(t *testing.T) {
	r := newRig(t, `integration: Check
limits:
- {name: slots, algorithm: Concurrency, limit: 0}
- {name: leaky, algorithm: LeakyBucket, limit: 1, window: 1s}`)
	r.use(rls)
	r.expect([]int{200, 429}, "/")
	same(t, "problems", strings.Join(r.problems(), " "), "CannotDelay LimitSkipped")
	r.advance(time.Minute)
	same(t, "problems a minute later", len(r.problems()), 0)
}

func TestClientsBehindAnUntrustedProxyAreReported(t *testing.T) {
	const limits = "limits: [{name: l, algorithm: FixedWindow, limit: 99, window: 1m, key: [{from: ClientIP}]}]"
	r := newRig(t, limits)
	for i := range 20 {
		r.send("/", "X-Forwarded-For: 198.51.100.1")
		r.send("/", fmt.Sprintf("@203.0.113.%d", i))
	}
	same(t, "problems when one client forges", len(r.problems()), 0)
	relay := func() {
		for i := range 20 {
			r.send("/", fmt.Sprintf("X-Forwarded-For: 198.51.100.%d", i))
		}
	}
	relay()
	same(t, "problems", strings.Join(r.problems(), " "), wire.ProblemUntrustedProxy)
	r.load(limits + "\nclientIP: {trustedProxies: [192.0.2.0/24]}")
	relay()
	same(t, "problems once it is trusted", len(r.problems()), 0)
}

func BenchmarkDecide(b *testing.B) {
	for _, algorithm := range []string{"TokenBucket", "FixedWindow", "SlidingWindowCounter"} {
		b.Run(algorithm, func(b *testing.B) {
			r := newRig(b, "integration: Check\nlimits: [{name: l, algorithm: "+algorithm+", limit: 1000000000, window: 1h, match: [{pathPrefix: /api}], key: [{from: Attribute, name: user}]}]")
			requests := make([]*rules.Request, 10_000)
			for i := range requests {
				requests[i] = r.request("/api/orders", fmt.Sprint("user=", i))
			}
			var d enforcer.Decision
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if r.Decide(ctx, requests[i%len(requests)], &d); !d.Admitted() {
					b.Fatal(d.Message)
				}
			}
		})
	}
}
