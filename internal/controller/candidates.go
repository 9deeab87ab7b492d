package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/controller/names"
)

// maxListed is how many errors or warnings a condition's message spells out.
const maxListed = 10

// compilations remembers what a namespace's policies compiled to, so that an edit of one neither
// compiles the others nor reads their consumers.
type compilations map[compileInputs]compilation

type compileInputs struct {
	policy, enforcer                     types.UID
	policyGeneration, enforcerGeneration int64
	consumersVersion                     string
	// lastGood is set, in place of the generations, when only its consumers are compiled.
	lastGood *admit.Version
}

type compilation struct {
	version *admit.Version
	refusal *admit.Issue
	notes   []admit.Issue
}

// gatherer collects what one plan needs to know about each policy.
type gatherer struct {
	*admissionReconciler
	namespace string
	previous  compilations
	current   compilations
	enforcers map[types.NamespacedName]access
	// retry is set when something failed that no watch will tell about.
	retry bool
}

// access is an enforcer that the namespace may use, or why it may not.
type access struct {
	enforcer *v1alpha1.RateLimitEnforcer
	refusal  *admit.Issue
}

func (g *gatherer) candidates(ctx context.Context, policies []v1alpha1.RateLimitPolicy) ([]admit.Candidate, error) {
	g.previous, g.current = *cmp.Or(g.compiled.get(g.namespace), &compilations{}), compilations{}
	g.enforcers = map[types.NamespacedName]access{}
	candidates := make([]admit.Candidate, 0, len(policies))
	for i := range policies {
		policy := &policies[i]
		if policy.DeletionTimestamp != nil {
			continue
		}
		compiled, err := g.compile(ctx, policy)
		if err != nil {
			return nil, fmt.Errorf("compiling policy %s: %w", policy.Name, err)
		}
		lastGood, err := g.lastGood(ctx, policy)
		if err != nil {
			return nil, fmt.Errorf("finding the last good version of policy %s: %w", policy.Name, err)
		}
		candidates = append(candidates, admit.Candidate{
			Policy: policy, Current: compiled.version, Refusal: compiled.refusal, Notes: compiled.notes, LastGood: lastGood,
		})
	}
	return candidates, nil
}

// access looks up an enforcer once per plan, and creates the namespace's default if need be.
func (g *gatherer) access(ctx context.Context, key types.NamespacedName) (access, error) {
	if known, ok := g.enforcers[key]; ok {
		return known, nil
	}
	enforcer, err := find[v1alpha1.RateLimitEnforcer](ctx, g.client, key)
	if err != nil {
		return access{}, err
	}
	namespace, err := g.namespaceOf(ctx, g.namespace)
	if err != nil {
		return access{}, err
	}
	missing := admit.Issuef(v1alpha1.ReasonEnforcerNotFound, "spec.enforcerRef: RateLimitEnforcer %s does not exist", key)
	if enforcer == nil && key == named(g.namespace, v1alpha1.DefaultEnforcerName) && namespace.DeletionTimestamp == nil {
		if enforcer, err = g.createImplicit(ctx, key); err != nil {
			missing.Message += ", and creating it failed: " + err.Error()
			g.retry = true
		}
	}
	result := access{enforcer: enforcer}
	if enforcer == nil {
		result.refusal = missing
	} else if refusal := admit.Bars(enforcer, namespace); refusal != nil {
		result = access{refusal: refusal}
	}
	g.enforcers[key] = result
	return result, nil
}

// namespaceOf returns a namespace, without labels if the cache has yet to see it.
func (s *shared) namespaceOf(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return namespace, client.IgnoreNotFound(s.client.Get(ctx, named("", name), namespace))
}

func (g *gatherer) compile(ctx context.Context, policy *v1alpha1.RateLimitPolicy) (compilation, error) {
	access, err := g.access(ctx, admit.Key(policy.Enforcer()))
	if err != nil || access.refusal != nil {
		return compilation{refusal: access.refusal}, err
	}
	inputs := compileInputs{
		policy: policy.UID, policyGeneration: policy.Generation,
		enforcer: access.enforcer.UID, enforcerGeneration: access.enforcer.Generation,
	}
	if inputs.consumersVersion, err = g.consumersVersion(ctx, admit.ConsumersFrom(policy)); err != nil {
		return compilation{}, err
	}
	result, ok := g.previous[inputs]
	if !ok {
		if result, err = g.compileAfresh(ctx, policy, access.enforcer); err != nil {
			return compilation{}, err
		}
	}
	g.current[inputs] = result
	return result, nil
}

func (g *gatherer) compileAfresh(ctx context.Context, policy *v1alpha1.RateLimitPolicy, enforcer *v1alpha1.RateLimitEnforcer) (compilation, error) {
	inputs := compile.Inputs{Enforcer: enforcer}
	if consumers := policy.Spec.Consumers; consumers != nil {
		name := consumers.ConfigMapRef.Name
		configMap, err := find[corev1.ConfigMap](ctx, g.direct, named(g.namespace, name))
		if err != nil || configMap == nil {
			return compilation{refusal: admit.Issuef(v1alpha1.ReasonConsumersNotFound, "spec.consumers.configMapRef: ConfigMap %q does not exist", name)}, err
		}
		inputs.Consumers = compile.ConsumerEntries(configMap)
	}
	compiled, mistakes := compile.Policy(policy, inputs)
	if len(mistakes) > 0 {
		return compilation{refusal: &admit.Issue{Reason: v1alpha1.ReasonInvalid, Message: listSome(mistakes)}}, nil
	}
	return compilation{version: admit.NewVersion(policy, compiled.Policy), notes: consumerNotes(compiled.Warnings)}, nil
}

func listSome[T any](items []T) string {
	var parts []string
	for _, item := range items[:min(len(items), maxListed)] {
		parts = append(parts, fmt.Sprint(item))
	}
	if len(items) > maxListed {
		parts = append(parts, fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return strings.Join(parts, "; ")
}

// lastGood returns the version in force, unless its enforcer is gone or no longer permits it.
func (g *gatherer) lastGood(ctx context.Context, policy *v1alpha1.RateLimitPolicy) (*admit.Version, error) {
	version, err := g.inForce(ctx, policy)
	if version == nil {
		return nil, err
	}
	access, err := g.access(ctx, version.Enforcer)
	if access.enforcer == nil || !admit.MayFetchKeys(access.enforcer, version) {
		return nil, err
	}
	return version, nil
}

// inForce reads the board or, after a restart, the policy's ConfigMap. It looks only at enforcers
// that the policy itself names: anyone can write a ConfigMap that claims to be someone's policy.
func (g *gatherer) inForce(ctx context.Context, policy *v1alpha1.RateLimitPolicy) (*admit.Version, error) {
	key := client.ObjectKeyFromObject(policy)
	if verdict := g.board.verdict(key); verdict != nil && verdict.UID == policy.UID {
		return verdict.InForce, nil
	}
	for _, ref := range []*v1alpha1.EnforcerRef{policy.Status.Enforcer, new(policy.Enforcer())} {
		if ref == nil {
			continue
		}
		configMap, err := find[corev1.ConfigMap](ctx, g.client, named(ref.Namespace, names.Policy(ref.Name, key)))
		if err != nil {
			return nil, err
		}
		if configMap != nil {
			if version := admit.ReadVersion(configMap); version != nil && version.UID == policy.UID {
				return version, nil
			}
		}
	}
	return nil, nil
}
