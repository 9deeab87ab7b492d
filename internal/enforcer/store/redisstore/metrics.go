package redisstore

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/headgate-dev/headgate/internal/wire"
)

var keysDesc = prometheus.NewDesc("headgate_store_keys",
	"Estimate of the counters that this replica made for a policy and that are still in Redis.", []string{"policy"}, nil)

type metrics struct {
	errors              *prometheus.CounterVec
	batchSize, duration prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer, s *Store) metrics {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "headgate_store_up", Help: "1 while every Redis primary takes charges, 0 while one is down or full.",
	}, func() float64 {
		if s.Health().State == wire.StoreOK {
			return 1
		}
		return 0
	})
	if registerer != nil {
		registerer.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			for _, entry := range s.keyCounts.count() {
				out <- prometheus.MustNewConstMetric(keysDesc, prometheus.GaugeValue, float64(entry.Keys), entry.Policy)
			}
		}))
	}
	m := metrics{
		errors: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "headgate_store_errors_total", Help: "Calls to Redis that failed, and checks refused as overloaded.",
		}, []string{"reason"}),
		batchSize: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "headgate_store_batch_size", Help: "Operations in one call to Redis.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 9),
		}),
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "headgate_store_duration_seconds", Help: "Round trip of one batch that Redis answered.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1},
		}),
	}
	for _, reason := range []string{reasonTimeout, reasonConnection, reasonAuth, reasonFull, reasonReadOnly, reasonOverloaded, reasonCounter, reasonOther} {
		m.errors.WithLabelValues(reason)
	}
	return m
}
