package history

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/wire"
)

const heaviest, barCells = 20, 20

// tableWriter prints a table for each limit and month: of its heaviest keys, or of the days of the one key that was asked for.
type tableWriter struct {
	w       io.Writer
	request wire.HistoryRequest
	tables  int
	month   *month
}

type month struct {
	limit, name string
	unit        wire.Unit
	// current is the key whose rows are coming, and top the heaviest before it.
	all, current sum
	top          []sum
	keys         int64
	rows         []wire.HistoryRow
}

type sum struct {
	key                    string
	requests, cost, denied int64
	costByDay              [31]int64
}

func (s *sum) add(row *wire.HistoryRow, date time.Time) {
	s.requests, s.cost, s.denied = s.requests+row.Requests, s.cost+row.Cost, s.denied+row.Denied
	s.costByDay[date.Day()-1] += row.Cost
}

func (t *tableWriter) Write(rows []wire.HistoryRow) error {
	for i := range rows {
		row := &rows[i]
		date, err := time.Parse(time.DateOnly, row.Day)
		if err != nil {
			return fmt.Errorf("reading a row of history: %w", err)
		}
		if name := row.Day[:len("2006-01")]; t.month == nil || t.month.limit != row.Limit || t.month.name != name {
			t.print()
			t.month = &month{limit: row.Limit, name: name, unit: row.Unit}
		}
		m := t.month
		if row.Key != m.current.key {
			m.rank()
			m.current, m.keys = sum{key: row.Key}, m.keys+1
		}
		m.all.add(row, date)
		if m.current.add(row, date); len(t.request.Key) > 0 {
			m.rows = append(m.rows, *row)
		}
	}
	return nil
}

func (m *month) rank() {
	if m.current.key == "" {
		return
	}
	at, _ := slices.BinarySearchFunc(m.top, m.current, func(a, b sum) int {
		return cmp.Or(cmp.Compare(b.cost, a.cost), cmp.Compare(b.denied, a.denied), cmp.Compare(a.key, b.key))
	})
	if at < heaviest {
		m.top = slices.Insert(m.top[:min(len(m.top), heaviest-1)], at, m.current)
	}
}

func (t *tableWriter) Close() error {
	if t.print(); t.tables == 0 {
		render.Line(t.w, "Nothing was used or denied from %s to %s.", t.request.From, t.request.To)
	}
	return nil
}

func (t *tableWriter) print() {
	m := t.month
	if m == nil {
		return
	}
	if t.tables++; t.tables > 1 {
		fmt.Fprintln(t.w)
	}
	if m.rank(); m.rows != nil {
		render.Line(t.w, "%s of %s in %s", m.limit, m.current.key, m.name)
		m.days().Print(t.w)
		return
	}
	render.Line(t.w, "%s in %s", m.limit, m.name)
	m.heaviestKeys().Print(t.w)
	if m.keys > heaviest {
		render.Line(t.w, "These are the %d heaviest keys. -o csv has all of them.", heaviest)
	}
}

func (m *month) cells(name string, requests, cost, denied int64, chart string) []string {
	return []string{name, render.Count(requests), render.Amount(m.unit, cost), render.Count(denied), chart}
}

func (m *month) days() *render.Table {
	table, peak := render.NewTable("DAY", ">REQUESTS", ">COST", ">DENIED", "OF THE BUSIEST DAY"), slices.Max(m.all.costByDay[:])
	for _, row := range m.rows {
		table.Add(m.cells(row.Day, row.Requests, row.Cost, row.Denied, render.Bar(row.Cost, max(peak, 1), barCells))...)
	}
	table.Add(m.cells("Total", m.all.requests, m.all.cost, m.all.denied, "")...)
	return table
}

func (m *month) heaviestKeys() *render.Table {
	table := render.NewTable("KEY", ">REQUESTS", ">COST", ">DENIED", "COST BY DAY")
	first, _ := time.Parse("2006-01", m.name) // it is part of a date that has been read
	days := first.AddDate(0, 1, -1).Day()
	m.all.key = "Total of " + render.Plural(m.keys, "key")
	for _, s := range append(m.top, m.all) {
		table.Add(m.cells(s.key, s.requests, s.cost, s.denied, render.Spark(s.costByDay[:days], slices.Max(s.costByDay[:])))...)
	}
	return table
}
