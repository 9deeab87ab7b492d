package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admit"
)

// recheckInterval is how often the manager looks again at what it does not watch.
const recheckInterval = 10 * time.Second

// admissionReconciler plans one namespace, as policies can conflict only within one.
type admissionReconciler struct {
	*shared
	configMapVersions cache.Cache
	// compiled is by namespace. Only that namespace's reconciliation uses an entry.
	compiled syncMap[string, *compilations]
}

func (s *shared) addAdmission(mgr manager.Manager) error {
	versions, err := newConfigMapVersions(mgr)
	if err != nil {
		return err
	}
	r := &admissionReconciler{shared: s, configMapVersions: versions}
	own := on(func(_ context.Context, object client.Object) { s.namespaces.add(named("", object.GetNamespace())) })
	return builder.ControllerManagedBy(mgr).Named("admission").WithOptions(workers(4)).
		Watches(&v1alpha1.RateLimitPolicy{}, own, builder.WithPredicates(specChanged)).
		Watches(&v1alpha1.RateLimitEnforcer{}, on(r.enforcerChanged), builder.WithPredicates(specChanged)).
		Watches(&corev1.Service{}, own).
		Watches(&corev1.Namespace{}, &handler.EnqueueRequestForObject{}).
		WatchesRawSource(source.Kind[client.Object](versions, configMapVersion(), on(r.configMapChanged))).
		WatchesRawSource(&s.namespaces).
		Complete(r)
}

// enforcerChanged asks the cache, not the board, as a first plan may be in the making.
func (r *admissionReconciler) enforcerChanged(ctx context.Context, enforcer client.Object) {
	r.namespaces.add(named("", enforcer.GetNamespace()))
	key := client.ObjectKeyFromObject(enforcer)
	for policy := range r.board.verdictsFor(key) {
		r.namespaces.add(named("", policy.Namespace))
	}
	r.wakeNamespacesOf(ctx, client.MatchingFields{byEnforcer: key.String()})
}

// configMapChanged also wakes for the consumers of a last good version, which the spec may no longer
// name. While a first plan is in the making, those could be in any ConfigMap.
func (r *admissionReconciler) configMapChanged(ctx context.Context, configMap client.Object) {
	namespace, name := configMap.GetNamespace(), configMap.GetName()
	plan := r.board.plans.get(namespace)
	if plan == nil {
		r.wakeNamespacesOf(ctx, client.InNamespace(namespace), client.Limit(1))
		return
	}
	for _, verdict := range plan.Verdicts {
		if verdict.InForce != nil && verdict.InForce.ConsumersFrom == name {
			r.namespaces.add(named("", namespace))
			return
		}
	}
	r.wakeNamespacesOf(ctx, client.InNamespace(namespace), client.MatchingFields{byConsumers: name})
}

func (r *admissionReconciler) wakeNamespacesOf(ctx context.Context, filters ...client.ListOption) {
	var policies v1alpha1.RateLimitPolicyList
	// This fails only while the manager stops.
	_ = r.client.List(ctx, &policies, append(filters, client.UnsafeDisableDeepCopy)...)
	for i := range policies.Items {
		r.namespaces.add(named("", policies.Items[i].Namespace))
	}
}

// Reconcile implements reconcile.Reconciler. The request's name is the namespace.
func (r *admissionReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	namespace := request.Name
	var (
		policies  v1alpha1.RateLimitPolicyList
		enforcers v1alpha1.RateLimitEnforcerList
		services  corev1.ServiceList
	)
	for _, list := range []client.ObjectList{&policies, &enforcers, &services} {
		if err := r.client.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
			return reconcile.Result{}, err
		}
	}
	servicesByName, inUse := map[string]*corev1.Service{}, len(policies.Items)+len(enforcers.Items) > 0
	for i := range services.Items {
		service := &services.Items[i]
		servicesByName[service.Name], inUse = service, inUse || admit.IsFront(service)
	}
	before := r.board.plans.get(namespace)
	if !inUse {
		r.board.plans.set(namespace, nil)
		r.compiled.set(namespace, nil)
		r.planChanged(ctx, namespace, cmp.Or(before, &admit.Plan{}), &admit.Plan{})
		return reconcile.Result{}, nil
	}

	g := &gatherer{admissionReconciler: r, namespace: namespace}
	candidates, err := g.candidates(ctx, policies.Items)
	if err != nil {
		return reconcile.Result{}, err
	}
	lookedUp, err := r.resolveNamedPorts(ctx, candidates, servicesByName)
	if err != nil {
		return reconcile.Result{}, err
	}
	plan := admit.Decide(candidates, servicesByName)
	if err := g.followConsumers(ctx, candidates, plan); err != nil {
		return reconcile.Result{}, err
	}
	r.compiled.set(namespace, new(g.current))
	r.board.plans.set(namespace, plan)
	r.planChanged(ctx, namespace, cmp.Or(before, &admit.Plan{}), plan)
	if before == nil { // they have been waiting for it
		for i := range enforcers.Items {
			r.enforcers.add(named(namespace, enforcers.Items[i].Name))
		}
		for name := range servicesByName {
			r.fronts.add(named(namespace, name))
		}
	}
	if lookedUp || g.retry {
		return reconcile.Result{RequeueAfter: recheckInterval}, nil
	}
	return reconcile.Result{}, nil
}

// resolveNamedPorts replaces each headless target that has named target ports by a copy with their
// numbers, which the proxy needs as no kube-proxy stands between it and the pods.
func (r *admissionReconciler) resolveNamedPorts(ctx context.Context, candidates []admit.Candidate, services map[string]*corev1.Service) (lookedUp bool, err error) {
	isNamed := func(port corev1.ServicePort) bool { return port.TargetPort.Type == intstr.String }
	for _, candidate := range candidates {
		version := cmp.Or(candidate.Current, candidate.LastGood)
		if version == nil || !version.Proxy {
			continue
		}
		for _, ref := range version.TargetRefs {
			service := services[ref.Name]
			if service == nil || !admit.IsHeadless(service) || !slices.ContainsFunc(service.Spec.Ports, isNamed) {
				continue
			}
			var list discoveryv1.EndpointSliceList
			err := r.direct.List(ctx, &list, client.InNamespace(service.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: service.Name})
			if err != nil {
				return false, fmt.Errorf("looking up the ports of Service %s: %w", service.Name, err)
			}
			services[ref.Name], lookedUp = withPortNumbers(service, list.Items), true
		}
	}
	return lookedUp, nil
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
