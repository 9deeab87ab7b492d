package enforcer_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/outcome"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/fallback"
	"github.com/headgate-dev/headgate/internal/enforcer/store/redisstore"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// lateTimeout can be waited out, and a busy machine still meets it.
const lateTimeout = 750 * time.Millisecond

// site is two replicas that reach one Redis through a forwarder.
type site struct {
	t         *testing.T
	server    *testenv.Redis
	forwarder *testenv.Forwarder
	a, b      *rig
}

func newSite(t *testing.T, options enforcer.Options, spec string) *site {
	s := &site{t: t, server: testenv.StartRedis(t)}
	s.forwarder = testenv.StartForwarder(t, s.server.Addr)
	replica := func() *rig {
		shared, err := redisstore.New(redisstore.Options{Addresses: []string{s.forwarder.Addr}, Timeout: lateTimeout})
		if err != nil {
			t.Fatal(err)
		}
		options.Store = shared
		r := rigWith(t, options, spec)
		t.Cleanup(func() {
			r.Store().(*fallback.Store).Close(t.Context()) // which has ended by now
			_ = shared.Close()
		})
		return r
	}
	s.a, s.b = replica(), replica()
	s.await(wire.StoreOK)
	return s
}

func (s *site) await(state wire.StoreState) {
	s.t.Helper()
	testenv.Eventually(s.t, time.Minute, func() error {
		if a, b := s.a.Store().Health().State, s.b.Store().Health().State; a != state || b != state {
			return fmt.Errorf("the stores are %s and %s, want %s", a, b, state)
		}
		return nil
	})
}

func (s *site) leave() {
	s.forwarder.Repoint(testenv.FreeAddr(s.t))
	s.forwarder.Cut()
	s.await(wire.StoreDown)
}

func (s *site) comeBack() {
	s.forwarder.Repoint(s.server.Addr)
	s.await(wire.StoreOK)
	s.awaitBacklogs()
}

func (s *site) awaitBacklogs() {
	s.t.Helper()
	testenv.Eventually(s.t, time.Minute, func() error {
		if left := s.a.metric("headgate_backlog_entries") + s.b.metric("headgate_backlog_entries"); left > 0 {
			return fmt.Errorf("%d entries wait", left)
		}
		return nil
	})
}

// left returns what Redis has left of each limit of the first policy.
func (s *site) left(key ...string) string {
	s.t.Helper()
	answer, err := s.b.Inspect(ctx, wire.KeyRequest{Policy: "shop/p0", Key: key})
	if err != nil {
		s.t.Fatal(err)
	}
	var left []int64
	for _, limit := range answer.Limits {
		left = append(left, limit.Remaining)
	}
	return fmt.Sprint(left)
}

const metered = `limits:
- {name: tokens, algorithm: FixedWindow, limit: 1000, window: 10m, responseCost: {header: X-Cost}, costs: [{match: [{pathPrefix: /}], value: 10}]}
- {name: failures, algorithm: SlidingWindowLog, limit: 20, window: 10m, countStatuses: [401]}
- {name: slots, algorithm: Concurrency, limit: 8}
- {name: quota, algorithm: FixedWindow, limit: 100, calendar: {period: Year}}`

var cost100 = outcome.Outcome{Status: 200, Costs: []int64{100}}

func TestOutcomesThatRedisMissedAreAppliedWhenItIsBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{Replicas: 2}, metered)
	before := s.a.follow("/")
	s.leave()
	before.Finish(cost100)
	s.a.follow("/").Finish(outcome.Outcome{Status: 401, Costs: []int64{3}})
	during := s.b.follow("/")
	s.comeBack()
	during.Finish(cost100)
	same(t, "left", s.left(), "[797 19 8 97]")
}

func TestATicketFinishedWhileRedisIsAwayCountsOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{Replicas: 2}, "integration: Check\n"+metered)
	before, _ := s.a.tickets.Issue(ctx, s.a.follow("/"))
	s.leave()
	during, _ := s.a.tickets.Issue(ctx, s.a.follow("/"))
	after, _ := s.a.tickets.Issue(ctx, s.a.follow("/"))
	for _, ticket := range []string{before, during} {
		same(t, "at another replica", s.b.finish(ticket, 100), nil)
		same(t, "there again", s.b.finish(ticket, 100), outcome.ErrTicketSpent)
		same(t, "at a replica that cannot know", s.a.finish(ticket, 100), nil)
	}
	s.comeBack()
	same(t, "once Redis is back", s.b.finish(after, 100), nil)
	same(t, "and again elsewhere", s.a.finish(after, 100), outcome.ErrTicketSpent)
	same(t, "left", s.left(), "[700 20 8 97]")
}

