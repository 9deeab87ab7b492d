package source

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/internal/wire"
)

func shardMap(consumer string) *corev1.ConfigMap {
	document := wire.Encode(&wire.Shard{Version: wire.ShardVersion, Policy: "shop/a", Entries: []*wire.Consumer{{Name: consumer}}})
	name := wire.ShardConfigMap("e", "shop/a", wire.Hash(document))
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{wire.ShardKey: string(document)}}
}

func policyListing(shards ...*corev1.ConfigMap) *corev1.ConfigMap {
	policy := &wire.Policy{Version: 3, Namespace: "shop", Name: "a", Targets: []wire.Target{{Name: "a"}}, Limits: []wire.Limit{{}}, Consumers: &wire.Consumers{}}
	for _, shard := range shards {
		policy.Consumers.ShardHashes = append(policy.Consumers.ShardHashes, wire.Hash([]byte(shard.Data[wire.ShardKey])))
	}
	return written(wire.PolicyConfigMap("e", policy.ID()), wire.PolicyKey, string(wire.Encode(policy)))
}

func TestAPodRunsAPolicyOnlyWithAllItsConsumers(t *testing.T) {
	x, y, z, routes := shardMap("x"), shardMap("y"), shardMap("z"), routesListing("a")
	xy, xz := policyListing(x, y), policyListing(x, z)
	edited := with(y, func(c *corev1.ConfigMap) { c.Data = z.Data })
	emptied := with(y, func(c *corev1.ConfigMap) { c.Data = nil })
	store := newConfigMapStore("e")
	var shared *wire.Shard
	for i, step := range []struct {
		seen []any
		want string
	}{
		{[]any{xy, x}, "[] faults=1 lacking=1"},
		{[]any{xy, x, edited, copied(y)}, "[] faults=3 lacking=1"},
		{[]any{xy, x, emptied}, "[] faults=2 lacking=1"},
		{[]any{xy, x, y}, "[x y] faults=0 lacking=0"},
		{[]any{xy}, "[x y] faults=2 lacking=0"},
		{[]any{xy, x, edited}, "[x y] faults=1 lacking=0"},
		{[]any{xy, x, emptied}, "[x y] faults=1 lacking=0"},
		{[]any{xy, x, y, z}, "[x y] faults=1 lacking=0"},
		{[]any{xz, x, z}, "[x z] faults=0 lacking=0"},
		{[]any{xy, x, z}, "[x z] faults=2 lacking=1"},
		{[]any{x, z}, "[x z] faults=2 lacking=1"},
		{[]any{xy, x, y}, "[x y] faults=0 lacking=0"},
	} {
		must(t, store.Replace(append(step.seen, routes), ""))
		<-store.changed
		snapshot, lacking := store.snapshot(true)
		var names []string
		for _, loaded := range snapshot.Policies {
			consumers := loaded.Policy.Consumers
			if names = consumers.Names(); shared != nil && shared != consumers.Shards[0] {
				t.Errorf("step %d: a shard that has not changed was decoded again", i)
			}
			shared = consumers.Shards[0]
		}
		if got := fmt.Sprintf("%v faults=%d lacking=%d", names, len(snapshot.Faults), len(lacking)); got != step.want {
			t.Errorf("step %d: got %s, want %s: %v", i, got, step.want, snapshot.Faults)
		}
	}
	must(t, store.Replace([]any{routesListing()}, ""))
	if store.snapshot(false); len(store.shards) > 0 {
		t.Errorf("%d shards outlast their policy", len(store.shards))
	}
}
