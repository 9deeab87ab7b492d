package redisstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/redis/go-redis/v9"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// unhurried is the timeout wherever time is not what a test is about.
const unhurried = 30 * time.Second

// epoch is far enough ahead that Redis expires nothing that was written by the test clock.
// The enforcer's own clock is thus always decades off.
var epoch = time.Date(2061, time.March, 3, 10, 0, 0, 0, time.UTC)

var background = context.Background()

func TestMain(m *testing.M) {
	// The same cases on every run. Pass -rapid.seed=0 for new ones.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "200")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// testClock replaces the one line through which the scripts reach Redis. It reads the time from a
// key, and counts expiries from it. The scripts that ship have no such hook.
const testClock = `
local function call(name, key, ...)
  local time, args = tonumber(redis.call('GET', 'clock')), {...}
  local function after(ms) return string.format('%d', math.floor(time / 1000) + ms) end
  if name == 'TIME' then return {math.floor(time / 1000000), time % 1000000} end
  if name == 'EXPIRE' then return redis.call('PEXPIREAT', key, after(args[1] * 1000)) end
  if name == 'SET' and args[3] then
    return redis.call('SET', key, args[1], 'PXAT', after(args[3] * (args[2] == 'EX' and 1000 or 1)))
  end
  return redis.call(name, key, ...)
end`

// setClock also does what Redis would do in that time, and fails on a key that would never expire.
var setClock = redis.NewScript(`
for _, key in ipairs(redis.call('KEYS', 'headgate:*')) do
  local expiry = redis.call('PEXPIRETIME', key)
  if expiry == -1 then return redis.error_reply(key .. ' has no expiry') end
  if expiry * 1000 < tonumber(ARGV[1]) then redis.call('DEL', key) end
end
return redis.call('SET', 'clock', ARGV[1])`)

func withTestClock(s script) script {
	return newScript(strings.Replace(s.source.(string), "local call = redis.call", testClock, 1))
}

func startRedis(t testenv.T) *testenv.Redis {
	t.Helper()
	return testenv.StartRedisAt(t, testenv.RedisProgram(t), testenv.FreeAddr(t))
}

func connect(t testing.TB, options Options) *Store {
	t.Helper()
	if options.Timeout == 0 {
		options.Timeout = unhurried
	}
	s, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// fataler is a *testing.T or a *rapid.T.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// rig is both stores on one test clock.
type rig struct {
	server *testenv.Redis
	redis  *Store
	memory *memory.Store
	now    atomic.Int64
}

func newRig(t *testing.T) *rig {
	server := startRedis(t)
	return newRigOn(t, server, server.Addr)
}

// newRigOn reaches the server at an address that may come to lead elsewhere.
func newRigOn(t *testing.T, server *testenv.Redis, addr string) *rig {
	r := &rig{server: server}
	r.clear(t, epoch)
	var err error
	r.redis, err = newStore(Options{Addresses: []string{addr}, Timeout: unhurried}, scripts{
		batch: withTestClock(builtIn.batch), batchWhenFull: withTestClock(builtIn.batchWhenFull),
		totals: withTestClock(builtIn.totals), passes: withTestClock(builtIn.passes),
		readHistory: withTestClock(builtIn.readHistory), bindGrant: withTestClock(builtIn.bindGrant),
		putEvents: withTestClock(builtIn.putEvents), deliver: withTestClock(builtIn.deliver),
		putListed: withTestClock(builtIn.putListed), readList: withTestClock(builtIn.readList),
	})
	if err != nil {
		t.Fatal(err)
	}
	r.redis.denials = nil // it runs on the real clock
	t.Cleanup(func() { _ = r.redis.Close() })
	return r
}

func (r *rig) clear(t fataler, now time.Time) {
	t.Helper()
	r.memory = memory.New(memory.Options{Now: func() time.Time { return time.UnixMicro(r.now.Load()) }})
	_, err := r.server.Client.TxPipelined(background, func(p redis.Pipeliner) error {
		p.FlushAll(background)
		return p.Set(background, "clock", now.UnixMicro(), 0).Err()
	})
	check(t, err)
	r.now.Store(now.UnixMicro())
}

func (r *rig) set(t fataler, now time.Time) {
	t.Helper()
	r.now.Store(now.UnixMicro())
	check(t, setClock.Run(background, r.server.Client, nil, now.UnixMicro()).Err())
}

// onBoth runs a test on each store, empty and with the clock at epoch.
func (r *rig) onBoth(t *testing.T, name string, test func(t *testing.T, s store.Store)) {
	t.Run(name+"/memory", func(t *testing.T) {
		r.clear(t, epoch)
		test(t, r.memory)
	})
	t.Run(name+"/redis", func(t *testing.T) {
		r.clear(t, epoch)
		test(t, r.redis)
		r.set(t, time.UnixMicro(r.now.Load()))
	})
}

// hold keeps a lane from sending, as a batch in flight would, until release is called.
func hold(l *lane) (release func()) {
	for held := false; !held; runtime.Gosched() {
		l.mu.Lock()
		if held = !l.busy; held {
			l.busy = true
		}
		l.mu.Unlock()
	}
	return func() { l.wake <- struct{}{} }
}

func queued(l *lane) (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.queue {
		if !c.probe {
			count++
		}
	}
	return count
}

// together makes calls to a store in order, and has it send them as one batch.
func together(l *lane, steps ...func()) {
	release := hold(l)
	var running sync.WaitGroup
	for _, step := range steps {
		before, returned := queued(l), new(atomic.Bool)
		running.Go(func() {
			defer returned.Store(true) // a step may end in Fatal
			step()
		})
		for queued(l) == before && !returned.Load() {
			runtime.Gosched()
		}
	}
	// A probe goes alone, and would cut the batch in two wherever it had joined the queue.
	l.mu.Lock()
	probes := slices.DeleteFunc(slices.Clone(l.queue), func(c *call) bool { return !c.probe })
	l.queue = append(probes, slices.DeleteFunc(l.queue, func(c *call) bool { return c.probe })...)
	l.mu.Unlock()
	release()
	running.Wait()
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func counter(name string) store.Counter {
	sum := sha256.Sum256([]byte(name))
	return store.Counter{ID: [16]byte(sum[:16]), Spread: uint16(sum[16])<<8 | uint16(sum[17])}
}

func rule(algorithm wire.Algorithm, limit int64, window time.Duration) *store.Rule {
	r := &store.Rule{Algorithm: algorithm, Limit: limit, Window: window}
	switch algorithm {
	case wire.TokenBucket:
		r.Burst = limit
	case wire.Concurrency:
		r.Window = 0
	}
	return r
}

// counting is the algorithms that admit a whole limit at once.
var counting = []wire.Algorithm{wire.TokenBucket, wire.FixedWindow, wire.SlidingWindowCounter, wire.SlidingWindowLog, wire.Concurrency}

var lastLease atomic.Uint64

func charge(key string, r *store.Rule, cost int64) store.Charge {
	return store.Charge{Counter: counter(key), Rule: r, Cost: cost, Lease: lastLease.Add(1), LeaseTTL: time.Hour}
}

func take(t fataler, s store.Counters, charges ...store.Charge) []store.Result {
	t.Helper()
	results := make([]store.Result, len(charges))
	check(t, s.Take(background, charges, results))
	return results
}

// outcome sums up a request.
func outcome(s store.Counters, charges ...store.Charge) string {
	results := make([]store.Result, len(charges))
	if err := s.Take(background, charges, results); err != nil {
		return err.Error()
	}
	word := "admitted"
	for i, result := range results {
		if result.Code == store.Unknown {
			return "unknown"
		} else if result.Code.Denies() && !charges[i].Shadow {
			word = "denied"
		}
	}
	return word
}

// race sends requests from many goroutines, and counts their outcomes.
func race(callers, requests int, request func(i int) string) map[string]int {
	var mu sync.Mutex
	var running sync.WaitGroup
	outcomes := map[string]int{}
	for first := range callers {
		running.Go(func() {
			for i := first; i < requests; i += callers {
				word := request(i)
				mu.Lock()
				outcomes[word]++
				mu.Unlock()
			}
		})
	}
	running.Wait()
	return outcomes
}

func want[T any](t fataler, what string, got, wanted T) {
	t.Helper()
	if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", wanted) {
		t.Fatalf("%s: got %+v, want %+v", what, got, wanted)
	}
}

var freshKeys atomic.Int64

// exact checks that a new key with a limit of two is admitted twice and then denied.
func exact(s store.Counters) error {
	c := charge(fmt.Sprint("fresh ", freshKeys.Add(1)), rule(wire.FixedWindow, 2, time.Hour), 1)
	if got := fmt.Sprint([]string{outcome(s, c), outcome(s, c), outcome(s, c)}); got != "[admitted admitted denied]" {
		return fmt.Errorf("a limit of two answered %s", got)
	}
	return nil
}

func awaitHealth(t *testing.T, s *Store, state wire.StoreState, within time.Duration) {
	t.Helper()
	testenv.Eventually(t, within, func() error {
		if health := s.Health(); health.State != state {
			return fmt.Errorf("health is %+v, want %s", health, state)
		}
		return nil
	})
}
