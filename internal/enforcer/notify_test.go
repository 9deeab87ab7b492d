package enforcer_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/notify"
	"github.com/headgate-dev/headgate/internal/enforcer/outcome"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/receiver"
	"github.com/headgate-dev/headgate/internal/wire"
)

func notifying(to *receiver.Receiver) enforcer.Options {
	return enforcer.Options{Notifications: &notify.Options{
		URL: to.URL + "/hook?token=hush", SecretFile: to.SecretFile, Serves: func(policy string) bool { return policy != "shop/p1" },
	}}
}

// running starts the engine's periodic work, and returns what ends it.
func (r *rig) running() (stop func()) {
	running, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() { r.Run(running) })
	stop = func() { cancel(); done.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) awaitProblem(policy int, reason, text string) {
	r.t.Helper()
	testenv.Eventually(r.t, time.Minute, func() error {
		problems := r.Report(false).Policies[policy].Problems
		if !slices.ContainsFunc(problems, func(p wire.Problem) bool { return p.Reason == reason && strings.Contains(p.Message, text) }) {
			return fmt.Errorf("the problems are %v", problems)
		}
		return nil
	})
}

const warned = `limits:
- {name: monthly, algorithm: FixedWindow, limit: 10, window: 30d, key: [{from: Query, name: u, display: Plain}], notifyAtPercent: [100, 80],
   costs: [{match: [{path: /big}], value: 6}, {match: [{path: /most}], value: 9}], ban: {afterDenials: 2, within: 1h, duration: 1h}}`

func TestEachThresholdAndBanIsSentOnce(t *testing.T) {
	t.Parallel()
	to := receiver.Start(t)
	s := newSite(t, notifying(to), warned)
	s.a.running()
	s.b.running()
	for i := range 14 {
		[]*rig{s.a, s.b}[i%2].send("/?u=ann")
	}
	s.a.expect([]int{200, 429}, "/most?u=bob") // which leaves too little for another
	s.a.expect([]int{200, 429}, "/big?u=dee")  // which leaves plenty for other requests
	s.a.expect([]int{200, 200, 200, 200, 200, 200, 200}, "/?u=cy")
	to.Await(t, "ann 100", "ann 80", "ann banned", "bob 100", "bob 80")

	event := to.Event("ann 80")
	same(t, "the envelope", fmt.Sprint(event["specversion"], event["type"], event["source"], event["subject"]), "1.0dev.headgate.threshold.reached/headgate/policies/shop/p0ann")
	quota := event["data"].(map[string]any)["quota"].(map[string]any)
	same(t, "the figures", fmt.Sprint(quota["limit"], quota["used"], quota["remaining"]), "10 8 2")

	// A top-up starts no other period.
	if _, err := s.a.Grant(ctx, wire.GrantRequest{KeyRequest: wire.KeyRequest{Policy: "shop/p0", Key: []string{"bob"}}, ID: "1", Amount: "5"}); err != nil {
		t.Fatal(err)
	}
	s.b.expect([]int{200}, "/big?u=bob")
	to.Await(t, "ann 100", "ann 80", "ann banned", "bob 100", "bob 80")
	same(t, "deliveries", to.Deliveries(), 5)
}

func TestAThresholdIsSentAgainInTheNextPeriodAndNotForADeposit(t *testing.T) {
	t.Parallel()
	to := receiver.Start(t)
	r := rigWith(t, notifying(to), `limits:
- {name: tokens, algorithm: FixedWindow, limit: 100, calendar: {period: Day}, key: [{from: Query, name: u, display: Plain}], notifyAtPercent: [50],
   responseCost: {header: X-Cost}, costs: [{match: [{pathPrefix: /}], value: 60}]}`)
	r.running()
	r.follow("/?u=ann").Finish(outcome.Outcome{Status: 200, Costs: []int64{5}})
	r.follow("/?u=bob").Finish(cost100)
	to.Await(t, "bob 50")
	r.advance(24 * time.Hour)
	r.follow("/?u=bob").Finish(outcome.Outcome{Status: 200}) // its deposit stands
	to.Await(t, "bob 50", "bob 50")
}

