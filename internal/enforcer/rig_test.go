package enforcer_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/admin"
	"github.com/headgate-dev/headgate/internal/enforcer/door/checkapi"
	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/enforcer/outcome"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/enforcer/store/redisstore"
	"github.com/headgate-dev/headgate/internal/source"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

var (
	ctx   = context.Background()
	start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

// rig is an engine with a clock that only the test moves.
type rig struct {
	*enforcer.Decider
	admin.Admin
	tickets  *outcome.Tickets
	options  enforcer.Options
	t        testing.TB
	elapsed  *atomic.Int64
	log      bytes.Buffer
	registry *prometheus.Registry
}

// rls is a door that can neither wait nor see the response.
var rls = rules.Door{Name: "rls", Integration: wire.IntegrationCheck, Waiter: rules.NobodyWaits}

func newRig(t testing.TB, spec string) *rig { return rigWith(t, enforcer.Options{}, spec) }

func rigWith(t testing.TB, options enforcer.Options, spec string) *rig {
	r := &rig{t: t, elapsed: new(atomic.Int64), registry: prometheus.NewPedanticRegistry()}
	if options.Store == nil {
		options.Now = func() time.Time { return start.Add(time.Duration(r.elapsed.Load())) }
		options.Store = memory.New(memory.Options{Now: options.Now})
	}
	options.Logger, options.Registerer = slog.New(slog.NewJSONHandler(&r.log, nil)), r.registry
	r.options, r.Admin = options, admin.Admin{Engine: enforcer.New(options), Logger: options.Logger}
	r.tickets = outcome.NewTickets(r.Admin.Engine, []byte("shared by the replicas"))
	r.use(proxy.Abilities)
	r.load(spec)
	return r
}

func onRedis(t testing.TB, server *testenv.Redis) store.Store {
	t.Helper()
	s, err := redisstore.New(redisstore.Options{URL: server.URL(), Timeout: 5 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// snapshotOf wraps each spec, less its target, in a policy: the first is shop/p0. A document
// that has a kind is taken as it is.
func snapshotOf(t testing.TB, specs ...string) wire.Snapshot {
	t.Helper()
	var documents []string
	for i, spec := range strings.Split(strings.Join(specs, "\n---\n"), "\n---\n") {
		if !strings.Contains(spec, "kind:") {
			spec = fmt.Sprintf("apiVersion: headgate.dev/v1alpha1\nkind: RateLimitPolicy\nmetadata: {name: p%d, namespace: shop}\nspec:\n  targetRefs: [{name: orders}]\n  ", i) +
				strings.ReplaceAll(strings.TrimSpace(spec), "\n", "\n  ")
		}
		documents = append(documents, spec)
	}
	snapshot, err := source.Parse("test.yaml", strings.NewReader(strings.Join(documents, "\n---\n")))
	if err != nil || len(snapshot.Faults) > 0 {
		t.Fatal(err, snapshot.Faults)
	}
	return snapshot
}

func (r *rig) load(specs ...string) {
	r.t.Helper()
	snapshot := snapshotOf(r.t, specs...)
	if snapshot.Policies[0].Policy.Integration == wire.IntegrationCheck {
		r.use(checkapi.Abilities)
	}
	r.Load(snapshot)
	if faults := r.Report(false).Faults; len(faults) > 0 {
		r.t.Fatal(faults)
	}
}

func (r *rig) advance(span time.Duration) { r.elapsed.Add(int64(span)) }

// request builds a GET from 192.0.2.1. Each extra is a header, "@address" or "name=attribute".
func (r *rig) request(uri string, extras ...string) *rules.Request {
	req := &rules.Request{Target: "shop/orders", Peer: netip.MustParseAddr("192.0.2.1"), Method: "GET", URI: uri, Header: http.Header{}}
	for _, extra := range extras {
		if addr, found := strings.CutPrefix(extra, "@"); found {
			req.Peer = netip.MustParseAddr(addr)
		} else if name, value, found := strings.Cut(extra, ": "); found {
			req.Header.Add(name, value)
		} else {
			name, value, _ := strings.Cut(extra, "=")
			req.Attributes = append(req.Attributes, rules.Attribute{Name: name, Value: value})
		}
	}
	return req
}

func (r *rig) decide(req *rules.Request) *enforcer.Decision {
	d := new(enforcer.Decision)
	r.Decide(ctx, req, d)
	return d
}

func (r *rig) send(uri string, extras ...string) *enforcer.Decision {
	return r.decide(r.request(uri, extras...))
}

func (r *rig) use(door rules.Door) { r.Decider = r.Admin.Engine.For(door) }

func (r *rig) track(d *enforcer.Decision) *outcome.Tracker { return outcome.Follow(r.Admin.Engine, d) }

func (r *rig) follow(uri string, extras ...string) *outcome.Tracker {
	return r.track(r.send(uri, extras...))
}

func (r *rig) explain(req *rules.Request) rules.Explanation {
	return r.Rules().Policies[0].Explain(req, r.Now())
}

// metric adds up the series of a name that have all the given label values.
func (r *rig) metric(name string, values ...string) (sum int64) {
	families, err := r.registry.Gather()
	same(r.t, "gathering", err, nil)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			lacks := func(value string) bool { return !strings.Contains(fmt.Sprint(series.GetLabel()), strconv.Quote(value)) }
			if family.GetName() == name && !slices.ContainsFunc(values, lacks) {
				sum += int64(series.GetCounter().GetValue() + series.GetGauge().GetValue())
			}
		}
	}
	return sum
}

// expect sends one request for each status.
func (r *rig) expect(statuses []int, uri string, extras ...string) {
	r.t.Helper()
	var got []int
	for range statuses {
		got = append(got, r.send(uri, extras...).Status)
	}
	if !slices.Equal(got, statuses) {
		r.t.Errorf("%s %q: got %v, want %v", uri, extras, got, statuses)
	}
}

func (r *rig) usage() *wire.Usage { return r.Report(true).Policies[0].Usage }

func (r *rig) problems() []string {
	r.Reporter.LookForProblems(ctx)
	var reasons []string
	for _, problem := range r.Report(false).Policies[0].Problems {
		reasons = append(reasons, problem.Reason)
	}
	return reasons
}

func headersOf(d *enforcer.Decision) string { return fmt.Sprint(reply.AppendHeaders(nil, d)) }

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
