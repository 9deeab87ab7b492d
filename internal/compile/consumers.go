package compile

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The most entries that the ConfigMaps of one policy may have, and the most bytes that those may take.
const (
	MaxConsumers     = 200_000
	MaxConsumerBytes = 40 << 20
)

func (c *compiler) consumers(at *field.Path) *wire.Consumers {
	consumers := c.spec.Consumers
	if consumers == nil {
		return nil
	}
	switch selector := consumers.ConfigMapSelector; {
	case (selector == nil) == (consumers.ConfigMapRef.Name == ""):
		c.forbidden(at, "set exactly one of configMapRef and configMapSelector")
	case selector == nil:
		c.text(at.Child("configMapRef", "name"), consumers.ConfigMapRef.Name, objectName)
	case len(selector.MatchLabels)+len(selector.MatchExpressions) == 0:
		c.required(at.Child("configMapSelector"), "an empty selector would read every ConfigMap as a list of consumers: name a label")
	default:
		c.labelSelector(at.Child("configMapSelector"), selector)
	}
	return &wire.Consumers{
		DenyUnknown: v1alpha1.WhenUnknownDeny == choice(&c.checker, at.Child("whenUnknown"), consumers.WhenUnknown,
			v1alpha1.WhenUnknownAnonymous, v1alpha1.WhenUnknownDeny),
		Key: c.credential(at.Child("key"), consumers.Key, "an API key"),
	}
}

// roster puts the consumers in a policy that is otherwise compiled. It reads none for one that is refused already.
func (c *compiler) roster(at *field.Path, compiled *wire.Policy) *Roster {
	if compiled.Consumers == nil {
		return nil
	}
	if count, size := Measure(c.inputs.Consumers...); exceeds(count, size) {
		c.forbidden(at, fmt.Sprintf("the ConfigMaps have at least %d entries in %d bytes, and the most is %d in %d: remove unused ones and their old keys, or split the policy",
			count, size, MaxConsumers, MaxConsumerBytes))
	}
	if len(c.errs) > 0 {
		return nil
	}
	roster := ReadRoster(compiled, c.inputs.Consumers, c.spec.Consumers.ConfigMapSelector != nil, c.inputs.Roster)
	roster.fill(compiled.Consumers)
	return roster
}

// Measure returns the number of entries in some ConfigMaps, and their bytes.
func Measure(configMaps ...*corev1.ConfigMap) (count, size int) {
	for _, configMap := range configMaps {
		for name, text := range textsOf(configMap) {
			count, size = count+1, size+len(name)+len(text)
		}
	}
	return count, size
}

func exceeds(count, size int) bool { return count > MaxConsumers || size > MaxConsumerBytes }

// WithConsumers returns a policy that has consumers, with others in their place. If those would take
// it over MaxSize, new consumers are left out and, failing that, all changes but the removal of keys.
// Either way, no key stays that is not among the given ones. The result shares memory with the arguments.
func WithConsumers(policy *wire.Policy, consumers []wire.Consumer) *wire.Policy {
	next, settings := *policy, *policy.Consumers
	next.Consumers, settings.ShardHashes, settings.Shards = &settings, nil, nil
	fits := func() bool { return len(wire.Encode(&next)) <= MaxSize }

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

func tierNames(policy *wire.Policy) (names []string) {
	for _, tier := range policy.Tiers {
		names = append(names, tier.Name)
	}
	return names
}
