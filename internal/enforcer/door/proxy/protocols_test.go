package proxy_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// startGRPC proxies to a service that echoes each message, until one says "fail".
func startGRPC(t *testing.T, spec string) (*rig, *grpc.ClientConn, *grpc.Server) {
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		stream.SetTrailer(metadata.Pairs("x-cost", "7"))
		for {
			var message wrapperspb.StringValue
			if err := stream.RecvMsg(&message); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil || message.Value == "fail" {
				return status.Error(codes.NotFound, "no such order")
			}
			_ = stream.SendMsg(&message)
		}
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	r := startRoute(t, spec, wire.Route{Upstream: "http://" + listener.Addr().String()}, proxy.Options{ShedUnlimited: true})
	conn, err := grpc.NewClient(r.addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return r, conn, server
}

func echo(conn *grpc.ClientConn, text string, options ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var answer wrapperspb.StringValue
	if err := conn.Invoke(ctx, "/shop.Orders/Echo", wrapperspb.String(text), &answer, options...); err != nil || answer.Value == text {
		return err
	}
	return fmt.Errorf("%q came back as %q", text, answer.Value)
}

func TestAGRPCCallKeepsItsTrailersAndADenialIsResourceExhausted(t *testing.T) {
	t.Parallel()
	_, conn, _ := startGRPC(t, once+"\nresponse: {status: 403}")
	var header, trailer metadata.MD
	must(t, echo(conn, "hello", grpc.Header(&header), grpc.Trailer(&trailer)))
	if len(trailer.Get("x-cost")) != 1 || len(header.Get("x-ratelimit-remaining")) != 1 {
		t.Errorf("header %v, trailer %v", header, trailer)
	}
	denial := status.Convert(echo(conn, "hello", grpc.Trailer(&trailer)))
	if denial.Code() != codes.ResourceExhausted || denial.Message() != `rate limit "once" exceeded` {
		t.Errorf("denied with %v", denial)
	}
	if len(trailer.Get("retry-after")) != 1 || len(trailer.Get("grpc-retry-pushback-ms")) != 1 {
		t.Errorf("the denial says nothing of when to retry: %v", trailer)
	}
}

func TestOtherRefusalsHaveTheirOwnGRPCCodes(t *testing.T) {
	t.Parallel()
	_, conn, _ := startGRPC(t, `limits: [{name: a, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: Header, name: X-Tenant}], whenKeyMissing: Deny}]`)
	if err := echo(conn, "hello"); status.Code(err) != codes.PermissionDenied {
		t.Errorf("without the key: %v", err)
	}
	_, conn, server := startGRPC(t, roomy)
	if err := echo(conn, "fail"); status.Code(err) != codes.NotFound || status.Convert(err).Message() != "no such order" {
		t.Errorf("the service's own error: %v", err)
	}
	server.Stop()
	if err := echo(conn, "hello"); status.Code(err) != codes.Unavailable {
		t.Errorf("without an upstream: %v", err)
	}
}

func TestAGRPCStreamEndsWhenTheServerEndsItFirst(t *testing.T) {
	t.Parallel()
	r, conn, _ := startGRPC(t, oneSlot)
	for _, words := range [][]string{{"one", "two"}, {}} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/shop.Orders/Echo")
		must(t, err)
		var answer wrapperspb.StringValue
		for _, word := range words {
			must(t, stream.SendMsg(wrapperspb.String(word)))
			if err := stream.RecvMsg(&answer); err != nil || answer.Value != word {
				t.Fatalf("%q came back as %q, error %v", word, answer.Value, err)
			}
		}
		must(t, stream.SendMsg(wrapperspb.String("fail")))
		if err := stream.RecvMsg(&answer); status.Code(err) != codes.NotFound {
			t.Fatalf("after %d messages the stream ended with %v", len(words), err)
		}
		r.waitForInFlight(0)
	}
}

func TestACostInAGRPCTrailerIsChargedBeforeTheCallEnds(t *testing.T) {
	t.Parallel()
	_, conn, _ := startGRPC(t, `limits: [{name: a, algorithm: FixedWindow, limit: 14, window: 1h, responseCost: {header: X-Cost}}]`)
	must(t, echo(conn, "seven"))
	must(t, echo(conn, "fourteen"))
	if err := echo(conn, "more"); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("the third call: %v", err)
	}
}

func echoSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	conn := websocket.NetConn(r.Context(), socket, websocket.MessageText)
	defer conn.Close()
	_, _ = io.Copy(conn, conn)
}

// openSocket returns nil unless the handshake's status is 101.
func (r *rig) openSocket(want int) (*websocket.Conn, http.Header) {
	r.t.Helper()
	socket, response, err := websocket.Dial(r.t.Context(), "ws://"+r.addr, nil) //nolint:bodyclose // Dial closes it
	if response == nil || response.StatusCode != want {
		r.t.Fatalf("handshake: %v, %v; want %d", response, err, want)
	}
	if socket != nil {
		r.t.Cleanup(func() { _ = socket.CloseNow() })
	}
	return socket, response.Header
}

