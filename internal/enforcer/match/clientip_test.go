package match

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/headgate-dev/headgate/internal/wire"
)

func finderFor(t testing.TB, header string) ClientFinder {
	t.Helper()
	finder, err := NewClientFinder(wire.ClientIP{TrustedProxies: []string{"10.0.0.0/8", "::ffff:172.16.0.0/108"}, Header: header, IPv6Prefix: 64})
	if err != nil {
		t.Fatal(err)
	}
	return finder
}

func TestForwardedAddressesCountOnlyFromTrustedProxies(t *testing.T) {
	for _, c := range []struct {
		peer, header string
		lines        []string
		want         string
		ignored      bool
	}{
		{"198.51.100.7", "X-Forwarded-For", []string{"192.0.2.1"}, "198.51.100.7", true},
		{"198.51.100.7", "X-Forwarded-For", []string{"198.51.100.7"}, "198.51.100.7", false},
		{"::ffff:198.51.100.7", "X-Forwarded-For", nil, "198.51.100.7", false},
		{"10.0.0.1", "X-Forwarded-For", nil, "10.0.0.1", false},
		{"10.0.0.1", "X-Forwarded-For", []string{"192.0.2.1, 198.51.100.7"}, "198.51.100.7", false},
		{"10.0.0.1", "X-Forwarded-For", []string{"192.0.2.1", "198.51.100.7,, 172.16.3.4"}, "198.51.100.7", false},
		{"10.0.0.1", "X-Forwarded-For", []string{"198.51.100.7:4711"}, "198.51.100.7", false},
		{"10.0.0.1", "X-Forwarded-For", []string{"[::FFFF:c633:6407]:80"}, "198.51.100.7", false},
		{"10.0.0.1", "X-Forwarded-For", []string{"2001:DB8::1:2%eth0"}, "2001:db8::/64", false},
		{"10.0.0.1", "X-Forwarded-For", []string{"192.0.2.1, junk, 10.0.0.2"}, "10.0.0.2", false},
		{"10.0.0.1", "X-Forwarded-For", []string{"10.0.0.3, 10.0.0.2"}, "10.0.0.3", false},
		{"10.0.0.1", "X-Real-Ip", []string{"198.51.100.7"}, "198.51.100.7", false},
		{"10.0.0.1", "Forwarded", []string{`for="192.0.2.1, proto=https;For="[2001:db8::1]:1"`}, "2001:db8::/64", false},
		{"10.0.0.1", "Forwarded", []string{"for=192.0.2.1, for=_hidden"}, "10.0.0.1", false},
	} {
		finder := finderFor(t, c.header)
		client, ignored := finder.Find(netip.MustParseAddr(c.peer), http.Header{c.header: c.lines})
		if client.String() != c.want || ignored != c.ignored {
			t.Errorf("%s from %s: got %s, ignored %v; want %s, %v", c.lines, c.peer, client, ignored, c.want, c.ignored)
		}
	}
}

func FuzzForwardedAddresses(f *testing.F) {
	for _, seed := range []string{"", ",", "10.0.0.1", `for="`, "[", "[::1]:x,", "1.2.3.4:", "for=10.0.0.1;by=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sent string) {
		for header, appended := range map[string]string{"X-Forwarded-For": "198.51.100.7", "Forwarded": "for=198.51.100.7"} {
			finder, proxy := finderFor(t, header), netip.MustParseAddr("10.0.0.1")
			for _, lines := range [][]string{{sent + ", " + appended}, {sent, appended}} {
				if client, _ := finder.Find(proxy, http.Header{header: lines}); client.String() != "198.51.100.7" {
					t.Errorf("%q made the client %s", lines, client)
				}
			}
			if client, _ := finder.Find(proxy, http.Header{header: {sent}}); !client.Addr.IsValid() {
				t.Errorf("%q left no client", sent)
			}
		}
	})
}
