package workload

import (
	"cmp"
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
	"github.com/headgate-dev/headgate/internal/controller/admission"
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
func (r *reconciliation) applyPolicies(ctx context.Context) error {
	for policy, configMap := range r.stored {
		if r.memory.index[policy] == nil {
			r.memory.index[policy] = resolve.ReadVersion(configMap)
		}
	}
	running, err := r.releasePolicies(ctx)
	if err != nil {
		return err
	}
	maps.Copy(running, r.versions)
	var errs []error
	issues := map[types.NamespacedName]*resolve.Issue{}
	for _, name := range slices.Sorted(maps.Keys(running)) {
		version := running[name]
		err := r.apply(ctx, append(r.unwrittenShards(version), resources.PolicyConfigMap(r.enforcer, version))...)
		issue := apply.IssueOf(err)
		if err == nil {
			r.memory.index[version.Policy()] = version
		} else if issue == nil {
			return err // the API server is away, so the rest would fail too
		} else {
			issues[version.Policy()], errs = issue, append(errs, r.retryable(err))
		}
	}
	r.Failures.Set(r.memory.id, issues)
	return errors.Join(errs...)
}

// releasePolicies takes the policies that are no longer in force here out of the index. It returns
// those that stay until their traffic has moved, by the name of their ConfigMap.
func (r *reconciliation) releasePolicies(ctx context.Context) (map[string]*resolve.Version, error) {
	leaving, movedSince := map[string]*resolve.Version{}, map[types.NamespacedName]time.Time{}
	defer func() { r.memory.movedSince = movedSince }()
	for key, old := range r.memory.index {
		name := names.Policy(r.key.Name, key)
		if r.versions[name] != nil {
			continue
		}
		_, policy, err := r.Resolutions.FindPolicy(ctx, r.Client, key)
		if err != nil {
			return nil, err
		}
		binding, serves := r.Resolutions.Binding(key), false
		switch {
		case policy == nil && (key.Namespace != admission.Cluster || r.Resolutions.ClusterPolicies.Unseen() == nil):
		case binding == nil || binding.RunsOn(r.key):
			r.after(drainRecheck) // the binding is still to come, or came just now
			r.facts.Policies++
			continue
		case binding.InForce != nil && old != nil:
			if serves, err = r.stillServes(ctx, old, binding, movedSince); err != nil {
				return nil, err
			}
		}
		if serves {
			r.after(drainRecheck)
			leaving[name] = old.WithConsumersOf(binding.InForce)
		} else {
			delete(r.memory.index, key)
		}
	}
	return leaving, nil
}

// stillServes keeps the old version of a policy that has moved to another enforcer, until its
// traffic can have followed.
func (r *reconciliation) stillServes(ctx context.Context, old *resolve.Version, binding *resolve.Binding, movedSince map[types.NamespacedName]time.Time) (bool, error) {
	policy := old.Policy()
	namespace, err := kube.Namespace(ctx, r.Client, policy.Namespace)
	if err != nil || !resolve.MayRun(r.enforcer, namespace, old) {
		return false, err
	}
	successor, err := kube.Find[v1alpha1.RateLimitEnforcer](ctx, r.Client, binding.InForce.Enforcer)
	if err != nil {
		return false, err
	}
	if successor == nil {
		return true, nil
	}
	view := r.Views.Get(kube.IDOf(successor))
	loaded := view.Runs(policy.String(), binding.InForce.Hash) && (!binding.InForce.Gateway || view.ExtProcPods == view.ReadyPods)
	if !loaded || slices.ContainsFunc(r.fronts, func(front *corev1.Service) bool {
		return slices.ContainsFunc(binding.Fronts, func(moved *resolve.Front) bool { return moved.Service.Name == front.Name })
	}) {
		return true, nil
	}
	movedSince[policy] = cmp.Or(r.memory.movedSince[policy], r.now)
	return !r.elapsed(movedSince[policy], min(moveGrace, r.RouteDrain)), nil
}

// sweepPolicies deletes the ConfigMaps of the policies that have left the index, and the shards that are no longer needed.
func (r *reconciliation) sweepPolicies(ctx context.Context) error {
	for policy, configMap := range r.stored {
		if _, listed := r.memory.index[policy]; !listed {
			if err := r.remove(ctx, configMap); err != nil {
				return err
			}
		}
	}
	return r.sweepShards(ctx)
}

func (r *reconciliation) findStored(ctx context.Context) error {
	var list corev1.ConfigMapList
	err := r.Client.List(ctx, &list, client.InNamespace(r.key.Namespace), client.UnsafeDisableDeepCopy,
		client.MatchingLabels{wire.EnforcerLabel: r.key.Name})
	r.stored, r.shards = map[types.NamespacedName]*corev1.ConfigMap{}, map[string]*corev1.ConfigMap{}
	for i := range list.Items {
		configMap := &list.Items[i]
		if record := resolve.ReadRecord(configMap); record != nil && r.owns(configMap) {
			r.stored[record.Policy()] = configMap
		} else if configMap.Labels[names.ComponentLabel] == names.ComponentConsumers && r.owns(configMap) {
			r.shards[configMap.Name] = configMap
		}
	}
	return err
}

// recoverIndex reads the index after a restart. If its ConfigMap is lost or damaged, the status of
// the policies tells which of them the pods run.
func (r *reconciliation) recoverIndex(ctx context.Context, configMap *corev1.ConfigMap) (policyIndex, error) {
	index := policyIndex{}
	if stored := resources.ReadIndex(configMap); stored != nil {
		for _, policy := range stored.Policies {
			namespace, name, _ := strings.Cut(policy, "/")
			index[resolve.Key(namespace, name)] = nil
		}
		return index, nil
	}
	var policies v1alpha1.RateLimitPolicyList
	if err := r.Client.List(ctx, &policies, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for _, policy := range r.Resolutions.ClusterPolicies.All() {
		policies.Items = append(policies.Items, *policy.AsPolicy())
	}
	for i := range policies.Items {
		policy := &policies.Items[i]
		if status := &policy.Status; status.Enforcer != nil && resolve.EnforcerKey(*status.Enforcer) == r.key && (len(status.Targets) > 0 || status.Selection != nil) {
			index[client.ObjectKeyFromObject(policy)] = nil
		}
	}
	return index, nil
}
