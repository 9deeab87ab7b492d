package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Passes is a replica's copy of the keys that are let through uncounted. It never changes.
type Passes struct {
	until    map[digest]time.Time
	byPolicy map[string][]wire.Pass
}

// NewPasses indexes what the store has listed.
func NewPasses(list []store.Pass) *Passes {
	slices.SortFunc(list, func(a, b store.Pass) int { return cmp.Or(cmp.Compare(a.Limit, b.Limit), cmp.Compare(a.Key, b.Key)) })
	p := &Passes{until: map[digest]time.Time{}, byPolicy: map[string][]wire.Pass{}}
	for _, pass := range list {
		p.until[pass.Counter] = pass.Until
		p.byPolicy[pass.Policy] = append(p.byPolicy[pass.Policy], pass.Pass)
	}
	return p
}

// Until returns when a counter's pass ends, and whether it has one now.
func (p *Passes) Until(counter store.Counter, now time.Time) (time.Time, bool) {
	until, found := p.until[counter.ID]
	return until, found && now.Before(until)
}

// Of lists a policy's passes.
func (p *Passes) Of(policy *Policy, now time.Time) []wire.Pass {
	return slices.DeleteFunc(slices.Clone(p.byPolicy[policy.ID]), func(pass wire.Pass) bool { return !now.Before(pass.Until) })
}
