package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
)

// gatherer collects the objects of one resolution.
type gatherer struct {
	*Reconciler
	resolve.Objects
	// known are the ConfigMaps of the resolution before.
	known map[types.NamespacedName]*corev1.ConfigMap
	// selectors are those that have been followed.
	selectors map[resolve.Origin]func(metav1.Object) bool
	// implicitFailures say why a default enforcer could not be created.
	implicitFailures             map[types.NamespacedName]string
	lookedUpPorts, needsTopology bool
}

func newGatherer(r *Reconciler, known map[types.NamespacedName]*corev1.ConfigMap) *gatherer {
	return &gatherer{Reconciler: r, known: known, selectors: map[resolve.Origin]func(metav1.Object) bool{}, implicitFailures: map[types.NamespacedName]string{}, Objects: resolve.Objects{
		Namespaces: map[string]*corev1.Namespace{},
		Enforcers:  map[types.NamespacedName]*v1alpha1.RateLimitEnforcer{},
		Services:   map[types.NamespacedName]*corev1.Service{},
		ConfigMaps: map[types.NamespacedName]*corev1.ConfigMap{},
		LastGood:   map[types.NamespacedName]*resolve.Version{},
	}}
}

// gather reports false for a namespace that holds nothing of Headgate's.
func (g *gatherer) gather(ctx context.Context, name string) (inUse bool, err error) {
	if name == Cluster {
		return g.gatherCluster(ctx)
	}
	var (
		policies  v1alpha1.RateLimitPolicyList
		enforcers v1alpha1.RateLimitEnforcerList
	)
	for _, list := range []client.ObjectList{&policies, &enforcers} {
		if err := g.Client.List(ctx, list, client.InNamespace(name), client.UnsafeDisableDeepCopy); err != nil {
			return false, err
		}
	}
	namespace, err := kube.Namespace(ctx, g.Client, name)
	if err = errors.Join(err, g.addServices(ctx, name)); err != nil {
		return false, err
	}
	g.Namespaces[name], inUse = namespace, len(policies.Items)+len(enforcers.Items) > 0
	for _, service := range g.Services {
		inUse = inUse || resolve.IsFront(service)
	}
	for i := range policies.Items {
		if policy := &policies.Items[i]; policy.DeletionTimestamp == nil {
			if err := g.addPolicy(ctx, policy, namespace); err != nil {
				return false, fmt.Errorf("reading what policy %s refers to: %w", policy.Name, err)
			}
		}
	}
	return inUse, nil
}

