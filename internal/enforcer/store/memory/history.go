package memory

import (
	"context"
	"slices"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// pageSize bounds the records that History returns at once.
const pageSize = 384

type recordName struct {
	series     [16]byte
	month, key string
}

// monthRecord has only the days with figures, since many keys have few.
type monthRecord struct {
	days    []dayUsage
	expires int64
}

type dayUsage struct {
	number int
	store.Usage
}

func (s *Store) record(charge *store.Charge, at int64, usage store.Usage) {
	day := charge.Rule.History.DayAt(at)
	name := recordName{charge.Rule.History.Series, day.Month, charge.Key}
	record, found := s.history.Get(name)
	if !found {
		record = new(monthRecord)
		s.history.Add(name, record)
	}
	if i := slices.IndexFunc(record.days, func(d dayUsage) bool { return d.number == day.Number }); i >= 0 {
		record.days[i].Usage = record.days[i].Plus(usage)
	} else {
		record.days, record.expires = append(record.days, dayUsage{day.Number, usage}), day.Expires
	}
}

// History implements store.Store.
func (s *Store) History(_ context.Context, query store.HistoryQuery) (page store.HistoryPage, _ error) {
	keys := []string{query.Key}
	if query.Key == "" {
		if keys = s.keysAfter(query); len(keys) > pageSize {
			keys, page.Next = keys[:pageSize], keys[pageSize-1]
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		if record, found := s.history.Peek(recordName{query.History.Series, query.Month, key}); found && s.now().UnixMicro() < record.expires {
			month := store.MonthRecord{Key: key}
			for _, day := range record.days {
				month.Days[day.number-1] = day.Usage
			}
			page.Records = append(page.Records, month)
		}
	}
	return page, nil
}

func (s *Store) keysAfter(query store.HistoryQuery) (keys []string) {
	s.mu.Lock()
	names := s.history.Keys()
	s.mu.Unlock()
	for _, name := range names {
		if name.series == query.History.Series && name.month == query.Month && name.key > query.After {
			keys = append(keys, name.key)
		}
	}
	slices.Sort(keys)
	return keys
}
