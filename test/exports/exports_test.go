//go:build exports

// Package exports holds what the plugin exports to the checks that the vendors publish. check.py runs those.
package exports

import (
	"encoding/json"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/headgate-dev/headgate/internal/cli"
	"github.com/headgate-dev/headgate/internal/cli/export"
	"github.com/headgate-dev/headgate/internal/cli/export/awswaf"
	"github.com/headgate-dev/headgate/internal/cli/export/cloudflare"
	"github.com/headgate-dev/headgate/internal/testenv"
)

// check wants no problem with the documents. To show that the check has teeth, it wants one
// with each copy of the first document in which a text has been replaced by its mistake.
func check(t *testing.T, kind string, documents []string, mistakes map[string]string) {
	t.Helper()
	good, dir := len(documents), t.TempDir()
	for text, mistake := range mistakes {
		documents = append(documents, strings.Replace(documents[0], text, mistake, 1))
	}
	var files []string
	for i, document := range documents {
		files = append(files, filepath.Join(dir, string(rune('a'+i))+".json"))
		if err := os.WriteFile(files[i], []byte(document), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	python := testenv.Path(t, ".cache", "exports", "bin", "python")
	out, err := exec.CommandContext(t.Context(), python, append([]string{"check.py", kind}, files...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("check.py, which make test-exports prepares for: %v\n%s", err, out)
	}
	for i, file := range files {
		if _, problem, found := strings.Cut(string(out), file); found && i < good {
			t.Errorf("%s\nin:\n%s", strings.Split(problem, "\n")[0], documents[i])
		} else if !found && i >= good {
			t.Errorf("the check missed the mistake in:\n%s", documents[i])
		}
	}
}

func exported(t *testing.T, commandLines ...string) (documents []string) {
	t.Helper()
	for _, line := range commandLines {
		streams, _, out, errOut := genericiooptions.NewTestIOStreams()
		if code := cli.Run(t.Context(), strings.Fields("kubectl-headgate export "+line+" -f testdata/policies.yaml"), streams); code != 0 {
			t.Fatalf("export %s: exit code %d\n%s", line, code, errOut)
		}
		documents = append(documents, out.String())
	}
	return documents
}

func TestCloudflaresSDKAndParserTakeTheRules(t *testing.T) {
	t.Parallel()
	documents := exported(t,
		"cloudflare everything --plan enterprise --all-hosts", "cloudflare plain --plan free --all-hosts", "cloudflare paths --plan free --all-hosts",
		"cloudflare paths --plan pro --host a.test,*.b.test", "cloudflare paths --plan business --all-hosts --path-prefix /a")
	if rules := strings.Count(documents[0], `"ratelimit"`); rules != 3 {
		t.Errorf("the Enterprise plan got %d rules, want 3", rules)
	}
	check(t, "cloudflare_rules", documents, map[string]string{
		`"period"`: `"window"`, `"block"`: `"deny"`, `"mitigation_timeout": 0`: `"mitigation_timeout": "0"`,
		"ip.src in": "ip.source in", "http.response.code in {": "http.response.code in (",
	})
}

func TestCfnLintAndBotocoreTakeTheTemplate(t *testing.T) {
	t.Parallel()
	documents := exported(t,
		"aws-waf everything --scope CLOUDFRONT --all-hosts", "aws-waf plain --scope REGIONAL --all-hosts", "aws-waf paths --scope REGIONAL --host a.test,*.b.test")
	if rules := strings.Count(documents[0], `"RateBasedStatement"`); rules != 2 {
		t.Errorf("the group got %d rules, want 2", rules)
	}
	check(t, "aws_template", documents, map[string]string{
		`"EvaluationWindowSec": 300`: `"EvaluationWindowSec": 30`, `"RegexString"`: `"Regex"`, `"LOWERCASE"`: `"LOWER"`, `"IPV4"`: `"V4"`,
	})
}

func TestTheVendorsTakeTheIPLists(t *testing.T) {
	t.Parallel()
	entries := []export.Entry{
		{Network: netip.MustParsePrefix("192.0.2.1/32"), Comment: "said \"no\"\n\xff"},
		{Network: netip.MustParsePrefix("198.51.100.0/24")},
		{Network: netip.MustParsePrefix("2001:db8::/64")},
	}
	encoded := func(values ...any) (documents []string) {
		for _, value := range values {
			document, err := json.Marshal(value)
			if err != nil {
				t.Fatal(err)
			}
			documents = append(documents, string(document))
		}
		return documents
	}
	items, _ := cloudflare.List(cloudflare.Free, entries)
	noItems, _ := cloudflare.List(cloudflare.Free, nil)
	check(t, "cloudflare_list", encoded(items, noItems), map[string]string{`"ip"`: `"cidr"`})
	ipv4, ipv6, _ := awswaf.IPSets(entries)
	empty, _, _ := awswaf.IPSets(nil)
	check(t, "aws_ip_set", encoded(ipv4, ipv6, empty), map[string]string{`"192.0.2.1/32"`: `""`})
}