func (g *gatherer) addServices(ctx context.Context, namespace string) error {
	var services corev1.ServiceList
	err := g.Client.List(ctx, &services, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	for i := range services.Items {
		g.Services[client.ObjectKeyFromObject(&services.Items[i])] = &services.Items[i]
	}
	return err
}

// addPolicy adds a policy, its last good version, and what either refers to.
func (g *gatherer) addPolicy(ctx context.Context, policy *v1alpha1.RateLimitPolicy, namespace *corev1.Namespace) error {
	add := func(enforcer types.NamespacedName, consumers resolve.Origin, proxy, mayShare bool, targets []v1alpha1.TargetRef) error {
		err := errors.Join(g.addEnforcer(ctx, enforcer, namespace, mayShare), g.addConsumers(ctx, namespace.Name, consumers))
		if err != nil || !proxy {
			return err
		}
		return g.numberPorts(ctx, namespace.Name, targets)
	}
	integration := policy.Spec.EffectiveIntegration()
	mayShare := integration == v1alpha1.IntegrationGateway || integration == v1alpha1.IntegrationInPlace
	if mayShare {
		policy = new(*policy) // resolve does not know where the manager runs
		policy.Spec.EnforcerRef = new(policy.EnforcerUnder(g.Namespace))
	}
	g.Policies = append(g.Policies, policy)
	old, err := g.lastGood(ctx, policy)
	g.needsTopology = g.needsTopology || policy.Spec.OnGateways() || old != nil && old.Gateway
	if old != nil {
		g.LastGood[old.Policy()], err = old, add(old.Enforcer, old.Origin, old.Proxy, old.Gateway || old.InPlace, old.TargetRefs)
	}
	if err := errors.Join(err, g.addConfigMap(ctx, resolve.Key(namespace.Name, resolve.PricesFrom(policy)))); err != nil {
		return err
	}
	return add(resolve.EnforcerKey(policy.Enforcer()), resolve.OriginOf(policy), integration == v1alpha1.IntegrationProxy, mayShare, policy.Spec.TargetRefs)
}

// lastGood reads the resolution before or, after a restart, the policy's ConfigMap. It looks only at
// enforcers that the policy itself names: anyone can write a ConfigMap that claims to be someone's policy.
func (g *gatherer) lastGood(ctx context.Context, policy *v1alpha1.RateLimitPolicy) (*resolve.Version, error) {
	key := client.ObjectKeyFromObject(policy)
	if binding := g.Resolutions.Binding(key); binding != nil && binding.UID == policy.UID {
		return binding.InForce, nil
	}
	for _, ref := range []*v1alpha1.EnforcerRef{policy.Status.Enforcer, new(policy.Enforcer())} {
		if ref == nil {
			continue
		}
		configMap, err := kube.Find[corev1.ConfigMap](ctx, g.Client, resolve.Key(ref.Namespace, names.Policy(ref.Name, key)))
		if err != nil {
			return nil, err
		}
		if version := resolve.ReadVersion(cmp.Or(configMap, &corev1.ConfigMap{})); version != nil && version.UID == policy.UID && version.Policy() == key {
			return version.WithStoredShards(func(name string) (*corev1.ConfigMap, error) {
				return kube.Find[corev1.ConfigMap](ctx, g.Client, resolve.Key(ref.Namespace, name))
			})
		}
	}
	return nil, nil
}

// addEnforcer creates the namespace's default enforcer if need be, and the shared one for a policy that has
// it by default. There is none while an earlier one is being deleted.
func (g *gatherer) addEnforcer(ctx context.Context, key types.NamespacedName, namespace *corev1.Namespace, mayShare bool) error {
	if g.Enforcers[key] != nil || g.implicitFailures[key] != "" {
		return nil
	}
	enforcer, err := kube.Find[v1alpha1.RateLimitEnforcer](ctx, g.Client, key)
	shared := mayShare && key == resolve.Key(g.Namespace, v1alpha1.SharedEnforcerName)
	if enforcer == nil && err == nil && (shared || key == resolve.Key(namespace.Name, v1alpha1.DefaultEnforcerName)) && namespace.DeletionTimestamp == nil {
		fresh := &v1alpha1.RateLimitEnforcer{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{names.ImplicitLabel: "true"}},
		}
		if shared {
			fresh.Spec.AllowedNamespaces = &v1alpha1.AllowedNamespaces{From: v1alpha1.NamespacesFromAll}
		}
		if implicit, err := kube.GetOrCreate(ctx, g.Direct, g.Client, fresh); err != nil {
			g.implicitFailures[key] = err.Error()
		} else if implicit.DeletionTimestamp == nil {
			enforcer = implicit
		}
	}
	g.Enforcers[key] = enforcer
	return err
}

// numberPorts replaces each headless target that has named target ports by a copy with their
// numbers, which the proxy needs as no kube-proxy stands between it and the pods.
func (g *gatherer) numberPorts(ctx context.Context, namespace string, targets []v1alpha1.TargetRef) error {
	isNamed := func(port corev1.ServicePort) bool { return port.TargetPort.Type == intstr.String }
	for _, ref := range targets {
		key := resolve.Key(namespace, ref.Name)
		service := g.Services[key]
		if service == nil || !resolve.IsHeadless(service) || !slices.ContainsFunc(service.Spec.Ports, isNamed) {
			continue
		}
		var list discoveryv1.EndpointSliceList
		if err := g.Direct.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: ref.Name}); err != nil {
			return fmt.Errorf("looking up the ports of Service %s: %w", ref.Name, err)
		}
		g.Services[key], g.lookedUpPorts = withPortNumbers(service, list.Items), true
	}
	return nil
}

func withPortNumbers(service *corev1.Service, endpoints []discoveryv1.EndpointSlice) *corev1.Service {
	service = service.DeepCopy()
	for _, slice := range endpoints {
		for _, found := range slice.Ports {
			for i, port := range service.Spec.Ports {
				if port.TargetPort.Type == intstr.String && found.Port != nil && *cmp.Or(found.Name, new("")) == port.Name {
					service.Spec.Ports[i].TargetPort = intstr.FromInt32(*found.Port)
				}
			}
		}
	}
	return service
}
