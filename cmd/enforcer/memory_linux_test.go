package main

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/procfs"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

var (
	limitMiB = flag.Int("memory-mib", 128, "the enforcer's memory limit in the tests of floods")
	floodOf  = flag.Int("flood", 2000, "how many requests or connections make a flood")
)

const floodPolicy = `apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: hog}
spec:
  targetRefs: [{name: hog}]
  limits:
  - {name: all, algorithm: FixedWindow, limit: 1000000, window: 1h}
  - {name: tokens, algorithm: FixedWindow, limit: 1000000000, window: 1h, match: [{pathPrefix: /metered}], responseCost: {jsonPointers: [/n]}}
`

// flood is an enforcer with two targets, of which the hog's upstream ends no response.
type flood struct {
	*testenv.Enforcer
	t        *testing.T
	hog      string
	h2c      *http.Client
	limitMiB int
	// ctx ends with the clients, before the enforcer and its upstreams do.
	ctx context.Context
}

func startFlood(t *testing.T, limitMiB int) *flood {
	upstream := httptest.NewUnstartedServer(endless(t.Context()))
	upstream.Config.Protocols = new(http.Protocols)
	upstream.Config.Protocols.SetHTTP1(true)
	upstream.Config.Protocols.SetUnencryptedHTTP2(true)
	upstream.Start()
	t.Cleanup(upstream.Close)
	neighbour, _ := startApp(t, sayOK)
	e := testenv.StartEnforcer(t, "--policies", writeFile(t, floodPolicy+"---\n"+policy(1000)), neighbour,
		"--proxy=default/hog=127.0.0.1:0="+upstream.URL, fmt.Sprintf("--memory-limit=%dMi", limitMiB))
	transport := &http.Transport{Protocols: new(http.Protocols), HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return &flood{Enforcer: e, t: t, hog: e.ProxyAddr(t, "default/hog"), h2c: &http.Client{Transport: transport}, limitMiB: limitMiB, ctx: t.Context()}
}

// endless sends what the path asks for, whatever the client accepts, and then waits.
func endless(ctx context.Context) http.HandlerFunc {
	bodies := map[string]func() []byte{
		"gzip":     encoded(func(w io.Writer) encoder { return gzip.NewWriter(w) }),
		"br":       encoded(func(w io.Writer) encoder { return brotli.NewWriterLevel(w, 2) }),
		"zstd":     encoded(func(w io.Writer) encoder { e, _ := zstd.NewWriter(w); return e }),
		"download": sync.OnceValue(func() []byte { return make([]byte, 1<<20) }),
	}
	return func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		if r.Header.Get("Upgrade") != "" {
			conn, _, _ := control.Hijack()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			return
		}
		_ = control.EnableFullDuplex() // HTTP/2 always is
		w.Header().Set("Content-Type", cmp.Or(r.URL.Query().Get("type"), "text/event-stream"))
		body := []byte("data: {\"n\":1}\n\n")
		if encoding := r.URL.Query().Get("encoding"); encoding != "" {
			w.Header().Set("Content-Encoding", encoding)
			body = bodies[encoding]()
		} else if r.URL.Path == "/download" {
			body = bodies["download"]()
		}
		_, _ = w.Write(body)
		_ = control.Flush()
		select {
		case <-ctx.Done():
		case <-r.Context().Done():
		}
	}
}

type encoder interface {
	io.Writer
	Flush() error
}

// encoded is the start of a stream that is long enough to take a decoder's window into use.
func encoded(open func(io.Writer) encoder) func() []byte {
	return sync.OnceValue(func() []byte {
		var body bytes.Buffer
		e := open(&body)
		size := 1 << 20
		if _, small := e.(*gzip.Writer); small {
			size = 40 << 10
		}
		fmt.Fprintf(e, ": %s\n\n", strings.Repeat("a", size))
		_ = e.Flush()
		return body.Bytes()
	})
}

// dial opens a connection that lasts as long as the test, and sends text on it.
func (f *flood) dial(addr, text string) (net.Conn, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(f.ctx, func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(4 * patience))
	_, err = io.WriteString(conn, text)
	return conn, err
}

