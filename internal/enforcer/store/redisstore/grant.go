package redisstore

import (
	"context"
	"encoding/hex"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// Grant implements store.Store, in two steps that may each be repeated. The first binds the ID to its
// terms, wherever the counter is. The second adds the amount, and leaves a receipt in the counter's slot.
func (s *Store) Grant(_ context.Context, grant store.Grant) (bool, error) {
	name, digest, memory := grant.Name(), grant.Terms(), grant.Memory().Milliseconds()
	tag, terms := tagOf(uint16(name[0])<<8|uint16(name[1])), hex.EncodeToString(digest[:])
	bound, err := s.laneOf(tag).aside(s.scripts.bindGrant, []any{nil, nil, 1, s.keyspace.appendRecord(nil, tag, "grant:", name), terms, memory})
	if err != nil {
		return false, err
	} else if string(bound) != terms {
		return false, store.ErrGrantConflict
	}
	defer s.denials.forget()
	op, err := s.applyOne(operation{kind: opGrant, counter: grant.Counter, rule: grant.Rule, amount: grant.Amount, detail: memory, grant: &grant})
	return err == nil && op.status == store.Applied, err
}
