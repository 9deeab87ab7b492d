package redisstore

import (
	"fmt"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestTheTagsOfOnePrimaryTravelTogether(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	cluster := testenv.StartRedisCluster(t, 2)
	forwarder := cluster.BehindForwarders(t)[0]
	s, limit := connect(t, Options{Topology: Cluster, Addresses: []string{forwarder.Addr}, Timeout: timeout}), rule(wire.FixedWindow, 100, day)
	// round sends a charge for each tag of the first primary in one batch of its first lane, once that carries them all.
	round := func(fault func()) (results [6]store.Result) {
		testenv.Eventually(t, unhurried, func() error {
			for _, l := range s.lanes[:len(results)] {
				if l.carrier(&call{}) != s.lanes[0] {
					return fmt.Errorf("lane %d keeps to itself", l.tag)
				}
			}
			return nil
		})
		fault()
		var steps []func()
		for tag := range results {
			steps = append(steps, func() { results[tag] = take(t, s, chargeIn(tag, fmt.Sprint("key", tag), limit))[0] })
		}
		together(s.lanes[0], steps...)
		return results
	}
	expect := func(what string, results [6]store.Result, remaining int64) {
		t.Helper()
		for _, result := range results {
			want(t, what, fmt.Sprint(result.Code, result.Remaining), fmt.Sprint(store.Fits, remaining))
		}
	}
	marker := keyOf(s, chargeIn(3, "key3", limit).Counter)
	expect("the first round", round(func() {}), 99)
	expect("without the script", round(func() { cluster.Primaries[0].Do(t, "script", "flush") }), 98)

	// One reply that is late or lost is that of all six, so they have shared a round trip.
	for _, result := range round(func() { forwarder.DelayReply(marker, 2*timeout) }) {
		want(t, "after a late reply", fmt.Sprint(result.Code, result.Sent != nil && result.Sent().Charged), fmt.Sprint(store.Unknown, true))
	}
	for _, result := range round(func() { forwarder.DropReply(marker) }) {
		want(t, "after a lost reply", fmt.Sprint(result.Code, result.Lost), fmt.Sprint(store.Unknown, true))
	}
	expect("each was charged once", round(func() {}), 95)

	expect("on a full Redis", round(func() { cluster.Primaries[0].Do(t, "config", "set", "maxmemory", "1") }), 94)
	awaitHealth(t, s, wire.StoreFull, unhurried)
	cluster.Primaries[0].Do(t, "config", "set", "maxmemory", "0")
	testenv.Eventually(t, unhurried, func() error {
		for tag := range 6 { // so that no lane is idle enough to be probed
			outcome(s, chargeIn(tag, fmt.Sprint("busy", tag), rule(wire.FixedWindow, wire.MaxAmount, day)))
		}
		if health := s.Health(); health.State != wire.StoreOK {
			return fmt.Errorf("under traffic, health stays %+v", health)
		}
		return nil
	})

	expect("with one slot gone to another primary", round(func() {
		cluster.BeginMove(t, slotOf(tags[3]), cluster.Primaries[0], cluster.Primaries[1]).Finish(t)
	}), 93)
}
