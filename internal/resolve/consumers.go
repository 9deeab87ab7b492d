package resolve

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/roster"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Origin says which ConfigMaps a policy takes its consumers from. At most one field is set.
type Origin struct {
	// ConsumersFrom names one. The first release did not record it.
	ConsumersFrom string `json:"consumersFrom,omitempty"`
	// ConsumersSelector is spelt as kubectl takes it.
	ConsumersSelector string `json:"consumersSelector,omitempty"`
}

// OriginOf returns that of a policy's spec. A selector that is empty or cannot be read gives none.
func OriginOf(policy *v1alpha1.RateLimitPolicy) Origin {
	consumers := cmp.Or(policy.Spec.Consumers, &v1alpha1.Consumers{})
	if consumers.ConfigMapRef.Name != "" || consumers.ConfigMapSelector == nil {
		return Origin{ConsumersFrom: consumers.ConfigMapRef.Name}
	}
	selector, err := metav1.LabelSelectorAsSelector(consumers.ConfigMapSelector)
	if err != nil {
		return Origin{}
	}
	return Origin{ConsumersSelector: selector.String()}
}

// Selects reports whether it goes by labels.
func (o Origin) Selects() bool { return o.ConsumersSelector != "" }

// Field returns the field of the spec that says it.
func (o Origin) Field() string {
	if o.Selects() {
		return "spec.consumers.configMapSelector"
	}
	return "spec.consumers.configMapRef"
}

// Takes returns the test of a ConfigMap, for a policy in a namespace. No selector takes one of the manager's.
func (o Origin) Takes(namespace string) func(configMap metav1.Object) bool {
	if !o.Selects() {
		return func(c metav1.Object) bool {
			return o.ConsumersFrom != "" && c.GetNamespace() == namespace && c.GetName() == o.ConsumersFrom
		}
	}
	selector, err := labels.Parse(o.ConsumersSelector)
	return func(c metav1.Object) bool {
		return err == nil && c.GetNamespace() == namespace && selector.Matches(labels.Set(c.GetLabels())) && !isManagers(c)
	}
}

// isManagers takes any one mark, as the others may have been removed.
func isManagers(configMap metav1.Object) bool {
	_, labelled := configMap.GetLabels()[wire.EnforcerLabel]
	owner := metav1.GetControllerOfNoCopy(configMap)
	return labelled || configMap.GetLabels()[names.ManagedByLabel] == names.ManagedBy || owner != nil && owner.Kind == v1alpha1.EnforcerKind
}

// Among returns the ConfigMaps that it takes of some, which may be nil, in the order of their names.
func (o Origin) Among(namespace string, configMaps iter.Seq[*corev1.ConfigMap]) (taken []*corev1.ConfigMap) {
	if o == (Origin{}) {
		return nil
	}
	takes := o.Takes(namespace)
	for configMap := range configMaps {
		if configMap != nil && takes(configMap) {
			taken = append(taken, configMap)
		}
	}
	slices.SortFunc(taken, func(a, b *corev1.ConfigMap) int { return strings.Compare(a.Name, b.Name) })
	return taken
}

// Shards returns those that the document lists. Only a version that was read from its ConfigMap can lack any.
func (v *Version) Shards() []*roster.Shard { return cmp.Or(v.roster, &roster.Roster{}).Shards }

// setRoster finishes a new version.
func (v *Version) setRoster(consumers *roster.Roster, revision string) {
	if consumers != nil {
		v.roster, v.ConsumersVersion, v.Warnings = consumers, revision, consumers.Warnings
	}
}

// WithStoredShards returns a version from ReadVersion with those of its shards that are as the manager left
// them. find returns a ConfigMap of the enforcer's namespace, or nil.
func (v *Version) WithStoredShards(find func(name string) (*corev1.ConfigMap, error)) (*Version, error) {
	if len(v.ShardHashes) == 0 {
		return v, nil
	}
	documents := map[string]string{}
	for _, hash := range v.ShardHashes {
		configMap, err := find(names.Shard(v.Enforcer.Name, v.Policy(), hash))
		if err != nil {
			return nil, err
		}
		documents[hash] = cmp.Or(configMap, &corev1.ConfigMap{}).Data[wire.ShardKey]
	}
	next := new(*v)
	next.setRoster(roster.Restore(v.Decode(), documents), "")
	next.Consumers = new(int32(next.Decode().Consumers.Len()))
	return next, nil
}

// withConsumers returns a version that has consumers, with those of some ConfigMaps in their place. It
// goes on naming its own ConfigMap, which may come back.
func (v *Version) withConsumers(origin Origin, configMaps []*corev1.ConfigMap) *Version {
	revision := revisionOf(configMaps...)
	if revision != "" && revision == v.ConsumersVersion {
		return v
	}
	compiled := v.Decode()
	return v.withRoster(compiled, roster.Read(compiled, configMaps, origin.Selects(), v.roster), cmp.Or(v.Origin, origin), revision)
}

// WithConsumersOf returns a version with the consumers of its successor, if both have any.
func (v *Version) WithConsumersOf(successor *Version) *Version {
	if v.Consumers == nil || successor.Consumers == nil ||
		v.ConsumersVersion != "" && v.ConsumersVersion == successor.ConsumersVersion && v.Origin == successor.Origin {
		return v
	}
	compiled := v.Decode()
	return v.withRoster(compiled, successor.roster.For(compiled), successor.Origin, successor.ConsumersVersion)
}

func (v *Version) withRoster(compiled *wire.Policy, consumers *roster.Roster, origin Origin, revision string) *Version {
	compiled, consumers = consumers.Into(compiled)
	next := v.replaced(compiled)
	next.Origin = origin
	next.setRoster(consumers, revision)
	return next
}

func (v *Version) notes() []Issue {
	if len(v.Warnings) == 0 {
		return nil
	}
	return []Issue{{Reason: v1alpha1.ReasonInvalidConsumers, Message: ListSome(v.Warnings)}}
}
