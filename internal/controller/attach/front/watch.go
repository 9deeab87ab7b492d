package front

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admission"
	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/controller/routes"
	"github.com/headgate-dev/headgate/internal/resolve"
)

// The index byTarget holds each front Service under its target's name, and under anyTarget.
const byTarget, anyTarget = "frontTarget", "*"

// Register implements attach.Attachment.
func (a *Attachment) Register(ctx context.Context, mgr manager.Manager) error {
	indexErr := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Service{}, byTarget, func(service client.Object) []string {
		if record := resolve.ReadFront(service); record != nil {
			return []string{record.Target, anyTarget}
		}
		return nil
	})
	return errors.Join(indexErr, kube.NewController(mgr, "front", 4).
		For(&corev1.Service{}).
		Watches(&corev1.Service{}, kube.Enqueue(func(ctx context.Context, target client.Object) []types.NamespacedName {
			return a.existing(ctx, target.GetNamespace(), target.GetName())
		})).
		Watches(&v1alpha1.RateLimitEnforcer{}, kube.Enqueue(func(ctx context.Context, enforcer client.Object) []types.NamespacedName {
			return a.all(ctx, enforcer.GetNamespace())
		}), kube.SpecChanged).
		WatchesRawSource(a.Tables.Source(func(ctx context.Context, enforcer kube.ID, _, _ *routes.Table) []types.NamespacedName {
			return a.all(ctx, enforcer.Namespace)
		})).
		WatchesRawSource(a.Resolutions.Changes(func(ctx context.Context, change admission.Change) []types.NamespacedName {
			if change.First {
				return a.all(ctx, change.Namespace)
			}
			return a.services(ctx, change.Fronts)
		})).
		WatchesRawSource(a.Views.Source(a.viewChanged)).
		Complete(a))
}

func (a *Attachment) viewChanged(ctx context.Context, enforcer kube.ID, before, after *observe.View) (keys []types.NamespacedName) {
	if observe.FleetChanged(before, after) {
		return a.all(ctx, enforcer.Namespace)
	}
	for policy, binding := range a.Resolutions.On(enforcer.NamespacedName) {
		if !maps.Equal(before.Policies[policy.String()].Pods, after.Policies[policy.String()].Pods) {
			keys = append(keys, a.services(ctx, binding.Fronts)...)
		}
	}
	return keys
}

func (a *Attachment) existing(ctx context.Context, namespace, target string) []types.NamespacedName {
	return kube.Keys(ctx, a.Client, &corev1.ServiceList{}, client.InNamespace(namespace), client.MatchingFields{byTarget: target})
}

// all returns the front Services of a namespace that exist or should.
func (a *Attachment) all(ctx context.Context, namespace string) []types.NamespacedName {
	wanted := cmp.Or(a.Resolutions.Get(namespace), &resolve.Resolution{}).Fronts
	return slices.AppendSeq(a.existing(ctx, namespace, anyTarget), maps.Keys(wanted))
}

// services includes those that the same targets had before.
func (a *Attachment) services(ctx context.Context, fronts []*resolve.Front) (keys []types.NamespacedName) {
	for _, front := range fronts {
		keys = append(append(keys, front.Service), a.existing(ctx, front.Target.Namespace, front.Target.Name)...)
	}
	return keys
}

// WatchState implements attach.Attachment.
func (a *Attachment) WatchState(b *builder.Builder) {
	b.Watches(&corev1.Service{}, kube.Enqueue(func(_ context.Context, service client.Object) []types.NamespacedName {
		return a.policiesBehind(client.ObjectKeyFromObject(service))
	})).WatchesRawSource(a.failures.Source(func(_ context.Context, service types.NamespacedName, _, _ *resolve.Issue) []types.NamespacedName {
		return a.policiesBehind(service)
	})).WatchesRawSource(a.Tables.Source(func(_ context.Context, enforcer kube.ID, _, _ *routes.Table) []types.NamespacedName {
		return slices.Collect(maps.Keys(a.Resolutions.On(enforcer.NamespacedName)))
	}))
}

// policiesBehind returns the policies whose traffic comes through a front Service.
func (a *Attachment) policiesBehind(service types.NamespacedName) (policies []types.NamespacedName) {
	for policy, binding := range cmp.Or(a.Resolutions.Get(service.Namespace), &resolve.Resolution{}).Bindings {
		if slices.ContainsFunc(binding.Fronts, func(front *resolve.Front) bool { return front.Service == service }) {
			policies = append(policies, policy)
		}
	}
	return policies
}
