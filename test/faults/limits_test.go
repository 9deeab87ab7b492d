//go:build faults

package faults

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// alone is one enforcer in file mode, with a policy for the target default/app.
type alone struct {
	*testenv.Enforcer
	client *http.Client
}

func startAlone(t *testing.T, limits string, args ...string) *alone {
	t.Helper()
	file := filepath.Join(t.TempDir(), "policy.yaml")
	must(t, os.WriteFile(file, []byte(`
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: app}
spec: {integration: Check, targetRefs: [{name: app}], limits: [`+limits+`]}`), 0o600))
	a := &alone{
		Enforcer: testenv.StartEnforcer(t, append(args, "--policies", file, "--pprof")...),
		client:   &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}},
	}
	t.Cleanup(a.client.CloseIdleConnections)
	return a
}

// post returns the status and the body as one text, or else the error.
func (a *alone) post(t *testing.T, path, body string, header http.Header) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+a.HTTPAddr+path, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	request.Header = header
	response, err := a.client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func (a *alone) check(t *testing.T, body string) string {
	return a.post(t, "/v1/check/default/app", body, http.Header{})
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %.300q, want %q in it", got, want)
	}
}

func TestARequestFitsItsStatedLimitsAndIsRefusedPastThem(t *testing.T) {
	a := startAlone(t, "{name: all, algorithm: FixedWindow, limit: 100, window: 1d}")
	withHeader := func(size int) string {
		return a.post(t, "/v1/check/default/app", "{}", http.Header{"X-Pad": {strings.Repeat("a", size)}})
	}
	withBody := func(size int) string {
		return a.check(t, `{"path":"/`+strings.Repeat("a", size-len(`{"path":"/"}`))+`"}`)
	}
	withAttributes := func(count int) string {
		var members []string
		for i := range count {
			members = append(members, fmt.Sprintf(`"a%d":"x"`, i))
		}
		return a.check(t, `{"attributes":{`+strings.Join(members, ",")+`}}`)
	}
	wantText(t, withHeader(127<<10), `"remaining":99`)
	wantText(t, withHeader(140<<10), "431 ")
	wantText(t, withBody(1<<20), `"remaining":98`)
	wantText(t, withBody(1<<20+1), "413 ")
	wantText(t, withAttributes(64), `"remaining":97`)
	wantText(t, withAttributes(65), `400 {"error":"attributes`)
	wantText(t, a.check(t, "{}"), `"remaining":96`)
}

func TestRequestsPastTheWaitingLimitAreRefusedAtOnce(t *testing.T) {
	const maxWaiting = 2000 / 2 // one policy's share
	// Each key's second request waits for four minutes.
	a := startAlone(t, "{name: slow, algorithm: LeakyBucket, limit: 1, window: 4m, maxDelay: 5m, key: [{from: Header, name: X-Key}]}")
	ask := func(key int) string {
		return a.post(t, "/v1/forward-auth/envoy/default/app", "", http.Header{"X-Key": {fmt.Sprint(key)}, "X-Headgate-Peer": {"192.0.2.1"}})
	}
	var answered atomic.Int64
	for key := range maxWaiting {
		if got := ask(key); !strings.HasPrefix(got, "200 ") {
			t.Fatalf("a first request got %s", got)
		}
		go func() {
			ask(key)
			answered.Add(1)
		}()
	}
	testenv.Eventually(t, patience, func() error {
		if want := fmt.Sprintf("\nheadgate_waiting_requests %d\n", maxWaiting); !strings.Contains(get(t, a.MetricsAddr+"/metrics"), want) {
			return fmt.Errorf("the metrics lack %q, and %d requests did not wait", want, answered.Load())
		}
		return nil
	})
	wantText(t, ask(-1), "200 ")
	wantText(t, ask(-1), "too many requests are waiting their turn")
}

// The flood fills Redis, and goes on into the counters that the enforcer keeps for Local.
func TestAFloodOfKeysFillsRedisAndDoesNotGrowTheEnforcer(t *testing.T) {
	// A round is as many counters as the enforcer keeps.
	const limits, round = 32, 100_000 / 32
	var entries []string
	for i := range limits {
		entries = append(entries, fmt.Sprintf("{name: l%d, algorithm: FixedWindow, limit: 5, window: 1d, key: [{from: Attribute, name: user}]}", i))
	}
	server := startRedis(t, "--maxmemory", "4mb", "--maxmemory-policy", "noeviction")
	a := startAlone(t, strings.Join(entries, ","), "--redis-url", server.URL(), "--redis-timeout", "10s")
	padding := strings.Repeat("k", 2000)
	var last atomic.Int64
	flood := func(rounds int64) (bytes, metricLines int) {
		var senders sync.WaitGroup
		until := last.Load() + rounds*round
		for range 8 {
			senders.Go(func() {
				for user := last.Add(1); user < until && !t.Failed(); user = last.Add(1) {
					wantText(t, a.check(t, fmt.Sprintf(`{"attributes":{"user":"%d%s"}}`, user, padding)), `"allowed":true`)
				}
			})
		}
		senders.Wait()
		return memoryInUse(t, a.Enforcer), strings.Count(get(t, a.MetricsAddr+"/metrics"), "\n")
	}
	early, earlyLines := flood(2)
	late, lateLines := flood(2)
	results.note(t, "Flood of keys: live heap and stacks took %d MiB after 200,000 new counters, and %d MiB after 400,000.", early>>20, late>>20)
	if late > early+early/5 || lateLines != earlyLines {
		t.Errorf("memory went from %d to %d bytes, and the metrics from %d to %d lines", early, late, earlyLines, lateLines)
	}
	testenv.Eventually(t, 5*time.Second, func() error {
		if store := a.Report(t).Store; store.State != wire.StoreFull {
			return fmt.Errorf("the store is reported as %+v", store)
		}
		return nil
	})
	wantExpiries(t, server)
}
