package redisstore

import (
	"fmt"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

func tallyOf(uid, writer string, sequence, allowed int64, last time.Time) store.Tally {
	return store.Tally{UID: uid, Writer: writer, Sequence: sequence, Add: wire.Totals{
		Counts: wire.Counts{Allowed: allowed, Denied: 1}, LastRequestAt: last,
		Limits: map[string]wire.Counts{"per:user": {Allowed: allowed, ShadowDenied: 2}},
	}}
}

func TestRecords(t *testing.T) {
	r := newRig(t)
	r.onBoth(t, "a ticket closes once, and not after it expires", func(t *testing.T, s store.Store) {
		closed := func(id byte) string {
			open, err := s.CloseTicket(background, store.Ticket{ID: [16]byte{id}}, nil)
			return fmt.Sprint(open, err)
		}
		check(t, s.OpenTicket(background, [16]byte{1}, time.Minute))
		check(t, s.OpenTicket(background, [16]byte{2}, time.Minute))
		want(t, "closings", race(10, 10, func(int) string { return closed(1) }), map[string]int{"true <nil>": 1, "false <nil>": 9})
		r.set(t, epoch.Add(61*sec))
		want(t, "an expired ticket", closed(2), "false <nil>")
	})
	r.onBoth(t, "passes are replaced, removed and expire", func(t *testing.T, s store.Store) {
		pass := func(id byte) store.Pass {
			return store.Pass{Counter: [16]byte{id}, Policy: "shop/orders", Pass: wire.Pass{Limit: "per-user", Key: "a \"b\"\nü"}}
		}
		for _, put := range []struct {
			id  byte
			ttl time.Duration
		}{{1, time.Minute}, {1, day}, {2, day}, {2, 0}, {3, time.Minute}} {
			check(t, s.PutPass(background, pass(put.id), put.ttl))
		}
		r.set(t, epoch.Add(hour))
		got, err := s.Passes(background)
		check(t, err)
		kept := pass(1)
		kept.Until = epoch.Add(day)
		want(t, "passes", got, []store.Pass{kept})
	})
	r.onBoth(t, "totals add each tally once", func(t *testing.T, s store.Store) {
		want(t, "before any request", *s.AddTotals(background, []store.Tally{{UID: "p"}})[0], wire.Totals{})
		const large = 1<<53 + 1
		s.AddTotals(background, []store.Tally{tallyOf("p", "one", 9, large, epoch)})
		r.set(t, epoch.Add(sec))
		s.AddTotals(background, []store.Tally{tallyOf("p", "one", 9, large, epoch)})
		s.AddTotals(background, []store.Tally{tallyOf("p", "one", 10, 1, epoch)})
		got := s.AddTotals(background, []store.Tally{tallyOf("other", "two", 1, 7, epoch), tallyOf("p", "two", 1, 1, epoch.Add(-hour))})
		want(t, "another policy", got[0].Allowed, 7)
		want(t, "totals", *got[1], wire.Totals{
			Epoch: epoch.UnixMicro(), Counts: wire.Counts{Allowed: large + 2, Denied: 3}, LastRequestAt: epoch,
			Limits: map[string]wire.Counts{"per:user": {Allowed: large + 2, ShadowDenied: 6}},
		})
	})
	r.onBoth(t, "totals last a day from their last read", func(t *testing.T, s store.Store) {
		s.AddTotals(background, []store.Tally{tallyOf("p", "one", 1, 5, epoch)})
		var allowed []int64
		for _, at := range []time.Duration{23 * hour, 46 * hour, 71 * hour} {
			r.set(t, epoch.Add(at))
			allowed = append(allowed, s.AddTotals(background, []store.Tally{{UID: "p"}})[0].Allowed)
		}
		want(t, "allowed", allowed, []int64{5, 5, 0})
	})
}
