package main

import (
	"runtime"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
	"github.com/headgate-dev/headgate/test/bench/internal/load"
)

const (
	leastFill  = 1000
	warmUpTime = 300 * time.Millisecond
	// leadInTime comes before each turn. In it a contender reopens what it closed while it was idle,
	// and the one before it comes to rest.
	leadInTime = 20 * time.Millisecond
	// reportInterval is how often a manager reads an enforcer's usage.
	reportInterval = 5 * time.Second
)

// speedTrial measures one replica under a steady load, in which every request should be admitted, or,
// if there is only one key, denied.
type speedTrial struct {
	*rig
	server *server
	turns  []*load.Result
	used   usage
	// These count all requests, measured or not.
	answers, allowed, failed int
	// next is the number of the next request.
	next        int
	untilReport time.Duration
}

func speed(p pressure) func(*trial) measurement {
	return func(t *trial) measurement {
		r := t.startRig(1, p)
		s := &speedTrial{rig: r, server: r.servers[0]}
		// The first pass creates every counter, or spends the only one.
		s.count(r.sendAll(max(t.entry.keys, leastFill), 0, t.entry.keys))
		s.press(min(warmUpTime, t.options.duration))
		return s
	}
}

func (s *speedTrial) count(result *load.Result) *load.Result {
	s.answers += result.Answers()
	s.allowed += result.Allowed
	s.failed += result.Failed
	s.next = result.Next
	return result
}

// press goes on round the keys from where the last load stopped.
func (s *speedTrial) press(duration time.Duration) *load.Result {
	return s.count(s.sendFor(duration, s.next))
}

func (s *speedTrial) turn(duration time.Duration) {
	s.press(leadInTime)
	before := read(s.scope, s.server, s.shards)
	reported := s.server.readReports(s.untilReport, duration)
	s.untilReport = (s.untilReport + reportInterval - duration%reportInterval) % reportInterval
	s.turns = append(s.turns, s.press(duration))
	s.check(<-reported)
	s.used.add(before, read(s.scope, s.server, s.shards))
}

func (s *speedTrial) finish() sample {
	e := s.entry
	measured := speedSample(load.Sum(s.turns...), s.used)
	if s.server.Process != nil {
		measured[peakRSS] = peakRSSOf(s.scope, s.server.Pid) / (1 << 20)
	}
	wrong := s.answers - s.allowed
	if e.keys == 1 && e.kind != kindBaseline {
		wrong = s.failed + max(s.allowed-e.limit, e.limit-s.allowed)
	}
	measured[wrongAnswers] = s.wrong(wrong)
	s.awaitWrites(e.keys)

	if s.options.profile && s.round == 0 && s.server.enforcer != nil {
		s.profile()
	}
	// A LeakyBucket's counter is gone as soon as its turn has passed.
	if len(s.shards) > 0 && e.algorithm != wire.LeakyBucket {
		measured[redisBytes] = drain(s.scope, s.shards) / float64(e.keys)
	}
	return measured
}

func speedSample(result *load.Result, used usage) sample {
	decisions, seconds := float64(result.Answers()), result.Elapsed.Seconds()
	perDecision := func(cpu float64) float64 { return cpu * 1e6 / decisions }
	ofAllCores := func(cpu float64) float64 { return 100 * cpu / seconds / float64(runtime.NumCPU()) }
	measured := sample{
		throughput: decisions / seconds,
		p50:        result.Latency(0.5).Seconds() * 1e3,
		p99:        result.Latency(0.99).Seconds() * 1e3,
		serverCPU:  perDecision(used.serverCPU),
		frontCPU:   perDecision(used.frontCPU),
		ownCPU:     perDecision(used.ownCPU),
		idle:       ofAllCores(used.idle),
		stolen:     ofAllCores(used.stolen),
	}
	for i, spent := range used.shardCPU {
		cpu := perDecision(spent)
		measured[shardCPU[i]] = cpu
		measured[redisCPU] += cpu
		measured[busiestShardCPU] = max(measured[busiestShardCPU], cpu)
	}
	if len(used.shardCPU) > 0 {
		measured[redisCalls] = used.redisCalls / seconds
	}
	measured[totalCPU] = measured[serverCPU] + measured[redisCPU]
	return measured
}
