// Package enginetest gives the tests of a door a real engine, on a clock that the test moves.
package enginetest

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/source"
)

// Start is where the clock stands at first.
var Start = time.Unix(1_800_000_000, 0)

const header = `
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: shop}
spec:
  integration: Check
  targetRefs: [{name: orders}]
`

// Engine counts in memory.
type Engine struct {
	*enforcer.Engine
	store   faultyStore
	elapsed atomic.Int64
}

// New returns an engine with one Check policy for shop/orders. Spec is the rest of that
// policy's spec, not indented, and others are further YAML documents.
func New(t testing.TB, spec string, others ...string) *Engine {
	t.Helper()
	e := &Engine{}
	now := func() time.Time { return Start.Add(time.Duration(e.elapsed.Load())) }
	e.store.Store = memory.New(memory.Options{Now: now})
	e.Engine = enforcer.New(enforcer.Options{Store: &e.store, Now: now})
	e.Apply(t, spec, others...)
	return e
}

// Apply replaces what New was given, and keeps the counters.
func (e *Engine) Apply(t testing.TB, spec string, others ...string) {
	t.Helper()
	snapshot, err := source.Parse("policy.yaml", strings.NewReader(Documents(spec, others...)))
	if err != nil {
		t.Fatal(err)
	}
	e.Load(snapshot)
}

// Documents returns the file that New loads.
func Documents(spec string, others ...string) string {
	return strings.Join(append([]string{header + strings.ReplaceAll("\n"+spec, "\n", "\n  ")}, others...), "\n---\n")
}

// Advance moves the clock.
func (e *Engine) Advance(by time.Duration) { e.elapsed.Add(int64(by)) }

// Overload makes the store turn away every charge, ticket, grant and reading from now on.
func (e *Engine) Overload() { e.store.overloaded.Store(true) }

type faultyStore struct {
	store.Store
	overloaded atomic.Bool
}

func (s *faultyStore) Take(ctx context.Context, charges []store.Charge, results []store.Result) error {
	if s.overloaded.Load() {
		return store.ErrOverloaded
	}
	return s.Store.Take(ctx, charges, results)
}

func (s *faultyStore) CloseTicket(ctx context.Context, ticket store.Ticket, settlements []store.Settlement) (bool, error) {
	if s.overloaded.Load() {
		return false, store.ErrOverloaded
	}
	return s.Store.CloseTicket(ctx, ticket, settlements)
}

func (s *faultyStore) Peek(ctx context.Context, counter store.Counter, rule *store.Rule) (store.Result, error) {
	if s.overloaded.Load() {
		return store.Result{}, store.ErrOverloaded
	}
	return s.Store.Peek(ctx, counter, rule)
}

func (s *faultyStore) Grant(ctx context.Context, grant store.Grant) (bool, error) {
	if s.overloaded.Load() {
		return false, store.ErrOverloaded
	}
	return s.Store.Grant(ctx, grant)
}

func (s *faultyStore) History(ctx context.Context, query store.HistoryQuery) (store.HistoryPage, error) {
	if s.overloaded.Load() {
		return store.HistoryPage{}, store.ErrOverloaded
	}
	return s.Store.History(ctx, query)
}