// An opener makes one request, and returns the head of its response.
type opener func(*flood) (*http.Response, error)

func overHTTP1(line, rest string) opener {
	return func(f *flood) (*http.Response, error) {
		conn, err := f.dial(f.hog, line+" HTTP/1.1\r\nHost: hog\r\n"+rest)
		if err != nil {
			return nil, err
		}
		return http.ReadResponse(bufio.NewReaderSize(conn, 512), nil)
	}
}

// overHTTP2 sends a body that pauses after upload bytes, unless that is zero.
func overHTTP2(path string, upload int) opener {
	start := make([]byte, upload)
	return func(f *flood) (*http.Response, error) {
		var body io.Reader
		if upload > 0 {
			pause, end := io.Pipe()
			context.AfterFunc(f.ctx, func() { _ = end.Close() })
			body = struct {
				io.Reader
				io.Closer
			}{io.MultiReader(bytes.NewReader(start), pause), pause}
		}
		request, _ := http.NewRequestWithContext(f.ctx, http.MethodPost, "http://"+f.hog+path, body)
		return f.h2c.Do(request)
	}
}

var quietGRPC = overHTTP2("/?type=application/grpc", 5)

// alone gives each HTTP/2 request a connection of its own.
func alone(open opener) opener {
	return func(f *flood) (*http.Response, error) {
		own, transport := *f, f.h2c.Transport.(*http.Transport).Clone()
		transport.DisableKeepAlives = true
		own.h2c = &http.Client{Transport: transport}
		return open(&own)
	}
}

// run does one thing as often as a flood has it, from several clients at once.
func (f *flood) run(one func() error) {
	var clients sync.WaitGroup
	var done atomic.Int64
	for range 16 {
		clients.Go(func() {
			for done.Add(1) <= int64(*floodOf) {
				if err := one(); err != nil {
					f.t.Error(err)
					return
				}
			}
		})
	}
	clients.Wait()
}

// checkUnharmed requires that the neighbour is served, and that the memory limit was never passed.
func (f *flood) checkUnharmed() {
	neighbour, took := f.ProxyAddr(f.t, target), make([]time.Duration, 101)
	for i := range took {
		began := time.Now()
		expect(f.t, http.StatusOK, neighbour)
		took[i] = time.Since(began)
	}
	slices.Sort(took)
	process, err := procfs.NewProc(f.Pid)
	must(f.t, err)
	status, err := process.NewStatus()
	must(f.t, err)
	f.t.Logf("peak RSS %d MiB, the neighbour's median %s", status.VmHWM>>20, took[len(took)/2])
	if int(status.VmHWM>>20) >= f.limitMiB {
		f.t.Errorf("the limit of %d MiB was passed", f.limitMiB)
	}
}

