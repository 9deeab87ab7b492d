package report

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The labels of these come from policies alone, so their series go when a policy does.
var (
	decisionsDesc = prometheus.NewDesc("headgate_decisions_total",
		"Requests that a policy allowed or denied.", []string{"policy", "result"}, nil)
	limitDecisionsDesc = prometheus.NewDesc("headgate_limit_decisions_total",
		"Requests that a limit allowed, denied, or would have denied in Shadow mode.", []string{"policy", "limit", "result"}, nil)
	fallbacksDesc = prometheus.NewDesc("headgate_fallback_decisions_total",
		"Decisions of limits that could not reach the store, by their onStoreError.", []string{"policy", "action"}, nil)
	callsDesc = prometheus.NewDesc("headgate_model_calls_total",
		"Calls to a language model that have ended, by whether their usage was read. One that is unread has paid its deposit.", []string{"policy", "usage"}, nil)
	failuresDesc = prometheus.NewDesc("headgate_expression_errors_total", "Expressions that failed at run time.", []string{"policy"}, nil)
	problemDesc  = prometheus.NewDesc("headgate_policy_problem",
		"1 while something keeps a policy from working as written.", []string{"policy", "reason"}, nil)
	policiesDesc = prometheus.NewDesc("headgate_policies", "Policies in force.", nil, nil)
	faultsDesc   = prometheus.NewDesc("headgate_config_faults", "Files, ConfigMaps and policies that could not be used.", nil, nil)
)

type metrics struct {
	// Overloaded counts the requests that got 503 because too many were queued or waiting.
	Overloaded, lostSettlements prometheus.Counter
	duration                    *prometheus.HistogramVec
	unknownTarget, rejected     *prometheus.CounterVec
}

func newMetrics(registerer prometheus.Registerer) metrics {
	factory := promauto.With(registerer)
	return metrics{
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "headgate_decision_duration_seconds", Help: "Time to decide a request, without any LeakyBucket delay.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1},
		}, []string{"door"}),
		unknownTarget: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "headgate_unknown_target_total", Help: "Requests for a target that has no policy for the way by which they came.",
		}, []string{"door"}),
		rejected: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "headgate_rejected_checks_total", Help: "Calls that got no verdict, for a bad check token or their form.",
		}, []string{"door", "reason"}),
		Overloaded: factory.NewCounter(prometheus.CounterOpts{
			Name: "headgate_overloaded_total", Help: "Requests answered with 503 because too many were queued or waiting.",
		}),
		lostSettlements: factory.NewCounter(prometheus.CounterOpts{
			Name: "headgate_lost_settlements_total", Help: "Refunds, response costs, slot releases and changes of history that were dropped before the store took them.",
		}),
	}
}

// Gauge adds a metric that is read when it is scraped.
func (r *Reporter) Gauge(name, help string, value func() int) {
	promauto.With(r.options.Registerer).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
}

// Door is the metrics of one door.
type Door struct {
	Duration      prometheus.Observer
	UnknownTarget prometheus.Counter
	reporter      *Reporter
	name          string
}

// Door starts a door's series at zero, so that they show their first increase.
func (r *Reporter) Door(door *rules.Door) Door {
	if door.Integration == wire.IntegrationCheck || door.Integration == wire.IntegrationInPlace {
		r.rejected.WithLabelValues(door.Name, string(RejectedToken))
		r.rejected.WithLabelValues(door.Name, string(RejectedMalformed))
	}
	return Door{r.duration.WithLabelValues(door.Name), r.unknownTarget.WithLabelValues(door.Name), r, door.Name}
}

// Rejection is why a door turned a caller away without deciding its request.
type Rejection string

// The rejections.
const (
	// RejectedToken: the token is missing or wrong, or is another namespace's.
	RejectedToken Rejection = "token"
	// RejectedMalformed: the call is too large, cannot be read, or lacks what its gateway must send.
	RejectedMalformed Rejection = "malformed"
)

// NoteRejection counts a call that got no verdict, and logs one a minute. A caller that fails open
// lets such a request through, and tells nobody.
func (d Door) NoteRejection(why Rejection) {
	d.reporter.rejected.WithLabelValues(d.name, string(why)).Inc()
	d.reporter.rejectionLog.Do(func() { d.reporter.options.Logger.Warn("rejecting checks", "door", d.name, "reason", why) })
}

// collector reads the policies' own counts when it is scraped.
type collector struct{ *Reporter }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{decisionsDesc, limitDecisionsDesc, fallbacksDesc, callsDesc, failuresDesc, problemDesc, policiesDesc, faultsDesc} {
		out <- desc
	}
}

func (r collector) Collect(out chan<- prometheus.Metric) {
	counter := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	recorder, now := r.Recorder(), r.options.Now()
	gauge(policiesDesc, len(recorder.Rules.Policies))
	gauge(faultsDesc, len(recorder.Rules.Faults))
	for p, state := range recorder.policies {
		totals := state.usage.Totals()
		counter(decisionsDesc, totals.Allowed, p.ID, "allowed")
		counter(decisionsDesc, totals.Denied, p.ID, "denied")
		for name, counts := range totals.Limits {
			counter(limitDecisionsDesc, counts.Allowed, p.ID, name, "allowed")
			counter(limitDecisionsDesc, counts.Denied, p.ID, name, "denied")
			counter(limitDecisionsDesc, counts.ShadowDenied, p.ID, name, "shadow_denied")
		}
		for i, action := range wire.StoreErrorAnswers {
			counter(fallbacksDesc, state.fallbacks[i].Load(), p.ID, string(action))
		}
		if p.LLM != nil {
			counter(callsDesc, state.calls.read.Load(), p.ID, "read")
			counter(callsDesc, state.calls.unread.Load(), p.ID, "unread")
		}
		if failures := state.failures.Load(); failures > 0 {
			counter(failuresDesc, failures, p.ID)
		}
		for _, problem := range state.problems.Current(now) {
			gauge(problemDesc, 1, p.ID, problem.Reason)
		}
	}
}
