// Package redisstore keeps counters in Redis 7 or later, or Valkey: standalone, behind Sentinel, or
// as a Cluster. Decisions are made by a Lua script, in batches, by Redis's clock.
//
// A call goes from a Store method through a lane (lane.go), which batches it (batch.go), to the
// primary (route.go) that the directory (directory.go) names, unless the breaker (breaker.go) is open.
package redisstore

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Store is a store.Store that is safe for concurrent use.
type Store struct {
	shared
	// lanes has one lane, or on Cluster one for each tag.
	lanes   []*lane
	denials *denials
	running sync.WaitGroup
	closing sync.Once
}

var _ store.Store = (*Store)(nil)

// shared is what all lanes have in common.
type shared struct {
	topology  string
	timeout   time.Duration
	keyspace  *keyspace
	scripts   scripts
	dialer    *dialer
	directory *directory
	metrics   metrics
	logger    *slog.Logger
	closed    chan struct{}
}

// New checks the options and returns at once. The store connects in the background, so it may be
// made while Redis is down.
func New(options Options) (*Store, error) { return newStore(options, builtIn) }

func newStore(options Options, scripts scripts) (*Store, error) {
	dialer, err := options.complete()
	if err != nil {
		return nil, err
	}
	s := &Store{denials: new(denials), shared: shared{
		topology: options.Topology, timeout: options.Timeout, keyspace: newKeyspace(options.KeyPrefix),
		scripts: scripts, dialer: dialer, logger: options.Logger, closed: make(chan struct{}),
	}}
	s.lanes = []*lane{newLane(&s.shared, 0)}
	for tag := 1; tag < len(tags) && s.topology == Cluster; tag++ {
		s.lanes = append(s.lanes, newLane(&s.shared, tag))
	}
	s.metrics = newMetrics(options.Registerer, s.Health)

	addresses := slices.Clone(options.Addresses)
	if s.topology == Standalone {
		s.lanes[0].primary.Store(&addresses[0])
	} else {
		s.directory = &directory{
			dialer: *dialer, masterName: options.MasterName, lanes: s.lanes,
			seeds: addresses, sources: slices.Clone(addresses), asked: make(chan struct{}),
		}
		s.directory.dialer.sentinel, s.directory.dialer.database = s.topology == Sentinel, 0
		s.running.Go(func() { s.directory.run(s.closed) })
	}
	for _, l := range s.lanes {
		s.running.Go(l.work)
		s.running.Go(l.watch)
	}
	return s, nil
}

// Close waits for the batches in flight and closes the connections.
func (s *Store) Close() error {
	s.closing.Do(func() { close(s.closed) })
	s.running.Wait()
	return nil
}

// Health implements store.Store.
func (s *Store) Health() wire.StoreHealth {
	health := wire.StoreHealth{State: wire.StoreOK}
	for _, l := range s.lanes {
		if f := l.fault.Load(); f != nil && health.State != wire.StoreDown {
			health = wire.StoreHealth{State: f.state, Message: f.err.Error()}
		} else if !l.reached.Load() && health.State == wire.StoreOK {
			health.State = wire.StoreConnecting
		}
	}
	return health
}

func (s *Store) laneOf(tag int) *lane { return s.lanes[tag%len(s.lanes)] }

type metrics struct {
	errors              *prometheus.CounterVec
	batchSize, duration prometheus.Histogram
}

func newMetrics(registerer prometheus.Registerer, health func() wire.StoreHealth) metrics {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "headgate_store_up", Help: "1 while every Redis primary takes charges, 0 while one is down or full.",
	}, func() float64 {
		if health().State == wire.StoreOK {
			return 1
		}
		return 0
	})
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
	for _, reason := range []string{reasonTimeout, reasonConnection, reasonAuth, reasonFull, reasonReadOnly, reasonOverloaded, reasonOther} {
		m.errors.WithLabelValues(reason)
	}
	return m
}
