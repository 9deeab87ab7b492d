package redisstore

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// brisk is a timeout that a test can wait out, and that a busy machine still meets.
const brisk = 500 * ms

// metric returns a gauge or the counter with a label value.
func metric(t *testing.T, registry *prometheus.Registry, name, label string) float64 {
	t.Helper()
	families, err := registry.Gather()
	check(t, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == name && (label == "" || m.GetLabel()[0].GetValue() == label) {
				return m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	t.Fatalf("there is no metric %s %s", name, label)
	return 0
}

func awaitExact(t *testing.T, s *Store, within time.Duration) {
	t.Helper()
	testenv.Eventually(t, within, func() error { return exact(s) })
}

func freeze(t *testing.T, server *testenv.Redis) {
	t.Helper()
	check(t, server.Signal(syscall.SIGSTOP))
	testenv.Eventually(t, unhurried, func() error {
		if conn, err := net.Dial("tcp", server.Addr); err == nil {
			defer conn.Close()
			_, _ = conn.Write([]byte("PING\r\n"))
			if _, err := (&patientConn{Conn: conn, timeout: 20 * ms}).Read(make([]byte, 8)); err != nil {
				return nil
			}
		}
		return errors.New("the server still answers")
	})
}

func TestAFrozenRedisCostsOneTimeoutAndThenNothing(t *testing.T) {
	t.Parallel()
	server, registry := startRedis(t), prometheus.NewRegistry()
	const timeout = 2 * brisk
	s, limit := connect(t, Options{URL: server.URL(), Timeout: timeout, Registerer: registry}), rule(wire.FixedWindow, 1000, hour)
	awaitExact(t, s, unhurried)
	freeze(t, server)
	began := time.Now()
	got := race(50, 2000, func(int) string { return outcome(s, charge("key", limit, 1)) })
	if took := time.Since(began); took >= 2*timeout {
		t.Errorf("40 requests in a row took %s", took)
	}
	want(t, "outcomes", got, map[string]int{"unknown": 2000})
	want(t, "health", s.Health().State, wire.StoreDown)
	want(t, "up", metric(t, registry, "headgate_store_up", ""), 0)
	want(t, "timeouts counted", metric(t, registry, "headgate_store_errors_total", "timeout") > 0, true)
	want(t, "totals", s.AddTotals(background, []store.Tally{{UID: "p"}})[0], nil)

	check(t, server.Signal(syscall.SIGCONT))
	awaitHealth(t, s, wire.StoreOK, 5*sec)
	awaitExact(t, s, 5*sec)
	for _, name := range []string{"headgate_store_up", "headgate_store_batch_size", "headgate_store_duration_seconds"} {
		want(t, name+" is above zero", metric(t, registry, name, "") > 0, true)
	}
}

func TestHealthIsNotOKUntilRedisHasAnswered(t *testing.T) {
	t.Parallel()
	server := startRedis(t)
	freeze(t, server)
	s := connect(t, Options{URL: server.URL(), Timeout: unhurried})
	want(t, "health", s.Health().State, wire.StoreConnecting)
	check(t, server.Signal(syscall.SIGCONT))
	awaitHealth(t, s, wire.StoreOK, unhurried)
}

func TestHealthFollowsRedisWithoutTraffic(t *testing.T) {
	t.Parallel()
	addr := testenv.FreeAddr(t)
	s := connect(t, Options{Addresses: []string{addr}})
	for range 2 {
		awaitHealth(t, s, wire.StoreDown, 5*sec)
		want(t, "the message names Redis", strings.Contains(s.Health().Message, addr), true)
		want(t, "outcome", outcome(s, charge("key", rule(wire.FixedWindow, 1, hour), 1)), "unknown")
		server := testenv.StartRedisAt(t, testenv.RedisProgram(t), addr)
		awaitHealth(t, s, wire.StoreOK, 5*sec)
		check(t, exact(s))
		server.Stop(os.Kill)
	}
}

func TestFlushedScriptsAndClosedConnectionsFailNoCheck(t *testing.T) {
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	check(t, exact(s))
	server.Do(t, "script", "flush")
	check(t, exact(s))
	server.Do(t, "client", "kill", "type", "normal")
	check(t, exact(s))
}

func TestALostReplyIsNotChargedTwice(t *testing.T) {
	t.Run(Standalone, func(t *testing.T) {
		forwarder := testenv.StartForwarder(t, startRedis(t).Addr)
		testLostReplies(t, forwarder, connect(t, Options{Addresses: []string{forwarder.Addr}}))
	})
	t.Run(Cluster, func(t *testing.T) {
		node := testenv.StartRedisCluster(t, 1).Primaries[0]
		forwarder := testenv.StartForwarder(t, node.Addr)
		_, port, _ := net.SplitHostPort(forwarder.Addr)
		node.Do(t, "config", "set", "cluster-announce-port", port)
		testLostReplies(t, forwarder, connect(t, Options{Topology: Cluster, Addresses: []string{forwarder.Addr}}))
	})
}

func testLostReplies(t *testing.T, forwarder *testenv.Forwarder, s *Store) {
	check(t, exact(s))
	c := charge("key", rule(wire.FixedWindow, 10, hour), 1)
	forwarder.DropReply(keyOf(s, c.Counter))
	want(t, "outcome", outcome(s, c), "unknown")
	made := take(t, s, c)[0]
	want(t, "left after two charges", made.Remaining, 8)

	forwarder.DropReply(keyOf(s, c.Counter))
	if err := s.Settle(background, []store.Settlement{{Charge: c, At: made.At, Cost: 4}}); err == nil {
		t.Error("a settlement without a reply reported success")
	}
	want(t, "left after a settlement and a third charge", take(t, s, c)[0].Remaining, 4)
}

func TestASlowRedisStaysExact(t *testing.T) {
	t.Parallel()
	forwarder := testenv.StartForwarder(t, startRedis(t).Addr)
	s, limit := connect(t, Options{Addresses: []string{forwarder.Addr}, Timeout: 2 * brisk}), rule(wire.FixedWindow, 100, hour)
	limit.Refundable = true // so that every check needs Redis
	check(t, exact(s))
	forwarder.Delay(300 * ms)
	got := race(10*maxBatch, 10*maxBatch, func(int) string { return outcome(s, charge("key", limit, 1)) })
	if got["admitted"] != 100 || got["unknown"] > 0 || got[store.ErrOverloaded.Error()] == 0 {
		t.Errorf("got %v, want 100 admitted, some overloaded and none unknown", got)
	}
}

// A process that is short of CPU reaches each read after its deadline.
func TestAReplyThatIsWaitingIsNoTimeout(t *testing.T) {
	server := startRedis(t)
	conn, err := net.Dial("tcp", server.Addr)
	check(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("SET sent 1\r\n"))
	check(t, err)
	testenv.Eventually(t, unhurried, func() error { return server.Client.Get(background, "sent").Err() })
	server.Do(t, "ping")
	reply := make([]byte, 5)
	_, err = (&patientConn{Conn: conn, timeout: -1}).Read(reply)
	check(t, err)
	want(t, "reply", string(reply), "+OK\r\n")
}

func TestADemotedPrimaryIsLeftThoughItsConnectionStaysOpen(t *testing.T) {
	t.Parallel()
	primary, replica := testenv.StartRedisPair(t)
	forwarder := testenv.StartForwarder(t, primary.Addr)
	s := connect(t, Options{Addresses: []string{forwarder.Addr}})
	check(t, exact(s))
	replica.Do(t, "replicaof", "no", "one")
	forwarder.Repoint(replica.Addr)
	primary.Follow(t, replica)
	check(t, exact(s))
}

func TestSentinelFailoverKeepsCounters(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"the primary is killed", "an operator asks"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			group, secrets := testenv.StartRedisSentinel(t, "watchword"), t.TempDir()
			check(t, os.WriteFile(filepath.Join(secrets, "sentinelPassword"), []byte("watchword\n"), 0o600))
			s := connect(t, Options{
				Topology: Sentinel, MasterName: group.MasterName, CredentialsDir: secrets,
				Addresses: []string{testenv.FreeAddr(t), group.Sentinel.Addr},
			})
			spent := charge("key", rule(wire.FixedWindow, 1, hour), 1)
			want(t, "before", outcome(s, spent), "admitted")
			testenv.Eventually(t, unhurried, func() error { return group.Replica.Client.Get(background, keyOf(s, spent.Counter)).Err() })
			if cause == "an operator asks" {
				testenv.Eventually(t, unhurried, func() error {
					return group.Sentinel.Client.Do(background, "sentinel", "failover", group.MasterName).Err()
				})
			} else {
				group.Primary.Stop(os.Kill)
			}
			testenv.Eventually(t, unhurried, func() error {
				if address := s.lanes[0].address(); address != group.Replica.Addr {
					return fmt.Errorf("the store uses %s", address)
				}
				return exact(s)
			})
			want(t, "after", outcome(s, spent), "denied")
		})
	}
}

