package export_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/headgate-dev/headgate/internal/cli/export"
)

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// drawRate returns a limit's algorithm and figures, and those of a tier.
func drawRate(t *rapid.T) (fields string, window time.Duration) {
	algorithm := pick(t, "algorithm", "TokenBucket", "LeakyBucket", "FixedWindow", "SlidingWindowLog", "SlidingWindowCounter")
	figures := func() string {
		if algorithm == "TokenBucket" {
			return fmt.Sprintf("limit: %d, burst: %d", rapid.IntRange(1, 15).Draw(t, "limit"), rapid.IntRange(1, 30).Draw(t, "burst"))
		}
		return fmt.Sprintf("limit: %d", rapid.IntRange(1, 15).Draw(t, "limit"))
	}
	window = time.Duration(pick(t, "seconds", 3, 7, 10, 25, 45, 60, 90, 300, 900, 7200)) * time.Second
	fields = fmt.Sprintf("algorithm: %s, %s", algorithm, figures())
	if rapid.Bool().Draw(t, "tiered") {
		fields += ", tiers: [{name: gold, " + figures() + "}]"
	}
	if algorithm == "LeakyBucket" {
		fields += pick(t, "queue", ", maxDelay: 1s", ", maxDelay: 20s", ", maxDelay: 1m, queueSize: 3")
	}
	if algorithm == "FixedWindow" && rapid.Bool().Draw(t, "calendar") {
		window = pick(t, "period", time.Minute, time.Hour, 24*time.Hour)
		return fields + ", calendar: {period: " + map[time.Duration]string{time.Minute: "Minute", time.Hour: "Hour", 24 * time.Hour: "Day"}[window] + "}", window
	}
	return fmt.Sprintf("%s, window: %ds", fields, window/time.Second), window
}

func TestARuleAllowsEveryRateThatItsLimitAdmits(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		fields, window := drawRate(t)
		spec := "tiers: [{name: gold, match: [{path: /gold}]}]\nlimits: [{name: a, key: [{from: ClientIP}], " + fields + "}]"
		for _, vendor := range []string{pick(t, "plan", vendors[:4]...), "aws"} {
			s := newSite(outer, spec, vendor, export.Options{})
			rule := s.edge[0]
			// One request opens a window. The worst traffic then comes just before and after the ends of windows and periods.
			s.send(get("/"), 1)
			for range 20 {
				step := pick(t, "step", window, rule.period, (window / 3).Truncate(time.Microsecond), time.Second) // the engine counts whole microseconds
				s.advance(max(step-s.now%step-time.Microsecond, 0))
				for range 2 {
					peak := s.send(get(pick(t, "path", "/gold", "/")), pick(t, "burst", rule.requests+1, rule.requests+1, 1, 0))
					if peak > rule.requests {
						t.Fatalf("at %s the policy has admitted %d requests in %s, and %s allows %d:\n%s", s.now, peak, rule.period, vendor, rule.requests, spec)
					}
					s.advance(time.Microsecond)
				}
			}
		}
	})
}

// A figure that is far too high would pass the test above.
func TestAFigureIsWithinTwoOfWhatItsLimitCanAdmit(t *testing.T) {
	for fields, want := range map[string]int{
		"algorithm: FixedWindow, limit: 20, window: 1m":                              40,
		"algorithm: FixedWindow, limit: 20, window: 25s":                             80,
		"algorithm: FixedWindow, limit: 20, calendar: {period: Minute}":              40,
		"algorithm: SlidingWindowLog, limit: 20, window: 25s":                        60,
		"algorithm: SlidingWindowCounter, limit: 20, window: 1m":                     40,
		"algorithm: TokenBucket, limit: 7, burst: 30, window: 25s":                   47,
		"algorithm: LeakyBucket, limit: 20, window: 1m, maxDelay: 30s":               31,
		"algorithm: LeakyBucket, limit: 20, window: 1m, maxDelay: 30s, queueSize: 4": 25,
	} {
		for _, vendor := range []string{"pro", "aws"} {
			s := newSite(t, "limits: [{name: a, key: [{from: ClientIP}], "+fields+"}]", vendor, export.Options{})
			peak, window := s.send(get("/"), 1), time.Minute
			if strings.Contains(fields, "window: 25s") {
				window = 25 * time.Second
			}
			s.advance(window - 100*time.Millisecond)
			for range 700 {
				peak = max(peak, s.send(get("/"), want))
				s.advance(100 * time.Millisecond)
			}
			if rule := s.edge[0]; rule.requests != want || rule.period != time.Minute || peak > want || peak < want-2 {
				t.Errorf("%s, %s: the rule allows %d in %s, and the policy admitted %d; want %d", vendor, fields, rule.requests, rule.period, peak, want)
			}
		}
	}
}

var matchFields = [][]string{
	{
		"path: /api/login", "pathPrefix: /api", "path: /", "pathPrefix: /", "path: '/api/{id}'", "path: '/{area}/login'", "pathPrefix: /API/",
		"path: /api/a%20b", "path: /api/a+b", "path: /api/a%2Fb", "pathPrefix: /api/é", `path: '/api/a"b\c'`, "path: /api/l%6Fgin",
		"pathRegex: '/api/log.*'", "pathRegex: 'login$'", "pathRegex: '(?i)/api/.*'",
	},
	{"methods: [GET]", "methods: [post, OPTIONS]", "methods: [HEAD]"},
	{"hosts: [shop.example.com]", "hosts: ['*.example.com']", "hosts: [Example.com., other.test]"},
	{"sourceCIDRs: [203.0.113.0/24]", "sourceCIDRs: [10.0.0.0/8]", "sourceCIDRs: ['2001:db8::/32', 198.51.100.0/24]", "sourceCIDRs: [0.0.0.0/0]"},
	{
		"where: [{from: Header, name: X-Team, in: [ops]}]", "where: [{from: Header, name: X-Team, notIn: [ops]}]",
		"where: [{from: Header, name: X-Team, present: true}]", `expression: 'request.method == "POST"'`,
	},
}

