package enforcer

import (
	"github.com/prometheus/client_golang/prometheus"
)

// The labels of these come from policies alone, so their series go when a policy does.
var (
	decisionsDesc = prometheus.NewDesc("headgate_decisions_total",
		"Requests that a policy allowed or denied.", []string{"policy", "result"}, nil)
	limitDecisionsDesc = prometheus.NewDesc("headgate_limit_decisions_total",
		"Requests that a limit allowed, denied, or would have denied in Shadow mode.", []string{"policy", "limit", "result"}, nil)
	fallbacksDesc = prometheus.NewDesc("headgate_fallback_decisions_total",
		"Decisions of limits that could not reach the store, by their onStoreError.", []string{"policy", "action"}, nil)
	problemDesc = prometheus.NewDesc("headgate_policy_problem",
		"1 while something keeps a policy from working as written.", []string{"policy", "reason"}, nil)
	policiesDesc = prometheus.NewDesc("headgate_policies", "Policies in force.", nil, nil)
	faultsDesc   = prometheus.NewDesc("headgate_config_faults", "Files, ConfigMaps and policies that could not be used.", nil, nil)
	backlogDesc  = prometheus.NewDesc("headgate_backlog_entries", "Costs, refunds, slot releases and finished tickets that wait for the store.", nil, nil)
	waitingDesc  = prometheus.NewDesc("headgate_waiting_requests", "Requests that wait their turn in a LeakyBucket.", nil, nil)
)

// metrics is a collector that reads the engine's own counts when it is scraped.
type metrics struct {
	engine *Engine
	own    []prometheus.Collector

	duration        [doorCount]prometheus.Observer
	unknownTarget   [doorCount]prometheus.Counter
	rejected        *prometheus.CounterVec
	overloaded      prometheus.Counter
	lostSettlements prometheus.Counter
}

func newMetrics(e *Engine) *metrics {
	duration := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "headgate_decision_duration_seconds", Help: "Time to decide a request, without any LeakyBucket delay.",
		Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1},
	}, []string{"door"})
	unknown := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "headgate_unknown_target_total", Help: "Requests for a target that no policy names at that door.",
	}, []string{"door"})
	m := &metrics{
		engine: e,
		rejected: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "headgate_rejected_checks_total", Help: "Calls that got no verdict, for a bad check token or their form.",
		}, []string{"door", "reason"}),
		overloaded: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "headgate_overloaded_total", Help: "Requests answered with 503 because too many were queued or waiting.",
		}),
		lostSettlements: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "headgate_lost_settlements_total", Help: "Refunds, response costs and slot releases that were dropped before the store took them.",
		}),
	}
	m.own = []prometheus.Collector{duration, unknown, m.rejected, m.overloaded, m.lostSettlements}
	for door := range doorCount {
		m.duration[door], m.unknownTarget[door] = duration.WithLabelValues(door.String()), unknown.WithLabelValues(door.String())
		if door != DoorProxy { // a series that starts at zero shows its first increase
			m.rejected.WithLabelValues(door.String(), string(RejectedToken))
			m.rejected.WithLabelValues(door.String(), string(RejectedMalformed))
		}
	}
	return m
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, collector := range m.own {
		collector.Describe(out)
	}
	for _, desc := range []*prometheus.Desc{decisionsDesc, limitDecisionsDesc, fallbacksDesc, problemDesc, policiesDesc, faultsDesc, waitingDesc, backlogDesc} {
		out <- desc
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, collector := range m.own {
		collector.Collect(out)
	}
	counter := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(value), labels...)
	}
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	config, now := m.engine.config.Load(), m.engine.options.Now()
	gauge(policiesDesc, len(config.policies))
	gauge(faultsDesc, len(config.faults))
	gauge(waitingDesc, int(m.engine.waiting.taken.Load()))
	if m.engine.fallback != nil {
		gauge(backlogDesc, m.engine.fallback.Len())
	}
	for _, p := range config.policies {
		totals := p.state.usage.Totals()
		counter(decisionsDesc, totals.Allowed, p.id, "allowed")
		counter(decisionsDesc, totals.Denied, p.id, "denied")
		for name, counts := range totals.Limits {
			counter(limitDecisionsDesc, counts.Allowed, p.id, name, "allowed")
			counter(limitDecisionsDesc, counts.Denied, p.id, name, "denied")
			counter(limitDecisionsDesc, counts.ShadowDenied, p.id, name, "shadow_denied")
		}
		for i, action := range fallbackActions {
			counter(fallbacksDesc, p.state.fallbacks[i].Load(), p.id, string(action))
		}
		for _, problem := range p.state.problems.current(now) {
			gauge(problemDesc, 1, p.id, problem.Reason)
		}
	}
}
