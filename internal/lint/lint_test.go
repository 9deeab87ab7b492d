package lint_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/lint"
	"github.com/headgate-dev/headgate/internal/source"
	"github.com/headgate-dev/headgate/internal/wire"
)

// compiled fails the test for a policy that is not accepted.
func compiled(t *testing.T, spec, limit string) *wire.Policy {
	t.Helper()
	snapshot, err := source.Parse("p.yaml", strings.NewReader(fmt.Sprintf(`{apiVersion: headgate.dev/v1alpha1, kind: RateLimitPolicy, metadata: {name: p},
 spec: {integration: Check, targetRefs: [{name: orders}], jwt: {issuer: id, jwksURI: "https://id.example.com"}, %s
 limits: [{name: l, algorithm: FixedWindow, limit: 1, window: 1m, %s}]}}`, spec, limit)))
	if err != nil {
		t.Fatal(err)
	}
	return snapshot.Policies[0].Policy
}

func withMatch(t *testing.T, fields string) *wire.Policy {
	t.Helper()
	return compiled(t, "", "match: [{"+fields+"}]")
}

func matches(t *testing.T, p *wire.Policy, uri string) bool {
	list, err := match.NewList(p.Limits[0].Match, match.Restricts)
	if err != nil {
		t.Fatal(err)
	}
	var view match.View
	view.Reset("GET", "api.example.com", uri, http.Header{"User-Agent": {"Mozilla/5.0 (compatible; Googlebot/2.1)"}, "X-Api-Key": {"k"}, "Cookie": {"a=b; wp_logged_in_1f=c"}}, nil)
	return list.First(&view) >= 0
}

