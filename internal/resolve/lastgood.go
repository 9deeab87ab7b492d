package resolve

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

// Candidate is a policy, and the versions of it that could be in force.
type Candidate struct {
	Policy *v1alpha1.RateLimitPolicy
	// Current is what the spec compiles to. Without it, Refusal says why.
	Current *Version
	Refusal *Issue
	// LastGood is the version that was in force, if its enforcer may still run it.
	LastGood *Version
}

// Binding is the outcome for one generation of a policy.
type Binding struct {
	UID        types.UID
	Generation int64
	// Wants is the enforcer that the spec names.
	Wants types.NamespacedName
	// Refusal is nil for an accepted spec.
	Refusal *Issue
	// InForce is the spec's version, else the last good one, else nil.
	InForce *Version
	// Fronts are those of InForce. Missing names the targets that it does not limit, as they do
	// not exist or were refused, and has the gravest reason.
	Fronts  []*Front
	Missing *Issue
	// Anchors are those of a version of InForce that names routes or Gateways.
	Anchors []Anchor
	// Backends are those of a version of InForce that limits Services in place. Namespaces are those in
	// which it has any, or would select one that appeared.
	Backends   []Backend
	Namespaces []string
	// Overruled are the routes behind its Gateways that a policy of a higher level leads to another enforcer,
	// or for which its document has no room.
	Overruled []Target
	// Selection is nil without selectors. Ceilings are those on the targets of a team's policy.
	Selection *Selection
	Ceilings  []*Ceiling
	// Notes are what keeps it from working as written.
	Notes  []Issue
	Doubts []Doubt
}

// RunsOn reports whether a version of the policy is in force on an enforcer.
func (b *Binding) RunsOn(enforcer types.NamespacedName) bool {
	return b.InForce != nil && b.InForce.Enforcer == enforcer
}

// ConfigMaps returns those of a namespace that are an origin of consumers, in the order of their names.
type ConfigMaps func(namespace string, origin Origin) []*corev1.ConfigMap

// Standalone returns the version that is in force in an enforcer that reads files, or nil. Such an
// enforcer has no tenants and no Services, so nothing refuses a version that compiles.
func (c Candidate) Standalone(configMaps ConfigMaps) *Version {
	return c.bind(configMaps, func(version, _ *Version, b *Binding) *Issue {
		b.InForce = version
		return nil
	}).InForce
}

// bind puts the spec in force if place takes it, and otherwise the last good version.
func (c Candidate) bind(configMaps ConfigMaps, place func(version, lastGood *Version, b *Binding) *Issue) *Binding {
	b := &Binding{UID: c.Policy.UID, Generation: c.Policy.Generation, Wants: EnforcerKey(c.Policy.Enforcer()), Refusal: c.Refusal}
	if c.Current != nil {
		if b.Refusal = place(c.Current, c.LastGood, b); b.Refusal == nil {
			b.Notes = append(c.Current.notes(), b.Notes...)
			return b
		}
	}
	if c.LastGood == nil {
		return b
	}
	if issue := place(c.LastGood, nil, b); issue == nil || issue.Reason == v1alpha1.ReasonMissingPermission {
		b.InForce = cmp.Or(b.InForce, c.LastGood) // targets that cannot be seen are not gone
		c.LastGood = b.InForce
		if followed := c.followConsumers(configMaps); followed != nil {
			b.InForce, b.Notes = followed, append(b.Notes, followed.notes()...)
		}
	}
	return b
}

// followConsumers gives the last good version its present consumers, so that a refused edit keeps
// no revoked key alive. It reads that version's own ConfigMaps or, if the one that it names is gone,
// those of the edit. Without either it returns nil, and the version keeps the consumers that it has.
// A selector is never gone: if it matches nothing, there are no consumers.
func (c Candidate) followConsumers(configMaps ConfigMaps) *Version {
	if c.LastGood.Consumers == nil {
		return nil
	}
	for _, origin := range []Origin{c.LastGood.Origin, OriginOf(c.Policy)} {
		if found := configMaps(c.LastGood.Namespace, origin); len(found) > 0 || origin.Selects() {
			return c.LastGood.withConsumers(origin, found)
		}
	}
	return nil
}
