//go:build packaging

package packaging

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/testenv"
)

const alertRules, dashboard = "config/monitoring/alerts.yaml", "config/monitoring/dashboard.json"

var (
	metricName = regexp.MustCompile(`\bheadgate_[a-z_]+`)
	selector   = regexp.MustCompile(`\bheadgate_[a-z_]+(\{[^}]*\})?`)
	threshold  = regexp.MustCompile(` (>|==) [\d.]+`)
	// shownLabel finds a label in a legend or in an annotation.
	shownLabel  = regexp.MustCompile(`\{\{ *(?:\$labels\.)?(\w+) *\}\}`)
	labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	variables   = strings.NewReplacer("$__rate_interval", "5m", "$namespace", "default", "$policy", ".*")
)

// query is an expression, and the text that shows its labels to a person.
type query struct{ expr, shown string }

func TestTheDashboardAndTheAlertsWorkOnTheMetricsOfTheRealPrograms(t *testing.T) {
	scraped, queries := scrapeFeaturesInUse(t), append(dashboardQueries(t), alertQueries(t)...)

	t.Run("each query finds series with the labels that it shows", func(t *testing.T) {
		var exprs []string
		for _, q := range queries {
			// Not every fault can be provoked here, so any value will do. alerts_test.yaml tests the thresholds.
			expr := threshold.ReplaceAllString(variables.Replace(q.expr), "")
			exprs = append(append(exprs, "("+expr+") >= 0"), selector.FindAllString(expr, -1)...)
			for _, label := range shownLabel.FindAllStringSubmatch(q.shown, -1) {
				exprs = append(exprs, fmt.Sprintf("(%s) unless on (%s) vector(0)", expr, label[1]))
			}
		}
		scraped.wantResults(t, exprs)
	})

	t.Run("the faults fire their alerts", func(t *testing.T) {
		var exprs []string
		for alert := range strings.FieldsSeq(`StoreDown PolicyNotReady PolicyDegraded EnforcerDown EnforcerDegraded
			SidecarCannotReachEnforcer NotificationsFailing`) {
			exprs = append(exprs, fmt.Sprintf(`ALERTS{alertname="Headgate%s", alertstate="firing"}`, alert))
		}
		scraped.wantResults(t, exprs)
	})

	t.Run("each metric is queried and documented", func(t *testing.T) {
		documented := metricName.FindAllString(read(t, "docs/observability.md"), -1)
		for name := range scraped.isGauge {
			if !slices.ContainsFunc(queries, func(q query) bool { return strings.Contains(q.expr, name) }) {
				t.Errorf("no panel or alert uses %s", name)
			}
			if !slices.Contains(documented, name) {
				t.Errorf("%s is not in docs/observability.md", name)
			}
		}
		for _, name := range documented {
			if _, served := scraped.isGauge[name]; !served {
				t.Errorf("docs/observability.md has %s, which no program serves", name)
			}
		}
	})
}

func dashboardQueries(t *testing.T) (queries []query) {
	t.Helper()
	var board struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal([]byte(read(t, dashboard)), &board); err != nil {
		t.Fatal(err)
	}
	for _, variable := range board.Templating.List {
		if found := labelValues.FindStringSubmatch(variable.Query); found != nil {
			queries = append(queries, query{found[1], "{{" + found[2] + "}}"})
		}
	}
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query{target.Expr, target.LegendFormat})
		}
	}
	return queries
}

func alertQueries(t *testing.T) (queries []query) {
	t.Helper()
	var file struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations struct{ Summary, Description string }
			}
		}
	}
	if err := yaml.Unmarshal([]byte(read(t, alertRules)), &file); err != nil {
		t.Fatal(err)
	}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, query{rule.Expr, rule.Annotations.Summary + rule.Annotations.Description})
		}
	}
	return queries
}

// wantResults has promtool evaluate the expressions after 40 minutes, in each of which the gauges stood
// as they were scraped, and the counters grew by their scraped value. None may come back empty.
func (s *scrape) wantResults(t *testing.T, exprs []string) {
	t.Helper()
	var cases strings.Builder
	fmt.Fprintf(&cases, "rule_files: [%q]\ntests:\n- interval: 1m\n  input_series:\n", testenv.Path(t, alertRules))
	for _, sample := range s.samples {
		values := fmt.Sprintf("0+%sx40", sample.Value)
		if s.isGauge[string(sample.Metric[model.MetricNameLabel])] {
			values = fmt.Sprintf("%s+0x40", sample.Value)
		}
		fmt.Fprintf(&cases, "  - {series: %q, values: %q}\n", sample.Metric, values)
	}
	cases.WriteString("  promql_expr_test:\n")
	for _, expr := range slices.Compact(slices.Sorted(slices.Values(exprs))) {
		fmt.Fprintf(&cases, "  - {expr: %q, eval_time: 40m, exp_samples: [{labels: '{}', value: 1}]}\n", "group("+expr+")")
	}
	run(t, "promtool", "test", "rules", write(t, cases.String()))
}