func TestAnotherToolsNotationGetsASpellingThatWorks(t *testing.T) {
	where := func(fields string) string { return "where: [{" + fields + "}]" }
	agent := func(regex string) string { return where("from: Header, name: user-agent, regex: " + regex) }
	for _, c := range []struct{ written, field, advice, mended, uri string }{
		{"pathPrefix: /grpc.reflection.", "pathPrefix", `pathRegex: '^/grpc\.reflection\.'`, "", "/grpc.reflection.v1.ServerReflection/Info"},
		{"pathPrefix: /grpc.health", "pathPrefix", `pathRegex: '^/grpc\.health\.'`, "", "/grpc.health.v1.Health/Check"},
		{"pathPrefix: /shop.orders.v1beta1/", "pathPrefix", `pathRegex: '^/shop\.orders\.v1beta1\.'`, "", "/shop.orders.v1beta1.Orders/Get"},
		{"pathPrefix: /api/v", "pathPrefix", "pathRegex: '^/api/v'", "", "/api/v2/users"},
		{"pathPrefix: /export-", "pathPrefix", "pathRegex: '^/export-'", "", "/export-csv"},
		{"path: /shop.v1.Orders/", "path", "pathPrefix: '/shop.v1.Orders/'", "", "/shop.v1.Orders/Get"},
		{"path: '/users/<int:id>/posts/<slug>/'", "path", "path: '/users/{id}/posts/{slug}/'", "", "/users/7/posts/hi/"},
		{"path: '/blog/[slug]'", "path", "path: '/blog/{slug}'", "", "/blog/hi"},
		{"path: '/clients/$id'", "path", "path: '/clients/{id}'", "", "/clients/7"},
		{"path: '/files/report.:ext'", "path", `pathRegex: '/files/report\.(?P<ext>[^/]+)'`, "", "/files/report.csv"},
		{"path: '/login(.:format)'", "path", `pathRegex: '/login(\.[^/]+)?'`, "", "/login.json"},
		{"path: '/users/[0-9]+'", "path", "pathRegex: '/users/[0-9]+'", "", "/users/7"},
		{"path: '/(login|signup)'", "path", "pathRegex: '/(login|signup)'", "", "/login"},
		{"path: /login$", "path", "pathRegex: '/login$'", "", "/login"},
		{"path: /api/...", "path", "pathPrefix: '/api/'", "", "/api/x"},
		{"path: '/a, /b'", "path", "an entry of its own", "path: /b", "/b"},
		{`pathRegex: '^articles/(?P<year>\d+)/$'`, "pathRegex", `'^/articles/(?P<year>\d+)/$'`, "pathRegex: ", "/articles/2026/"},
		{"pathRegex: 'api/.*'", "pathRegex", "'/api/.*'", "pathRegex: ", "/api/x"},
		{`pathRegex: '\.php'`, "pathRegex", `'\.php$'`, "pathRegex: ", "/index.php"},
		{"pathRegex: '~* ^/admin'", "pathRegex", "'(?i)^/admin'", "pathRegex: ", "/Admin/x"},
		{`pathRegex: '/^\/api\//'`, "pathRegex", `'^\/api\/'`, "pathRegex: ", "/api/x"},
		{"pathRegex: '/api/*'", "pathRegex", "'/api/.*'", "pathRegex: ", "/api/x"},
		{"pathRegex: '/users/:id'", "pathRegex", "'/users/(?P<id>[^/]+)'", "pathRegex: ", "/users/7"},
		{"pathRegex: '/users/{id}'", "pathRegex", "'/users/(?P<id>[^/]+)'", "pathRegex: ", "/users/7"},
		{`pathRegex: '/search\?q=.*'`, "pathRegex", "from: Query", where("from: Query, name: q, present: true"), "/search?q=x"},
		{"pathRegex: '/my%20files/.*'", "pathRegex", "percent-decoded", "pathRegex: '/my files/.*'", "/my%20files/a"},
		{"pathRegex: '^~ /api'", "pathRegex", "pathPrefix: '/api'", "", "/api/x"},
		{"pathRegex: '= /login'", "pathRegex", "path: '/login'", "", "/login"},
		{"pathRegex: '(?i)^api/'", "pathRegex", "'(?i)^/api/'", "pathRegex: ", "/API/x"},
		{"pathRegex: '^api/|^admin/'", "pathRegex", "'^/api/|^/admin/'", "pathRegex: ", "/admin/x"},
		{"pathRegex: 'login|signup'", "pathRegex", "'/(?:login|signup)'", "pathRegex: ", "/signup"},
		{`pathRegex: '\.png|\.jpg'`, "pathRegex", `'(?:\.png|\.jpg)$'`, "pathRegex: ", "/a.jpg"},
		{"pathRegex: '^https://x.com/api'", "pathRegex", "'^/api'", "pathRegex: ", "/api/x"},
		{`pathRegex: 'https?:\/\/[^/]+\/api\/.*'`, "pathRegex", `'\/api\/.*'`, "pathRegex: ", "/api/x"},
		{"pathRegex: 'users/:id/*'", "pathRegex", "'/users/(?P<id>[^/]+)/.*'", "pathRegex: ", "/users/7/x"},
		{"pathRegex: '/users/{id:[0-9]+}'", "pathRegex", "'/users/(?P<id>[0-9]+)'", "pathRegex: ", "/users/7"},
		{`pathRegex: '/y/{year:\d{4}}/{slug}'`, "pathRegex", `'/y/(?P<year>\d{4})/(?P<slug>[^/]+)'`, "pathRegex: ", "/y/2026/a"},
		{`pathRegex: '/users/:id(\d+)'`, "pathRegex", `'/users/(?P<id>\d+)'`, "pathRegex: ", "/users/7"},
		{`pathRegex: '^/api/\\d+$'`, "pathRegex", `'^/api/\d+$'`, "pathRegex: ", "/api/7"},
		{"pathRegex: '(^/api|^/admin)'", "pathRegex", "'^(/api|/admin)'", "pathRegex: ", "/admin/x"},
		{"pathRegex: '^/api/*$'", "pathRegex", "'^/api/.*$'", "pathRegex: ", "/api/x"},
		{"pathRegex: '^/api/*/users'", "pathRegex", "'^/api/.*/users'", "pathRegex: ", "/api/v1/users"},
		{"pathRegex: '/api/'", "pathRegex", "'^/api/'", "pathRegex: ", "/api/x"},
		{"path: '/users/[[...slug]]'", "path", "pathPrefix: '/users'", "", "/users"},
		{"path: '/files/<path:rest>'", "path", "pathPrefix: '/files'", "", "/files/a/b"},
		{"path: '/[org]/[...slug]'", "path", "pathRegex: '/(?P<org>[^/]+)(?:/(?P<slug>.+))?'", "", "/acme/a/b"},
		{"path: '/[[lang]]/about'", "path", "pathRegex: '(?:/(?P<lang>[^/]+))?/about'", "", "/about"},
		{"path: /etcdserverpb.KV", "path", "pathPrefix: '/etcdserverpb.KV'", "", "/etcdserverpb.KV/Range"},
		{"path: /shop.v1.IAM", "path", "pathPrefix: '/shop.v1.IAM'", "", "/shop.v1.IAM/Get"},
		{where("from: Header, name: x_api_key, present: true"), "where[0].name", "'X-Api-Key'", where("from: Header, name: X-Api-Key, present: true"), "/"},
		{where("from: Header, name: User-Agent, in: [Googlebot]"), "where[0].in[0]", "regex: '(?i).*Googlebot.*'", agent("'(?i).*Googlebot.*'"), "/"},
		{where("from: Header, name: User-Agent, in: ['bot|crawler']"), "where[0].in[0]", "regex: '(?i).*(?:bot|crawler).*'", agent("'(?i).*(?:bot|crawler).*'"), "/"},
		{agent("'(?i)BOT'"), "where[0].regex", "'(?i).*(?:BOT).*'", agent("'(?i).*(?:BOT).*'"), "/"},
		{agent("'(^curl|^Mozilla)'"), "where[0].regex", "'^(curl|Mozilla)'", agent("'^(curl|Mozilla)'"), "/"},
		{where(`from: Host, regex: 'api\\.example\\.com'`), "where[0].regex", `'api\.example\.com'`, where(`from: Host, regex: 'api\.example\.com'`), "/"},
		{where("from: Cookie, name: 'wp_logged_in_*', present: true"), "where[0].name", "regex: '(.*; *)?wp_logged_in_[^=;]*=.*'", where("from: Header, name: Cookie, regex: '(.*; *)?wp_logged_in_[^=;]*=.*'"), "/"},
		{"methods: [ANY]", "methods[0]", "leave methods out", "pathPrefix: /", "/"},
		{"methods: [POST, GTE]", "methods[1]", "not an HTTP method", "methods: [GET]", "/"},
		{"hosts: [_]", "hosts[0]", "leave hosts out", "pathPrefix: /", "/"},
		{where("from: Host, in: ['*.example.com']"), "where[0].in[0]", "hosts: ['*.example.com']", "", "/"},
		{where("from: Host, in: [.example.com]"), "where[0].in[0]", "hosts: ['example.com', '*.example.com']", "", "/"},
		{where("from: Host, in: ['api.*']"), "where[0].in[0]", `regex: 'api\..*'`, where(`from: Host, regex: 'api\..*'`), "/"},
		{where("from: Host, in: ['https://api.example.com/']"), "where[0].in[0]", "'api.example.com'", where("from: Host, in: [api.example.com]"), "/"},
		{where(`from: Host, in: ['~^api\.']`), "where[0].in[0]", "use regex", where(`from: Host, regex: '^api\.'`), "/"},
		{where(`from: Host, regex: 'api\.example\.com:443'`), "where[0].regex", "port", where(`from: Host, regex: 'api\.example\.com'`), "/"},
		{where(`from: Host, regex: 'API\..*'`), "where[0].regex", "lower case", where(`from: Host, regex: '(?i)API\..*'`), "/"},
		{where("from: Method, in: ['GET,POST']"), "where[0].in[0]", "list each one", where("from: Method, in: [get, POST]"), "/"},
		{where("from: Method, regex: get"), "where[0].regex", "upper case", where("from: Method, regex: GET"), "/"},
		{where("from: Path, in: ['/api/*']"), "where[0].in[0]", "pathPrefix: '/api'", "", "/api/x"},
		{where("from: Path, in: ['/users/:id']"), "where[0].in[0]", "path: '/users/{id}'", "", "/users/7"},
		{where("from: Header, name: User-Agent, in: ['*bot*']"), "where[0].in[0]", "use regex", agent("'.*bot.*'"), "/"},
		{where("from: Header, name: X-Api-Key, in: ['*']"), "where[0].in[0]", "present: true", where("from: Header, name: X-Api-Key, present: true"), "/"},
		{agent("'bot|spider'"), "where[0].regex", "'.*(?:bot|spider).*'", agent("'.*(?:bot|spider).*'"), "/"},
		{agent("/BOT/i"), "where[0].regex", "'(?i).*(?:BOT).*'", agent("'(?i).*(?:BOT).*'"), "/"},
		{where("from: Header, name: HTTP_X_API_KEY, present: true"), "where[0].name", "'X-Api-Key'", where("from: Header, name: X-Api-Key, present: true"), "/"},
		{where("from: Header, name: $http_x_api_key, present: true"), "where[0].name", "'X-Api-Key'", where("from: Header, name: x-api-key, present: true"), "/"},
		{where("from: Query, name: $arg_user, present: true"), "where[0].name", "'user'", where("from: Query, name: user, present: true"), "/?user=a"},
		{where("from: Query, name: 'f%5Bid%5D', present: true"), "where[0].name", "'f[id]'", where("from: Query, name: 'f[id]', present: true"), "/?f%5Bid%5D=1"},
		{where("from: Query, name: email, in: ['a%40b.test']"), "where[0].in[0]", "percent-decoded", where("from: Query, name: email, in: ['a@b.test']"), "/?email=a%40b.test"},
	} {
		written := withMatch(t, c.written)
		got := lint.Policy(written)
		if len(got) != 1 || got[0].Field != "spec.limits[0].match[0]."+c.field || !strings.Contains(got[0].Message, c.advice) {
			t.Errorf("%s: got %v, want one on %s with %s", c.written, got, c.field, c.advice)
		}
		if c.mended == "" || strings.HasSuffix(c.mended, ": ") {
			c.mended += c.advice
		}
		mended := withMatch(t, c.mended)
		if matches(t, written, c.uri) || !matches(t, mended, c.uri) || len(lint.Policy(mended)) > 0 {
			t.Errorf("%s: %s should match only once it is %s, which got %v", c.written, c.uri, c.mended, lint.Policy(mended))
		}
	}
}

