package roster

import (
	"reflect"
	"slices"
	"sync"

	"github.com/headgate-dev/headgate/internal/wire"
)

// holders tell who has a name or a key in the roster in force. One that appears twice stays with its
// holder, so a new entry can neither take it nor lock the holder out. Without a holder, it goes to nobody.
type holders struct {
	byName, byKey func() map[string]*wire.Consumer
}

func holdersIn(r *Roster) holders {
	index := func(claims func(*wire.Consumer) []string) func() map[string]*wire.Consumer {
		return sync.OnceValue(func() map[string]*wire.Consumer {
			all := make(map[string]*wire.Consumer, len(r.consumers))
			for _, consumer := range r.consumers {
				for _, claim := range claims(consumer) {
					all[claim] = consumer
				}
			}
			return all
		})
	}
	return holders{
		byName: index(func(c *wire.Consumer) []string { return []string{c.Name} }),
		byKey:  index(func(c *wire.Consumer) []string { return c.KeySHA256 }),
	}
}

func (h holders) ofName(name string) *wire.Consumer { return h.byName()[name] }

// contested returns the entries that make each claim which more than one makes.
func contested(entries []*entry, claims func(*entry) []string) map[string][]*entry {
	first, rivals := make(map[string]*entry, len(entries)), map[string][]*entry{}
	for _, e := range entries {
		for _, claim := range claims(e) {
			switch earlier := first[claim]; {
			case earlier == nil:
				first[claim] = e
			case rivals[claim] == nil:
				rivals[claim] = []*entry{earlier, e}
			default:
				rivals[claim] = append(rivals[claim], e)
			}
		}
	}
	return rivals
}

// settleNames leaves at most one entry of each name.
func (r *Roster) settleNames(entries []*entry, h holders) []*entry {
	name := make([]string, 1)
	rivals := contested(entries, func(e *entry) []string { name[0] = e.consumer.Name; return name })
	winners := map[string]*entry{}
	for name, all := range rivals {
		winners[name] = rightful(all, h.ofName(name))
	}
	return slices.DeleteFunc(entries, func(e *entry) bool {
		switch winner, twice := winners[e.consumer.Name]; {
		case !twice || winner == e:
			return false
		case winner == nil:
			all := rivals[e.consumer.Name]
			other := all[slices.IndexFunc(all, func(rival *entry) bool { return rival != e })]
			r.Warnings = append(r.Warnings, about(e.consumer, "left out: the name appears twice, %s, so rename or remove one", also(e, other)))
		default:
			r.Warnings = append(r.Warnings, about(e.consumer, "left out: the name appears twice, %s, whose entry is in force, so rename or remove one", also(e, winner)))
		}
		return true
	})
}

func also(e, other *entry) string {
	if e.consumer.ConfigMap == other.consumer.ConfigMap {
		return "in data and in binaryData"
	}
	return "also in ConfigMap " + other.consumer.ConfigMap
}

// rightful returns the entry in the ConfigMap that has held a name, so that a key which is revoked there is out
// whatever a copy says. Failing that, the entries must all say the same.
func rightful(rivals []*entry, holder *wire.Consumer) *entry {
	held := slices.DeleteFunc(slices.Clone(rivals), func(e *entry) bool { return holder == nil || e.consumer.ConfigMap != holder.ConfigMap })
	if len(held) > 0 {
		rivals = held
	}
	for _, e := range rivals[1:] {
		twin := *e.consumer
		if twin.ConfigMap = rivals[0].consumer.ConfigMap; !reflect.DeepEqual(&twin, rivals[0].consumer) {
			return nil
		}
	}
	return rivals[0]
}

// settleKeys leaves each key to at most one entry. The others keep the rest of their keys. The rivals
// include entries that were left out.
func (r *Roster) settleKeys(entries []*entry, rivals map[string][]*entry, h holders) []*entry {
	for i, e := range entries {
		if !slices.ContainsFunc(e.consumer.KeySHA256, func(digest string) bool { return rivals[digest] != nil }) {
			continue
		}
		consumer := *e.consumer
		consumer.KeySHA256 = slices.DeleteFunc(slices.Clone(consumer.KeySHA256), func(digest string) bool {
			other := slices.IndexFunc(rivals[digest], func(rival *entry) bool { return rival.consumer.Name != consumer.Name })
			if holder := h.byKey()[digest]; other < 0 || holder != nil && holder.Name == consumer.Name {
				return false
			}
			r.Warnings = append(r.Warnings, about(&consumer, "a key left out: consumer %.253q has the same key, so give each its own, or to revoke it remove it from both", rivals[digest][other].consumer.Name))
			return true
		})
		if len(consumer.KeySHA256) < len(e.consumer.KeySHA256) {
			entries[i] = &entry{written: e.written, consumer: &consumer}
		}
	}
	return entries
}
