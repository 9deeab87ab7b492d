package main

import (
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

// workload is one table of the report.
type workload struct {
	name, title, about string
	entries            []entry
	trial              func(*trial) measurement
	columns            []*metric
	targets            []target
	charted            bool
	// alone gives each contender its load in one piece, while no other runs.
	alone bool
	// unlimited names the contender whose times are taken from the others', which leaves what they add.
	unlimited string
}

// entry is one row of a table.
type entry struct {
	contender
	setup
}

var (
	busy = pressure{connections: 2, streams: 64}
	// saturating is what a Cluster sees near its ceiling, where batches grow.
	saturating = pressure{connections: 2, streams: 512}

	speedColumns = []*metric{throughput, p50, p99, serverCPU, redisCPU, ownCPU, idle, stolen, peakRSS, redisCalls, wrongAnswers}
	// counting is the algorithms that admit a burst at once.
	counting = []wire.Algorithm{wire.TokenBucket, wire.FixedWindow, wire.SlidingWindowCounter, wire.SlidingWindowLog}
)

func (o *options) allWorkloads() []workload {
	return []workload{
		o.withPrevious(o.threeLimitsWorkload()), o.withPrevious(o.rlsWorkload()), o.withPrevious(o.abuseWorkload()), o.withPrevious(o.singleWorkload()),
		o.withPrevious(o.proxyWorkload()), o.gatewayWorkload(), o.sidecarWorkload(), o.gcWorkload(),
		o.prefetchWorkload(), o.farRedisWorkload(), o.prefetchRaceWorkload(),
		o.policiesWorkload(), o.keysWorkload(), o.clusterWorkload("cluster", busy), o.clusterWorkload("cluster-peak", saturating),
		o.raceWorkload(), o.hammerWorkload(),
	}
}

// withPrevious runs a workload's first entry with the other build too, if one is given.
func (o *options) withPrevious(w workload) workload {
	if first := w.entries[0]; o.previous != "" {
		previous := o.enforcerAs(first.name+", previous build", &o.previous)
		w.entries = slices.Insert(w.entries, 1, entry{previous, first.setup})
		w.targets = append(w.targets,
			target{metric: throughput, of: first.name, over: previous.name, atLeast: 0.9},
			target{metric: serverCPU, of: first.name, over: previous.name, atMost: 1.1})
	}
	return w
}

func entriesOf(set setup, contenders ...contender) (entries []entry) {
	for _, c := range contenders {
		entries = append(entries, entry{c, set})
	}
	return entries
}

func headgateName(algorithm wire.Algorithm) string { return "Headgate, " + string(algorithm) }

func (o *options) headgateEntries(set setup, algorithms ...wire.Algorithm) (entries []entry) {
	for _, set.algorithm = range algorithms {
		entries = append(entries, entry{o.headgateAs(headgateName(set.algorithm)), set})
	}
	return entries
}

const aboutThreeLimits = "Each user has a burst limit of 100 a second and a daily quota, and all share one limit for each second. " +
	"Headgate counts the quota in a fixed window and the others in token buckets. The peers get three descriptors, and count in fixed windows."

func (o *options) threeLimitsWorkload() workload {
	headgate := o.headgateAs("Headgate")
	return workload{
		name: "three-limits", title: "Three limits over RLS, 10,000 keys", charted: true,
		about:   "128 requests in flight on 2 connections, all admitted. " + aboutThreeLimits,
		entries: entriesOf(threeLimits, slices.Concat([]contender{headgate}, o.rlsPeers(), []contender{tunedGRPC})...),
		trial:   speed(busy), columns: speedColumns,
		targets: []target{
			{metric: throughput, of: headgate.name, over: envoyTuned, atLeast: 3},
			{metric: redisCPU, of: headgate.name, over: envoyTuned, atMost: 0.5},
		},
	}
}

func (o *options) rlsWorkload() workload {
	// RLS cannot wait, so a LeakyBucket admits only keys that come back after their turn.
	brisk := generous.with(func(s *setup) { s.limit, s.window = 1000, time.Second })
	w := workload{
		name: "rls", title: "One limit over RLS, 10,000 keys",
		about: "128 requests in flight on 2 connections, all admitted. The peers count in fixed windows. " +
			"Concurrency is absent, as RLS never sees a response.",
		entries: slices.Concat(
			o.headgateEntries(generous, counting...), o.headgateEntries(brisk, wire.LeakyBucket),
			entriesOf(generous, o.rlsPeers()...), entriesOf(generous, stockGRPC, tunedGRPC)),
		trial: speed(busy), columns: slices.Insert(slices.Clone(speedColumns), len(speedColumns)-1, redisBytes),
	}
	for _, algorithm := range counting {
		name := headgateName(algorithm)
		if algorithm == wire.TokenBucket || algorithm == wire.FixedWindow {
			w.targets = append(w.targets,
				target{metric: throughput, of: name, over: envoyTuned, atLeast: 2.5},
				target{metric: redisCPU, of: name, over: envoyTuned, atMost: 0.4})
		} else {
			w.targets = append(w.targets, target{metric: throughput, of: name, over: envoyTuned, atLeast: 1.5})
		}
		if algorithm != wire.SlidingWindowLog {
			w.targets = append(w.targets, target{metric: redisBytes, of: name, atMost: 150})
		}
	}
	return w
}

func (o *options) abuseWorkload() workload {
	set := generous.with(func(s *setup) { s.limit, s.keys = 100, 1 })
	w := workload{
		name: "abuse", title: "One abusive key",
		about: "128 requests in flight on 2 connections, for a key that has spent its 100 a day. " +
			"Wrong answers include those admitted beyond the 100 during the warm-up.",
		entries: slices.Concat(o.headgateEntries(set, counting[:2]...), entriesOf(set, o.rlsPeers()...), entriesOf(set, tunedGRPC)),
		trial:   speed(busy), columns: speedColumns,
	}
	for _, algorithm := range counting[:2] {
		w.targets = append(w.targets,
			target{metric: throughput, of: headgateName(algorithm), over: envoyTuned, atLeast: 1.5},
			target{metric: redisCalls, of: headgateName(algorithm), atMost: 100})
	}
	return w
}

func (o *options) singleWorkload() workload {
	set, name := generous.with(func(s *setup) { s.keys = 1000 }), headgateName(wire.TokenBucket)
	return workload{
		name: "single", title: "One request at a time",
		about:   "RLS, 1,000 keys, one connection with one request in flight.",
		entries: slices.Concat(o.headgateEntries(set, wire.TokenBucket), entriesOf(set, o.rlsPeers()...), entriesOf(set, stockGRPC)),
		trial:   speed(pressure{connections: 1, streams: 1}), columns: speedColumns,
		// The peer's tuning trades latency for throughput, so its defaults are the harder test.
		targets: []target{
			{metric: p50, of: name, over: envoyDefaults, atMost: 1},
			{metric: p50, of: name, over: envoyTuned, atMost: 1},
			{metric: p99, of: name, atMost: 1},
		},
	}
}

func (o *options) proxyWorkload() workload {
	set, name := generous.with(func(s *setup) { s.door = doorProxy }), headgateName(wire.TokenBucket)
	return workload{
		name: "proxy", title: "Proxy, 10,000 keys", charted: true,
		about: "128 HTTP/1.1 connections, keyed by a header, all admitted. Both limiters use a token bucket. " +
			"The generator's CPU includes the upstream's.",
		entries: slices.Concat(o.headgateEntries(set, wire.TokenBucket), entriesOf(set, o.proxyPeers()...), entriesOf(set, bareProxy, tunedBareProxy)),
		trial:   speed(pressure{connections: 128}), columns: speedColumns,
		targets: []target{
			{metric: throughput, of: name, over: bareProxy.name, atLeast: 0.9},
			{metric: throughput, of: name, over: traefikDefaults, atLeast: 1.5},
		},
	}
}

func (o *options) gcWorkload() workload {
	tuned, stock := o.headgateAs("Headgate"), o.enforcerAs("Headgate, GOGC=100", &o.headgate, "GOGC=100")
	return workload{
		name: "gc", title: "The garbage collector",
		about:   "RLS, TokenBucket, 10,000 keys. The enforcer lets its heap grow to 64 MiB between collections, unless GOGC is set.",
		entries: entriesOf(generous, tuned, stock), trial: speed(busy), columns: speedColumns,
		targets: []target{{metric: serverCPU, of: tuned.name, over: stock.name, atMost: 0.95}},
	}
}

// scaling compares Headgate with itself at two sizes.
func scaling(name, title, about string, small, large entry) workload {
	return workload{
		name: name, title: title, about: about, entries: []entry{small, large}, trial: speed(busy),
		columns: []*metric{throughput, p50, p99, serverCPU, redisCPU, totalCPU, peakRSS, redisBytes, wrongAnswers},
		targets: []target{
			{metric: serverCPU, of: large.name, over: small.name, atMost: 1.2},
			{metric: totalCPU, of: large.name, over: small.name, atMost: 1.2},
			{metric: peakRSS, of: large.name, atMost: 128},
		},
	}
}

func (o *options) policiesWorkload() workload {
	sized := func(policies int) entry {
		return entry{o.headgateAs(numbers.Sprintf("Headgate, %d policies", policies)), generous.with(func(s *setup) { s.policies = policies })}
	}
	return scaling("policies", "Many policies",
		"RLS and TokenBucket. The 10,000 keys are spread over all policies, each with its own target.", sized(10), sized(1000))
}

func (o *options) keysWorkload() workload {
	sized := func(keys int) entry {
		// A month's window keeps the first counters alive until the last are made.
		return entry{o.headgateAs(numbers.Sprintf("Headgate, %d keys", keys)), generous.with(func(s *setup) { s.keys, s.window = keys, 30*day })}
	}
	w := scaling("keys", "Many keys",
		"RLS and TokenBucket. Every key has its counter before the measurement starts.", sized(usualKeys), sized(o.manyKeys))
	w.targets = append(w.targets, target{metric: redisBytes, of: w.entries[1].name, atMost: 150})
	return w
}

func (o *options) clusterWorkload(name string, p pressure) workload {
	one, three := o.headgateAs("Headgate, one Redis"), o.headgateAs("Headgate, three primaries")
	return workload{
		name: name, title: numbers.Sprintf("Redis Cluster, %d requests in flight", p.connections*p.streams),
		about: "RLS, TokenBucket, 10,000 keys. Each shard's CPU is divided by the decisions of all shards, " +
			"so the busiest one sets the ceiling.",
		entries: []entry{
			{one, generous},
			{three, generous.with(func(s *setup) { s.cluster = true })},
		},
		trial:   speed(p),
		columns: slices.Concat([]*metric{throughput, serverCPU, redisCPU}, shardCPU[:], []*metric{busiestShardCPU, redisCalls, wrongAnswers}),
		targets: []target{{metric: throughput, of: three.name, over: one.name, atLeast: 0.9}},
	}
}

func (o *options) raceWorkload() workload {
	set := generous.with(func(s *setup) { s.limit = raceLimit })
	return workload{
		name: "race", title: "Accuracy: three replicas race for one key",
		about:   numbers.Sprintf("%d requests against a limit of %d a day, 126 in flight.", raceRequests, raceLimit),
		entries: slices.Concat(o.headgateEntries(set, counting...), entriesOf(set, o.accuracyPeers()...)),
		trial:   race(raceRequests), alone: true, columns: []*metric{admitted, overAdmitted, wrongAnswers},
	}
}

func (o *options) hammerWorkload() workload {
	set := generous.with(func(s *setup) { s.limit, s.shared = userLimit, sharedLimit })
	return workload{
		name: "hammer", title: "Accuracy: one denied user hammers a shared budget",
		about: numbers.Sprintf("Three replicas; %d a day for each user and %d for all. One user sends %d requests, then %d others send %d each, which all fit.",
			userLimit, sharedLimit, hammerRequests, otherUsers, userLimit),
		entries: slices.Concat(o.headgateEntries(set, counting...), entriesOf(set, o.accuracyPeers()...)),
		trial:   hammer, alone: true, columns: []*metric{othersAdmitted, othersOver, abuserAdmitted, abuserOver, wrongAnswers},
	}
}