func TestEveryPlaceThatNamesAValueIsRead(t *testing.T) {
	for _, c := range []struct{ spec, limit, want string }{
		{"exempt: [{sourceCIDRs: [10.0.0.0]}],", "", "spec.exempt[0].sourceCIDRs[0]: 10.0.0.0 is one address: give a network its length, as in 10.0.0.0/8"},
		{"clientIP: {trustedProxies: [0.0.0.0]},", "", "spec.clientIP.trustedProxies[0]: 0.0.0.0 is not a proxy's address: list the network"},
		{"clientIP: {trustedProxies: ['::/128']},", "", ":: is not a proxy's address"},
		{"exempt: [{sourceCIDRs: ['2001:db8::']}],", "", "as in 2001:db8::/32"},
		{"exempt: [{where: [{from: ClientIP, regex: '10.0.0.0/8'}]}],", "", "use sourceCIDRs"},
		{"", "key: [{from: JWTClaim, name: 'roles[0]'}]", "write 'roles'"},
		{"", `key: [{from: JWTClaim, name: "$['a.b'].c"}]`, "write 'a.b.c'"},
		{"", "key: [{from: JWTClaim, name: roles.0}]", "write 'roles'"},
		{"", "key: [{from: JWTClaim, name: 'realm_access.roles[0]'}]", "write 'realm_access.roles'"},
		{"", "key: [{from: JWTClaim, name: '$.orgs[*].id'}]", "write 'orgs.id'"},
		{"", `key: [{from: JWTClaim, name: 'kubernetes\.io.namespace'}]`, "write 'kubernetes.io.namespace'"},
		{"", `key: [{from: JWTClaim, name: '"kubernetes.io".namespace'}]`, "write 'kubernetes.io.namespace'"},
		{"", "key: [{from: JWTClaim, name: 'request.auth.claims[https://example.com/roles]'}]", "write 'https://example.com/roles'"},
		{"", "key: [{from: JWTClaim, name: '/https:~1~1example.com~1roles/0'}]", "write 'https://example.com/roles'"},
		{"", "key: [{from: Query, name: 'utm_*'}]", "a name has no wildcard"},
		{"clientIP: {trustedHops: 1},", "", "spec.clientIP.trustedHops: counts only behind a trusted proxy"},
		{"clientIP: {header: CF-Connecting-IP},", "key: [{from: ClientIP}]", "spec.clientIP.header: is read only from a trusted proxy"},
		{"clientIP: {trustedProxies: [10.0.0.0/8], header: HTTP_X_REAL_IP},", "", "spec.clientIP.header: 'HTTP_X_REAL_IP' is another tool's name for it: write 'X-Real-Ip'"},
		{"tiers: [{name: a, match: [{where: [{from: JWTClaim, name: $.org.plan, notIn: [free]}]}]}],", "", "spec.tiers[0].match[0].where[0].name: '$.org.plan' is another tool's name for it: write 'org.plan'"},
		{"", "key: [{from: JWTClaim, name: 'request.auth.claims[org][id]'}]", "write 'org.id'"},
		{"", "key: [{from: JWTClaim, name: /org/id}]", "write 'org.id'"},
		{"", "key: [{from: JWTClaim, name: auth.identity.sub}]", "write 'sub'"},
		{"", "key: [{from: Header, name: $binary_remote_addr}]", "spec.limits[0].key[0].name: '$binary_remote_addr' is a web server's variable, not a header: write from: ClientIP"},
		{"", "key: [{from: Cookie, name: req.cookies.sid}]", "write 'sid'"},
		{"", "key: [{from: Attribute, name: header.x-user}]", "write from: Header, name: 'x-user'"},
		{"", "costs: [{value: 2, match: [{where: [{from: Header, name: X-Real-IP, notIn: [10.0.0.0/8]}]}]}]", "spec.limits[0].costs[0].match[0].where[0].notIn[0]: in and notIn compare whole values exactly: use sourceCIDRs"},
		{"", "responseCost: {jsonPointers: [/usage.total_tokens]}", "jsonPointers[0]: a JSON pointer separates names with /: write /usage/total_tokens"},
	} {
		if got := lint.Policy(compiled(t, c.spec, c.limit)); len(got) != 1 || !strings.Contains(got[0].String(), c.want) {
			t.Errorf("%s %s: got %v, want %s", c.spec, c.limit, got, c.want)
		}
	}
}

