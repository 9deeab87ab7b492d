package inject_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/controller/inject"
)

// podWith is a pod of the Service web, with further entries in its labels, metadata, spec and container.
func podWith(t *testing.T, labels, metadata, spec, container string) *corev1.Pod {
	t.Helper()
	pod := new(corev1.Pod)
	check(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {labels: {app: web, %s}, %s}, spec: {containers: [{name: app, ports: [{name: http, containerPort: 80}], %s}], %s}}",
		labels, metadata, container, spec), pod))
	return pod
}

func TestPodsThatAreLeftAlone(t *testing.T) {
	for want, pod := range map[string]*corev1.Pod{
		"node's network": podWith(t, "", "", "hostNetwork: true", ""),
		"runs on":        podWith(t, "", "", "os: {name: windows}", ""),
		"Windows":        podWith(t, "", "", "nodeSelector: {kubernetes.io/os: windows}", ""),
		"dnsPolicy":      podWith(t, "", "", "dnsPolicy: Default", ""),
		"search domains": podWith(t, "", "", "dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1], searches: [example.com]}", ""),
		"static":         podWith(t, "", "annotations: {kubernetes.io/config.mirror: x}", "", ""),
		"own pods":       podWith(t, "headgate.dev/enforcer: default", "", "", ""),
		"Headgate's":     podWith(t, "app.kubernetes.io/name: headgate, app.kubernetes.io/component: manager", "", "", ""),
		"a container":    podWith(t, "", "", "initContainers: [{name: headgate-sidecar}]", ""),
		"a volume":       podWith(t, "", "", "volumes: [{name: headgate-sidecar}]", ""),
	} {
		if got := inject.Obstacle(pod); !strings.Contains(got, want) {
			t.Errorf("want an obstacle with %q, got %q", want, got)
		}
		wantSame(t, want, pod, injected(t, pod, web, image))
	}
	if got := inject.Obstacle(podWith(t, "", "", "dnsPolicy: None, dnsConfig: {searches: [svc.cluster.local, cluster.local]}", "")); got != "" {
		t.Errorf("a pod that searches the cluster's domains %s", got)
	}
	pod := podWith(t, "", "", "", "")
	for name, service := range map[string]inject.Service{
		"another port":     {Selector: web[0].Selector, Ports: []string{"grpc"}},
		"another selector": {Selector: map[string]string{"app": "web", "tier": ""}, Ports: web[0].Ports},
		"no selector":      {Ports: web[0].Ports},
	} {
		wantSame(t, name, pod, injected(t, pod, []inject.Service{service}, image))
	}
}

func TestSidecarRunsAsAUserThatThePodMayHave(t *testing.T) {
	for _, test := range []struct{ spec, container, want string }{
		{"", "", "null"},
		{"", "securityContext: {runAsUser: 0}", "null"},
		{"", "securityContext: {runAsUser: 1000650000}", "1000650000"},
		{"securityContext: {runAsUser: 1000}", "securityContext: {runAsUser: 2000}", "null"},
		{"securityContext: {runAsUser: 0}", "", "65532"},
	} {
		got, err := yaml.Marshal(injected(t, podWith(t, "", "", test.spec, test.container), web, image).Spec.InitContainers[0].SecurityContext.RunAsUser)
		check(t, err)
		wantSame(t, fmt.Sprint(test), test.want, strings.TrimSpace(string(got)))
	}
}

func TestResourcesFollowThePod(t *testing.T) {
	const small, most = "{cpu: 10m, memory: 20Mi}", "{cpu: 500m, memory: 256Mi}"
	for _, test := range []struct {
		metadata, spec, container, want string
		warned                          bool
	}{
		{want: "requests: " + small},
		{container: "resources: {limits: {memory: 1Gi}}", want: "{requests: " + small + ", limits: {memory: 256Mi}}"},
		{container: "resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 1Gi}}", want: "{requests: " + small + ", limits: " + most + "}"},
		{container: "resources: {requests: {cpu: 2000m}, limits: {cpu: 2, memory: 1Gi}}", want: "{requests: " + most + ", limits: " + most + "}"},
		{spec: "resources: {requests: {cpu: 5m}}", want: "{}"},
		{metadata: "annotations: {headgate.dev/sidecar-resources: '{limits: {memory: 1Gi}}'}", want: "limits: {memory: 1Gi}"},
		{metadata: "annotations: {headgate.dev/sidecar-resources: '{limit: lots}'}", want: "requests: " + small, warned: true},
	} {
		var want corev1.ResourceRequirements
		check(t, yaml.UnmarshalStrict([]byte(test.want), &want))
		got, warning := inject.Pod(podWith(t, "", test.metadata, test.spec, test.container), web, image)
		wantSame(t, fmt.Sprint(test), want, got.Spec.InitContainers[0].Resources)
		wantSame(t, "whether it warns of "+test.metadata, test.warned, warning != "")
	}
}

func TestTheMetricsPortTakesNoNameOfTheApplications(t *testing.T) {
	pod := podWith(t, "", "", "", "")
	pod.Spec.Containers[0].Ports = append(pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: "headgate-stats", ContainerPort: 81})
	for _, limited := range [][]string{{"http"}, {"http", "headgate-stats"}} {
		service := web[0]
		service.Ports = limited
		var names []string
		for _, port := range injected(t, pod, []inject.Service{service}, image).Spec.InitContainers[0].Ports {
			names = append(names, port.Name)
		}
		wantSame(t, "the names of the sidecar's ports", append(limited, ""), names)
	}
}

func TestReinvocationKeepsWhatOtherPluginsHaveDone(t *testing.T) {
	pod := injected(t, podWith(t, "", "", "", ""), web, image)
	pod.Spec.InitContainers[0].Image = "mirror.example.com/headgate:1"
	pod.Spec.InitContainers = append([]corev1.Container{{Name: "mesh-init"}}, pod.Spec.InitContainers...)
	wantSame(t, "the pod", pod, injected(t, pod, web, image))
}

func TestCopyOfAPodFollowsThePolicyAsItIsNow(t *testing.T) {
	pod, moved := podWith(t, "", "", "", "readinessProbe: {httpGet: {port: http}}"), []inject.Service{web[0]}
	moved[0].Enforcer = inject.Enforcer{Namespace: "shop", Name: "own"}
	wantSame(t, "the copy", injected(t, pod, moved, image), injected(t, injected(t, pod, web, image), moved, image))
}

func TestFieldsOfANewerKubernetesStayOnTheirContainer(t *testing.T) {
	raw, pod := []byte(`{"metadata": {"labels": {"app": "web"}}, "spec": {"serviceAccountName": "web", "initContainers": [{"name": "setup", "future": 1}],
		"containers": [{"name": "app", "future": 2, "ports": [{"name": "http", "containerPort": 80}]}]}}`), new(corev1.Pod)
	check(t, yaml.Unmarshal(raw, pod))
	after, _ := inject.Pod(pod, web, image)
	type container struct {
		Name   string
		Future int
	}
	var got struct {
		Spec struct{ InitContainers, Containers []container }
	}
	check(t, yaml.Unmarshal(patched(t, raw, pod, after), &got))
	wantSame(t, "the containers", []container{{inject.Name, 0}, {"setup", 1}, {"app", 2}}, append(got.Spec.InitContainers, got.Spec.Containers...))
}
