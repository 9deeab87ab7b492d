package redisstore

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func withHistory(r *store.Rule) *store.Rule {
	r.Policy, r.Name = "shop/plans", string(r.Algorithm)
	r.History = store.NewHistory(r, 10*day)
	return r
}

func keyed(key string, r *store.Rule, cost int64) store.Charge {
	c := charge(key, r, cost)
	c.Counter.ID, c.Key = counter(r.Name+key).ID, key
	return c
}

// historyOf reads a whole month, as "key day" to its figures.
func historyOf(t fataler, s store.Store, r *store.Rule, month string) map[string]store.Usage {
	t.Helper()
	found, last := map[string]store.Usage{}, ""
	for query := (store.HistoryQuery{History: r.History, Month: month}); ; {
		page, err := s.History(background, query)
		check(t, err)
		for _, record := range page.Records {
			if record.Key <= last {
				t.Fatalf("%q follows %q", record.Key, last)
			}
			for i, usage := range record.Days {
				if last = record.Key; usage != (store.Usage{}) {
					found[fmt.Sprint(record.Key, " ", i+1)] = usage
				}
			}
		}
		if query.After = page.Next; page.Next == "" {
			return found
		}
	}
}

// Requests come in batches, so that sums, several limits and refunds share scripts.
func TestHistoryEqualsWhatWasChargedInBothStores(t *testing.T) {
	r := newRig(t)
	var rules []*store.Rule
	for _, algorithm := range []wire.Algorithm{wire.FixedWindow, wire.TokenBucket, wire.SlidingWindowLog, store.Unlimited} {
		rules = append(rules, withHistory(rule(algorithm, 4, time.Hour)))
	}
	rules[3].Limit = wire.MaxAmount
	blocked, plain := withHistory(rule(wire.SlidingWindowCounter, 0, time.Hour)), rule(wire.FixedWindow, 9, time.Hour)
	rapid.Check(t, func(t *rapid.T) {
		now := time.Date(2061, time.March, 30, 22, 0, 0, 0, time.UTC)
		r.clear(t, now)
		wanted := map[*store.Rule]map[string]map[string]store.Usage{}
		add := func(c store.Charge, at int64, usage store.Usage) {
			date := time.UnixMicro(at).UTC()
			month, name := date.Format(store.MonthLayout), fmt.Sprint(c.Key, " ", date.Day())
			if wanted[c.Rule] == nil {
				wanted[c.Rule] = map[string]map[string]store.Usage{"2061-03": {}, "2061-04": {}}
			}
			if wanted[c.Rule][month][name] = wanted[c.Rule][month][name].Plus(usage); wanted[c.Rule][month][name] == (store.Usage{}) {
				delete(wanted[c.Rule][month], name)
			}
		}
		var held []store.Settlement
		for range rapid.IntRange(1, 4).Draw(t, "batches") {
			requests := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) (request []store.Charge) {
				key := rapid.SampledFrom([]string{"acme", "b", "c", `"a b{c}"`}).Draw(t, "key")
				for _, limit := range rapid.SliceOfNDistinct(rapid.SampledFrom(append(rules, rules[0], blocked, plain)), 1, 2, rapid.ID).Draw(t, "limits") {
					request = append(request, keyed(key, limit, rapid.SampledFrom([]int64{1, 1, 1, 0, 3, 5}).Draw(t, "cost")))
				}
				return request
			}), 1, 6).Draw(t, "requests")
			results, steps := make([][]store.Result, len(requests)), []func(){}
			for i, request := range requests {
				results[i] = make([]store.Result, len(request))
				steps = append(steps, func() { _ = r.redis.Take(background, request, results[i]) })
			}
			together(r.redis.lanes[0], steps...)
			for i, request := range requests {
				want(t, "the stores' results", results[i], take(t, r.memory, request...))
				admitted := !slices.ContainsFunc(results[i], func(result store.Result) bool { return result.Code.Denies() })
				for j, c := range request {
					if result := results[i][j]; c.Rule != plain && result.Code.Denies() {
						add(c, result.At, store.Usage{Denied: 1})
					} else if c.Rule != plain && admitted {
						add(c, result.At, store.Usage{Requests: min(c.Cost, 1), Cost: c.Cost})
						held = append(held, store.Settlement{Charge: c, At: result.At})
					}
				}
			}
			now = now.Add(rapid.SampledFrom([]time.Duration{0, time.Minute, 13 * time.Hour}).Draw(t, "pause"))
			r.set(t, now)
			if len(held) > 0 {
				s := held[0]
				held, s.Cost = held[1:], rapid.Int64Range(0, 6).Draw(t, "final cost")
				check(t, r.redis.Settle(background, []store.Settlement{s}))
				check(t, r.memory.Settle(background, []store.Settlement{s}))
				add(s.Charge, s.At, store.Usage{Requests: min(s.Cost, 1) - min(s.Charge.Cost, 1), Cost: s.Cost - s.Charge.Cost})
			}
		}
		for limit, months := range wanted {
			for month, days := range months {
				want(t, "Redis's history of "+month, historyOf(t, r.redis, limit, month), days)
				want(t, "that in memory", historyOf(t, r.memory, limit, month), days)
			}
		}
	})
}

