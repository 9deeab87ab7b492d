// Package identity establishes who is calling: by an API key, or by a verified JSON Web Token.
package identity

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Consumers finds customers by their API keys.
type Consumers struct {
	byKey map[[sha256.Size]byte]*wire.Consumer
}

// NewConsumers indexes a policy's customers.
func NewConsumers(entries []wire.Consumer) (*Consumers, error) {
	consumers := &Consumers{byKey: make(map[[sha256.Size]byte]*wire.Consumer, len(entries))}
	for i := range entries {
		for _, text := range entries[i].KeySHA256 {
			digest, err := hex.DecodeString(text)
			if err != nil || len(digest) != sha256.Size {
				return nil, fmt.Errorf("consumer %q has a keySHA256 that is not 64 hex digits", entries[i].Name)
			}
			consumers.byKey[[sha256.Size]byte(digest)] = &entries[i]
		}
	}
	return consumers, nil
}

// Find returns the owner of a key, or nil. "Bearer " before the key is not part of it.
func (c *Consumers) Find(key string) *wire.Consumer {
	return c.byKey[sha256.Sum256([]byte(strings.TrimPrefix(key, "Bearer ")))]
}

// Named returns the consumer of a name, or nil.
func (c *Consumers) Named(name string) *wire.Consumer {
	for _, consumer := range c.byKey {
		if consumer.Name == name {
			return consumer
		}
	}
	return nil
}