func TestWhateverReplyIsLateOrLostARequestIsChargedOnce(t *testing.T) {
	for mode, left := range map[string]string{"Local": "[900 20 8 99]", "Allow": "[900 20 8 99]", "Deny": "[1000 20 8 100]"} {
		t.Run("the check under "+mode, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, enforcer.Options{}, "onStoreError: "+mode+"\n"+metered)
			s.forwarder.DelayReply("\r\n$1\r\n4\r\n", 2*lateTimeout) // the script with four keys
			d := s.a.send("/")
			same(t, "admitted", d.Admitted(), mode != "Deny")
			same(t, "fallbacks", s.a.metric("headgate_fallback_decisions_total", mode), 4)
			if d.Admitted() {
				s.a.track(d).Finish(cost100)
			}
			testenv.Eventually(t, 10*time.Second, func() error {
				if got := s.left(); got != left {
					return fmt.Errorf("left: got %s, want %s", got, left)
				}
				return nil
			})
		})
	}
	t.Run("the outcome", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, enforcer.Options{}, "integration: Check\n"+metered)
		for _, harm := range []func(){
			func() { s.forwarder.DelayReply("writer:", 2*lateTimeout) },
			func() { s.forwarder.DropReply("writer:") },
		} {
			hold := s.a.follow("/")
			harm()
			hold.Finish(cost100)
			ticket, _ := s.a.tickets.Issue(ctx, s.a.follow("/"))
			harm()
			same(t, "finish", s.b.finish(ticket, 100), nil)
			s.awaitBacklogs()
		}
		same(t, "left", s.left(), "[600 20 8 96]")
	})
}

func TestLocalStartsFromWhatTheReplicaLastKnew(t *testing.T) {
	for _, algorithm := range []string{"TokenBucket", "FixedWindow", "SlidingWindowCounter", "SlidingWindowLog"} {
		t.Run(algorithm, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, enforcer.Options{Replicas: 2}, "limits:\n- {name: l, algorithm: "+algorithm+
				", limit: 8, window: 1d, key: [{from: Header, name: X-User}], ban: {afterDenials: 3, within: 1h, duration: 30d}}")
			for user, requests := range map[string]int{"half": 4, "spent": 8, "banned": 11} {
				for range requests {
					s.a.send("/", "X-User: "+user)
				}
			}
			s.leave()
			s.a.expect([]int{200, 200, 429}, "/", "X-User: half")
			s.a.expect([]int{429}, "/", "X-User: spent")
			s.a.expect([]int{200, 200, 200, 200, 429}, "/", "X-User: new")
			same(t, "the ban's wait in days", s.a.send("/", "X-User: banned").RetryAfter.Round(time.Hour), 30*24*time.Hour)
			s.forwarder.Repoint(s.server.Addr)
			s.await(wire.StoreOK)
			s.a.expect([]int{200, 200, 429}, "/", "X-User: half")
			same(t, "left to the others", s.left("spent")+s.left("new"), "[0][4]")
		})
	}
}

func TestACostFromAPeriodThatHasEndedIsNotChargedToTheNext(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, `limits:
- {name: short, algorithm: FixedWindow, limit: 1000, window: 2s, responseCost: {header: X-Cost}}
- {name: sliding, algorithm: SlidingWindowLog, limit: 1000, window: 2s, responseCost: {header: X-Cost}}
- {name: long, algorithm: FixedWindow, limit: 1000, window: 1h, responseCost: {header: X-Cost}}
- {name: plain, algorithm: FixedWindow, limit: 1000, window: 59m}`)
	early, streaming := s.a.follow("/"), s.a.follow("/")
	s.leave()
	early.Finish(outcome.Outcome{Status: 200, Costs: []int64{100, 100, 100}})
	s.a.follow("/").Finish(outcome.Outcome{Status: 200, Costs: []int64{0, 0, 0}})
	time.Sleep(2500 * time.Millisecond)
	s.comeBack()
	same(t, "left", s.left(), "[1000 1000 899 998]")
	streaming.Finish(outcome.Outcome{Status: 200, Costs: []int64{11, 11, 11}})
	same(t, "left after a response that outlasted its window", s.left(), "[990 990 889 998]")
}

