package cli

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/cli/simulate"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/source"
	"github.com/headgate-dev/headgate/internal/wire"
)

// givenPolicy is a compiled policy, and the file or cluster that it came from.
type givenPolicy = simulate.Policy

// loadPolicies returns the policies of the files or, without files, the named one of the cluster.
// What may make them differ from the real thing goes to standard error.
func (a *app) loadPolicies(ctx context.Context, files []string, name string) ([]givenPolicy, error) {
	if len(files) == 0 {
		policy, err := a.livePolicy(ctx, name)
		return []givenPolicy{{Policy: policy, Origin: "in the cluster"}}, err
	}
	checked, err := a.check(files)
	if err != nil {
		return nil, err
	}
	for _, finding := range checked.Findings {
		finding.print(a.ErrOut)
	}
	if checked.Valid && len(checked.compiled) == 0 {
		return nil, fail(exitInvalid, "the files hold no RateLimitPolicy")
	}
	return checked.compiled, checked.err()
}

func (a *app) livePolicy(ctx context.Context, name string) (*wire.Policy, error) {
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	policy, err := c.policy(ctx, name)
	if err != nil {
		return nil, err
	}
	// A valid policy limits nothing on a route or a pod that the manager could not attach it to.
	if state, message := stateOf(policy); (state == "NotAccepted" || state == "NotReady") && isAttached(policy) {
		reason, _, _ := strings.Cut(message, ":")
		render.Line(a.ErrOut, "note: policy %s is %s (%s), so it may not be in force as shown; see 'kubectl headgate top %[1]s'", render.Policy(policy.id()), state, reason)
	}
	return a.compile(ctx, c, policy)
}

// isAttached reports whether it is the manager that has to bring a policy's requests to it.
func isAttached(policy anyPolicy) bool {
	integration := policy.Spec.EffectiveIntegration()
	return integration == v1alpha1.IntegrationGateway || integration == v1alpha1.IntegrationInPlace
}

// compile reads what a policy of the cluster refers to, and compiles its current spec.
func (a *app) compile(ctx context.Context, c *cluster, policy anyPolicy) (*wire.Policy, error) {
	ref, enforcer := policy.EnforcerUnder(a.managerNamespace), &v1alpha1.RateLimitEnforcer{}
	// Status knows where the manager runs, but may name the enforcer of an earlier spec.
	if running := a.enforcerOf(policy); policy.Spec.EnforcerRef == nil && ref.Name == v1alpha1.SharedEnforcerName && running.Name == ref.Name {
		ref = running
	}
	err := c.headgate.Get().Namespace(ref.Namespace).Resource(enforcerResource).Name(ref.Name).Do(ctx).Into(enforcer)
	// A tenant often may not read a shared enforcer, which gives only defaults.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		enforcer = nil
		render.Line(a.ErrOut, "note: the enforcer's clientIP defaults are left out: %v", err)
	} else if err != nil {
		return nil, apiFailure(err, "get", enforcerResource, ref.Namespace)
	}
	list := func(what, name string) (*corev1.ConfigMap, error) {
		if name == "" {
			return nil, nil
		}
		found, err := c.core.ConfigMaps(policy.Namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			render.Line(a.ErrOut, "note: no %s are known: %v", what, err)
			return nil, nil
		}
		return found, apiFailure(err, "get", "configmaps", policy.Namespace)
	}
	var lists resolve.Lists
	origin := resolve.OriginOf(policy.RateLimitPolicy)
	referred, err := list("consumers", origin.ConsumersFrom)
	if err != nil {
		return nil, err
	}
	configMaps := []*corev1.ConfigMap{referred}
	if origin.Selects() {
		selected, err := c.core.ConfigMaps(policy.Namespace).List(ctx, metav1.ListOptions{LabelSelector: origin.ConsumersSelector})
		if err != nil {
			return nil, apiFailure(err, "list", "configmaps", policy.Namespace)
		}
		for i := range selected.Items {
			configMaps = append(configMaps, &selected.Items[i])
		}
	}
	lists.Consumers = origin.Among(policy.Namespace, slices.Values(configMaps))
	if lists.Prices, err = list("prices", resolve.PricesFrom(policy.RateLimitPolicy)); err != nil {
		return nil, err
	}
	version, errs := source.CompileEither(policy.RateLimitPolicy, policy.scope, enforcer, lists)
	if len(errs) > 0 {
		return nil, fail(exitInvalid, "policy %s is invalid: %w", render.Policy(policy.id()), errs.ToAggregate())
	}
	return version.Decode(), nil
}

// named returns the policies that NAME, NAMESPACE/NAME or crlp/NAME may mean. The empty name means any.
func named(policies []givenPolicy, name string) []givenPolicy {
	if kind, rest, qualified := strings.Cut(name, "/"); qualified && isClusterKind(kind) {
		name = "/" + rest
	}
	return slices.DeleteFunc(slices.Clone(policies), func(p givenPolicy) bool { return name != "" && name != p.Name && name != p.ID() })
}

// only returns the one policy that a name means, or says how to pick one.
func only(policies []givenPolicy, name, how string) (givenPolicy, error) {
	found := named(policies, name)
	if len(found) == 1 {
		return found[0], nil
	}
	var ids []string
	for _, policy := range policies {
		ids = append(ids, render.Policy(policy.ID()))
	}
	if len(found) == 0 {
		return givenPolicy{}, fail(exitNotFound, "the files have no policy %q; they have %s", name, strings.Join(ids, ", "))
	}
	return givenPolicy{}, fail(exitUsage, "pick one policy with %s: the files have %s", how, strings.Join(ids, ", "))
}

func oneStdin(paths []string) error {
	if first := slices.Index(paths, "-"); first >= 0 && slices.Contains(paths[first+1:], "-") {
		return fail(exitUsage, "standard input can be read only once, so give - for one file")
	}
	return nil
}