func drawMatches(t *rapid.T) string {
	return "[" + strings.Join(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		first := pick(t, "field", 0, 0, 0, 1, 2, 3, 4)
		fields := pick(t, "value", matchFields[first]...)
		if second := rapid.IntRange(0, 12).Draw(t, "another"); second != first && second > 0 && second < len(matchFields) {
			fields += ", " + pick(t, "value", matchFields[second]...)
		}
		return "{" + fields + "}"
	}), 1, 2).Draw(t, "matches"), ", ") + "]"
}

// The first three features free requests by a match.
var features = []string{"exempt", "unlimited", "costs", "cors", "statuses", "prefixes", "quotaPath", "whenKeyMissing"}

// drawScope returns a policy whose one limit admits a single request for each key. It has one of the features in first, and perhaps another.
func drawScope(t *rapid.T, first []string) string {
	spec, limit := "", "name: a, algorithm: SlidingWindowLog, limit: 1, window: 1h, key: [{from: ClientIP}]"
	if rapid.Bool().Draw(t, "matched") {
		limit += ", match: " + drawMatches(t)
	}
	for _, feature := range slices.Compact(append([]string{pick(t, "feature", first...)}, rapid.SliceOfN(rapid.SampledFrom(features), 0, 1).Draw(t, "another")...)) {
		switch feature {
		case "exempt":
			spec += "exempt: " + drawMatches(t) + "\n"
		case "unlimited":
			spec += "tiers: [{name: gold, match: " + drawMatches(t) + "}]\n"
			limit += ", tiers: [{name: gold, unlimited: true}]"
		case "costs":
			limit += ", costs: [{match: " + drawMatches(t) + pick(t, "cost", ", value: 0}]", ", expression: '0'}]", ", value: 1}]")
		case "cors":
			spec += "cors: {allowOrigins: ['*']}\n"
		case "statuses":
			limit += pick(t, "refunds", ", countStatuses: [401]", ", countStatusClasses: [4xx]")
		case "prefixes":
			spec += "clientIP: " + pick(t, "prefixes", "{ipv6Prefix: 128}", "{ipv6Prefix: 48, ipv4Prefix: 24}") + "\n"
		case "quotaPath":
			spec += "quotaPath: /api/login\n"
		case "whenKeyMissing":
			limit += ", whenKeyMissing: " + pick(t, "missing", "Skip", "Deny")
		}
	}
	return spec + "limits: [{" + limit + "}]"
}

var oddPaths = strings.Fields(`/ /api /api/ /API /apix /api/login /api/login/ /api/LOGIN /api//login /api/login// /%61pi/l%6fgin /api%2Flogin
	//api/api //api/login /api/login/x /api/../login /api/./login /x/../api/login /api/login;v=1 /api\login /api/a%20b /api/a+b /api/a%2Bb
	/api/a%2Fb /api/a%252Fb /api/%C3%A9 /api/%c3%a9/x /api/a"b\c /api/%0A /x/login /static/app.js`)

// drawRequests returns one for each method. That for OPTIONS is a preflight.
func drawRequests(t *rapid.T) (requests []*request) {
	for _, method := range []string{"GET", "POST", "HEAD", "OPTIONS", "get"} {
		r := &request{
			From:   netip.MustParseAddr(pick(t, "from", "203.0.113.7", "198.51.100.1", "2001:db8::1", "2001:db9::1")),
			Method: method,
			Host:   pick(t, "host", "shop.example.com", "SHOP.example.com:8443", "shop.example.com.", "example.com", "other.test", "shop.example.com.other.test"),
			Header: http.Header{"Origin": {"https://app.test"}, "Access-Control-Request-Method": {"GET"}},
			Status: pick(t, "status", 200, 401, 404),
		}
		if team := pick(t, "team", "", "ops", "dev"); team != "" {
			r.Header.Set("X-Team", team)
		}
		requests = append(requests, r)
	}
	return requests
}

func TestARuleCountsOnlyWhatItsLimitCharges(t *testing.T) {
	for _, first := range [][]string{features[:1], features[1:2], features[2:3], features[3:]} {
		t.Run(strings.Join(first, ","), func(t *testing.T) { checkScope(t, first) })
	}
}

func checkScope(outer *testing.T, first []string) {
	counted := map[string]int{}
	rapid.Check(outer, func(t *rapid.T) {
		spec, requests := drawScope(t, first), drawRequests(t)
		for _, vendor := range vendors {
			s := newSite(outer, spec, vendor, export.Options{})
			if s.Rules == 0 {
				continue
			}
			for _, r := range requests {
				for _, r.Path = range oddPaths {
					s.advance(2 * time.Hour)
					neighbour, allowed := *r, s.edge[0].requests
					neighbour.From = r.From.Next() // for IPv6, in the same /64
					peak := max(s.send(r, allowed+1), s.send(&neighbour, 1))
					if counted[vendor] += peak; peak > allowed {
						t.Fatalf("%s denies %+v, which the policy admits:\n%s", vendor, r, spec)
					}
				}
			}
		}
	})
	for _, vendor := range vendors {
		if counted[vendor] == 0 {
			outer.Errorf("no rule of %s counted a request", vendor)
		}
	}
}
