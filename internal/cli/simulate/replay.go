package simulate

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/headgate-dev/headgate/internal/cli/accesslog"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/outcome"
	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Bounds on memory, for each policy.
const (
	maxCounters = 1_000_000
	maxInFlight = 500_000
)

// replay is one policy's engine and its counts.
type replay struct {
	engine     *enforcer.Decider
	feed       *feed
	target     string
	now        time.Time
	inFlight   flights
	preflights preflights
	routes     *routes
	apart      *apart
	// passed counts the requests that came by the routes of the other policy only.
	passed int64

	report  *PolicyReport
	denials *series
	limits  map[string]*limitTally
	// shadowed is set when a Shadow limit would deny the request in hand.
	shadowed bool
	decision enforcer.Decision
}

// door applies every kind of limit. Its leases last, as if they were being renewed.
var door = rules.Door{Integration: wire.IntegrationProxy, SeesResponse: true, LeaseTTL: wire.MaxWindow, Waiter: rules.CallerWaits}

func newReplay(given Policy, log *accesslog.Reader, feed *feed, timeline *timeline, enforce bool) (*replay, error) {
	policy, err := wire.Decode[wire.Policy](wire.Encode(given.Policy)) // a copy to change
	if err != nil {
		return nil, err
	}
	if policy.Consumers != nil {
		policy.Consumers.Shards = given.Consumers.Shards // they are no part of the document, and never change
	}
	if enforce {
		enforceShadow(policy)
	}
	r := &replay{
		feed: feed, target: policy.Namespace + "/log", denials: timeline.newSeries(), limits: map[string]*limitTally{},
		report: &PolicyReport{Policy: render.Policy(policy.ID()), Origin: given.Origin}, preflights: newPreflights(policy.CORS, log),
	}
	fitting := fitting{log: log, policy: policy, report: r.report}
	r.routes = fitting.pickRoutes(feed)
	fitting.fit()
	if err := fitting.checkAddresses(feed); err != nil {
		return nil, err
	}
	r.apart = fitting.countApart(feed)
	for _, limit := range r.report.Limits {
		r.limits[limit.Name] = newLimitTally(limit, timeline.newSeries())
	}
	if policy.Integration == wire.IntegrationGateway {
		for i, limit := range policy.Limits {
			policy.Limits[i].MaxDelayMs = min(limit.MaxDelayMs, wire.ExtProcMaxDelay.Milliseconds())
		}
	}
	// The report keeps its own top keys.
	policy.Integration, policy.Targets, policy.TopKeys = wire.IntegrationProxy, []wire.Target{{Name: "log"}}, 0
	clock := func() time.Time { return r.now }
	counters := memory.New(memory.Options{Now: clock, MaxCounters: maxCounters})
	r.engine = enforcer.New(enforcer.Options{Store: counters, Now: clock, Observer: r.observe}).For(door)
	r.engine.Load(wire.Snapshot{Policies: []wire.Loaded{{Policy: policy}}})
	if faults := r.engine.Report(false).Faults; len(faults) > 0 {
		return nil, errors.New(faults[0].Message)
	}
	return r, nil
}

func enforceShadow(policy *wire.Policy) {
	if policy.Mode == wire.ModeShadow {
		policy.Mode = wire.ModeEnforce
	}
	for i := range policy.Limits {
		if policy.Limits[i].Mode == wire.ModeShadow {
			policy.Limits[i].Mode = wire.ModeEnforce
		}
	}
}

// decide reports whether the request is denied, or would be but for Shadow.
func (r *replay) decide(ctx context.Context, request *rules.Request, entry *accesslog.Entry) (bool, error) {
	if !r.routes.cover(entry) {
		r.passed++
		r.report.Allowed++
		return false, nil
	}
	for len(r.inFlight) > 0 && !r.inFlight[0].ends.After(entry.Time) {
		ended := heap.Pop(&r.inFlight).(*flight)
		r.now = ended.ends
		ended.tracker.Finish(ended.outcome)
	}
	d := &r.decision
	r.now, r.shadowed, request.Target = entry.Time, false, r.target
	r.engine.Decide(ctx, r.apart.complete(r.preflights.complete(request), entry), d)
	if tracker := outcome.Follow(r.engine.Engine, d); tracker != nil {
		if len(r.inFlight) >= maxInFlight {
			return false, errors.New("by the log's durations, over 500,000 requests are in flight at once; check --duration-unit")
		}
		heap.Push(&r.inFlight, &flight{entry.Time.Add(d.Delay + entry.Duration), tracker, r.feed.outcome(tracker, entry)})
	}
	r.report.count(d, r.shadowed)
	denied := !d.Admitted() || r.shadowed
	if denied {
		r.denials.count()
	}
	return denied, nil
}

func (r *replay) observe(o report.Observation) {
	r.shadowed = r.shadowed || (o.Shadow && o.Denied)
	r.limits[o.Limit].count(&o, r.report.Allowed+r.report.Denied+1)
}

func (r *replay) finish(topKeys int) {
	r.report.OverTime = r.denials.values
	if r.passed > 0 {
		r.report.Notes = append(r.report.Notes, fmt.Sprintf("it allows %s that only the other policy's targets cover", render.Plural(r.passed, "request")))
	}
	if r.preflights.count > 0 {
		r.report.Notes = append(r.report.Notes, fmt.Sprintf("OPTIONS requests are taken for CORS preflights unless the log says otherwise; it has %s, and lacks headers that would tell",
			render.Count(r.preflights.count)))
	}
	for _, limit := range r.report.Limits {
		if limit.NotSimulated == "" {
			r.report.Notes = append(r.report.Notes, r.limits[limit.Name].finish(topKeys)...)
		}
	}
}

// flight is an admitted request whose response has not ended.
type flight struct {
	ends    time.Time
	tracker *outcome.Tracker
	outcome outcome.Outcome
}

// flights is a heap, the soonest to end first.
type flights []*flight

func (f flights) Len() int           { return len(f) }
func (f flights) Less(i, j int) bool { return f[i].ends.Before(f[j].ends) }
func (f flights) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }
func (f *flights) Push(item any)     { *f = append(*f, item.(*flight)) }

func (f *flights) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
