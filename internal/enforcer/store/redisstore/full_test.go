package redisstore

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestAFullRedisIsReportedAndGrowsNoFurther(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	server.Do(t, "config", "set", "maxmemory", "1")
	for _, algorithm := range algorithms {
		c := charge("key", rule(algorithm, 1, hour), 1)
		want(t, "outcome", outcome(s, c), "unknown")
		settle(t, s, c, store.Result{}, 0)
	}
	want(t, "a ticket is opened", s.OpenTicket(background, [16]byte{1}, hour) == nil, false)
	want(t, "health", s.Health().State, wire.StoreFull)
	want(t, "keys", server.Do(t, "dbsize"), any(0))
	server.Do(t, "config", "set", "maxmemory", "0")
	awaitHealth(t, s, wire.StoreOK, 5*sec)
	check(t, exact(s))
}

func TestARedisAtTheEdgeOfItsMemoryStaysReportedAsFull(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	for turn := range 3 {
		c := charge(fmt.Sprint("key", turn), rule(wire.FixedWindow, 1, hour), 1)
		server.Do(t, "config", "set", "maxmemory", "1")
		want(t, "outcome", outcome(s, c), "unknown")
		refusedAt := time.Now()
		server.Do(t, "config", "set", "maxmemory", "0")
		for s.Full(0) && time.Since(refusedAt) < unhurried {
			time.Sleep(time.Millisecond)
		}
		if state := s.Health().State; state != wire.StoreFull && time.Since(refusedAt) < fullHold*3/4 {
			t.Errorf("the store is %s within %s of a refusal", state, time.Since(refusedAt))
		}
		want(t, "a new key as soon as there is room", take(t, s, c)[0].Code, fits)
	}
	awaitHealth(t, s, wire.StoreOK, unhurried)
}

func TestAFullRedisKeepsItsCountersAndBansExact(t *testing.T) {
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	limits := map[wire.Algorithm]*store.Rule{}
	for _, algorithm := range counting {
		limits[algorithm] = rule(algorithm, 3, day)
		limits[algorithm].Ban = &wire.Ban{AfterDenials: 2, WithinMs: 60_000, DurationMs: 60_000}
		race(1, 5, func(int) string { return outcome(s, charge("banned"+string(algorithm), limits[algorithm], 1)) })
		take(t, s, charge(string(algorithm), limits[algorithm], 1))
	}
	server.Do(t, "config", "set", "maxmemory", "1")
	for algorithm, limit := range limits {
		want(t, "ban of "+string(algorithm), take(t, s, charge("banned"+string(algorithm), limit, 1))[0].Code, banned)
		var got []store.Code
		for range 4 {
			got = append(got, take(t, s, charge(string(algorithm), limit, 1))[0].Code)
		}
		if algorithm == wire.SlidingWindowLog || algorithm == wire.Concurrency {
			want(t, string(algorithm), got, make([]store.Code, 4))
		} else {
			want(t, string(algorithm), got, []store.Code{fits, fits, exceeded, banned})
		}
		check(t, s.Reset(background, counter(string(algorithm)), limit))
	}
	check(t, s.PutPass(background, store.Pass{}, hour))
	want(t, "totals were stored", s.AddTotals(background, []store.Tally{tallyOf("p", "one", 1, 1, epoch)})[0] != nil, true)
}

func TestAFullRedisNamesThePoliciesWithTheMostKeys(t *testing.T) {
	server, registry := startRedis(t), prometheus.NewRegistry()
	s := connect(t, Options{URL: server.URL(), Registerer: registry})
	send := func(policy string, algorithm wire.Algorithm, keys int) {
		limit := with(rule(algorithm, 1000, 300*day), func(r *store.Rule) { r.Policy = policy })
		race(8, 600, func(i int) string { return outcome(s, charge(fmt.Sprint(policy, algorithm, i%keys), limit, 1)) })
	}
	for _, algorithm := range []wire.Algorithm{wire.TokenBucket, wire.FixedWindow, wire.SlidingWindowLog} {
		send("shop/flood", algorithm, 200)
		send("shop/busy", algorithm, 2)
	}
	want(t, "while there is room", s.Health(), wire.StoreHealth{State: wire.StoreOK})
	want(t, "metric", metric(t, registry, "headgate_store_keys", "shop/flood"), 600)
	server.Do(t, "config", "set", "maxmemory", "1")
	awaitHealth(t, s, wire.StoreFull, unhurried)
	want(t, "most keys", s.Health().MostKeys, []wire.PolicyKeys{{Policy: "shop/flood", Keys: 600}, {Policy: "shop/busy", Keys: 6}})
}
