//go:build packaging

package packaging

import (
	"regexp"
	"strings"
	"testing"
)

func TestAlertsFireWhenTheyShould(t *testing.T) {
	const cases = "test/packaging/testdata/alerts_test.yaml"
	run(t, "promtool", "test", "rules", cases)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, alertRules), -1) {
		if !strings.Contains(read(t, cases), alert[1]) || !strings.Contains(read(t, "docs/observability.md"), alert[1]) {
			t.Errorf("%s lacks a test or a line in the docs", alert[1])
		}
	}
}
