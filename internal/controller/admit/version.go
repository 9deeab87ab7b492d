package admit

import (
	"encoding/json"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/controller/names"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Record is what a policy's ConfigMap holds besides the document, so that a restarted manager can
// keep that version in force although the policy has since been broken.
type Record struct {
	Namespace  string               `json:"namespace"`
	Name       string               `json:"name"`
	UID        types.UID            `json:"uid"`
	Hash       string               `json:"hash"`
	TargetRefs []v1alpha1.TargetRef `json:"targetRefs"`
	// ConsumersFrom names the ConfigMap of the consumers. The first release did not record it.
	ConsumersFrom string `json:"consumersFrom,omitempty"`
}

// Policy returns the policy's namespace and name.
func (r *Record) Policy() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// Version is a compiled policy for one enforcer. It never changes.
type Version struct {
	Record
	Enforcer types.NamespacedName
	Document string

	// The rest sums up the document.
	Proxy   bool
	Limits  []string
	TopKeys int
	// LongLimit names a limit that counts over a day or more, if there is one.
	LongLimit string
	// Consumers is nil for a policy without any.
	Consumers *int32
	JWKSURL   *url.URL
}

// NewVersion wraps what a policy compiled to.
func NewVersion(policy *v1alpha1.RateLimitPolicy, compiled *wire.Policy) *Version {
	document := wire.Encode(compiled)
	version := &Version{
		Record: Record{
			Namespace: policy.Namespace, Name: policy.Name, UID: policy.UID,
			Hash: wire.Hash(document), TargetRefs: policy.Spec.TargetRefs, ConsumersFrom: ConsumersFrom(policy),
		},
		Enforcer: Key(policy.Enforcer()),
		Document: string(document),
	}
	version.summarise(compiled)
	return version
}

// ConsumersFrom names the ConfigMap that a policy's spec takes its consumers from, if any.
func ConsumersFrom(policy *v1alpha1.RateLimitPolicy) string {
	if policy.Spec.Consumers == nil {
		return ""
	}
	return policy.Spec.Consumers.ConfigMapRef.Name
}

// WithConsumers returns a version that has consumers, with those of a ConfigMap in their place.
func (v *Version) WithConsumers(configMap string, entries map[string]string) (next *Version, warnings []string) {
	compiled := v.decode()
	consumers, warnings := compile.Consumers(compiled, entries)
	return v.replaced(compile.WithConsumers(compiled, consumers), configMap), warnings
}

// WithConsumersOf returns a version with the consumers of its successor, if both have any.
func (v *Version) WithConsumersOf(successor *Version) *Version {
	if v.Consumers == nil || successor.Consumers == nil {
		return v
	}
	return v.replaced(compile.WithConsumers(v.decode(), successor.decode().Consumers.Entries), successor.ConsumersFrom)
}

func (v *Version) decode() *wire.Policy {
	compiled, _ := wire.Decode[wire.Policy]([]byte(v.Document)) // every version was made from a document that decodes
	return compiled
}

func (v *Version) replaced(compiled *wire.Policy, consumersFrom string) *Version {
	document := wire.Encode(compiled)
	next := &Version{Record: v.Record, Enforcer: v.Enforcer, Document: string(document)}
	next.Hash, next.ConsumersFrom = wire.Hash(document), consumersFrom
	next.summarise(compiled)
	return next
}

// ReadRecord returns the record of a policy's ConfigMap, or nil for any other ConfigMap.
func ReadRecord(configMap *corev1.ConfigMap) *Record {
	record := new(Record)
	if json.Unmarshal([]byte(configMap.Annotations[names.RecordAnnotation]), record) != nil ||
		configMap.Name != names.Policy(configMap.Labels[wire.EnforcerLabel], record.Policy()) {
		return nil
	}
	return record
}

// ReadVersion returns the version in a policy's ConfigMap, or nil if it is not as the manager left it.
func ReadVersion(configMap *corev1.ConfigMap) *Version {
	record, document := ReadRecord(configMap), configMap.Data[wire.PolicyKey]
	if record == nil || record.Hash != wire.Hash([]byte(document)) {
		return nil
	}
	compiled, err := wire.Decode[wire.Policy]([]byte(document))
	if err != nil {
		return nil
	}
	version := &Version{
		Record:   *record,
		Enforcer: types.NamespacedName{Namespace: configMap.Namespace, Name: configMap.Labels[wire.EnforcerLabel]},
		Document: document,
	}
	version.summarise(compiled)
	return version
}

func (v *Version) summarise(compiled *wire.Policy) {
	v.Proxy = compiled.Integration == wire.IntegrationProxy
	v.TopKeys = compiled.TopKeys
	for _, limit := range compiled.Limits {
		v.Limits = append(v.Limits, limit.Name)
		long := limit.Calendar != nil || limit.WindowMs >= (24*time.Hour).Milliseconds()
		if long && limit.Mode != wire.ModeDisabled && v.LongLimit == "" {
			v.LongLimit = limit.Name
		}
	}
	if compiled.Consumers != nil {
		v.Consumers = new(int32(len(compiled.Consumers.Entries)))
	}
	if compiled.JWT != nil && compiled.JWT.JWKSURI != "" {
		v.JWKSURL, _ = url.Parse(compiled.JWT.JWKSURI) // the compiler has checked it
	}
}

// Key returns the namespace and name of an enforcer.
func Key(ref v1alpha1.EnforcerRef) types.NamespacedName {
	return types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
}
