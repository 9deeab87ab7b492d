package enforcer_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/admin"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestAPolicyThatCannotBeUsedKeepsItsLastGoodVersion(t *testing.T) {
	for _, damage := range []func(*wire.Limit){
		func(l *wire.Limit) { l.Match = []wire.Match{{PathRegex: "("}} },
		func(l *wire.Limit) { l.Algorithm = "Future" },
		func(l *wire.Limit) { l.WindowMs = 0 },
		func(l *wire.Limit) { l.Limit = -1 },
	} {
		r := newRig(t, keyed("match: [{path: /a}]"))
		snapshot := snapshotOf(t, keyed("match: [{path: /never}]"), keyed("match: [{path: /b}]"))
		damage(&snapshot.Policies[0].Policy.Limits[0])
		r.Load(snapshot)
		r.expect([]int{200, 200, 429}, "/a")
		r.expect([]int{200, 200, 429}, "/b")
		report := r.Report(false)
		if len(report.Faults) != 1 || report.Faults[0].Source != "shop/p0" || report.Policies[0].Hash == snapshot.Policies[0].Hash {
			t.Errorf("%+v", report)
		}
	}
}

func TestReplicasAdmitExactlyTheLimitAndShareTheirTotals(t *testing.T) {
	const spec = "limits: [{name: l, algorithm: FixedWindow, limit: 50, window: 1h}]"
	server := testenv.StartRedis(t)
	replica := func() *rig {
		r, snapshot := rigWith(t, enforcer.Options{Store: onRedis(t, server)}, spec), snapshotOf(t, spec)
		snapshot.Policies[0].Policy.UID, snapshot.Policies[0].Hash = "uid", "stored"
		r.Load(snapshot)
		return r
	}
	running, stop := context.WithCancel(ctx)
	var replicas, clients sync.WaitGroup
	var admitted atomic.Int64
	for range 3 {
		r := replica()
		replicas.Go(func() { r.Run(running) })
		for range 30 {
			clients.Go(func() {
				for range 10 {
					if r.send("/").Admitted() {
						admitted.Add(1)
					}
				}
			})
		}
	}
	clients.Wait()
	stop()
	replicas.Wait()
	same(t, "admitted", admitted.Load(), 50)

	successor := replica()
	successor.Reporter.SyncTotals(ctx)
	totals := successor.usage().Totals
	same(t, "totals after every replica was replaced", totals.Counts, wire.Counts{Allowed: 50, Denied: 850})
	same(t, "the limit's totals", totals.Limits["l"], totals.Counts)
}

func TestEachLimitChoosesItsAnswerToAStoreError(t *testing.T) {
	server := testenv.StartRedis(t)
	r := rigWith(t, enforcer.Options{Store: onRedis(t, server), Replicas: 2}, `limits:
- {name: local, algorithm: FixedWindow, limit: 5, window: 1h, match: [{pathPrefix: /local}], costs: [{match: [{path: /local/big}], value: 4}]}
- {name: open, algorithm: FixedWindow, limit: 1, window: 1h, match: [{path: /open}], onStoreError: Allow}
- {name: closed, algorithm: FixedWindow, limit: 9, window: 1h, match: [{path: /local/closed}], onStoreError: Deny}
- {name: trial, algorithm: FixedWindow, limit: 9, window: 1h, onStoreError: Deny, mode: Shadow}`)
	server.Stop(os.Kill)
	r.expect([]int{200, 200, 200}, "/open")
	r.expect([]int{503, 503, 503}, "/local/closed")
	r.expect([]int{503}, "/local/big")
	r.expect([]int{200, 200, 429}, "/local")
	same(t, "health", r.Report(false).Store.State, wire.StoreDown)
	same(t, "fallbacks to Allow", r.metric("headgate_fallback_decisions_total", "Allow"), 3)
}

