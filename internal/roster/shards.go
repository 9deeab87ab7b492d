package roster

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/headgate-dev/headgate/internal/wire"
)

// shardSize is the most bytes of a shard, which is what one edit of a consumer has the manager write
// and each enforcer read.
const shardSize = 384 << 10

// Shard is some of a policy's consumers, with their document.
type Shard struct {
	*wire.Shard
	Hash, Document string
}

// placeOf returns the bits that decide which shard a name is in.
func placeOf(name string) uint64 {
	sum := sha256.Sum256([]byte(name))
	return binary.BigEndian.Uint64(sum[:])
}

// shardsOf halves the entries by the bits of their places until each part fits, so that an entry which comes
// or goes changes only its own shard. It reorders them, and takes the shards that are the same from before.
func shardsOf(policy string, entries []*entry, before []*Shard) (shards []*Shard) {
	known := map[*wire.Consumer]*Shard{}
	for _, shard := range before {
		known[shard.Entries[0]] = shard
	}
	spare := make([]*entry, 0, len(entries))
	var split func(entries []*entry, bit uint64)
	split = func(entries []*entry, bit uint64) {
		if len(entries) == 0 {
			return
		}
		if bit != 0 && !fitsShard(entries) {
			low, high := entries[:0], spare[:0]
			for _, e := range entries {
				if e.place&bit == 0 {
					low = append(low, e)
				} else {
					high = append(high, e)
				}
			}
			copy(entries[len(low):], high)
			split(low, bit<<1)
			split(entries[len(low):], bit<<1)
			return
		}
		consumers := consumersOf(entries)
		shard := known[consumers[0]]
		if shard == nil || shard.Policy != policy || !slices.Equal(shard.Entries, consumers) {
			content := &wire.Shard{Version: wire.ShardVersion, Policy: policy, Entries: consumers}
			document := wire.Encode(content)
			shard = &Shard{content, wire.Hash(document), string(document)}
		}
		shards = append(shards, shard)
	}
	split(entries, 1)
	return shards
}

// fitsShard goes by a size that is at least that of each entry in a document.
func fitsShard(entries []*entry) bool {
	size := 0
	for _, e := range entries {
		c := e.consumer
		size += len(`{"name":"","tier":"","keySHA256":[],"periodStart":"","limits":{},"from":""},`) + len(c.Name) + len(c.Tier) + len(c.PeriodStart) + len(c.ConfigMap)
		size += len(c.KeySHA256) * (2*sha256.Size + len(`"",`))
		for name := range c.Limits {
			size += len(name) + len(`"":1000000000000,`)
		}
		if size > shardSize {
			return false
		}
	}
	return true
}
