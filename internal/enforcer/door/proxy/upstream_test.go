package proxy_test

import (
	"bufio"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestAThirdPartyGetsVerifiedTLSItsOwnHostAndNoForwardedHeaders(t *testing.T) {
	inBothVersions(t, func(t *testing.T, c client) {
		vendor := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Host, " ", r.TLS.ServerName, " ", slices.Sorted(maps.Keys(r.Header)))
		}))
		vendor.Config.ErrorLog = log.New(io.Discard, "", 0)
		vendor.StartTLS() // its certificate is for example.com
		t.Cleanup(vendor.Close)
		roots := x509.NewCertPool()
		roots.AddCert(vendor.Certificate())

		r := startRoute(t, roomy, wire.Route{Upstream: vendor.URL, Host: "example.com:8443"}, proxy.Options{RootCAs: roots})
		request := r.request("GET", "/", nil)
		for _, name := range []string{"Authorization", "Forwarded", "X-Forwarded-For", "X-Forwarded-Port", "X-Real-IP", "X-Envoy-Peer-Metadata"} {
			request.Header.Set(name, "value")
		}
		if _, saw := c.expect(http.StatusOK, request); saw != "example.com:8443 example.com [Authorization User-Agent]" {
			t.Errorf("the third party saw %s", saw)
		}

		wrongName := startRoute(t, roomy, wire.Route{Upstream: vendor.URL, Host: "vendor.test"}, proxy.Options{RootCAs: roots})
		c.expect(http.StatusBadGateway, wrongName.request("GET", "/", nil))
		unknownIssuer := startRoute(t, roomy, wire.Route{Upstream: vendor.URL, Host: "example.com"}, proxy.Options{RootCAs: x509.NewCertPool()})
		c.expect(http.StatusBadGateway, unknownIssuer.request("GET", "/", nil))
	})
}

func TestARequestThatMeetsAClosingConnectionIsSentAgainIfThatIsSafe(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		method, header string
		want           int
	}{
		{"GET", "X-None", http.StatusOK},
		{"PUT", "X-None", http.StatusOK},
		{"DELETE", "X-None", http.StatusOK},
		{"POST", "Idempotency-Key", http.StatusOK},
		{"POST", "X-None", http.StatusBadGateway}, // the upstream may have acted on it
	} {
		var orders atomic.Int32
		upstream := serveTCP(t, func(conn net.Conn, in *bufio.Reader) {
			for reused := false; ; reused = true {
				request, err := http.ReadRequest(in)
				if err != nil {
					return
				}
				body, _ := io.ReadAll(request.Body)
				if len(body) > 0 && orders.Add(1) == 1 && reused {
					return
				}
				fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
			}
		})
		r, c := startRoute(t, roomy, wire.Route{Upstream: upstream}, proxy.Options{}), newClient(t, 1)
		c.expect(http.StatusOK, r.request("GET", "/", nil))
		request := r.request(test.method, "/", strings.NewReader("order"))
		request.Header.Set(test.header, "1")
		_, body := c.expect(test.want, request)
		if resent := orders.Load() == 2; resent != (test.want == http.StatusOK) || resent && body != "order" {
			t.Errorf("%s with %s arrived %d times, and was answered with %s", test.method, test.header, orders.Load(), body)
		}
	}
}

func TestAPostAfterTheUpstreamClosedItsIdleConnectionSucceeds(t *testing.T) {
	t.Parallel()
	closed := make(chan struct{}, 1)
	upstream := serveTCP(t, func(conn net.Conn, in *bufio.Reader) {
		if request, err := http.ReadRequest(in); err == nil {
			body, _ := io.ReadAll(request.Body)
			fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
			_ = conn.Close()
			closed <- struct{}{}
		}
	})
	r, c := startRoute(t, roomy, wire.Route{Upstream: upstream}, proxy.Options{}), newClient(t, 1)
	for i := range 300 {
		if _, body := c.expect(http.StatusOK, r.request("POST", "/", strings.NewReader(fmt.Sprint(i)))); body != fmt.Sprint(i) {
			t.Fatalf("the body %d arrived as %q", i, body)
		}
		receive(t, closed)
	}
}

func TestHTTP2ClientsAreSpreadOverSeveralUpstreamConnections(t *testing.T) {
	t.Parallel()
	r := start(t, roomy, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RemoteAddr) })
	connections := map[string]bool{}
	for range 16 {
		_, from := newClient(t, 2).expect(http.StatusOK, r.request("GET", "/", nil))
		connections[from] = true
	}
	if len(connections) < 4 {
		t.Errorf("16 clients shared %d connections", len(connections))
	}
}
