package rules_test

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

func loadConsumers(consumers ...*wire.Consumer) *rules.Set {
	limit := func(name string, algorithm wire.Algorithm, part wire.KeyPart) wire.Limit {
		return wire.Limit{Name: name, Algorithm: algorithm, Mode: wire.ModeEnforce, OnStoreError: wire.OnErrorLocal, Limit: 1, WindowMs: 1000, Key: []wire.KeyPart{part}}
	}
	name, key := wire.Source{From: wire.FromConsumer}, wire.Source{From: wire.FromHeader, Name: "K"}
	policy := &wire.Policy{Namespace: "shop", Name: "plans", Consumers: &wire.Consumers{Key: key}, Limits: []wire.Limit{
		limit("name", wire.FixedWindow, wire.KeyPart{Source: name}),
		limit("folded", wire.SlidingWindowLog, wire.KeyPart{Source: name, IgnoreCase: true}),
		limit("key", wire.FixedWindow, wire.KeyPart{Source: key}),
	}}
	for _, consumer := range consumers {
		consumer.KeySHA256 = []string{fmt.Sprintf("%x", sha256.Sum256([]byte("sk-"+consumer.Name)))}
		policy.Consumers.ShardHashes = append(policy.Consumers.ShardHashes, consumer.Name)
		policy.Consumers.Shards = append(policy.Consumers.Shards, &wire.Shard{Entries: []*wire.Consumer{consumer}})
	}
	return rules.Empty(time.Now).Next(wire.Snapshot{Policies: []wire.Loaded{{Policy: policy}}})
}

func TestAConsumerIsLookedUpInAnyShardAndSpelling(t *testing.T) {
	acme := &wire.Consumer{Name: "Acme"}
	p := loadConsumers(&wire.Consumer{Name: "first"}, acme, &wire.Consumer{Name: "last"}).Policy("shop/plans")
	shown := func(text string) string { return fmt.Sprintf("sha256:%.16x", sha256.Sum256([]byte(text))) }
	for _, test := range []struct {
		limit, key string
		known      bool
	}{
		{"name", "Acme", true}, {"name", shown("Acme"), true}, {"name", "acme", false}, {"name", "sk-Acme", false},
		{"folded", "ACME", true}, {"folded", "nobody", false},
		{"key", "sk-Acme", true}, {"key", shown("sk-Acme"), true}, {"key", shown("Acme"), false},
	} {
		got := p.LookUp(wire.KeyRequest{Limit: test.limit, Key: []string{test.key}})[0]
		if got.Known != test.known || test.limit != "key" && (got.Consumer == acme) != test.known {
			t.Errorf("%+v: known %t, as %v", test, got.Known, got.Consumer)
		}
	}
}

func TestAConsumersOwnFiguresAreCheckedOnLoading(t *testing.T) {
	for _, test := range []struct {
		limit, start string
		figure       int64
		loads        bool
	}{
		{"name", "2024-02-29", wire.MaxAmount, true}, {"folded", "", wire.MaxLogLimit, true},
		{"name", "", wire.MaxAmount + 1, false}, {"name", "", -1, false}, {"folded", "", wire.MaxLogLimit + 1, false},
		{"key", "", 0, false}, {"unknown", "", 0, false}, {"name", "2026-02-29", 1, false},
	} {
		set := loadConsumers(&wire.Consumer{Name: "acme", PeriodStart: test.start, Limits: map[string]int64{test.limit: test.figure}})
		if loads := len(set.Policies) == 1; loads != test.loads {
			t.Errorf("%+v: loaded %t, with %v", test, loads, set.Faults)
		}
	}
}
