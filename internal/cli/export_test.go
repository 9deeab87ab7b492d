package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func exportOrders(t *testing.T, flags string) result {
	t.Helper()
	return run(t, append(append([]string{"export"}, strings.Fields(flags)...), "-f", ordersFile)...)
}

func TestExportWritesTheDocumentAloneToStandardOutput(t *testing.T) {
	r := exportOrders(t, "cloudflare --plan Pro --host shop.example.com").expect(0,
		`"period": 60, "requests_per_period": 400, "mitigation_timeout": 60`, `"action": "block"`, "left out: limit exports: its key is not ClientIP alone",
		"the figures of its highest tier", "replaces all rate limiting rules", "trusts no proxy", "every request is checked")
	if !json.Valid([]byte(r.out)) {
		t.Errorf("not JSON: %s", r.out)
	}
	exportOrders(t, "aws-waf --scope cloudfront --all-hosts --headroom 1.5 -o yaml").expect(0, "Scope: CLOUDFRONT", "Limit: 300", "ResponseCode: 429")
}

func TestExportRefusesWhatWouldMisleadOrBreakAnExpression(t *testing.T) {
	for flags, want := range map[string]string{
		"cloudflare --all-hosts":                                  "give --plan, as one of free, pro",
		"aws-waf --all-hosts --scope global":                      "give --scope",
		"cloudflare --plan pro":                                   "give either --host",
		"cloudflare --plan pro --all-hosts --host a.test":         "give either --host",
		`cloudflare --plan pro --host https://a.test`:             "--host takes a name",
		"cloudflare --plan pro --all-hosts --headroom 0.9":        "--headroom is from 1",
		"cloudflare --plan pro --all-hosts --headroom NaN":        "--headroom is from 1",
		"aws-waf --scope REGIONAL --all-hosts --path-prefix /a/*": "--path-prefix takes",
	} {
		exportOrders(t, flags).expect(exitUsage, want)
	}
	run(t, "export").expect(exitUsage, "name a vendor")
	run(t, "export", "fastly").expect(exitUsage, "fastly")
	run(t, "export", "aws-waf", "--scope", "REGIONAL", "--all-hosts").expect(exitUsage, "name a policy")
	exportOrders(t, "cloudflare --plan pro --all-hosts --limit per-clint").expect(exitNotFound, "per-client")
	for flags, want := range map[string]string{"--all-hosts --limit exports": "not ClientIP alone", "--host a.test": "give --all-hosts"} {
		if r := exportOrders(t, "cloudflare --plan free "+flags).expect(exitInvalid, want, "no limit can be exported"); r.out != "" {
			t.Errorf("a document without rules: %s", r.out)
		}
	}
}

func TestExportFollowsWhatThePolicyAsAWholeSays(t *testing.T) {
	orders, err := os.ReadFile(ordersFile)
	if err != nil {
		t.Fatal(err)
	}
	edited := func(old, new, flags string) result {
		return runWith(t, strings.Replace(string(orders), old, new, 1), strings.Fields("kubectl-headgate export "+flags+" --all-hosts -f -")...)
	}
	const aws, enterprise = "aws-waf --scope REGIONAL", "cloudflare --plan enterprise"
	edited("spec:", "spec:\n  mode: Shadow", aws).expect(0, `"Action": { "Count": {} }`)
	edited("spec:", "spec:\n  mode: Shadow", enterprise).expect(0, `"action": "log"`, `"mitigation_timeout": 0`, `"requests_to_origin": true`)
	edited("limit: 100}", "unlimited: true}", aws).expect(exitInvalid, "tier pro is unlimited")
	edited("limit: 3", "limit: 3\n    countStatuses: [401]", enterprise).expect(exitInvalid, "does not see the response")
	runWith(t, `{apiVersion: headgate.dev/v1alpha1, kind: ClusterRateLimitPolicy, metadata: {name: all},
  spec: {targetSelectors: [{kind: HTTPRoute}], type: Ceiling, namespaceSelector: {}, countPer: Target,
    limits: [{name: a, algorithm: FixedWindow, limit: 1, window: 1s, key: [{from: ClientIP}]}]}}`,
		strings.Fields("kubectl-headgate export "+aws+" --all-hosts -f -")...).expect(exitInvalid, "an allowance for each target")
}

func TestExportMergesWithAZonesRulesAndReplacesOnlyItsOwn(t *testing.T) {
	file := filepath.Join(t.TempDir(), "current.json")
	merged := func(plan, answer string) result {
		if err := os.WriteFile(file, []byte(answer), 0o600); err != nil {
			t.Fatal(err)
		}
		return exportOrders(t, "cloudflare --all-hosts --plan "+plan+" --merge "+file)
	}
	const theirs = `{"result": {"phase": "http_ratelimit", "rules": [{"id": "1f", "version": "3", "action": "managed_challenge"}]}}`
	first := merged("pro", theirs).expect(0, `{ "action": "managed_challenge", "id": "1f" }`, `"ref": "headgate_`)
	again := merged("pro", `{"result": {"phase": "http_ratelimit", `+first.out[1:]+"}").expect(0)
	if again.out != first.out || strings.Contains(again.errOut, "replaces all") {
		t.Errorf("a second export gave:\n%s%s", again.out, again.errOut)
	}
	merged("free", theirs).expect(exitInvalid, "the zone has no room")
	merged("pro", `{"success": false, "result": null}`).expect(exitInvalid, "not Cloudflare's answer")
	exportOrders(t, "cloudflare --all-hosts --plan pro --merge absent.json").expect(exitInvalid, "no such file")
}
