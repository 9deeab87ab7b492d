package redisstore

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
	"github.com/headgate-dev/headgate/internal/wire"
)

// trial runs the same steps on the model and on both stores.
type trial struct {
	*rig
	model model
	// open holds the charges that were made and not yet settled.
	open []store.Settlement
	// batch holds the steps that Redis has yet to run, and checks what follows them.
	batch  []func()
	checks []func(fataler)
}

type step func(s store.Counters) ([]store.Result, error)

func (tr *trial) run(t fataler, what string, wanted []store.Result, do step) {
	t.Helper()
	got, err := do(tr.memory)
	check(t, err)
	want(t, "memory: "+what, got, wanted)
	tr.batch = append(tr.batch, func() { got, err = do(tr.redis) })
	tr.checks = append(tr.checks, func(t fataler) {
		check(t, err)
		want(t, "redis: "+what, got, wanted)
	})
}

func (tr *trial) flush(t fataler) {
	t.Helper()
	together(tr.redis.lanes[0], tr.batch...)
	for _, verify := range tr.checks {
		verify(t)
	}
	tr.batch, tr.checks = nil, nil
}

func (tr *trial) take(t fataler, request ...store.Charge) []store.Result {
	t.Helper()
	wanted, what, admitted := tr.model.take(request, tr.now.Load(), false), "take", true
	for i, c := range request {
		what += fmt.Sprintf(" %+v cost %d shadow %t;", *c.Rule, c.Cost, c.Shadow)
		admitted = admitted && (c.Shadow || wanted[i].Code == store.Fits)
	}
	tr.run(t, what, wanted, func(s store.Counters) ([]store.Result, error) {
		results := make([]store.Result, len(request))
		return results, s.Take(background, request, results)
	})
	for i, c := range request {
		if admitted && wanted[i].Code == store.Fits {
			tr.open = append(tr.open, store.Settlement{Charge: c, At: wanted[i].At})
		}
	}
	return wanted
}

// takeHeld is the part of a request that a Cluster runs after a limit in another slot has denied it.
func (tr *trial) takeHeld(t fataler, part ...store.Charge) {
	t.Helper()
	request := append(slices.Clone(part), charge("elsewhere", rule(wire.FixedWindow, 0, hour), 1))
	wanted := tr.model.take(request, tr.now.Load(), false)[:len(part)]
	tr.run(t, "take, held", wanted, func(s store.Counters) ([]store.Result, error) {
		results := make([]store.Result, len(request))
		if s != tr.redis {
			return results[:len(part)], s.Take(background, request, results)
		}
		var operations []operation
		for i := range part {
			operations = append(operations, chargeOperation(request, i))
		}
		err := tr.redis.run(&call{ctx: background, queued: sinceStart()}, operations, true)
		for i, op := range operations {
			results[i] = op.result
		}
		return results[:len(part)], err
	})
}

func (tr *trial) settle(t fataler, i int, cost int64) {
	t.Helper()
	settlement := tr.open[i]
	settlement.Cost, tr.open = cost, slices.Delete(tr.open, i, i+1)
	tr.model.settle(settlement, tr.now.Load())
	tr.run(t, "settle", nil, func(s store.Counters) ([]store.Result, error) {
		return nil, s.Settle(background, []store.Settlement{settlement})
	})
}

func (tr *trial) peek(t fataler, c store.Charge) {
	t.Helper()
	wanted := tr.model.take([]store.Charge{{Counter: c.Counter, Rule: c.Rule}}, tr.now.Load(), true)
	tr.run(t, fmt.Sprintf("peek %+v", *c.Rule), wanted, func(s store.Counters) ([]store.Result, error) {
		result, err := s.Peek(background, c.Counter, c.Rule)
		return []store.Result{result}, err
	})
}

// figure is mostly small, so that limits are reached, and otherwise anything up to most.
func figure(t *rapid.T, label string, least, most int64) int64 {
	small := rapid.Int64Range(least, min(most, 6))
	return rapid.OneOf(small, small, small, rapid.Int64Range(least, most), rapid.Int64Range(max(least, most-1000), most)).Draw(t, label)
}

