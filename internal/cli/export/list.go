package export

import (
	"fmt"
	"net/netip"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Entry is one network for a vendor's IP list.
type Entry struct {
	Network netip.Prefix
	Comment string
}

// ListBounds say what one IP list can hold.
type ListBounds struct {
	Size int
	// WidestIPv4 and WidestIPv6 are the shortest prefix lengths.
	WidestIPv4, WidestIPv6 int
}

// Fit returns the entries that a list can hold, and a line for each that it cannot. It never widens a network.
// Earlier entries win, both when the list is full and when a network comes twice.
func (b ListBounds) Fit(entries []Entry) (kept []Entry, leftOut []string) {
	seen := map[netip.Prefix]bool{}
	for _, entry := range entries {
		entry.Network = wire.CanonicalNetwork(entry.Network)
		widest := b.WidestIPv6
		if entry.Network.Addr().Is4() {
			widest = b.WidestIPv4
		}
		switch {
		case !entry.Network.IsValid():
			leftOut = append(leftOut, fmt.Sprintf("the entry %q: it has no network", entry.Comment))
		case seen[entry.Network]:
		case entry.Network.Bits() < widest:
			leftOut = append(leftOut, fmt.Sprintf("%s: the list takes nothing wider than a /%d", entry.Network, widest))
		case len(kept) == b.Size:
			leftOut = append(leftOut, fmt.Sprintf("%s: the list is full at %d entries", entry.Network, b.Size))
		default:
			kept = append(kept, entry)
		}
		seen[entry.Network] = true
	}
	return kept, leftOut
}

// IsIPv4 also holds for IPv4 that is written as IPv6.
func (e Entry) IsIPv4() bool { return wire.CanonicalNetwork(e.Network).Addr().Is4() }