func TestAWarningRepeatsNoValueThatMayBeACredential(t *testing.T) {
	for _, from := range []string{"Header", "Query", "Cookie"} {
		got := lint.Policy(withMatch(t, "where: [{from: "+from+", name: key, in: ['s3cret*', '^s3cret']}]"))
		if len(got) != 2 || strings.Contains(fmt.Sprint(got), "s3cret") {
			t.Errorf("%s: %v", from, got)
		}
	}
}

func TestWhatWorksDrawsNoWarning(t *testing.T) {
	for _, fields := range []string{
		"path: /", "path: /favicon.ico", "pathPrefix: /index.php", "pathPrefix: /.well-known/", "pathPrefix: /-/", "pathPrefix: /-", "pathPrefix: /_next", "path: /v1.2",
		"path: '/odata/$batch'", "path: '/odata/Products(1)'", "path: '/v1/models/gemini:generateContent'", "path: '/users/{id}'", "path: '/@me'", "path: '/a%7Cb%24'",
		"pathPrefix: /shop.v1.Orders", "path: /shop.v1.Orders/Get", "path: '/maps/@1.5,2.5'", "path: /my files",
		"pathRegex: '.*'", `pathRegex: '\.php$'`, "pathRegex: '^/api/'", "pathRegex: '(?i)/api/.+'", "pathRegex: '(/v1)?/users/[^/]+/?'", "pathRegex: '/a|/b'",
		"pathRegex: '^/*admin'", "pathRegex: '/api/i'", "pathRegex: '/x/[^?]*'", `pathRegex: '/\d{4}/.*'`, "pathRegex: '/a%2Fb'", "pathRegex: '/v1/models/[^/]+:generateContent'",
		"pathPrefix: /__heartbeat__", "pathPrefix: /__debug__", "pathPrefix: /export-/", "path: /openapi.v3", "pathPrefix: /openapi.v3", "path: /report.PDF",
		"pathRegex: '(^/a$|^/b$)'", "pathRegex: '(^/a/.*|^/b/.*)'", "pathRegex: '^/api/*'", "pathRegex: '^/a/[^/]+/*$'", "pathRegex: '^/login/$'", "pathRegex: /login", "pathRegex: /", `pathRegex: '/[^\\/]+'`,
		"sourceCIDRs: ['2a01:4f8:1c1c:2d4e::/128']", "where: [{from: Header, name: User-Agent, regex: '(?i)^curl'}]",
		"where: [{from: Header, name: User-Agent, in: [my-probe, curl/8.5.0, 'Site24x7 | monitor']}]", "where: [{from: Header, name: User-Agent, regex: '(^a$|^b$)'}]",
		"where: [{from: Header, name: X_Api_Key, present: true}, {from: Header, name: api_key, present: true}]", `where: [{from: Header, name: X-User, regex: 'CORP\\dave|CORP\\.*'}]`,
		`where: [{from: ClientIP, regex: '10\..*'}]`, "where: [{from: JWTClaim, name: 'urn:oid:2.5.4.0', present: true}, {from: JWTClaim, name: orgs.id, present: true}]",
		"methods: [get, PROPFIND, PURGE]", "hosts: ['*.example.com']", "sourceCIDRs: [10.0.0.0/8, 192.0.2.1, 10.1.2.0, '::1', '2001:db8::1']",
		"where: [{from: Header, name: Accept, in: ['*/*']}]", "where: [{from: Header, name: User-Agent, regex: 'curl/.*'}]",
		"where: [{from: Header, name: User-Agent, regex: '^probe$'}]", `where: [{from: Header, name: User-Agent, regex: 'kube-probe/[\d.]+'}]`,
		"where: [{from: Header, name: X-Plan, regex: 'pro|team'}]", "where: [{from: Header, name: Http2-Settings, present: true}]",
		"where: [{from: Host, in: ['API.example.com:443', '[::1]']}]", "where: [{from: Query, name: 'ids[]', in: ['100%']}]",
		"where: [{from: JWTClaim, name: 'https://example.com/roles', in: ['auth0|7']}]", "where: [{from: JWTClaim, name: 'cognito:groups', in: [a.b]}]",
		"where: [{from: JWTClaim, name: kubernetes.io.namespace, regex: 'read:\\*'}]", "where: [{from: Method, regex: BREW}]",
	} {
		if got := lint.Policy(withMatch(t, fields)); len(got) > 0 {
			t.Errorf("%s: %v", fields, got)
		}
	}
}

