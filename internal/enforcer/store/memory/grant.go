package memory

import (
	"context"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/internal/arith"
)

type madeGrant struct {
	terms [16]byte
	until time.Time
}

// Grant implements store.Store.
func (s *Store) Grant(_ context.Context, grant store.Grant) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	if made, _ := s.grants.Peek(grant.Name()); now.Before(made.until) {
		if made.terms != grant.Terms() {
			return false, store.ErrGrantConflict
		}
		return false, nil
	}
	s.grants.Add(grant.Name(), madeGrant{grant.Terms(), now.Add(grant.Memory())})
	d := s.open(0, &store.Charge{Counter: grant.Counter, Rule: grant.Rule}, now.UnixMicro())
	d.algorithm.add(&d.state, &d.demand, 0)
	d.granted = min(d.granted+grant.Amount, arith.Most)
	s.save(d, d.remaining(), d.now)
	return true, nil
}
