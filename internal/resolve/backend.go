package resolve

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Backend is a Service that a policy limits in place.
type Backend struct {
	Target  Target
	Section string
	// Selector is the Service's own, and Ports are those of its ports that are limited.
	Selector map[string]string
	Ports    []BackendPort
	// Refusal is why the policy is not in force on the Service, which then has no Ports. Without one,
	// Obstacle is why some port of it cannot be limited.
	Refusal, Obstacle *Issue
}

// BackendPort is a port of a Service whose targetPort is a name.
type BackendPort struct {
	// Name may be empty, if the Service has no other port.
	Name, TargetPort string
	Port             int32
}

// Limitable says why a Service's pods cannot be given sidecars, whatever its ports, or returns nil.
func Limitable(service *corev1.Service) *Issue {
	switch {
	case IsFront(service) || service.Labels[names.ManagedByLabel] == names.ManagedBy:
		return Issuef(v1alpha1.ReasonUnsupportedTarget, "Service %q is one of Headgate's own; name the Service behind it", service.Name)
	case !SelectsPods(service):
		return Issuef(v1alpha1.ReasonUnsupportedTarget, "Service %q selects no pods that could get a sidecar; use integration: Proxy", service.Name)
	case IsHeadless(service):
		return Issuef(v1alpha1.ReasonUnsupportedTarget, "Service %q is headless, so its clients call the pods' own ports; use integration: Proxy", service.Name)
	}
	return nil
}

// MayServeHTTP reports whether a port is not known to be anything else.
func MayServeHTTP(port corev1.ServicePort) bool {
	return cmp.Or(port.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP && mayBeHTTP(port) &&
		(port.AppProtocol != nil || mayBeHTTP(corev1.ServicePort{Name: port.TargetPort.StrVal}))
}

// servesHTTP asks for a sign of it. Nobody has vouched for a selected Service, and a sidecar would break a database.
func servesHTTP(port corev1.ServicePort) bool {
	named := func(name string) bool {
		protocol, _, _ := strings.Cut(name, "-")
		return protocol == "web" || slices.Contains(httpProtocols, protocol)
	}
	return MayServeHTTP(port) && (port.AppProtocol != nil || named(port.Name) || named(port.TargetPort.StrVal))
}

// TakenForHTTP reports whether a policy in place is for a port of a Service that it selects, or else names.
func TakenForHTTP(port corev1.ServicePort, selected bool) bool {
	return MayServeHTTP(port) && (!selected || servesHTTP(port))
}

// backend works out which ports of a Service its pods' sidecars take over.
func (b *binder) backend(target Target, section string, selected bool) (Backend, *Issue) {
	backend, service := Backend{Target: target, Section: section}, b.services[target.NamespacedName]
	if service == nil {
		return backend, Issuef(v1alpha1.ReasonTargetNotFound, "Service %q does not exist", target.Name)
	}
	if refusal := Limitable(service); refusal != nil {
		return backend, refusal
	}
	var numeric, others []corev1.ServicePort
	for _, port := range service.Spec.Ports {
		switch {
		case section != "" && port.Name != section:
		case !TakenForHTTP(port, selected):
			others = append(others, port)
		case port.TargetPort.StrVal == "":
			numeric = append(numeric, port)
		default:
			backend.Ports = append(backend.Ports, BackendPort{port.Name, port.TargetPort.StrVal, port.Port})
		}
	}
	if len(numeric) > 0 {
		backend.Obstacle = numericPort(target, numeric[0])
	}
	switch {
	case len(backend.Ports) > 0:
		backend.Selector = service.Spec.Selector
		return backend, nil
	case len(numeric) > 0:
		return Backend{Target: target, Section: section}, backend.Obstacle
	case len(others) > 0:
		return backend, Issuef(v1alpha1.ReasonNotHTTP, "port %s of %s is not marked as plain HTTP or gRPC; if it is one, set appProtocol: http on it", describePorts(others), target.Title())
	}
	return backend, Issuef(v1alpha1.ReasonTargetNotFound, "Service %q has no port named %q", target.Name, section)
}

func numericPort(target Target, port corev1.ServicePort) *Issue {
	name := "http"
	if len(validation.IsValidPortName(port.Name)) == 0 {
		name = port.Name
	}
	return Issuef(v1alpha1.ReasonNumericTargetPort, "port %d of %s has a numeric targetPort, but the sidecar needs a named one. Name the pods' port, "+
		"as in ports: [{name: %s, containerPort: %d}], roll them out, and then set targetPort: %[3]s in the Service", port.Port, target.Title(), name, cmp.Or(port.TargetPort.IntVal, port.Port))
}

// documented returns the backends as the enforcer knows them.
func (b *binder) documented(backends []Backend) (all []wire.Backend) {
	backends = slices.DeleteFunc(slices.Clone(backends), func(backend Backend) bool { return backend.Refusal != nil })
	slices.SortStableFunc(backends, func(x, y Backend) int { return b.byAge(x.Target, y.Target) })
	for _, backend := range backends {
		entry := wire.Backend{Namespace: backend.Target.Namespace, Service: backend.Target.Name, Selector: backend.Selector}
		for _, port := range backend.Ports {
			entry.Ports = append(entry.Ports, port.TargetPort)
		}
		all = append(all, entry)
	}
	return all
}

func (b *binder) byAge(x, y Target) int {
	return cmp.Or(b.services[x.NamespacedName].CreationTimestamp.Compare(b.services[y.NamespacedName].CreationTimestamp.Time), x.Compare(y))
}
