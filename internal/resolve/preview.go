package resolve

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

// Compiled is a policy in a file, with its version and its enforcer if the files hold that.
type Compiled struct {
	Policy   *v1alpha1.RateLimitPolicy
	Version  *Version
	Enforcer *v1alpha1.RateLimitEnforcer
}

// Preview returns what a cluster would make of some policies, were they created together. What
// files do not tell is taken to be as they expect: their Services, and their namespaces' labels.
func Preview(policies []Compiled) *Resolution {
	var candidates []Candidate
	services := map[types.NamespacedName]*corev1.Service{}
	for _, p := range policies {
		if e := p.Enforcer; e != nil && (e.Spec.AllowedNamespaces == nil || e.Spec.AllowedNamespaces.Selector == nil) &&
			!serves(e, &metav1.ObjectMeta{Name: p.Policy.Namespace}) {
			candidates = append(candidates, Candidate{Policy: p.Policy, Refusal: notAllowed(p.Policy)})
			continue
		}
		candidates = append(candidates, Candidate{Policy: p.Policy, Current: p.Version})
		for _, ref := range p.Version.TargetRefs {
			if key := Key(p.Policy.Namespace, ref.Name); p.Version.Proxy {
				services[key] = cmp.Or(services[key], &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}})
				ports := &services[key].Spec.Ports
				*ports = append(*ports, corev1.ServicePort{Name: ref.SectionName, Port: int32(8000 + len(*ports)), AppProtocol: new("http")})
			}
		}
	}
	return Bind(candidates, &Objects{Services: services})
}
