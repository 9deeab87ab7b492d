package main

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"

	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/test/bench/internal/load"
)

// baselineVariable makes this program serve as a baseline, so that each has a process to measure.
const baselineVariable = "HEADGATE_BENCH_BASELINE"

var (
	stockGRPC      = baseline("gRPC that does nothing, stock", "grpc")
	tunedGRPC      = baseline("gRPC that does nothing, tuned", "tuned-grpc", lazyGC)
	idleExtProc    = baseline("ext_proc that does nothing", "tuned-grpc", lazyGC)
	bareUpstream   = baseline("The upstream alone", "upstream")
	bareProxy      = baseline("Bare ReverseProxy", "proxy")
	tunedBareProxy = baseline("Bare ReverseProxy, "+lazyGC, "proxy", lazyGC)
)

func baseline(name, role string, env ...string) contender {
	return contender{name, kindBaseline, func(s *scope, _ setup, b backends) *server {
		self, err := os.Executable()
		s.check(err)
		addr := testenv.FreeAddr(s)
		return launch(s, addr, append([]string{baselineVariable + "=" + role}, env...), self, addr, b.upstream)
	}}
}

// serveBaseline takes the address to listen on, and the upstream's.
func serveBaseline(role string, addrs []string) error {
	listener, err := net.Listen("tcp", addrs[0])
	if err != nil {
		return err
	}
	var options []grpc.ServerOption
	switch role {
	case "upstream":
		load.ServeUpstream(listener)
		return net.ErrClosed
	case "proxy":
		return http.Serve(listener, newBareProxy(addrs[1]))
	case "tuned-grpc":
		options = []grpc.ServerOption{
			grpc.NumStreamWorkers(256), grpc.StaticStreamWindowSize(1 << 20), grpc.StaticConnWindowSize(4 << 20),
			grpc.ReadBufferSize(64 << 10), grpc.WriteBufferSize(64 << 10),
		}
	}
	server := grpc.NewServer(options...)
	rlsv3.RegisterRateLimitServiceServer(server, allowAll{})
	extprocv3.RegisterExternalProcessorServer(server, allowAll{})
	return server.Serve(listener)
}

type allowAll struct {
	rlsv3.UnimplementedRateLimitServiceServer
	extprocv3.UnimplementedExternalProcessorServer
}

func (allowAll) ShouldRateLimit(context.Context, *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	return &rlsv3.RateLimitResponse{OverallCode: rlsv3.RateLimitResponse_OK}, nil
}

// Process makes the two exchanges without which no ext_proc server can add a header to the response.
func (allowAll) Process(stream extprocv3.ExternalProcessor_ProcessServer) error {
	for _, answer := range []*extprocv3.ProcessingResponse{
		{Response: &extprocv3.ProcessingResponse_RequestHeaders{}, ModeOverride: &filterv3.ProcessingMode{ResponseHeaderMode: filterv3.ProcessingMode_SEND}},
		{Response: &extprocv3.ProcessingResponse_ResponseHeaders{}},
	} {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		if err := stream.Send(answer); err != nil {
			return err
		}
	}
	return nil
}

func newBareProxy(upstream string) http.Handler {
	target := &url.URL{Scheme: "http", Host: upstream}
	return &httputil.ReverseProxy{
		Rewrite:    func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:  &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true},
		BufferPool: &bufferPool{sync.Pool{New: func() any { return new(copyBuffer) }}},
	}
}

type copyBuffer [32 << 10]byte

type bufferPool struct{ pool sync.Pool }

func (p *bufferPool) Get() []byte       { return p.pool.Get().(*copyBuffer)[:] }
func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*copyBuffer)(buffer)) }