func span(t *rapid.T, label string, most time.Duration) time.Duration {
	return time.Millisecond * time.Duration(rapid.OneOf(
		rapid.SampledFrom([]int64{1, 7, 1000, 60_000}), rapid.Int64Range(1, most.Milliseconds()), rapid.Just(most.Milliseconds()),
	).Draw(t, label))
}

func sometimes(t *rapid.T, label string, oneIn int) bool {
	return rapid.Uint64().Draw(t, label)*0x9e3779b97f4a7c15>>32%uint64(oneIn) == 1
}

// drawLimit returns the parts of a rule that name a counter, and so never change.
func drawLimit(t *rapid.T) store.Rule {
	r := store.Rule{Algorithm: rapid.SampledFrom(append(slices.Clone(algorithms), wire.LeakyBucket)).Draw(t, "algorithm")}
	if r.Algorithm == wire.FixedWindow && rapid.Bool().Draw(t, "calendar") {
		r.Period = rapid.SampledFrom([]wire.Period{wire.Minute, wire.Hour, wire.Day, wire.Week, wire.Month, wire.Year}).Draw(t, "period")
		r.Location = zone(t, rapid.SampledFrom([]string{
			"UTC", "Europe/Berlin", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu",
		}).Draw(t, "zone"))
	} else if r.Algorithm != wire.Concurrency {
		r.Window = span(t, "window", wire.MaxWindow)
	}
	if r.Algorithm != wire.Concurrency && rapid.Bool().Draw(t, "refunds") {
		r.PendingSpan = span(t, "pendingSpan", time.Hour)
	}
	return r
}

func zone(t fataler, name string) *time.Location {
	location, err := time.LoadLocation(name)
	check(t, err)
	return location
}

func drawRule(t *rapid.T, r store.Rule) *store.Rule {
	most := int64(wire.MaxAmount)
	switch r.Algorithm {
	case wire.TokenBucket:
		r.Burst = figure(t, "burst", 1, most)
	case wire.LeakyBucket:
		most = min(most, r.Window.Milliseconds()*1e3, 1e6) * 1e6 // a longer queue saturates, and the model does not
		r.MaxDelay, r.QueueSize = span(t, "maxDelay", wire.MaxDelay)-time.Millisecond, figure(t, "queueSize", 0, 1000)
	case wire.SlidingWindowLog, wire.Concurrency:
		most = wire.MaxLogLimit
	}
	if !sometimes(t, "blocked", 20) {
		r.Limit = figure(t, "limit", 1, most)
	}
	if sometimes(t, "ban", 3) {
		r.Ban = &wire.Ban{
			AfterDenials: rapid.Int64Range(1, 3).Draw(t, "afterDenials"),
			WithinMs:     span(t, "within", wire.MaxWindow).Milliseconds(), DurationMs: span(t, "duration", time.Hour).Milliseconds(),
		}
	}
	return &r
}

// timeline draws the steps of a trial.
type timeline struct {
	trial
	limits []store.Rule
	rules  []*store.Rule
	// edges are waits that the last answers named. The clock likes to land on them and just short.
	edges   []time.Duration
	highest int64
	// simple makes most requests the kind for which the script has shortcuts.
	simple bool
}

func (tl *timeline) drawCharge(t *rapid.T, i int) store.Charge {
	r := tl.rules[i]
	c := charge(fmt.Sprint(i), r, figure(t, "cost", 0, max(r.Limit, r.Burst)+1))
	c.Shadow, c.LeaseTTL = sometimes(t, "shadow", 6), span(t, "lease", time.Hour)
	return c
}

