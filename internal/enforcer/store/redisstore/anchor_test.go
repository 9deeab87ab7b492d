package redisstore

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

func anchored(t *testing.T, period wire.Period, zone, date string) *store.Rule {
	limit := rule(wire.FixedWindow, 1, 0)
	var err error
	limit.Period = period
	limit.Anchor, err = time.Parse(time.DateOnly, date)
	check(t, err)
	limit.Location, err = time.LoadLocation(zone)
	check(t, err)
	return limit
}

// 2064 is a leap year. Each case lists instants at which periods start, one after the other.
func TestPeriodsStartOnTheirAnchor(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		period               wire.Period
		zone, anchor, starts string
	}{
		{wire.Month, "UTC", "2026-01-29", "2063-01-29T00:00Z 2063-02-28T00:00Z 2063-03-29T00:00Z"},
		{wire.Month, "UTC", "2026-01-29", "2064-01-29T00:00Z 2064-02-29T00:00Z 2064-03-29T00:00Z"},
		{wire.Month, "UTC", "2026-04-30", "2063-12-30T00:00Z 2064-01-30T00:00Z 2064-02-29T00:00Z 2064-03-30T00:00Z 2064-04-30T00:00Z"},
		{wire.Month, "UTC", "2026-03-31", "2063-01-31T00:00Z 2063-02-28T00:00Z 2063-03-31T00:00Z 2063-04-30T00:00Z 2063-05-31T00:00Z"},
		// Berlin's clocks go forward on 30 March 2064, and back on 26 October.
		{wire.Month, "Europe/Berlin", "2026-01-31", "2064-01-30T23:00Z 2064-02-28T23:00Z 2064-03-30T22:00Z 2064-04-29T22:00Z"},
		{wire.Month, "Europe/Berlin", "2026-01-30", "2064-02-28T23:00Z 2064-03-29T23:00Z 2064-04-29T22:00Z"},
		{wire.Month, "Europe/Berlin", "2026-01-29", "2064-09-28T22:00Z 2064-10-28T23:00Z 2064-11-28T23:00Z"},
		// Havana has no midnight on 9 March 2064, and two on 2 November.
		{wire.Month, "America/Havana", "2026-01-09", "2064-02-09T05:00Z 2064-03-09T05:00Z 2064-04-09T04:00Z"},
		{wire.Month, "America/Havana", "2026-01-02", "2064-10-02T04:00Z 2064-11-02T04:00Z 2064-12-02T05:00Z"},
		{wire.Year, "UTC", "2024-02-29", "2063-02-28T00:00Z 2064-02-29T00:00Z 2065-02-28T00:00Z"},
		{wire.Year, "Asia/Tokyo", "2025-12-31", "2062-12-30T15:00Z 2063-12-30T15:00Z 2064-12-30T15:00Z"},
		{wire.Week, "Europe/Berlin", "2026-03-15", "2064-03-22T23:00Z 2064-03-29T23:00Z 2064-04-05T22:00Z"},
	} {
		r.onBoth(t, fmt.Sprint(c.period, " ", c.anchor, " ", c.starts[:10]), func(t *testing.T, s store.Store) {
			limit, starts := anchored(t, c.period, c.zone, c.anchor), []time.Time{}
			for text := range strings.FieldsSeq(c.starts) {
				start, err := time.Parse("2006-01-02T15:04Z", text)
				check(t, err)
				starts = append(starts, start)
			}
			for i, end := range starts[1:] {
				r.set(t, starts[i])
				first := take(t, s, charge("acme", limit, 1))[0]
				want(t, "the first request of the period", fmt.Sprint(first.Code, first.ResetAt()), fmt.Sprint(store.Fits, end.UnixMicro()))
				r.set(t, end.Add(-time.Microsecond))
				want(t, "in its last microsecond", outcome(s, charge("acme", limit, 1)), "denied")
				want(t, "a key that is new then", take(t, s, charge(fmt.Sprint("late", i), limit, 1))[0].Reset, time.Microsecond)
			}
		})
	}
}

func TestANewAnchorTakesEffectWhenTheOpenPeriodEnds(t *testing.T) {
	r := newRig(t)
	r.onBoth(t, "17th to 5th", func(t *testing.T, s store.Store) {
		old, changed := anchored(t, wire.Month, "UTC", "2026-03-17"), anchored(t, wire.Month, "UTC", "2026-03-05")
		take(t, s, charge("acme", old, 1))
		r.set(t, time.Date(2061, time.March, 6, 0, 0, 0, 0, time.UTC))
		denied := take(t, s, charge("acme", changed, 1))[0]
		want(t, "after the new day", fmt.Sprint(denied.Code, denied.RetryAfter), fmt.Sprint(store.Exceeded, 11*day))
		r.set(t, time.Date(2061, time.March, 17, 0, 0, 0, 0, time.UTC))
		want(t, "the next period", take(t, s, charge("acme", changed, 1))[0].Reset, 19*day)
	})
}
