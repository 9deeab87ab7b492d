package cloudflare

import (
	"strings"

	"github.com/headgate-dev/headgate/internal/cli/export"
)

const longestComment = 500

// ListItem is one item of an IP list.
type ListItem struct {
	IP      string `json:"ip"`
	Comment string `json:"comment,omitempty"`
}

// List returns the body of a PUT that replaces a list's items, and a line for each entry that it leaves out.
func List(plan Plan, entries []export.Entry) (items []ListItem, leftOut []string) {
	kept, leftOut := export.ListBounds{Size: quotas[plan].listItems, WidestIPv4: 8, WidestIPv6: 12}.Fit(entries)
	items = make([]ListItem, len(kept))
	for i, entry := range kept {
		items[i] = ListItem{entry.Network.String(), strings.ToValidUTF8(entry.Comment[:min(len(entry.Comment), longestComment)], "")}
		if entry.Network.IsSingleIP() {
			items[i].IP = entry.Network.Addr().String()
		}
	}
	return items, leftOut
}
