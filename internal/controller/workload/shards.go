package workload

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// unwrittenShards returns the ConfigMaps of a version's consumers that are missing or damaged. They go before
// the policy's own, so a pod never learns of a version that it cannot have whole. Comparing them here spares
// the applier from encoding every consumer on each reconciliation.
func (r *reconciliation) unwrittenShards(version *resolve.Version) (configMaps []client.Object) {
	for _, shard := range version.Shards() {
		wanted := resources.ShardConfigMap(r.enforcer, version.Policy(), shard.Hash, shard.Document)
		stored := r.shards[wanted.Name]
		if stored == nil || stored.Data[wire.ShardKey] != shard.Document || !metav1.IsControlledBy(stored, r.enforcer) {
			configMaps = append(configMaps, wanted)
		}
	}
	return configMaps
}

// sweepShards deletes those that neither a written version lists, nor one that is still to be written.
// A policy whose written version is not known keeps all of its own.
func (r *reconciliation) sweepShards(ctx context.Context) error {
	if len(r.shards) == 0 {
		return nil
	}
	unused := maps.Clone(r.shards)
	keep := func(version *resolve.Version) {
		for _, hash := range version.ShardHashes {
			delete(unused, names.Shard(r.key.Name, version.Policy(), hash))
		}
	}
	for _, version := range r.versions {
		keep(version)
	}
	for policy, version := range r.memory.index {
		if version != nil {
			keep(version)
			continue
		}
		prefix := names.Shard(r.key.Name, policy, "")
		for name := range unused {
			if strings.HasPrefix(name, prefix) {
				delete(unused, name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		if err := r.remove(ctx, unused[name]); err != nil {
			return err
		}
	}
	return nil
}
