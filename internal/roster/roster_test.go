package roster_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/roster"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	byName   = "configMapRef: {name: a}"
	byLabels = "configMapSelector: {matchLabels: {customers: shop}}"
	monthly  = "{name: monthly, algorithm: FixedWindow, limit: 1, calendar: {period: Month}, key: [{from: Consumer}]}"
	allKinds = `{name: monthly, algorithm: FixedWindow, limit: 1, calendar: {period: Month, anchor: Consumer}, key: [{from: Consumer}]},
  {name: open, algorithm: Concurrency, limit: 1, key: [{from: Consumer}]},
  {name: spend, algorithm: FixedWindow, budget: "1", window: 1d, key: [{from: Consumer}]},
  {name: overall, algorithm: FixedWindow, limit: 1, window: 1m}`
)

func plans(t *testing.T, origin, limits string) *v1alpha1.RateLimitPolicy {
	t.Helper()
	p := &v1alpha1.RateLimitPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "plans"}}
	text := fmt.Sprintf(`{targetRefs: [{name: a}], tiers: [{name: pro}], llm: {prices: [{model: a, input: "1"}]}, consumers: {key: {from: Header, name: K}, %s}, limits: [%s]}`, origin, limits)
	if err := yaml.UnmarshalStrict([]byte(text), &p.Spec); err != nil {
		t.Fatal(err)
	}
	return p
}

// lists are ConfigMaps' data, by their names.
type lists map[string]map[string]string

func (l lists) configMaps() (all []*corev1.ConfigMap) {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		all = append(all, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: l[name]})
	}
	return all
}

func (l lists) compile(t *testing.T, p *v1alpha1.RateLimitPolicy, before *roster.Roster) compile.Result {
	t.Helper()
	result, errs := compile.Policy(p, compile.Inputs{Consumers: l.configMaps(), Roster: before})
	if errs != nil {
		t.Fatal(errs)
	}
	return result
}

func digest(key string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(key))) }

func withKeys(keys ...string) string {
	var digests []string
	for _, key := range keys {
		digests = append(digests, digest(key))
	}
	return "{keySHA256: [" + strings.Join(digests, ", ") + "]}"
}

// owners says whose each of some keys is.
func owners(policy *wire.Policy, keys ...string) string {
	var found []string
	for _, key := range keys {
		for consumer := range policy.Consumers.All() {
			if slices.Contains(consumer.KeySHA256, digest(key)) {
				found = append(found, key+"="+consumer.Name)
			}
		}
	}
	return strings.Join(found, " ")
}

// restarted returns what a new manager recovers of a roster.
func restarted(t *testing.T, result compile.Result) *roster.Roster {
	stored, err := wire.Decode[wire.Policy](wire.Encode(result.Policy))
	if err != nil {
		t.Fatal(err)
	}
	documents := map[string]string{}
	for _, shard := range result.Roster.Shards {
		documents[shard.Hash] = shard.Document
	}
	return roster.Restore(stored, documents)
}

func TestAnEntryKeepsWhatItSafelyCan(t *testing.T) {
	for fields, want := range map[string]struct{ kept, warning string }{
		"periodStart: 2026-03-17":                                    {"2026-03-17 map[]", ""},
		`periodStart: "2024-02-29"`:                                  {"2024-02-29 map[]", ""},
		"periodStart: null, limits: null":                            {" map[]", ""},
		"periodStart: 2026-02-29, limits: {monthly: 5}":              {" map[monthly:5]", "without its periodStart"},
		"periodStart: [2026-03-17]":                                  {" map[]", "without its periodStart"},
		`limits: {monthly: 1000000000000, open: 10000, spend: 50.5}`: {" map[monthly:1000000000000 open:10000 spend:50500000]", ""},
		`limits: {monthly: 0, spend: "50"}`:                          {" map[monthly:0 spend:50000000]", ""},
		"limits: {monthly: 1000000000001, open: 1}":                  {" map[open:1]", "from 0 to 1000000000000"},
		"limits: {open: 10001}":                                      {" map[]", "from 0 to 10000"},
		"limits: {monthly: -1}":                                      {" map[]", "whole number"},
		"limits: {monthly: 1.5}":                                     {" map[]", "whole number"},
		"limits: {monthly: [1], open: 1}":                            {" map[open:1]", "whole number"},
		"limits: {spend: $5}":                                        {" map[]", "write an amount"},
		"limits: {overall: 5}":                                       {" map[]", "{from: Consumer}"},
		"limits: {montly: 5}":                                        {" map[]", `"montly"`},
		"limits: {monthly: 5, monthly: 6}":                           {" map[]", "each name once"},
		"limits: 5, periodStart: 2026-03-17":                         {"2026-03-17 map[]", "without its limits"},
	} {
		for _, origin := range []string{byName, byLabels} {
			result := lists{"a": {"acme": fmt.Sprintf("{tier: pro, keySHA256: %s, %s}", digest("k"), fields)}}.compile(t, plans(t, origin, allKinds), nil)
			all, warnings := slices.Collect(result.Policy.Consumers.All()), strings.Join(result.Roster.Warnings, "; ")
			if len(all) != 1 || all[0].Tier != "pro" {
				t.Fatalf("%s: got %v, with %s", fields, all, warnings)
			}
			if got := fmt.Sprint(all[0].PeriodStart, " ", all[0].Limits); got != want.kept || !strings.Contains(warnings, want.warning) || (warnings == "") != (want.warning == "") {
				t.Errorf("%s: kept %q with the warnings %q, want %+v", fields, got, warnings, want)
			}
		}
	}
}

