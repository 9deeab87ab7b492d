package enforcer_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/contract"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestTheRouteOfBansKeepsToItsDocument(t *testing.T) {
	const secret = "0123456789abcdef0123456789abcdef"
	file := filepath.Join(t.TempDir(), "token")
	same(t, "writing", os.WriteFile(file, []byte(secret), 0o600), nil)
	guard, err := token.Load(t.Context(), file)
	same(t, "loading", err, nil)
	server, document := testenv.StartRedis(t), contract.Load(t)
	r := rigWith(t, enforcer.Options{Store: onRedis(t, server)}, "limits:"+banning("ip", "{from: ClientIP}")+banning("user", "{from: Header, name: X-User}"))
	r.expect([]int{200, 429, 429}, "/ip", "@192.0.2.9")
	r.expect([]int{200, 429, 429}, "/user", "X-User: bob")
	r.block(time.Hour, "203.0.113.0/24")
	door := r.Admin
	handler := door.ServeAddresses(guard, nil)
	get := func(query, bearer string) contract.Call {
		return contract.Call{Method: http.MethodGet, Path: wire.BansPath + query, Token: bearer}
	}

	got, where := document.Expect(handler, get("?policy=shop/p0", secret), 200).Fields, map[any]string{}
	for _, entry := range append(got["bans"].([]any), got["blocks"].([]any)...) {
		fields := entry.(map[string]any)
		where[fields["limit"]] = fmt.Sprintf("%v, %v", fields["network"], fields["noNetwork"])
	}
	same(t, "a ban by address", where["ip"], "192.0.2.9/32, <nil>")
	same(t, "another ban", where["user"], "<nil>, the key is not ClientIP alone")
	same(t, "the block", where[nil], "203.0.113.0/24, <nil>")
	document.Expect(handler, get("", "wrong"), 401)
	document.Expect(handler, get("?policy=shop/none", secret), 404)
	document.Expect(door.ServeAddresses(nil, nil), get("", secret), 404)
	server.Stop(os.Kill)
	document.Expect(handler, get("", secret), 503)
	testenv.Eventually(t, 10*time.Second, func() error {
		for range 11 {
			if document.Send(handler, get("?policy=shop/none", secret)).Status == http.StatusTooManyRequests {
				return nil
			}
		}
		return os.ErrDeadlineExceeded
	})
}
