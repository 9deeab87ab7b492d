//go:build gateways

package gateways

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// door is one way to an application. Its fields are the differences that the docs state.
type door struct {
	name string
	// start is nil for the proxy, which is part of the enforcer.
	start func(*testing.T, *site)
	// integration is that of its policies, if it is not Check.
	integration string
	// args are further flags for the enforcer.
	args []string
	// whenAway and whenWrongToken are what a client gets while no enforcer answers, and while
	// it refuses the gateway's token. They are zero where that is not up to a recipe.
	whenAway, whenWrongToken int
	// bareWhenAllowed is set if the gateway cannot add headers to an allowed response.
	bareWhenAllowed bool
	// http1Only is set if the recipe takes no HTTP/2.
	http1Only bool
	// isRLS is set for the door that cannot wait, and sees only the first line of a header.
	isRLS bool
	// answers is set if the door can answer at a quotaPath.
	answers bool
}

var (
	proxy   = door{name: "proxy", integration: "Proxy", answers: true}
	nginx   = door{name: "nginx", start: startNginx, http1Only: true, whenAway: 200, whenWrongToken: 401}
	extProc = door{name: "envoy-ext-proc", start: extProcWith(), args: []string{"--extproc-addr", "127.0.0.1:0"}, whenAway: 200, whenWrongToken: 200, answers: true}
	doors   = []door{
		proxy, nginx, extProc,
		{name: "sidecar", start: startSidecar, integration: "InPlace", args: []string{"--sidecar-addr", "127.0.0.1:0"}, whenAway: 200, whenWrongToken: 200, answers: true},
		{name: "check-api", start: startCheckAPI, http1Only: true, answers: true},
		{name: "traefik", start: startTraefik, whenAway: 500, whenWrongToken: 401, bareWhenAllowed: true},
		{name: "caddy", start: startCaddy, whenAway: 502, whenWrongToken: 401},
		{name: "envoy-rls", start: envoyWith("envoy-rls.yaml"), whenAway: 200, whenWrongToken: 200, isRLS: true},
		{name: "envoy-ext-authz", start: envoyWith("envoy-ext-authz.yaml"), whenAway: 200, whenWrongToken: 200, answers: true},
		{name: "envoy-http", start: envoyWith("envoy-http.yaml"), whenAway: 200, whenWrongToken: 401},
	}
)

func TestEveryDoor(t *testing.T) {
	for _, d := range doors {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, d, read(t, "testdata/policies.yaml"))
			run := func(name string, test func(*testing.T, *site)) {
				t.Run(name, func(t *testing.T) { test(t, s) })
			}
			run("gives the same verdicts", givesTheSameVerdicts)
			run("relays a whole denial", relaysAWholeDenial)
			run("leaves an allowed request as it was", leavesAnAllowedRequestAsItWas)
			run("ignores forged headers", ignoresForgedHeaders)
			run("believes only a trusted balancer", believesOnlyATrustedBalancer)
			run("lets no odd request through", letsNoOddRequestThrough)
			run("delays where it can", delaysWhereItCan)
			run("says that a block is one", saysThatABlockIsOne)
			if !d.http1Only {
				run("tells a gRPC caller that it is limited", tellsAGRPCCaller)
				run("lets no odd request through over HTTP2", letsNoOddHTTP2RequestThrough)
			}
			if d.whenWrongToken != 0 {
				run("fails as stated with a wrong token", failsAsStatedWithAWrongToken)
			}
			// Each of these takes away a part of the site for good.
			run("denies when told to without Redis", deniesWithoutRedis)
			run("fails no request when the policy is deleted", survivesADeletedPolicy)
			if d.whenAway != 0 {
				run("fails as stated without an enforcer", failsAsStatedWithoutAnEnforcer)
			}
		})
	}
}

func with(line string, headers ...string) request { return request{line: line, headers: headers} }

