// Package admission reads what package resolve needs of the cluster, and publishes the result.
package admission

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/controller/watched"
	"github.com/headgate-dev/headgate/internal/resolve"
)

// Reconciler resolves one namespace at a time, as policies can conflict only within one. The
// exceptions run one way: a route's policy must agree with those of its Gateways, and any with the ceilings.
type Reconciler struct {
	// Client reads from the cache, and Direct from the API server.
	Client      client.Client
	Direct      client.Reader
	Resolutions *Resolutions
	Surveyor    *Surveyor
	// Namespace is the manager's own, which holds the shared enforcer.
	Namespace string

	configMapVersions cache.Cache
	// lists holds what each namespace was last resolved with, so that an edit of one policy does
	// not read the consumers of all.
	lists watched.Map[string, *lists]
	// ceilings is nil until the cluster policies have first been resolved.
	ceilings watched.Map[struct{}, *ceilings]
}

const byEnforcer = "enforcer"

// Register adds the reconciler to a manager.
func (r *Reconciler) Register(ctx context.Context, mgr manager.Manager) (err error) {
	if r.configMapVersions, err = newConfigMapVersions(mgr); err != nil {
		return err
	}
	indexErr := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.RateLimitPolicy{}, byEnforcer, func(policy client.Object) []string {
		return []string{resolve.EnforcerKey(policy.(*v1alpha1.RateLimitPolicy).EnforcerUnder(r.Namespace)).String()}
	})
	return errors.Join(indexErr, r.Resolutions.ClusterPolicies.register(mgr, r.Surveyor.Kinds), kube.NewController(mgr, "admission", 4).
		For(&corev1.Namespace{}).
		Watches(&corev1.Service{}, kube.Enqueue(namespaceOf)).
		Watches(&v1alpha1.RateLimitPolicy{}, kube.Enqueue(namespaceOf), kube.SpecChanged).
		Watches(&v1alpha1.RateLimitEnforcer{}, kube.Enqueue(r.tenantsOf), kube.SpecChanged).
		WatchesRawSource(source.Kind[client.Object](r.configMapVersions, configMapVersion(), kube.Enqueue(r.readersOf))).
		WatchesRawSource(r.Surveyor.Changes(r.Surveyor.namespacesInNeed)).
		WatchesRawSource(r.Resolutions.Source(r.routesBelow)).
		Watches(&corev1.Namespace{}, kube.Enqueue(r.clusterIfUsed)).
		Watches(&corev1.Service{}, kube.Enqueue(r.clusterIfUsed)).
		Watches(&v1alpha1.RateLimitEnforcer{}, kube.Enqueue(r.clusterIfUsed), kube.SpecChanged).
		WatchesRawSource(r.Resolutions.ClusterPolicies.changes(specRevision, func(string) types.NamespacedName { return clusterKey[0] })).
		WatchesRawSource(r.Resolutions.Source(r.clusterBelow)).
		WatchesRawSource(r.ceilings.Source(r.teamsBelow)).
		Complete(r))
}

func namespaceOf(_ context.Context, object client.Object) []types.NamespacedName {
	return []types.NamespacedName{{Name: object.GetNamespace()}}
}

// routesBelow returns the namespaces that may have to agree with the new terms of a Gateway.
func (r *Reconciler) routesBelow(_ context.Context, _ string, before, after *resolve.Resolution) []types.NamespacedName {
	if maps.Equal(cmp.Or(before, &resolve.Resolution{}).Gateways, cmp.Or(after, &resolve.Resolution{}).Gateways) {
		return nil
	}
	return r.Surveyor.namespacesInNeed()
}

// tenantsOf asks the cache too, as a first resolution may be in the making.
func (r *Reconciler) tenantsOf(ctx context.Context, enforcer client.Object) []types.NamespacedName {
	key, namespaces := client.ObjectKeyFromObject(enforcer), namespaceOf(ctx, enforcer)
	naming := kube.Keys(ctx, r.Client, &v1alpha1.RateLimitPolicyList{}, client.MatchingFields{byEnforcer: key.String()})
	for _, policy := range slices.AppendSeq(naming, maps.Keys(r.Resolutions.On(key))) {
		namespaces = append(namespaces, types.NamespacedName{Name: policy.Namespace})
	}
	return namespaces
}

// readersOf skips a ConfigMap only if its namespace is known to have been resolved without it.
func (r *Reconciler) readersOf(ctx context.Context, configMap client.Object) []types.NamespacedName {
	if known := r.lists.Get(configMap.GetNamespace()); known != nil && !known.concerns(configMap) {
		return nil
	}
	return namespaceOf(ctx, configMap)
}

// Reconcile implements reconcile.Reconciler. The request's name is the namespace, or Cluster.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	namespace := request.Name
	above := r.ceilings.Get(struct{}{})
	if above == nil && namespace != Cluster {
		return reconcile.Result{}, nil // their arrival brings another reconciliation
	}
	complete := namespace != Cluster || r.teamsResolved(ctx)
	g := newGatherer(r, cmp.Or(r.lists.Get(namespace), &lists{}).configMaps)
	r.lists.Set(namespace, nil) // meanwhile, any ConfigMap may turn out to be needed
	inUse, err := g.gather(ctx, namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	if r.Surveyor.users.Set(namespace, g.needsTopology); g.needsTopology {
		if g.Topology = r.Surveyor.Topology(); g.Topology == nil {
			return reconcile.Result{}, nil // to resolve without it would lift limits, and its arrival brings another reconciliation
		}
	}
	if namespace != Cluster {
		if g.Ceilings = *above; g.needsTopology {
			g.OtherGateways = r.Resolutions.gatewaysOutside(namespace)
		}
	}
	if !inUse {
		r.Resolutions.Set(namespace, nil)
		return reconcile.Result{}, nil
	}
	resolution := resolve.Resolve(&g.Objects, r.Resolutions.Get(namespace))
	for _, binding := range resolution.Bindings {
		if failure := g.implicitFailures[binding.Wants]; failure != "" {
			binding.Refusal.Message += ", and creating it failed: " + failure
		}
	}
	if namespace == Cluster {
		if r.ceilings.Set(struct{}{}, &resolution.Ceilings); !complete {
			return reconcile.Result{RequeueAfter: kube.RecheckInterval}, nil
		}
	}
	r.lists.Set(namespace, &lists{g.ConfigMaps, g.selectors})
	r.Resolutions.Set(namespace, resolution)
	if g.lookedUpPorts || len(g.implicitFailures) > 0 { // no watch will tell about either
		return reconcile.Result{RequeueAfter: kube.RecheckInterval}, nil
	}
	return reconcile.Result{}, nil
}
