package source

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/headgate-dev/headgate/internal/wire"
)

// configMapStore is a cache.ReflectorStore that keeps what ConfigMaps decode to, and not the
// objects themselves.
type configMapStore struct {
	// changed holds a token while there is something new to take a snapshot of.
	changed chan struct{}

	mu      sync.Mutex
	entries map[string]configMapEntry
	// routes outlasts its ConfigMap, which the garbage collector deletes while pods still drain.
	routes *wire.Routes
}

// configMapEntry is the last good content of a ConfigMap, and what is wrong with its latest.
type configMapEntry struct {
	hash   string
	policy *wire.Policy
	routes *wire.Routes
	fault  string
}

func newConfigMapStore() *configMapStore {
	return &configMapStore{changed: make(chan struct{}, 1), entries: map[string]configMapEntry{}}
}

func (s *configMapStore) Add(object any) error { return s.Update(object) }

func (s *configMapStore) Update(object any) error {
	configMap := object.(*corev1.ConfigMap)
	return s.change(func() { s.entries[configMap.Name] = s.entries[configMap.Name].updated(configMap.Data) })
}

func (s *configMapStore) Delete(object any) error {
	return s.change(func() { delete(s.entries, object.(*corev1.ConfigMap).Name) })
}

func (s *configMapStore) Replace(objects []any, _ string) error {
	return s.change(func() {
		entries := make(map[string]configMapEntry, len(objects))
		for _, object := range objects {
			configMap := object.(*corev1.ConfigMap)
			entries[configMap.Name] = s.entries[configMap.Name].updated(configMap.Data)
		}
		s.entries = entries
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

// updated decodes a ConfigMap's document, unless it is the one that was decoded last.
func (e configMapEntry) updated(data map[string]string) configMapEntry {
	text, isPolicy := data[wire.PolicyKey]
	routes, isRoutes := data[wire.RoutesKey]
	if isPolicy == isRoutes {
		e.fault = fmt.Sprintf("the ConfigMap must have exactly one of the keys %s and %s", wire.PolicyKey, wire.RoutesKey)
		return e
	}
	document := []byte(text + routes)
	next := configMapEntry{hash: wire.Hash(document)}
	var err error
	switch {
	case next.hash == e.hash && isPolicy == (e.policy != nil):
		e.fault = ""
		return e
	case isPolicy:
		next.policy, err = wire.Decode[wire.Policy](document)
		if err == nil && (next.policy.Namespace == "" || next.policy.Name == "" || len(next.policy.Targets) == 0 || len(next.policy.Limits) == 0) {
			err = fmt.Errorf("%s lacks a namespace, name, target or limit", wire.PolicyKey)
		}
	default:
		next.routes, err = wire.Decode[wire.Routes](document)
	}
	if err != nil {
		e.fault = err.Error()
		return e
	}
	return next
}

func (s *configMapStore) snapshot() wire.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	var snapshot wire.Snapshot
	holders := make(map[string]string, len(s.entries))
	for _, name := range slices.Sorted(maps.Keys(s.entries)) {
		entry := s.entries[name]
		if entry.fault != "" {
			snapshot.Faults = append(snapshot.Faults, wire.Fault{Source: name, Message: entry.fault})
		}
		if entry.hash == "" {
			continue
		}
		content := "the routes"
		if entry.policy != nil {
			content = "the policy " + entry.policy.ID()
		}
		// A copy made by hand would otherwise charge every request twice.
		if holder, taken := holders[content]; taken {
			snapshot.Faults = append(snapshot.Faults, wire.Fault{Source: name,
				Message: fmt.Sprintf("the ConfigMap %s holds %s too, and is the one in force: delete the copy", holder, content)})
			continue
		}
		holders[content] = name
		if entry.policy != nil {
			snapshot.Policies = append(snapshot.Policies, wire.Loaded{Policy: entry.policy, Hash: entry.hash})
		} else {
			s.routes = entry.routes
		}
	}
	snapshot.Routes = s.routes
	sortPolicies(snapshot.Policies)
	return snapshot
}
