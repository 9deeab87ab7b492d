package store

import (
	"cmp"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

// PeriodAt returns the start and the end of the rule's calendar period that holds an instant. All
// three are Unix microseconds.
func (r *Rule) PeriodAt(instant int64) (start, end int64) {
	zone := cmp.Or(r.Location, time.UTC)
	local := time.UnixMicro(instant).In(zone)
	if r.Period == wire.Minute || r.Period == wire.Hour {
		return clockPeriod(local, r.UsualWindow())
	}
	date, later := civilDate(local), 0
	if r.firstDay(date, 0).After(date) {
		later = -1
	}
	// This takes a second turn only where clocks are set back across midnight.
	for end = firstInstant(r.firstDay(date, later), zone); end <= instant; {
		later++
		start, end = end, firstInstant(r.firstDay(date, later), zone)
	}
	return start, end
}

// firstDay returns the day on which a period starts in the day, week, month or year that is some
// later than a date's. The zero time is a Monday, a 1st and in January, so it anchors the usual periods.
func (r *Rule) firstDay(date time.Time, later int) time.Time {
	switch r.Period {
	case wire.Week:
		return date.AddDate(0, 0, 7*later-int(date.Weekday()-r.Anchor.Weekday()+7)%7)
	case wire.Month:
		return dayOrLast(date.Year(), date.Month()+time.Month(later), r.Anchor.Day())
	case wire.Year:
		return dayOrLast(date.Year()+later, r.Anchor.Month(), r.Anchor.Day())
	}
	return date.AddDate(0, 0, later)
}

func dayOrLast(year int, month time.Month, day int) time.Time {
	last := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC)
	return last.AddDate(0, 0, min(day-last.Day(), 0))
}

// clockPeriod returns the minute or hour on the wall that holds t. A change of the clocks ends one
// and starts another, so an hour that is repeated counts twice, and none is longer than its name says.
func clockPeriod(t time.Time, length time.Duration) (start, end int64) {
	offset := offsetAt(t)
	first := t.Add(offset).Truncate(length).Add(-offset)
	next := first.Add(length)
	since, until := t.ZoneBounds()
	if offsetAt(first) != offset {
		first = since
	}
	if offsetAt(next) != offset {
		next = until
	}
	return first.UnixMicro(), next.UnixMicro()
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// civilDate returns the date on the wall at t, as a midnight in UTC.
func civilDate(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// firstInstant returns when a date begins in a zone. Some zones skip or repeat midnight when their
// clocks change, and time.Date may then answer with either side of the change.
func firstInstant(date time.Time, zone *time.Location) int64 {
	midnight := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	since, until := midnight.ZoneBounds()
	if civilDate(midnight).Before(date) {
		return until.UnixMicro()
	}
	if before := since.Add(-time.Second); !since.IsZero() && !civilDate(before).Before(date) {
		return date.Add(-offsetAt(before)).UnixMicro()
	}
	return midnight.UnixMicro()
}
