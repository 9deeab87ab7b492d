package envoy

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/testenv/enginetest"
)

const hundredPerMinute = `limits: [{name: all, algorithm: FixedWindow, limit: 100, window: 1m}]`

// onlyLogin matches one request alone, so a denial shows that the door read all of it rightly.
const onlyLogin = `
limits:
- name: login
  algorithm: FixedWindow
  limit: 1
  window: 1m
  key: [{from: Header, name: X-Api-Key}]
  whenKeyMissing: Deny
  match:
  - path: /login
    methods: [POST]
    hosts: [shop.example.com]
    sourceCIDRs: [203.0.113.7/32]
    where: [{from: Query, name: next, in: [cart]}]`

const loginDenial = `{"error":"Too Many Requests","retryAfter":60,"limitName":"login"}`

// door is a server on loopback and Envoy's side of a connection to it.
type door struct {
	t      testing.TB
	engine *enginetest.Engine
	server *Server
	conn   *grpc.ClientConn
	dials  atomic.Int64
}

func start(t testing.TB, spec string, options Options) *door {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	d := &door{t: t, engine: enginetest.New(t, spec)}
	d.server = NewServer(d.engine.Engine, options)
	go func() { _ = d.server.Serve(listener) }()
	t.Cleanup(d.server.Stop)
	d.conn, err = grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
			d.dials.Add(1)
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.conn.Close() })
	return d
}

func TestHealthFollowsSetServing(t *testing.T) {
	d := start(t, hundredPerMinute, Options{})
	expect := func(want healthv1.HealthCheckResponse_ServingStatus) {
		t.Helper()
		for _, service := range []string{"", "envoy.service.auth.v3.Authorization", "envoy.service.ratelimit.v3.RateLimitService"} {
			got, err := healthv1.NewHealthClient(d.conn).Check(t.Context(), &healthv1.HealthCheckRequest{Service: service})
			if got.GetStatus() != want {
				t.Errorf("service %q: got %v (%v), want %v", service, got, err, want)
			}
		}
	}
	expect(healthv1.HealthCheckResponse_NOT_SERVING)
	d.server.SetServing(true)
	expect(healthv1.HealthCheckResponse_SERVING)
	d.server.SetServing(false)
	expect(healthv1.HealthCheckResponse_NOT_SERVING)
}

func TestACallWithoutExactlyOneMessageIsMalformed(t *testing.T) {
	d := start(t, hundredPerMinute, Options{})
	for _, messages := range []int{0, 2} {
		stream, err := d.conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, rlsv3.RateLimitService_ShouldRateLimit_FullMethodName)
		if err != nil {
			t.Fatal(err)
		}
		// A failure to send shows in the answer.
		for range messages {
			_ = stream.SendMsg(&rlsv3.RateLimitRequest{})
		}
		_ = stream.CloseSend()
		if err := stream.RecvMsg(new(rlsv3.RateLimitResponse)); status.Code(err) != codes.Internal {
			t.Errorf("%d messages: got %v, want INTERNAL", messages, err)
		}
	}
}

func TestTheTokenGuardsBothServicesButNotHealth(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(path, []byte("s3cret"), 0o600); err != nil {
		t.Fatal(err)
	}
	guard, err := token.Load(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	// The limit would deny any call whose token a policy could see.
	d := start(t, `
limits:
- {name: spy, algorithm: FixedWindow, limit: 0, window: 1m, match: [{where: [{from: Header, name: Authorization, present: true}]}]}`,
		Options{Token: guard})
	for authorization, want := range map[string]codes.Code{"": codes.Unauthenticated, "Bearer wrong": codes.Unauthenticated, "Bearer s3cret": codes.OK} {
		ctx := t.Context()
		if authorization != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "authorization", authorization)
		}
		limited, err := rlsv3.NewRateLimitServiceClient(d.conn).ShouldRateLimit(ctx, callOf())
		if status.Code(err) != want || limited.GetOverallCode() == rlsv3.RateLimitResponse_OVER_LIMIT {
			t.Errorf("RLS with %q: got %v (%v), want %v", authorization, limited, err, want)
		}
		checked, err := authv3.NewAuthorizationClient(d.conn).Check(ctx, loginCheck("shop/orders"))
		if status.Code(err) != want || checked.GetDeniedResponse() != nil {
			t.Errorf("ext_authz with %q: got %v (%v), want %v", authorization, checked, err, want)
		}
		if _, err := healthv1.NewHealthClient(d.conn).Check(ctx, &healthv1.HealthCheckRequest{}); err != nil {
			t.Errorf("health with %q: %v", authorization, err)
		}
	}
}

func TestOldConnectionsAreReplacedWithoutLosingOrRepeatingACall(t *testing.T) {
	d := start(t, `limits: [{name: all, algorithm: FixedWindow, limit: 1000000, window: 1m}]`, Options{MaxConnectionAge: 100 * time.Millisecond})
	for want, deadline := uint32(999_999), time.Now().Add(time.Minute); d.dials.Load() < 3; want-- {
		if got := d.ask(callOf(descriptorOf())).GetStatuses()[0].GetLimitRemaining(); got != want {
			t.Fatalf("%d remain, want %d", got, want)
		}
		if time.Now().After(deadline) {
			t.Fatal("the connection was never replaced")
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func TestAWaitingCallOutlivesItsConnectionsAgeAndAGracefulStop(t *testing.T) {
	d := start(t, `limits: [{name: queue, algorithm: LeakyBucket, limit: 1, window: 500ms}]`, Options{MaxConnectionAge: 100 * time.Millisecond})
	d.check(loginCheck("shop/orders"))
	go func() {
		for d.engine.Report(true).Policies[0].Usage.Totals.Allowed < 2 && t.Context().Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		d.server.GracefulStop()
	}()
	began := time.Now()
	if got := d.check(loginCheck("shop/orders")); got.GetOkResponse() == nil || time.Since(began) < 500*time.Millisecond {
		t.Errorf("got %v after %s, want it allowed after its turn", got, time.Since(began))
	}
}
