package store

import (
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

// History says how a limit's usage is kept: one record for each key and month, with the figures of each day.
type History struct {
	// Series names the limit's records. It outlasts an edit of anything but the limit's name and unit.
	Series    [16]byte
	Retention time.Duration
	days      Rule
}

// NewHistory returns the history of a rule's limit, whose days are those of its calendar.
func NewHistory(rule *Rule, retention time.Duration) *History {
	return &History{digestOf(rule.Policy, rule.Name, string(rule.Unit)), retention, Rule{Period: wire.Day, Location: rule.Location}}
}

// MonthLayout spells the month of a record.
const MonthLayout = "2006-01"

// Day is a day of a history. Times are Unix microseconds.
type Day struct {
	Month      string
	Number     int
	Start, End int64
	// Expires is when the retention of the month's last day has passed.
	Expires int64
}

// DayAt returns the day that holds an instant.
func (h *History) DayAt(instant int64) Day {
	start, end := h.days.PeriodAt(instant)
	months := Rule{Period: wire.Month, Location: h.days.Location}
	_, monthEnd := months.PeriodAt(start)
	date := time.UnixMicro(start).UTC()
	if h.days.Location != nil {
		date = date.In(h.days.Location)
	}
	return Day{date.Format(MonthLayout), date.Day(), start, end, monthEnd + h.Retention.Microseconds()}
}

// Usage is the figures of one key and day, or a change of them. A request counts if it has a cost.
type Usage struct{ Requests, Cost, Denied int64 }

// Plus adds two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{u.Requests + other.Requests, u.Cost + other.Cost, u.Denied + other.Denied}
}

// Minus returns what has to be added to other to get u.
func (u Usage) Minus(other Usage) Usage {
	return Usage{u.Requests - other.Requests, u.Cost - other.Cost, u.Denied - other.Denied}
}

// Record is how a charge enters a history.
type Record uint8

// The records.
const (
	NotRecorded Record = iota
	RecordedCharge
	RecordedDenial
)

// RecordOf returns the record that is due for a charge with a code, in a request that was admitted or not.
func RecordOf(charge *Charge, code Code, admitted bool) Record {
	if !charge.KeepsHistory() {
		return NotRecorded
	}
	return code.Record(charge.Cost, admitted)
}

// Record is RecordOf for a charge that is known to keep history.
func (v Code) Record(cost int64, admitted bool) Record {
	switch {
	case v == Unavailable:
		return NotRecorded
	case v.Denies():
		return RecordedDenial
	case admitted && cost > 0:
		return RecordedCharge
	}
	return NotRecorded
}

// Usage returns what the record of a charge adds to its day.
func (r Record) Usage(cost int64) Usage {
	switch r {
	case RecordedCharge:
		return Usage{Requests: min(cost, 1), Cost: cost}
	case RecordedDenial:
		return Usage{Denied: 1}
	}
	return Usage{}
}

// KeepsHistory reports whether the charge enters one.
func (c *Charge) KeepsHistory() bool { return c.Key != "" && c.Rule.History != nil }

// Usage returns what a settlement changes in the history.
func (s *Settlement) Usage() Usage {
	if !s.Charge.KeepsHistory() {
		return Usage{}
	}
	return RecordedCharge.Usage(s.Cost).Minus(RecordedCharge.Usage(s.Charge.Cost))
}

// HistoryQuery asks for the records of one month.
type HistoryQuery struct {
	History *History
	Month   string
	// Key, unless it is empty, picks one record, whose counter has Spread. Otherwise the keys are those that follow After.
	Key, After string
	Spread     uint16
}

// HistoryPage is some records. Next, unless it is empty, is the After of the query for more.
type HistoryPage struct {
	Records []MonthRecord
	Next    string
}

// MonthRecord is one key's month. The 1st has the index 0.
type MonthRecord struct {
	Key  string
	Days [31]Usage
}