func TestAPassLetsOneKeyThroughUntilItExpires(t *testing.T) {
	const spec = "limits:\n" + perUser
	r := newRig(t, spec)
	other := rigWith(t, r.options, spec)
	r.expect([]int{200, 200, 429}, "/", "X-User: a")
	key := wire.KeyRequest{Policy: "shop/p0", Key: []string{"a"}, ForMs: 60_000}
	answer, err := r.Allow(ctx, key)
	if err != nil || !answer.Limits[0].AllowedUntil.Equal(start.Add(time.Minute)) || answer.Limits[0].Remaining != 0 {
		t.Fatal(answer, err)
	}
	same(t, "sync", other.SyncPasses(ctx), nil)
	other.expect([]int{200, 200, 200}, "/", "X-User: a")
	other.expect([]int{200, 200, 429}, "/", "X-User: b")
	same(t, "passes in the report", len(other.Report(false).Policies[0].Passes), 1)
	r.advance(time.Minute)
	other.expect([]int{429}, "/", "X-User: a")
	same(t, "passes once expired", len(other.Report(false).Policies[0].Passes), 0)
}

func TestAdminRequestsNameTheirMistake(t *testing.T) {
	r := newRig(t, "limits:\n"+perUser)
	for want, req := range map[string]wire.KeyRequest{
		`policy "shop/x"`:            {Policy: "shop/x"},
		"the policy has user":        {Policy: "shop/p0", Limit: "x"},
		`tier "x"`:                   {Policy: "shop/p0", Tier: "x"},
		"user takes [Header X-User]": {Policy: "shop/p0", Key: []string{"a", "b"}},
		"at most 168h":               {Policy: "shop/p0", Key: []string{"a"}, ForMs: 1 << 40},
	} {
		_, err := r.Allow(ctx, req)
		if !errors.Is(err, admin.ErrNotFound) && !errors.Is(err, admin.ErrBadKey) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", req, err, want)
		}
	}
}

func TestLogsAndMetricsDoNotGrowWithClients(t *testing.T) {
	r := newRig(t, "limits:\n"+perUser)
	series := testutil.CollectAndCount(r.registry)
	for i := range 1000 {
		r.expect([]int{200, 200, 429}, "/", fmt.Sprint("X-User: ", i))
	}
	r.advance(time.Second)
	r.send("/", "X-User: 999")
	same(t, "series", testutil.CollectAndCount(r.registry), series)
	lines := strings.Split(strings.TrimSpace(r.log.String()), "\n")
	if len(lines) != 6 || !strings.Contains(lines[5], `"limit":"user"`) || !strings.Contains(lines[5], `"notLogged":995`) {
		t.Errorf("logged %q", lines)
	}
	same(t, "metric", testutil.GatherAndCompare(r.registry, strings.NewReader(`
# HELP headgate_decisions_total Requests that a policy allowed or denied.
# TYPE headgate_decisions_total counter
headgate_decisions_total{policy="shop/p0",result="allowed"} 2000
headgate_decisions_total{policy="shop/p0",result="denied"} 1001
`), "headgate_decisions_total"), nil)
}

func TestExplainSaysWhyAndChargesNothing(t *testing.T) {
	r := newRig(t, `exempt: [{path: /healthz}]
tiers: [{name: office, match: [{sourceCIDRs: [10.0.0.0/8]}]}, {name: docs, match: [{sourceCIDRs: [192.0.2.0/24]}]}]
limits:
- {name: writes, algorithm: FixedWindow, limit: 1, window: 1h, match: [{methods: [POST]}]}
- {name: all, algorithm: FixedWindow, limit: 9, window: 1h, key: [{from: ClientIP}], tiers: [{name: docs, limit: 1}]}`)
	x := r.explain(r.request("/"))
	same(t, "exemption", x.NotExempt, "match[0] fails on the path")
	same(t, "tiers", fmt.Sprint(x.Tiers), "[{office false match[0] fails on sourceCIDRs} {docs true match[0] holds}]")
	same(t, "writes", x.Limits[0].Reason, "match[0] fails on methods")
	same(t, "all", x.Limits[1], rules.LimitExplanation{
		Name: "all", Algorithm: wire.FixedWindow, Mode: wire.ModeEnforce, Applies: true, Key: "192.0.2.1", Cost: 1, Limit: 1, WindowMs: 3_600_000,
	})
	same(t, "exempt", r.explain(r.request("/healthz")).Exemption, "exempt[0]")
	r.expect([]int{200, 429}, "/")
}
