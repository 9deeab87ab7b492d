package export_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/cli/export"
)

// limited returns a list of one limit by address, with some more fields.
func limited(fields string) string {
	return "\nlimits: [{name: a, key: [{from: ClientIP}], algorithm: SlidingWindowLog, limit: 20, window: 10s, " + fields + "}]"
}

func TestWhatCannotBeExportedIsLeftOutAndNamed(t *testing.T) {
	var five []string
	for i := range 5 {
		five = append(five, fmt.Sprintf("{name: l%d, key: [{from: ClientIP}], algorithm: FixedWindow, limit: 1, window: 1s}", i))
	}
	long := "{path: /" + strings.Repeat("a", 250) + "%d}"
	for _, c := range []struct{ vendor, spec, want string }{
		{"aws", "limits: [{name: a, algorithm: FixedWindow, limit: 1, window: 1s}]", "limit a: its key is not ClientIP alone"},
		{"aws", "limits: [{name: a, algorithm: FixedWindow, limit: 1, window: 1s, key: [{from: ClientIP}, {from: Path}]}]", "not ClientIP alone"},
		{"aws", "limits: [{name: a, algorithm: Concurrency, limit: 1, key: [{from: ClientIP}]}]", "in flight"},
		{"aws", "limits: [{name: a, algorithm: FixedWindow, limit: 1000000000000, window: 1ms, key: [{from: ClientIP}]}]", "more than 2000000000"},
		{"aws", "mode: Disabled" + limited(""), "disabled"},
		{"aws", limited("responseCost: {header: X-Cost}"), "the response sets the cost"},
		{"aws", limited("costs: [{expression: '1'}]"), "spec.limits[0].costs[0] may leave any request uncounted"},
		{"aws", limited("countStatuses: [401]"), "counts before the response"},
		{"aws", limited("match: [{pathRegex: '/a.*'}]"), "spec.limits[0].match[0]: a pathRegex"},
		{"aws", limited("match: [" + fmt.Sprintf(long, 0) + "]"), "more than 200 characters"},
		{"aws", "exempt: [{where: [{from: Cookie, name: staff, present: true}]}]" + limited(""), "spec.exempt[0] leaves requests uncounted"},
		{"aws", "limits: [" + strings.Join(five, ", ") + "]", "limit l4: a rule group holds 4"},
		{"pro", "limits: [" + strings.Join(five[:3], ", ") + "]", "limit l2: the zone has no room"},
		{"pro", limited("match: [" + fmt.Sprintf(strings.Repeat(long+", ", 8), 1, 2, 3, 4, 5, 6, 7, 8) + "]"), "longer than 4096"},
		{"free", limited("match: [{hosts: [a.test]}]"), "the host needs the pro plan"},
		{"pro", limited("match: [{methods: [POST]}]"), "the method needs the business plan"},
		{"pro", limited("match: [{path: '/a/{id}'}]"), "a parameter in a path needs the business plan"},
		{"pro", limited("countStatuses: [401]"), "statuses needs the business plan"},
		{"pro", "exempt: [{sourceCIDRs: [203.0.113.0/24]}]" + limited(""), "the address needs the business plan"},
		{"pro", "cors: {allowOrigins: ['*']}" + limited(""), "spec.cors leaves requests uncounted"},
		{"pro", "clientIP: {ipv6Prefix: 128}" + limited(""), "leaving IPv6 out needs the business plan"},
		{"business", limited("mode: Shadow"), "only logs needs the enterprise plan"},
		{"business", limited("match: [{sourceCIDRs: [10.0.0.0/8]}]"), "sees no request from those networks"},
	} {
		s := newSite(t, c.spec, c.vendor, export.Options{})
		if len(s.LeftOut) != 1 || !strings.Contains(s.LeftOut[0], c.want) || len(s.edge) != s.Rules {
			t.Errorf("%s, %s:\nleft out %q, want %q", c.vendor, c.spec, s.LeftOut, c.want)
		}
	}
}

