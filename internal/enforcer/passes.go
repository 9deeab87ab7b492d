package enforcer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// passes is this replica's copy of the keys that are let through. It outlasts a store outage.
type passes struct {
	until    map[digest]time.Time
	byPolicy map[string][]wire.Pass
}

func (p *passes) cover(counter store.Counter, now time.Time) bool {
	return len(p.until) > 0 && now.Before(p.until[counter.ID])
}

func (p *passes) of(policy *policy, now time.Time) []wire.Pass {
	return slices.DeleteFunc(slices.Clone(p.byPolicy[policy.id]), func(pass wire.Pass) bool { return !now.Before(pass.Until) })
}

func (e *Engine) syncPasses(ctx context.Context) error {
	e.syncing.Lock()
	defer e.syncing.Unlock()
	list, err := e.store.Passes(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(list, func(a, b store.Pass) int { return cmp.Or(cmp.Compare(a.Limit, b.Limit), cmp.Compare(a.Key, b.Key)) })
	next := &passes{until: map[digest]time.Time{}, byPolicy: map[string][]wire.Pass{}}
	for _, pass := range list {
		next.until[pass.Counter] = pass.Until
		next.byPolicy[pass.Policy] = append(next.byPolicy[pass.Policy], pass.Pass)
	}
	e.passes.Store(next)
	return nil
}
