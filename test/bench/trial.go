package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
	"github.com/headgate-dev/headgate/test/bench/internal/load"
)

const (
	// No load is larger or longer than this, whatever else ends it.
	maxRequests = 20_000_000
	maxLoadTime = 3 * time.Minute

	warmUpTime  = 500 * time.Millisecond
	profileTime = 5 * time.Second
)

// trial is one measurement of one contender.
type trial struct {
	*scope
	options  *options
	workload string
	entry    entry
	round    int
}

// pressure is how many requests are in flight.
type pressure struct{ connections, streams int }

// rig is the running programs of a trial.
type rig struct {
	*trial
	pressure
	shards  []*testenv.Redis
	servers []*server
}

func (t *trial) startRig(replicas int, p pressure) *rig {
	// envoyproxy/ratelimit's windows end at midnight, which would refill a key in mid-trial.
	if left := time.Until(time.Now().Truncate(day).Add(day)); left < time.Minute {
		time.Sleep(left + time.Second)
	}
	r := &rig{trial: t, pressure: p}
	switch {
	case t.entry.kind == kindBaseline:
	case t.entry.cluster:
		r.shards = testenv.StartRedisCluster(t, len(shardCPU)).Primaries
	default:
		r.shards = []*testenv.Redis{testenv.StartRedis(t)}
	}
	var b backends
	for _, shard := range r.shards {
		b.redis = append(b.redis, shard.Addr)
	}
	if t.entry.proxy {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		t.check(err)
		t.Cleanup(func() { _ = listener.Close() })
		go load.ServeUpstream(listener)
		b.upstream = listener.Addr().String()
	}
	for range replicas {
		r.servers = append(r.servers, t.entry.start(t.scope, t.entry.setup, b))
	}
	return r
}

// send completes a plan with the rig's servers and pressure, and runs it.
func (r *rig) send(plan load.Plan) *load.Result {
	plan.Connections, plan.Streams = r.connections, r.streams
	for _, srv := range r.servers {
		plan.Addrs = append(plan.Addrs, srv.addr)
	}
	protocol := load.RLS
	if r.entry.proxy {
		protocol = load.HTTP
	}
	result, err := protocol(r.ctx, plan)
	r.check(err)
	if result.Failed > 0 {
		log.Printf("%s: %d answers were no verdict, such as: %s", r.entry.name, result.Failed, result.Failure)
	}
	return result
}

// sendAll sends exactly so many requests, over keys that start at firstKey.
func (r *rig) sendAll(requests, firstKey, keys int) *load.Result {
	set := r.entry.with(func(s *setup) { s.keys = keys })
	result := r.send(load.Plan{Requests: requests, Duration: maxLoadTime, Request: set.requests(firstKey)})
	if result.Answers() != requests {
		r.Fatalf("only %d of %d requests were answered in %s", result.Answers(), requests, maxLoadTime)
	}
	return result
}

func (r *rig) sendFor(duration time.Duration, first int) *load.Result {
	return r.send(load.Plan{Requests: maxRequests, Duration: duration, First: first, Request: r.entry.requests(0)})
}

// speed measures one replica under a steady load, in which every request should be admitted, or,
// if there is only one key, denied.
func speed(p pressure) func(*trial) sample {
	return func(t *trial) sample {
		r := t.startRig(1, p)
		srv, keys := r.servers[0], t.entry.keys
		denying := keys == 1 && t.entry.kind != kindBaseline

		// The first pass creates every counter, or spends the only one.
		filled := r.sendAll(max(keys, usualKeys), 0, keys)
		warm := r.sendFor(min(warmUpTime, t.options.duration), 0)
		before := read(t.scope, srv, r.shards)
		reported := srv.readReports(t.options.duration)
		result := r.sendFor(t.options.duration, warm.Answers())
		t.check(<-reported)
		measured := speedSample(result, before, read(t.scope, srv, r.shards))
		measured[peakRSS] = peakRSSOf(t.scope, srv.Pid) / (1 << 20)

		allowed, answers := filled.Allowed+warm.Allowed+result.Allowed, filled.Answers()+warm.Answers()+result.Answers()
		wrong := answers - allowed
		if denying {
			wrong = filled.Failed + warm.Failed + result.Failed + max(allowed-t.entry.limit, t.entry.limit-allowed)
		}
		measured[wrongAnswers] = float64(wrong) + srv.unsound(t.scope)
		r.awaitWrites(keys)

		if t.options.profile && t.round == 0 && srv.enforcer != nil {
			r.profile()
		}
		// A LeakyBucket's counter is gone as soon as its turn has passed.
		if len(r.shards) > 0 && t.entry.algorithm != wire.LeakyBucket {
			measured[redisBytes] = drain(t.scope, r.shards) / float64(keys)
		}
		return measured
	}
}

func speedSample(result *load.Result, before, after reading) sample {
	decisions, seconds := float64(result.Answers()), result.Elapsed.Seconds()
	perDecision := func(cpu float64) float64 { return cpu * 1e6 / decisions }
	ofAllCores := func(cpu float64) float64 { return 100 * cpu / seconds / float64(runtime.NumCPU()) }
	measured := sample{
		throughput: decisions / seconds,
		p50:        result.Latency(0.5).Seconds() * 1e3,
		p99:        result.Latency(0.99).Seconds() * 1e3,
		serverCPU:  perDecision(after.serverCPU - before.serverCPU),
		ownCPU:     perDecision(after.ownCPU - before.ownCPU),
		idle:       ofAllCores(after.machine.Idle - before.machine.Idle),
		stolen:     ofAllCores(after.machine.Steal - before.machine.Steal),
	}
	for i, shard := range after.shards {
		cpu := perDecision(shard.cpuSince(before.shards[i]))
		measured[shardCPU[i]] = cpu
		measured[redisCPU] += cpu
		measured[busiestShardCPU] = max(measured[busiestShardCPU], cpu)
		measured[redisCalls] += shard.callsSince(before.shards[i]) / seconds
	}
	measured[totalCPU] = measured[serverCPU] + measured[redisCPU]
	return measured
}

// awaitWrites fails a contender that admits everything because it counts nothing.
func (r *rig) awaitWrites(keys int) {
	if len(r.shards) == 0 {
		return
	}
	r.servers[0].await(r.scope, func() error {
		var writes float64
		for _, shard := range r.shards {
			writes += infoOf(r.scope, shard)["rdb_changes_since_last_save"]
		}
		if writes < float64(keys) {
			return fmt.Errorf("%d keys led to only %.0f writes in Redis", keys, writes)
		}
		return nil
	})
}

var notAWord = regexp.MustCompile(`\W+`)

// profile runs after the measurement, so that profiling does not slow what is reported.
func (r *rig) profile() {
	name := notAWord.ReplaceAllString(strings.ToLower(r.workload+" "+r.entry.name), "-")
	path, saved := filepath.Join(r.options.out, name+".pprof"), make(chan error, 1)
	go func() {
		data, err := fetch(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", r.servers[0].enforcer.AdminAddr, profileTime/time.Second))
		if err == nil {
			err = os.WriteFile(path, data, 0o644)
		}
		saved <- err
	}()
	r.sendFor(profileTime, 0)
	r.check(<-saved)
	log.Printf("saved %s", path)
}