func TestAPolicyMustSeeAsFarAsItsNeighbour(t *testing.T) {
	const ingress, both = "trustedProxies: [10.0.0.0/8]", "trustedProxies: [10.0.0.0/8, 173.245.48.0/20]"
	for _, c := range []struct{ own, theirs, want string }{
		{ingress, both, "spec.clientIP.trustedProxies: the policy \"p\" on the same target trusts the proxies at 173.245.48.0/20."},
		{"trustedProxies: [10.1.0.0/16]", ingress, "at 10.0.0.0/8."},
		{ingress, ingress + ", header: cf-connecting-ip", "spec.clientIP.header"},
		{both, "trustedProxies: [173.245.48.0/20, 10.0.0.0/8], trustedHops: 1", "spec.clientIP.trustedHops"},
		{both, ingress, ""},
		{"trustedProxies: [10.0.0.0/9, 10.128.0.0/9]", ingress, ""},
		// These reach the client in another way.
		{ingress + ", header: CF-Connecting-IP", both, ""},
		{ingress + ", trustedHops: 1", both, ""},
		{both, ingress + ", header: CF-Connecting-IP", ""},
		{both, ingress + ", trustedHops: 1", ""},
		{ingress, ingress + ", header: X-Real-IP", ""},
	} {
		own := lint.TraitsOf(compiled(t, "clientIP: {"+c.own+"},", "match: [{sourceCIDRs: [192.0.2.0/24]}]"))
		got, _ := own.Beside([]*lint.Traits{new(lint.TraitsOf(compiled(t, "clientIP: {"+c.theirs+"},", "")))})
		if (got == nil) != (c.want == "") || got != nil && !strings.Contains(got.String(), c.want) {
			t.Errorf("%s beside %s: got %v, want %q", c.own, c.theirs, got, c.want)
		}
	}
}

