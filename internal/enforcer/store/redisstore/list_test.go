package redisstore

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

func TestAListIsBoundedAndItsEntriesExpire(t *testing.T) {
	r := newRig(t)
	r.onBoth(t, "two places", func(t *testing.T, s store.Store) {
		put := func(name string, ttl time.Duration) int {
			refused, err := s.PutListed(background, "l", 2, []store.Listed{{Name: name, Document: "for " + ttl.String(), TTL: ttl}})
			check(t, err)
			return refused
		}
		read := func(name string, known int64) (list store.List, entries []string) {
			list, err := s.ReadList(background, name, known)
			check(t, err)
			for _, entry := range list.Entries {
				entries = append(entries, fmt.Sprint(entry.Name, " ", entry.Document, " ends ", entry.Until.Sub(epoch)))
			}
			slices.Sort(entries)
			return list, entries
		}
		want(t, "refused", []int{put("a", time.Minute), put("b", time.Hour), put("c", 3*time.Minute), put("a", 2*time.Minute)}, []int{0, 0, 1, 0})
		first, entries := read("l", 0)
		want(t, "entries", entries, []string{"a for 2m0s ends 2m0s", "b for 1h0m0s ends 1h0m0s"})
		want(t, "overflowed", first.Overflowed, true)
		_, entries = read("l", first.Version)
		want(t, "a version that is known", len(entries), 0)
		other, _ := read("other", 0)
		want(t, "another list", other, store.List{})

		r.set(t, epoch.Add(3*time.Minute))
		list, entries := read("l", 0)
		want(t, "after two have ended", fmt.Sprint(entries, list.Overflowed), "[b for 1h0m0s ends 1h0m0s] false")
		want(t, "refused once there is room", put("c", time.Minute)+put("b", 0)+put("c", 0), 0)
		r.set(t, epoch.Add(59*time.Minute))
		list, entries = read("l", first.Version)
		want(t, "an emptied list keeps its epoch", fmt.Sprint(entries, list.Epoch == first.Epoch, list.Version == first.Version), "[] true false")
	})
	r.onBoth(t, "many pages", func(t *testing.T, s store.Store) {
		for batch := range 3 {
			entries := make([]store.Listed, store.MaxListed)
			for i := range entries {
				entries[i] = store.Listed{Name: fmt.Sprint(batch, "-", i), Document: "{}", TTL: time.Duration(1+i/7) * time.Second}
			}
			_, err := s.PutListed(background, "l", 10_000, entries)
			check(t, err)
		}
		list, err := s.ReadList(background, "l", 0)
		check(t, err)
		names := map[string]bool{}
		for _, entry := range list.Entries {
			names[entry.Name] = true
		}
		want(t, "entries and names", []int{len(list.Entries), len(names)}, []int{1500, 1500})
	})
}
