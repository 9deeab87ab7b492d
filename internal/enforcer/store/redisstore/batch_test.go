package redisstore

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// figureIn returns the number that follows a label in a section of INFO, or zero.
func figureIn(t testenv.T, server *testenv.Redis, section, label string) float64 {
	t.Helper()
	info, err := server.Client.Info(background, section).Result()
	check(t, err)
	found := regexp.MustCompile(`(?m)^` + label + `([\d.]+)`).FindStringSubmatch(info)
	if found == nil {
		return 0
	}
	figure, err := strconv.ParseFloat(found[1], 64)
	check(t, err)
	return figure
}

func callsOf(t testenv.T, server *testenv.Redis, command string) int {
	return int(figureIn(t, server, "commandstats", "cmdstat_"+command+":calls="))
}

func TestReplicasTogetherAdmitExactlyTheLimit(t *testing.T) {
	server := startRedis(t)
	var replicas []*Store
	for range 3 {
		replicas = append(replicas, connect(t, Options{URL: server.URL()}))
	}
	for _, algorithm := range counting {
		limit := rule(algorithm, 50, day)
		got := race(100, 1000, func(i int) string { return outcome(replicas[i%3], charge(string(algorithm), limit, 1)) })
		want(t, string(algorithm), got, map[string]int{"admitted": 50, "denied": 950})
	}
}

func TestABatchReadsAndWritesEachKeyOnce(t *testing.T) {
	server := startRedis(t)
	s, limit := connect(t, Options{URL: server.URL()}), rule(wire.TokenBucket, 1000, hour)
	var steps []func()
	for i := range maxBatch + 50 {
		steps = append(steps, func() { outcome(s, charge(fmt.Sprint(i%4), limit, 1)) })
	}
	together(s.lanes[0], steps...)
	reads, writes := callsOf(t, server, "mget"), callsOf(t, server, "set")+callsOf(t, server, "setrange")
	want(t, "reads and writes of two batches on four keys", []int{reads, writes}, []int{2, 8})
}

func TestABusyKeyRarelyNeedsANewExpiry(t *testing.T) {
	r := newRig(t)
	for _, algorithm := range withShortcut {
		r.server.Do(t, "config", "resetstat")
		for limit, i := rule(algorithm, 1000, day), 0; i < 200; i++ {
			take(t, r.redis, charge(string(algorithm), limit, 1))
		}
		if sets := callsOf(t, r.server, "set"); sets > 20 {
			t.Errorf("200 charges to one %s set its expiry %d times", algorithm, sets)
		}
	}
}

// A full batch has more counters than one byte can number.
func TestEachChargeOfAFullBatchGetsItsOwnAnswer(t *testing.T) {
	r := newRig(t)
	rules := make([]*store.Rule, maxBatch)
	for i := range rules {
		rules[i] = rule(algorithms[2*(i%2)], int64(i+1), hour)
	}
	for round := range int64(3) {
		var steps []func()
		results := make([]store.Result, len(rules))
		for i, limit := range rules {
			steps = append(steps, func() { _ = r.redis.Take(background, []store.Charge{charge(fmt.Sprint(i), limit, 1)}, results[i:i+1]) })
		}
		together(r.redis.lanes[0], steps...)
		for i, result := range results {
			left := int64(i) - round
			want(t, fmt.Sprint("round ", round, ", limit ", i+1), []any{result.Code == store.Fits, result.Remaining}, []any{left >= 0, max(left, 0)})
		}
	}
}

func TestALongLogCostsAFewCommands(t *testing.T) {
	server := startRedis(t)
	s, limit := connect(t, Options{URL: server.URL()}), rule(wire.SlidingWindowLog, 1000, hour)
	for range 999 {
		take(t, s, charge("key", limit, 1))
	}
	server.Do(t, "config", "resetstat")
	want(t, "outcomes", []string{outcome(s, charge("key", limit, 1)), outcome(s, charge("key", limit, 1))}, []string{"admitted", "denied"})
	if reads, rewrites := callsOf(t, server, "getrange"), callsOf(t, server, "set"); reads > 4 || rewrites > 0 {
		t.Errorf("two decisions took %d reads and %d rewrites of the log", reads, rewrites)
	}
}

func TestEveryKeyExpires(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	for _, algorithm := range algorithms {
		limit := rule(algorithm, 5, 100*ms)
		limit.Ban = &wire.Ban{AfterDenials: 3, WithinMs: 100, DurationMs: 100}
		race(20, 500, func(i int) string {
			c := charge(fmt.Sprint(algorithm, i%50), limit, 1)
			c.LeaseTTL = 100 * ms
			return outcome(s, c)
		})
	}
	if keys := server.Client.DBSize(background).Val(); keys == 0 {
		t.Fatal("nothing was stored")
	}
	testenv.Eventually(t, unhurried, func() error {
		if keys, err := server.Client.Keys(background, "*").Result(); err != nil || len(keys) > 0 {
			return fmt.Errorf("%d keys are left (%w)", len(keys), err)
		}
		return nil
	})
}

