package resolve

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/topology"
)

// Preview returns what a cluster would make of some policies, were they created together. What
// files do not tell is taken to be as they expect: their targets, and their namespaces' labels.
// A selector meets those targets only if it takes all of a kind in its own namespace.
func Preview(candidates []Candidate, enforcers map[types.NamespacedName]*v1alpha1.RateLimitEnforcer) *Resolution {
	services := map[types.NamespacedName]*corev1.Service{}
	invented := &topology.Topology{Gateways: map[Target]*topology.Gateway{}, Routes: map[Target]*topology.Route{}}
	for i, c := range candidates {
		if e := enforcers[c.Current.Enforcer]; e != nil && (e.Spec.AllowedNamespaces == nil || e.Spec.AllowedNamespaces.Selector == nil) &&
			!serves(e, &metav1.ObjectMeta{Name: c.Policy.Namespace}) {
			candidates[i] = Candidate{Policy: c.Policy, Refusal: notAllowed(c.Policy)}
			continue
		}
		if refusal := lacksStorage(enforcers[c.Current.Enforcer], c.Current); refusal != nil {
			candidates[i] = Candidate{Policy: c.Policy, Refusal: refusal}
			continue
		}
		candidates[i].Current = c.Current.needingLabels()
		for _, ref := range c.Current.TargetRefs {
			switch target := c.Current.target(ref); {
			case target.Kind == v1alpha1.KindGateway:
				gateway := cmp.Or(invented.Gateways[target], &topology.Gateway{Target: target})
				invented.Gateways[target], gateway.Listeners = gateway, append(gateway.Listeners, ref.SectionName)
			case target.Kind != v1alpha1.KindService:
				route := cmp.Or(invented.Routes[target], &topology.Route{Target: target})
				invented.Routes[target], route.Rules = route, append(route.Rules, topology.Rule{Name: ref.SectionName})
			case c.Current.Proxy || c.Current.InPlace:
				key := target.NamespacedName
				services[key] = cmp.Or(services[key], &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}})
				if c.Current.InPlace {
					services[key].Spec.Selector = map[string]string{"app": key.Name}
				}
				ports := &services[key].Spec.Ports
				*ports = append(*ports, corev1.ServicePort{Name: ref.SectionName, Port: int32(8000 + len(*ports)), AppProtocol: new("http"), TargetPort: intstr.FromString("http")})
			}
		}
	}
	return Bind(candidates, &Objects{Services: services, Topology: invented})
}

// needingLabels keeps a selector that only leaves some out from taking an invented target, whose labels are not known.
func (v *Version) needingLabels() *Version {
	next := *v
	next.TargetSelectors = slices.Clone(v.TargetSelectors)
	for i, s := range next.TargetSelectors {
		if s.Selector != nil && len(s.Selector.MatchExpressions) > 0 {
			next.TargetSelectors[i].Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"known": "true"}}
		}
	}
	return &next
}
