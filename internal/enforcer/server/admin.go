package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"net/url"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/wire"
)

const maxAdminBody = 64 << 10

// IsLoopback reports whether a host, without its port, names only this machine.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}

// adminHandler has no login: whoever reaches loopback may use it. A browser on that machine
// does too, so a web page is kept out by the Host and the content type, which it cannot choose.
func (s *server) adminHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+wire.InspectPath, keyHandler(s.Engine.Inspect))
	mux.Handle("POST "+wire.ResetPath, keyHandler(s.Engine.Reset))
	mux.Handle("POST "+wire.AllowPath, keyHandler(s.Engine.Allow))
	mux.HandleFunc("GET "+wire.ReportPath, s.serveReport)
	if s.Pprof {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			writeError(w, http.StatusForbidden, "the admin door answers only for the Host localhost or a loopback address")
			return
		}
		mux.ServeHTTP(w, r)
	})
}

type keyHandler func(context.Context, wire.KeyRequest) (wire.KeyResponse, error)

func (act keyHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		writeError(w, http.StatusUnsupportedMediaType, "Content-Type must be application/json")
		return
	}
	request, err := readKeyRequest(http.MaxBytesReader(w, r.Body, maxAdminBody))
	if err != nil {
		writeError(w, http.StatusBadRequest, "reading the request: "+err.Error())
		return
	}
	response, err := act(r.Context(), request)
	switch {
	case err == nil:
		writeJSON(w, http.StatusOK, response)
	case errors.Is(err, enforcer.ErrNotFound):
		writeError(w, http.StatusNotFound, err.Error())
	case errors.Is(err, enforcer.ErrBadKey):
		writeError(w, http.StatusBadRequest, err.Error())
	default:
		writeError(w, http.StatusServiceUnavailable, err.Error())
	}
}

// readKeyRequest refuses unknown fields: with "limit" misspelt, a reset would reach every limit.
func readKeyRequest(body io.Reader) (wire.KeyRequest, error) {
	var request wire.KeyRequest
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&request)
	return request, err
}
