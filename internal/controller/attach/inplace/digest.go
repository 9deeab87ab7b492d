package inplace

import (
	"cmp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/headgate-dev/headgate/internal/controller/inject"
	"github.com/headgate-dev/headgate/internal/wire"
)

// pod is all that is kept of a Pod.
type pod struct {
	metav1.PartialObjectMetadata
	sidecar  wire.Sidecar
	obstacle string
	// workload is as kubectl rollout takes it, or empty.
	workload string
}

// slice is all that is kept of an EndpointSlice.
type slice struct {
	metav1.PartialObjectMetadata
	service string
	ports   map[string]int32
	// pods leaves out those that are terminating.
	pods []podRef
}

// podRef has the UID, since a StatefulSet's new pod has the name of the old.
type podRef struct {
	name string
	uid  types.UID
}

func identity(object metav1.Object) metav1.PartialObjectMetadata {
	return metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
	}}
}

func digestPod(full *corev1.Pod) *pod {
	p := &pod{PartialObjectMetadata: identity(full), sidecar: inject.Config(full), obstacle: inject.Obstacle(full), workload: workloadOf(full)}
	p.Labels = full.Labels
	return p
}

// workloadOf needs no right to read ReplicaSets: a Deployment names each after itself and the hash in its pods' labels.
func workloadOf(full *corev1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(full)
	if owner == nil || owner.APIVersion != appsv1.SchemeGroupVersion.String() {
		return ""
	}
	switch deployment, hashed := strings.CutSuffix(owner.Name, "-"+full.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); {
	case owner.Kind == "ReplicaSet" && hashed && isName(deployment):
		return "deployment/" + deployment
	case (owner.Kind == "StatefulSet" || owner.Kind == "DaemonSet") && isName(owner.Name):
		return strings.ToLower(owner.Kind) + "/" + owner.Name
	}
	return ""
}

// isName keeps anything else out of a command that an administrator may paste. A pod's author can write any owner.
func isName(text string) bool { return len(validation.IsDNS1123Subdomain(text)) == 0 }

func digestSlice(full *discoveryv1.EndpointSlice) *slice {
	s := &slice{PartialObjectMetadata: identity(full), service: full.Labels[discoveryv1.LabelServiceName], ports: map[string]int32{}}
	for _, port := range full.Ports {
		if port.Port != nil {
			s.ports[*cmp.Or(port.Name, new(""))] = *port.Port
		}
	}
	for _, endpoint := range full.Endpoints {
		if ref := endpoint.TargetRef; ref != nil && ref.Kind == "Pod" && !*cmp.Or(endpoint.Conditions.Terminating, new(false)) {
			s.pods = append(s.pods, podRef{ref.Name, ref.UID})
		}
	}
	return s
}
