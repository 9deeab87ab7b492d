package usageapi_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/enforcer/door/checkapi"
	"github.com/headgate-dev/headgate/internal/enforcer/door/usageapi"
	"github.com/headgate-dev/headgate/internal/testenv/contract"
	"github.com/headgate-dev/headgate/internal/testenv/enginetest"
)

const checkToken, readToken, grantToken = "checks", "reads", "grants"

// The clock starts at 08:00 UTC on today.
const today, january = "2027-01-15", "from=2027-01-01&to=2027-01-31"

const plans = `
consumers: {key: {from: Header, name: X-Api-Key}, configMapRef: {name: customers}}
tiers: [{name: pro}, {name: partner}, {name: frozen}]
limits:
- name: monthly
  algorithm: FixedWindow
  limit: 3
  calendar: {period: Month, anchor: Consumer}
  key: [{from: Consumer}]
  tiers: [{name: pro, limit: 100}, {name: partner, unlimited: true}, {name: frozen, limit: 0}]
  history: {retention: 100d}
- {name: burst, algorithm: TokenBucket, limit: 10, window: 10s, key: [{from: Consumer}]}
- {name: retired, mode: Disabled, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: Consumer}]}`

var terms = map[string]string{
	"acme": "", "globex": `tier: pro, periodStart: "2026-03-17", limits: {monthly: 500},`, "initech": "tier: partner,", "hooli": "tier: frozen,",
}

func keyOf(customer string) string { return "secret-of-" + customer }

// customers returns the ConfigMap of all but those who are revoked.
func customers(revoked string) string {
	text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: customers, namespace: shop}\ndata:\n"
	for name, own := range terms {
		if name != revoked {
			text += fmt.Sprintf("  %s: '{%s keySHA256: [\"%x\"]}'\n", name, own, sha256.Sum256([]byte(keyOf(name))))
		}
	}
	return text
}

// api is port 8080 of an enforcer. It holds every call and answer to docs/openapi.yaml.
type api struct {
	*enginetest.Engine
	*contract.Document
	t       *testing.T
	handler http.Handler
	log     strings.Builder
}

func newAPI(t *testing.T, spec string, others ...string) *api {
	t.Helper()
	a := &api{Engine: enginetest.New(t, spec, others...), Document: contract.Load(t), t: t}
	a.open(func(*usageapi.Options) {})
	return a
}

// open serves every policy with both tokens, but for what change says.
func (a *api) open(change func(*usageapi.Options)) {
	engine := a.Engine.Engine
	options := usageapi.Options{Read: enginetest.Guard(a.t, readToken), Grant: enginetest.Guard(a.t, grantToken), Serves: func(string) bool { return true }}
	change(&options)
	checks := enginetest.Guard(a.t, checkToken).Wrap(engine, nil, checkapi.New(engine, nil, nil))
	a.handler = usageapi.Wrap(engine, slog.New(slog.NewTextHandler(&a.log, nil)), options, checks)
}

func usage(query string) contract.Call {
	return contract.Call{Method: http.MethodGet, Path: "/v1/usage/shop/orders?" + query, Token: readToken}
}

func history(query string) contract.Call {
	return contract.Call{Method: http.MethodGet, Path: "/v1/history/shop/orders?" + query, Token: readToken}
}

func grant(body string) contract.Call {
	return contract.Call{Method: http.MethodPost, Path: "/v1/grants/shop/orders", Token: grantToken, Body: body}
}

func check(body string) contract.Call {
	return contract.Call{Method: http.MethodPost, Path: "/v1/check/shop/orders", Token: checkToken, Body: body}
}

// routes has a good call of each, for plans.
var routes = []contract.Call{usage("key=acme"), history(january), grant(`{"id":"order-1","key":"acme","amount":5}`)}

// unheld makes a call without the document, which is slow and describes only the right method.
func (a *api) unheld(call contract.Call) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	a.handler.ServeHTTP(response, call.Request())
	return response
}

// spend makes requests as a customer, and returns how many were allowed.
func (a *api) spend(customer string, requests int) (allowed int) {
	a.t.Helper()
	for range requests {
		if a.Expect(a.handler, check(fmt.Sprintf(`{"headers":{"X-Api-Key":%q}}`, keyOf(customer))), http.StatusOK).Fields["allowed"] == true {
			allowed++
		}
	}
	return allowed
}

func (a *api) answers(call contract.Call, want string) {
	a.t.Helper()
	if got := a.Expect(a.handler, call, http.StatusOK); strings.TrimSpace(got.Body) != want || got.Header.Get("Cache-Control") != "no-store" {
		a.t.Errorf("%v:\n got %s with %v\nwant %s", call, got.Body, got.Header, want)
	}
}

// refuses expects an error that names a field, or none.
func (a *api) refuses(call contract.Call, status int, field string) contract.Reply {
	a.t.Helper()
	got := a.Send(a.handler, call)
	if got.Status != status || cmp.Or[any](got.Fields["field"], "") != field || !strings.HasPrefix(fmt.Sprint(got.Fields["error"]), field) {
		a.t.Errorf("%.200v: got %d %s, want %d for the field %q", call, got.Status, got.Body, status, field)
	}
	return got
}