func TestAMonthlyQuotaIsKeptUntilTheMonthEnds(t *testing.T) {
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	made := take(t, s, charge("key", &store.Rule{Algorithm: wire.FixedWindow, Limit: 3, Period: wire.Month, Location: time.UTC}, 1))[0]
	year, month, _ := time.UnixMicro(made.At).UTC().Date()
	expiry := time.UnixMilli(server.Do(t, "pexpiretime", keyOf(s, counter("key"))).(int64))
	if spare := expiry.Sub(time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)); spare < 0 || spare > time.Minute {
		t.Errorf("the key expires %s after the month", spare)
	}
}

func TestAFullQueueIsOverloadAndNoOutage(t *testing.T) {
	server := startRedis(t)
	s, limit := connect(t, Options{URL: server.URL()}), rule(wire.FixedWindow, 1, hour)
	awaitHealth(t, s, wire.StoreOK, unhurried)
	l := s.lanes[0]
	release := hold(l)
	gone, cancel := context.WithCancel(background)
	cancel()
	l.mu.Lock()
	for range maxQueue {
		l.queue = append(l.queue, &call{ctx: gone, done: make(chan struct{}, 1)})
	}
	l.mu.Unlock()
	got := outcome(s, charge("key", limit, 1))
	release()
	want(t, "outcome", got, store.ErrOverloaded.Error())
	want(t, "health", s.Health().State, wire.StoreOK)
	testenv.Eventually(t, unhurried, func() error { return exact(s) })
}

func TestACheckThatWaitedTooLongOrWasCancelledIsNotCharged(t *testing.T) {
	server := startRedis(t)
	s, limit := connect(t, Options{URL: server.URL()}), rule(wire.FixedWindow, 1, hour)
	request := []store.Charge{charge("key", limit, 1)}
	stale := &call{ctx: background, queued: -hour, operations: []operation{chargeOperation(request, 0)}, done: make(chan struct{}, 1)}
	ctx, cancel := context.WithCancel(background)
	var errs [2]error
	together(s.lanes[0],
		func() { errs[0] = s.decide(stale) },
		func() { errs[1] = s.Take(ctx, request, make([]store.Result, 1)) },
		cancel)
	want(t, "errors", errs, [2]error{store.ErrOverloaded, context.Canceled})
	want(t, "afterwards", outcome(s, request...), "admitted")
}

func TestAnAbusiveKeyIsAnsweredLocally(t *testing.T) {
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	perUser, overall := rule(wire.TokenBucket, 1, hour), rule(wire.Concurrency, 100, 0)
	request := func() []store.Charge { return []store.Charge{charge("all", overall, 1), charge("abuser", perUser, 1)} }
	take(t, s, request()...)
	began := time.Now()
	got := race(8, 40_000, func(int) string { return outcome(s, request()...) })
	want(t, "outcomes", got, map[string]int{"denied": 40_000})
	if calls, allowed := callsOf(t, server, "mget"), 10+int(100*time.Since(began).Seconds()); calls > allowed {
		t.Errorf("Redis was asked %d times, want at most %d", calls, allowed)
	}
	want(t, "the limit that fits", take(t, s, request()...)[0].Remaining, 99)
	check(t, s.Reset(background, counter("abuser"), perUser))
	want(t, "straight after a reset", outcome(s, request()...), "admitted")
}

func TestNoDenialIsRepeatedThatRedisWouldNotGive(t *testing.T) {
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	t.Run("a smaller cost or a higher tier fits", func(t *testing.T) {
		limit := rule(wire.FixedWindow, 3, hour)
		got := []string{outcome(s, charge("a", limit, 2)), outcome(s, charge("a", limit, 2)), outcome(s, charge("a", limit, 1))}
		got = append(got, outcome(s, charge("a", limit, 1)), outcome(s, charge("a", rule(wire.FixedWindow, 4, hour), 1)))
		want(t, "outcomes", got, []string{"admitted", "denied", "admitted", "denied", "admitted"})
	})
	t.Run("a refund or a release frees room", func(t *testing.T) {
		for _, limit := range []*store.Rule{rule(wire.Concurrency, 1, 0), {Algorithm: wire.FixedWindow, Limit: 1, Window: hour, Refundable: true}} {
			c := charge(string(limit.Algorithm), limit, 1)
			made := take(t, s, c)[0]
			want(t, "before", outcome(s, c), "denied")
			settle(t, s, c, made, 0)
			want(t, "after", outcome(s, c), "admitted")
		}
	})
	t.Run("every denial counts towards a ban", func(t *testing.T) {
		c := charge("b", rule(wire.FixedWindow, 1, hour), 1)
		c.Rule.Ban = &wire.Ban{AfterDenials: 10, WithinMs: 60_000, DurationMs: 60_000}
		race(1, 10, func(int) string { return outcome(s, c) })
		want(t, "the tenth denial", take(t, s, c)[0].Code, banned)
	})
	t.Run("waiting as told gets through", func(t *testing.T) {
		c := charge("c", rule(wire.TokenBucket, 1, 20*ms), 1)
		for range 5 {
			take(t, s, c)
			take(t, s, c)
			if again := take(t, s, c)[0]; again.Code != fits {
				time.Sleep(again.RetryAfter)
				want(t, "after the wait", outcome(s, c), "admitted")
			}
		}
	})
}

// BenchmarkTake also reports what a decision costs Redis, over 10,000 keys with 128 callers.
