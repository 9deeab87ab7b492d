package export_test

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate-dev/headgate/internal/cli/export"
	"github.com/headgate-dev/headgate/internal/cli/export/awswaf"
	"github.com/headgate-dev/headgate/internal/cli/export/cloudflare"
)

func TestListsHoldEachNetworkOnceAndNoWider(t *testing.T) {
	entries := []export.Entry{{Comment: "hashed"}}
	for _, network := range strings.Fields("192.0.2.1/32 ::ffff:192.0.2.1/128 198.51.100.7/24 8.0.0.0/7 ::/0 2001:db8::1/128 2001:db8:1::/64") {
		entries = append(entries, export.Entry{Network: netip.MustParsePrefix(network)})
	}
	entries[1].Comment, entries[2].Comment = "a"+strings.Repeat("é", 300), "second"
	items, leftOut := cloudflare.List(cloudflare.Free, entries)
	want := []cloudflare.ListItem{{IP: "192.0.2.1", Comment: "a" + strings.Repeat("é", 249)}, {IP: "198.51.100.0/24"}, {IP: "2001:db8::1"}, {IP: "2001:db8:1::/64"}}
	if diff := cmp.Diff(want, items) + cmp.Diff([]string{
		`the entry "hashed": it has no network`, "8.0.0.0/7: the list takes nothing wider than a /8", "::/0: the list takes nothing wider than a /12",
	}, leftOut); diff != "" {
		t.Error(diff)
	}
	ipv4, ipv6, leftOut := awswaf.IPSets(entries)
	if diff := cmp.Diff(`[{"Addresses":["192.0.2.1/32","198.51.100.0/24","8.0.0.0/7"]},{"Addresses":["2001:db8::1/128","2001:db8:1::/64"]}]`,
		string(must(json.Marshal([]any{ipv4, ipv6})))) + cmp.Diff([]string{
		`the entry "hashed": it has no network`, "::/0: the list takes nothing wider than a /1",
	}, leftOut); diff != "" {
		t.Error(diff)
	}
}

func TestAFullListKeepsTheEarlierEntries(t *testing.T) {
	var entries []export.Entry
	for addr := netip.MustParseAddr("198.18.0.0"); len(entries) <= 10_000; addr = addr.Next() {
		entries = append(entries, export.Entry{Network: netip.PrefixFrom(addr, 32)})
	}
	entries = append(entries, export.Entry{Network: netip.MustParsePrefix("2001:db8::/64")})
	const last = "198.18.39.16/32: the list is full at 10000 entries"
	if items, leftOut := cloudflare.List(cloudflare.Business, entries); len(items) != 10_000 || len(leftOut) != 2 || leftOut[0] != last {
		t.Errorf("Business: %d items, without %q", len(items), leftOut)
	}
	if items, _ := cloudflare.List(cloudflare.Enterprise, entries); len(items) != len(entries) {
		t.Errorf("Enterprise: %d items", len(items))
	}
	if ipv4, ipv6, leftOut := awswaf.IPSets(entries); len(ipv4.Addresses) != 10_000 || len(ipv6.Addresses) != 1 || !cmp.Equal(leftOut, []string{last}) {
		t.Errorf("AWS: %d and %d addresses, without %q", len(ipv4.Addresses), len(ipv6.Addresses), leftOut)
	}
}
