package wire

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// KeySampleSize is the number of keys up to which ActiveKeys is exact. Beyond it, the
// estimate has a standard error of about 6%.
const KeySampleSize = 256

// MergeUsage combines several pods' usage of one limit, and keeps the topKeys heaviest keys.
func MergeUsage(topKeys int, pods ...LimitUsage) LimitUsage {
	var merged LimitUsage
	byKey := map[string]KeyUsage{}
	for _, pod := range pods {
		merged.Name = pod.Name
		merged.KeySample = append(merged.KeySample, pod.KeySample...)
		for _, key := range pod.TopKeys {
			newer, older := key, byKey[key.Key]
			if older.SeenAt.After(newer.SeenAt) {
				newer, older = older, newer
			}
			newer.Requests += older.Requests
			newer.Denied += older.Denied
			byKey[key.Key] = newer
		}
	}
	slices.Sort(merged.KeySample)
	merged.KeySample = slices.Compact(merged.KeySample)
	merged.KeySample = merged.KeySample[:min(len(merged.KeySample), KeySampleSize)]
	merged.TopKeys = slices.SortedFunc(maps.Values(byKey), func(a, b KeyUsage) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Key, b.Key))
	})
	merged.TopKeys = merged.TopKeys[:min(len(merged.TopKeys), topKeys)]
	return merged
}

// ActiveKeys estimates the number of distinct keys from how densely the smallest hashes lie.
func (u *LimitUsage) ActiveKeys() int64 {
	if len(u.KeySample) < KeySampleSize {
		return int64(len(u.KeySample))
	}
	covered := (float64(u.KeySample[KeySampleSize-1]) + 1) / (1 << 32)
	return max(KeySampleSize, int64(math.Round((KeySampleSize-1)/covered)))
}
