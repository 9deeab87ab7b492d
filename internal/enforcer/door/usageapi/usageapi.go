// Package usageapi serves the JSON API through which a seller's backend reads what keys have used, and
// grants them more. docs/openapi.yaml describes it.
package usageapi

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/admin"
	"github.com/headgate-dev/headgate/internal/enforcer/door/gate"
	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/wire"
)

// maxPages bounds the pages of history that a replica holds at once, of up to 4 MiB each.
const maxPages = 4

// Options say who may use the API.
type Options struct {
	// Read and Grant guard the routes. Those whose guard is nil are off.
	Read, Grant *token.Guard
	// Serves reports whether the API is for the policy "<namespace>/<name>".
	Serves func(policy string) bool
}

type handler struct {
	Options
	admin    admin.Admin
	routes   []route
	pages    gate.Room
	next     http.Handler
	storeLog *rate.Sometimes
}

type route struct {
	prefix string
	gate   gate.Gate
	serve  func(r *http.Request, policy string) (any, error)
}

// Wrap serves the API, and leaves all other paths to next.
func Wrap(engine *enforcer.Engine, logger *slog.Logger, options Options, next http.Handler) http.Handler {
	h := &handler{
		Options: options, admin: admin.Admin{Engine: engine, Logger: logger, ShownOnly: true},
		pages: make(gate.Room, maxPages), next: next, storeLog: &rate.Sometimes{Interval: time.Minute},
	}
	const read, grant = "readTokenSecretRef", "grantTokenSecretRef"
	h.routes = []route{
		{wire.UsagePrefix, newGate(http.MethodGet, h.Read, read, 1000), h.usage},
		{wire.HistoryPrefix, newGate(http.MethodGet, h.Read, read, 1000), h.history},
		{wire.GrantsPrefix, newGate(http.MethodPost, h.Grant, grant, 200), h.grant},
	}
	return h
}

// newGate admits the token that a setting of spec.usageAPI names.
func newGate(method string, guard *token.Guard, setting string, perSecond int) gate.Gate {
	return gate.Gate{
		Method: method, Guard: guard, Calls: rate.NewLimiter(rate.Limit(perSecond), perSecond),
		Setting: "spec.usageAPI." + setting, TooOften: "the usage API has been called too often",
	}
}

// problem is the answer to a call that was not carried out.
type problem struct {
	status  int
	Message string `json:"error"`
	Field   string `json:"field,omitempty"`
}

func (p *problem) Error() string { return p.Message }

func invalid(field, message string) error {
	return &problem{http.StatusBadRequest, field + " " + message, field}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for i := range h.routes {
		if path, found := strings.CutPrefix(r.URL.Path, h.routes[i].prefix); found {
			if err := h.serve(w, r, &h.routes[i], path); err != nil {
				p := h.problemOf(err)
				reply.WriteJSON(w, p.status, p)
			}
			return
		}
	}
	h.next.ServeHTTP(w, r)
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request, route *route, path string) error {
	policy := strings.TrimPrefix(path, wire.ClusterNamespace)
	switch status, message := route.gate.Check(w, r, h.admin.Engine.Now()); {
	case status == http.StatusUnauthorized:
		return &problem{status, message, "Authorization"}
	case status != 0:
		return &problem{status, message, ""}
	case wire.PolicyPath(policy) != path || !h.Serves(policy) || h.admin.Engine.Rules().Policy(policy) == nil:
		// One answer for both, so that it does not tell which policies other namespaces have.
		return &problem{http.StatusNotFound, "policy must be NAMESPACE/NAME of a policy on this enforcer, in its own namespace or its usageNamespaces", "policy"}
	}
	if route.prefix == wire.HistoryPrefix {
		if err := h.pages.Enter(r.Context()); err != nil {
			return err
		}
		defer h.pages.Leave()
		lift := gate.SetDeadline(w)
		defer lift()
	}
	answer, err := route.serve(r, policy)
	if err == nil {
		reply.WriteJSON(w, http.StatusOK, answer)
	}
	return err
}

func (h *handler) problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if fault, ok := errors.AsType[*admin.Fault](err); ok {
		return &problem{admin.StatusOf(err), fault.Error(), fault.Field}
	}
	// The store's own error names addresses that are no business of the caller's.
	h.storeLog.Do(func() { h.admin.Logger.Warn("the usage API cannot use the store", "error", err) })
	return &problem{http.StatusServiceUnavailable, "the store did not answer; send the same call again", ""}
}