func TestTheBacklogIsBoundedAndOnePolicyCannotTakeItAll(t *testing.T) {
	t.Parallel()
	quota := func(path string) string {
		return "limits: [{name: l, algorithm: FixedWindow, limit: 500, window: 1d, key: [{from: Query, name: user}], match: [{path: " + path + "}]}]"
	}
	s := newSite(t, enforcer.Options{MaxBacklog: 20}, quota("/neighbour")+"\n---\n"+quota("/hog"))
	s.leave()
	for i := range 100 {
		s.a.send(fmt.Sprint("/hog?user=", i))
	}
	for i := range 300 {
		s.a.send(fmt.Sprint("/neighbour?user=", i%3))
	}
	same(t, "entries", s.a.metric("headgate_backlog_entries"), 13)
	same(t, "lost", s.a.metric("headgate_lost_settlements_total"), 90)
	same(t, "problems of the neighbour", len(s.a.problems()), 0)
	same(t, "problem of the hog", s.a.Report(false).Policies[1].Problems[0].Reason, wire.ProblemBacklogFull)
	s.comeBack()
	same(t, "left", s.left("0"), "[400]")
}

func TestAFullRedisHarmsOnlyWhatNeedsMoreMemory(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, `integration: Check
limits: [{name: l, algorithm: FixedWindow, limit: 300, window: 1d, key: [{from: Attribute, name: user}], whenKeyMissing: Skip, responseCost: {header: X}, onStoreError: Deny}]
---
integration: Check
limits: [{name: l, algorithm: FixedWindow, limit: 2, window: 1d, key: [{from: Attribute, name: flood}], whenKeyMissing: Skip}]`)
	s.a.send("/", "user=known")
	for i := range 50 {
		s.a.send("/", fmt.Sprint("flood=", i))
	}
	s.server.Do(t, "config", "set", "maxmemory", "1")
	s.await(wire.StoreFull)
	for range 3 {
		ticket, _ := s.a.tickets.Issue(ctx, s.a.follow("/", "user=known"))
		other := make(chan error)
		go func() { other <- s.b.finish(ticket, 100) }()
		same(t, "two finishes at once", fmt.Sprint(errors.Join(s.b.finish(ticket, 100), <-other)), outcome.ErrTicketSpent.Error())
	}
	s.b.expect([]int{429}, "/", "user=known")
	s.a.expect([]int{503}, "/", "user=new")
	s.a.expect([]int{200, 200, 429}, "/", "flood=new")
	same(t, "problems of the neighbour", len(s.a.problems()), 0)
	same(t, "problem of the flood", s.a.Report(false).Policies[1].Problems[0].Reason, wire.ProblemMostKeys)
	s.server.Do(t, "config", "set", "maxmemory", "0")
	s.comeBack()
	s.b.expect([]int{429}, "/", "flood=new")
}

func TestACounterThatRaisesAnErrorIsReported(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, "limits: [{name: l, algorithm: SlidingWindowLog, limit: 2, window: 1m, key: [{from: Header, name: X-User}], onStoreError: Deny}]")
	s.a.send("/", "X-User: a")
	key := s.server.Client.Keys(ctx, "*").Val()[0]
	s.server.Do(t, "del", key)
	s.server.Do(t, "rpush", key, "x")
	s.a.expect([]int{503}, "/", "X-User: a")
	s.a.expect([]int{200, 200, 429}, "/", "X-User: b")
	same(t, "problems", strings.Join(s.a.problems(), " "), wire.ProblemCounterFailed)
}

// withTwoKeys is in the script of a check with two limits.
const withTwoKeys = "\r\n$1\r\n2\r\n$"

const failuresAndSlots = `limits:
- {name: failures, algorithm: FixedWindow, limit: 10, window: 1d, countStatuses: [401]}
- {name: slots, algorithm: Concurrency, limit: 8}`

