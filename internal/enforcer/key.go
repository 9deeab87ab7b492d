package enforcer

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// How a counter gets its name. Counters in Redis depend on every byte of this, so it is fixed:
//
//	part    = digest(value)
//	limit   = digest(the quoted namespace, policy, limit name, algorithm, window, sorted key sources)
//	counter = digest(limit, then for each part in that order: 1 if it is a stand-in else 0, part)
//
// Building on the parts' digests lets the hash that status shows lead back to the counter.
type digest = [16]byte

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest(sum[:16])
}

// keyLayout is what a limit contributes to its counters' names.
type keyLayout struct {
	id      digest
	sources []match.Source
	// order lists the parts by source, so that reordering a key refills nothing.
	order []int
}

func newKeyLayout(p *wire.Policy, l *wire.Limit) keyLayout {
	var layout keyLayout
	for i, part := range l.Key {
		layout.sources = append(layout.sources, match.NewSource(part.Source))
		layout.order = append(layout.order, i)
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
	}
	layout.id = digestOf(name)
	return layout
}

// keyPart is one part of one request's key.
type keyPart struct {
	// value is empty if only the digest is known.
	value  string
	digest digest
	hashed bool
	// standIn marks the client's address in place of a missing value. It has counters of its
	// own, so that no client can spend them by sending that address as the value.
	standIn bool
}

const unknownClient = "unknown"

func newKeyPart(value string, hashed, standIn bool) keyPart {
	var buffer [128]byte // keeps the bytes of a usual value off the heap
	return keyPart{value: value, digest: digestOf(append(buffer[:0], value...)), hashed: hashed, standIn: standIn}
}

func (k *keyLayout) counter(parts []keyPart) store.Counter {
	var buffer [128]byte
	name := append(buffer[:0], k.id[:]...)
	var spread uint16
	if len(parts) == 0 {
		spread = binary.BigEndian.Uint16(k.id[:])
	}
	for _, i := range k.order {
		kind := byte(0)
		if parts[i].standIn {
			kind = 1
		}
		name = append(append(name, kind), parts[i].digest[:]...)
		spread += binary.BigEndian.Uint16(parts[i].digest[:])
	}
	return store.Counter{ID: digestOf(name), Spread: spread}
}

// How a key is shown. A plain value that could be taken for any of these is quoted.
const (
	sharedKey     = "*"
	partSeparator = "|"
	standInPrefix = "ip:"
	hashPrefix    = "sha256:"
	// maxShownPart is the length beyond which a plain value is shown by its hash.
	maxShownPart = 64
)

func showKey(parts []keyPart) string {
	if len(parts) == 0 {
		return sharedKey
	}
	shown := make([]string, len(parts))
	for i := range parts {
		shown[i] = parts[i].show()
	}
	return strings.Join(shown, partSeparator)
}

func (p *keyPart) show() string {
	var shown string
	if !p.hashed && len(p.value) <= maxShownPart {
		shown = quoteIfNeeded(p.value)
	}
	if shown == "" || len(shown) > maxShownPart {
		shown = hashPrefix + hex.EncodeToString(p.digest[:])
	}
	if p.standIn {
		return standInPrefix + shown
	}
	return shown
}

func quoteIfNeeded(value string) string {
	quoted := strings.ReplaceAll(strconv.Quote(value), partSeparator, `\x7c`)
	if len(quoted) > len(value)+2 || value == sharedKey || strings.HasPrefix(value, standInPrefix) || strings.HasPrefix(value, hashPrefix) {
		return quoted
	}
	return value
}

// parseKey reads a key given by a person: a raw or shown value for each part, or all in one.
func (l *limit) parseKey(given []string) ([]keyPart, bool) {
	if len(given) == 1 && len(l.Key) > 1 {
		given = strings.Split(given[0], partSeparator)
	}
	if len(l.Key) == 0 && slices.Equal(given, []string{sharedKey}) {
		given = nil
	}
	if len(given) != len(l.Key) || slices.Contains(given, "") {
		return nil, false
	}
	parts := make([]keyPart, len(given))
	for i, text := range given {
		parts[i] = l.parsePart(i, text)
	}
	return parts, true
}

func (l *limit) parsePart(i int, text string) keyPart {
	source, hashed := l.sources[i], l.Key[i].Hashed
	text, standIn := strings.CutPrefix(text, standInPrefix)
	if standIn {
		source, hashed = match.Source{From: wire.FromClientIP}, l.policy.hidesClient
	}
	if hash, found := strings.CutPrefix(text, hashPrefix); found {
		// A whole SHA-256 is as good as its first half.
		if sum, err := hex.DecodeString(hash); err == nil && (len(sum) == len(digest{}) || len(sum) == sha256.Size) {
			return keyPart{digest: digest(sum), hashed: true, standIn: standIn}
		}
	}
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return newKeyPart(unquoted, hashed, standIn)
	}
	return newKeyPart(source.Normal(text, l.policy.ClientIP.IPv6Prefix), hashed, standIn)
}
