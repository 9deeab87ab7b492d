package status

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

var version = &resolve.Version{Limits: []string{"hourly"}, TopKeys: 1}

func reading(epoch, count int64) observe.Usage {
	counts := wire.Counts{Allowed: count, Denied: 2 * count, ShadowDenied: 3 * count}
	return observe.Usage{Totals: &wire.Totals{Epoch: epoch, Counts: counts, Limits: map[string]wire.Counts{"hourly": counts}}}
}

func TestTotalsCountEachRequestOnce(t *testing.T) {
	var usage *v1alpha1.Usage
	for _, step := range []struct {
		name string
		seen observe.Usage
		want int64
	}{
		{"before any request", reading(0, 0), 0},
		{"the first requests", reading(100, 5), 5},
		{"a pod that lags", reading(100, 4), 5},
		{"it catches up", reading(100, 7), 7},
		{"no pod has read them", observe.Usage{}, 7},
		{"Redis is empty", reading(0, 0), 7},
		{"Redis begins again", reading(200, 2), 9},
		{"and goes on", reading(200, 3), 10},
		{"moved back to the first Redis", reading(100, 7), 10},
		{"which goes on", reading(100, 8), 11},
		{"moved to the second again", reading(200, 3), 11},
		{"a third", reading(300, 1), 12},
	} {
		usage = Advance(usage, step.seen, version, time.Now())
		limit := usage.Limits[0]
		if usage.Allowed != step.want || usage.Denied != 2*step.want || limit.Allowed != step.want || limit.ShadowDenied != 3*step.want {
			t.Fatalf("%s: %+v, want %d allowed", step.name, usage, step.want)
		}
	}
}

func TestUsageStopsChangingOnceItHasDecayed(t *testing.T) {
	busy := reading(100, 5)
	busy.RequestsPerSecond = 41.53
	busy.Limits = map[string]observe.Keys{"hourly": {Active: 2, Top: []wire.KeyUsage{{Key: strings.Repeat("é", 600)}, {Key: "b"}}}}
	now := time.Unix(1000, 500)
	usage := Advance(nil, busy, version, now)
	top := usage.Limits[0].TopKeys
	if usage.RequestsPerSecond != "41.5" || len(top) != 1 || len(top[0].Key) > maxText || !utf8.ValidString(top[0].Key) {
		t.Errorf("under traffic: %+v", usage)
	}
	idle := Advance(usage, reading(100, 5), version, now.Add(time.Minute))
	if idle.RequestsPerSecond != "0" || idle.Limits[0].TopKeys != nil || idle.UpdatedAt.Unix() != 1060 {
		t.Errorf("idle: %+v", idle)
	}
	for _, later := range []*v1alpha1.Usage{Advance(idle, reading(100, 5), version, now.Add(time.Hour)), AtRest(idle, now.Add(time.Hour))} {
		if !equality.Semantic.DeepEqual(idle, later) {
			t.Errorf("an hour later: %+v, want %+v", later, idle)
		}
	}
}
