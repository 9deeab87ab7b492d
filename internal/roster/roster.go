// Package roster reads a policy's consumers from their ConfigMaps, and carries them from one version of
// the policy to the next. It is pure.
package roster

import (
	"cmp"
	"crypto/sha256"
	"iter"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Roster is the consumers of one version of a policy. It never changes. The next one parses only the
// entries that were edited, and encodes only the shards that those are in.
type Roster struct {
	// Warnings name the entries that could not be used as written.
	Warnings []string
	// Shards hold the consumers if their ConfigMaps are selected.
	Shards []*Shard

	selected  bool
	terms     terms
	lists     []list
	consumers []*wire.Consumer
}

// list is the entries of one ConfigMap, in the order of their names.
type list struct {
	// version is empty if the ConfigMap must be read again, whatever its resourceVersion.
	name, version string
	entries       []entry
}

// textsOf yields the entries of a ConfigMap. kubectl puts a file that is not UTF-8 in binaryData,
// and the YAML reader takes UTF-16 too.
func textsOf(configMap *corev1.ConfigMap) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for name, text := range configMap.BinaryData {
			if !yield(name, string(text)) {
				return
			}
		}
		for name, text := range configMap.Data {
			if !yield(name, text) {
				return
			}
		}
	}
}

// Read reads the consumers of a compiled policy from ConfigMaps in the order of their names. before
// is the roster in force, or nil. Of ConfigMaps that hold too much, it reads only the consumers of that.
func Read(policy *wire.Policy, configMaps []*corev1.ConfigMap, selected bool, before *Roster) *Roster {
	before = cmp.Or(before, &Roster{})
	r, known := &Roster{selected: selected, terms: termsOf(policy)}, map[string]list{}
	if before.selected == selected {
		for _, l := range before.listsUnder(r.terms) {
			known[l.name] = l
		}
	}
	holders, wanted := holdersIn(before), func(string) bool { return true }
	full := Exceeds(Measure(configMaps...))
	if full {
		wanted = func(name string) bool { return holders.ofName(name) != nil }
	}
	for _, configMap := range configMaps {
		l := known[configMap.Name]
		if full || l.version == "" || l.version != configMap.ResourceVersion {
			l = r.read(configMap, l, wanted)
		}
		if full {
			l.version = ""
		}
		r.lists = append(r.lists, l)
	}
	r.conclude(policy, before, holders)
	return r
}

// read takes from an earlier reading the entries whose text is the same.
func (r *Roster) read(configMap *corev1.ConfigMap, earlier list, wanted func(name string) bool) list {
	l, from := list{name: configMap.Name, version: configMap.ResourceVersion}, ""
	if r.selected {
		from = configMap.Name
	}
	for name, text := range textsOf(configMap) {
		i, found := slices.BinarySearchFunc(earlier.entries, name, func(e entry, name string) int { return strings.Compare(e.plain.Name, name) })
		switch {
		case !wanted(name):
		case found && earlier.entries[i].sum == sha256.Sum256([]byte(text)):
			l.entries = append(l.entries, earlier.entries[i])
		default:
			l.entries = append(l.entries, r.terms.fit(readEntry(from, name, text)))
		}
	}
	slices.SortStableFunc(l.entries, func(a, b entry) int { return strings.Compare(a.plain.Name, b.plain.Name) })
	return l
}

// listsUnder returns the lists as they would be in a policy with other terms.
func (r *Roster) listsUnder(t terms) []list {
	if reflect.DeepEqual(r.terms, t) {
		return r.lists
	}
	lists := slices.Clone(r.lists)
	for i := range lists {
		lists[i].entries = slices.Clone(lists[i].entries)
		for j, e := range lists[i].entries {
			lists[i].entries[j] = t.fit(e.written)
		}
	}
	return lists
}

// conclude works out the consumers from the lists.
func (r *Roster) conclude(policy *wire.Policy, before *Roster, holders holders) {
	if r.selected && len(r.lists) == 0 {
		r.Warnings = append(r.Warnings, "configMapSelector matches no ConfigMap, so there are no consumers")
	}
	count := 0
	for _, l := range r.lists {
		count += len(l.entries)
	}
	entries := make([]*entry, 0, count)
	for _, l := range r.lists {
		for i := range l.entries {
			entries, r.Warnings = append(entries, &l.entries[i]), append(r.Warnings, l.entries[i].warnings...)
		}
	}
	keyRivals := contested(entries, func(e *entry) []string { return e.claims })
	entries = r.settleKeys(r.settleNames(entries, holders), keyRivals, holders)
	entries = slices.DeleteFunc(entries, func(e *entry) bool { return len(e.consumer.KeySHA256) == 0 })
	r.consumers = consumersOf(entries)
	if r.selected {
		r.Shards = shardsOf(policy.ID(), entries, before.Shards)
	}
}

func consumersOf(entries []*entry) []*wire.Consumer {
	consumers := make([]*wire.Consumer, len(entries))
	for i, e := range entries {
		consumers[i] = e.consumer
	}
	return consumers
}

// Restore returns the roster of a stored policy, given the documents of its shards by their
// hashes. It lacks the consumers of any that is missing or damaged, and is nil for a policy without consumers.
func Restore(policy *wire.Policy, documents map[string]string) *Roster {
	if policy.Consumers == nil {
		return nil
	}
	r := &Roster{selected: len(policy.Consumers.ShardHashes) > 0, consumers: slices.Collect(policy.Consumers.All())}
	for _, hash := range policy.Consumers.ShardHashes {
		document := []byte(documents[hash])
		if shard, err := wire.DecodeShard(document); err == nil && wire.Hash(document) == hash {
			r.Shards, r.consumers = append(r.Shards, &Shard{shard, hash, documents[hash]}), append(r.consumers, shard.Entries...)
		}
	}
	return r
}

// For returns the same consumers for another version of their policy. A roster that was restored no longer
// knows how its own figures were written, and so gives none.
func (r *Roster) For(policy *wire.Policy) *Roster {
	next := &Roster{selected: r.selected, terms: termsOf(policy)}
	if next.lists = r.listsUnder(next.terms); r.lists == nil && len(r.consumers) > 0 {
		var restored list
		for _, consumer := range r.consumers {
			w := &written{plain: *consumer, place: placeOf(consumer.Name)}
			w.plain.Limits = nil
			restored.entries = append(restored.entries, next.terms.fit(w))
		}
		next.lists = []list{restored}
	}
	next.conclude(policy, r, holdersIn(r))
	return next
}

// Into returns a policy that has consumers with these in their place, as far as withConsumers finds room
// for them, and the roster of those that it then has.
func (r *Roster) Into(policy *wire.Policy) (*wire.Policy, *Roster) {
	next, kept := new(*policy), new(*r)
	next.Consumers = new(*policy.Consumers)
	if r.Fill(next.Consumers); !r.selected {
		next = withConsumers(policy, next.Consumers.Entries)
		kept.consumers = slices.Collect(next.Consumers.All())
	}
	next.Version = next.LeastVersion()
	return next, kept
}

// Fill puts the consumers, or their shards, in the settings of a policy that is being compiled.
func (r *Roster) Fill(settings *wire.Consumers) {
	settings.Entries, settings.ShardHashes, settings.Shards = nil, nil, nil
	for _, shard := range r.Shards {
		settings.ShardHashes, settings.Shards = append(settings.ShardHashes, shard.Hash), append(settings.Shards, shard.Shard)
	}
	if !r.selected {
		for _, consumer := range r.consumers {
			settings.Entries = append(settings.Entries, *consumer)
		}
	}
}
