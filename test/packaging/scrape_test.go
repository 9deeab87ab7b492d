//go:build packaging

package packaging

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
	"github.com/headgate-dev/headgate/internal/testenv/receiver"
	"github.com/headgate-dev/headgate/internal/wire"
)

const features = "test/packaging/testdata/features.yaml"

// scrape is what Prometheus would store of the programs at one moment.
type scrape struct {
	samples model.Vector
	// isGauge has the name of each metric family.
	isGauge map[string]bool
}

// scrapeFeaturesInUse runs the three programs, uses each feature, and breaks Redis, the receiver of
// notifications and the sidecar's way to the enforcer. The target labels are those of the PodMonitors.
func scrapeFeaturesInUse(t *testing.T) *scrape {
	t.Helper()
	s := &scrape{isGauge: map[string]bool{}}
	enforcer, sidecar := runTraffic(t)
	s.add(t, enforcer, model.LabelSet{"namespace": "default", "pod": "enforcer", "enforcer": "default"})
	s.add(t, sidecar, model.LabelSet{"namespace": "default", "pod": "orders"})
	s.add(t, runManager(t), model.LabelSet{"namespace": "headgate-system", "pod": "manager"})
	return s
}

func (s *scrape) add(t *testing.T, page string, target model.LabelSet) {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	for name, family := range families {
		if !strings.HasPrefix(name, "headgate_") {
			continue
		}
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			t.Fatal(err)
		}
		for _, sample := range samples {
			labels := model.LabelSet(sample.Metric)
			if sample.Metric = model.Metric(target.Merge(labels)); len(sample.Metric) < len(target)+len(labels) {
				t.Errorf("Prometheus would rename a label of %s, which is also a target label", labels)
			}
		}
		s.samples, s.isGauge[name] = append(s.samples, samples...), family.GetType().String() == "GAUGE"
	}
}

