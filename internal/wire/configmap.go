package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// How an enforcer tells the manager's ConfigMaps from others that have its label.
const (
	// RecordAnnotation holds, as JSON, what a restarted manager must know. Its "hash" is that of the Policy or Routes.
	RecordAnnotation = "headgate.dev/record"
	// IndexKey holds the Index, beside RoutesKey, and IndexAnnotation its Hash. An enforcer that
	// knows no index passes over the key. A manager that knows none drops both when it applies the
	// routes, so a rollback leaves no stale index behind.
	IndexKey        = "index.json"
	IndexAnnotation = "headgate.dev/index"
)

// Index lists the policies in force on an enforcer. A policy's ConfigMap is written before the
// policy enters the index, and deleted after it has left.
type Index struct {
	Version int `json:"version"`
	// Policies are "<namespace>/<name>", in order.
	Policies []string `json:"policies,omitempty"`
}

// RoutesConfigMap names the ConfigMap of an enforcer's routes and index.
func RoutesConfigMap(enforcer string) string { return "headgate-" + enforcer + "-routes" }

// PolicyConfigMap names the ConfigMap that holds the policy "<namespace>/<name>" for an enforcer.
// Joined names are ambiguous ("a-b/c" and "a/b-c"), so a digest too long to forge keeps tenants apart.
func PolicyConfigMap(enforcer, policy string) string {
	readable := "headgate-" + enforcer + "-" + dashes.Replace(policy)
	sum := sha256.Sum256([]byte(enforcer + "/" + policy))
	return readable[:min(len(readable), 160)] + "-" + hex.EncodeToString(sum[:16])
}

// ShardConfigMap names the ConfigMap that holds a policy's Shard with a Hash. Its content never changes:
// it is written before a version of the policy lists it, and deleted once none does.
func ShardConfigMap(enforcer, policy, hash string) string {
	return PolicyConfigMap(enforcer, policy) + "-" + hash
}

var dashes = strings.NewReplacer("/", "-", ".", "-")
