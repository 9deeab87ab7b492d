package identity

import (
	"bytes"
	"crypto/sha256"
	"hash/maphash"

	"github.com/headgate-dev/headgate/internal/wire"
)

// mark is the digest of a consumer's key or name.
type mark struct {
	digest   [sha256.Size]byte
	consumer *wire.Consumer
}

// table finds marks by the first bytes of their digests. It is a hash table with open addressing, which
// holds only pointers: a map would copy every digest for each version of a policy.
type table []*mark

// seed keeps whoever lists the digests from crowding them into one place.
var seed = maphash.MakeSeed()

func newTable(groups [][]mark, width int) table {
	count := 0
	for _, marks := range groups {
		count += len(marks)
	}
	t := make(table, count+count/2+1)
	for _, marks := range groups {
		for i := range marks {
			*t.slot(marks[i].digest[:width]) = &marks[i]
		}
	}
	return t
}

// slot returns the place of a digest, or else the free one that it would take. One is always free.
func (t table) slot(digest []byte) **mark {
	size := uint64(len(t))
	for i := maphash.Bytes(seed, digest) % size; ; i = (i + 1) % size {
		if t[i] == nil || bytes.HasPrefix(t[i].digest[:], digest) {
			return &t[i]
		}
	}
}

func (t table) find(digest []byte) *wire.Consumer {
	if found := *t.slot(digest); found != nil {
		return found.consumer
	}
	return nil
}
