// Package sampleapp is the application that the samples, the demo and the cluster tests protect,
// and the client that sends it traffic from inside a cluster.
package sampleapp

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// ArrivalsPath answers with the Arrivals of the run in the query parameter "run".
const ArrivalsPath = "/arrivals"

// At chatPath every call gets chatAnswer, which is in OpenAI's format.
const chatPath = "/v1/chat/completions"

var chatAnswer = json.RawMessage(`{"choices":[{"index":0,"message":{"role":"assistant","content":"Hello"},"finish_reason":"stop"}],` +
	`"usage":{"prompt_tokens":20,"completion_tokens":995,"total_tokens":1015}}`)

// What the server remembers, so that its memory does not grow with traffic.
const (
	maxRuns  = 256
	maxTimes = 2000
)

// Arrivals are the requests that reached one server with one value of the query parameter "run".
type Arrivals struct {
	Count int `json:"count"`
	// Times are those of the first 2,000.
	Times []time.Time `json:"times"`
	// Host is the Host header of the last one.
	Host string `json:"host"`
}

// Server answers every request with 200, or with the query parameter "status", and counts it. It answers as
// a model would at chatPath, and streams as one with the query parameter "tokens". It also serves gRPC.
type Server struct {
	grpc http.Handler

	mu   sync.Mutex
	runs *simplelru.LRU[string, Arrivals]
}

// NewServer returns a server that has seen no request.
func NewServer() *Server {
	runs, _ := simplelru.NewLRU[string, Arrivals](maxRuns, nil) // fails only for a size below 1
	return &Server{grpc: newGRPCServer(), runs: runs}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.Header.Get("Content-Type"), grpcContentType) {
		s.grpc.ServeHTTP(w, r)
		return
	}
	query := r.URL.Query()
	run := query.Get("run")
	if query.Has("tokens") {
		s.arrive(run, r.Host)
		stream(w, r)
		return
	}
	status, err := strconv.Atoi(cmp.Or(query.Get("status"), "200"))
	if err != nil || status < 200 || status > 599 {
		http.Error(w, "status must be a number from 200 to 599", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	var answer any
	switch r.URL.Path {
	case "/healthz":
		answer = map[string]bool{"healthy": true}
	case ArrivalsPath:
		answer = s.arrivals(run)
	case chatPath:
		s.arrive(run, r.Host)
		answer = chatAnswer
	default:
		answer = map[string]any{"order": s.arrive(run, r.Host), "path": r.URL.Path}
	}
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // fails only if the client has left
}

func (s *Server) arrivals(run string) Arrivals {
	s.mu.Lock()
	defer s.mu.Unlock()
	arrivals, _ := s.runs.Get(run)
	return arrivals
}

func (s *Server) arrive(run, host string) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	arrivals, _ := s.runs.Get(run)
	arrivals.Count++
	arrivals.Host = host
	if len(arrivals.Times) < maxTimes {
		arrivals.Times = append(arrivals.Times, time.Now())
	}
	s.runs.Add(run, arrivals)
	return arrivals.Count
}
