package source

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	faultMissing    = "the ConfigMap is missing or has lost its label: until the manager restores it, running pods keep what it held and new pods are not ready"
	faultIncomplete = "a ConfigMap of the policy's consumers is missing or damaged: until the manager restores it, running pods keep the previous version and new pods are not ready"
	faultStray      = "the ConfigMap has the enforcer's label but is not one that the manager has put in force, so it is ignored: delete it"
)

// configMapStore is a cache.ReflectorStore that keeps what ConfigMaps decode to, and not the
// objects themselves.
//
// The manager's index says which policies are in force, and the ConfigMaps only what they are.
// Under a manager that writes no index, a policy is in force while its ConfigMap exists.
type configMapStore struct {
	enforcer string
	// changed holds a token while there is something new to take a snapshot of.
	changed chan struct{}

	mu      sync.Mutex
	entries map[string]configMapEntry
	shards  shardStore
	// managed is set by the first sign of a manager. From then on, only its names count.
	managed bool
	// routes outlasts its ConfigMap, which the garbage collector deletes while pods still drain.
	routes *wire.Routes
}

func newConfigMapStore(enforcer string) *configMapStore {
	return &configMapStore{enforcer: enforcer, changed: make(chan struct{}, 1), entries: map[string]configMapEntry{}, shards: shardStore{}}
}

func (s *configMapStore) Add(object any) error { return s.Update(object) }

func (s *configMapStore) Update(object any) error {
	return s.change(func() { s.put(object.(*corev1.ConfigMap)) })
}

func (s *configMapStore) Delete(object any) error {
	return s.change(func() { s.lose(object.(*corev1.ConfigMap).Name) })
}

func (s *configMapStore) Replace(objects []any, _ string) error {
	return s.change(func() {
		for name := range s.entries {
			s.lose(name)
		}
		for name := range s.shards {
			s.lose(name)
		}
		for _, object := range objects {
			s.put(object.(*corev1.ConfigMap))
		}
	})
}

func (s *configMapStore) Resync() error { return nil }

func (s *configMapStore) change(edit func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return nil
}

func (s *configMapStore) put(configMap *corev1.ConfigMap) {
	if s.shards.put(s.enforcer, configMap) {
		delete(s.entries, configMap.Name)
		return
	}
	entry := s.entries[configMap.Name].updated(s.enforcer, configMap)
	s.entries[configMap.Name] = entry
	s.managed = s.managed || entry.home == configMap.Name || configMap.Annotations[wire.RecordAnnotation] != ""
}

func (s *configMapStore) lose(name string) {
	if !s.shards.lose(name) {
		s.entries[name] = configMapEntry{content: s.entries[name].content, whole: s.entries[name].whole, missing: true}
	}
}

// snapshot returns the configuration, and the ConfigMaps without which no pod should start on it.
// atRest says that there has been time for the manager's last writes to arrive.
func (s *configMapStore) snapshot(atRest bool) (snapshot wire.Snapshot, lacking []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	atRest = atRest && len(s.changed) == 0
	routesName := wire.RoutesConfigMap(s.enforcer)
	index := s.entries[routesName].index
	for name := range index {
		if _, seen := s.entries[name]; !seen {
			s.lose(name)
		}
	}
	needed := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.entries)) {
		entry := s.entries[name]
		_, listed := index[name]
		expected := listed || index != nil && name == routesName
		if entry.missing && !expected {
			delete(s.entries, name)
			continue
		}
		entry.overdue = index != nil && !expected && (entry.overdue || atRest)
		misnamed := s.managed && entry.hash != "" && entry.home != name
		usable := entry.hash != "" && !misnamed && (expected || index == nil)
		var awaited []string
		if entry.policy != nil && !misnamed {
			awaited = s.shards.complete(s.enforcer, &entry, needed)
		}
		s.entries[name] = entry

		switch {
		case entry.missing:
			entry.fault = faultMissing
		case misnamed || entry.overdue:
			entry.fault = faultStray
		case len(awaited) > 0:
			entry.fault = faultIncomplete
		}
		if entry.fault != "" {
			snapshot.Faults = append(snapshot.Faults, wire.Fault{Source: name, Message: entry.fault})
		}
		switch {
		case usable && entry.policy != nil:
			if lacking = append(lacking, awaited...); entry.whole.Policy != nil {
				snapshot.Policies = append(snapshot.Policies, entry.whole)
			}
		case usable:
			s.routes = entry.routes
		case listed && !entry.intact: // one in a newer format must not keep all others from being served
			lacking = append(lacking, name)
		}
	}
	snapshot.Faults = append(snapshot.Faults, s.shards.sweep(needed, atRest)...)
	if snapshot.Routes = s.routes; s.routes == nil {
		lacking = append(lacking, routesName)
	}
	return snapshot, lacking
}
