package resolve

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/lint"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/roster"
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
	// Scope is set for a cluster policy, whose Namespace is empty.
	TargetSelectors []v1alpha1.TargetSelector `json:"targetSelectors,omitempty"`
	Scope           *v1alpha1.ClusterScope    `json:"scope,omitempty"`
	Origin
	// TrustsNone says that the spec has trustedProxies: [], and so asks for the peer's address in so many words.
	TrustsNone bool `json:"trustsNone,omitempty"`
}

// Policy returns the policy's namespace and name.
func (r *Record) Policy() types.NamespacedName { return Key(r.Namespace, r.Name) }

// Kind returns the policy's kind.
func (r *Record) Kind() string {
	if r.Scope != nil {
		return v1alpha1.ClusterPolicyKind
	}
	return v1alpha1.PolicyKind
}

// Version is a compiled policy for one enforcer. It never changes.
type Version struct {
	Record
	Enforcer types.NamespacedName
	Document string
	// ConsumersVersion is the revision of the consumers' ConfigMaps, if known, and Warnings name
	// their entries that could not be used as written.
	ConsumersVersion string
	Warnings         []string
	// ShardHashes are those that the document lists.
	ShardHashes []string

	// The rest sums up the document. A version with selectors may be both InPlace and Gateway.
	Proxy, InPlace, Gateway bool
	Limits                  []string
	TopKeys                 int
	// Mode is the strictest of its limits' modes.
	Mode       wire.Mode
	Allowances []lint.Allowance
	// LongLimit names a limit that counts over a day or more, if there is one.
	LongLimit string
	// historyLimit names one that keeps history.
	historyLimit string
	// NeedResponse names the limits that need the response, and LongestDelay is the longest that any may hold a request.
	NeedResponse []string
	LongestDelay time.Duration
	// ReadsBody says that a limit, a tier or an exemption reads the request's body.
	ReadsBody bool
	// ReadsGatewayClaims says that it reads claims, and verifies no token itself.
	ReadsGatewayClaims bool
	// Consumers is nil for a policy without any.
	Consumers *int32
	JWKSURL   *url.URL
	// Doubts are the fields that will not do what they look like.
	Doubts []lint.Warning
	Traits lint.Traits

	// roster is nil without consumers.
	roster      *roster.Roster
	countsApart bool
	// specSize is that of the document before the manager fills it in.
	specSize int
}

// Lists are the ConfigMaps that a policy names or selects. Each field may be nil.
type Lists struct {
	// Consumers are in the order of their names.
	Consumers []*corev1.ConfigMap
	Prices    *corev1.ConfigMap
	// Before is the policy's version so far. Its consumers keep the names and keys that now appear twice.
	Before *Version
}

// Compile returns the version that a policy's spec comes to, or its mistakes. The enforcer may be nil.
func Compile(policy *v1alpha1.RateLimitPolicy, enforcer *v1alpha1.RateLimitEnforcer, lists Lists) (*Version, field.ErrorList) {
	return compileIn(nil, policy, enforcer, lists)
}

// CompileCluster is Compile for a cluster policy.
func CompileCluster(policy *v1alpha1.ClusterRateLimitPolicy, enforcer *v1alpha1.RateLimitEnforcer) (*Version, field.ErrorList) {
	return compileIn(&policy.Spec.ClusterScope, policy.AsPolicy(), enforcer, Lists{})
}

func compileIn(scope *v1alpha1.ClusterScope, policy *v1alpha1.RateLimitPolicy, enforcer *v1alpha1.RateLimitEnforcer, lists Lists) (*Version, field.ErrorList) {
	compiled, mistakes := compile.Policy(policy, compile.Inputs{
		Enforcer: enforcer, Consumers: lists.Consumers, Roster: cmp.Or(lists.Before, &Version{}).roster, Prices: lists.Prices, Cluster: scope,
	})
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	record := Record{Namespace: policy.Namespace, Name: policy.Name, UID: policy.UID, TargetRefs: policy.Spec.TargetRefs, Origin: OriginOf(policy)}
	record.TargetSelectors, record.Scope = policy.Spec.TargetSelectors, scope
	own := policy.Spec.ClientIP
	record.TrustsNone = own != nil && own.TrustedProxies != nil && len(own.TrustedProxies) == 0
	version := newVersion(record, EnforcerKey(policy.Enforcer()), compiled.Policy, wire.Encode(compiled.Policy))
	version.setRoster(compiled.Roster, revisionOf(lists.Consumers...))
	return version, nil
}

// PricesFrom names the ConfigMap that a policy's spec takes its prices from, if any.
func PricesFrom(policy *v1alpha1.RateLimitPolicy) string {
	if policy.Spec.LLM == nil || policy.Spec.LLM.PricesFrom == nil {
		return ""
	}
	return policy.Spec.LLM.PricesFrom.Name
}

// Decode returns a new copy of the compiled policy. Only its shards are shared, and must not be changed.
func (v *Version) Decode() *wire.Policy {
	compiled, _ := wire.Decode[wire.Policy]([]byte(v.Document)) // every version was made from a document that decodes
	for _, shard := range v.Shards() {
		compiled.Consumers.Shards = append(compiled.Consumers.Shards, shard.Shard)
	}
	return compiled
}

