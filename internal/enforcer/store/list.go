package store

import (
	"context"
	"time"
)

// Lists keeps bounded lists whose entries expire, such as an enforcer's blocks. All lie in PassShard.
type Lists interface {
	// PutListed stores entries in place of those of their names. It takes a new name only while the
	// list has fewer than capacity, and returns how many it refused.
	PutListed(ctx context.Context, list string, capacity int, entries []Listed) (refused int, err error)
	// ReadList returns the entries that have not expired, or none if the list's Version is known. A list
	// that changes meanwhile may give an entry twice or not at all, and then has another Version.
	ReadList(ctx context.Context, list string, known int64) (List, error)
}

// MaxListed bounds the entries of one PutListed.
const MaxListed = 500

// Listed is an entry of a list.
type Listed struct {
	// Name is one word, and Document one line.
	Name, Document string
	// TTL is for PutListed, where zero removes the entry. Until is from ReadList, by the store's clock.
	TTL   time.Duration
	Until time.Time
}

// List is a reading of a list. It is zero if there is no such list.
type List struct {
	// Epoch stays the same until all that was ever put in the list has expired, unless the store loses it.
	// Version changes with each PutListed.
	Epoch, Version int64
	// Overflowed says that an entry which was refused has yet to expire.
	Overflowed bool
	Entries    []Listed
}
