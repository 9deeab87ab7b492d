package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/test/bench/internal/load"
)

const (
	// No load is larger or longer than this, whatever else ends it.
	maxRequests = 20_000_000
	maxLoadTime = 3 * time.Minute

	profileTime = 5 * time.Second
)

// trial is one measurement of one contender.
type trial struct {
	*scope
	options  *options
	workload string
	entry    entry
	round    int
	measured sample
}

// pressure is how many requests are in flight or, with a rate, how many fall due each second.
type pressure struct{ connections, streams, rate int }

// rig is the running programs of a trial.
type rig struct {
	*trial
	pressure
	shards  []*testenv.Redis
	servers []*server
	pool    load.Pool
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
	b := backends{replicas: replicas}
	for _, shard := range r.shards {
		b.redis = append(b.redis, shard.Addr)
	}
	if t.entry.away > 0 {
		forwarder := testenv.StartForwarder(t, b.redis[0])
		forwarder.Delay(t.entry.away)
		b.redis[0] = forwarder.Addr
	}
	switch {
	case p.rate > 0:
		// Within this process, a request without a limiter would not pay for waking another.
		b.upstream = bareUpstream.start(t.scope, t.entry.setup, b).addr
	case t.entry.door != doorRLS:
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		t.check(err)
		t.Cleanup(func() { _ = listener.Close() })
		go load.ServeUpstream(listener)
		b.upstream = listener.Addr().String()
	}
	for range replicas {
		r.servers = append(r.servers, t.entry.start(t.scope, t.entry.setup, b))
	}
	t.Cleanup(r.pool.Close)
	return r
}

// send completes a plan with the rig's servers and pressure, and runs it.
func (r *rig) send(plan load.Plan) *load.Result {
	plan.Connections, plan.Streams, plan.Pool = r.connections, r.streams, &r.pool
	for _, srv := range r.servers {
		plan.Addrs = append(plan.Addrs, srv.addr)
	}
	protocol := load.RLS
	if r.entry.door != doorRLS {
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
	return r.send(load.Plan{Requests: maxRequests, Duration: duration, Rate: r.rate, First: first, Request: r.entry.requests(0)})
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
