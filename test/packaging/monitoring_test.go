//go:build packaging

package packaging

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/headgate-dev/headgate/internal/controller/inject"
)

func TestThePodMonitorFindsASidecarsMetrics(t *testing.T) {
	var monitor struct {
		Spec struct {
			Selector  metav1.LabelSelector `json:"selector"`
			Endpoints []struct {
				Port string `json:"port"`
			} `json:"podMetricsEndpoints"`
		} `json:"spec"`
	}
	object := objectsIn(t, read(t, "config/monitoring/podmonitor.yaml"))["PodMonitor/headgate-sidecars"]
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &monitor); err != nil {
		t.Fatal(err)
	}
	app := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "orders"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 80}}}}},
	}
	pod, _ := inject.Pod(app, []inject.Service{{Selector: app.Labels, Ports: []string{"http"}}}, inject.Image{})
	if labels := monitor.Spec.Selector.MatchLabels; !inject.Selects(labels, pod.Labels) || inject.Selects(labels, app.Labels) {
		t.Errorf("the selector %v does not tell %v from %v", labels, pod.Labels, app.Labels)
	}
	scraped := corev1.ContainerPort{Name: monitor.Spec.Endpoints[0].Port, ContainerPort: int32(inject.Config(pod).ProbePort), Protocol: corev1.ProtocolTCP}
	if ports := inject.NamedPorts(pod); !slices.Contains(ports, scraped) {
		t.Errorf("%v is not among the pod's ports %v", scraped, ports)
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	const cases = "test/packaging/testdata/alerts_test.yaml"
	run(t, "promtool", "test", "rules", cases)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, alertRules), -1) {
		if !strings.Contains(read(t, cases), alert[1]) || !strings.Contains(read(t, "docs/observability.md"), alert[1]) {
			t.Errorf("%s lacks a test or a line in the docs", alert[1])
		}
	}
}