func (tl *timeline) request(t *rapid.T) {
	var request []store.Charge
	noDelay := sometimes(t, "noDelay", 6)
	for _, i := range rapid.SliceOfNDistinct(rapid.IntRange(0, len(tl.rules)-1), 1, len(tl.rules), rapid.ID).Draw(t, "limits") {
		c := tl.drawCharge(t, i)
		c.NoDelay = noDelay
		request = append(request, c)
	}
	if tl.simple && !sometimes(t, "another kind", 6) {
		for i := range request {
			request[i].Cost = figure(t, "small cost", 1, max(request[i].Rule.Capacity()/8, 1))
		}
		if sometimes(t, "ends its batch", 3) {
			defer tl.flush(t)
		}
	}
	if sometimes(t, "held", 8) {
		tl.takeHeld(t, request...)
		return
	}
	tl.edges = tl.edges[:0]
	for i, result := range tl.take(t, request...) {
		tl.edges = append(tl.edges, result.RetryAfter, result.Reset, request[i].Rule.Window, request[i].LeaseTTL, request[i].Rule.PendingSpan)
	}
}

func (tl *timeline) moveClock(t *rapid.T) {
	tl.flush(t)
	edge := min(rapid.SampledFrom(append(tl.edges, time.Millisecond)).Draw(t, "edge"), wire.MaxWindow).Microseconds()
	wait := rapid.OneOf(rapid.Int64Range(edge-1, edge+1), rapid.Int64Range(0, edge), rapid.Int64Range(0, edge/2)).Draw(t, "wait")
	if sometimes(t, "backwards", 8) {
		wait = -wait
	}
	// Further back, stores differ from the model in what they have already let expire.
	now := max(tl.now.Load()+wait, tl.highest-900_000)
	tl.highest = max(tl.highest, now)
	tl.set(t, time.UnixMicro(now))
}

func (tl *timeline) step(t *rapid.T) {
	i := rapid.IntRange(0, len(tl.rules)-1).Draw(t, "limit")
	switch action := rapid.Uint64().Draw(t, "action") * 0x9e3779b97f4a7c15 >> 32 % 24; {
	case action < 10:
		tl.request(t)
	case action < 15:
		tl.moveClock(t)
	case action < 18 && len(tl.open) > 0:
		back := rapid.IntRange(1, len(tl.open)).Draw(t, "settled")
		cost := figure(t, "final cost", 0, wire.MaxAmount)
		if sometimes(t, "stands", 3) {
			cost = tl.open[len(tl.open)-back].Charge.Cost
		}
		tl.settle(t, len(tl.open)-back, cost)
	case action < 19 && len(tl.open) > 0:
		c := rapid.SampledFrom(tl.open).Draw(t, "renewed").Charge
		tl.model.renew(c, tl.now.Load())
		tl.run(t, "renew", nil, func(s store.Counters) ([]store.Result, error) { return nil, s.Renew(background, []store.Charge{c}) })
	case action < 21:
		tl.rules[i] = drawRule(t, tl.limits[i])
	case action < 22:
		tl.flush(t)
	case action < 23:
		tl.peek(t, charge(fmt.Sprint(i), tl.rules[i], 0))
	default:
		c := charge(fmt.Sprint(i), tl.rules[i], 0)
		delete(tl.model, c.Counter.ID)
		tl.run(t, "reset", nil, func(s store.Counters) ([]store.Result, error) { return nil, s.Reset(background, c.Counter, c.Rule) })
	}
}

func TestBothStoresAgreeWithTheModel(t *testing.T) { checkTimelines(t, false) }

func TestTheShortcutsAgreeWithTheModel(t *testing.T) { checkTimelines(t, true) }

