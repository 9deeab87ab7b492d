//go:build faults

package faults

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/testenv"
)

// Replies are held back, so that a replica has a batch in flight whenever it dies.
func enforcersKilled(t *testing.T, c *controlPlane) {
	server := startRedis(t)
	forwarder := testenv.StartForwarder(t, server.Addr)
	forwarder.Delay(30 * time.Millisecond)
	d := startDrill(c.startSite(t, standalone(forwarder.Addr), allow), withReceipts)
	kills, midBatch := 0, 0
	kill := func() {
		d.killPod(kills % replicas)
		d.startPod(kills % replicas)
		kills++
	}
	repeat(300*time.Millisecond, kill)
	// A batch of denials charges nothing, and leaves no sign of having been cut off.
	for range 30 {
		if midBatch = d.wantChargedOnce(d.load.answers().from(byNobody)); midBatch > 0 {
			break
		}
		kill()
	}
	forwarder.Delay(0)
	d.finish(server)
	d.record("Enforcers killed mid-batch")
	if midBatch = d.wantChargedOnce(d.all); midBatch == 0 {
		t.Error("no enforcer died between a charge and its answer")
	}
	results.note(t, "Killed enforcers: %d were killed. %d requests were charged and never answered.", kills, midBatch)
	wantNone(t, "were decided without Redis", d.all.from(byAllow))
	d.wantNothingOver()
	d.wantRemembered()
	d.wantRecovery(5 * time.Second)
}

// Redis sleeps between any two batches of a replica, and each request has nine limits. The replicas
// can then decide about 300 requests a second, so their queues fill and stay full.
func redisSlow(t *testing.T, c *controlPlane) {
	server := startRedis(t, "--enable-debug-command", "local")
	redis := standalone(server.Addr)
	redis.Timeout = "1s"
	s := c.startSite(t, redis, allow)
	s.addLimits(7)
	s.await(v1alpha1.ConditionReady, metav1.ConditionTrue, "")
	d := startDrill(s, withReceipts)
	slow, speedUp := context.WithCancel(t.Context())
	defer speedUp()
	go func() {
		for server.Client.Do(slow, "debug", "sleep", 0.3).Err() == nil {
		}
	}()
	d.load.rate.Store(10 * baseRate)
	watched := d.pods[0].Load().Enforcer
	testenv.Eventually(t, patience, func() error {
		time.Sleep(500 * time.Millisecond)
		if len(d.load.answers().where(func(r request) bool { return r.source == byOverload && r.replica == 0 })) == 0 {
			return errors.New("the enforcer is not overloaded")
		}
		return nil
	})
	time.Sleep(3 * time.Second) // until those that need a ticket have been through the queue twice
	early := memoryInUse(t, watched)
	time.Sleep(2 * form.fault)
	late := memoryInUse(t, watched)
	d.load.rate.Store(baseRate)
	speedUp()
	d.finish(server)
	d.record("Redis slow, at ten times the load")

	refused := d.all.from(byOverload)
	wantNone(t, "were neither decided by Redis nor refused", d.all.where(request.fellBack))
	d.wantExact("at any time", func(requests) bool { return true })
	d.wantChargedOnce(refused[:min(len(refused), 500)])
	d.wantRemembered()
	d.wantRecovery(5 * time.Second)
	results.note(t, "Slow Redis, with `timeout: 1s`: one replica's live heap and stacks took %d MiB once its queue was full, and %d MiB %.0f s later.",
		early>>20, late>>20, 2*form.fault.Seconds())
	if late > early*3/2 {
		t.Errorf("memory grew from %d to %d bytes", early, late)
	}
}

var memoryStats = regexp.MustCompile(`(?m)^# (?:HeapAlloc|Stack) = (\d+)`)

// memoryInUse returns the bytes of heap and stacks that outlast a collection.
func memoryInUse(t *testing.T, enforcer *testenv.Enforcer) (total int) {
	t.Helper()
	profile := get(t, enforcer.AdminAddr+"/debug/pprof/heap?gc=1&debug=1")
	figures := memoryStats.FindAllStringSubmatch(profile, -1)
	if len(figures) != 2 {
		t.Fatalf("the heap profile has no figures: %.200s", profile)
	}
	for _, figure := range figures {
		bytes, err := strconv.Atoi(figure[1])
		must(t, err)
		total += bytes
	}
	return total
}

func get(t *testing.T, addrAndPath string) string {
	t.Helper()
	response, err := http.Get("http://" + addrAndPath)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return string(body)
}
