package headgate_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// script is how a scripted enforcer answers.
type script struct {
	Status       int
	JSON         json.RawMessage
	Text         string
	Fault        string
	FinishStatus int
	RenewStatus  int
}

type call struct {
	path          string
	authorization string
	body          map[string]any
}

// scripted is an enforcer that answers as told, and records its calls.
type scripted struct {
	*httptest.Server
	script script
	// gate, unless nil, holds back the answer to a check until it is closed.
	gate <-chan struct{}

	mu    sync.Mutex
	calls []call
}

const checkPath = "/v1/check/shop/orders"

func startScripted(t *testing.T, script script, gate <-chan struct{}) *scripted {
	s := &scripted{script: script, gate: gate}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *scripted) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	received := call{path: r.URL.Path, authorization: r.Header.Get("Authorization")}
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &received.body) != nil {
		return // a renewal that was called off
	}
	s.mu.Lock()
	s.calls = append(s.calls, received)
	s.mu.Unlock()

	switch {
	case r.URL.Path == checkPath:
		s.answerCheck(w, r)
	case r.URL.Path == "/v1/finish":
		w.WriteHeader(cmp.Or(s.script.FinishStatus, http.StatusNoContent))
	case len(s.callsTo("/v1/renew")) == 1:
		w.WriteHeader(cmp.Or(s.script.RenewStatus, http.StatusNoContent))
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *scripted) answerCheck(w http.ResponseWriter, r *http.Request) {
	if s.gate != nil {
		<-s.gate
	}
	switch s.script.Fault {
	case "reset":
		panic(http.ErrAbortHandler)
	case "stall":
		_, _ = io.WriteString(w, `{"allowed":`)
		w.(http.Flusher).Flush()
		fallthrough
	case "hang":
		<-r.Context().Done()
	default:
		w.Header().Set("Location", checkPath)
		w.WriteHeader(cmp.Or(s.script.Status, http.StatusOK))
		_, _ = io.WriteString(w, string(s.script.JSON)+s.script.Text)
	}
}

func (s *scripted) callsTo(path string) []call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(c call) bool { return c.path != path })
}
