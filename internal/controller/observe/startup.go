package observe

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/wire"
)

// startup tells a managed Redis that is starting from one that is down. The enforcer's pods are
// made at the same moment as their Redis, and are often ready first.
type startup struct {
	// reached is the Deployment of a Redis that has answered every pod.
	reached types.UID
}

// underWay reports whether the store is down only because its Redis is new and has yet to answer.
func (s *startup) underWay(ctx context.Context, o *Observer, enforcer types.NamespacedName, view *View) bool {
	var redis appsv1.Deployment
	key := types.NamespacedName{Namespace: enforcer.Namespace, Name: names.Redis(enforcer.Name)}
	if o.Cache.Get(ctx, key, &redis) != nil || time.Since(redis.CreationTimestamp.Time) > o.RedisStartup {
		return false
	}
	if state := view.Store.State; view.ReadyPods > 0 && view.Silent == "" && (state == wire.StoreOK || state == wire.StoreFull) {
		s.reached = redis.UID
	}
	return view.Store.State == wire.StoreDown && s.reached != redis.UID
}
