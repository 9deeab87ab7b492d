package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/controller/routes"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// drainRecheck is how often the reconciler looks again at what waits for traffic to move.
const drainRecheck = time.Second

// applyRoutes gives each port of a front Service a route, and drops a route once it has drained. It writes
// the index with them.
func (r *reconciliation) applyRoutes(ctx context.Context) error {
	var wanted []wire.Route
	for _, front := range r.resolution.FrontOf {
		if front.Enforcer == r.key {
			for _, port := range front.Ports {
				wanted = append(wanted, port.Route)
			}
		}
	}
	unusedSince := map[int]time.Time{}
	table := r.memory.table.Next(wanted, func(route wire.Route) bool {
		if r.isFronted(route.Port) {
			return true
		}
		unusedSince[route.Port] = cmp.Or(r.memory.unusedSince[route.Port], r.now)
		return !r.drained(route.Port, unusedSince[route.Port])
	})
	// Ports are remembered even if the write seems to fail, as it may have gone through.
	r.memory.table, r.memory.unusedSince = &table, unusedSince
	r.Tables.Set(r.memory.id, &table)
	replicas := resources.Replicas(r.enforcer)
	if scaled := r.facts.Deployment.Spec.Replicas; scaled != nil && r.enforcer.Spec.Autoscaling != nil {
		replicas = max(1, *scaled)
	}
	configMap := resources.RoutesConfigMap(r.enforcer, &wire.Routes{
		Version: wire.Version, Routes: table.Routes, Cursor: table.Cursor,
		Replicas: int(replicas), ReportTokenSHA256: r.Secret.reportTokenDigest(r.enforcer.UID),
	})
	resources.AddIndex(configMap, r.memory.index.document())
	return r.apply(ctx, configMap)
}

// drained waits for the nodes to learn that the front Service has moved, and then for the requests
// and sockets that are still open. Meanwhile the proxy closes each connection after its next response.
func (r *reconciliation) drained(port int, unusedSince time.Time) bool {
	if !r.elapsed(unusedSince, r.RouteDrain) {
		return false
	}
	idle := r.facts.View.Idle(port)
	if !idle {
		r.after(drainRecheck)
	}
	return idle
}

func (r *reconciliation) isFronted(port int) bool {
	return slices.ContainsFunc(r.fronts, func(front *corev1.Service) bool {
		return slices.ContainsFunc(front.Spec.Ports, func(sp corev1.ServicePort) bool { return sp.TargetPort.IntValue() == port })
	})
}

func (r *reconciliation) findFronts(ctx context.Context) error {
	var list corev1.ServiceList
	if err := r.Client.List(ctx, &list, client.InNamespace(r.key.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range list.Items {
		if service := &list.Items[i]; service.Spec.Selector[wire.EnforcerLabel] == r.key.Name && resolve.ReadFront(service) != nil {
			r.fronts = append(r.fronts, service)
		}
	}
	return nil
}

// recoverTable reads the routes after a restart. If their ConfigMap is lost or damaged, the front
// Services tell which ports must stay as they are.
func (r *reconciliation) recoverTable(configMap *corev1.ConfigMap) *routes.Table {
	if stored := resources.ReadRoutes(configMap); stored != nil {
		return &routes.Table{Routes: stored.Routes, Cursor: stored.Cursor}
	}
	table := routes.New(string(r.enforcer.UID))
	for _, front := range r.fronts {
		wanted := r.resolution.FrontOf[resolve.ServiceTarget(front.Namespace, resolve.ReadFront(front).Target)]
		if wanted == nil {
			continue
		}
		for _, port := range wanted.Ports {
			for _, current := range front.Spec.Ports {
				if int(current.Port) == port.Route.ServicePort {
					table.Restore(port.Route, current.TargetPort.IntValue())
				}
			}
		}
	}
	return &table
}
