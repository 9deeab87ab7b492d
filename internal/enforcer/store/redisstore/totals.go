package redisstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// maxTallies bounds the policies in one script, which keeps Redis from deciding while it runs.
const maxTallies = 32

// sentTally is a tally as lua/totals.lua reads it. One without a sequence only reads.
type sentTally struct {
	Writer   string            `json:"writer,omitempty"`
	Sequence string            `json:"sequence,omitempty"`
	Last     int64             `json:"last,string"`
	Counts   map[string]string `json:"counts"`
}

// AddTotals implements store.Store.
func (s *Store) AddTotals(_ context.Context, tallies []store.Tally) []*wire.Totals {
	totals := make([]*wire.Totals, len(tallies))
	byLane := map[*lane][]int{}
	for i := range tallies {
		l := s.laneOf(tagOfPolicy(tallies[i].UID))
		byLane[l] = append(byLane[l], i)
	}
	for l, indexes := range byLane {
		for chunk := range slices.Chunk(indexes, maxTallies) {
			if err := l.addTotals(tallies, chunk, totals); err != nil {
				s.logger.Debug("usage totals were not stored", "error", err)
				break
			}
		}
	}
	return totals
}

// addTotals sends the tallies at some indexes, and stores their totals at the same.
func (l *lane) addTotals(tallies []store.Tally, indexes []int, totals []*wire.Totals) error {
	args, sent := []any{nil, nil, len(indexes)}, make([]sentTally, len(indexes))
	for n, i := range indexes {
		args, sent[n] = append(args, l.keyspace.totals(tallies[i].UID)), encodeTally(&tallies[i])
	}
	document, err := json.Marshal(sent)
	if err != nil {
		return err
	}
	reply, err := l.aside(l.scripts.totals, append(args, document))
	if errors.Is(err, errMoving) && len(indexes) > 1 {
		half := len(indexes) / 2
		return errors.Join(l.addTotals(tallies, indexes[:half], totals), l.addTotals(tallies, indexes[half:], totals))
	} else if err != nil {
		return err
	}
	var hashes []map[string]string
	if err := json.Unmarshal(reply, &hashes); err != nil {
		return err
	}
	for n, hash := range hashes {
		totals[indexes[n]] = decodeTotals(hash)
	}
	return nil
}

// fieldsOf names the counts in the hash. Those of a limit are followed by ":<its name>".
func fieldsOf(c *wire.Counts) map[string]*int64 {
	return map[string]*int64{"allowed": &c.Allowed, "denied": &c.Denied, "shadowDenied": &c.ShadowDenied}
}

func encodeTally(tally *store.Tally) sentTally {
	if tally.Sequence <= 0 {
		return sentTally{}
	}
	sent := sentTally{
		Writer: tally.Writer, Sequence: fmt.Sprintf("%019d", tally.Sequence),
		Last: max(tally.Add.LastRequestAt.UnixMicro(), 0), Counts: map[string]string{},
	}
	add := func(suffix string, counts wire.Counts) {
		for field, count := range fieldsOf(&counts) {
			if *count != 0 {
				sent.Counts[field+suffix] = strconv.FormatInt(*count, 10)
			}
		}
	}
	add("", tally.Add.Counts)
	for name, counts := range tally.Add.Limits {
		add(":"+name, counts)
	}
	return sent
}

func decodeTotals(hash map[string]string) *wire.Totals {
	totals := new(wire.Totals)
	for field, text := range hash {
		number, _ := strconv.ParseInt(text, 10, 64) // a later release's field may be no number
		name, limit, ofLimit := strings.Cut(field, ":")
		counts := totals.Counts
		if ofLimit {
			counts = totals.Limits[limit]
		}
		switch count := fieldsOf(&counts)[name]; {
		case field == "epoch":
			totals.Epoch = number
		case field == "last" && number > 0:
			totals.LastRequestAt = time.UnixMicro(number).UTC()
		case count != nil && ofLimit:
			if *count = number; totals.Limits == nil {
				totals.Limits = map[string]wire.Counts{}
			}
			totals.Limits[limit] = counts
		case count != nil:
			*count = number
			totals.Counts = counts
		}
	}
	return totals
}
