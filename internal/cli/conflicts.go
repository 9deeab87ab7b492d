package cli

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/source"
)

// admit keeps the policies that their enforcer serves, and that conflict with no other of their namespace.
func (v *validation) admit(sound []source.Result) {
	byNamespace := map[string][]admit.Candidate{}
	for _, result := range sound {
		byNamespace[result.Policy.Namespace] = append(byNamespace[result.Policy.Namespace], candidate(&result))
	}
	refusals := map[string]string{}
	for _, candidates := range byNamespace {
		maps.Copy(refusals, conflicts(candidates))
	}
	for _, result := range sound {
		if id := result.Compiled.ID(); refusals[id] != "" {
			v.Findings = append(v.Findings, errorAbout(&result, refusals[id]))
		} else {
			v.Policies, v.compiled = append(v.Policies, id), append(v.compiled, givenPolicy{result.Compiled, result.File})
		}
	}
}

// candidate takes it that a selector matches, as the files do not tell a namespace's labels.
func candidate(result *source.Result) admit.Candidate {
	if e := result.Enforcer; e != nil && (e.Spec.AllowedNamespaces == nil || e.Spec.AllowedNamespaces.Selector == nil) {
		if refusal := admit.Bars(e, &metav1.ObjectMeta{Name: result.Policy.Namespace}); refusal != nil {
			return admit.Candidate{Policy: result.Policy, Refusal: refusal}
		}
	}
	return admit.Candidate{Policy: result.Policy, Current: admit.NewVersion(result.Policy, result.Compiled)}
}

// conflicts asks the manager's own code which of one namespace's policies it would refuse, were
// they created together and their targets as they expect. It returns the reasons by policy ID.
func conflicts(candidates []admit.Candidate) map[string]string {
	services := map[string]*corev1.Service{}
	for _, candidate := range candidates {
		for _, ref := range candidate.Policy.Spec.TargetRefs {
			if candidate.Current != nil && candidate.Current.Proxy {
				assumeService(services, candidate.Policy.Namespace, ref)
			}
		}
	}
	refusals := map[string]string{}
	for name, verdict := range admit.Decide(candidates, services).Verdicts {
		if verdict.Refusal != nil {
			refusals[candidates[0].Policy.Namespace+"/"+name] = verdict.Refusal.Message
		}
	}
	return refusals
}

func assumeService(services map[string]*corev1.Service, namespace string, ref v1alpha1.TargetRef) {
	if services[ref.Name] == nil {
		services[ref.Name] = &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: ref.Name}}
	}
	spec := &services[ref.Name].Spec
	spec.Ports = append(spec.Ports, corev1.ServicePort{
		Name: ref.SectionName, Port: int32(8000 + len(spec.Ports)), Protocol: corev1.ProtocolTCP, AppProtocol: new("http"),
	})
}
