package workload

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/resolve"
)

func (p *reconciliation) applyRedis(ctx context.Context) error {
	settings := resources.ManagedRedis(p.enforcer)
	if settings == nil {
		return nil
	}
	if settings.Storage != nil {
		if err := p.applyClaim(ctx); err != nil {
			return err
		}
	}
	if err := p.apply(ctx, resources.RedisNetwork(p.enforcer, p.Namespace)...); err != nil {
		return err
	}
	wanted := resources.RedisDeployment(p.enforcer, p.Images)
	live, err := p.redisToKeep(ctx, wanted)
	switch {
	case err != nil:
		return err
	case live != nil:
		p.explainKeptRedis(wanted, live)
		return nil
	}
	if err := p.apply(ctx, wanted); err != nil || settings.Storage != nil {
		return err
	}
	return p.remove(ctx, resources.RedisClaim(p.enforcer))
}

// redisToKeep returns the live Deployment if applying the wanted one would take the counters with
// its pod. The change then waits until that pod ends, when there is nothing left to lose.
func (p *reconciliation) redisToKeep(ctx context.Context, wanted *appsv1.Deployment) (*appsv1.Deployment, error) {
	live, err := kube.Find[appsv1.Deployment](ctx, p.Client, client.ObjectKeyFromObject(wanted))
	switch {
	case live == nil:
		return nil, err
	case !metav1.IsControlledBy(live, p.enforcer), *live.Spec.Replicas != 1:
		return nil, nil // an earlier enforcer's Redis has another password, and two would split the counters
	case p.Applier.WasLast(wanted, live), resources.OnVolume(&live.Spec.Template.Spec) && resources.OnVolume(&wanted.Spec.Template.Spec):
		return nil, nil
	}
	if pod, err := runningRedis(ctx, p.Client, p.key); pod == nil {
		return nil, err
	}
	return live, nil
}

// explainKeptRedis tells status what the running pod lacks.
func (p *reconciliation) explainKeptRedis(wanted, live *appsv1.Deployment) {
	restart := fmt.Sprintf("Replacing the pod refills every quota and lifts every ban; to do so, run kubectl rollout restart -n %s deployment/%s",
		live.Namespace, live.Name)
	switch outcome := p.Resizes.Get(p.key); {
	case !p.Applier.WasLast(resources.WithMemoryOf(wanted, live), live):
		p.facts.RedisHeld = resolve.Issuef(v1alpha1.ReasonRedisChangeHeld,
			"A change to redis.managed, or to the manager's settings for Redis, waits for a new Redis pod. %s", restart)
	case outcome == nil || outcome.generation != p.enforcer.Generation:
		p.facts.ResizingRedis = true
	case outcome.failure != "":
		p.facts.RedisHeld = resolve.Issuef(v1alpha1.ReasonRedisChangeHeld, "The running Redis cannot get its new memory: %s. %s", outcome.failure, restart)
	default:
		p.facts.ResizingRedis = !outcome.done
	}
}

// applyClaim carries on with the old volume if it cannot shrink, grow or change its class.
// Replacing it would forget every quota, which is for the user to decide.
func (p *reconciliation) applyClaim(ctx context.Context) error {
	claim := resources.RedisClaim(p.enforcer)
	err := p.apply(ctx, claim)
	if !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) {
		return err
	}
	if old, _ := kube.Find[corev1.PersistentVolumeClaim](ctx, p.Client, client.ObjectKeyFromObject(claim)); old == nil {
		return err
	}
	p.facts.Storage = resolve.Issuef(v1alpha1.ReasonStorageUnchanged,
		"PersistentVolumeClaim %s stays as it is; to start on a new, empty volume, delete it and the Redis pod: %v", claim.Name, err)
	return nil
}

// removeUnusedRedis waits until no enforcer pod counts in the managed Redis any more.
func (p *reconciliation) removeUnusedRedis(ctx context.Context) error {
	if resources.ManagedRedis(p.enforcer) != nil || p.facts.RollingOut {
		return nil
	}
	objects := append(resources.RedisNetwork(p.enforcer, p.Namespace), resources.RedisDeployment(p.enforcer, p.Images))
	slices.Reverse(objects) // the NetworkPolicy last
	return p.remove(ctx, append(objects, resources.RedisClaim(p.enforcer))...)
}
