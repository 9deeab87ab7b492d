// Package resolve turns objects into bindings: which version of each policy is in force, on which
// targets and through which enforcer, or why none is. It is pure.
//
// The manager has every object, and calls Resolve. Files hold only some, so their readers call
// Compile for each policy, and then Preview or Standalone.
package resolve

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/topology"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Objects are policies, of any namespaces, and all that they refer to. None is changed.
type Objects struct {
	Policies   []*v1alpha1.RateLimitPolicy
	Enforcers  map[types.NamespacedName]*v1alpha1.RateLimitEnforcer
	Namespaces map[string]*corev1.Namespace
	Services   map[types.NamespacedName]*corev1.Service
	ConfigMaps map[types.NamespacedName]*corev1.ConfigMap
	// Topology is needed only for policies on routes and Gateways. OtherGateways has the terms of
	// the Gateways whose policies are not among these.
	Topology      *topology.Topology
	OtherGateways map[Target]GatewayTerms
	// Ceilings are those of the cluster policies' resolution, for a team's policies.
	Ceilings map[Target][]*Ceiling
	// These are for cluster policies, which are among Policies as their AsPolicy, and resolved apart from the others.
	// Scopes is by name, and Teams has the Claims of all other resolutions.
	Scopes           map[string]*v1alpha1.ClusterScope
	Teams            map[Target]Claim
	ManagerNamespace string
	// LastGood holds the version of each policy that has been in force so far.
	LastGood map[types.NamespacedName]*Version
}

// Resolution is what some objects come to. It never changes.
type Resolution struct {
	// Bindings is by policy, and Fronts by front Service.
	Bindings map[types.NamespacedName]*Binding
	Fronts   map[types.NamespacedName]*Front
	FrontOf  map[Target]*Front
	Gateways map[Target]GatewayTerms
	// Ceilings are from cluster policies, and Claims from the others.
	Ceilings map[Target][]*Ceiling
	Claims   map[Target]Claim

	compiled map[revisions]Candidate
}

// revisions tell whether a policy would compile as it did before.
type revisions struct {
	policy, enforcer                     types.UID
	policyGeneration, enforcerGeneration int64
	consumers, prices                    string
}

// Resolve binds the policies among some objects. Given the previous resolution, which may be nil,
// it compiles only what has changed since.
func Resolve(objects *Objects, previous *Resolution) *Resolution {
	known, compiled := cmp.Or(previous, &Resolution{}).compiled, map[revisions]Candidate{}
	// A policy that is not in force need not have all its consumers read again either.
	before := map[types.UID]*Version{}
	for key, c := range known {
		before[key.policy] = c.Current
	}
	var candidates []Candidate
	for _, policy := range objects.Policies {
		var c Candidate
		enforcer, lists, refusal := objects.inputsOf(policy)
		if c.Refusal = refusal; refusal == nil {
			key := revisions{policy.UID, enforcer.UID, policy.Generation, enforcer.Generation, revisionOf(lists.Consumers...), revisionOf(lists.Prices)}
			if c = known[key]; c == (Candidate{}) {
				lists.Before = cmp.Or(objects.LastGood[Key(policy.Namespace, policy.Name)], before[policy.UID])
				version, mistakes := compileIn(objects.Scopes[policy.Name], policy, enforcer, lists)
				c = Candidate{Current: version, Refusal: Invalid(mistakes)}
				if refusal := lacksStorage(enforcer, version); refusal != nil {
					c = Candidate{Refusal: refusal}
				}
			}
			compiled[key] = c
		}
		c.Policy = policy
		if old := objects.LastGood[Key(policy.Namespace, policy.Name)]; old != nil && MayRun(objects.Enforcers[old.Enforcer], objects.namespace(old.Namespace), old) {
			c.LastGood = old
		}
		candidates = append(candidates, c)
	}
	resolution := Bind(candidates, objects)
	resolution.compiled = compiled
	return resolution
}

// revisionOf changes with any of some ConfigMaps. It is empty if one is missing or from a file.
func revisionOf(configMaps ...*corev1.ConfigMap) string {
	var versions strings.Builder
	for _, configMap := range configMaps {
		if configMap == nil || configMap.ResourceVersion == "" {
			return ""
		}
		versions.WriteString(configMap.Name + "@" + configMap.ResourceVersion + " ")
	}
	return wire.Hash([]byte(versions.String()))
}

// lacksStorage refuses a version, which may be nil, that would keep history in a Redis that forgets with its pod.
func lacksStorage(enforcer *v1alpha1.RateLimitEnforcer, version *Version) *Issue {
	if enforcer == nil || version == nil || version.historyLimit == "" {
		return nil
	}
	if redis := enforcer.Spec.Redis; redis != nil && (redis.External != nil || redis.Managed != nil && redis.Managed.Storage != nil) {
		return nil
	}
	return Issuef(v1alpha1.ReasonNoStorage, "spec.limits: limit %q keeps history, and its Redis loses its data when the Redis pod is replaced; "+
		"set redis.managed.storage or redis.external in RateLimitEnforcer %s, or remove history", version.historyLimit, version.Enforcer)
}

// inputsOf returns what a policy is compiled against.
func (o *Objects) inputsOf(policy *v1alpha1.RateLimitPolicy) (*v1alpha1.RateLimitEnforcer, Lists, *Issue) {
	key, consumers, prices := EnforcerKey(policy.Enforcer()), OriginOf(policy), PricesFrom(policy)
	enforcer, lists := o.Enforcers[key], Lists{Consumers: o.consumers(policy.Namespace, consumers), Prices: o.ConfigMaps[Key(policy.Namespace, prices)]}
	switch {
	case enforcer == nil:
		return nil, lists, Issuef(v1alpha1.ReasonEnforcerNotFound, "spec.enforcerRef: RateLimitEnforcer %s does not exist", key)
	case !serves(enforcer, o.namespace(policy.Namespace)):
		return nil, lists, notAllowed(policy)
	case lists.Consumers == nil && consumers.ConsumersFrom != "":
		return nil, lists, Issuef(v1alpha1.ReasonConsumersNotFound, "spec.consumers.configMapRef: ConfigMap %q does not exist", consumers.ConsumersFrom)
	case lists.Prices == nil && prices != "":
		return nil, lists, Issuef(v1alpha1.ReasonPricesNotFound, "spec.llm.pricesFrom: ConfigMap %q does not exist", prices)
	}
	return enforcer, lists, nil
}

func (o *Objects) namespace(name string) *corev1.Namespace {
	return cmp.Or(o.Namespaces[name], &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

func (o *Objects) consumers(namespace string, origin Origin) []*corev1.ConfigMap {
	return origin.Among(namespace, maps.Values(o.ConfigMaps))
}

// Key returns the key of an object.
func Key(namespace, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// EnforcerKey returns the key of an enforcer.
func EnforcerKey(ref v1alpha1.EnforcerRef) types.NamespacedName { return Key(ref.Namespace, ref.Name) }