func TestHistoryGoesByTheCalendarsDaysAndExpires(t *testing.T) {
	r := newRig(t)
	r.onBoth(t, "Auckland", func(t *testing.T, s store.Store) {
		limit := rule(wire.FixedWindow, 100, 0)
		limit.Period = wire.Month
		limit.Location, _ = time.LoadLocation("Pacific/Auckland")
		withHistory(limit)
		midnight := time.Date(2061, time.April, 1, 0, 0, 0, 0, limit.Location)
		for _, at := range []time.Time{midnight.Add(-time.Microsecond), midnight, midnight} {
			r.set(t, at)
			take(t, s, keyed("acme", limit, 2))
		}
		want(t, "March", historyOf(t, s, limit, "2061-03"), map[string]store.Usage{"acme 31": {Requests: 1, Cost: 2}})
		want(t, "April", historyOf(t, s, limit, "2061-04"), map[string]store.Usage{"acme 1": {Requests: 2, Cost: 4}})
		check(t, s.Reset(background, keyed("acme", limit, 0).Counter, limit))
		r.set(t, midnight.Add(10*day-time.Second))
		want(t, "March, after a reset and just within the retention", len(historyOf(t, s, limit, "2061-03")), 1)
		r.set(t, midnight.Add(10*day+3*time.Second))
		want(t, "March, after it", len(historyOf(t, s, limit, "2061-03")), 0)
		page, err := s.History(background, store.HistoryQuery{History: limit.History, Month: "2061-04", Key: "acme", Spread: counter("acme").Spread})
		check(t, err)
		want(t, "one key", page.Records[0].Days[0], store.Usage{Requests: 2, Cost: 4})
	})
}

func TestHistoryIsReadInPagesWhileSlotsMove(t *testing.T) {
	cluster := testenv.StartRedisCluster(t, 2)
	s, limit := connect(t, Options{Topology: Cluster, Addresses: cluster.Addrs()}), withHistory(rule(wire.FixedWindow, 5, day))
	want(t, "requests", race(16, 1000, func(i int) string { return outcome(s, keyed(fmt.Sprint("user-", i), limit, 1)) }), map[string]int{"admitted": 1000})
	month := time.UnixMicro(take(t, s, charge("clock", limit, 0))[0].At).UTC().Format(store.MonthLayout)

	move := cluster.BeginMove(t, slotOf(tags[0]), cluster.Primaries[0], cluster.Primaries[1])
	move.MoveKeys(t, 80)
	want(t, "keys in the middle of a move", len(historyOf(t, s, limit, month)), 1000)
	// A charge is decided all the same, and says that its history is left to the caller.
	unrecorded := 0
	for i := range 1000 {
		if c := keyed(fmt.Sprint("user-", i), limit, 1); tagOf(c.Counter.Spread) == 0 {
			result := take(t, s, c)[0]
			want(t, "remaining", result.Remaining, 3)
			if result.Recorded == store.NotRecorded {
				unrecorded++
			}
		}
	}
	move.Finish(t)
	total := int64(unrecorded)
	for _, usage := range historyOf(t, s, limit, month) {
		total += usage.Requests
	}
	second := race(1, 1000, func(i int) string { return fmt.Sprint(tagOf(counter(fmt.Sprint("user-", i)).Spread) == 0) })["true"]
	if want(t, "requests, recorded or not", total, int64(1000+second)); unrecorded == 0 {
		t.Error("the move kept no charge from its history")
	}
}

func TestAMissingCommandFailsTheHistoryAloneAndIsNamed(t *testing.T) {
	for _, command := range []string{"hincrby", "zadd"} {
		server := startRedis(t)
		s, limit := connect(t, Options{URL: server.URL()}), withHistory(rule(wire.FixedWindow, 5, day))
		server.Do(t, "acl", "setuser", "default", "-"+command)
		c := keyed("acme", limit, 1)
		result := take(t, s, c)[0]
		want(t, "the charge", fmt.Sprint(result.Code, result.Remaining, result.Recorded), fmt.Sprint(store.Fits, 4, store.NotRecorded))
		entries := []store.Entry{{Settlement: store.Settlement{Charge: c}, Record: &store.Usage{Requests: 1, Cost: 1}}}
		check(t, s.Commit(background, store.Sequence{Number: 1}, entries))
		if entries[0].Status != store.Failed || !strings.Contains(entries[0].Err.Error(), strings.ToUpper(command)) {
			t.Errorf("without %s, a record came to %v, %v", command, entries[0].Status, entries[0].Err)
		}
		want(t, "what is left of the attempts", server.Client.Keys(background, "*history*").Val(), []string{})
	}
}

func TestARememberedDenialIsNotMissingFromHistory(t *testing.T) {
	s, limit := connect(t, Options{URL: startRedis(t).URL()}), withHistory(rule(wire.FixedWindow, 1, day))
	want(t, "requests", race(1, 20, func(int) string { return outcome(s, keyed("acme", limit, 1)) }), map[string]int{"admitted": 1, "denied": 19})
	var sum store.Usage
	for _, usage := range historyOf(t, s, limit, time.Now().UTC().Format(store.MonthLayout)) {
		sum = sum.Plus(usage)
	}
	want(t, "history", sum, store.Usage{Requests: 1, Cost: 1, Denied: 19})
}
