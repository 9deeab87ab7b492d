package cloudflare

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/cli/export"
)

// test has comparisons in Cloudflare's Rules language as its leaves.
type test = export.Test[string]

const (
	pathField = "http.request.uri.path"
	// ipv6Client is the length of the prefix by which Cloudflare counts IPv6.
	ipv6Client = 64
)

// unrouted are the networks from which no request reaches Cloudflare.
var unrouted = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"), netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("fc00::/7"), netip.MustParsePrefix("::1/128"),
}

func leaf(format string, args ...any) test { return export.Leaf(fmt.Sprintf(format, args...)) }

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// quote takes printable ASCII.
func quote(text string) string { return `"` + escapes.Replace(text) + `"` }

func set(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "{" + strings.Join(slices.Compact(quoted), " ") + "}"
}

// Clients leaves out IPv6 if the policy tells apart the addresses of one /64.
func (p Plan) Clients(ipv6Prefix int) (test, error) {
	if ipv6Prefix <= ipv6Client {
		return export.And[string](), nil
	}
	return leaf("ip.src in {0.0.0.0/0}"), p.needs(Business, fmt.Sprintf("Cloudflare counts IPv6 by /%d, and leaving IPv6 out", ipv6Client))
}

// Path compares text where it can, since only some plans have regular expressions.
func (p Plan) Path(path export.Path, side export.Side) (test, error) {
	field := "lower(" + pathField + ")"
	if side == export.Possibly {
		field = "url_decode(" + pathField + ")"
	}
	if path.HasParameter() || side == export.Possibly && p >= Business {
		// The backslashes of a regular expression are not escaped again.
		return leaf(`%s matches "%s"`, field, path.Regex(side)), p.needs(Business, "a parameter in a path")
	}
	text := "/" + strings.Join(path.Segments, "/")
	directory := strings.TrimSuffix(text, "/") + "/"
	spellings := leaf("%s in %s", field, set(text, directory))
	if path.Prefix {
		spellings = export.Or(leaf("%s eq %s", field, quote(text)), leaf("starts_with(%s, %s)", field, quote(directory)))
	}
	if side == export.Possibly {
		return export.Or(spellings, leaf(`%s contains "//"`, field)), nil
	}
	return spellings, nil
}

// Host allows for a port and a trailing dot on the side of Possibly.
func (p Plan) Host(host string, side export.Side) (test, error) {
	format := "lower(http.host) eq %s"
	host, wildcard := strings.CutPrefix(host, "*")
	switch {
	case side == export.Possibly && wildcard:
		format = "lower(http.host) contains %s"
	case side == export.Possibly:
		format = "starts_with(lower(http.host), %s)"
	case wildcard:
		format = "ends_with(lower(http.host), %s)"
	}
	return leaf(format, quote(host)), p.needs(Pro, "a test of the host")
}

// Methods ignores the case on the side of Possibly, as the enforcer does.
func (p Plan) Methods(methods []string, side export.Side) (test, error) {
	field := "http.request.method"
	if side == export.Possibly {
		field = "upper(" + field + ")"
	}
	return leaf("%s in %s", field, set(methods...)), p.needs(Business, "a test of the method")
}

// Networks drops the private ones, so that an exemption for those holds no plan back.
func (p Plan) Networks(networks []netip.Prefix) (test, error) {
	var routed []string
	for _, network := range networks {
		if !slices.ContainsFunc(unrouted, func(u netip.Prefix) bool { return u.Bits() <= network.Bits() && u.Overlaps(network) }) {
			routed = append(routed, network.String())
		}
	}
	if len(routed) == 0 {
		return export.Or[string](), nil
	}
	return leaf("ip.src in {%s}", strings.Join(routed, " ")), p.needs(Business, "a test of the address")
}

// Header passes if any of the header's values is listed.
func (p Plan) Header(name string, values []string) (test, error) {
	return leaf("any(http.request.headers[%s][*] in %s)", quote(name), set(values...)), p.needs(Enterprise, "a test of a header")
}

func spell(t test) string {
	if t.Always() {
		return "starts_with(" + pathField + `, "/")`
	}
	parts := make([]string, len(t.Parts))
	for i, part := range t.Parts {
		if parts[i] = spell(part); t.Op == export.OpNot || len(part.Parts) > 1 {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	switch t.Op {
	case export.OpAnd:
		return strings.Join(parts, " and ")
	case export.OpOr:
		return strings.Join(parts, " or ")
	case export.OpNot:
		return "not " + parts[0]
	}
	return t.Leaf
}