func checkTimelines(t *testing.T, simple bool) {
	rig := newRig(t)
	rapid.Check(t, func(t *rapid.T) {
		start := epoch.Add(span(t, "start", wire.MaxWindow))
		rig.clear(t, start)
		tl := &timeline{trial: trial{rig: rig, model: model{}}, highest: start.UnixMicro(), simple: simple}
		queues := sometimes(t, "only queues", 6) // they affect each other, which no other limits do
		for i := range rapid.IntRange(1, 4).Draw(t, "limits") {
			limit := drawLimit(t)
			if simple && limit.Period == "" && !sometimes(t, "no shortcut", 6) {
				limit = store.Rule{Algorithm: rapid.SampledFrom(withShortcut).Draw(t, "algorithm"), Window: span(t, "window", wire.MaxWindow)}
			} else if queues && !simple {
				limit = store.Rule{Algorithm: wire.LeakyBucket, Window: span(t, "window", time.Second)}
			}
			if simple {
				limit.PendingSpan = 0
			}
			tl.limits = append(tl.limits, limit)
			tl.rules = append(tl.rules, drawRule(t, tl.limits[i]))
		}
		for range 60 {
			tl.step(t)
		}
		for i, r := range tl.rules {
			tl.peek(t, charge(fmt.Sprint(i), r, 0))
		}
		tl.flush(t)
	})
}

// An error in the last digits of a product rarely changes a code, so it is looked for directly.
func TestLongMultiplicationIsExactInGoAndLua(t *testing.T) {
	server := startRedis(t)
	source := assemble(needsMemory, "counter").source.(string) + "return {muldiv(tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]))}"
	random := rand.New(rand.NewPCG(3, 4))
	operand := func() int64 { return 1 + random.Int64N(arith.Most>>random.IntN(50)) }
	for range 2000 {
		a, b, c := operand(), operand(), operand()
		quotient, remainder := new(big.Int).QuoRem(new(big.Int).Mul(big.NewInt(a), big.NewInt(b)), big.NewInt(c), new(big.Int))
		wanted := []any{quotient.Int64(), remainder.Int64()}
		if quotient.Cmp(big.NewInt(arith.Most)) >= 0 {
			wanted = []any{arith.Most, 0}
		}
		q, r := arith.MulDiv(a, b, c)
		want(t, fmt.Sprintf("Go: %d×%d/%d", a, b, c), []any{q, r}, wanted)
		want(t, fmt.Sprintf("Lua: %d×%d/%d", a, b, c), server.Do(t, "eval", source, 0, a, b, c), any(wanted))
	}
}

// A long log is read and written in parts, which the short timelines above never reach.
func TestLongLogsAgreeWithTheModel(t *testing.T) {
	t.Run("that never refund", func(t *testing.T) { checkLongLog(t, 0) })
	t.Run("with pending charges", func(t *testing.T) { checkLongLog(t, 20*ms) })
}

func checkLongLog(t *testing.T, pendingSpan time.Duration) {
	tr := &trial{rig: newRig(t), model: model{}}
	random, r := rand.New(rand.NewPCG(1, 2)), rule(wire.SlidingWindowLog, 300, time.Second)
	r.PendingSpan = pendingSpan
	longest := int64(0)
	for i := range 2500 {
		if random.IntN(5) > 0 {
			tr.flush(t)
			pause := random.Int64N(8000)
			if i%800 == 799 {
				pause = 700_000
			} else if i%200 == 150 {
				pause = -100_000
			}
			tr.set(t, time.UnixMicro(tr.now.Load()+pause))
		}
		if random.IntN(8) == 0 && len(tr.open) > 0 {
			tr.settle(t, max(len(tr.open)-1-random.IntN(250), 0), random.Int64N(3))
		} else {
			tr.take(t, charge("long", r, []int64{1, 1, 1, 1, 1, 1, 1, 2, 2, 290}[random.IntN(9+min(i/300, 1))]))
		}
		if i%50 == 0 {
			longest = max(longest, tr.server.Client.StrLen(background, keyOf(tr.redis, counter("long"))).Val())
		}
	}
	tr.flush(t)
	if entries := longest / 14; entries < 200 || entries > 2*r.Limit+10 {
		t.Errorf("the stored log grew to %d entries, want a long one within twice the limit", entries)
	}
}

func keyOf(s *Store, c store.Counter) string {
	return string(s.keyspace.appendCounter(nil, tagOf(c.Spread), c.ID))
}
