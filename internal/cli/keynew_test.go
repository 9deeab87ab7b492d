package cli

import (
	"regexp"
	"strings"
	"testing"
)

const (
	selectedPlans = `integration: Check, tiers: [{name: pro}], llm: {prices: [{model: a, input: "1"}]},
  consumers: {key: {from: Header, name: X-Api-Key}, configMapSelector: {matchLabels: {customers: shop}}, whenUnknown: Deny},
  limits: [{name: monthly, algorithm: FixedWindow, limit: 1, calendar: {period: Month, anchor: Consumer}, key: [{from: Consumer}]},
    {name: spend, algorithm: FixedWindow, budget: "1", window: 1h, key: [{from: Consumer}]}]`
	selectedHead = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: selected, namespace: shop, labels: {customers: shop}}\ndata:\n"
)

func TestANewKeyIsShownOnceAndItsEntryAdmitsIt(t *testing.T) {
	for _, name := range []string{"acme", "no", "0123"} {
		made := run(t, "key", "new", name, "--tier", "pro", "--period-start", "2026-03-17", "--limit", "monthly=2000000", "--limit", "spend=50.00").
			expect(0, `periodStart: "2026-03-17", limits: {monthly: 2000000, spend: "50.00"}}'`)
		key := regexp.MustCompile(keyPrefix + `\w{26,}`).FindString(made.errOut)
		if key == "" || strings.Count(made.out+made.errOut, key) != 1 {
			t.Fatalf("want the key once, on standard error:\n%s%s", made.out, made.errOut)
		}
		file := writeFile(t, "plans.yaml", manifest("plans", selectedPlans)+selectedHead+made.out)
		run(t, "validate", "-f", file).expect(0, "1 policy is valid").without("warning")
		run(t, "explain", "-f", file, "-H", "X-Api-Key: "+key).expect(0, "Consumer: "+name, "2,000,000 per month in UTC from any periodStart")
	}
}

func TestANewKeyAsJSON(t *testing.T) {
	var first, second newKey
	run(t, "key", "new", "acme", "-o", "json").expect(0).decode(&first)
	run(t, "key", "new", "acme", "-o", "json").expect(0).decode(&second)
	if first.Key == second.Key || first.Entry != "{keySHA256: ["+first.KeySHA256+"]}" {
		t.Errorf("got %+v and %+v", first, second)
	}
	file := writeFile(t, "plans.yaml", manifest("plans", selectedPlans)+selectedHead+"  acme: '"+first.Entry+"'\n")
	run(t, "explain", "-f", file, "-H", "X-Api-Key: "+first.Key).expect(0, "Consumer: acme")
}

func TestNoKeyIsMadeForABadEntry(t *testing.T) {
	for args, want := range map[string]string{
		"new":                             "accepts 1 arg",
		"old a":                           "unknown command",
		"new a/b":                         "name: Invalid value",
		"new a --tier a,b":                "tier: Invalid value",
		"new a --period-start 2026-02-30": "write a date",
		"new a --limit monthly":           "NAME=FIGURE",
		"new a --limit monthly=-1":        "NAME=FIGURE",
		"new a --limit a=1 --limit a=2":   "an earlier entry has this name",
	} {
		run(t, append([]string{"key"}, strings.Fields(args)...)...).expect(exitUsage, want).without(keyPrefix)
	}
}

func TestSelectedConsumersInThePlugin(t *testing.T) {
	policy := manifest("plans", selectedPlans)
	validate(t, policy).expect(0, "spec.consumers.configMapSelector", "matches no ConfigMap")
	validate(t, policy+selectedHead+"  slip: '{}'\n").expect(0, `consumer "slip" in ConfigMap "selected": left out`)

	file := writeFile(t, "plans.yaml", policy+selectedHead+run(t, "key", "new", "acme", "--limit", "monthly=2").out)
	line := `{"time":"2026-03-17T10:00:00Z","ip":"192.0.2.1","method":"GET","path":"/","status":200,"consumer":"acme"}` + "\n"
	run(t, "simulate", "-f", file, "--field", "consumer=consumer", writeFile(t, "access.log", line+line+line)).expect(0, "Would deny 1", "acme").without("no consumers are known")
}

func TestValidateRefusesHistoryOnARedisThatForgets(t *testing.T) {
	policy := manifest("plans", "limits: [{name: a, algorithm: FixedWindow, limit: 1, window: 1m, history: {retention: 1d}}]")
	const enforcer = "---\napiVersion: headgate.dev/v1alpha1\nkind: RateLimitEnforcer\nmetadata: {name: default, namespace: shop}\n"
	validate(t, policy).expect(0)
	validate(t, policy+enforcer+"spec: {}").expect(exitInvalid, "set redis.managed.storage")
	validate(t, policy+enforcer+"spec: {redis: {external: {addresses: ['redis:6379']}}}").expect(0)
}
