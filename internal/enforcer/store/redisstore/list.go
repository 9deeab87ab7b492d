package redisstore

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// listPage bounds the entries that one script reads, and so how long it keeps Redis from deciding.
const listPage = 256

// PutListed implements store.Lists. It fails while the list's slot moves.
func (s *Store) PutListed(_ context.Context, list string, capacity int, entries []store.Listed) (int, error) {
	args := append(s.listArgs(list), capacity)
	for _, entry := range entries {
		args = append(args, entry.Name, entry.TTL.Microseconds(), entry.Document)
	}
	reply, err := s.lanes[store.PassShard].aside(s.scripts.putListed, args)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(reply))
}

// ReadList implements store.Lists. The version is that of the first page, so a change during the reading is not taken for read.
func (s *Store) ReadList(_ context.Context, list string, known int64) (read store.List, _ error) {
	for after, first := int64(0), true; first || after > 0; first = false {
		reply, err := s.lanes[store.PassShard].aside(s.scripts.readList, append(s.listArgs(list), known, after, listPage))
		if err != nil {
			return store.List{}, err
		}
		head, lines, _ := strings.Cut(string(reply), "\n")
		var epoch, version int64
		if _, err := fmt.Sscan(head, &epoch, &version, &read.Overflowed, &after); err != nil {
			return store.List{}, fmt.Errorf("reading the list %s: %w", list, err)
		}
		if first {
			read.Epoch, read.Version = epoch, version
		}
		for line := range strings.Lines(lines) {
			ends, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			name, document, _ := strings.Cut(rest, " ")
			until, _ := strconv.ParseInt(ends, 10, 64) // the script has written a number
			read.Entries = append(read.Entries, store.Listed{Name: name, Document: document, Until: time.UnixMicro(until).UTC()})
		}
	}
	return read, nil
}

func (s *Store) listArgs(list string) []any {
	return []any{nil, nil, 2, s.keyspace.list(list), s.keyspace.listEnds(list)}
}
