package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/wire"
)

// reportsHandler is the read-only door.
func (s *server) reportsHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.Registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.ready.Load() {
			http.Error(w, "not ready: waiting for the configuration or a port, or shutting down", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET "+wire.ReportPath, func(w http.ResponseWriter, r *http.Request) {
		if s.InCluster && !s.hasReportToken(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			reply.WriteError(w, http.StatusUnauthorized, "the report needs the manager's bearer token; the admin API serves it without one")
			return
		}
		s.serveReport(w, r)
	})
	return mux
}

// hasReportToken is false for everyone until the configuration has given the token's hash.
func (s *server) hasReportToken(r *http.Request) bool {
	token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	digest := sha256.Sum256([]byte(token))
	s.mu.Lock()
	defer s.mu.Unlock()
	return ok && subtle.ConstantTimeCompare([]byte(hex.EncodeToString(digest[:])), []byte(s.reportToken)) == 1
}

func (s *server) serveReport(w http.ResponseWriter, r *http.Request) {
	report := s.Engine.Report(r.URL.Query().Get("usage") != "false")
	report.ExtProc, report.Sidecars = s.ExtProcAddr != "", s.servesSidecars()
	if len(s.TicketKey) > 0 {
		report.KeyMark = wire.TargetToken(s.TicketKey, "")
	}
	s.mu.Lock()
	report.Routes = s.proxy.Report()
	report.Faults = slices.Concat(report.Faults, s.routeFaults)
	s.mu.Unlock()
	reply.WriteJSON(w, http.StatusOK, report)
}
