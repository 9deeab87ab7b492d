package match

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Client is a client's address, which may be unknown.
type Client struct {
	Addr       netip.Addr
	ipv6Prefix int
}

// String returns the address as a key: for IPv6, its network, since one client holds all of it.
func (c Client) String() string {
	switch {
	case !c.Addr.IsValid():
		return ""
	case c.Addr.Is4() || c.ipv6Prefix == 128:
		return c.Addr.String()
	}
	return netip.PrefixFrom(c.Addr, c.ipv6Prefix).Masked().String()
}

// ClientFinder finds the client behind trusted proxies.
type ClientFinder struct {
	trusted    networks
	header     string
	ipv6Prefix int
}

// NewClientFinder prepares a policy's client IP settings.
func NewClientFinder(settings wire.ClientIP) (ClientFinder, error) {
	trusted, err := parseNetworks(settings.TrustedProxies)
	return ClientFinder{trusted, http.CanonicalHeaderKey(settings.Header), settings.IPv6Prefix}, err
}

// Find walks the header from the nearest hop outwards, for as long as the hops are trusted.
// ignored reports that the request named a client, but came from a peer that is not trusted.
func (f *ClientFinder) Find(peer netip.Addr, header http.Header) (client Client, ignored bool) {
	client = Client{peer.Unmap().WithZone(""), f.ipv6Prefix}
	lines := header[f.header]
	if len(lines) == 0 {
		return client, false
	}
	if !f.trusted.contain(client.Addr) {
		// A gateway lists the peer itself. That names nobody else.
		named, ok := f.parseEntry(lines[0])
		return client, client.Addr.IsValid() && (len(lines) > 1 || !ok || named != client.Addr)
	}
	for _, line := range slices.Backward(lines) {
		for line != "" {
			// Cutting from the right ignores quotes, so that an open one sent by the client
			// cannot swallow what the proxies appended.
			comma := strings.LastIndexByte(line, ',')
			entry := strings.TrimSpace(line[comma+1:])
			line = line[:max(comma, 0)]
			if entry == "" {
				continue
			}
			addr, ok := f.parseEntry(entry)
			if !ok {
				return client, false
			}
			if client.Addr = addr; !f.trusted.contain(addr) {
				return client, false
			}
		}
	}
	return client, false
}

func (f *ClientFinder) parseEntry(entry string) (netip.Addr, bool) {
	if f.header != "Forwarded" {
		return parseHop(entry)
	}
	for pair := range strings.SplitSeq(entry, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			return parseHop(strings.Trim(value, `"`))
		}
	}
	return netip.Addr{}, false
}

// parseHop reads an address, with or without brackets and a port.
func parseHop(text string) (netip.Addr, bool) {
	if inside, bracketed := strings.CutPrefix(text, "["); bracketed {
		text, _, _ = strings.Cut(inside, "]")
	} else if strings.Count(text, ":") == 1 {
		text, _, _ = strings.Cut(text, ":")
	}
	addr, err := netip.ParseAddr(text)
	return addr.Unmap().WithZone(""), err == nil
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
	return slices.ContainsFunc(n, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}
