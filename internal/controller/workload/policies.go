package workload

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/apply"
	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// moveGrace is how long a policy stays on its old enforcer after its front Service has left that,
// while the nodes learn of it.
const moveGrace = 5 * time.Second

// policyIndex holds the policies that an enforcer's pods must run, each with the version that was
// last written, or nil if that is not known. A policy enters once its ConfigMap has been written,
// since a new pod waits for every one that is listed. The loss of a ConfigMap takes none out.
type policyIndex map[types.NamespacedName]*resolve.Version

func (index policyIndex) document() *wire.Index {
	document := &wire.Index{Version: wire.Version}
	for policy := range index {
		document.Policies = append(document.Policies, policy.String())
	}
	slices.Sort(document.Policies)
	return document
}

// applyPolicies writes the ConfigMaps of the policies that run here, and updates the index in memory.
func (p *reconciliation) applyPolicies(ctx context.Context) error {
	for policy, configMap := range p.stored {
		if p.memory.index[policy] == nil {
			p.memory.index[policy] = resolve.ReadVersion(configMap)
		}
	}
	running, err := p.releasePolicies(ctx)
	if err != nil {
		return err
	}
	maps.Copy(running, p.versions)
	var errs []error
	issues := map[types.NamespacedName]*resolve.Issue{}
	for _, name := range slices.Sorted(maps.Keys(running)) {
		version := running[name]
		err := p.apply(ctx, resources.PolicyConfigMap(p.enforcer, version))
		issue := apply.IssueOf(err)
		if err == nil {
			p.memory.index[version.Policy()] = version
		} else if issue == nil {
			return err // the API server is away, so the rest would fail too
		} else {
			issues[version.Policy()], errs = issue, append(errs, p.retryable(err))
		}
	}
	p.Failures.Set(p.memory.id, issues)
	return errors.Join(errs...)
}

// releasePolicies takes the policies that are no longer in force here out of the index. It returns
// those that stay until their traffic has moved, by the name of their ConfigMap.
func (p *reconciliation) releasePolicies(ctx context.Context) (map[string]*resolve.Version, error) {
	leaving, movedSince := map[string]*resolve.Version{}, map[types.NamespacedName]time.Time{}
	defer func() { p.memory.movedSince = movedSince }()
	for key, old := range p.memory.index {
		name := names.Policy(p.key.Name, key)
		if p.versions[name] != nil {
			continue
		}
		policy, err := kube.Find[v1alpha1.RateLimitPolicy](ctx, p.Client, key)
		if err != nil {
			return nil, err
		}
		binding, serves := p.Resolutions.Binding(key), false
		switch {
		case policy == nil:
		case binding == nil || binding.RunsOn(p.key):
			p.after(drainRecheck) // the binding is still to come, or came just now
			p.facts.Policies++
			continue
		case binding.InForce != nil && old != nil:
			if serves, err = p.stillServes(ctx, old, binding, movedSince); err != nil {
				return nil, err
			}
		}
		if serves {
			p.after(drainRecheck)
			leaving[name] = old.WithConsumersOf(binding.InForce)
		} else {
			delete(p.memory.index, key)
		}
	}
	return leaving, nil
}

// stillServes keeps the old version of a policy that has moved to another enforcer, until its
// traffic can have followed.
func (p *reconciliation) stillServes(ctx context.Context, old *resolve.Version, binding *resolve.Binding, movedSince map[types.NamespacedName]time.Time) (bool, error) {
	policy := old.Policy()
	namespace, err := kube.Namespace(ctx, p.Client, policy.Namespace)
	if err != nil || !resolve.MayRun(p.enforcer, namespace, old) {
		return false, err
	}
	successor, err := kube.Find[v1alpha1.RateLimitEnforcer](ctx, p.Client, binding.InForce.Enforcer)
	if err != nil {
		return false, err
	}
	loaded := successor != nil && p.Views.Get(kube.IDOf(successor)).Runs(policy.String(), binding.InForce.Hash)
	if !loaded || slices.ContainsFunc(p.fronts, func(front *corev1.Service) bool {
		return slices.ContainsFunc(binding.Fronts, func(moved *resolve.Front) bool { return moved.Service.Name == front.Name })
	}) {
		return true, nil
	}
	movedSince[policy] = p.sinceOrNow(p.memory.movedSince[policy])
	return !p.elapsed(movedSince[policy], min(moveGrace, p.RouteDrain)), nil
}

// sweepPolicies deletes the ConfigMaps of the policies that have left the index.
func (p *reconciliation) sweepPolicies(ctx context.Context) error {
	for policy, configMap := range p.stored {
		if _, listed := p.memory.index[policy]; !listed {
			if err := p.remove(ctx, configMap); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *reconciliation) findStored(ctx context.Context) error {
	var list corev1.ConfigMapList
	err := p.Client.List(ctx, &list, client.InNamespace(p.key.Namespace), client.UnsafeDisableDeepCopy,
		client.MatchingLabels{wire.EnforcerLabel: p.key.Name})
	p.stored = map[types.NamespacedName]*corev1.ConfigMap{}
	for i := range list.Items {
		configMap := &list.Items[i]
		if record := resolve.ReadRecord(configMap); record != nil && p.owns(configMap) {
			p.stored[record.Policy()] = configMap
		}
	}
	return err
}

// recoverIndex reads the index after a restart. If its ConfigMap is lost or damaged, the status of
// the policies tells which of them the pods run.
func (p *reconciliation) recoverIndex(ctx context.Context, configMap *corev1.ConfigMap) (policyIndex, error) {
	index := policyIndex{}
	if stored := resources.ReadIndex(configMap); stored != nil {
		for _, policy := range stored.Policies {
			namespace, name, _ := strings.Cut(policy, "/")
			index[resolve.Key(namespace, name)] = nil
		}
		return index, nil
	}
	var policies v1alpha1.RateLimitPolicyList
	if err := p.Client.List(ctx, &policies, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range policies.Items {
		policy := &policies.Items[i]
		if status := &policy.Status; status.Enforcer != nil && resolve.EnforcerKey(*status.Enforcer) == p.key && len(status.Targets) > 0 {
			index[client.ObjectKeyFromObject(policy)] = nil
		}
	}
	return index, nil
}
