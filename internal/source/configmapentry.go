package source

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/headgate-dev/headgate/internal/wire"
)

var errEdited = errors.New("the ConfigMap is not as the manager wrote it, so the change is ignored: edit the RateLimitPolicy or RateLimitEnforcer instead")

// configMapEntry is the last good content of a ConfigMap, and what has become of it since.
type configMapEntry struct {
	content
	// whole is the last version of its policy that had all its shards.
	whole wire.Loaded
	fault string
	// intact says that the ConfigMap is as the manager wrote it, though perhaps in a newer format.
	intact bool
	// missing says that it has been deleted, or has lost its label.
	missing bool
	// overdue says that the index has had time to list it, and does not.
	overdue bool
}

// content is a policy, or routes with the index beside them.
type content struct {
	hash, indexHash string
	policy          *wire.Policy
	routes          *wire.Routes
	// index gives the policy for the name of each listed ConfigMap. It is nil if there is no index.
	index map[string]string
	// home is the name that the manager gives to a ConfigMap with this content.
	home string
}

// updated takes a ConfigMap's content, unless that is the same as before or cannot be trusted.
func (e configMapEntry) updated(enforcer string, configMap *corev1.ConfigMap) configMapEntry {
	e.fault, e.missing = "", false
	next := content{hash: wire.Hash([]byte(configMap.Data[wire.PolicyKey] + configMap.Data[wire.RoutesKey]))}
	if index, ok := configMap.Data[wire.IndexKey]; ok {
		next.indexHash = wire.Hash([]byte(index))
	}
	record, recorded := configMap.Annotations[wire.RecordAnnotation]
	var written struct{ Hash string }
	e.intact = json.Unmarshal([]byte(record), &written) == nil && written.Hash == next.hash &&
		configMap.Annotations[wire.IndexAnnotation] == next.indexHash

	_, isPolicy := configMap.Data[wire.PolicyKey]
	_, isRoutes := configMap.Data[wire.RoutesKey]
	var err error
	switch {
	case isPolicy == isRoutes:
		err, e.intact = fmt.Errorf("the ConfigMap must have exactly one of the keys %s and %s", wire.PolicyKey, wire.RoutesKey), false
	case next.hash == e.hash && next.indexHash == e.indexHash && isPolicy == (e.policy != nil):
		return e
	case isPolicy:
		err = next.decodePolicy(enforcer, configMap.Data)
	default:
		err = next.decodeRoutes(enforcer, configMap.Data)
	}
	if err == nil && (recorded && !e.intact || e.home == configMap.Name && next.home != e.home) {
		err = errEdited
	}
	if err != nil {
		e.fault = err.Error()
	} else {
		e.content = next
	}
	return e
}

func (c *content) decodePolicy(enforcer string, data map[string]string) (err error) {
	if c.policy, err = wire.Decode[wire.Policy]([]byte(data[wire.PolicyKey])); err != nil {
		return err
	}
	if !c.policy.Selects && (c.policy.Namespace == "" || len(c.policy.Targets) == 0) || c.policy.Name == "" || len(c.policy.Limits) == 0 {
		return fmt.Errorf("%s lacks a namespace, name, target or limit", wire.PolicyKey)
	}
	c.home = wire.PolicyConfigMap(enforcer, c.policy.ID())
	return nil
}

func (c *content) decodeRoutes(enforcer string, data map[string]string) (err error) {
	c.home = wire.RoutesConfigMap(enforcer)
	if c.routes, err = wire.Decode[wire.Routes]([]byte(data[wire.RoutesKey])); err != nil || c.indexHash == "" {
		return err
	}
	index, err := wire.Decode[wire.Index]([]byte(data[wire.IndexKey]))
	if err != nil {
		return fmt.Errorf("%s: %w", wire.IndexKey, err)
	}
	c.index = make(map[string]string, len(index.Policies))
	for _, policy := range index.Policies {
		c.index[wire.PolicyConfigMap(enforcer, policy)] = policy
	}
	return nil
}
