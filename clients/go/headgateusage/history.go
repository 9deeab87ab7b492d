package headgateusage

import (
	"context"
	"iter"
	"net/url"
)

// HistoryQuery names the days and keys whose history is wanted.
type HistoryQuery struct {
	// From and To are dates, such as 2026-11-01. Both are included. Required.
	From, To string
	// Key is as in a Query, and may be a revoked consumer's. It is required unless AllKeys is set,
	// so that a name that is empty by mistake does not get everyone's rows.
	Key     string
	AllKeys bool
	// Limit narrows the rows to the limit of that name.
	Limit string
}

// HistoryRow is one key's use of one limit on one day.
type HistoryRow struct {
	// Day is a date in the time zone of the limit's calendar, or else in UTC.
	Day   string `json:"day"`
	Key   string `json:"key"`
	Limit string `json:"limit"`
	// Requests were charged Cost in all, and Denied were not let through.
	Requests int64 `json:"requests"`
	Cost     int64 `json:"cost"`
	Denied   int64 `json:"denied"`
	// Unit is that of Cost, as in a Quota. Spent is Cost as a decimal, for Money.
	Unit  string `json:"unit,omitempty"`
	Spent string `json:"spent,omitempty"`
}

type page struct {
	Rows []HistoryRow `json:"rows"`
	Next string       `json:"next"`
}

func (p *page) complete() bool { return p.Rows != nil }

// History yields rows in the order of limit, month, key and day. It holds one page at a time, and
// fetches the next when that is used up. An error is the last thing that it yields.
func (c *Client) History(ctx context.Context, query HistoryQuery) iter.Seq2[HistoryRow, error] {
	return func(yield func(HistoryRow, error) bool) {
		values := url.Values{"from": {query.From}, "to": {query.To}}
		if query.Key != "" || !query.AllKeys {
			values.Set("key", query.Key)
		}
		narrow(values, "limit", query.Limit)
		for {
			var got page
			if err := c.get(ctx, "history", values, &got); err != nil {
				yield(HistoryRow{}, err)
				return
			}
			for _, row := range got.Rows {
				if !yield(row, nil) {
					return
				}
			}
			if got.Next == "" {
				return
			}
			values.Set("next", got.Next)
		}
	}
}