func TestConsumersRaiseTheFormatOnlyIfTheyMust(t *testing.T) {
	for _, test := range []struct {
		origin, fields string
		want           int
	}{{byName, "", 1}, {byName, "periodStart: 2026-03-17", 1}, {byName, "limits: {monthly: 5}", 3}, {byLabels, "", 3}} {
		result := lists{"a": {"acme": fmt.Sprintf("{keySHA256: %s, %s}", digest("k"), test.fields)}}.compile(t, plans(t, test.origin, monthly), nil)
		if result.Policy.Version != test.want || len(result.Roster.Warnings) > 0 {
			t.Errorf("%+v: got format %d, with %q", test, result.Policy.Version, result.Roster.Warnings)
		}
	}
}

func TestWhatAppearsTwiceNeverChangesHands(t *testing.T) {
	type step struct {
		lists
		want, warning string
	}
	k, l, m := withKeys("k"), withKeys("l"), withKeys("m")
	for name, steps := range map[string][]step{
		"a key is copied": {
			{lists{"b": {"zed": k}}, "k=zed", ""},
			{lists{"a": {"abe": withKeys("k", "l")}, "b": {"zed": k}}, "k=zed l=abe", `"abe" in ConfigMap "a": a key left out: consumer "zed"`},
			{lists{"a": {"abe": withKeys("k", "l", "m")}, "b": {"zed": k}}, "k=zed l=abe m=abe", "same key"},
		},
		"the holder of a copied key has a slip": {
			{lists{"b": {"zed": k}}, "k=zed", ""},
			{lists{"a": {"abe": k}, "b": {"zed": "{" + k}}, "", "same key"},
			{lists{"a": {"abe": k}, "b": {"zed": k}}, "", "same key"},
			{lists{"a": {}, "b": {"zed": k}}, "k=zed", ""},
		},
		"two come with one key": {
			{lists{"a": {"abe": withKeys("k", "l"), "zed": k}}, "l=abe", "same key"},
			{lists{"a": {"abe": l, "zed": k}}, "k=zed l=abe", ""},
		},
		"a name is taken again": {
			{lists{"b": {"acme": k}}, "k=acme", ""},
			{lists{"a": {"acme": l}, "b": {"acme": k}}, "k=acme", `in ConfigMap "a": left out: the name appears twice, also in ConfigMap b`},
		},
		"two come with one name": {{lists{"a": {"acme": k, "other": m}, "b": {"acme": l}}, "m=other", "appears twice"}},
		"a move": {
			{lists{"b": {"acme": k}}, "k=acme", ""},
			{lists{"a": {"acme": k}, "b": {"acme": k}}, "k=acme", "appears twice"},
			{lists{"a": {"acme": k}, "b": {}}, "k=acme", ""},
		},
		"a start in the middle of a move": {{lists{"a": {"acme": k}, "b": {"acme": k}}, "k=acme", "appears twice"}},
		"a copy keeps no rotated key alive": {
			{lists{"b": {"acme": k}}, "k=acme", ""},
			{lists{"a": {"acme": k}, "b": {"acme": l}}, "l=acme", "appears twice"},
			{lists{"a": {"acme": k}, "b": {"acme": "{}"}}, "", "appears twice"},
			{lists{"a": {"acme": k}, "b": {"acme": "{}"}}, "", "appears twice"},
		},
		"every ConfigMap goes": {{lists{"a": {"acme": k}}, "k=acme", ""}, {lists{}, "", "matches no ConfigMap"}},
	} {
		for _, restarts := range []bool{false, true} {
			var before *roster.Roster
			for i, step := range steps {
				result := step.compile(t, plans(t, byLabels, monthly), before)
				got, warnings := owners(result.Policy, "k", "l", "m"), strings.Join(result.Roster.Warnings, "; ")
				if got != step.want || !strings.Contains(warnings, step.warning) || (warnings == "") != (step.warning == "") {
					t.Errorf("%s, step %d, restarts %t: got %q with %q, want %q with %q", name, i, restarts, got, warnings, step.want, step.warning)
				}
				if before = result.Roster; restarts {
					before = restarted(t, result)
				}
			}
		}
	}
}

