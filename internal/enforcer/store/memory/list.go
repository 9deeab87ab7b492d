package memory

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// lists is a store.Lists.
type lists struct {
	clock func() time.Time

	guard  sync.Mutex
	byName map[string]*list
}

type list struct {
	epoch, version int64
	// overflow is the latest end of an entry that was refused, and latest that of any.
	overflow, latest time.Time
	entries          map[string]store.Listed
}

// PutListed implements store.Lists.
func (s *lists) PutListed(_ context.Context, name string, capacity int, entries []store.Listed) (refused int, _ error) {
	s.guard.Lock()
	defer s.guard.Unlock()
	now := s.clock().Truncate(time.Microsecond).UTC()
	maps.DeleteFunc(s.byName, func(_ string, l *list) bool { return now.After(l.latest) })
	l := s.byName[name]
	if l == nil {
		l = &list{epoch: now.UnixMicro(), entries: map[string]store.Listed{}}
		s.byName[name] = l
	}
	l.version = max(l.version+1, now.UnixMicro())
	maps.DeleteFunc(l.entries, func(_ string, entry store.Listed) bool { return !now.Before(entry.Until) })
	for _, entry := range entries {
		until := now.Add(entry.TTL.Truncate(time.Microsecond))
		l.latest = later(l.latest, until)
		switch _, has := l.entries[entry.Name]; {
		case !until.After(now):
			delete(l.entries, entry.Name)
		case has || len(l.entries) < capacity:
			l.entries[entry.Name] = store.Listed{Name: entry.Name, Document: entry.Document, Until: until}
		default:
			refused, l.overflow = refused+1, later(l.overflow, until)
		}
	}
	return refused, nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// ReadList implements store.Lists.
func (s *lists) ReadList(_ context.Context, name string, known int64) (store.List, error) {
	s.guard.Lock()
	defer s.guard.Unlock()
	l, now := s.byName[name], s.clock()
	if l == nil {
		return store.List{}, nil
	}
	read := store.List{Epoch: l.epoch, Version: l.version, Overflowed: now.Before(l.overflow)}
	if known == l.version {
		return read, nil
	}
	for _, entry := range l.entries {
		if now.Before(entry.Until) {
			read.Entries = append(read.Entries, entry)
		}
	}
	return read, nil
}
