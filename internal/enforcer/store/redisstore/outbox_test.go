package redisstore

import (
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

func TestTheOutboxKeepsEachEventUntilItIsDone(t *testing.T) {
	r := newRig(t)
	r.onBoth(t, "one queue", func(t *testing.T, s store.Store) {
		put := func(documents ...string) int {
			var events []store.Event
			for _, document := range documents {
				events = append(events, store.Event{ID: counter(document[:1]).ID, Document: document, Memory: time.Hour})
			}
			taken, err := s.PutEvents(background, "q", 2, events)
			check(t, err)
			return taken
		}
		claim := func(queue string) []store.Delivery {
			claimed, err := s.ClaimEvents(background, queue, 10, time.Minute)
			check(t, err)
			return claimed
		}
		want(t, "taken by a queue with room for two", put("a 1", "a 2", "b 1", "c 1"), 3)
		want(t, "another queue", len(claim("other")), 0)
		r.set(t, epoch.Add(time.Second))
		want(t, "claimed", claim("q"), []store.Delivery{{Document: "a 1", Overdue: time.Second}, {Document: "b 1", Overdue: time.Second}})
		want(t, "during the lease", len(claim("q")), 0)
		r.set(t, epoch.Add(61*time.Second))
		want(t, "after it", len(claim("q")), 2)
		check(t, s.EndDeliveries(background, "q", []store.Delivery{{Document: "a 1", Done: true}, {Document: "b 1", RetryAfter: time.Second}}))
		check(t, s.EndDeliveries(background, "q", []store.Delivery{{Document: "a 1"}})) // by a replica whose lease had ended
		want(t, "a delivered event that is raised again", put("a 3"), 1)
		r.set(t, epoch.Add(62*time.Second))
		want(t, "what is left", claim("q"), []store.Delivery{{Document: "b 1"}})
	})
}