func TestAClosedStoreAnswersAtOnce(t *testing.T) {
	s, limit := connect(t, Options{URL: startRedis(t).URL()}), rule(wire.FixedWindow, 1000, hour)
	got := race(20, 1000, func(i int) string {
		if i == 300 {
			_ = s.Close()
		}
		return outcome(s, charge("key", limit, 1))
	})
	if got["unknown"] == 0 || got["unknown"]+got["admitted"] != 1000 {
		t.Errorf("got %v, want admissions until the store closed and unknowns after", got)
	}
}

func TestALateReplyAffectsOnlyItsOwnChecksAndIsStillRead(t *testing.T) {
	t.Parallel()
	forwarder := testenv.StartForwarder(t, startRedis(t).Addr)
	s, limit := connect(t, Options{Addresses: []string{forwarder.Addr}, Timeout: 2 * brisk}), rule(wire.FixedWindow, 1, hour)
	check(t, exact(s))
	for _, charged := range []bool{true, false} {
		forwarder.DelayReply(keyOf(s, counter("late")), 4*brisk)
		behind := make(chan error)
		time.AfterFunc(brisk/2, func() { behind <- exact(s) })
		late := take(t, s, charge("late", limit, 1))[0]
		want(t, "code", late.Code, store.Unknown)
		want(t, "health", s.Health().State, wire.StoreOK)
		check(t, <-behind)
		receipt := late.Sent()
		want(t, "receipt", receipt, store.Receipt{Charged: charged, At: receipt.At})
	}
}

