//go:build faults

package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/receiver"
	"github.com/headgate-dev/headgate/internal/wire"
)

// On Cluster, overall lies in another slot than most customers. It is the larger limit, so it is
// charged second, and when it denies, the customer's charge is taken back.
const billingPolicy = `
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: app}
spec:
  targetRefs: [{name: app}]
  tiers: [{name: vip, match: [{where: [{from: Query, name: user, in: [u0, u1]}]}]}]
  limits:
  - name: calls
    algorithm: FixedWindow
    limit: 200
    window: 1d
    key: [{from: Query, name: user, display: Plain}]
    match: [{path: /call}]
    tiers: [{name: vip, unlimited: true}]
    history: {retention: 7d}
    notifyAtPercent: [50, 100]
  - name: tokens
    algorithm: FixedWindow
    limit: 100000000
    window: 1d
    key: [{from: Query, name: user, display: Plain}]
    match: [{path: /tokens}]
    responseCost: {header: X-Cost}
    countStatuses: [200]
    history: {retention: 7d}
  - {name: overall, algorithm: FixedWindow, limit: 200000000, window: 1d, match: [{where: [{from: Query, name: heavy, present: true}]}], costs: [{match: [{pathPrefix: /}], value: 2000000}]}
`

const customers = 24

type figures struct{ requests, cost, denied int64 }

// seller is three proxies, and a client that counts what it was served and denied.
type seller struct {
	t     *testing.T
	args  []string
	hook  *receiver.Receiver
	pods  [replicas]*testenv.Enforcer
	addrs [replicas]atomic.Pointer[string]

	mu      sync.Mutex
	counted map[string]figures
	sent    int
}

func startSeller(t *testing.T, redis ...string) *seller {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("X-Cost", r.URL.Query().Get("cost")); r.URL.Query().Has("fail") {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	t.Cleanup(upstream.Close)
	dir, s := t.TempDir(), &seller{t: t, hook: receiver.Start(t), counted: map[string]figures{}}
	must(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(billingPolicy), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "token"), []byte("reader"), 0o600))
	s.args = append(redis, "--policies", dir, "--replicas=3", "--redis-timeout", billingTimeout().String(), "--proxy", "default/app=127.0.0.1:0="+upstream.URL,
		"--usage-read-token-file", filepath.Join(dir, "token"), "--notify-url", s.hook.URL, "--notify-secret-file", s.hook.SecretFile, "--drain-delay=300ms")
	for i := range s.pods {
		s.replace(i, nil)
	}
	return s
}

func billingTimeout() time.Duration { return min(form.redisTimeout, 300*time.Millisecond) }

// replace starts a pod, and then stops the one before it, as a rolling update does.
func (s *seller) replace(i int, signal os.Signal) {
	old := s.pods[i]
	s.pods[i] = testenv.StartEnforcer(s.t, s.args...)
	if s.addrs[i].Store(new(s.pods[i].ProxyAddr(s.t, "default/app"))); old != nil {
		old.Stop(signal)
	}
}

// load sends requests until stop is called, but no more than 60,000.
func (s *seller) load() (stop func()) {
	client := &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: lateClients}}
	var next atomic.Int64
	var stopped atomic.Bool
	var clients sync.WaitGroup
	for c := range lateClients {
		clients.Go(func() {
			for i := next.Add(1); i <= 60_000 && !stopped.Load(); i = next.Add(1) {
				if err := s.send(client, *s.addrs[c%replicas].Load(), i); err != nil {
					s.t.Error(err)
					return
				}
				time.Sleep(2 * time.Millisecond)
			}
		})
	}
	return func() {
		stopped.Store(true)
		clients.Wait()
		client.CloseIdleConnections()
	}
}

