// Package redisstore keeps counters in Redis 7 or later, or Valkey: standalone, behind Sentinel, or
// as a Cluster. Decisions are made by a Lua script, in batches, by Redis's clock.
//
// A call goes from a Store method into the queue of a lane (lane.go). The lane's sender (sender.go)
// takes it in a batch to the primary (route.go) that the directory (directory.go) names, unless the
// breaker (breaker.go) is open. On Cluster, the lanes of one primary travel together (carrier.go).
package redisstore

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Store is a store.Remote that is safe for concurrent use.
type Store struct {
	shared
	denials *denials
	closing sync.Once
}

var _ store.Remote = (*Store)(nil)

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
	keyCounts keyCounts
	// lanes has one for each tag, and lane 0 stands for all of them until bySlot is closed: at once on
	// Cluster, and else when the address turns out to check slots.
	lanes      []*lane
	lanesInUse atomic.Int32
	bySlot     chan struct{}

	running sync.WaitGroup
	closed  chan struct{}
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
		scripts: scripts, dialer: dialer, logger: options.Logger, closed: make(chan struct{}), bySlot: make(chan struct{}),
		keyCounts: keyCounts{expiring: map[string]map[int64]int64{}},
	}}
	s.lanes = []*lane{newLane(&s.shared, 0)}
	for tag := 1; tag < len(tags) && s.topology != Sentinel; tag++ {
		s.lanes = append(s.lanes, newLane(&s.shared, tag))
	}
	if s.lanesInUse.Store(1); s.topology == Cluster {
		s.lanesInUse.Store(int32(len(s.lanes)))
		close(s.bySlot)
	}
	s.metrics = newMetrics(options.Registerer, s)

	addresses := slices.Clone(options.Addresses)
	if s.topology == Standalone {
		for _, l := range s.lanes {
			l.primary.Store(&addresses[0])
		}
	} else {
		s.directory = &directory{
			dialer: *dialer, masterName: options.MasterName, lanes: s.lanes,
			seeds: addresses, sources: slices.Clone(addresses), asked: make(chan struct{}),
		}
		s.directory.dialer.sentinel, s.directory.dialer.database = s.topology == Sentinel, 0
		s.running.Go(func() { s.directory.run(s.closed) })
	}
	for _, l := range s.lanes {
		s.running.Go(newSender(l).work)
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
	for _, l := range s.inUse() {
		if err := l.fault.Load(); err != nil {
			return wire.StoreHealth{State: wire.StoreDown, Message: (*err).Error()}
		} else if l.keepsBeingLate(s.timeout) {
			return wire.StoreHealth{State: wire.StoreDown, Message: l.describe() + ": each batch takes longer than the timeout"}
		} else if last := l.keepsRefusing(); last != nil {
			return wire.StoreHealth{State: wire.StoreDown, Message: last.message}
		} else if last := l.shortage.Load(); last != nil {
			health = wire.StoreHealth{State: wire.StoreFull, Message: last.message}
		} else if !l.reached.Load() && health.State == wire.StoreOK {
			health.State = wire.StoreConnecting
		}
	}
	if health.State == wire.StoreFull {
		health.MostKeys = s.keyCounts.count()
		health.MostKeys = health.MostKeys[:min(len(health.MostKeys), wire.MaxMostKeys)]
	}
	return health
}

// Shard implements store.Remote.
func (s *Store) Shard(counter store.Counter) int { return s.laneOf(tagOf(counter.Spread)).tag }

// Up implements store.Remote.
func (s *Store) Up(shard int) bool { return s.lanes[shard].fault.Load() == nil }

// Full implements store.Remote.
func (s *Store) Full(shard int) bool { return s.lanes[shard].full.Load() }

// Skew implements store.Remote.
func (s *Store) Skew(shard int) time.Duration { return time.Duration(s.lanes[shard].skew.Load()) }

func (s *shared) inUse() []*lane { return s.lanes[:s.lanesInUse.Load()] }

func (s *shared) laneOf(tag int) *lane { return s.lanes[tag%len(s.inUse())] }
