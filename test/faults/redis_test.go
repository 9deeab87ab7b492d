//go:build faults

package faults

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/testenv"
)

const (
	// denialLife is how long an enforcer may repeat a denial without asking Redis.
	denialLife = 100 * time.Millisecond
	// slack is what a busy machine may add to an answer.
	slack = 900 * time.Millisecond
)

func startRedisAt(t *testing.T, addr string, args ...string) *testenv.Redis {
	t.Helper()
	return testenv.StartRedisAt(t, testenv.RedisProgram(t), addr, args...)
}

func startRedis(t *testing.T, args ...string) *testenv.Redis {
	t.Helper()
	return startRedisAt(t, testenv.FreeAddr(t), args...)
}

// outage takes Redis away from a policy of each mode until their status shows it, and then mends it.
func outage(t *testing.T, c *controlPlane, server *testenv.Redis, reason string, harm func(), mend func() *testenv.Redis) *drill {
	d := startDrill(c.startSite(t, standalone(server.Addr), local, allow, deny), withoutReceipts)
	harm()
	from := time.Now().Add(denialLife)
	d.await(v1alpha1.ConditionDegraded, metav1.ConditionTrue, reason)
	d.await(v1alpha1.ConditionReady, metav1.ConditionTrue, "")
	d.hold(form.fault)
	time.Sleep(time.Until(from.Add(3 * form.redisTimeout)))
	for user := 0; user < waveUsers; user += len(d.modes) {
		if a := d.load.peek(local, "/"+algorithms[user%(len(algorithms)-1)], "user", user); a.Allowed {
			t.Errorf("under Local, a user who had spent the limit got %+v", a)
		}
	}
	until := time.Now()
	server = mend()
	d.over = time.Now()
	d.await(v1alpha1.ConditionDegraded, metav1.ConditionFalse, "")
	d.finish(server)

	// A full Redis goes on deciding for the users that it knows.
	users := d.all.byUser()
	isNew := func(r request) bool { return users[r.user][0].sent.After(from) }
	during := d.all.where(func(r request) bool {
		return r.sent.After(from) && r.answered.Before(until) && (isNew(r) || reason != v1alpha1.ReasonStoreFull)
	})
	wantNone(t, "did not get their onStoreError answer", during.where(func(r request) bool { return r.source != source(r.mode) }))
	for _, m := range d.modes {
		if len(during.from(source(m))) < perUser {
			t.Fatalf("%s decided only %d requests", m, len(during.from(source(m))))
		}
	}
	wantNone(t, "failed, though not under Deny", d.all.where(func(r request) bool { return r.failed() && r.mode != deny }))
	wantShares(t, during.from(byLocal).where(isNew))
	d.wantLocalCharged(from)
	wantNone(t, "waited beyond the timeout", d.all.where(func(r request) bool { return r.took() > 2*form.redisTimeout+slack }))
	wantNoWait(t, during.where(func(r request) bool { return r.sent.After(from.Add(2 * form.redisTimeout)) }))
	d.wantRecovery(5 * time.Second)
	return d
}

// wantShares wants each replica to have admitted exactly its share to each user.
func wantShares(t *testing.T, decidedLocally requests) {
	t.Helper()
	for _, user := range decidedLocally.byUser() {
		for replica := range replicas {
			here := user.where(func(r request) bool { return r.replica == replica })
			if len(here.admitted()) != min(share, len(here)) {
				t.Errorf("want a replica to admit %d:\n%s", share, lines(here))
				return
			}
		}
	}
}

// wantLocalCharged wants Redis to have been charged, once, for all that the users were admitted who
// came under Local after the fault began.
func (d *drill) wantLocalCharged(from time.Time) {
	d.t.Helper()
	for _, user := range d.all.byUser() {
		if first := user[0]; first.source == byLocal && first.sent.After(from) && first.algorithm != "Concurrency" {
			left := d.load.peek(local, "/"+first.algorithm, "user", first.user).Remaining
			if want := max(0, limit-len(user.admitted())); left != want {
				d.t.Errorf("Redis has %d left, want %d:\n%s", left, want, lines(user))
			}
		}
	}
}

// wantNoWait looks at the median, which a busy machine does not move as it does the slowest.
func wantNoWait(t *testing.T, withBreakerOpen requests) {
	t.Helper()
	slices.SortFunc(withBreakerOpen, func(a, b request) int { return int(a.took() - b.took()) })
	if median := withBreakerOpen[len(withBreakerOpen)/2].took(); median > form.redisTimeout/4 {
		t.Errorf("with the breaker open, half of the requests took %s or more", median)
	}
}

func redisKilled(t *testing.T, c *controlPlane) {
	server := startRedis(t)
	d := outage(t, c, server, v1alpha1.ReasonStoreDown,
		func() { server.Stop(os.Kill) },
		func() *testenv.Redis { return startRedisAt(t, server.Addr) })
	d.record("Redis killed, back empty")
	if got := len(d.returned.admitted()); got != waveUsers*limit {
		t.Errorf("users whose counters were lost got %d more requests, want one more limit each", got)
	}
}

func redisRestarted(t *testing.T, c *controlPlane) {
	durable := []string{"--appendonly", "yes", "--dir", t.TempDir()}
	server := startRedis(t, durable...)
	d := outage(t, c, server, v1alpha1.ReasonStoreDown,
		func() { server.Stop(syscall.SIGTERM) },
		func() *testenv.Redis { return startRedisAt(t, server.Addr, durable...) })
	d.record("Redis restarted, with its data")
	d.wantRemembered()
}

func redisFrozen(t *testing.T, c *controlPlane) {
	server := startRedis(t)
	d := outage(t, c, server, v1alpha1.ReasonStoreDown,
		func() { must(t, server.Signal(syscall.SIGSTOP)) },
		func() *testenv.Redis {
			must(t, server.Signal(syscall.SIGCONT))
			return server
		})
	d.record("Redis frozen")
	d.wantRemembered()
}

func redisFull(t *testing.T, c *controlPlane) {
	server := startRedis(t, "--maxmemory", "16mb", "--maxmemory-policy", "noeviction")
	d := outage(t, c, server, v1alpha1.ReasonStoreFull,
		func() { server.Do(t, "setrange", "ballast", 16<<20, "x") },
		func() *testenv.Redis {
			server.Do(t, "del", "ballast")
			return server
		})
	d.record("Redis out of memory")
	d.wantRemembered()
}

func scriptsFlushed(t *testing.T, c *controlPlane) {
	server := startRedis(t)
	d := startDrill(c.startSite(t, standalone(server.Addr), allow), withoutReceipts)
	repeat(50*time.Millisecond, func() { server.Do(t, "script", "flush") })
	d.finish(server)
	d.record("Scripts flushed every 50 ms")
	d.wantUnharmed()
}

func repliesLost(t *testing.T, c *controlPlane) {
	server := startRedis(t)
	forwarder := testenv.StartForwarder(t, server.Addr)
	d := startDrill(c.startSite(t, standalone(forwarder.Addr), deny), withReceipts)
	repeat(50*time.Millisecond, func() { forwarder.DropReply("evalsha") })
	d.finish(server)
	d.record("A reply lost every 50 ms")
	lost := d.wantChargedOnce(d.all)
	if lost == 0 {
		t.Error("no reply was lost after its script had charged")
	}
	results.note(t, "Lost replies: %d requests had been charged when their reply was lost, each once.", lost)
	d.wantNothingOver()
	d.wantRemembered()
	d.wantRecovery(5 * time.Second)
}
