package budget

import (
	"net/http"
	"sync/atomic"
)

// Claim is the memory that one connection or request holds. It is not safe for concurrent use.
// The zero Claim is granted everything.
type Claim struct {
	account *Account
	bytes   int64
	// windows is the allowance in which a claim from Widen also counts.
	windows *atomic.Int64
}

// Admit sets the size of a claim for new work, and reports whether there was room.
func (c *Claim) Admit(bytes int64) bool { return c.set(bytes, admitRatio) }

// Resize sets the size of a claim for work that has begun, and reports whether there was room.
// Without room the claim stays as it was. Shrinking always works.
func (c *Claim) Resize(bytes int64) bool { return c.set(bytes, growRatio) }

// Release ends the claim, which holds nothing from then on. It may be called again.
func (c *Claim) Release() {
	if c.windows != nil {
		c.windows.Add(-c.bytes)
	}
	c.Resize(0)
	*c = Claim{}
}

func (c *Claim) set(bytes, ratio int64) bool {
	switch {
	case c.account == nil || bytes == c.bytes:
	case bytes < c.bytes:
		c.account.release(c.bytes - bytes)
	case !c.account.take(bytes-c.bytes, ratio):
		return false
	}
	c.bytes = bytes
	return true
}

// FieldBytes is what a header line takes beside its text: an entry in a map, and in a copy of it.
const FieldBytes = 192

// HeaderBytes estimates what a parsed header takes.
func HeaderBytes(header http.Header) int64 {
	bytes := 0
	for name, values := range header {
		for _, value := range values {
			bytes += FieldBytes + len(name) + len(value)
		}
	}
	return int64(bytes)
}