func TestALateProbeOpensNoBreaker(t *testing.T) {
	t.Parallel()
	forwarder, registry := testenv.StartForwarder(t, startRedis(t).Addr), prometheus.NewRegistry()
	s := connect(t, Options{Addresses: []string{forwarder.Addr}, Timeout: 2 * brisk, Registerer: registry})
	check(t, exact(s))
	forwarder.DelayReply("evalsha", 3*brisk)
	for began := time.Now(); time.Since(began) < 5*brisk; time.Sleep(100 * time.Microsecond) {
		want(t, "health", s.Health().State, wire.StoreOK)
	}
	want(t, "timeouts", metric(t, registry, "headgate_store_errors_total", "timeout"), 1)
}

func TestACommitThatIsSentAgainTakesEffectOnce(t *testing.T) {
	forwarder := testenv.StartForwarder(t, startRedis(t).Addr)
	s := connect(t, Options{Addresses: []string{forwarder.Addr}})
	c := charge("key", rule(wire.FixedWindow, 100, hour), 1)
	made := take(t, s, c)[0]
	check(t, s.OpenTicket(background, [16]byte{1}, hour))
	commit := func(number int64) (statuses []store.Status, err error) {
		entries := []store.Entry{
			{Settlement: store.Settlement{Charge: c, At: made.At, Cost: 11}},
			{Settlement: store.Settlement{Charge: c, At: made.At, Cost: 51}, Until: made.At},
			{Ticket: &store.Ticket{ID: [16]byte{1}}},
			{Ticket: &store.Ticket{ID: [16]byte{2}, Unopened: true, TTL: hour}},
			{Ticket: &store.Ticket{ID: [16]byte{3}}},
		}
		err = s.Commit(background, store.Sequence{Writer: [16]byte{9}, Number: number}, entries)
		for _, entry := range entries {
			statuses = append(statuses, entry.Status)
		}
		return statuses, err
	}
	const applied, spent = store.Applied, store.Spent
	forwarder.DropReply("writer:")
	_, err := commit(1)
	want(t, "the reply was lost", errors.Is(err, errReplyLost), true)
	for i, wanted := range [][]store.Status{{applied, applied, applied, applied, spent}, {applied, applied, spent, spent, spent}} {
		got, err := commit(int64(i + 1))
		check(t, err)
		want(t, fmt.Sprint("commit ", i+1), got, wanted)
	}
	_, err = commit(1) // as from a connection that was frozen
	check(t, err)
	want(t, "left", take(t, s, c)[0].Remaining, 100-1-10-10-1)
}

