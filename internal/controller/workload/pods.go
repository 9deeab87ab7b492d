package workload

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/internal/controller/apply"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/wire"
)

// handoverManager holds a Deployment's replicas until the autoscaler first sets them.
const handoverManager = "headgate-handover"

// applyWorkload stops at the first failure, so that no pod comes to run as someone else's
// ServiceAccount, or to send its password to someone else's Service.
func (p *reconciliation) applyWorkload(ctx context.Context) error {
	p.facts.RollingOut = true // until the Deployment is seen to be done
	for _, step := range []func(context.Context) error{p.applyAccess, p.createKeys, p.applyRedis, p.applyPods, p.removeUnusedRedis} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *reconciliation) applyAccess(ctx context.Context) error {
	return p.apply(ctx, resources.Access(p.enforcer)...)
}

// createKeys cannot see whether the Secret exists. It creates it before the first pods, and once
// more for each pod that has yet to start, which is when a deleted Secret would be missed.
func (p *reconciliation) createKeys(ctx context.Context) error {
	secret := resources.Keys(p.enforcer, p.Secret.derive("ticket", p.enforcer.UID), p.Secret.derive("redis", p.enforcer.UID))
	var pods corev1.PodList
	err := p.Client.List(ctx, &pods, client.InNamespace(p.key.Namespace), client.MatchingLabels{wire.EnforcerLabel: p.key.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	waiting := map[types.UID]bool{}
	if !slices.ContainsFunc(p.facts.Deployment.Spec.Template.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.Secret != nil && volume.Secret.SecretName == secret.Name
	}) {
		waiting[p.enforcer.UID] = true
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName != "" {
			waiting[pod.UID] = true
		}
	}
	for uid := range waiting {
		if !p.memory.keysOffered[uid] {
			if err := p.Client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
				return fmt.Errorf("creating Secret %s: %w", secret.Name, err)
			}
			break
		}
	}
	p.memory.keysOffered = waiting
	return nil
}

func (p *reconciliation) applyPods(ctx context.Context) error {
	live, deployment := p.facts.Deployment, resources.Deployment(p.enforcer, p.Images)
	autoscaled := p.enforcer.Spec.Autoscaling != nil
	var err error
	switch {
	case !autoscaled:
		err = p.remove(ctx, resources.Autoscaler(p.enforcer))
	case live.UID == "": // without a number it would start with one pod
		deployment.Spec.Replicas = new(resources.Replicas(p.enforcer))
	case ownsReplicas(live):
		err = p.handOverReplicas(ctx, live)
	}
	if err != nil {
		return err
	}
	changed, err := p.Applier.Apply(ctx, deployment, p.owns)
	if err != nil {
		return err
	}
	observed := live.Status.ObservedGeneration
	p.facts.RollingOut = changed || observed != 0 && observed < live.Generation || live.Status.UpdatedReplicas < live.Status.Replicas
	rest := []client.Object{resources.CheckService(p.enforcer), resources.DisruptionBudget(p.enforcer)}
	if autoscaled {
		rest = append(rest, resources.Autoscaler(p.enforcer))
	}
	return p.apply(ctx, rest...)
}

func ownsReplicas(deployment *appsv1.Deployment) bool {
	owned, err := appsapply.ExtractDeployment(deployment, apply.FieldManager)
	return err != nil || owned.Spec != nil && owned.Spec.Replicas != nil // a needless hand-over does no harm
}

// handOverReplicas gives the field a second owner: when its only one lets go, it falls back to 1.
func (p *reconciliation) handOverReplicas(ctx context.Context, live *appsv1.Deployment) error {
	held := appsapply.Deployment(live.Name, live.Namespace).
		WithResourceVersion(live.ResourceVersion).
		WithSpec(appsapply.DeploymentSpec().WithReplicas(*live.Spec.Replicas))
	if err := p.Client.Apply(ctx, held, client.FieldOwner(handoverManager)); err != nil {
		return fmt.Errorf("handing the replicas of Deployment %s to its autoscaler: %w", live.Name, err)
	}
	return nil
}