func TestAnEditChangesOneShard(t *testing.T) {
	p, all := plans(t, byLabels, monthly), lists{"a": {}, "b": {}}
	for i := range 6000 {
		all[string(rune('a'+i%2))][fmt.Sprint("customer-", i)] = withKeys(fmt.Sprint(i))
	}
	first := all.compile(t, p, nil)
	all["a"]["newcomer"] = withKeys("new")
	second := all.compile(t, p, first.Roster)
	fresh := slices.DeleteFunc(slices.Clone(second.Roster.Shards), func(s *roster.Shard) bool { return slices.Contains(first.Roster.Shards, s) })
	if len(first.Roster.Shards) < 3 || len(fresh) != 1 || second.Policy.Consumers.Len() != 6001 {
		t.Errorf("%d of %d shards are new, with %d consumers", len(fresh), len(first.Roster.Shards), second.Policy.Consumers.Len())
	}
	if again := all.compile(t, p, restarted(t, second)); !slices.Equal(again.Policy.Consumers.ShardHashes, second.Policy.Consumers.ShardHashes) {
		t.Error("a restarted manager would write other shards")
	}
}

func TestAConsumerWithTooManyKeysStillFitsAConfigMap(t *testing.T) {
	var keys []string
	for i := range 15_800 {
		keys = append(keys, fmt.Sprint(i))
	}
	result := lists{"a": {"acme": withKeys(keys...)}}.compile(t, plans(t, byLabels, monthly), nil)
	if got := owners(result.Policy, "999", "1000"); got != "999=acme" || len(result.Roster.Warnings) != 1 || len(result.Roster.Shards[0].Document) > wire.MaxPolicySize {
		t.Errorf("got %q, with %q", got, result.Roster.Warnings)
	}
}

func TestRevokingWorksPastTheMostConsumers(t *testing.T) {
	p, all := plans(t, byLabels, monthly), lists{"a": {"stays": withKeys("k"), "removed": withKeys("l"), "rotated": withKeys("m")}}
	good := all.compile(t, p, nil)
	all["a"], all["crowd"] = map[string]string{"stays": withKeys("k"), "rotated": withKeys("n"), "waits": withKeys("o")}, map[string]string{}
	for i := range roster.MaxConsumers - 2 {
		all["crowd"][fmt.Sprint(i)] = ""
	}
	if _, errs := compile.Policy(p, compile.Inputs{Consumers: all.configMaps(), Roster: good.Roster}); !strings.Contains(fmt.Sprint(errs), "200001 entries") {
		t.Errorf("got %v", errs)
	}
	followed, kept := roster.Read(good.Policy, all.configMaps(), true, good.Roster).Into(good.Policy)
	if got := owners(followed, "k", "l", "m", "n", "o"); got != "k=stays n=rotated" {
		t.Errorf("past the most, got %q", got)
	}
	delete(all, "crowd")
	if got := owners(all.compile(t, p, kept).Policy, "o"); got != "o=waits" {
		t.Errorf("with room again, got %q", got)
	}
}

func TestOwnFiguresAreReadAgainForAnotherVersion(t *testing.T) {
	all := lists{"a": {"acme": fmt.Sprintf("{keySHA256: %s, limits: {monthly: 5}}", digest("k"))}}
	requests := all.compile(t, plans(t, byName, monthly), nil)
	money := all.compile(t, plans(t, byName, strings.Replace(monthly, "limit: 1", `budget: "1"`, 1)), requests.Roster)
	figureUnder := func(policy *wire.Policy, r *roster.Roster) string {
		policy, _ = r.For(policy).Into(policy)
		return fmt.Sprint(policy.Version, policy.Consumers.Entries[0].Limits)
	}
	for got, want := range map[string]string{
		fmt.Sprint(money.Policy.Consumers.Entries[0].Limits): "map[monthly:5000000]",
		figureUnder(requests.Policy, money.Roster):           "3 map[monthly:5]",
		figureUnder(requests.Policy, restarted(t, money)):    "1 map[]",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
