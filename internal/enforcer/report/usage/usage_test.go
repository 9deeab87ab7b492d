package usage

import (
	"crypto/sha256"
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

type name string

func (n name) KeyName() string { return string(n) }

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type pod struct {
	Policy
	limit *Limit
}

func newPod() *pod {
	p := new(pod)
	p.limit = p.Configure([]Layout{{Name: "l"}}, 3)[0]
	return p
}

func (p *pod) send(key string, denied bool, remaining int64, at time.Time) {
	sum := sha256.Sum256([]byte(key))
	p.limit.Record(wire.Counts{Allowed: 1}, &Hit{Counter: [16]byte(sum[:]), Denied: denied, Limit: 10, Remaining: remaining}, name(key), at)
	p.Record(wire.Counts{Allowed: 1}, at)
}

func (p *pod) keys(at time.Time) wire.LimitUsage { return p.Recent([]string{"l"}, at).Limits[0] }

func TestPodsMergeIntoExactFiguresForFewKeys(t *testing.T) {
	a, b := newPod(), newPod()
	for i := range 40 {
		a.send(fmt.Sprint("user-", i), false, 9, start)
		b.send(fmt.Sprint("user-", i+20), false, 9, start)
	}
	for range 5 {
		a.send("heavy", false, 4, start)
		b.send("heavy", true, 0, start.Add(time.Second))
	}
	merged := wire.MergeUsage(1, b.keys(start.Add(time.Second)), a.keys(start.Add(time.Second)))
	want := wire.KeyUsage{Key: "heavy", Requests: 10, Denied: 5, Limit: 10, Remaining: 0, SeenAt: start.Add(time.Second)}
	if merged.ActiveKeys() != 61 || len(merged.TopKeys) != 1 || merged.TopKeys[0] != want {
		t.Errorf("got %d keys and %+v", merged.ActiveKeys(), merged.TopKeys)
	}
}

func TestAFloodOfKeysHidesNoHeavyOneAndTakesNoMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	p, before := newPod(), heap()
	const flood = 100_000
	for i := range flood {
		p.send(fmt.Sprint("flood-", i), false, 9, start)
		if i > flood/2 && i%4 == 0 {
			p.send("heavy", true, 0, start)
		}
	}
	if grown := heap() - before; grown > 256<<10 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	usage := p.keys(start)
	if top := usage.TopKeys[0]; top.Key != "heavy" || top.Requests > flood/8 {
		t.Errorf("the top key is %+v", top)
	}
	if got := float64(usage.ActiveKeys()); math.Abs(got-flood) > 0.2*flood {
		t.Errorf("%v active keys, want about %d", got, flood)
	}
}

func TestRecentUsageEndsAfterAMinuteAndTotalsStay(t *testing.T) {
	p := newPod()
	for i := range 1200 {
		p.send("a", false, 1, start.Add(time.Duration(i)*100*time.Millisecond))
	}
	end := start.Add(2 * time.Minute)
	if got := p.Recent(nil, end).RequestsPerSecond; got != 10 {
		t.Errorf("the rate is %v, want 10", got)
	}
	later := p.Recent([]string{"l"}, end.Add(time.Minute))
	if later.RequestsPerSecond != 0 || later.Limits[0].ActiveKeys() != 0 || len(later.Limits[0].TopKeys) != 0 {
		t.Errorf("a minute later: %+v", later)
	}
	p.Configure([]Layout{{Name: "new"}, {Name: "l"}}, 3)
	if totals := p.Totals(); totals.Allowed != 1200 || totals.Limits["l"].Allowed != 1200 {
		t.Errorf("totals after an edit: %+v", totals)
	}
}