func (s *seller) send(client *http.Client, addr string, i int64) error {
	user, limit, path, cost := fmt.Sprint("u", i%customers), "calls", "/call?", int64(1)
	if i/customers%3 == 0 {
		limit, path, cost = "tokens", "/tokens?", i%7
	}
	path += "user=" + user + "&cost=" + strconv.FormatInt(cost, 10)
	if limit == "tokens" && i%5 == 0 {
		path += "&fail"
	}
	if i%11 == 0 {
		path += "&heavy=1"
	}
	response, err := client.Get("http://" + addr + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var denial struct{ LimitName string }
	body, _ := io.ReadAll(response.Body)
	_ = json.Unmarshal(body, &denial) // only a denial has a body
	s.mu.Lock()
	defer s.mu.Unlock()
	counted := s.counted[limit+" "+user]
	switch {
	case response.StatusCode == http.StatusOK:
		counted.requests, counted.cost = counted.requests+min(cost, 1), counted.cost+cost
	case denial.LimitName == limit && response.StatusCode == http.StatusTooManyRequests:
		counted.denied++
	case denial.LimitName == "overall" && limit == "calls":
		s.counted["unsure "+user] = figures{denied: s.counted["unsure "+user].denied + 1}
	}
	s.counted[limit+" "+user], s.sent = counted, s.sent+1
	return nil
}

// history reads every page through the usage API.
func (s *seller) history() (map[string]figures, error) {
	day := func(later int) string { return time.Now().UTC().AddDate(0, 0, later).Format(time.DateOnly) }
	found := map[string]figures{}
	for next := ""; ; {
		request, _ := http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s%sdefault/app?from=%s&to=%s&next=%s", s.pods[0].HTTPAddr, wire.HistoryPrefix, day(-1), day(1), next), nil)
		request.Header.Set("Authorization", "Bearer reader")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		var page wire.HistoryPage
		if err := errors.Join(json.NewDecoder(response.Body).Decode(&page), response.Body.Close()); err != nil || response.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("reading history: %s (%w)", response.Status, err)
		}
		for _, row := range page.Rows {
			sum := found[row.Limit+" "+row.Key]
			found[row.Limit+" "+row.Key] = figures{sum.requests + row.Requests, sum.cost + row.Cost, sum.denied + row.Denied}
		}
		if next = page.Next; next == "" {
			return found, nil
		}
	}
}

// wantHistory allows history to be off by a number of requests in all. It returns by how many it is.
func (s *seller) wantHistory(allowed int64) (off int64) {
	s.t.Helper()
	matches := func() error {
		found, err := s.history()
		var wrong []string
		off = 0
		for _, limit := range []string{"calls", "tokens"} {
			for i := range customers {
				name := fmt.Sprint(limit, " u", i)
				got, want := found[name], s.counted[name]
				if limit == "calls" { // a denial names only one of the limits that denied
					want.denied = min(max(got.denied, want.denied), want.denied+s.counted[fmt.Sprint("unsure u", i)].denied)
				}
				if got != want {
					off += max(got.requests-want.requests, want.requests-got.requests, 1) + max(got.denied-want.denied, want.denied-got.denied, 1) - 1
					wrong = append(wrong, fmt.Sprintf("%s has %v, and the client counted %v", name, got, want))
				}
			}
		}
		if err == nil && off > allowed {
			err = fmt.Errorf("history is off by %d requests: %q", off, wrong)
		}
		return err
	}
	testenv.Eventually(s.t, 20*time.Second, matches)
	time.Sleep(time.Second) // for anything that would come twice
	testenv.Eventually(s.t, 5*time.Second, matches)
	return off
}

// wantEvents expects each threshold of the customers that have reached it, under one ID.
func (s *seller) wantEvents() int {
	s.t.Helper()
	var names []string
	for i := 2; i < customers; i++ {
		if s.counted[fmt.Sprint("calls u", i)].denied == 0 {
			s.t.Fatalf("u%d has not spent its quota, so the load was too short", i)
		}
		names = append(names, fmt.Sprint("u", i, " 50"), fmt.Sprint("u", i, " 100"))
	}
	if s.hook.Await(s.t, names...); s.hook.Offered() != len(names) {
		s.t.Errorf("%d IDs were offered for %d events", s.hook.Offered(), len(names))
	}
	return len(names)
}