func TestACostThatRedisTakesLaterReachesItsThreshold(t *testing.T) {
	t.Parallel()
	to := receiver.Start(t)
	s := newSite(t, notifying(to), "limits: [{name: l, algorithm: FixedWindow, limit: 100, window: 1d, notifyAtPercent: [90], responseCost: {header: X-Cost}}]")
	s.a.running()
	call := s.a.follow("/")
	s.leave()
	call.Finish(cost100)
	s.comeBack()
	to.Await(t, "* 90")
}

func TestAReceiverInTroubleShowsAndHoldsNoRequestUp(t *testing.T) {
	t.Parallel()
	elsewhere := receiver.Start(t)
	for text, answer := range map[string]http.HandlerFunc{
		"it answered 500": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"redirects are not followed": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		},
		"EOF":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"is slow": func(http.ResponseWriter, *http.Request) { time.Sleep(3500 * time.Millisecond) },
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			to := receiver.Start(t)
			to.Answer(answer)
			r := rigWith(t, notifying(to), warned)
			stop := r.running()
			r.expect([]int{200, 429}, "/most?u=ann")
			r.awaitProblem(0, wire.ProblemNotificationsFailing, text)
			if stop(); strings.Contains(r.log.String()+fmt.Sprint(r.Report(false)), "hush") {
				t.Error("the URL's token shows")
			}
			same(t, "deliveries after a redirect", elsewhere.Deliveries(), 0)
		})
	}
}

func TestAnEventIsGivenUpAfterThreeDays(t *testing.T) {
	t.Parallel()
	to := receiver.Start(t)
	to.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	r := rigWith(t, notifying(to), warned)
	r.running()
	r.expect([]int{200, 429}, "/most?u=ann")
	testenv.Eventually(t, time.Minute, func() error {
		if r.advance(37 * time.Hour); r.metric("headgate_notifications_total", "dropped") != 2 {
			return fmt.Errorf("the event is kept after %s", r.Now().Sub(start))
		}
		return nil
	})
	if failed := r.metric("headgate_notifications_total", "failed"); failed < 2 || r.Now().Sub(start) < 72*time.Hour {
		t.Errorf("the events were dropped after %d attempts and %s", failed, r.Now().Sub(start))
	}
}

func TestThresholdsThatNobodyHearsOfShow(t *testing.T) {
	t.Parallel()
	off := newRig(t, warned)
	off.running()
	off.awaitProblem(0, wire.ProblemNotificationsOff, "spec.notifications")

	to := receiver.Start(t)
	r := rigWith(t, notifying(to), warned+"\n---\n"+strings.Replace(warned, "100, 80", "10", 1))
	r.running()
	r.awaitProblem(1, wire.ProblemNotificationsOff, "add shop to spec.usageNamespaces")
	r.expect([]int{200, 429}, "/most?u=ann")
	to.Await(t, "ann 100", "ann 80")
}

func TestACommandThatTheOutboxLacksIsNamed(t *testing.T) {
	t.Parallel()
	to, server := receiver.Start(t), testenv.StartRedis(t)
	options := notifying(to)
	options.Store = onRedis(t, server)
	r := rigWith(t, options, warned)
	server.Do(t, "acl", "setuser", "default", "-zrange")
	r.running()
	r.expect([]int{200}, "/most?u=ann")
	r.awaitProblem(0, wire.ProblemNotificationsFailing, "ZRANGE: ")
	server.Do(t, "acl", "setuser", "default", "+zrange")
	to.Await(t, "ann 80")
}

func TestAPodThatDoesNotServeAPolicyYetLeavesItsEventsToOneThatDoes(t *testing.T) {
	t.Parallel()
	to, server := receiver.Start(t), testenv.StartRedis(t)
	pod := func(serves bool) *rig {
		options := notifying(to)
		options.Store, options.Notifications.Serves = onRedis(t, server), func(string) bool { return serves }
		return rigWith(t, options, warned)
	}
	to.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	first := pod(true)
	stop := first.running()
	first.expect([]int{200}, "/most?u=ann")
	stop()
	stop = pod(false).running()
	time.Sleep(2 * time.Second)
	stop()
	to.Answer(nil)
	pod(true).running()
	to.Await(t, "ann 80")
}
