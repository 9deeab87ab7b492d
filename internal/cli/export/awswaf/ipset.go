package awswaf

import (
	"net/netip"
	"slices"

	"github.com/headgate-dev/headgate/internal/cli/export"
)

// IPSet is for --cli-input-json of create-ip-set and update-ip-set, whose flags say which set is meant.
type IPSet struct {
	Addresses []netip.Prefix
}

// IPSets returns a set for each IP version, and a line for each entry that it leaves out. A set has no place for comments.
func IPSets(entries []export.Entry) (ipv4, ipv6 IPSet, leftOut []string) {
	setOf := func(isIPv4 bool) IPSet {
		own := slices.DeleteFunc(slices.Clone(entries), func(entry export.Entry) bool { return entry.IsIPv4() != isIPv4 })
		kept, lines := export.ListBounds{Size: 10_000, WidestIPv4: 1, WidestIPv6: 1}.Fit(own)
		leftOut = append(leftOut, lines...)
		set := IPSet{make([]netip.Prefix, len(kept))}
		for i, entry := range kept {
			set.Addresses[i] = entry.Network
		}
		return set
	}
	ipv4, ipv6 = setOf(true), setOf(false)
	return ipv4, ipv6, leftOut
}
