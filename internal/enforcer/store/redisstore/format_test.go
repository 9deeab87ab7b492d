package redisstore

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// testdata/format-1.json is what the first release stored at epoch. Never regenerate it: running
// enforcers meet these values during an upgrade. A new format gets a new file.
//
// Each counter had a limit of 3 an hour and was charged 2. Its twin with a ban was charged until it
// was banned for an hour. The leases are named 1 to 3. Arguments after the key are in hex.
func TestValuesOfTheFirstFormatAreStillRead(t *testing.T) {
	r := newRig(t)
	document, err := os.ReadFile("testdata/format-1.json")
	check(t, err)
	var commands [][]string
	check(t, json.Unmarshal(document, &commands))
	for _, command := range commands {
		args := []any{command[0], command[1]}
		for _, encoded := range command[2:] {
			arg, err := hex.DecodeString(encoded)
			check(t, err)
			args = append(args, arg)
		}
		r.server.Do(t, args...)
		r.server.Do(t, "pexpireat", command[1], epoch.Add(day).UnixMilli())
	}
	r.set(t, epoch.Add(10*time.Minute))

	for algorithm, wanted := range map[wire.Algorithm][]any{
		wire.TokenBucket:          {fits, 1, 30 * time.Minute},
		wire.LeakyBucket:          {exceeded, 0, 30 * time.Minute},
		wire.FixedWindow:          {fits, 1, 50 * time.Minute},
		wire.SlidingWindowCounter: {fits, 1, 110 * time.Minute},
		wire.SlidingWindowLog:     {fits, 1, 50 * time.Minute},
		wire.Concurrency:          {fits, 2, sec},
	} {
		limit := rule(algorithm, 3, hour)
		got, err := r.redis.Peek(background, counter(string(algorithm)), limit)
		check(t, err)
		want(t, string(algorithm), []any{got.Code, got.Remaining, got.Reset}, wanted)
		limit.Ban = &wire.Ban{AfterDenials: 1, WithinMs: 1000, DurationMs: 1000}
		got, err = r.redis.Peek(background, counter("banned "+string(algorithm)), limit)
		check(t, err)
		want(t, "ban of "+string(algorithm), got.BannedFor, 50*time.Minute)
	}
	lease := store.Charge{Counter: counter("Concurrency"), Rule: rule(wire.Concurrency, 3, 0), Lease: 1}
	settle(t, r.redis, lease, store.Result{}, 0)
	want(t, "slots after a release", take(t, r.redis, lease)[0].Remaining, 3)

	open, err := r.redis.CloseTicket(background, store.Ticket{ID: [16]byte{1, 2, 3}}, nil)
	want(t, "ticket", fmt.Sprint(open, err), "true <nil>")
	passes, err := r.redis.Passes(background)
	check(t, err)
	want(t, "passes", passes, []store.Pass{{
		Counter: [16]byte{4}, Policy: "shop/orders", Pass: wire.Pass{Limit: "per-user", Key: "user-17", Until: epoch.Add(hour)},
	}})
	resent := tallyOf("uid", "pod", 5, 40, epoch)
	resent.Add.Epoch = epoch.UnixMicro()
	want(t, "totals after the same tally again", *r.redis.AddTotals(background, []store.Tally{resent})[0], resent.Add)
}

func TestACounterTakesLittleOfRedis(t *testing.T) {
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	for _, algorithm := range algorithms[:4] {
		c := charge(string(algorithm), rule(algorithm, wire.MaxAmount/2, wire.MaxWindow), wire.MaxAmount/3)
		take(t, s, c)
		// Past 30 and 28 bytes, Redis moves a key and a value to its next size of allocation.
		key := keyOf(s, c.Counter)
		want(t, "bytes of key and value", []int64{int64(len(key)), server.Client.StrLen(background, key).Val()}, []int64{30, 28})
	}
}

func TestEncodingABatchAllocatesNothing(t *testing.T) {
	var batch []*call
	for i, limit := 0, rule(wire.TokenBucket, 10, hour); i < 60; i++ {
		batch = append(batch, &call{operations: []operation{chargeOperation([]store.Charge{charge(fmt.Sprint(i), limit, 1)}, 0)}})
	}
	e, reply := newEncoder(newKeyspace("headgate")), make([]byte, 8+len(batch)*sumSize)
	allocations := testing.AllocsPerRun(10, func() {
		e.encode(batch, 0, false)
		_, err := e.decode(reply)
		check(t, err)
	})
	want(t, "allocations", allocations, 0)
}

func TestACounterHoldsPendingChargesOnlyWhileItHasAny(t *testing.T) {
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	for _, algorithm := range algorithms[:5] {
		plain := charge("plain"+string(algorithm), rule(algorithm, 5, hour), 1)
		c := charge(string(algorithm), with(plain.Rule, func(r *store.Rule) { r.PendingSpan = time.Minute }), 1)
		size := func(c store.Charge) int64 { return server.Client.StrLen(background, keyOf(s, c.Counter)).Val() }
		made := take(t, s, plain, c)[1]
		want(t, "larger while pending", size(c) > size(plain), true)
		settle(t, s, c, made, 1)
		want(t, "bytes once final", size(c), size(plain))
	}
}
