package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// patience bounds waits where time is not the subject.
const patience = 30 * time.Second

const target = "default/orders"

func policy(limit int) string {
	return fmt.Sprintf(`apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders}
spec:
  targetRefs: [{name: orders}]
  limits:
  - {name: hourly, algorithm: FixedWindow, limit: %d, window: 1h, key: [{from: ClientIP}]}
`, limit)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "orders.yaml")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// startApp returns a --proxy flag that leads to a handler, and the count of its requests.
func startApp(t *testing.T, handler http.HandlerFunc) (flag string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(app.Close)
	return "--proxy=" + target + "=127.0.0.1:0=" + app.URL, requests
}

func sayOK(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }

// post uses a method that no client sends twice, so that a dropped connection shows.
func post(client *http.Client, url string, header ...string) (int, string, error) {
	const body = "{}"
	request, err := http.NewRequest(http.MethodPost, "http://"+url, io.NopCloser(strings.NewReader(body)))
	if err != nil {
		return 0, "", err
	}
	request.ContentLength = int64(len(body))
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

func expect(t *testing.T, want int, url string, header ...string) string {
	t.Helper()
	status, text, err := post(http.DefaultClient, url, header...)
	if status != want || err != nil {
		t.Fatalf("%s: %d %s, error %v; want %d", url, status, text, err, want)
	}
	return text
}

func waitForLog(t *testing.T, e *testenv.Enforcer, text string) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		if !strings.Contains(e.Output(), text) {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	})
}

func waitForExit(t *testing.T, p *testenv.Process) {
	t.Helper()
	select {
	case <-p.Exited():
	case <-time.After(patience):
		t.Fatal("the enforcer is still running")
	}
}

func TestThreeEnforcersTogetherAdmitExactlyTheLimit(t *testing.T) {
	t.Parallel()
	route, arrived := startApp(t, sayOK)
	file, redis := writeFile(t, policy(50)), testenv.StartRedis(t)
	var addrs []string
	for range 3 {
		e := testenv.StartEnforcer(t, "--policies", file, route, "--redis-url", redis.URL(), "--redis-timeout", "10s")
		addrs = append(addrs, e.ProxyAddr(t, target))
	}
	var (
		senders  sync.WaitGroup
		mu       sync.Mutex
		statuses = map[int]int{}
	)
	for sender := range 100 {
		senders.Go(func() {
			client := &http.Client{Transport: &http.Transport{}}
			defer client.CloseIdleConnections()
			for range 10 {
				status, _, _ := post(client, addrs[sender%3])
				mu.Lock()
				statuses[status]++
				mu.Unlock()
			}
		})
	}
	senders.Wait()
	if want := map[int]int{http.StatusOK: 50, http.StatusTooManyRequests: 950}; !maps.Equal(statuses, want) || arrived.Load() != 50 {
		t.Errorf("answers %v with %d at the application, want %v", statuses, arrived.Load(), want)
	}

	restarted := testenv.StartEnforcer(t, "--policies", file, route, "--redis-addr", redis.Addr, "--redis-timeout", "10s")
	expect(t, http.StatusTooManyRequests, restarted.ProxyAddr(t, target))
}

func TestAnEditAppliesWithoutRefillingAndABrokenOneChangesNothing(t *testing.T) {
	t.Parallel()
	route, _ := startApp(t, sayOK)
	file := writeFile(t, policy(1))
	e := testenv.StartEnforcer(t, "--policies", file, route)
	addr := e.ProxyAddr(t, target)
	expect(t, http.StatusOK, addr)
	expect(t, http.StatusTooManyRequests, addr)

	must(t, os.WriteFile(file, []byte(strings.Replace(policy(100), "window", "windwo", 1)), 0o600))
	testenv.Eventually(t, patience, func() error {
		if faults := e.Report(t).Faults; len(faults) != 1 || !strings.Contains(faults[0].Message, "windwo") {
			return fmt.Errorf("faults %v", faults)
		}
		return nil
	})
	expect(t, http.StatusTooManyRequests, addr)

	must(t, os.WriteFile(file, []byte(policy(2)), 0o600))
	testenv.Eventually(t, patience, func() error {
		if status, _, _ := post(http.DefaultClient, addr); status != http.StatusOK {
			return fmt.Errorf("status %d", status)
		}
		return nil
	})
	expect(t, http.StatusTooManyRequests, addr)
}

func TestATargetThatIsProxiedOrLimitedButNotBothIsWarnedOf(t *testing.T) {
	t.Parallel()
	route, _ := startApp(t, sayOK)
	e := testenv.StartEnforcer(t, "--policies", writeFile(t, policy(0)), strings.Replace(route, target, "shop/orders", 1))
	waitForLog(t, e, `no request reaches it","policy":"default/orders"`)
	waitForLog(t, e, `so it forwards unlimited","target":"shop/orders"`)
	expect(t, http.StatusOK, e.ProxyAddr(t, "shop/orders"))
}

