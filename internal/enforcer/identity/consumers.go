// Package identity establishes who is calling: by an API key, or by a verified JSON Web Token.
package identity

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/headgate-dev/headgate/internal/wire"
)

// shownHash is how many bytes of a SHA-256 status shows.
const shownHash = 16

// Consumers finds customers by their API keys and their names.
//
// The versions of a policy share the digests of each shard that both have. A version's own are only its
// tables, at 12 bytes a key, so a request that outlasts many versions keeps little alive.
type Consumers struct {
	shards map[*wire.Shard]digests
	byKey  table
	// Only look-ups need these, so they are built at the first.
	byKeyHash, byNameHash func() table
}

// digests are those of some consumers' keys and names.
type digests struct{ keys, names []mark }

// NewConsumers indexes a policy's customers. previous is the index of the version before, or nil.
func NewConsumers(listed *wire.Consumers, previous *Consumers) (*Consumers, error) {
	if len(listed.Shards) != len(listed.ShardHashes) {
		return nil, errors.New("some of the consumers have not been loaded")
	}
	inline := new(wire.Shard)
	for i := range listed.Entries {
		inline.Entries = append(inline.Entries, &listed.Entries[i])
	}
	c, known := &Consumers{shards: map[*wire.Shard]digests{}}, cmp.Or(previous, &Consumers{}).shards
	var keys, names [][]mark
	for _, shard := range append([]*wire.Shard{inline}, listed.Shards...) {
		d, found := known[shard]
		if !found {
			var err error
			if d, err = digestsOf(shard.Entries); err != nil {
				return nil, err
			}
		}
		c.shards[shard], keys, names = d, append(keys, d.keys), append(names, d.names)
	}
	c.byKey = newTable(keys, sha256.Size)
	c.byKeyHash = sync.OnceValue(func() table { return newTable(keys, shownHash) })
	c.byNameHash = sync.OnceValue(func() table { return newTable(names, shownHash) })
	return c, nil
}

func digestsOf(consumers []*wire.Consumer) (digests, error) {
	d := digests{make([]mark, 0, len(consumers)), make([]mark, 0, len(consumers))}
	for _, consumer := range consumers {
		d.names = append(d.names, mark{sha256.Sum256([]byte(consumer.Name)), consumer})
		for _, text := range consumer.KeySHA256 {
			digest, err := hex.DecodeString(text)
			if err != nil || len(digest) != sha256.Size {
				return d, fmt.Errorf("consumer %q has a keySHA256 that is not 64 hex digits", consumer.Name)
			}
			d.keys = append(d.keys, mark{[sha256.Size]byte(digest), consumer})
		}
	}
	return d, nil
}

// Find returns the owner of a key, or nil. "Bearer " before the key is not part of it.
func (c *Consumers) Find(key string) *wire.Consumer {
	digest := sha256.Sum256([]byte(strings.TrimPrefix(key, "Bearer ")))
	return c.byKey.find(digest[:])
}

// Named returns the consumer of a name, or nil.
func (c *Consumers) Named(name string) *wire.Consumer {
	digest := sha256.Sum256([]byte(name))
	return c.ByNameHash([shownHash]byte(digest[:]))
}

// ByKeyHash is Find for a key of which only the first half of the SHA-256 is known.
func (c *Consumers) ByKeyHash(hash [shownHash]byte) *wire.Consumer {
	return c.byKeyHash().find(hash[:])
}

// ByNameHash is the same for a name.
func (c *Consumers) ByNameHash(hash [shownHash]byte) *wire.Consumer {
	return c.byNameHash().find(hash[:])
}
