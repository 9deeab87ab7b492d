package match

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Client is a client's address, which may be unknown.
type Client struct {
	Addr netip.Addr
	// Unreadable says that Addr is a trusted proxy's, which named the client by something that is no address.
	Unreadable             bool
	ipv4Prefix, ipv6Prefix uint8
}

func newClient(addr netip.Addr, settings wire.ClientIP) Client {
	return Client{Addr: addr, ipv4Prefix: uint8(settings.IPv4Prefix), ipv6Prefix: uint8(settings.IPv6Prefix)}
}

// Counted returns the address that the client is counted by, which is IPv4 if its own stands for that.
func (c Client) Counted() netip.Addr { return untunnelled(untranslated(c.Addr)) }

// String returns the address as a key: its network, if one client holds all of that.
func (c Client) String() string {
	addr, bits := c.Counted(), int(c.ipv6Prefix)
	if addr.Is4() {
		bits = int(c.ipv4Prefix)
	}
	switch {
	case !addr.IsValid():
		return ""
	case bits == 0 || bits == addr.BitLen() || localTranslation.Contains(addr):
		return addr.String()
	}
	return netip.PrefixFrom(addr, bits).Masked().String()
}

// The IPv6 ranges in which an address stands for an IPv4 client. A /64 of them is not one client:
// it may be the whole IPv4 internet, or one of 65,536 that a single client holds.
var (
	nat64      = netip.MustParsePrefix("64:ff9b::/96")    // RFC 6052
	siit       = netip.MustParsePrefix("::ffff:0:0:0/96") // RFC 2765
	compatible = netip.MustParsePrefix("::/96")           // RFC 4291
	sixToFour  = netip.MustParsePrefix("2002::/16")       // RFC 3056
	teredo     = netip.MustParsePrefix("2001::/32")       // RFC 4380
	// localTranslation (RFC 8215) does not say where the IPv4 address lies, so each address is a client.
	localTranslation = netip.MustParsePrefix("64:ff9b:1::/48")
)

// untranslated returns the IPv4 address that a translator has written as IPv6.
func untranslated(addr netip.Addr) netip.Addr {
	if bytes := addr.As16(); addr.Is6() && (nat64.Contains(addr) || siit.Contains(addr) || compatible.Contains(addr) && bytes[12] != 0) {
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return addr
}

// untunnelled returns the IPv4 end of a tunnel. Its owner chose the address, so it is good for a
// key, and is no proof of being in a network.
func untunnelled(addr netip.Addr) netip.Addr {
	switch bytes := addr.As16(); {
	case addr.Is4():
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[2:6]))
	case teredo.Contains(addr):
		return netip.AddrFrom4([4]byte{^bytes[12], ^bytes[13], ^bytes[14], ^bytes[15]})
	}
	return addr
}

// parseHop reads an address as proxies write it: perhaps in quotes or brackets, and with a port or a zone.
func parseHop(text string) (netip.Addr, bool) {
	text, _, _ = strings.Cut(strings.Trim(text, `" `), "%")
	if inside, bracketed := strings.CutPrefix(text, "["); bracketed {
		text, _, _ = strings.Cut(inside, "]")
	} else if strings.Count(text, ":") == 1 {
		text, _, _ = strings.Cut(text, ":")
	}
	addr, err := netip.ParseAddr(text)
	if err != nil {
		addr, err = netip.ParseAddr(withoutPort(text))
	}
	return addr.Unmap(), err == nil
}

// withoutPort drops a colon and digits from the end.
func withoutPort(text string) string {
	if rest, found := strings.CutSuffix(strings.TrimRight(text, "0123456789"), ":"); found && !strings.HasSuffix(text, ":") {
		return rest
	}
	return text
}

type networks []netip.Prefix

func parseNetworks(cidrs []string) (networks, error) {
	var parsed networks
	for _, cidr := range cidrs {
		prefix, err := netip.ParsePrefix(cidr)
		if err != nil {
			return nil, fmt.Errorf("reading a CIDR: %w", err)
		}
		if prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
			prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
		}
		parsed = append(parsed, prefix)
	}
	return parsed, nil
}

func (n networks) contain(addr netip.Addr) bool {
	plain := untranslated(addr)
	return slices.ContainsFunc(n, func(prefix netip.Prefix) bool { return prefix.Contains(addr) || prefix.Contains(plain) })
}
