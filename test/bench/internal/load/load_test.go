package load_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/headgate-dev/headgate/test/bench/internal/load"
)

// byNumber answers by the number in a request's domain: allowed, denied, an error, no verdict.
type byNumber struct {
	rlsv3.UnimplementedRateLimitServiceServer
	padding int

	mu      sync.Mutex
	numbers map[int]bool
	peers   map[string]bool
}

func (b *byNumber) ShouldRateLimit(ctx context.Context, request *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	n, _ := strconv.Atoi(strings.TrimSpace(request.Domain))
	from, _ := peer.FromContext(ctx)
	b.mu.Lock()
	b.numbers[n], b.peers[from.Addr.String()] = true, true
	b.mu.Unlock()
	response := &rlsv3.RateLimitResponse{RawBody: make([]byte, b.padding)}
	switch n % 4 {
	case 0:
		response.OverallCode = rlsv3.RateLimitResponse_OK
	case 1:
		response.OverallCode = rlsv3.RateLimitResponse_OVER_LIMIT
	case 2:
		return nil, status.Error(codes.Unavailable, "down")
	}
	return response, nil
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func serveRLS(t *testing.T, padding int, options ...grpc.ServerOption) (*byNumber, load.Plan) {
	service := &byNumber{padding: padding, numbers: map[int]bool{}, peers: map[string]bool{}}
	server, listener := grpc.NewServer(options...), listen(t)
	rlsv3.RegisterRateLimitServiceServer(server, service)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return service, load.Plan{
		Addrs: []string{listener.Addr().String()}, Connections: 2, Streams: 128, Requests: 1000, Duration: time.Minute,
		Request: func(buffer []byte, n int) []byte {
			buffer, _ = proto.MarshalOptions{}.MarshalAppend(buffer, &rlsv3.RateLimitRequest{Domain: strconv.Itoa(n) + strings.Repeat(" ", 900)})
			return buffer
		},
	}
}

func TestEveryCallIsSentOnceAndSortedByItsAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		padding int
		option  grpc.ServerOption
	}{
		"the server's window is small":   {0, grpc.StaticConnWindowSize(64 << 10)},
		"answers fill our window":        {20 << 10, grpc.EmptyServerOption{}},
		"few streams are allowed":        {0, grpc.MaxConcurrentStreams(3)},
		"the header table is turned off": {0, grpc.HeaderTableSize(0)},
	} {
		t.Run(name, func(t *testing.T) {
			service, plan := serveRLS(t, test.padding, test.option)
			result, err := load.RLS(t.Context(), plan)
			if err != nil {
				t.Fatal(err)
			}
			if result.Allowed != 250 || result.Denied != 250 || result.Failed != 500 || len(service.numbers) != 1000 {
				t.Errorf("%d allowed, %d denied and %d failed (%s), of %d numbers", result.Allowed, result.Denied, result.Failed, result.Failure, len(service.numbers))
			}
			if median := result.Latency(0.5); median <= 0 || median > result.Latency(0.99) || result.Latency(1) > result.Elapsed {
				t.Errorf("latencies %s, %s and %s in %s", median, result.Latency(0.99), result.Latency(1), result.Elapsed)
			}
		})
	}
}

func TestNoCallIsLostWhenTheServerAsksToReconnect(t *testing.T) {
	service, plan := serveRLS(t, 0, grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionAge: 20 * time.Millisecond}))
	request := plan.Request
	plan.Connections, plan.Streams, plan.Requests = 1, 4, 200
	plan.Request = func(buffer []byte, n int) []byte {
		time.Sleep(time.Millisecond)
		return request(buffer, 4*n)
	}
	result, err := load.RLS(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	if result.Allowed != 200 || len(service.peers) < 2 {
		t.Errorf("%d allowed over %d connections: %s", result.Allowed, len(service.peers), result.Failure)
	}
}

func TestALoadEndsWithItsDuration(t *testing.T) {
	_, plan := serveRLS(t, 0)
	plan.Requests, plan.Duration = 5_000_000, 100*time.Millisecond
	result, err := load.RLS(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	if result.Answers() == plan.Requests || result.Elapsed < plan.Duration {
		t.Errorf("%d answers in %s", result.Answers(), result.Elapsed)
	}
}

func TestOnlyTheUpstreamsAnswerCountsAsAllowed(t *testing.T) {
	upstream := listen(t)
	go load.ServeUpstream(upstream)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: upstream.Addr().String()})
	var count atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch count.Add(1) % 3 {
		case 0:
			forward.ServeHTTP(w, r)
		case 1:
			w.Header().Set("Connection", "close")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer proxy.Close()
	result, err := load.HTTP(t.Context(), load.Plan{
		Addrs: []string{proxy.Listener.Addr().String()}, Connections: 4, Requests: 90, Duration: time.Minute,
		Request: func(buffer []byte, _ int) []byte { return append(buffer, "GET / HTTP/1.1\r\nHost: a\r\n\r\n"...) },
	})
	if err != nil {
		t.Fatal(err)
	}
	if result.Allowed != 30 || result.Denied != 30 || result.Failed != 30 {
		t.Errorf("%d allowed, %d denied and %d failed", result.Allowed, result.Denied, result.Failed)
	}
}

func TestOnlyLoopbackAddressesAreTaken(t *testing.T) {
	// Without connections nothing is dialled, whatever the guard does.
	for _, addr := range []string{"192.0.2.1:80", "example.invalid:80", ":80"} {
		if _, err := load.RLS(t.Context(), load.Plan{Addrs: []string{addr}}); err == nil {
			t.Errorf("%s was taken", addr)
		}
	}
}
