//go:build packaging

package packaging

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
)

func TestAlertsFireWhenTheyShould(t *testing.T) {
	const cases = "test/packaging/testdata/alerts_test.yaml"
	run(t, "promtool", "test", "rules", cases)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "config/monitoring/alerts.yaml"), -1) {
		if !strings.Contains(read(t, cases), alert[1]) || !strings.Contains(read(t, "docs/observability.md"), alert[1]) {
			t.Errorf("%s lacks a test or a line in the docs", alert[1])
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read(t, "config/monitoring/dashboard.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: query_%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	if output := run(t, "promtool", "check", "rules", write(t, rules)); strings.Contains(output, " 0 rules") {
		t.Errorf("the dashboard has no queries: %s", output)
	}
}

var (
	metricName   = regexp.MustCompile(`\bheadgate_[a-z_]+`)
	metricFamily = regexp.MustCompile(`(?m)^# TYPE (headgate_[a-z_]+)`)
)

// troubled is a policy that is degraded in a cluster, for its long window on a Redis without
// storage, and at a gateway's door, which cannot apply Concurrency.
const troubled = `apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: default}
spec:
  targetRefs: [{name: orders}]
  integration: Check
  limits:
  - {name: slots, algorithm: Concurrency, limit: 1}
  - {name: weekly, algorithm: FixedWindow, limit: 1, window: 7d}
`

func TestEveryQueryNamesAMetricThatTheProgramsServe(t *testing.T) {
	policy, redis := write(t, troubled), testenv.StartRedis(t)
	enforcer := testenv.StartEnforcer(t, "--policies", policy, "--redis-url", redis.URL(),
		"--proxy", "default/closed=127.0.0.1:0=http://"+testenv.FreeAddr(t))
	managerAddr := startManager(t, policy)
	named := metricName.FindAllString(read(t, "config/monitoring/alerts.yaml")+read(t, "config/monitoring/dashboard.json"), -1)
	testenv.Eventually(t, time.Minute, func() error {
		get("http://"+enforcer.HTTPAddr+"/v1/forward-auth/envoy/default/orders/", "X-Headgate-Peer", "192.0.2.1")
		get("http://" + enforcer.ProxyAddr(t, "default/closed"))
		served := get("http://"+enforcer.MetricsAddr+"/metrics") + get("http://"+managerAddr+"/metrics")
		for _, name := range named {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(served) {
				return fmt.Errorf("nothing serves %s", name)
			}
		}
		for _, family := range metricFamily.FindAllStringSubmatch(served, -1) {
			if !slices.Contains(metricName.FindAllString(read(t, "docs/observability.md"), -1), family[1]) {
				return fmt.Errorf("%s is not in the docs", family[1])
			}
		}
		return nil
	})
}

func startManager(t *testing.T, policy string) (metricsAddr string) {
	t.Helper()
	server, binary := kube.StartAPIServer(t), filepath.Join(t.TempDir(), "manager")
	run(t, "go", "build", "-o", binary, "./cmd/manager")
	run(t, "kubectl", "--kubeconfig", server.Kubeconfig, "--cache-dir", t.TempDir(), "apply", "-f", policy)
	metricsAddr = testenv.FreeAddr(t)
	testenv.Start(t, exec.Command(binary, "--kubeconfig", server.Kubeconfig, "--namespace", "default", "--metrics-addr", metricsAddr, "--probe-addr", "0"))
	return metricsAddr
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// get returns nothing while the server does not answer.
func get(url string, header ...string) string {
	request, _ := http.NewRequest(http.MethodGet, url, nil)
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
