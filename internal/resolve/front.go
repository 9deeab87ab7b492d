package resolve

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

// Front is a front Service, through which a target's traffic reaches an enforcer of the same namespace.
type Front struct {
	Service, Enforcer types.NamespacedName
	Target            Target
	Upstream          *v1alpha1.Upstream
	Ports             []Port
	// Held says that no policy asks for it, so it ends with its Service.
	Held bool
}

// front works out the routes of one target.
func (b *binder) front(of Target, section string, own terms) (front *Front, note, refusal *Issue) {
	target := b.services[of.NamespacedName]
	if target == nil {
		return nil, nil, Issuef(v1alpha1.ReasonTargetNotFound, "Service %q does not exist", of.Name)
	}
	key := Key(of.Namespace, own.front)
	if refusal := cmp.Or(b.loop(target, key), b.frontTaken(of, key)); refusal != nil {
		return nil, nil, refusal
	}
	if own.upstream != nil && SelectsPods(target) {
		return nil, nil, Issuef(v1alpha1.ReasonUnsupportedTarget, "upstream is for a Service that represents something outside the cluster, and %q selects pods; remove upstream", of.Name)
	}
	served, refused := proxyPorts(target, own.upstream)
	usable := len(served) > 0
	if section != "" {
		usable = slices.ContainsFunc(served, func(port Port) bool { return port.Route.Section == section })
		refused = slices.DeleteFunc(refused, func(port corev1.ServicePort) bool { return port.Name != section })
	}
	const advice = "the proxy serves plain HTTP, h2c and gRPC over TCP; set appProtocol: http on a port that is one of them"
	switch {
	case !usable && len(refused) > 0:
		return nil, nil, Issuef(v1alpha1.ReasonUnsupportedTarget, "port %s of Service %q is not HTTP: %s", describePorts(refused), of.Name, advice)
	case !usable && section != "":
		return nil, nil, Issuef(v1alpha1.ReasonTargetNotFound, "Service %q has no port named %q", of.Name, section)
	case !usable:
		return nil, nil, Issuef(v1alpha1.ReasonTargetNotFound, "Service %q has no ports", of.Name)
	case len(refused) > 0:
		note = Issuef(v1alpha1.ReasonNotHTTP, "port %s of Service %q is left out of the front Service: %s; or name the HTTP port in sectionName", describePorts(refused), of.Name, advice)
	}
	return &Front{Service: key, Enforcer: own.enforcer, Target: of, Upstream: own.upstream, Ports: served}, note, nil
}

// loop refuses a target that is a front Service, or another name for one: the proxy would send
// requests to itself.
func (b *binder) loop(target *corev1.Service, front types.NamespacedName) *Issue {
	const maxAliases = 8
	key := Key(target.Namespace, target.Name)
	for range maxAliases {
		service := b.services[key]
		if key == front || b.Fronts[key] != nil || service != nil && IsFront(service) {
			return Issuef(v1alpha1.ReasonUnsupportedTarget, "Service %q leads to the front Service %q; name the Service behind that one, as several policies may share a target", target.Name, key.Name)
		}
		if service == nil || service.Spec.Type != corev1.ServiceTypeExternalName {
			break
		}
		key.Name = aliasOf(service)
	}
	return nil
}

func (b *binder) frontTaken(target Target, front types.NamespacedName) *Issue {
	if service := b.services[front]; service != nil && !IsFront(service) {
		return Issuef(v1alpha1.ReasonConflicted, "Service %q exists and is not a front Service that Headgate made; set frontService to a free name", front.Name)
	}
	if holder := b.Fronts[front]; holder != nil && holder.Target != target {
		return Issuef(v1alpha1.ReasonConflicted, "%q is the front Service of the target %q; set frontService to a free name", front.Name, holder.Target.Name)
	}
	return nil
}

// holdRoutes keeps the proxy, unlimited, for a front Service that has lost its policies and has
// no pods to select instead.
func (b *binder) holdRoutes() {
	byName := func(a, b types.NamespacedName) int { return cmp.Compare(a.Name, b.Name) }
	for _, key := range slices.SortedFunc(maps.Keys(b.services), byName) {
		record := ReadFront(b.services[key])
		if record == nil || record.Enforcer == "" || b.Fronts[key] != nil {
			continue
		}
		of := ServiceTarget(key.Namespace, record.Target)
		target := b.services[of.NamespacedName]
		if target == nil || b.FrontOf[of] != nil || SelectsPods(target) || b.loop(target, key) != nil {
			continue
		}
		if served, _ := proxyPorts(target, record.Upstream); len(served) > 0 {
			front := &Front{Service: key, Enforcer: Key(key.Namespace, record.Enforcer), Target: of, Upstream: record.Upstream, Ports: served, Held: true}
			b.FrontOf[of], b.Fronts[key] = front, front
		}
	}
}
