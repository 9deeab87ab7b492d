//go:build packaging

package packaging

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/headgate-dev/headgate/internal/testenv/kube"
)

const chart = "charts/headgate"

func render(t *testing.T, namespace string, args ...string) string {
	t.Helper()
	return run(t, "helm", append([]string{"template", "headgate", chart, "--kube-version", "1.34.0", "--namespace", namespace}, args...)...)
}

func TestTheChartInstallsWhatKustomizeDoes(t *testing.T) {
	run(t, "helm", "lint", "--strict", chart)
	want, got := objectsIn(t, run(t, "kubectl", "kustomize", "config/default")), objectsIn(t, render(t, "headgate-system"))
	delete(want, "Namespace/headgate-system")
	for name, object := range got {
		if strings.HasPrefix(name, "CustomResourceDefinition/") {
			if object.GetAnnotations()["helm.sh/resource-policy"] != "keep" {
				t.Errorf("an uninstall would delete %s", name)
			}
			unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "helm.sh/resource-policy")
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-kustomize +chart:\n%s", diff)
	}
}

func TestTheChartFollowsItsNamespaceAndValues(t *testing.T) {
	manifest := render(t, "123", "--set", "image=example.com/headgate:v2,crds.install=false,monitoring.labels.release=kube",
		"--set", "monitoring.podMonitor=true,monitoring.alerts=true,monitoring.dashboard=true")
	for _, unwanted := range []string{"headgate-system", "headgate:dev", "CustomResourceDefinition"} {
		if strings.Contains(manifest, unwanted) {
			t.Errorf("the manifest still has %q", unwanted)
		}
	}
	objects := objectsIn(t, manifest)
	for _, name := range []string{"PodMonitor/headgate-enforcers", "PodMonitor/headgate-sidecars", "PodMonitor/headgate-manager", "PrometheusRule/headgate", "ConfigMap/headgate-dashboard"} {
		if object := objects[name]; object == nil || object.GetNamespace() != "123" || object.GetLabels()["release"] != "kube" {
			t.Fatalf("%s is %v", name, object)
		}
	}
	if got, _, _ := unstructured.NestedString(objects["ConfigMap/headgate-dashboard"].Object, "data", "headgate.json"); got != read(t, "config/monitoring/dashboard.json") {
		t.Error("the dashboard was changed on its way")
	}
	if output, err := command(t, "helm", "template", chart, "--set", "replica=2").CombinedOutput(); err == nil || !strings.Contains(string(output), "replica") {
		t.Errorf("a mistyped value gave: %s", output)
	}
}

func TestTheAPIServerAcceptsTheChartAndTheNetworkPolicies(t *testing.T) {
	server := kube.StartAPIServer(t)
	manifest := render(t, "default", "--set", "nodeSelector.disk=ssd,tolerations[0].operator=Exists,imagePullSecrets[0].name=pull",
		"--set", "priorityClassName=high,podLabels.team=platform,podAnnotations.note=x,extraArgs={--status-interval=30s}")
	apply := command(t, "kubectl", "--kubeconfig", server.Kubeconfig, "--cache-dir", t.TempDir(),
		"apply", "--dry-run=server", "--validate=strict", "-f", "config/network", "-f", "-")
	apply.Stdin = strings.NewReader(manifest)
	output, err := apply.CombinedOutput()
	if err != nil || strings.Count(string(output), "networkpolicy.networking.k8s.io/") != 4 || !strings.Contains(string(output), "deployment.apps/headgate-manager") {
		t.Errorf("%v\n%s", err, output)
	}
}

// OpenShift refuses any ID but those that it assigns to the namespace.
func TestTheManagerNamesNoUser(t *testing.T) {
	manifest := render(t, "headgate-system", "--set", "crds.install=false")
	for field, want := range map[string]bool{"runAsNonRoot": true, "runAsUser": false, "runAsGroup": false, "fsGroup": false} {
		if strings.Contains(manifest, field) != want {
			t.Errorf("whether the manifest has %s is %t", field, !want)
		}
	}
}
