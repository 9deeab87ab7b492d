package redisstore

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// storedPass is the JSON in the hash of lua/passes.lua.
type storedPass struct {
	Counter []byte    `json:"counter"`
	Policy  string    `json:"policy"`
	Limit   string    `json:"limit"`
	Key     string    `json:"key"`
	Since   time.Time `json:"since,omitzero"`
	wire.Signature
}

// PutPass implements store.Store.
func (s *Store) PutPass(_ context.Context, pass store.Pass, ttl time.Duration) error {
	document, err := json.Marshal(storedPass{Counter: pass.Counter[:], Policy: pass.Policy, Limit: pass.Limit, Key: pass.Key, Since: pass.Since, Signature: pass.Signature})
	if err != nil {
		return err
	}
	_, err = s.lanes[store.PassShard].aside(s.scripts.passes,
		[]any{nil, nil, 1, s.keyspace.passes(), hex.EncodeToString(pass.Counter[:]), ttl.Microseconds(), document})
	return err
}

// Passes implements store.Store.
func (s *Store) Passes(context.Context) ([]store.Pass, error) {
	reply, err := s.lanes[store.PassShard].aside(s.scripts.passes, []any{nil, nil, 1, s.keyspace.passes()})
	if err != nil {
		return nil, err
	}
	var passes []store.Pass
	for line := range strings.Lines(string(reply)) {
		ends, document, _ := strings.Cut(line, " ")
		until, _ := strconv.ParseInt(ends, 10, 64) // the script has read it as a number
		var stored storedPass
		if err := json.Unmarshal([]byte(document), &stored); err != nil {
			return nil, fmt.Errorf("reading a pass in %s: %w", s.keyspace.passes(), err)
		}
		pass := store.Pass{Policy: stored.Policy, Pass: wire.Pass{Limit: stored.Limit, Key: stored.Key, Until: time.UnixMicro(until).UTC()}}
		pass.Since, pass.Signature = stored.Since, stored.Signature
		copy(pass.Counter[:], stored.Counter)
		passes = append(passes, pass)
	}
	return passes, nil
}
