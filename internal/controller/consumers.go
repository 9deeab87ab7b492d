package controller

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/controller/admit"
)

// followConsumers gives each last good version in a plan its present consumers, so that a refused
// edit keeps no revoked key alive. Consumers have no bearing on the rest of a plan.
func (g *gatherer) followConsumers(ctx context.Context, candidates []admit.Candidate, plan *admit.Plan) error {
	for _, candidate := range candidates {
		verdict := plan.Verdicts[candidate.Policy.Name]
		if verdict.Refusal == nil || verdict.InForce == nil || verdict.InForce.Consumers == nil {
			continue
		}
		followed, err := g.follow(ctx, candidate.Policy, verdict.InForce)
		if err != nil {
			return fmt.Errorf("reading the consumers of policy %s: %w", candidate.Policy.Name, err)
		}
		// Those of the refused edit give way to those in force.
		verdict.Notes = slices.DeleteFunc(verdict.Notes, func(note admit.Issue) bool { return note.Reason == v1alpha1.ReasonInvalidConsumers })
		verdict.InForce, verdict.Notes = followed.version, append(verdict.Notes, followed.notes...)
	}
	return nil
}

// follow reads a last good version's own ConfigMap or, if that is gone, the one that the refused
// edit names. Without either, the version keeps the consumers that it has.
func (g *gatherer) follow(ctx context.Context, policy *v1alpha1.RateLimitPolicy, lastGood *admit.Version) (compilation, error) {
	for _, name := range []string{lastGood.ConsumersFrom, admit.ConsumersFrom(policy)} {
		resourceVersion, err := g.consumersVersion(ctx, name)
		if err != nil {
			return compilation{}, err
		}
		if resourceVersion == "" {
			continue
		}
		inputs := compileInputs{policy: policy.UID, lastGood: lastGood, consumersVersion: resourceVersion}
		result, ok := g.previous[inputs]
		if !ok {
			configMap, err := find[corev1.ConfigMap](ctx, g.direct, named(g.namespace, name))
			if err != nil {
				return compilation{}, err
			}
			if configMap == nil {
				continue
			}
			version, warnings := lastGood.WithConsumers(name, compile.ConsumerEntries(configMap))
			result = compilation{version: version, notes: consumerNotes(warnings)}
		}
		inputs.lastGood = result.version // as the next plan will find it
		g.current[inputs] = result
		return result, nil
	}
	return compilation{version: lastGood}, nil
}

// consumersVersion returns the resourceVersion of a ConfigMap, or nothing if there is no such one.
func (g *gatherer) consumersVersion(ctx context.Context, name string) (string, error) {
	version := configMapVersion()
	err := g.configMapVersions.Get(ctx, named(g.namespace, name), version)
	return version.ResourceVersion, client.IgnoreNotFound(err)
}

func consumerNotes(warnings []string) []admit.Issue {
	if len(warnings) == 0 {
		return nil
	}
	return []admit.Issue{{Reason: v1alpha1.ReasonInvalidConsumers, Message: listSome(warnings)}}
}
