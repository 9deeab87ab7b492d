package roster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/headgate-dev/headgate/internal/wire"
)

// The most entries that the ConfigMaps of one policy may have, and the most bytes that those may take.
const (
	MaxConsumers = 200_000
	MaxBytes     = 40 << 20
)

// Measure returns the number of entries in some ConfigMaps, and their bytes.
func Measure(configMaps ...*corev1.ConfigMap) (count, size int) {
	for _, configMap := range configMaps {
		for name, text := range textsOf(configMap) {
			count, size = count+1, size+len(name)+len(text)
		}
	}
	return count, size
}

// Exceeds reports whether what Measure returned is too much for one policy.
func Exceeds(count, size int) bool { return count > MaxConsumers || size > MaxBytes }

// withConsumers returns a policy that has consumers, with others in their place. If those would take
// it over wire.MaxPolicySize, new consumers are left out and, failing that, all changes but the removal of keys.
// Either way, no key stays that is not among the given ones. The result shares memory with the arguments.
func withConsumers(policy *wire.Policy, consumers []wire.Consumer) *wire.Policy {
	next, settings := *policy, *policy.Consumers
	next.Consumers, settings.ShardHashes, settings.Shards = &settings, nil, nil
	fits := func() bool { return len(wire.Encode(&next)) <= wire.MaxPolicySize }

	settings.Entries = slices.Clone(consumers)
	if fits() {
		return &next
	}
	known := map[string]bool{}
	for _, consumer := range policy.Consumers.Entries {
		known[consumer.Name] = true
	}
	settings.Entries = slices.DeleteFunc(settings.Entries, func(consumer wire.Consumer) bool { return !known[consumer.Name] })
	if !fits() {
		settings.Entries = withKeysOf(policy.Consumers.Entries, settings.Entries)
	}
	return &next
}

// withKeysOf returns the old consumers with only those keys that they still have.
func withKeysOf(old, present []wire.Consumer) (kept []wire.Consumer) {
	owners := map[string]string{}
	for _, consumer := range present {
		for _, digest := range consumer.KeySHA256 {
			owners[digest] = consumer.Name
		}
	}
	for _, consumer := range old {
		consumer.KeySHA256 = slices.DeleteFunc(slices.Clone(consumer.KeySHA256), func(digest string) bool { return owners[digest] != consumer.Name })
		if len(consumer.KeySHA256) > 0 {
			kept = append(kept, consumer)
		}
	}
	return kept
}
