//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// namespace is one test's own. It enforces the restricted Pod Security level, so a pod that runs in it passes.
type namespace struct {
	t    *testing.T
	name string
}

const podSecurityLabel = "pod-security.kubernetes.io/enforce"

func createNamespace(ctx context.Context, purpose string) (string, error) {
	created := &corev1.Namespace{}
	created.Name = "e2e-" + purpose + "-" + rand.String(5)
	created.Labels = map[string]string{suiteLabel: "true", podSecurityLabel: "restricted"}
	return created.Name, cluster.Create(ctx, created)
}

func newNamespace(t *testing.T, purpose string) namespace {
	t.Helper()
	name, err := createNamespace(t.Context(), purpose)
	must(t, err)
	ns := namespace{t, name}
	t.Cleanup(func() {
		if t.Failed() {
			ns.describe()
		}
		if _, err := kubectl(context.Background(), "", "delete", "namespace", name, "--ignore-not-found", "--wait=false"); err != nil {
			t.Error(err)
		}
	})
	return ns
}

// in returns the namespace for use in a subtest.
func (ns namespace) in(t *testing.T) namespace { return namespace{t, ns.name} }

// describe logs what is needed to tell why a test failed.
func (ns namespace) describe() {
	for _, args := range [][]string{
		{"get", "pods,services", "-o=wide"},
		{"get", "ratelimitpolicies,ratelimitenforcers", `-o=jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.generation}: {.status}{"\n"}{end}`},
		{"events", "--types=Warning"},
		{"logs", "-l", enforcerPods, "--prefix", "--tail=15"},
		{"logs", "-n", managerNamespace, "deployment/" + managerDeployment, "--tail=15"},
	} {
		text, err := kubectl(context.Background(), "", append([]string{"-n", ns.name}, args...)...)
		if err != nil {
			text = err.Error()
		}
		ns.t.Logf("%s in %s:\n%s", args[0], ns.name, text)
	}
}

func (ns namespace) kubectl(args ...string) string {
	ns.t.Helper()
	text, err := kubectl(ns.t.Context(), "", append([]string{"-n", ns.name}, args...)...)
	must(ns.t, err)
	return text
}

func (ns namespace) apply(documents ...string) {
	ns.t.Helper()
	_, err := kubectl(ns.t.Context(), "---\n"+strings.Join(documents, "\n---\n"), "-n", ns.name, "apply", "-f-")
	must(ns.t, err)
}

func (ns namespace) get(name string, into client.Object) error {
	return cluster.Get(ns.t.Context(), types.NamespacedName{Namespace: ns.name, Name: name}, into)
}

func (ns namespace) gone(name string, kind client.Object) error {
	err := ns.get(name, kind)
	if err == nil {
		return fmt.Errorf("%T %s is still there", kind, name)
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// patch is quick enough to time, which kubectl is not.
func (ns namespace) patch(name string, kind client.Object, jsonPatch string) {
	ns.t.Helper()
	kind.SetNamespace(ns.name)
	kind.SetName(name)
	must(ns.t, cluster.Patch(ns.t.Context(), kind, client.RawPatch(types.JSONPatchType, []byte(jsonPatch))))
}

func (ns namespace) awaitRollout(deployment string) {
	ns.t.Helper()
	ns.kubectl("rollout", "status", "deployment", deployment, timeout)
}

// url is that of a path on a Service in this namespace.
func (ns namespace) url(service, path string) string {
	return "http://" + service + "." + ns.name + path
}

// front is the URL of a path on the limited side of the Service orders.
func (ns namespace) front(path string) string { return ns.url("orders-ratelimited", path) }

// sample returns a file of the sample app, fit for any namespace.
func sample(name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(repository, "config", "samples", "app", name))
	return strings.NewReplacer(defaultSampleImage, sampleImage, ", namespace: shop", "").Replace(string(text)), err
}

// withApp starts the sample app, behind the Service orders.
func (ns namespace) withApp() namespace {
	ns.t.Helper()
	app, err := sample("orders.yaml")
	must(ns.t, err)
	ns.apply(app)
	return ns
}

// server is a Deployment and a Service of one restricted container, whose other fields are given.
// Without a CPU request it would hardly run on a busy node.
func server(name string, port int, container string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 999, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - {name: main, %[3]s, resources: {requests: {cpu: 50m}},
         readinessProbe: {tcpSocket: {port: %[2]d}, periodSeconds: 1, timeoutSeconds: 5},
         securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{port: %[2]d}]}`, name, port, container)
}
