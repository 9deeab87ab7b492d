package cli

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admit"
)

// conflicts asks the manager's own code which of one namespace's policies it would refuse, were
// they created together and their targets as they expect. It returns the reasons by policy ID.
func conflicts(candidates []admit.Candidate) map[string]string {
	services := map[string]*corev1.Service{}
	for _, candidate := range candidates {
		for _, ref := range candidate.Policy.Spec.TargetRefs {
			if candidate.Current.Proxy {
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
