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
// policy's spec, not indented.
func New(t testing.TB, spec string) *Engine {
	t.Helper()
	snapshot, err := source.Parse("policy.yaml", strings.NewReader(header+strings.ReplaceAll("\n"+spec, "\n", "\n  ")))
	if err != nil {
		t.Fatal(err)
	}
	e := &Engine{}
	now := func() time.Time { return Start.Add(time.Duration(e.elapsed.Load())) }
	e.store.Store = memory.New(memory.Options{Now: now})
	e.Engine = enforcer.New(enforcer.Options{Store: &e.store, Now: now})
	e.Load(snapshot)
	return e
}

// Advance moves the clock.
func (e *Engine) Advance(by time.Duration) { e.elapsed.Add(int64(by)) }

// Overload makes the store turn away every charge and ticket from now on.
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
