package envoy

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"

	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/testenv"
)

func TestWithoutMemoryCallsAreDeniedAndConnectionsClosed(t *testing.T) {
	account := budget.New(1 << 20).Account("grpc")
	d := start(t, `limits: [{name: twice, algorithm: FixedWindow, limit: 2, window: 1m}]`, Options{Memory: account})
	expect := func(want rlsv3.RateLimitResponse_Code) {
		t.Helper()
		got, err := rlsv3.NewRateLimitServiceClient(d.conn).ShouldRateLimit(t.Context(), &rlsv3.RateLimitRequest{Domain: "shop/orders"})
		if got.GetOverallCode() != want {
			t.Fatalf("got %v (%v), want %v", got, err, want)
		}
	}
	held := func(want int64) {
		t.Helper()
		testenv.Eventually(t, 30*time.Second, func() error {
			if account.Held() != want {
				return fmt.Errorf("%d bytes are held, want %d", account.Held(), want)
			}
			return nil
		})
	}
	expect(rlsv3.RateLimitResponse_OK)
	held(connectionBytes)

	rest := account.Claim()
	rest.Resize(7<<17 - connectionBytes)
	expect(rlsv3.RateLimitResponse_OVER_LIMIT)
	check, err := authv3.NewAuthorizationClient(d.conn).Check(t.Context(), &authv3.CheckRequest{})
	if check.GetDeniedResponse().GetStatus().GetCode() != http.StatusServiceUnavailable {
		t.Errorf("ext_authz answered %v (%v)", check, err)
	}
	another, err := net.Dial("tcp", d.conn.Target())
	if err != nil {
		t.Fatal(err)
	}
	defer another.Close()
	if sent, _ := io.ReadAll(another); len(sent) > 0 {
		t.Error("a further connection was served")
	}

	rest.Release()
	expect(rlsv3.RateLimitResponse_OK) // so the denied call was not charged
	_ = d.conn.Close()
	held(0)
}
