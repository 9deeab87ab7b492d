package headgate_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	headgate "github.com/headgate-dev/headgate/clients/go"
	"github.com/headgate-dev/headgate/clients/go/internal/enforcertest"
)

var grantsTicket = script{JSON: json.RawMessage(`{"allowed":true,"ticket":"t"}`)}

func startTicketedApp(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *scripted) {
	enforcer := startScripted(t, grantsTicket, nil)
	app := httptest.NewServer(newClient(t, headgate.Config{URL: enforcer.URL}).Middleware(headgate.Options{})(handler))
	t.Cleanup(app.Close)
	return app, enforcer
}

func wantFinishStatus(t *testing.T, enforcer *scripted, want float64) {
	t.Helper()
	enforcertest.Eventually(t, "the finish arrives", func() bool { return len(enforcer.callsTo("/v1/finish")) > 0 })
	if got := enforcer.callsTo("/v1/finish")[0].body["status"]; got != want {
		t.Errorf("finished with status %v, want %v", got, want)
	}
}

func TestAFlushedEventArrivesWhileTheHandlerRuns(t *testing.T) {
	app, enforcer := startTicketedApp(t, func(w http.ResponseWriter, r *http.Request) {
		if err := http.NewResponseController(w).SetWriteDeadline(time.Time{}); err != nil {
			t.Error(err)
		}
		_, _ = io.WriteString(w, "data: first\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	conn := sendHead(t, app, "GET / HTTP/1.1", "Host: shop.example")
	for lines := bufio.NewScanner(conn); lines.Text() != "data: first"; {
		if !lines.Scan() {
			t.Fatalf("no event: %v", lines.Err())
		}
	}
	if finishes := enforcer.callsTo("/v1/finish"); len(finishes) > 0 {
		t.Errorf("finished in mid-stream: %v", finishes)
	}
	_ = conn.Close()
	wantFinishStatus(t, enforcer, http.StatusOK)
}

func TestAHijackedConnectionWorksAndFinishesAs101(t *testing.T) {
	app, enforcer := startTicketedApp(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := w.(http.Hijacker).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "raw")
	})
	if got, err := io.ReadAll(sendHead(t, app, "GET / HTTP/1.1", "Host: shop.example")); string(got) != "raw" {
		t.Errorf("read %q, %v", got, err)
	}
	wantFinishStatus(t, enforcer, http.StatusSwitchingProtocols)
}

func TestTheFinishHasTheStatusThatTheClientGot(t *testing.T) {
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    float64
	}{
		"nothing written": {func(http.ResponseWriter, *http.Request) {}, 200},
		"early hints first": {func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusUnauthorized)
		}, 401},
		"aborted after the status": {func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusUnauthorized)
			panic(http.ErrAbortHandler)
		}, 401},
		"aborted after a copied body": {func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.(io.ReaderFrom).ReadFrom(strings.NewReader("body"))
			panic(http.ErrAbortHandler)
		}, 200},
	} {
		t.Run(name, func(t *testing.T) {
			app, enforcer := startTicketedApp(t, test.handler)
			sendHead(t, app, "GET / HTTP/1.1", "Host: shop.example")
			wantFinishStatus(t, enforcer, test.want)
		})
	}
}

func TestClosingOnlyTheSendingSideDoesNotSkipADelay(t *testing.T) {
	enforcer := startScripted(t, script{JSON: json.RawMessage(`{"allowed":true,"delayMs":600000}`)}, nil)
	limit := newClient(t, headgate.Config{URL: enforcer.URL}).Middleware(headgate.Options{})
	app := httptest.NewServer(limit(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("handled") })))
	defer app.Close()
	conn := sendHead(t, app, "GET / HTTP/1.1", "Host: shop.example")
	_ = conn.(*net.TCPConn).CloseWrite()
	if response, _ := readResponse(t, conn); response.StatusCode != 499 {
		t.Errorf("status = %d, want 499", response.StatusCode)
	}
}

func TestStackedMiddlewaresSeeTheWholePathAndBothGetTheCost(t *testing.T) {
	enforcer := startScripted(t, grantsTicket, nil)
	limit := newClient(t, headgate.Config{URL: enforcer.URL + "/"}).Middleware(headgate.Options{})
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { headgate.SetCost(r.Context(), 8) })
	request := httptest.NewRequest(http.MethodGet, "/api/caf\xc3\xa9\xff", nil)
	request.RemoteAddr = "[fe80::1%eth0]:4000"
	limit(http.StripPrefix("/api", limit(handler))).ServeHTTP(httptest.NewRecorder(), request)

	checks, finishes := enforcer.callsTo(checkPath), enforcer.callsTo("/v1/finish")
	if len(checks) != 2 || len(finishes) != 2 {
		t.Fatalf("%d checks and %d finishes", len(checks), len(finishes))
	}
	for i := range 2 {
		if checks[i].body["path"] != "/api/caf%C3%A9%FF" || checks[i].body["ip"] != "fe80::1" || finishes[i].body["cost"] != 8.0 {
			t.Errorf("checked %v and finished %v", checks[i].body, finishes[i].body)
		}
	}
}

func TestAnOutageIsLoggedOnceByDefault(t *testing.T) {
	var logs bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logs, nil)))
	enforcer := startScripted(t, script{Fault: "reset"}, nil)
	client, err := headgate.New(headgate.Config{URL: enforcer.URL, Target: "shop/orders"})
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		client.Middleware(headgate.Options{})(http.NotFoundHandler()).
			ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
	}
	if strings.Count(logs.String(), "checking shop/orders") != 1 {
		t.Errorf("logged %q", logs.String())
	}
}

func TestABadConfigNamesItsField(t *testing.T) {
	const url, target = "http://127.0.0.1:8080", "shop/orders"
	for _, test := range []struct {
		field  string
		config headgate.Config
	}{
		{"URL", headgate.Config{Target: target}},
		{"URL", headgate.Config{URL: "headgate-default:8080", Target: target}},
		{"URL", headgate.Config{URL: url + "?x", Target: target}},
		{"Target", headgate.Config{URL: url, Target: "orders"}},
		{"Target", headgate.Config{URL: url, Target: "shop/orders?x"}},
		{"Token", headgate.Config{URL: url, Target: target, Token: "two\nlines"}},
		{"Timeout", headgate.Config{URL: url, Target: target, Timeout: -1}},
	} {
		if _, err := headgate.New(test.config); err == nil || !strings.Contains(err.Error(), test.field) {
			t.Errorf("New(%+v) = %v, want an error about %s", test.config, err, test.field)
		}
	}
	headgate.SetCost(context.Background(), 1) // harmless outside a request
}