func TestAStartThatCannotWorkSaysWhyAndExits(t *testing.T) {
	t.Parallel()
	busy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(busy.Close)
	file, taken := writeFile(t, policy(1)), busy.Listener.Addr().String()
	for want, args := range map[string][]string{
		"no such file":               {"--policies", file + ".missing"},
		"spec.limits[0].limit":       {"--policies", writeFile(t, policy(-1))},
		"--grpc-addr: listen":        {"--policies", file, "--grpc-addr", taken},
		"--proxy: route for default": {"--policies", file, "--proxy", target + "=" + taken + "=" + busy.URL},
		"at least 16 bytes":          {"--policies", file, "--ticket-key-file", writeFile(t, "short\n")},
		"--check-token-file":         {"--policies", file, "--check-token-file", file + ".missing"},
		"setting up Redis":           {"--policies", file, "--redis-url", "127.0.0.1:6379"},
	} {
		cmd := testenv.EnforcerCommand(t, args...)
		process := testenv.Start(t, cmd)
		waitForExit(t, process)
		if output := process.Output(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(output, want) {
			t.Errorf("%v: %s, without %q in:\n%s", args, cmd.ProcessState, want, output)
		}
	}
}

func TestTheCheckDoorsAnswerCallersWithTheToken(t *testing.T) {
	t.Parallel()
	check := strings.Replace(policy(2), "spec:", "spec:\n  integration: Check", 1)
	e := testenv.StartEnforcer(t, "--policies", writeFile(t, check), "--check-token-file", writeFile(t, "open-sesame\n"))
	api, gateway := e.HTTPAddr+"/v1/check/"+target, e.HTTPAddr+"/v1/forward-auth/envoy/"+target+"/api//login"
	expect(t, http.StatusUnauthorized, api)
	if answer := expect(t, http.StatusOK, api, "Authorization", "Bearer open-sesame"); !strings.Contains(answer, `"allowed":true`) {
		t.Error(answer)
	}
	expect(t, http.StatusOK, gateway, "X-Headgate-Token", "open-sesame", "X-Headgate-Peer", "198.51.100.7")
}

func TestSIGTERMFailsNoRequestOfBusyClientsOrAnOpenStream(t *testing.T) {
	t.Parallel()
	finish := make(chan struct{})
	route, arrived := startApp(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/stream" {
			w.(http.Flusher).Flush()
			select {
			case <-finish:
			case <-r.Context().Done():
			}
		}
		fmt.Fprint(w, "ok")
	})
	file := writeFile(t, policy(1_000_000))
	cmd := testenv.EnforcerCommand(t, "--policies", file, route, "--drain-delay", "2s")
	old, replacement := testenv.StartEnforcerCommand(t, cmd), testenv.StartEnforcer(t, "--policies", file, route)
	stream, err := http.Get("http://" + old.ProxyAddr(t, target) + "/stream")
	must(t, err)
	defer stream.Body.Close()

	// As with a Service, only new connections reach the replacement.
	service := newService(old.ProxyAddr(t, target))
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			client := service.client()
			defer client.CloseIdleConnections()
			for ; ; time.Sleep(2 * time.Millisecond) {
				select {
				case <-old.Exited():
					return
				default:
				}
				if status, _, err := post(client, "orders"); status != http.StatusOK {
					t.Errorf("status %d, error %v", status, err)
					return
				}
			}
		})
	}
	testenv.Eventually(t, patience, func() error {
		if arrived.Load() < 200 {
			return errors.New("too little traffic")
		}
		return nil
	})
	next := replacement.ProxyAddr(t, target)
	must(t, old.Signal(syscall.SIGTERM))
	waitForLog(t, old, `"draining"`)
	service.endpoint.Store(&next)

	time.Sleep(3500 * time.Millisecond) // past the delay
	if policies := old.Report(t).Policies; len(policies) != 1 {
		t.Errorf("while draining, the report has %v", policies)
	}
	close(finish)
	if rest, err := io.ReadAll(stream.Body); string(rest) != "ok" || err != nil {
		t.Errorf("the stream ended with %q, error %v", rest, err)
	}
	waitForExit(t, old.Process)
	clients.Wait()
	if !cmd.ProcessState.Success() {
		t.Errorf("exited with %s", cmd.ProcessState)
	}
}

// service sends each new connection to its current endpoint.
type service struct{ endpoint atomic.Pointer[string] }

func newService(endpoint string) *service {
	s := &service{}
	s.endpoint.Store(&endpoint)
	return s
}

func (s *service) client() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, *s.endpoint.Load())
	}}}
}

func TestSpansGoToTheCollectorThatTheEnvironmentNames(t *testing.T) {
	t.Parallel()
	exports := make(chan string, 8)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exports <- r.URL.Path + string(body)
	}))
	t.Cleanup(collector.Close)
	route, _ := startApp(t, sayOK)
	cmd := testenv.EnforcerCommand(t, "--policies", writeFile(t, policy(1)), route)
	cmd.Env = append(os.Environ(), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_SERVICE_NAME=front-door", "OTEL_BSP_SCHEDULE_DELAY=10")
	expect(t, http.StatusOK, testenv.StartEnforcerCommand(t, cmd).ProxyAddr(t, target))
	select {
	case export := <-exports:
		if !strings.HasPrefix(export, "/v1/traces") || !strings.Contains(export, "proxy "+target) || !strings.Contains(export, "front-door") {
			t.Errorf("exported %q", export)
		}
	case <-time.After(patience):
		t.Error("no span came")
	}
}
