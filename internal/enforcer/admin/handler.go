package admin

import (
	"context"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"net/url"

	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

const maxBody = 64 << 10

// IsLoopback reports whether a host, without its port, names only this machine.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}

// Handler serves the admin routes and the report. It has no login: whoever reaches loopback may use it. A
// browser there does too, so a web page is kept out by the Host and the content type, which it cannot choose.
func (a Admin) Handler(report http.HandlerFunc, withPprof bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+wire.InspectPath, handle(a.Inspect))
	mux.Handle("POST "+wire.ResetPath, handle(a.Reset))
	mux.Handle("POST "+wire.AllowPath, handle(a.Allow))
	mux.Handle("POST "+wire.HistoryPath, handle(a.History))
	mux.Handle("POST "+wire.GrantPath, handle(a.Grant))
	mux.Handle("POST "+wire.WhyPath, handle(a.Why))
	mux.Handle("POST "+wire.BansPath, handle(a.Bans))
	mux.Handle("POST "+wire.BlockPath, handle(a.Block))
	mux.HandleFunc("GET "+wire.ReportPath, report)
	if withPprof {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			reply.WriteError(w, http.StatusForbidden, "the admin API answers only for the Host localhost or a loopback address")
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func handle[Request, Response any](act func(context.Context, Request) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
			reply.WriteError(w, http.StatusUnsupportedMediaType, "Content-Type must be application/json")
			return
		}
		var request Request
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody))
		decoder.DisallowUnknownFields() // with "limit" misspelt, a reset would reach every limit
		if err := decoder.Decode(&request); err != nil {
			reply.WriteError(w, http.StatusBadRequest, "reading the request: "+err.Error())
		} else if response, err := act(r.Context(), request); err != nil {
			reply.WriteError(w, StatusOf(err), err.Error())
		} else {
			reply.WriteJSON(w, http.StatusOK, response)
		}
	}
}

// StatusOf returns the HTTP status for an error of an Admin. Any that is not the request's fault is the store's.
func StatusOf(err error) int {
	switch {
	case errors.Is(err, ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, ErrBadKey):
		return http.StatusBadRequest
	case errors.Is(err, store.ErrGrantConflict):
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}
