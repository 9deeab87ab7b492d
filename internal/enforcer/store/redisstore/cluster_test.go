package redisstore

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func chargeIn(tag int, key string, r *store.Rule) store.Charge {
	c := charge(key, r, 1)
	c.Counter.Spread = uint16(tag)
	return c
}

func TestTagsDivideEvenlyAmongPrimaries(t *testing.T) {
	for primaries := 2; primaries <= len(tags); primaries++ {
		shares := make([]int, primaries)
		for _, tag := range tags {
			shares[slotOf(tag)*primaries/16384]++
		}
		for _, share := range shares {
			if share < len(tags)/primaries || share > (len(tags)+primaries-1)/primaries {
				t.Errorf("%d primaries get %v tags", primaries, shares)
			}
		}
	}
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartRedisCluster(t, 3)
	nodes := cluster.Primaries
	s := connect(t, Options{Topology: Cluster, Addresses: []string{testenv.FreeAddr(t), nodes[0].Addr}})

	t.Run("one policy spreads over all primaries and stays exact", func(t *testing.T) {
		perUser, overall := rule(wire.FixedWindow, 2, hour), rule(wire.TokenBucket, 1000, day)
		got := race(30, 300, func(i int) string {
			return outcome(s, charge(fmt.Sprintf("a{%d}", i/3), perUser, 1), charge("{}", overall, 1))
		})
		want(t, "outcomes", got, map[string]int{"admitted": 200, "denied": 100})
		want(t, "left overall", take(t, s, charge("{}", overall, 0))[0].Remaining, 800)
		for _, node := range nodes {
			want(t, "the node has its share", node.Client.DBSize(background).Val() > 15, true)
		}
	})
	t.Run("batches survive", func(t *testing.T) {
		limit, before := rule(wire.FixedWindow, 1, hour), callsOf(t, nodes[0], "mget")
		var steps []func()
		for i := range 50 {
			steps = append(steps, func() { outcome(s, chargeIn(0, fmt.Sprint("batched", i), limit)) })
		}
		together(s.lanes[0], steps...)
		want(t, "reads", callsOf(t, nodes[0], "mget")-before, 1)
	})
	for _, algorithm := range counting {
		t.Run("a denied request is refunded across slots/"+string(algorithm), func(t *testing.T) {
			wantSharedBudgetKept(t, s, algorithm, true)
		})
		t.Run("racing across slots admits nothing extra/"+string(algorithm), func(t *testing.T) {
			perUser, overall := rule(algorithm, 5, day), rule(algorithm, 40, day)
			got := race(50, 500, func(i int) string {
				return outcome(s, charge(fmt.Sprint(t.Name(), i%20), perUser, 1), charge(t.Name(), overall, 1))
			})
			want(t, "outcomes", got, map[string]int{"admitted": 40, "denied": 460})
		})
	}
	t.Run("a slot that is half moved stays exact", func(t *testing.T) { testHalfMovedSlot(t, s, cluster) })
	t.Run("slots that move under load stay exact", func(t *testing.T) { testMovesUnderLoad(t, s, cluster) })
	t.Run("a lost primary leaves the others exact, and its replica takes over", func(t *testing.T) {
		cluster.AddReplica(t, nodes[2])
		nodes[2].Stop(os.Kill)
		awaitHealth(t, s, wire.StoreDown, unhurried)
		limit := rule(wire.FixedWindow, 2, hour)
		request := []store.Charge{chargeIn(0, "kept", limit), chargeIn(len(tags)-1, "lost", rule(wire.FixedWindow, 100, hour))}
		var codes []store.Code
		for range 3 {
			codes = append(codes, take(t, s, request...)[0].Code)
		}
		want(t, "codes on a live shard", codes, []store.Code{fits, fits, exceeded})
		awaitHealth(t, s, wire.StoreOK, unhurried)
		want(t, "on the promoted replica", outcome(s, chargeIn(len(tags)-1, "new", limit)), "admitted")
	})
}

