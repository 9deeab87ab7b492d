package sampleapp

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func run(ctx context.Context, t *testing.T, load Load) (answers []Answer) {
	t.Helper()
	load.Duration = time.Minute
	if err := load.Run(ctx, func(a Answer) { answers = append(answers, a) }); err != nil {
		t.Fatal(err)
	}
	return answers
}

func TestServerCountsEachRunApart(t *testing.T) {
	server := httptest.NewServer(NewServer())
	defer server.Close()
	urls := []string{server.URL + "/?run=a", server.URL + "/x?run=b", server.URL + "/y?run=b", server.URL + "/healthz?run=a"}
	run(t.Context(), t, Load{URLs: urls, Requests: 40, Connections: 8})

	for name, want := range map[string]int{"a": 10, "b": 20, "c": 0} {
		answer := run(t.Context(), t, Load{URLs: []string{server.URL + ArrivalsPath + "?run=" + name}, Requests: 1, Connections: 1})[0]
		var got Arrivals
		if err := json.Unmarshal([]byte(answer.Body), &got); err != nil {
			t.Fatal(err)
		}
		if got.Count != want || len(got.Times) != want {
			t.Errorf("run %s: %d arrivals with %d times, want %d", name, got.Count, len(got.Times), want)
		}
	}
}

func TestServerAnswersAsTheGuidesNeed(t *testing.T) {
	for uri, want := range map[string]struct {
		status int
		body   string
	}{
		"/login?status=401": {401, `"path":"/login"`},
		"/login?status=101": {400, "status must be"},
		"/login?status=x":   {400, "status must be"},
		chatPath:            {200, `"completion_tokens":995`},
	} {
		got := httptest.NewRecorder()
		NewServer().ServeHTTP(got, httptest.NewRequest(http.MethodPost, uri, nil))
		if got.Code != want.status || !strings.Contains(got.Body.String(), want.body) {
			t.Errorf("%s: got %d %s, want %+v", uri, got.Code, got.Body, want)
		}
	}
}

func TestStoppedLoadReportsTheRequestInFlight(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { stop() }))
	defer server.Close()
	answers := run(ctx, t, Load{URLs: []string{server.URL}, Requests: 100, Connections: 1})
	if len(answers) != 1 || answers[0].Status != http.StatusOK {
		t.Errorf("got %+v, want one 200", answers)
	}
}

func TestLoadReportsACutResponseAsAnError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "10")
	}))
	defer server.Close()
	answer := run(t.Context(), t, Load{URLs: []string{server.URL}, Requests: 1, Connections: 1})[0]
	if answer.Status != 0 || answer.Error == "" {
		t.Errorf("got %+v, want an error", answer)
	}
}

func TestChurnOpensAConnectionPerRequestThroughARelay(t *testing.T) {
	var opened atomic.Int64
	server := httptest.NewUnstartedServer(NewServer())
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() { _ = Relay(listener, server.Listener.Addr().String()) }()

	for churn, want := range []int64{1, 5} {
		run(t.Context(), t, Load{URLs: []string{"http://" + listener.Addr().String()}, Requests: 5, Connections: 1, Churn: churn})
		if got := opened.Swap(0); got != want {
			t.Errorf("churn %d opened %d connections, want %d", churn, got, want)
		}
	}
}

func TestLoadRefusesAURLWithoutAScheme(t *testing.T) {
	err := Load{URLs: []string{"orders:80"}, Requests: 1, Connections: 1, Duration: time.Second}.Run(t.Context(), nil)
	if err == nil || !strings.Contains(err.Error(), `"orders:80"`) {
		t.Errorf("got %v, want an error that names the URL", err)
	}
}

func TestStreamReportsItsTokensAfterThePause(t *testing.T) {
	server := httptest.NewServer(NewServer())
	defer server.Close()
	urls := []string{server.URL + "/?tokens=40&pause=400ms", server.URL + "/?tokens=many", server.URL + "/?tokens=1&pause=1h"}
	answers := run(t.Context(), t, Load{URLs: urls, Requests: 3, Connections: 1})
	if got := answers[0]; !strings.Contains(got.Body, `"total_tokens":40`) || got.BodyTime < 100*time.Millisecond {
		t.Errorf("got %+v, want the headers first and 40 tokens later", got)
	}
	for _, got := range answers[1:] {
		if got.Status != http.StatusBadRequest {
			t.Errorf("got %+v, want 400", got)
		}
	}
}

func TestLoadReportsTheStatusOfAGRPCCall(t *testing.T) {
	server := httptest.NewUnstartedServer(NewServer())
	server.Config.Protocols = http2Only()
	server.Start()
	defer server.Close()
	for method, want := range map[string]string{"Check": "0", "Unknown": "12"} {
		got := run(t.Context(), t, Load{URLs: []string{server.URL + "/grpc.health.v1.Health/" + method}, GRPC: true, Requests: 1, Connections: 1})[0]
		if got.Header.Get("Grpc-Status") != want {
			t.Errorf("got %+v, want the status %s", got, want)
		}
	}
}
