package rules

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/headgate-dev/headgate/internal/enforcer/expr"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// How a counter gets its name. Counters in Redis depend on every byte of this, so it is fixed:
//
//	part    = digest(value)
//	limit   = digest(the quoted namespace, policy, limit name, algorithm, window, sorted key sources,
//	          each followed by the bare word ignoreCase if it has that, and then the bare word unit and
//	          the quoted unit, unless that is Requests, and the words anchor Consumer if it has that).
//	          An expression's text stands in for a source's name
//	counter = digest(limit, then for each part in that order: 1 if it is an address in place of the value else 0, part)
//
// Building on the parts' digests lets the hash that status shows lead back to the counter.
type digest = [16]byte

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest(sum[:16])
}

// keyLayout is what a limit contributes to its counters' names.
type keyLayout struct {
	// ID stays the same for as long as the counters do.
	ID      digest
	sources []match.Source
	// programs runs beside sources, and has nil for a part that is no expression.
	programs []*expr.Program
	// order lists the parts by source, so that reordering a key refills nothing.
	order []int
	// readsPath is set if a part is the path or one of its parameters, and readsAddress if one is the client's address.
	readsPath, readsAddress bool
}

func newKeyLayout(p *wire.Policy, l *wire.Limit) keyLayout {
	var layout keyLayout
	for i, part := range l.Key {
		layout.sources = append(layout.sources, match.NewSource(part.Source))
		layout.sources[i].IgnoreCase = part.IgnoreCase
		layout.sources[i].Name = cmp.Or(part.Expression.Text, layout.sources[i].Name)
		layout.order = append(layout.order, i)
		layout.readsPath = layout.readsPath || layout.sources[i].InPath()
		layout.readsAddress = layout.readsAddress || part.From == wire.FromClientIP
	}
	slices.SortFunc(layout.order, func(a, b int) int {
		return cmp.Or(cmp.Compare(layout.sources[a].From, layout.sources[b].From), cmp.Compare(layout.sources[a].Name, layout.sources[b].Name))
	})
	window := strconv.FormatInt(l.WindowMs, 10)
	if l.Calendar != nil {
		window = string(l.Calendar.Period) + " " + l.Calendar.TimeZone
	}
	name := fmt.Appendf(nil, "%+q %+q %+q %+q %+q", p.Namespace, p.Name, l.Name, l.Algorithm, window)
	for _, i := range layout.order {
		name = fmt.Appendf(name, " %+q %+q", layout.sources[i].From, layout.sources[i].Name)
		if layout.sources[i].IgnoreCase {
			name = append(name, " ignoreCase"...)
		}
	}
	if l.Unit != wire.Requests {
		name = fmt.Appendf(name, " unit %+q", l.Unit)
	}
	if l.Calendar != nil && l.Calendar.ByConsumer {
		name = append(name, " anchor Consumer"...)
	}
	layout.ID = digestOf(name)
	return layout
}

// keyPart is one part of one request's key.
type keyPart struct {
	// value is empty if only the digest is known.
	value  string
	digest digest
	hashed bool
	// byAddress marks the client's address in place of a missing value. It has counters of its
	// own, so that no client can spend them by sending that address as the value.
	byAddress bool
}

const unknownClient = "unknown"

func newKeyPart(value string, hashed, byAddress bool) keyPart {
	var buffer [128]byte // keeps the bytes of a usual value off the heap
	return keyPart{value: value, digest: digestOf(append(buffer[:0], value...)), hashed: hashed, byAddress: byAddress}
}

func (k *keyLayout) counter(parts []keyPart) store.Counter {
	var buffer [128]byte
	name := append(buffer[:0], k.ID[:]...)
	var spread uint16
	if len(parts) == 0 {
		spread = binary.BigEndian.Uint16(k.ID[:])
	}
	for _, i := range k.order {
		kind := byte(0)
		if parts[i].byAddress {
			kind = 1
		}
		name = append(append(name, kind), parts[i].digest[:]...)
		spread += binary.BigEndian.Uint16(parts[i].digest[:])
	}
	return store.Counter{ID: digestOf(name), Spread: spread}
}
