package controller

import (
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/controller/routes"
)

// board is where reconcilers leave their results for each other. What is posted never changes.
type board struct {
	// plans is by namespace, and tables by enforcer UID.
	plans  syncMap[string, *admit.Plan]
	tables syncMap[types.UID, *routes.Table]
	// These say why a policy's ConfigMap, or a front Service, could not be written.
	configFailures, frontFailures syncMap[types.NamespacedName, *admit.Issue]
}

// verdict returns nil for a policy that has none yet.
func (b *board) verdict(policy types.NamespacedName) *admit.Verdict {
	if plan := b.plans.get(policy.Namespace); plan != nil {
		return plan.Verdicts[policy.Name]
	}
	return nil
}

// verdictsFor returns the verdicts of the policies that name an enforcer or are in force on it.
func (b *board) verdictsFor(enforcer types.NamespacedName) map[types.NamespacedName]*admit.Verdict {
	verdicts := map[types.NamespacedName]*admit.Verdict{}
	b.plans.each(func(namespace string, plan *admit.Plan) {
		for name, verdict := range plan.Verdicts {
			if verdict.Wants == enforcer || verdict.InForce != nil && verdict.InForce.Enforcer == enforcer {
				verdicts[named(namespace, name)] = verdict
			}
		}
	})
	return verdicts
}

// syncMap is a typed sync.Map that holds no zero values.
type syncMap[K, V comparable] struct{ entries sync.Map }

func (m *syncMap[K, V]) get(key K) V {
	entry, _ := m.entries.Load(key)
	value, _ := entry.(V)
	return value
}

// set stores a value, or removes the key if that is zero.
func (m *syncMap[K, V]) set(key K, value V) {
	if value == *new(V) {
		m.entries.Delete(key)
		return
	}
	m.entries.Store(key, value)
}

// update is set, and reports whether the value differs in content from the one before.
func (m *syncMap[K, V]) update(key K, value V) bool {
	changed := !reflect.DeepEqual(m.get(key), value)
	m.set(key, value)
	return changed
}

func (m *syncMap[K, V]) each(visit func(K, V)) {
	for key, value := range m.entries.Range {
		visit(key.(K), value.(V))
	}
}
