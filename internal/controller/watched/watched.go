// Package watched is how one part of the manager tells others what it has found: it puts a value
// in a Map, which they read and watch as they would a kind of object.
package watched

import (
	"context"
	"maps"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Map holds values that never change once they are set. Its zero value is ready for use.
type Map[K comparable, V any] struct {
	mu       sync.RWMutex
	values   map[K]V
	watchers []func(key K, before, after V)
}

// Get returns the value of a key, or zero.
func (m *Map[K, V]) Get(key K) V {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.values[key]
}

// All returns a copy of the entries.
func (m *Map[K, V]) All() map[K]V {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return maps.Clone(m.values)
}

// Set stores a value, or removes the key if that is zero. Watchers hear only of a difference in content.
func (m *Map[K, V]) Set(key K, value V) {
	m.mu.Lock()
	before, watchers := m.values[key], m.watchers
	if m.values == nil {
		m.values = map[K]V{}
	}
	if m.values[key] = value; reflect.ValueOf(&value).Elem().IsZero() {
		delete(m.values, key)
	}
	m.mu.Unlock()
	if !reflect.DeepEqual(before, value) {
		for _, notify := range watchers {
			notify(key, before, value)
		}
	}
}

// Source has a controller reconcile the objects that each change concerns. To a controller that
// starts, every entry is a change from zero.
func (m *Map[K, V]) Source(concerned func(ctx context.Context, key K, before, after V) []types.NamespacedName) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		notify := func(key K, before, after V) {
			for _, object := range concerned(ctx, key, before, after) {
				queue.Add(reconcile.Request{NamespacedName: object})
			}
		}
		m.mu.Lock()
		m.watchers = append(m.watchers, notify)
		m.mu.Unlock()
		for key, value := range m.All() {
			notify(key, *new(V), value)
		}
		return nil
	})
}

// Itself is for a Source whose keys are the objects to reconcile.
func Itself[V any](_ context.Context, key types.NamespacedName, _, _ V) []types.NamespacedName {
	return []types.NamespacedName{key}
}