func TestTrustingNoProxyOnPurposeDrawsNoWarning(t *testing.T) {
	for _, inherited := range []string{"header: CF-Connecting-IP", "trustedHops: 1"} {
		all := lint.Policy(compiled(t, "clientIP: {"+inherited+"},", "key: [{from: ClientIP}], match: [{methods: [ANY]}]"))
		if before, got := len(all), lint.TrustingNone(all); before != 2 || len(got) != 1 || !strings.Contains(got[0].Field, "methods") {
			t.Errorf("%s: of %d warnings, %v are left", inherited, before, got)
		}
	}
}

func TestNoSampleDrawsAWarning(t *testing.T) {
	policies := 0
	err := filepath.WalkDir("../../config/samples", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".yaml" {
			for _, result := range source.Compile(source.ReadDocuments(path)) {
				if result.Compiled != nil {
					if policies++; len(result.Compiled.Doubts) > 0 {
						t.Errorf("%s: %v", result, result.Compiled.Doubts)
					}
				}
			}
		}
		return err
	})
	if err != nil || policies < 10 {
		t.Fatalf("read %d policies: %v", policies, err)
	}
}

func FuzzAnyTextCanBeJudged(f *testing.F) {
	for _, seed := range []string{"", "/", "^", "~", "//", "/^/", "()", "[^\\x00-\\x{10FFFF}]", "/<a>[b]:c", "%", "/$."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m := wire.Match{Path: text, PathPrefix: text, PathRegex: text, Methods: []string{text}, SourceCIDRs: []string{text}}
		for _, from := range []wire.From{wire.FromHost, wire.FromPath, wire.FromHeader, wire.FromQuery, wire.FromJWTClaim} {
			m.Where = append(m.Where, wire.Condition{Source: wire.Source{From: from, Name: text}, In: []string{text}, Regex: text})
		}
		for _, warning := range lint.Policy(&wire.Policy{Exempt: []wire.Match{m}}) {
			if !strings.HasPrefix(warning.Field, "spec.") {
				t.Errorf("%q: %v names no field", text, warning)
			}
		}
	})
}