func TestAFrozenShardCostsOneTimeoutAndLeavesTheOthersExact(t *testing.T) {
	t.Parallel()
	const timeout = 2 * brisk
	cluster := testenv.StartRedisCluster(t, 2, "--cluster-node-timeout", "60000")
	s, limit := connect(t, Options{Topology: Cluster, Addresses: cluster.Addrs(), Timeout: timeout}), rule(wire.FixedWindow, 2, hour)
	var request []store.Charge
	for _, tag := range []int{6, 7, 8, 0} {
		request = append(request, chargeIn(tag, fmt.Sprint(tag), limit))
	}
	want(t, "before", outcome(s, request...), "admitted")
	freeze(t, cluster.Primaries[1])
	began := time.Now()
	first, second := take(t, s, request...), take(t, s, request...)
	if took := time.Since(began); took >= 2*timeout {
		t.Errorf("two requests took %s", took)
	}
	want(t, "codes", []store.Code{first[0].Code, first[3].Code, second[3].Code}, []store.Code{store.Unknown, fits, exceeded})
}

func TestASlotWithoutAnOwnerIsAnOutageOfThatSlot(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartRedisCluster(t, 2)
	s, limit := connect(t, Options{Topology: Cluster, Addresses: cluster.Addrs()}), rule(wire.FixedWindow, 1, hour)
	giveSlot := func(to *testenv.Redis) {
		cluster.Primaries[0].Do(t, "cluster", "setslot", slotOf(tags[2]), "node", to.Do(t, "cluster", "myid"))
	}
	giveSlot(cluster.Primaries[1]) // which is not told
	awaitHealth(t, s, wire.StoreDown, unhurried)
	want(t, "outcomes", []string{outcome(s, chargeIn(2, "a", limit)), outcome(s, chargeIn(3, "b", limit))}, []string{"unknown", "admitted"})
	giveSlot(cluster.Primaries[0])
	awaitHealth(t, s, wire.StoreOK, unhurried)
}

// Half of the keys are on each node, and the third kind do not exist yet.
func testHalfMovedSlot(t *testing.T, s *Store, cluster *testenv.RedisCluster) {
	const tag = 1
	var rules []*store.Rule
	for _, algorithm := range counting {
		rules = append(rules, with(rule(algorithm, 4, day), func(r *store.Rule) {
			r.Ban = &wire.Ban{AfterDenials: 2, WithinMs: 60_000, DurationMs: 60_000}
		}))
	}
	budget := rule(wire.FixedWindow, 1000, hour)
	request := func(i int) string {
		return outcome(s, chargeIn(tag, fmt.Sprint("moving", i%30), rules[i%30%5]), chargeIn(tag, "moving budget", budget))
	}
	want(t, "before the move", race(5, 20, request), map[string]int{"admitted": 20})
	from := cluster.Primaries[0]
	move := cluster.BeginMove(t, slotOf(tags[tag]), from, cluster.Primaries[1])
	move.MoveKeys(t, int(from.Do(t, "cluster", "countkeysinslot", slotOf(tags[tag])).(int64))/2)
	want(t, "during the move", race(20, 180, request), map[string]int{"admitted": 100, "denied": 80})

	var tallies []store.Tally
	for i := range 60 {
		tallies = append(tallies, tallyOf(fmt.Sprint("policy", i), "one", 1, 1, epoch))
	}
	for _, totals := range s.AddTotals(background, tallies) {
		want(t, "totals were stored", totals != nil && totals.Allowed == 1, true)
	}
	move.Finish(t)
	want(t, "after the move", race(5, 30, request), map[string]int{"denied": 30})
	want(t, "left of the budget", take(t, s, chargeIn(tag, "moving budget", budget))[0].Remaining, 1000-121)
}

func testMovesUnderLoad(t *testing.T, s *Store, cluster *testenv.RedisCluster) {
	const tag = 2
	limit := with(rule(wire.TokenBucket, 10, 100*day), func(r *store.Rule) { r.Refundable = true })
	var got map[string]int
	var load sync.WaitGroup
	load.Go(func() {
		// Each request for a slot that nobody owns waits for a second or more, so the first ends the load.
		var stuck atomic.Bool
		got = race(20, 3000, func(i int) string {
			if stuck.Load() {
				return "not sent"
			}
			word := outcome(s, chargeIn(tag, fmt.Sprint("load", i/15), limit))
			if word != "admitted" && word != "denied" {
				stuck.Store(true)
			}
			return word
		})
	})
	for i := range 4 {
		move := cluster.BeginMove(t, slotOf(tags[tag]), cluster.Primaries[i%2], cluster.Primaries[1-i%2])
		for move.MoveKeys(t, 2) > 0 {
		}
		move.Finish(t)
	}
	load.Wait()
	want(t, "outcomes", got, map[string]int{"admitted": 2000, "denied": 1000})
}