func (f *flood) metric(series string) int64 {
	response, err := http.Get("http://" + f.MetricsAddr + "/metrics")
	must(f.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	_, rest, _ := strings.Cut(string(text), series+" ")
	line, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(line, 64)
	return int64(value)
}

func TestAFloodOfOpenRequestsGets503AndStaysUnderTheMemoryLimit(t *testing.T) {
	for _, kind := range []struct {
		name string
		open opener
		// late says that the need shows only after the request has been sent on, and so charged.
		late bool
	}{
		{"metered streams", overHTTP1("GET /metered", "\r\n"), false},
		{"gzip", overHTTP1("GET /metered?encoding=gzip", "\r\n"), false},
		{"zstd", overHTTP1("GET /metered?encoding=zstd", "\r\n"), true},
		{"brotli", overHTTP1("GET /metered?encoding=br", "\r\n"), true},
		{"unmetered responses", overHTTP1("GET /?type=text/plain", "\r\n"), false},
		{"WebSockets", overHTTP1("GET /", "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"), false},
		{"uploads", overHTTP1("POST /", "Transfer-Encoding: chunked\r\n\r\n800\r\n"+strings.Repeat("a", 0x800)+"\r\n"), false},
		{"unread HTTP2 responses", overHTTP2("/download?type=text/plain", 0), false},
		{"quiet gRPC streams", quietGRPC, false},
		{"quiet gRPC connections", alone(quietGRPC), false},
		{"HTTP2 stalled both ways", overHTTP2("/download?type=application/grpc", 2<<20), false},
	} {
		t.Run(kind.name, func(t *testing.T) {
			f := startFlood(t, *limitMiB)
			var open, refused atomic.Int64
			f.run(func() error {
				response, err := kind.open(f) //nolint:bodyclose // it is to stay open
				switch {
				case err != nil:
					return err
				case response.StatusCode <= http.StatusOK:
					open.Add(1)
				case response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") == "1":
					refused.Add(1)
					return response.Body.Close()
				default:
					return errors.New(response.Status)
				}
				return nil
			})
			f.checkUnharmed()
			t.Logf("%d open, %d refused, %d KiB held for each", open.Load(), refused.Load(),
				f.metric(`headgate_memory_held_bytes{holder="default/hog"}`)/max(open.Load(), 1)>>10)
			counted := f.metric(`headgate_memory_refusals_total{holder="default/hog"}`)
			if open.Load() == 0 || refused.Load() == 0 || counted < refused.Load() {
				t.Errorf("%d are open and %d refused, of which %d are counted", open.Load(), refused.Load(), counted)
			}
			charged := f.metric(`headgate_limit_decisions_total{limit="all",policy="default/hog",result="allowed"}`)
			if !kind.late && charged != open.Load() {
				t.Errorf("%d were charged, and %d admitted", charged, open.Load())
			}
			if !reports(t, f.Enforcer, "default/hog", wire.ProblemMemoryPressure) || reports(t, f.Enforcer, target, wire.ProblemMemoryPressure) {
				t.Errorf("the routes report %+v", f.Report(t).Routes)
			}
		})
	}
}

func TestConnectionsThatSendNoWholeRequestStayUnderTheMemoryLimit(t *testing.T) {
	longHead := "GET / HTTP/1.1\r\nHost: hog\r\nCookie: " + strings.Repeat("a", 60<<10) + "\r\nX: "
	stalledCheck := "POST /v1/check/default/hog HTTP/1.1\r\nHost: hog\r\nContent-Length: 100000\r\n\r\n" + strings.Repeat(" ", 90000)
	for name, text := range map[string]string{"silent": "", "long heads": longHead, "stalled checks": stalledCheck} {
		t.Run(name, func(t *testing.T) {
			f := startFlood(t, *limitMiB)
			addr := f.hog
			if text == stalledCheck {
				addr = f.HTTPAddr
			}
			f.run(func() error {
				if conn, err := f.dial(addr, text); conn == nil { // the enforcer may hang up on the text
					return err
				}
				return nil
			})
			testenv.Eventually(t, 2*patience, func() error { return f.served(overHTTP1("GET /", "\r\n")) })
			f.checkUnharmed()
		})
	}
}

// served opens a request that is to get 200, and leaves it open.
func (f *flood) served(open opener) error {
	response, err := open(f) //nolint:bodyclose // it ends with the test
	if err == nil && response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return err
}

func TestADefaultPodHoldsTwoThousandQuietGRPCStreams(t *testing.T) {
	f := startFlood(t, 512)
	for i := range 2000 {
		if err := f.served(quietGRPC); err != nil {
			t.Fatalf("stream %d: %v", i, err)
		}
	}
	f.checkUnharmed()
}

func TestANeighboursIdleConnectionsMakeWayForRequests(t *testing.T) {
	f := startFlood(t, 128)
	neighbour := *f
	neighbour.hog = f.ProxyAddr(t, target)
	for range 800 { // they hold 19 of the budget's 48 MiB
		must(t, neighbour.served(overHTTP1("GET /", "\r\n")))
	}
	for range 300 { // they need 27 MiB, and 9 more that are free
		testenv.Eventually(t, patience, func() error { return f.served(overHTTP1("GET /?type=text/plain", "\r\n")) })
	}
}
