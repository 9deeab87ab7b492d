package scenarios

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/redisstore"
	"github.com/headgate-dev/headgate/internal/testenv"
)

const manyCustomers = 100_000

// business is the plans sample with 100,000 customers on the tier pro.
type business struct {
	b        *testing.B
	redis    *testenv.Redis
	enforcer *testenv.Enforcer
}

func newBusiness(b *testing.B, edit func(policy string) string) *business {
	dir := b.TempDir()
	policy, err := os.ReadFile(testenv.Path(b, "config", "samples", "scenarios", "saas-plans.yaml"))
	files := map[string]string{"plans": edit(string(policy))}
	for first := 0; first < manyCustomers; first += 5000 {
		var file strings.Builder
		fmt.Fprintf(&file, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: customers-%d, labels: {customers: plans}}\ndata:\n", first)
		for i := first; i < first+5000; i++ {
			file.WriteString(customer(fmt.Sprint("customer-", i), "pro", fmt.Sprint("key-", i)))
		}
		files[fmt.Sprint(first)] = file.String()
	}
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(content), 0o600)
		}
	}
	if err != nil {
		b.Fatal(err)
	}
	upstream := httptest.NewServer(http.HandlerFunc(sayOK))
	b.Cleanup(upstream.Close)
	redis := testenv.StartRedis(b)
	return &business{b, redis, testenv.StartEnforcer(b, "--policies", dir, "--redis-url", redis.URL(), "--redis-timeout=10s", "--proxy", "default/orders=127.0.0.1:0="+upstream.URL)}
}

func figure(text, name string) float64 {
	found := regexp.MustCompile(name + `\s*([0-9.]+)`).FindStringSubmatch(text)
	if found == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(found[1], 64)
	return value
}

func (s *business) info(name string) float64 {
	return figure(s.redis.Client.Info(s.b.Context()).Val(), name+":")
}

func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return figure(string(status), "VmHWM:") / 1024
}

// round sends one request of each customer on 128 connections, and returns Redis's CPU for each in µs.
func (s *business) round(client *http.Client) float64 {
	url, before := "http://"+s.enforcer.ProxyAddr(s.b, "default/orders"), s.info("used_cpu_sys")+s.info("used_cpu_user")
	var next atomic.Int64
	var senders sync.WaitGroup
	for range 128 {
		senders.Go(func() {
			for i := next.Add(1); i <= manyCustomers; i = next.Add(1) {
				request, _ := http.NewRequest(http.MethodGet, url, nil)
				request.Header.Set("X-Api-Key", fmt.Sprint("key-", i*7919%manyCustomers))
				response, err := client.Do(request)
				if err != nil || response.StatusCode != http.StatusOK {
					s.b.Errorf("a request got %v, %v", response, err)
					return
				}
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
			}
		})
	}
	senders.Wait()
	return (s.info("used_cpu_sys") + s.info("used_cpu_user") - before) * 1e6 / manyCustomers
}

// BenchmarkHistoryLoad lets enforcers with and without history take turns, each on its own Redis.
func BenchmarkHistoryLoad(b *testing.B) {
	for name, dropped := range map[string]string{"both limits": `$^`, "the quota alone": `(?s)  - name: per-minute.*?limit: 10000}\n`} {
		b.Run(name, func(b *testing.B) {
			limits := func(policy string) string {
				return strings.Replace(regexp.MustCompile(dropped).ReplaceAllString(policy, ""), "window: 1m", "window: 1h", 1)
			}
			with := newBusiness(b, limits)
			without := newBusiness(b, func(policy string) string {
				return strings.Replace(limits(policy), "    history: {retention: 100d}\n", "", 1)
			})
			client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}
			defer client.CloseIdleConnections()
			with.round(client)
			without.round(client)
			var plain, recorded float64
			for b.Loop() {
				plain, recorded = plain+without.round(client), recorded+with.round(client)
			}
			b.ReportMetric(plain/float64(b.N), "redis-µs/without")
			b.ReportMetric(recorded/float64(b.N), "redis-µs/with")
			b.ReportMetric(recorded/plain, "ratio")
			b.ReportMetric(peakMiB(with.enforcer.Pid), "enforcer-MiB")
		})
	}
}