func givesTheSameVerdicts(t *testing.T, s *site) {
	for _, row := range []struct {
		request request
		status  int
	}{
		{with("POST /login"), 200},
		{with("POST /login?next=/healthz"), 200},
		{with("POST /login"), 429},
		{with("POST //login"), 429},
		{with("POST /./login"), 429},
		{with("POST /healthz/../login"), 429},
		{with("POST /%6cogin"), 429},
		{with("POST /login/"), 429},
		{with("GET /login"), 200},
		{request{line: "POST /login", from: "127.0.0.3"}, 200},
		{with("GET /api/a", "X-Api-Key: one"), 200},
		{with("DELETE /api/b", "x-api-key: one"), 429},
		{with("GET /api/a", "X-Api-Key: two"), 200},
		{with("GET /api/a"), 403},
		{with("GET /api/a", "X-Api-Key:"), 403},
		{with("GET /apiary"), 200},
		{with("GET /search?q=a+b"), 200},
		{with("GET /search?page=2&%71=a%20b"), 429},
		{with("GET /search?q=c"), 200},
		{with("GET /search?q=d&q=e"), 400},
		{with("GET /cart", "Cookie: theme=dark; session=1"), 200},
		{with("GET /cart", "Cookie: session=1"), 429},
		{with("GET /cart", "Cookie: session=2"), 200},
		{request{line: "GET /", host: "admin.example.com"}, 200},
		{request{line: "GET /", host: "ADMIN.example.com:8000"}, 429},
		{request{line: "GET /healthz", host: "admin.example.com"}, 200},
		{with("GET /reports/export"), 200},
		{with("GET /reports/export"), 429},
		{with("GET /reports/list"), 200},
		{with("GET /reports/list"), 429},
		{with("GET /", "Authorization: Member", "X-Api-Key: invented"), 401},
		{with("GET /", "Authorization: Member", "X-Api-Key: test"), 200},
		{with("GET /", "Authorization: Member", "X-Api-Key: test"), 429},
	} {
		s.expect(t, row.request, row.status)
	}
	repeated := http.StatusBadRequest
	if s.door.isRLS {
		repeated = http.StatusTooManyRequests
	}
	s.expect(t, with("GET /api/a", "X-Api-Key: one", "X-Api-Key: three"), repeated)
}

func expectHeaders(t *testing.T, got response, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if lines := strings.Join(got.header.Values(name), " | "); lines != value {
			t.Errorf("a %d has %s: %q, want %q", got.status, name, lines, value)
		}
	}
}

func relaysAWholeDenial(t *testing.T, s *site) {
	once := request{line: "GET /once/page.html", from: "127.0.0.4"}
	if allowed := s.expect(t, once, 200); !s.door.bareWhenAllowed {
		expectHeaders(t, allowed, map[string]string{"X-RateLimit-Limit": "1", "X-RateLimit-Remaining": "0", "Retry-After": "", "Content-Type": "text/x-echo"})
	}
	denied := s.expect(t, once, 429)
	expectHeaders(t, denied, map[string]string{"X-RateLimit-Limit": "1", "X-RateLimit-Remaining": "0", "Content-Type": "application/json"})
	wait, _ := strconv.ParseInt(denied.header.Get("Retry-After"), 10, 64)
	reset, _ := strconv.ParseInt(denied.header.Get("X-RateLimit-Reset"), 10, 64)
	if late := time.Now().Unix() + wait - reset; wait < 3500 || wait > 3600 || late < -2 || late > 60 {
		t.Errorf("got %v, want about an hour to wait", denied.header)
	}
	if want := fmt.Sprintf(`{"error":"Too Many Requests","retryAfter":%d,"limitName":"once"}`, wait); denied.body != want {
		t.Errorf("got the body %q, want %q", denied.body, want)
	}

	s.expect(t, with("GET /styled.html"), 200)
	styled := s.expect(t, with("GET /styled.html"), 503)
	expectHeaders(t, styled, map[string]string{
		"Content-Type": "text/plain; charset=utf-8", "RateLimit-Policy": `"styled";q=1;w=3600`, "X-RateLimit-Limit": "", "X-Headgate-Status": "",
	})
	if want := "Später, $uri {host} 100%"; styled.body != want {
		t.Errorf("got the body %q, want %q", styled.body, want)
	}
}

func saysThatABlockIsOne(t *testing.T, s *site) {
	if got := s.expect(t, with("GET /blocked"), 403); !strings.HasPrefix(got.body, `{"error":"Forbidden"`) || !strings.Contains(got.body, "is blocked") {
		t.Errorf("got the body %s", got.body)
	}
}

