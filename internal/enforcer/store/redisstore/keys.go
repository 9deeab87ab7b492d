package redisstore

import (
	"crypto/subtle"
	"encoding/base64"
	"hash/crc32"
)

// formatVersion is part of every key. It covers the key names, the tags and the stored values.
const formatVersion = "1"

// tags are the hash tags. Each lies in the middle of one twelfth of the slots, so they divide
// evenly among 2, 3, 4, 6 or 12 primaries. There are few, because a batch cannot span two.
var tags = [...]string{"8s", "kz", "o6", "my", "uy", "yy", "9k", "ec", "ic", "la", "ta", "xa"}

// keyspace names keys: "<prefix>:<format version>{<tag>}" and then what the methods add.
type keyspace [len(tags)]string

func newKeyspace(prefix string) *keyspace {
	var k keyspace
	for i, tag := range tags {
		k[i] = prefix + ":" + formatVersion + "{" + tag + "}"
	}
	return &k
}

func tagOf(spread uint16) int { return int(spread) % len(tags) }

func tagOfPolicy(uid string) int { return int(crc32.ChecksumIEEE([]byte(uid)) % uint32(len(tags))) }

// appendCounter folds the ID to 96 bits. With the default prefix a key then has 30 bytes, the most
// that Redis fits in an allocation of 32.
func (k *keyspace) appendCounter(dst []byte, tag int, id [16]byte) []byte {
	subtle.XORBytes(id[:4], id[:4], id[12:])
	return base64.RawURLEncoding.AppendEncode(append(dst, k[tag]...), id[:12])
}

// appendRecord names a key that is no counter. Its sort is a word and a colon, such as "ticket:".
func (k *keyspace) appendRecord(dst []byte, tag int, sort string, id [16]byte) []byte {
	return base64.RawURLEncoding.AppendEncode(append(append(dst, k[tag]...), sort...), id[:])
}

// appendIndex names the index of a history's month. A colon and a key after it name that key's record.
func (k *keyspace) appendIndex(dst []byte, tag int, series [16]byte, month string) []byte {
	dst = base64.RawURLEncoding.AppendEncode(append(append(dst, k[tag]...), "history:"...), series[:12])
	return append(append(dst, ':'), month...)
}

func (k *keyspace) appendHistory(dst []byte, tag int, series [16]byte, month, key string) []byte {
	return append(append(k.appendIndex(dst, tag, series, month), ':'), key...)
}

func (k *keyspace) queue(name string) string { return k[outboxTag] + "outbox:" + name }

func (k *keyspace) totals(uid string) string { return k[tagOfPolicy(uid)] + "totals:" + uid }

func (k *keyspace) passes() string { return k[0] + "passes" }

func (k *keyspace) list(name string) string { return k[0] + name }

func (k *keyspace) listEnds(name string) string { return k[0] + "ends:" + name }

// slotOf returns a tag's Cluster slot: its CRC-16/XMODEM, modulo 16384.
func slotOf(tag string) int {
	var crc uint16
	for _, b := range []byte(tag) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return int(crc % 16384)
}
