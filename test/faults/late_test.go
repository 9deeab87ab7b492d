//go:build faults

package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const lateRequests, lateClients, responseCost = 1200, 8, 100

// lateSite is two proxies whose Redis gives one reply in 100 half a timeout too late.
type lateSite struct {
	t    *testing.T
	pods [2]*testenv.Enforcer
}

func startLateSite(t *testing.T, limit string) *lateSite {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(2 * time.Millisecond)
		w.Header().Set("X-Cost", strconv.Itoa(responseCost))
		fmt.Fprint(w, "ok")
	}))
	t.Cleanup(upstream.Close)
	file := filepath.Join(t.TempDir(), "policy.yaml")
	must(t, os.WriteFile(file, []byte(`
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: app}
spec: {targetRefs: [{name: app}], limits: [`+limit+`]}`), 0o600))
	s, forwarder := &lateSite{t: t}, testenv.StartForwarder(t, startRedis(t).Addr)
	timeout := min(form.redisTimeout, 200*time.Millisecond)
	for i := range s.pods {
		s.pods[i] = testenv.StartEnforcer(t, "--policies", file, "--replicas=2", "--redis-addr", forwarder.Addr,
			"--redis-timeout", timeout.String(), "--proxy", "default/app=127.0.0.1:0="+upstream.URL)
		testenv.Eventually(t, patience, func() error {
			if health := s.pods[i].Report(t).Store; health.State != wire.StoreOK {
				return fmt.Errorf("the store is %+v", health)
			}
			return nil
		})
	}
	forwarder.DelayOneIn(100, timeout*3/2)
	return s
}

// run sends the requests of 30 users in turn, and returns how many were admitted.
func (s *lateSite) run() int {
	addrs := []string{s.pods[0].ProxyAddr(s.t, "default/app"), s.pods[1].ProxyAddr(s.t, "default/app")}
	client := &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: lateClients}}
	defer client.CloseIdleConnections()
	var sent, admitted atomic.Int64
	var clients sync.WaitGroup
	for c := range lateClients {
		clients.Go(func() {
			for i := sent.Add(1); i <= lateRequests; i = sent.Add(1) {
				response, err := client.Get(fmt.Sprintf("http://%s/?user=%d", addrs[c%2], i%30))
				if err != nil {
					s.t.Error(err)
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				if _ = response.Body.Close(); response.StatusCode == http.StatusOK {
					admitted.Add(1)
				}
			}
		})
	}
	clients.Wait()
	return int(admitted.Load())
}

// total adds up a metric over both replicas.
func (s *lateSite) total(series string) (sum int) {
	for _, pod := range s.pods {
		sum += seriesOf(s.t, pod, series)
	}
	return sum
}

func seriesOf(t *testing.T, pod *testenv.Enforcer, series string) int {
	found := regexp.MustCompile(regexp.QuoteMeta(series) + ` (\d+)`).FindStringSubmatch(get(t, pod.MetricsAddr+"/metrics"))
	count, err := strconv.Atoi(found[1])
	must(t, err)
	return count
}

func (s *lateSite) note(format string, args ...any) {
	s.t.Helper()
	late := s.total(`headgate_store_errors_total{reason="timeout"}`)
	results.note(s.t, "Late replies, "+format+" %d replies were late, and %d checks fell back.",
		append(args, late, s.total(`headgate_fallback_decisions_total{action="Local",policy="default/app"}`))...)
	if late == 0 {
		s.t.Error("no reply was late")
	}
}

func (s *lateSite) used() (int64, error) {
	response, err := http.Post("http://"+s.pods[0].AdminAddr+wire.InspectPath, "application/json", bytes.NewReader([]byte(`{"policy":"default/app"}`)))
	must(s.t, err)
	defer response.Body.Close()
	var answer wire.KeyResponse
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || len(answer.Limits) != 1 {
		return 0, fmt.Errorf("inspecting the counter: %s", response.Status)
	}
	return answer.Limits[0].Limit - answer.Limits[0].Remaining, nil
}

func TestLateRepliesLoseNoTokens(t *testing.T) {
	s := startLateSite(t, "{name: tokens, algorithm: FixedWindow, limit: 1000000, window: 10m, responseCost: {header: X-Cost}}")
	spent := int64(s.run() * responseCost)
	wantCharged := func() error {
		if used, err := s.used(); err != nil || used != spent || spent != lateRequests*responseCost {
			return fmt.Errorf("%d tokens were spent, and %d charged (%w)", spent, used, err)
		}
		return nil
	}
	testenv.Eventually(t, 10*time.Second, wantCharged)
	time.Sleep(time.Second) // for anything that would come twice
	testenv.Eventually(t, 10*time.Second, wantCharged)
	s.note("`responseCost`: all %d tokens were charged, once.", spent)
}

func TestLateRepliesLeakNoSlots(t *testing.T) {
	s := startLateSite(t, "{name: slots, algorithm: Concurrency, limit: 12}")
	denied := lateRequests - s.run()
	s.note("`Concurrency` of 12 with at most %d in flight: %d of %d requests were denied.", lateClients, denied, lateRequests)
	if denied > lateRequests*2/100 {
		t.Error("that is over 2%")
	}
	testenv.Eventually(t, 5*time.Second, func() error {
		if used, err := s.used(); err != nil || used != 0 {
			return fmt.Errorf("%d slots are still taken (%w)", used, err)
		}
		return nil
	})
}

func TestLateRepliesAdmitLittleMore(t *testing.T) {
	// The ban keeps the replicas from answering denials from memory, so each request asks Redis.
	s := startLateSite(t, "{name: user, algorithm: FixedWindow, limit: 10, window: 10m, key: [{from: Query, name: user}], ban: {afterDenials: 1000, within: 1m, duration: 1m}}")
	admitted := s.run()
	s.note("limits that should admit 300: %d were admitted.", admitted)
	if admitted < 291 || admitted > 309 {
		t.Error("that is not within 3%")
	}
}
