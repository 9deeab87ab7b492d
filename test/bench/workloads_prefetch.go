package main

import (
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

const prefetching = "Headgate, prefetch"

// busyKeys keeps each key far from its limit, near which slices shrink.
var busyKeys = generous.with(func(s *setup) { s.keys, s.limit = 100, 1_000_000 })

// withAndWithoutPrefetch runs alone, since a slice that waited for its next turn would be given back.
func (o *options) withAndWithoutPrefetch(w workload, set setup) workload {
	w.about += " Each contender has its load in one piece."
	w.alone, w.columns = true, speedColumns
	w.entries = []entry{
		{o.headgateAs(prefetching), set.with(func(s *setup) { s.prefetch = true })},
		{o.headgateAs("Headgate, no prefetch"), set},
	}
	return w
}

func (o *options) prefetchWorkload() workload {
	return o.withAndWithoutPrefetch(workload{
		name: "prefetch", title: "Prefetch, 100 busy keys",
		about: "RLS and TokenBucket, 128 requests in flight on 2 connections, all admitted.",
		trial: speed(busy), targets: []target{{metric: redisCPU, of: prefetching, atMost: 0.5}},
	}, busyKeys)
}

func (o *options) farRedisWorkload() workload {
	const away = 2 * time.Millisecond
	return o.withAndWithoutPrefetch(workload{
		name: "prefetch-far", title: "Prefetch, with Redis 2 ms away",
		about: "RLS and TokenBucket, 10 keys, 8 requests in flight, all admitted. Each reply of Redis is held back for at least 2 ms, " +
			"so a decision that took less waited for none.",
		trial: speed(pressure{connections: 2, streams: 4}), targets: []target{{metric: p50, of: prefetching, atMost: away.Seconds() * 1e3}},
	}, busyKeys.with(func(s *setup) { s.keys, s.away = 10, away })) // so few keys are busy even while each request waits
}

func (o *options) prefetchRaceWorkload() workload {
	// Over a day, a bucket of this size would refill during the race.
	set := generous.with(func(s *setup) { s.limit, s.window, s.prefetch = prefetchRaceLimit, 30*day, true })
	w := workload{
		name: "prefetch-race", title: "Accuracy: three prefetching replicas race for one key",
		about: numbers.Sprintf("%d requests against a limit of %d in 30 days, 126 in flight. Each one admitted beyond it is a wrong answer.",
			prefetchRaceRequests, prefetchRaceLimit),
		entries: o.headgateEntries(set, wire.TokenBucket, wire.FixedWindow),
		trial:   race(prefetchRaceRequests), alone: true, columns: []*metric{admitted, overAdmitted, wrongAnswers},
	}
	for _, e := range w.entries {
		w.targets = append(w.targets, target{metric: admitted, of: e.name, atLeast: 0.99 * prefetchRaceLimit})
	}
	return w
}
