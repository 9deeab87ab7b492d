package lint

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

const noProxy = " a trusted proxy, and none is: list the network that requests arrive from in clientIP.trustedProxies"

func (w *warnings) clientIP(p *wire.Policy) {
	settings := p.ClientIP
	w.each("spec.clientIP.trustedProxies", settings.TrustedProxies, proxyNetwork)
	switch {
	case len(settings.TrustedProxies) > 0:
		w.add("spec.clientIP.header", variableName(wire.FromHeader, settings.Header))
	case settings.TrustedHops > 0:
		w.add("spec.clientIP.trustedHops", "counts only behind"+noProxy)
	case p.ReadsAddress() && !strings.EqualFold(settings.Header, forwardedFor):
		w.add("spec.clientIP.header", "is read only from"+noProxy)
	}
}

// TrustingNone drops the warnings that do not hold for a policy which says trustedProxies: [].
// Its compiled form does not tell that from leaving the field out.
func TrustingNone(all []Warning) []Warning {
	return slices.DeleteFunc(all, func(w Warning) bool { return strings.HasSuffix(w.Message, noProxy) })
}

// proxyNetwork never advises /0, which would let every client choose its address.
func proxyNetwork(cidr string) string {
	if prefix, err := netip.ParsePrefix(cidr); err == nil && prefix.IsSingleIP() && prefix.Addr().IsUnspecified() {
		return prefix.Addr().String() + " is not a proxy's address: list the network that requests arrive from, or write trustedProxies: [] to trust none"
	}
	return network(cidr)
}

// network notices a network's address without its length, which is one address that nobody has.
// The first address of an IPv6 /64 is not such a one: some hosts give it to the server.
func network(cidr string) string {
	prefix, err := netip.ParsePrefix(cidr)
	if err != nil || !prefix.IsSingleIP() {
		return ""
	}
	addr := prefix.Addr()
	bits := 8 * len(strings.TrimRight(string(addr.AsSlice()), "\x00"))
	return when(bits <= min(addr.BitLen()/2, 48), "%s is one address: give a network its length, as in %s/%d", addr, addr, bits)
}