// fill records a day of each customer, as the backlog would.
func (s *business) fill(day time.Time) {
	shared, err := redisstore.New(redisstore.Options{URL: s.redis.URL(), Timeout: time.Minute})
	if err != nil {
		s.b.Fatal(err)
	}
	defer shared.Close()
	rule := &store.Rule{Policy: "default/plans", Name: "monthly"}
	rule.History = store.NewHistory(rule, 100*24*time.Hour)
	sequence, entries := store.Sequence{Writer: [16]byte([]byte(rand.Text()))}, []store.Entry{}
	for i := range manyCustomers {
		charge := store.Charge{Counter: store.Counter{Spread: uint16(i)}, Rule: rule, Key: fmt.Sprint("customer-", i)}
		usage := &store.Usage{Requests: 1000 + int64(i), Cost: 1000 + int64(i)}
		if entries = append(entries, store.Entry{Settlement: store.Settlement{Charge: charge, At: day.UnixMicro()}, Record: usage}); len(entries) == 250 {
			if sequence.Number++; shared.Commit(s.b.Context(), sequence, entries) != nil {
				s.b.Fatal("the history was not stored")
			}
			entries = entries[:0]
		}
	}
}

type lineCounter int

func (c *lineCounter) Write(data []byte) (int, error) {
	*c += lineCounter(bytes.Count(data, []byte("\n")))
	return len(data), nil
}

// BenchmarkHistoryExport writes a month of 100,000 customers as CSV, first with one day in it and then with 30.
func BenchmarkHistoryExport(b *testing.B) {
	s, now := newBusiness(b, func(policy string) string { return policy }), time.Now().UTC()
	first := time.Date(now.Year()+1, time.January, 1, 12, 0, 0, 0, time.UTC)
	export := func(days int) (seconds, mib float64) {
		var lines lineCounter
		cmd := exec.Command(testenv.Binary(b, "kubectl-headgate"), "history", "plans", "--month", first.Format("2006-01"), "-o", "csv", "--admin-addr", s.enforcer.AdminAddr)
		cmd.Stdout, cmd.Stderr = &lines, os.Stderr
		began, done := time.Now(), make(chan error)
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		go func() { done <- cmd.Wait() }()
		for {
			select {
			case err := <-done:
				if err != nil || int(lines) != 1+days*manyCustomers {
					b.Fatalf("%d lines: %v", lines, err)
				}
				return time.Since(began).Seconds(), mib
			case <-time.After(50 * time.Millisecond):
				mib = max(mib, peakMiB(cmd.Process.Pid))
			}
		}
	}
	empty := s.info("used_memory")
	s.fill(first)
	oneDay := s.info("used_memory")
	_, small := export(1)
	for day := 1; day < 30; day++ {
		s.fill(first.AddDate(0, 0, day))
	}
	further := (s.info("used_memory") - oneDay) / 29
	s.redis.Do(b, "config", "resetstat")
	var seconds, large float64
	for b.Loop() {
		seconds, large = export(30)
	}
	latency := s.redis.Client.Info(b.Context(), "latencystats").Val()
	b.ReportMetric(seconds, "s/export")
	b.ReportMetric(small, "plugin-MiB/day")
	b.ReportMetric(large, "plugin-MiB/month")
	b.ReportMetric(peakMiB(s.enforcer.Pid), "enforcer-MiB")
	b.ReportMetric(figure(latency, `evalsha:.*p99\.9=`), "script-µs/p99.9")
	b.ReportMetric((oneDay-empty)/manyCustomers, "redis-B/first-day")
	b.ReportMetric(further/manyCustomers, "redis-B/further-day")
}
