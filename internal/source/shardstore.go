package source

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/headgate-dev/headgate/internal/wire"
)

// shardStore holds the shards of consumers, by the names of their ConfigMaps. Such a name ends with
// the hash of the content, so each is decoded once, and no edit can pass for the manager's.
type shardStore map[string]shardEntry

// shardEntry is as a configMapEntry. Its shard is nil if the ConfigMap has never been good.
type shardEntry struct {
	shard            *wire.Shard
	fault            string
	missing, overdue bool
}

// put reports false for a ConfigMap that is not a shard's.
func (s shardStore) put(enforcer string, configMap *corev1.ConfigMap) bool {
	document, isShard := configMap.Data[wire.ShardKey]
	_, isPolicy := configMap.Data[wire.PolicyKey]
	_, isRoutes := configMap.Data[wire.RoutesKey]
	entry, hash := s[configMap.Name], wire.Hash([]byte(document))
	if entry.shard == nil && (!isShard || (isPolicy || isRoutes) && !strings.HasSuffix(configMap.Name, hash)) {
		delete(s, configMap.Name)
		return false
	}
	entry.fault, entry.missing = "", false
	if !strings.HasSuffix(configMap.Name, hash) {
		entry.fault = errEdited.Error()
	} else if entry.shard == nil {
		switch shard, err := wire.DecodeShard([]byte(document)); {
		case err != nil:
			entry.fault = err.Error()
		case configMap.Name != wire.ShardConfigMap(enforcer, shard.Policy, hash):
			entry.fault = faultStray
		default:
			entry.shard = shard
		}
	}
	s[configMap.Name] = entry
	return true
}

// lose reports false for a name that is not a shard's.
func (s shardStore) lose(name string) bool {
	entry, known := s[name]
	if known {
		s[name] = shardEntry{shard: entry.shard, fault: faultMissing, missing: true}
	}
	return known
}

// complete makes an entry's policy its whole one, unless it returns the ConfigMaps that are still awaited.
// It adds all that the policy lists to needed.
func (s shardStore) complete(enforcer string, entry *configMapEntry, needed map[string]bool) (awaited []string) {
	var shards []*wire.Shard
	consumers := entry.policy.Consumers
	if consumers != nil {
		for _, hash := range consumers.ShardHashes {
			name := wire.ShardConfigMap(enforcer, entry.policy.ID(), hash)
			if needed[name], shards = true, append(shards, s[name].shard); s[name].shard == nil {
				awaited = append(awaited, name)
			}
		}
	}
	if len(awaited) == 0 && entry.whole.Hash != entry.hash {
		if consumers != nil {
			consumers.Shards = shards // nothing else has seen this policy yet
		}
		entry.whole = wire.Loaded{Policy: entry.policy, Hash: entry.hash}
	}
	return awaited
}

// sweep forgets the shards that are gone and not needed, and returns the faults of the others.
func (s shardStore) sweep(needed map[string]bool, atRest bool) (faults []wire.Fault) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		entry := s[name]
		if entry.missing && !needed[name] {
			delete(s, name)
			continue
		}
		entry.overdue = !needed[name] && (entry.overdue || atRest)
		if s[name] = entry; entry.overdue {
			entry.fault = faultStray
		}
		if entry.fault != "" {
			faults = append(faults, wire.Fault{Source: name, Message: entry.fault})
		}
	}
	return faults
}
