// Package scenarios runs each sample in config/samples/scenarios, unchanged, through two enforcer
// processes that share a Redis.
package scenarios

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// patience bounds waits where time is not the subject.
const patience = 30 * time.Second

// denialMemory outlasts the time for which an enforcer repeats a denial without asking Redis.
const denialMemory = 200 * time.Millisecond

// deployment is two enforcers, which requests reach in turn.
type deployment struct {
	t         *testing.T
	dir       string
	redis     *testenv.Redis
	enforcers []*testenv.Enforcer
	// addrs has each enforcer's address for a target.
	addrs  map[string][]string
	turn   atomic.Int64
	client *http.Client
}

// setup is what a scenario runs.
type setup struct {
	samples   []string
	targets   []string
	upstream  string
	env, args []string
	// replicas is 2 unless it is set.
	replicas int
}

func deploy(t *testing.T, s setup) *deployment {
	d := &deployment{t: t, dir: t.TempDir(), redis: testenv.StartRedis(t), addrs: map[string][]string{}}
	d.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	t.Cleanup(d.client.CloseIdleConnections)
	for _, name := range s.samples {
		d.write(filepath.Base(name), sample(t, name))
	}
	// On a starved machine, the default timeout would hand decisions to onStoreError.
	args := []string{"--policies", d.dir, "--redis-url", d.redis.URL(), "--redis-timeout", "10s", "--replicas", strconv.Itoa(cmp.Or(s.replicas, 2))}
	args = append(args, s.args...)
	for _, target := range s.targets {
		args = append(args, "--proxy", "default/"+target+"=127.0.0.1:0="+s.upstream)
	}
	for range cmp.Or(s.replicas, 2) {
		cmd := testenv.EnforcerCommand(t, args...)
		cmd.Env = append(os.Environ(), s.env...)
		enforcer := testenv.StartEnforcerCommand(t, cmd)
		d.enforcers = append(d.enforcers, enforcer)
		for _, target := range s.targets {
			d.addrs[target] = append(d.addrs[target], enforcer.ProxyAddr(t, "default/"+target))
		}
	}
	return d
}

// sample reads one of the samples, or else a file in testdata.
func sample(t *testing.T, name string) string {
	if !strings.HasPrefix(name, "testdata/") {
		name = testenv.Path(t, "config", "samples", "scenarios", name)
	}
	content, err := os.ReadFile(name)
	must(t, err)
	return string(content)
}

// write replaces one of the files that the enforcers watch.
func (d *deployment) write(name, content string) {
	staged := filepath.Join(d.t.TempDir(), name)
	must(d.t, os.WriteFile(staged, []byte(content), 0o600))
	must(d.t, os.Rename(staged, filepath.Join(d.dir, name)))
}

// edit writes a file, and returns how long it took until both enforcers ran the result.
func (d *deployment) edit(name, content string) time.Duration {
	d.t.Helper()
	before, began := d.enforcers[0].Report(d.t).Policies[0].Hash, time.Now()
	d.write(name, content)
	for _, enforcer := range d.enforcers {
		testenv.Eventually(d.t, patience, func() error {
			if report := enforcer.Report(d.t); report.Policies[0].Hash == before {
				return fmt.Errorf("the edit is not in force; faults: %v", report.Faults)
			}
			return nil
		})
	}
	return time.Since(began)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func sayOK(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// call describes a request. Without an addr it goes to the next enforcer.
type call struct {
	target, addr, method, path, body string
	header                           http.Header
}

// answer is a response. Its body is open only if it came from open.
type answer struct {
	*http.Response
	text string
}

func (a answer) number(header string) int {
	value, _ := strconv.Atoi(a.Header.Get(header))
	return value
}

func (a answer) limitName() string {
	var denial struct{ LimitName string }
	_ = json.Unmarshal([]byte(a.text), &denial)
	return denial.LimitName
}

func (d *deployment) open(ctx context.Context, c call) (answer, error) {
	if c.addr == "" {
		c.addr = d.addrs[c.target][d.turn.Add(1)%int64(len(d.enforcers))]
	}
	request, err := http.NewRequestWithContext(ctx, c.method, "http://"+c.addr+c.path, strings.NewReader(c.body))
	if err != nil {
		return answer{}, err
	}
	if c.header != nil {
		request.Header = c.header
	}
	response, err := d.client.Do(request) //nolint:bodyclose // the caller does, or ends ctx
	return answer{Response: response}, err
}

func (d *deployment) send(c call) (answer, error) {
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	a, err := d.open(ctx, c)
	if err != nil {
		return a, err
	}
	defer a.Body.Close()
	body, err := io.ReadAll(a.Body)
	a.text = string(body)
	return a, err
}

func (d *deployment) expect(status int, c call) answer {
	d.t.Helper()
	a, err := d.send(c)
	must(d.t, err)
	if a.StatusCode != status {
		d.t.Fatalf("%+v: %s %s, want %d", c, a.Status, a.text, status)
	}
	return a
}

// flood sends requests over 16 connections, and counts the answers by status.
func (d *deployment) flood(requests int, nth func(int) call) map[int]int {
	var (
		senders  sync.WaitGroup
		mu       sync.Mutex
		statuses = map[int]int{}
	)
	for first := range 16 {
		senders.Go(func() {
			for i := first; i < requests; i += 16 {
				a, err := d.send(nth(i))
				if err != nil {
					d.t.Error(err)
					return
				}
				mu.Lock()
				statuses[a.StatusCode]++
				mu.Unlock()
			}
		})
	}
	senders.Wait()
	return statuses
}

// usage merges the enforcers' accounts of a limit, as the manager does for status.
func (d *deployment) usage(limit string) (wire.LimitUsage, wire.Counts) {
	var (
		pods   []wire.LimitUsage
		totals wire.Counts
	)
	for _, enforcer := range d.enforcers {
		usage := enforcer.Report(d.t).Policies[0].Usage
		for _, pod := range usage.Limits {
			if pod.Name == limit {
				pods = append(pods, pod)
			}
		}
		if usage.Totals != nil { // in file mode, each process has its own
			counts := usage.Totals.Limits[limit]
			totals.Allowed += counts.Allowed
			totals.Denied += counts.Denied
			totals.ShadowDenied += counts.ShadowDenied
		}
	}
	return wire.MergeUsage(5, pods...), totals
}

// awayFromMidnight waits out the end of a day in a zone if it is near, and returns the time there.
func awayFromMidnight(t *testing.T, zone string) time.Time {
	location, err := time.LoadLocation(zone)
	must(t, err)
	for time.Now().In(location).Day() != time.Now().Add(patience).In(location).Day() {
		time.Sleep(time.Second)
	}
	return time.Now().In(location)
}

// expectRetryAt checks that a denial's Retry-After leads to an instant.
func expectRetryAt(t *testing.T, denial answer, want time.Time) {
	t.Helper()
	if got := time.Now().Add(time.Duration(denial.number("Retry-After")) * time.Second); got.Before(want) || got.After(want.Add(patience)) {
		t.Errorf("Retry-After leads to %s, want %s", got, want)
	}
}