// runTraffic returns the metrics pages of an enforcer and a sidecar.
func runTraffic(t *testing.T) (enforcerPage, sidecarPage string) {
	t.Helper()
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"usage": {"prompt_tokens": 10, "completion_tokens": 20}}`)
	}))
	t.Cleanup(app.Close)
	redis, hook := testenv.StartRedis(t), receiver.Start(t)
	hook.Answer(http.NotFound)
	enforcer := testenv.StartEnforcer(t, "--policies", testenv.Path(t, features), "--redis-url", redis.URL(), "--redis-timeout", "2s",
		"--notify-url", hook.URL, "--notify-secret-file", hook.SecretFile, "--sidecar-addr", "127.0.0.1:0", "--memory-limit", "256Mi",
		"--proxy", "default/plans=127.0.0.1:0="+app.URL, "--proxy", "default/closed=127.0.0.1:0=http://"+testenv.FreeAddr(t))
	sidecar := testenv.StartSidecar(t, wire.Sidecar{Ports: []wire.SidecarRoute{
		{Name: "http", Target: "default/in-place", Enforcer: enforcer.SidecarAddr, Forward: testenv.Port(app.Listener.Addr().String())},
		{Name: "cut-off", Target: "default/in-place", Enforcer: testenv.FreeAddr(t), Forward: testenv.Port(testenv.FreeAddr(t))},
	}})
	forwardAuth := func() {
		call(http.MethodGet, "http://"+enforcer.HTTPAddr+"/v1/forward-auth/envoy/default/orders/", "")
	}

	awaitMetrics(t, enforcer.MetricsAddr, func() {}, "headgate_store_up 1")
	call(http.MethodPost, "http://"+enforcer.AdminAddr+wire.BlockPath, `{"networks": ["203.0.113.0/24"], "forMs": 3600000}`)
	call(http.MethodGet, "http://"+enforcer.ProxyAddr(t, "default/closed"), "")
	forwardAuth()
	for range 3 {
		call(http.MethodPost, "http://"+enforcer.ProxyAddr(t, "default/plans")+"/v1/chat/completions", `{"model": "large", "messages": []}`)
	}
	sidecarPage = awaitMetrics(t, sidecar.ProbeAddr, func() {
		for _, addr := range sidecar.Addrs {
			call(http.MethodGet, "http://"+addr, "")
		}
	}, `headgate_sidecar_requests_total{port="http",result="decided"} [1-9]`, `headgate_sidecar_enforcer_up{port="cut-off"} 0`)
	awaitMetrics(t, enforcer.MetricsAddr, func() {}, "headgate_blocks 1", `headgate_notifications_total{result="failed"} [1-9]`,
		`headgate_model_calls_total{policy="default/plans",usage="read"} 2`, `headgate_decisions_total{policy="default/plans",result="denied"} 1`)

	redis.Stop(syscall.SIGKILL)
	return awaitMetrics(t, enforcer.MetricsAddr, func() {
		forwardAuth()
		call(http.MethodPost, "http://"+enforcer.ProxyAddr(t, "default/plans")+"/v1/chat/completions", `{"model": "large", "messages": []}`)
	}, "headgate_store_up 0", "headgate_backlog_entries [1-9]", "headgate_fallback_decisions_total{.*} [1-9]"), sidecarPage
}

// runManager returns the metrics page of a manager whose cluster starts no pods.
func runManager(t *testing.T) string {
	t.Helper()
	server, addr := kube.StartAPIServer(t), testenv.FreeAddr(t)
	kubectl := func(args ...string) {
		run(t, "kubectl", append([]string{"--kubeconfig", server.Kubeconfig, "--cache-dir", t.TempDir()}, args...)...)
	}
	kubectl("create", "namespace", "headgate-system")
	kubectl("apply", "-f", features, "-f", "test/packaging/testdata/cluster-features.yaml")
	testenv.Start(t, exec.Command(testenv.Binary(t, "manager"),
		"--kubeconfig", server.Kubeconfig, "--namespace", "headgate-system", "--metrics-addr", addr, "--probe-addr", "0"))
	awaitMetrics(t, addr, func() {}, `headgate_enforcer_condition{condition="Ready",enforcer="default/stored",reason="NoReadyPods"} 0`)
	// A volume that is not bound cannot grow.
	kubectl("patch", "ratelimitenforcer", "stored", "--type=merge", `--patch={"spec": {"redis": {"managed": {"storage": {"size": "2Gi"}}}}}`)
	return awaitMetrics(t, addr, func() {},
		`headgate_enforcer_degraded{enforcer="default/stored",reason="StorageUnchanged"} 1`,
		`headgate_policy_degraded{policy="default/orders",reason="NoStorage"} 1`,
		`headgate_policy_condition{condition="Ready",policy="default/route",reason="GatewayAPIMissing"} 0`,
		`headgate_policy_condition{condition="Accepted",policy="/everyone",reason="Accepted"} 1`)
}

// awaitMetrics repeats an action until a line of a metrics page starts with each pattern, and returns that page.
func awaitMetrics(t *testing.T, addr string, action func(), patterns ...string) (page string) {
	t.Helper()
	testenv.Eventually(t, time.Minute, func() error {
		action()
		page = call(http.MethodGet, "http://"+addr+"/metrics", "")
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)^" + pattern).MatchString(page) {
				name, _, _ := strings.Cut(strings.Fields(pattern)[0], "{")
				return fmt.Errorf("no line matches %s among %q", pattern, regexp.MustCompile("(?m)^"+name+".*").FindAllString(page, -1))
			}
		}
		return nil
	})
	return page
}

// call sends a request as the consumer search behind a gateway. It returns nothing while the server does not answer.
func call(method, url, body string) string {
	request, _ := http.NewRequest(method, url, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer demo-search"}, "Content-Type": {"application/json"}, "X-Headgate-Peer": {"192.0.2.1"}}
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}