func (s *seller) awaitSpentQuotas() {
	testenv.Eventually(s.t, 2*patience, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		for i := 2; i < customers; i++ {
			if s.counted[fmt.Sprint("calls u", i)].denied < 40 {
				return fmt.Errorf("u%d has quota left after %d requests", i, s.sent)
			}
		}
		return nil
	})
}

func TestHistoryAndEventsOutlastLateRepliesARolloutAndAResharding(t *testing.T) {
	// The nodes name forwarders as their addresses, so that every reply can be made late.
	cluster, redis := testenv.StartRedisCluster(t, 3, "--cluster-node-timeout", "5000"), []string{"--redis-topology=Cluster"}
	forwarders := cluster.BehindForwarders(t)
	for _, forwarder := range forwarders {
		redis = append(redis, "--redis-addr", forwarder.Addr)
	}
	s := startSeller(t, redis...)
	s.hook.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	stop := s.load()
	for _, forwarder := range forwarders {
		forwarder.DelayOneIn(400, billingTimeout()*3/2)
	}
	time.Sleep(300 * time.Millisecond)

	owners := map[int]int{}
	for owner, node := range cluster.Primaries {
		for _, key := range node.Client.Keys(t.Context(), "*").Val() {
			owners[int(node.Client.ClusterKeySlot(t.Context(), key).Val())] = owner
		}
	}
	late := 0
	for n, slot := range slices.Sorted(maps.Keys(owners)) {
		move := cluster.BeginMove(t, slot, cluster.Primaries[owners[slot]], cluster.Primaries[(owners[slot]+1)%3])
		for began := time.Now(); time.Since(began) < 300*time.Millisecond; time.Sleep(30 * time.Millisecond) {
			move.MoveKeys(t, 1)
		}
		if move.Finish(t); n%3 == 0 {
			late += seriesOf(t, s.pods[n/3%replicas], `headgate_store_errors_total{reason="timeout"}`)
			s.replace(n/3%replicas, syscall.SIGTERM)
		}
	}
	s.awaitSpentQuotas()
	stop()
	for _, forwarder := range forwarders {
		forwarder.DelayOneIn(1, 0)
	}
	s.wantHistory(0)

	// None of the pods that raised an event is left to deliver it.
	for i, pod := range s.pods {
		late += seriesOf(t, pod, `headgate_store_errors_total{reason="timeout"}`)
		s.replace(i, os.Kill)
	}
	s.hook.Answer(nil)
	events := s.wantEvents()
	if late == 0 || len(owners) < 9 {
		t.Errorf("%d replies were late, and %d slots moved", late, len(owners))
	}
	results.note(t, "History: %d requests met %d late replies, a rollout of three replicas and %d moves of a slot, and history equalled the client's count. "+
		"All %d events came under one ID each, once their receiver was back and every pod had been killed.", s.sent, late, len(owners), events)
}

func TestHistoryIsOffByNoMoreThanTheChecksWhoseRepliesWereLost(t *testing.T) {
	group := testenv.StartRedisSentinel(t, "")
	s := startSeller(t, "--redis-topology=Sentinel", "--redis-master-name", group.MasterName, "--redis-addr", group.Sentinel.Addr)
	stop := s.load()
	const cuts = 10
	for range cuts {
		time.Sleep(200 * time.Millisecond)
		group.Primary.Do(t, "client", "kill", "type", "normal")
	}
	s.awaitSpentQuotas()
	stop()
	// A cut can lose the replies of at most the requests that are in flight.
	off := s.wantHistory(cuts * lateClients)
	s.wantEvents()
	results.note(t, "History: with every connection to a Sentinel's primary cut %d times under %d clients, it was off by %d of %d requests.", cuts, lateClients, off, s.sent)
}