func TestACheckThatIsLostOrOvertakenOnItsWayFreesAndLeaksNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, failuresAndSlots)
	for range 5 {
		s.a.follow("/").Finish(outcome.Outcome{Status: 401})
	}
	s.forwarder.DropRequest(withTwoKeys)
	s.a.follow("/").Finish(outcome.Outcome{Status: 200})
	s.awaitBacklogs()
	same(t, "left after a success that never reached Redis", s.left(), "[5 8]")

	s.forwarder.DelayRequest(withTwoKeys, 2*lateTimeout)
	s.a.follow("/").Finish(outcome.Outcome{Status: 200})
	time.Sleep(2 * lateTimeout)
	s.awaitBacklogs()
	same(t, "left after a release that overtook its check", s.left(), "[5 8]")
}

func TestARedisThatHoversAtItsLimitRefillsNoShare(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{Replicas: 2}, "limits: [{name: l, algorithm: SlidingWindowLog, limit: 20, window: 30m}]")
	for _, share := range []int{9, 0, 0} {
		s.a.expect([]int{200}, "/")
		s.server.Do(t, "config", "set", "maxmemory", "1")
		s.a.expect(append(slices.Repeat([]int{200}, share), 429), "/")
		s.server.Do(t, "config", "set", "maxmemory", "0")
		s.await(wire.StoreOK)
	}
}

func TestNewKeysThatWaitForMemoryDisplaceNoKnownKeysCosts(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{MaxBacklog: 40}, keyed("key: [{from: Query, name: user}], responseCost: {header: X}"))
	s.a.follow("/?user=known").Finish(outcome.Outcome{Status: 200, Costs: []int64{0}})
	s.server.Do(t, "config", "set", "maxmemory", "1")
	for i := range 30 {
		s.a.follow(fmt.Sprint("/?user=", i)).Finish(cost100)
	}
	s.a.follow("/?user=known").Finish(cost100)
	s.b.expect([]int{429}, "/?user=known")
}

func TestCostsWhosePeriodHasEndedLeaveTheBacklog(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, "limits: [{name: l, algorithm: TokenBucket, limit: 1000, window: 1s, responseCost: {header: X}}]")
	s.leave()
	s.a.follow("/").Finish(cost100)
	s.awaitBacklogs()
	same(t, "lost", s.a.metric("headgate_lost_settlements_total"), 0)
}

func TestLocalFollowsTheOutcomesThatAreItsOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{Replicas: 2}, `integration: Check
limits: [{name: l, algorithm: FixedWindow, limit: 6, window: 1d, key: [{from: Attribute, name: user}], responseCost: {header: X}}]`)
	costly, free := s.a.follow("/", "user=costly"), s.a.follow("/", "user=free")
	s.leave()
	s.a.expect([]int{200}, "/", "user=costly")
	costly.Finish(cost100)
	s.a.expect([]int{429}, "/", "user=costly")
	s.a.expect([]int{200, 200, 429}, "/", "user=free")
	free.Finish(outcome.Outcome{Status: 200, Costs: []int64{0}})
	s.a.expect([]int{200, 429}, "/", "user=free")

	s.b.expect([]int{200, 200, 200}, "/", "user=new")
	ticket, _ := s.a.tickets.Issue(ctx, s.a.follow("/", "user=new"))
	same(t, "a refund of the other replica's charge", s.b.finish(ticket, 0), nil)
	s.b.expect([]int{429}, "/", "user=new")
}

func TestAFinishThatOutwaitsItsTicketStillCounts(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, metered)
	hold := s.a.send("/").Holds[0]
	hold.Cost = 100
	ticket := store.Ticket{ID: [16]byte{1}, TTL: 100 * time.Millisecond}
	same(t, "opening", s.a.Store().OpenTicket(ctx, ticket.ID, ticket.TTL), nil)
	s.leave()
	same(t, "closing", fmt.Sprint(s.a.Store().CloseTicket(ctx, ticket, []store.Settlement{hold.Settlement})), "true <nil>")
	time.Sleep(2 * ticket.TTL)
	s.comeBack()
	same(t, "left", s.left(), "[900 19 7 99]")
}

func TestBatchesThatAreAllLateShowAsAnOutage(t *testing.T) {
	t.Parallel()
	s := newSite(t, enforcer.Options{}, "limits:\n"+perUser+"\n"+overall)
	for _, state := range []wire.StoreState{wire.StoreOK, wire.StoreOK, wire.StoreDown} {
		s.forwarder.DelayReply(withTwoKeys, 2*lateTimeout)
		s.a.send("/")
		same(t, "state", s.a.Store().Health().State, state)
	}
	s.await(wire.StoreOK)
}
