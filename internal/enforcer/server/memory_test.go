package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/server"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestWithoutMemoryTheCheckDoorsDeny(t *testing.T) {
	memory, addr := budget.New(8<<20), testenv.FreeAddr(t)
	p := startPod(t, server.Options{Memory: memory, HTTPAddr: addr})
	snapshot := configuration(t)
	snapshot.Policies[0].Policy.Integration = wire.IntegrationCheck
	p.apply(snapshot)
	expect := func(path, body string, wantStatus int, wantText string) {
		t.Helper()
		if status, text := p.call(addr+path, body); status != wantStatus || !strings.Contains(text, wantText) {
			t.Errorf("%s: %d %s, want %d with %s", path, status, text, wantStatus, wantText)
		}
	}
	const check = `{"ip":"203.0.113.7"}`
	others := memory.Account("http").Claim()
	others.Admit(6 << 20)
	expect("/v1/check/shop/orders", check, http.StatusOK, `"reason":"Unavailable"`)
	expect("/v1/forward-auth/traefik/shop/orders", "", http.StatusServiceUnavailable, "overloaded")
	expect("/v1/renew", "{}", http.StatusServiceUnavailable, "overloaded")
	others.Release()
	expect("/v1/check/shop/orders", check, http.StatusOK, `"allowed":true`)
}
