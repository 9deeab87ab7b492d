package redisstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// maxRecords bounds the records that one script reads, and so how long it keeps Redis from deciding.
const maxRecords = 32

// History implements store.Store. Its pages go by key and not by a cursor of Redis, so they stay
// right through a failover or a resharding.
func (s *Store) History(ctx context.Context, query store.HistoryQuery) (page store.HistoryPage, err error) {
	var keys [len(tags)][]string
	if query.Key != "" {
		keys[tagOf(query.Spread)] = []string{query.Key}
	} else if keys, page.Next, err = s.keysAfter(query); err != nil {
		return page, err
	}
	for tag := range keys {
		if err := ctx.Err(); err != nil {
			return page, err
		}
		if page.Records, err = s.appendRecords(page.Records, query, tag, keys[tag]); err != nil {
			return page, err
		}
	}
	slices.SortStableFunc(page.Records, func(a, b store.MonthRecord) int { return strings.Compare(a.Key, b.Key) })
	return page, nil
}

// keysAfter returns the next keys of each tag, up to the last one before which no tag has any more.
func (s *Store) keysAfter(query store.HistoryQuery) (keys [len(tags)][]string, last string, err error) {
	for tag := range keys {
		index := s.keyspace.appendIndex(nil, tag, query.History.Series, query.Month)
		reply, err := s.laneOf(tag).aside(s.scripts.readHistory, []any{nil, nil, 1, index, "(" + query.After, maxRecords})
		if err != nil {
			return keys, "", err
		}
		if len(reply) > 0 {
			keys[tag] = strings.Split(string(reply), "\n") // a key is shown with its line breaks escaped
		}
		if len(keys[tag]) == maxRecords && (last == "" || keys[tag][maxRecords-1] < last) {
			last = keys[tag][maxRecords-1]
		}
	}
	for tag := range keys {
		keys[tag] = slices.DeleteFunc(keys[tag], func(key string) bool { return last != "" && key > last })
	}
	return keys, last, nil
}

func (s *Store) appendRecords(records []store.MonthRecord, query store.HistoryQuery, tag int, keys []string) ([]store.MonthRecord, error) {
	if len(keys) == 0 {
		return records, nil
	}
	args := []any{nil, nil, len(keys)}
	for _, key := range keys {
		args = append(args, s.keyspace.appendHistory(nil, tag, query.History.Series, query.Month, key))
	}
	reply, err := s.laneOf(tag).aside(s.scripts.readHistory, args)
	if errors.Is(err, errMoving) && len(keys) > 1 {
		if records, err = s.appendRecords(records, query, tag, keys[:len(keys)/2]); err != nil {
			return nil, err
		}
		return s.appendRecords(records, query, tag, keys[len(keys)/2:])
	} else if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(reply), "\n") {
		if line == "" {
			continue
		}
		record := store.MonthRecord{Key: keys[i]}
		if err := readDays(&record.Days, strings.Fields(line)); err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// readDays takes the fields and values of a record's hash.
func readDays(days *[31]store.Usage, flat []string) error {
	for pair := range slices.Chunk(flat, 2) {
		field := pair[0]
		day, _ := strconv.Atoi(field[:min(len(field), 2)])
		figure, err := strconv.ParseInt(pair[len(pair)-1], 10, 64)
		if err != nil || len(field) < 2 || day < 1 || day > len(days) {
			return fmt.Errorf("a record of history has a field %.20q that is no day's figure", field)
		}
		switch usage := &days[day-1]; field[2:] {
		case "":
			usage.Requests, usage.Cost = figure, usage.Cost+figure
		case "c":
			usage.Cost += figure
		case "d":
			usage.Denied = figure
		}
	}
	return nil
}