func (v *Version) replaced(compiled *wire.Policy) *Version {
	return newVersion(v.Record, v.Enforcer, compiled, wire.Encode(compiled))
}

// without returns a version that lacks some of its targets, which are given by their places.
func (v *Version) without(refused []int) *Version {
	if len(refused) == 0 {
		return v
	}
	refs := slices.Clone(v.TargetRefs)
	next := v.changed(func(compiled *wire.Policy) {
		for _, i := range slices.Backward(refused) {
			compiled.Targets, refs = slices.Delete(compiled.Targets, i, i+1), slices.Delete(refs, i, i+1)
		}
	})
	next.TargetRefs = refs
	return next
}

// changed returns a version with the same consumers, and a document that differs in something else.
func (v *Version) changed(change func(*wire.Policy)) *Version {
	compiled := v.Decode()
	change(compiled)
	next := v.replaced(compiled)
	next.setRoster(v.roster, v.ConsumersVersion)
	return next
}

// ReadRecord returns the record of a policy's ConfigMap, or nil for any other ConfigMap. A team can write
// those of its own enforcer, so only a record without a namespace may have a Scope.
func ReadRecord(configMap *corev1.ConfigMap) *Record {
	record := new(Record)
	if json.Unmarshal([]byte(configMap.Annotations[wire.RecordAnnotation]), record) != nil || (record.Scope == nil) == (record.Namespace == "") ||
		configMap.Name != names.Policy(configMap.Labels[wire.EnforcerLabel], record.Policy()) {
		return nil
	}
	return record
}

// ReadVersion returns the version in a policy's ConfigMap, or nil if it is not as the manager left it.
// It lacks its shards until WithStoredShards adds them.
func ReadVersion(configMap *corev1.ConfigMap) *Version {
	record, document := ReadRecord(configMap), configMap.Data[wire.PolicyKey]
	if record == nil || record.Hash != wire.Hash([]byte(document)) || record.ConsumersFrom != "" && len(validation.IsDNS1123Subdomain(record.ConsumersFrom)) > 0 {
		return nil
	}
	compiled, err := wire.Decode[wire.Policy]([]byte(document))
	if err != nil || len(compiled.Targets) < len(record.TargetRefs) {
		return nil
	}
	version := newVersion(*record, Key(configMap.Namespace, configMap.Labels[wire.EnforcerLabel]), compiled, []byte(document))
	version.setRoster(roster.Restore(compiled, nil), "")
	return version
}

func newVersion(record Record, enforcer types.NamespacedName, compiled *wire.Policy, document []byte) *Version {
	record.Hash = wire.Hash(document)
	v := &Version{Record: record, Enforcer: enforcer, Document: string(document), Doubts: lint.Policy(compiled), Traits: lint.TraitsOf(compiled)}
	v.Proxy, v.InPlace = compiled.Integration == wire.IntegrationProxy, compiled.Integration == wire.IntegrationInPlace
	v.Gateway = compiled.Integration == wire.IntegrationGateway || (&v1alpha1.RateLimitPolicySpec{TargetRefs: record.TargetRefs, TargetSelectors: record.TargetSelectors}).OnGateways()
	v.Mode, v.Allowances, v.countsApart = wire.ModeDisabled, lint.AllowancesOf(compiled), compiled.CountsApart()
	if spec := *compiled; spec.Selects {
		spec.Routes, spec.Backends = nil, nil
		v.specSize = len(wire.Encode(&spec))
	}
	if v.TopKeys = compiled.TopKeys; record.TrustsNone {
		v.Doubts, v.Traits.NeedsClient = lint.TrustingNone(v.Doubts), false
	}
	for _, limit := range compiled.Limits {
		v.Limits = append(v.Limits, limit.Name)
		if v.Mode != wire.ModeEnforce && limit.Mode != wire.ModeDisabled {
			v.Mode = limit.Mode
		}
		if limit.Mode == wire.ModeEnforce {
			v.LongestDelay = max(v.LongestDelay, time.Duration(limit.MaxDelayMs)*time.Millisecond)
		}
		if limit.NeedsResponse() && limit.Mode != wire.ModeDisabled {
			v.NeedResponse = append(v.NeedResponse, limit.Name)
		}
		if limit.HistoryDays > 0 && limit.Mode != wire.ModeDisabled {
			v.historyLimit = cmp.Or(v.historyLimit, limit.Name)
		}
		long := limit.Calendar != nil && limit.Calendar.Period.Long() || limit.WindowMs >= (24*time.Hour).Milliseconds()
		if long && limit.Mode != wire.ModeDisabled && v.LongLimit == "" {
			v.LongLimit = limit.Name
		}
	}
	v.ReadsBody = compiled.HasBodySource()
	v.ReadsGatewayClaims = compiled.JWT == nil && slices.ContainsFunc(compiled.Sources(), func(s *wire.Source) bool { return s.From == wire.FromJWTClaim })
	if compiled.Consumers != nil {
		v.Consumers, v.ShardHashes = new(int32(compiled.Consumers.Len())), compiled.Consumers.ShardHashes
	}
	if compiled.JWT != nil && compiled.JWT.JWKSURI != "" {
		v.JWKSURL, _ = url.Parse(compiled.JWT.JWKSURI) // the compiler has checked it
	}
	return v
}