func TestADamagedCounterFailsNoOther(t *testing.T) {
	server := startRedis(t)
	s, random := connect(t, Options{URL: server.URL()}), rand.New(rand.NewPCG(7, 8))
	for i := range 1200 {
		limit, value := rule(algorithms[i%len(algorithms)], 5, day), make([]byte, []int{28, 49, 3, 90}[random.IntN(4)])
		for field := range slices.Chunk(value, 7) {
			copy(field, bytes.Repeat([]byte{[]byte{0, 1, 10, 255}[random.IntN(4)]}, 7))
		}
		server.Do(t, "set", keyOf(s, counter("damaged")), value)
		sound := take(t, s, charge("damaged", limit, 1+int64(i%2)), charge("sound", rule(wire.FixedWindow, 5000, day), 1))[1]
		want(t, fmt.Sprintf("beside the %s %x", limit.Algorithm, value), sound.Code, fits)
	}
}

func TestAnErrorOnOneKeyFailsNoOther(t *testing.T) {
	server := startRedis(t)
	s := connect(t, Options{URL: server.URL()})
	server.Do(t, "rpush", keyOf(s, counter("log")), "x")
	server.Do(t, "set", keyOf(s, counter("slots")), "x")
	server.Do(t, "acl", "setuser", "default", "-setrange") // a bucket's first write is a SET
	bucket, window := rule(wire.TokenBucket, 5, day), rule(wire.FixedWindow, 5, day)
	take(t, s, charge("shortcut", window, 1), charge("saved", window, 1))
	requests := [][]store.Charge{
		{charge("a", bucket, 1)}, {charge("shortcut", window, 1)}, {charge("b", bucket, 1)},
		{charge("log", rule(wire.SlidingWindowLog, 5, day), 1), charge("c", bucket, 1)},
		{charge("slots", rule(wire.Concurrency, 5, 0), 1)}, {charge("saved", window, 2)}, {charge("d", bucket, 2)},
	}
	var steps []func()
	got := make([]string, len(requests))
	for i, request := range requests {
		steps = append(steps, func() {
			for _, result := range take(t, s, request...) {
				got[i] += fmt.Sprint(result.Code, result.Remaining, result.Err != nil, ";")
			}
		})
	}
	together(s.lanes[0], steps...)
	want(t, "answers", got, []string{"1 4 false;", "0 0 true;", "1 4 false;", "0 0 true;1 4 false;", "0 0 true;", "0 0 true;", "1 3 false;"})
	want(t, "health", s.Health().State, wire.StoreOK)
	want(t, "the cause is named", strings.Contains(take(t, s, requests[4]...)[0].Err.Error(), "WRONGTYPE"), true)
}