func TestARuleCountsTheLimitsRequestsAndNoOthers(t *testing.T) {
	spec := "exempt: [{path: /api/health}, {pathRegex: '/api/static/.*'}, {sourceCIDRs: [10.0.0.0/8]}]" +
		limited(`match: [{pathPrefix: /api}, {pathRegex: '/v.*'}, {path: '/a")or(b\'}]`)
	for _, vendor := range vendors[1:] {
		s := newSite(t, spec, vendor, export.Options{Hosts: []string{"*.Example.com"}})
		for path, want := range map[string]bool{
			"/api": true, "/API/orders/": true, "/api/healthy": true, `/a")or(b\`: true,
			"/apis": false, "/api/health": false, "/api/h%65alth/": false, "/api/static/app.js": false, "/v1": false, "/a": false,
		} {
			elsewhere := get(path)
			elsewhere.Host = "example.com"
			if got := s.edge[0].counts(get(path)); got != want || s.edge[0].counts(elsewhere) {
				t.Errorf("%s: %s counts: %t, want %t, and on no other host", vendor, path, got, want)
			}
		}
		for _, want := range []string{"spec.limits[0].match[1] is not counted", "spec.exempt[1] leaves more requests uncounted at the edge"} {
			if !strings.Contains(strings.Join(s.Notes, "\n"), want) {
				t.Errorf("%s: no note says %q: %q", vendor, want, s.Notes)
			}
		}
	}
}

func TestExemptionsByAddressAndHeaderCarryOver(t *testing.T) {
	spec := "exempt: [{sourceCIDRs: [198.51.100.0/24, '2001:db8::/32']}, {where: [{from: Header, name: X-Team, in: [ops]}]}]" + limited("")
	for _, vendor := range []string{"enterprise", "aws"} {
		counts := newSite(t, spec, vendor, export.Options{PathPrefixes: []string{"/a", "/b"}}).edge[0].counts
		office, branch, ops := get("/a"), get("/a"), get("/a")
		office.From, branch.From = netip.MustParseAddr("198.51.100.9"), netip.MustParseAddr("2001:db8::9")
		ops.Header.Set("X-Team", "ops")
		if counts(office) || counts(branch) || counts(ops) || counts(get("/c")) || !counts(get("/a")) || !counts(get("/b/1")) {
			t.Errorf("%s counts the wrong requests", vendor)
		}
	}
}

func TestFiguresFollowTheVendorsPeriodsAndBounds(t *testing.T) {
	for _, c := range []struct {
		vendor, fields string
		headroom       float64
		requests       int
		period         time.Duration
	}{
		{"free", "algorithm: SlidingWindowLog, limit: 3, window: 1s", 2, 60, 10 * time.Second},
		{"free", "algorithm: SlidingWindowLog, limit: 3, window: 1h", 1.5, 5, 10 * time.Second},
		{"business", "algorithm: SlidingWindowLog, limit: 3, window: 1h", 1, 3, 10 * time.Minute},
		{"enterprise", "algorithm: SlidingWindowLog, limit: 3, window: 90s", 1, 6, 2 * time.Minute},
		{"enterprise", "algorithm: FixedWindow, limit: 3, calendar: {period: Hour, timeZone: Pacific/Chatham}", 1, 9, time.Hour},
		{"pro", "algorithm: FixedWindow, limit: 0, window: 1m", 2, 1, time.Minute},
		{"aws", "algorithm: SlidingWindowLog, limit: 3, window: 1h", 2, 10, 10 * time.Minute},
	} {
		rule := newSite(t, "limits: [{name: a, key: [{from: ClientIP}], "+c.fields+"}]", c.vendor, export.Options{Headroom: c.headroom}).edge[0]
		if rule.requests != c.requests || rule.period != c.period {
			t.Errorf("%+v: got %d in %s", c, rule.requests, rule.period)
		}
	}
}
