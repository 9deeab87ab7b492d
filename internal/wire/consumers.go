package wire

import (
	"errors"
	"iter"
	"slices"
)

// Consumers maps opaque API keys to named customers. Those of one named ConfigMap are in Entries, and
// selected ones in shards.
type Consumers struct {
	Key         Source     `json:"key"`
	DenyUnknown bool       `json:"denyUnknown,omitempty"`
	Entries     []Consumer `json:"entries,omitempty"`
	// ShardHashes has the Hash of each shard's document, so the policy's own hash covers all its consumers.
	ShardHashes []string `json:"shards,omitempty"`
	// Shards runs beside ShardHashes, and is filled in by whoever loads the policy.
	Shards []*Shard `json:"-"`
}

// Shard is some of a policy's consumers. It never changes, and the versions of a policy share it by its address.
type Shard struct {
	Version int `json:"version"`
	// Policy is "<namespace>/<name>".
	Policy  string      `json:"policy"`
	Entries []*Consumer `json:"entries"`
}

// Consumer is one customer.
type Consumer struct {
	Name string `json:"name"`
	Tier string `json:"tier,omitempty"`
	// KeySHA256 holds lowercase hex digests.
	KeySHA256 []string `json:"keySHA256"`
	// PeriodStart is a date, such as 2026-03-17, for the limits whose Calendar is ByConsumer.
	PeriodStart string `json:"periodStart,omitempty"`
	// Limits are its own allowances, by the names of limits that count by consumer. Money is in millionths.
	Limits map[string]int64 `json:"limits,omitempty"`
	// ConfigMap names the selected one that lists it. It tells a restarted manager whose a name is that appears twice.
	ConfigMap string `json:"from,omitempty"`
}

// All yields every consumer.
func (c *Consumers) All() iter.Seq[*Consumer] {
	return func(yield func(*Consumer) bool) {
		for i := range c.Entries {
			if !yield(&c.Entries[i]) {
				return
			}
		}
		for _, shard := range c.Shards {
			for _, consumer := range shard.Entries {
				if !yield(consumer) {
					return
				}
			}
		}
	}
}

// Len returns their number.
func (c *Consumers) Len() int {
	count := len(c.Entries)
	for _, shard := range c.Shards {
		count += len(shard.Entries)
	}
	return count
}

// Names returns their names.
func (c *Consumers) Names() (names []string) {
	for consumer := range c.All() {
		names = append(names, consumer.Name)
	}
	return names
}

// OwnFigureBounds returns the largest figure that a consumer may have of its own, for each limit that takes one.
func (p *Policy) OwnFigureBounds() map[string]int64 {
	bounds := map[string]int64{}
	for _, limit := range p.Limits {
		switch {
		case !limit.CountsByConsumer():
		case limit.Algorithm == SlidingWindowLog || limit.Algorithm == Concurrency:
			bounds[limit.Name] = MaxLogLimit
		default:
			bounds[limit.Name] = MaxAmount
		}
	}
	return bounds
}

// DecodeShard is Decode for a shard, which must have a consumer in each of its places.
func DecodeShard(document []byte) (*Shard, error) {
	shard, err := Decode[Shard](document)
	if err == nil && (len(shard.Entries) == 0 || slices.Contains(shard.Entries, nil)) {
		return nil, errors.New("reading configuration: the shard lacks a consumer")
	}
	return shard, err
}