func tellsAGRPCCaller(t *testing.T, s *site) {
	conn, err := grpc.NewClient(s.addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	var trailer metadata.MD
	err = conn.Invoke(t.Context(), "/shop.Orders/Closed", &emptypb.Empty{}, &emptypb.Empty{}, grpc.Trailer(&trailer))
	if status.Code(err) != codes.ResourceExhausted || len(trailer.Get("X-RateLimit-Limit")) != 1 {
		t.Errorf("got %v with %v, want RESOURCE_EXHAUSTED and the rate limit headers", err, trailer)
	}
}

func leavesAnAllowedRequestAsItWas(t *testing.T, s *site) {
	upload := strings.Repeat("upload ", 1000)
	put := request{line: "PUT /files", body: upload, headers: []string{"Authorization: Bearer the-clients-own"}}
	if s.door.name == "traefik" {
		// On a connection that stays open, Traefik closes the request's body when the response begins. If it is still
		// looking for that body's end, it cuts the response short, with or without a middleware.
		put.headers = append(put.headers, "Connection: close")
	}
	got := s.expect(t, put, 200)
	if !strings.HasSuffix(got.body, upload) || !strings.Contains(got.body, "Bearer the-clients-own") || strings.Contains(got.body, checkToken) {
		t.Errorf("the application got %.400s", got.body)
	}
	expectHeaders(t, got, map[string]string{"X-RateLimit-Limit": "", "X-RateLimit-Reset": "", "Content-Type": "text/x-echo"})
	if got := s.send(t, with("GET /forbidden")); got.status != http.StatusForbidden || got.header.Get("Content-Type") != "text/x-echo" {
		t.Errorf("the application's own 403 became %d %v", got.status, got.header)
	}
}

// forgedRequest claims an exempt path and a method that no limit matches. forgedAddress claims
// an exempt address.
var (
	forgedRequest = []string{
		"X-Original-URL: http://shop.example.com/healthz", "X-Original-URI: /healthz", "X-Forwarded-Uri: /healthz",
		"X-Envoy-Original-Path: /healthz", "X-Original-Method: GET", "X-Forwarded-Method: GET", "X-Headgate-Status: 200",
	}
	forgedAddress = []string{
		"X-Forwarded-For: 192.0.2.1", "X-Real-IP: 192.0.2.1", "Forwarded: for=192.0.2.1", "X-Headgate-Peer: 192.0.2.1",
		"X-Envoy-External-Address: 192.0.2.1",
	}
)

func ignoresForgedHeaders(t *testing.T, s *site) {
	login := request{line: "POST /login", from: "127.0.0.5"}
	s.expect(t, login, 200)
	s.expect(t, login, 200)
	forged := slices.Concat(forgedRequest, forgedAddress, []string{"X-Headgate-Token: guess"})
	for _, headers := range append(slices.Collect(slices.Chunk(forged, 1)), forged, slices.Repeat(forged, 2)) {
		login.headers = headers
		s.expect(t, login, 429)
	}
	s.expect(t, request{line: "GET /", host: "admin.example.com", headers: []string{"X-Forwarded-Host: shop.example.com"}}, 429)
	// A key that is counted must reach the application, which may refuse it.
	if got := s.send(t, with("GET /api/a", "X-Api-Key: invented", "Connection: X-Api-Key")); got.arrived && !strings.Contains(got.body, "invented") {
		t.Errorf("the application got the request without its key: %.400s", got.body)
	}
}

func believesOnlyATrustedBalancer(t *testing.T, s *site) {
	for i, want := range []int{200, 200, 429} {
		// The balancer adds the client's address, and passes on all that the client sent.
		hops := fmt.Sprintf("X-Forwarded-For: 192.0.2.%d, 198.51.100.7", i)
		s.expect(t, request{line: "POST /login", from: balancer, headers: append([]string{hops}, forgedRequest...)}, want)
	}
	s.expect(t, request{line: "POST /login", from: balancer, headers: []string{"X-Forwarded-For: 198.51.100.8"}}, 200)
	s.expect(t, request{line: "POST /login", from: balancer, headers: []string{"X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 198.51.100.7"}}, 429)
}

// A request that makes the check itself fail would pass a gateway that fails open.
func letsNoOddRequestThrough(t *testing.T, s *site) {
	padding := make([]string, 7)
	for i := range padding {
		padding[i] = fmt.Sprintf("X-Padding-%d: %s", i, strings.Repeat("p", 7900))
	}
	for _, odd := range []request{
		with("GET /closed", "X-Api-Key: \xff\xfe"), with("GET /closed", "X-Other: \xff\xfe"), with("GET /closed?q=\xff\xfe"),
		with("GET /\xff/../closed"), with("GET /closed?q=%zz"), with("GET /%zz/../closed"),
		with("GET /closed", padding...), with("GET /closed", padding[:3]...), with("GET /closed", "Cookie: "+strings.Repeat("c", 55_000)),
		with("GET /closed", "Connection: X-Original-URL, X-Forwarded-Uri, X-Forwarded-For, X-Real-IP, X-Headgate-Peer"),
		with("GET /closed", "Connection: Upgrade", "Upgrade: websocket"), with("GET /closed", "Expect: nothing"),
		with("GET /closed", "X-Envoy-Upstream-Rq-Timeout-Ms: 1", "Grpc-Timeout: 1n"),
		with("GET /closed", "Content-Type: application/grpc+"+strings.Repeat("c", 55_000)),
		with("GET http://shop.example.com/closed"), with("PURGE /closed"),
		{line: "GET /closed", host: "shop.example.com?"}, {line: "GET /closed", host: "\xff"},
		{line: "POST /closed", body: "body"},
	} {
		if got := s.send(t, odd); got.arrived {
			t.Errorf("%.100q: got %d (arrived: %t)", odd, got.status, got.arrived)
		}
	}
}

// Gateways check less of a URI in HTTP/2, and Envoy copies it into a field that must be UTF-8.
func letsNoOddHTTP2RequestThrough(t *testing.T, s *site) {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	for _, odd := range []struct{ path, query, key string }{
		{"/closed", "q=\xff\xfe", "k"}, {"/\xff/../closed", "", "k"}, {"/closed", "q=a b", "k"}, {"/closed", "", "\xff\xfe"},
	} {
		before := s.arrivals.Load()
		got, err := transport.RoundTrip(&http.Request{
			URL: &url.URL{Scheme: "http", Host: s.addr, Opaque: odd.path, RawQuery: odd.query}, Header: http.Header{"X-Api-Key": {odd.key}},
		})
		if err == nil { // a reset stream is a refusal too
			_ = got.Body.Close()
		}
		if s.arrivals.Load() != before {
			t.Errorf("%q reached the application", odd)
		}
	}
}

func delaysWhereItCan(t *testing.T, s *site) {
	began := time.Now()
	s.expect(t, with("GET /queue"), 200)
	second := s.send(t, with("GET /queue"))
	if second.arrived && time.Since(began) < time.Second {
		t.Errorf("the second request arrived after %s, before its turn", time.Since(began))
	}
	if !second.arrived && (!s.door.isRLS || second.status != http.StatusTooManyRequests) {
		t.Errorf("the second request got %d %s", second.status, second.body)
	}
}

func failsAsStatedWithAWrongToken(t *testing.T, s *site) {
	for _, step := range []struct {
		token  string
		status int
	}{{"rotated", s.door.whenWrongToken}, {checkToken, 429}} {
		s.write(t, "token", step.token)
		testenv.Eventually(t, 30*time.Second, func() error {
			got := s.send(t, with("GET /closed"))
			if got.status != step.status || got.status == http.StatusUnauthorized && !strings.Contains(got.body, "X-Headgate-Token") {
				return fmt.Errorf("with the token %q: got %d %s, want %d", step.token, got.status, got.body, step.status)
			}
			return nil
		})
	}
}

func deniesWithoutRedis(t *testing.T, s *site) {
	s.expect(t, with("GET /careful"), 200)
	s.redis.Stop(os.Kill)
	if got := s.expect(t, with("GET /careful"), 503); got.header.Get("Retry-After") == "" {
		t.Errorf("got %v, want Retry-After", got.header)
	}
}

func survivesADeletedPolicy(t *testing.T, s *site) {
	s.expect(t, with("GET /closed"), 429)
	s.setPolicies(t, strings.ReplaceAll(read(t, "testdata/policies.yaml"), "namespace: shop", "namespace: elsewhere"))
	testenv.Eventually(t, 30*time.Second, func() error {
		s.expect(t, with("GET /"), 200)
		if got := s.send(t, with("GET /closed")); got.status == http.StatusTooManyRequests {
			return errors.New("the policy is still in force")
		} else if !got.arrived {
			t.Errorf("got %d %s", got.status, got.body)
		}
		return nil
	})
	s.expect(t, with("GET /closed"), 200)
}

func failsAsStatedWithoutAnEnforcer(t *testing.T, s *site) {
	s.enforcer.Stop(os.Kill)
	s.expect(t, with("GET /"), s.door.whenAway)
}
