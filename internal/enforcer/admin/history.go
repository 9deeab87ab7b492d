package admin

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	// A page ends once it has enoughRows, or has taken maxReads. One read gives at most 384 keys of 31 days.
	enoughRows, maxReads = 1000, 16
	// maxDays bounds the days of one request. Nothing is kept for so long.
	maxDays = 800
)

// cursor is where a page of history starts. It goes by names, so that it outlasts an edit of the policy.
type cursor struct {
	Limit string `json:"l"`
	Month string `json:"m"`
	After string `json:"k,omitempty"`
}

// series is one limit's part of a request.
type series struct {
	limit *rules.Limit
	query store.HistoryQuery
}

// History returns a page of a policy's history.
func (a Admin) History(ctx context.Context, req wire.HistoryRequest) (page wire.HistoryPage, err error) {
	months, err := monthsOf(req)
	if err != nil {
		return page, err
	}
	all, err := a.seriesOf(req, months)
	if err != nil {
		return page, err
	}
	if all, err = resume(all, req.Next); err != nil {
		return page, err
	}
	page.Rows = []wire.HistoryRow{}
	for reads := 0; len(all) > 0 && len(page.Rows) < enoughRows && reads < maxReads; reads++ {
		found, err := a.Engine.Store().History(ctx, all[0].query)
		if err != nil {
			return wire.HistoryPage{}, fmt.Errorf("reading the history of limit %q: %w", all[0].limit.Name, err)
		}
		page.Rows = all[0].appendRows(page.Rows, found.Records, req)
		if all[0].query.After = found.Next; found.Next == "" {
			all = all[1:]
		}
	}
	if len(all) > 0 {
		next, _ := json.Marshal(cursor{all[0].limit.Name, all[0].query.Month, all[0].query.After}) // strings always encode
		page.Next = base64.RawURLEncoding.EncodeToString(next)
	}
	return page, nil
}

func monthsOf(req wire.HistoryRequest) (months []string, err error) {
	from, err := time.Parse(time.DateOnly, req.From)
	if err != nil {
		return nil, invalid("from", "must be a date such as 2026-11-01")
	}
	to, err := time.Parse(time.DateOnly, req.To)
	if err != nil {
		return nil, invalid("to", "must be a date such as 2026-11-30")
	}
	if to.Before(from) || to.After(from.AddDate(0, 0, maxDays)) {
		return nil, invalid("to", "must be from 0 to %d days after from", maxDays)
	}
	for month := from.AddDate(0, 0, 1-from.Day()); !month.After(to); month = month.AddDate(0, 1, 0) {
		months = append(months, month.Format(store.MonthLayout))
	}
	return months, nil
}

// seriesOf returns what there is to read, by limit and month. A key that is no consumer's may have been one's.
func (a Admin) seriesOf(req wire.HistoryRequest, months []string) (all []series, err error) {
	keyRequest := wire.KeyRequest{Policy: req.Policy, Limit: req.Limit, Key: req.Key}
	p, err := a.policyFor(keyRequest)
	if err != nil {
		return nil, err
	}
	keeps := func(l *rules.Limit) bool { return l.History() != nil && (req.Limit == "" || l.Name == req.Limit) }
	var lookups []rules.Lookup
	for _, l := range p.Limits {
		if keeps(l) {
			lookups = append(lookups, rules.Lookup{Step: rules.Step{Limit: l}})
		}
	}
	switch {
	case len(lookups) == 0 && req.Limit != "":
		return nil, invalid("limit", "keeps no history; add history: {retention: 100d} to it")
	case len(lookups) == 0:
		return nil, &Fault{"policy", "has no limit that keeps history; add history: {retention: 100d} to one", ErrNotFound}
	case len(req.Key) > 0:
		if lookups, err = a.lookUp(p, keyRequest, keeps); err != nil {
			return nil, err
		}
	}
	for _, lookup := range lookups {
		if lookup.Doubt != nil && lookup.Doubt.Consumer != "" && len(lookups) == 1 {
			reason, _ := explainDoubt(&lookup)
			return nil, &Fault{"key", "has no history: " + reason, ErrNotFound}
		}
		query := store.HistoryQuery{History: lookup.Limit.History()}
		// The slot of a shared counter changes with its window, so that one is read through the index.
		if len(req.Key) > 0 && len(lookup.Limit.Key) > 0 {
			query.Key, query.Spread = lookup.KeyName(), lookup.Counter().Spread
		}
		for _, query.Month = range months {
			all = append(all, series{lookup.Limit, query})
		}
	}
	slices.SortStableFunc(all, func(a, b series) int { return strings.Compare(a.limit.Name, b.limit.Name) })
	return all, nil
}

// resume drops what the pages before have read.
func resume(all []series, next string) ([]series, error) {
	if next == "" {
		return all, nil
	}
	var at cursor
	document, err := base64.RawURLEncoding.DecodeString(next)
	err = cmp.Or(err, json.Unmarshal(document, &at))
	i := slices.IndexFunc(all, func(s series) bool { return s.limit.Name == at.Limit && s.query.Month == at.Month })
	if err != nil || i < 0 {
		return nil, invalid("next", "is not from an earlier page of this request, or its limit has gone since")
	}
	all[i].query.After = at.After
	return all[i:], nil
}

// appendRows shows no figure below zero, which is what a refund leaves if its charge is still on its way or was lost.
func (s *series) appendRows(rows []wire.HistoryRow, records []store.MonthRecord, req wire.HistoryRequest) []wire.HistoryRow {
	var days [31]string
	for i := range days {
		days[i] = fmt.Sprintf("%s-%02d", s.query.Month, i+1)
	}
	for r := range records {
		for i, usage := range &records[r].Days {
			if max(usage.Requests, usage.Cost, usage.Denied) <= 0 || days[i] < req.From || days[i] > req.To {
				continue
			}
			row := wire.HistoryRow{
				Day: days[i], Key: records[r].Key, Limit: s.limit.Name,
				Requests: max(usage.Requests, 0), Cost: max(usage.Cost, 0), Denied: max(usage.Denied, 0), Unit: s.limit.Unit,
			}
			if row.Unit == wire.Money {
				row.Spent = wire.FormatMoney(row.Cost)
			}
			rows = append(rows, row)
		}
	}
	return rows
}