func ping(socket *websocket.Conn) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := socket.Write(ctx, websocket.MessageText, []byte("ping")); err != nil {
		return err
	}
	if _, answer, err := socket.Read(ctx); err != nil || string(answer) != "ping" {
		return fmt.Errorf("the echo was %q: %w", answer, err)
	}
	return nil
}

func TestAWebSocketCountsOnceAndOutlivesTheNextDenial(t *testing.T) {
	t.Parallel()
	r := start(t, `limits: [{name: a, algorithm: FixedWindow, limit: 1, window: 1h, responseCost: {jsonPointers: [/cost]}}]`, echoSocket)
	socket, header := r.openSocket(http.StatusSwitchingProtocols)
	if got := header.Values("X-RateLimit-Remaining"); len(got) != 1 {
		t.Errorf("the handshake has X-RateLimit-Remaining %q", got)
	}
	for range 60 { // past every timer that the proxy sets for a request
		must(t, ping(socket))
		time.Sleep(100 * time.Millisecond)
	}
	r.openSocket(http.StatusTooManyRequests)
	must(t, ping(socket))
}

func TestAWebSocketHoldsItsSlotUntilItCloses(t *testing.T) {
	t.Parallel()
	r := start(t, oneSlot, echoSocket)
	socket, _ := r.openSocket(http.StatusSwitchingProtocols)
	r.openSocket(http.StatusTooManyRequests)
	r.waitForInFlight(1)
	must(t, socket.CloseNow())
	r.waitForInFlight(0)
	r.openSocket(http.StatusSwitchingProtocols)
}

func (r *rig) waitForNotHTTP(want string) {
	r.t.Helper()
	testenv.Eventually(r.t, patience, func() error {
		problems := r.report().Problems
		if len(problems) != 1 || problems[0].Reason != wire.ProblemNotHTTP || !strings.Contains(problems[0].Message, want+" on port 80 of shop/orders") {
			return fmt.Errorf("problems %v, want %q", problems, want)
		}
		return nil
	})
}

func TestAClientOfAnotherProtocolIsReportedAndSentNothing(t *testing.T) {
	t.Parallel()
	for greeting, want := range map[string]string{
		"*1\r\n$4\r\nPING\r\n":             "something other than HTTP",
		"\x00\x00\x00\x08\x04\xd2\x16\x2f": "something other than HTTP",
		"get some-long-memcached-key\r\n":  "something other than HTTP",
		"\x16\x03\x01\x02\x00\x01":         "a client spoke TLS",
	} {
		r := start(t, roomy, sayOK)
		if answer, _ := io.ReadAll(r.dial(greeting)); len(answer) > 0 {
			t.Errorf("%q was answered with %q", greeting, answer)
		}
		r.waitForNotHTTP(want)
	}
}

func TestAClientThatWaitsForAGreetingIsReported(t *testing.T) {
	t.Parallel()
	r := start(t, roomy, sayOK)
	conn := r.dial("")
	time.Sleep(3 * time.Second)
	must(t, conn.Close())
	r.waitForNotHTTP("wait for the server to speak first")
}

func TestAPortProbeOrASlowRequestLineIsNoProblem(t *testing.T) {
	t.Parallel()
	r := start(t, roomy, sayOK)
	must(t, r.dial("").Close())
	conn := r.dial("")
	for _, c := range plainGet {
		conn.send(string(c))
		time.Sleep(time.Millisecond)
	}
	conn.expect(http.StatusOK)
	if problems := r.report().Problems; problems != nil {
		t.Error(problems)
	}
}

func TestAnUpstreamOfAnotherProtocolIsReported(t *testing.T) {
	t.Parallel()
	upstream := serveTCP(t, func(conn net.Conn, in *bufio.Reader) {
		_, _ = http.ReadRequest(in)
		fmt.Fprint(conn, "-ERR wrong number of arguments for 'get' command\r\n")
	})
	r := startRoute(t, roomy, wire.Route{Upstream: upstream}, proxy.Options{})
	r.dial(plainGet).expect(http.StatusBadGateway)
	r.waitForNotHTTP("the upstream answered in another protocol")
}

const traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

func TestTheProxysSpanLinksTheCallersToTheUpstreams(t *testing.T) {
	t.Parallel()
	spans := tracetest.NewSpanRecorder()
	upstream := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Traceparent")) })
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test")
	r := startRoute(t, once, wire.Route{Upstream: upstream}, proxy.Options{Tracer: tracer})
	request := r.request("GET", "/", nil)
	request.Header.Set("Traceparent", traceparent)
	_, forwarded := newClient(t, 1).expect(http.StatusOK, request)
	r.waitForInFlight(0)
	span := spans.Ended()[0]
	const parent = "00f067aa0ba902b7"
	if span.Parent().SpanID().String() != parent || forwarded != strings.Replace(traceparent, parent, span.SpanContext().SpanID().String(), 1) {
		t.Errorf("the span %s has the parent %s, and the upstream got %s", span.SpanContext().SpanID(), span.Parent().SpanID(), forwarded)
	}
}
