package scenarios

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
)

// guide runs the plans guide's commands with kubectl, in a copy of the samples.
type guide struct {
	t      *testing.T
	dir    string
	server *kube.APIServer
}

func (g guide) write(name, content string) {
	must(g.t, os.WriteFile(filepath.Join(g.dir, name), []byte(content), 0o600))
}

func (g guide) run(command string) (string, error) {
	shell := exec.CommandContext(g.t.Context(), "sh", "-c", command)
	shell.Dir = g.dir
	shell.Env = []string{"KUBECONFIG=" + g.server.Kubeconfig, "HOME=" + g.dir, "PATH=" + filepath.Dir(testenv.Program(g.t, "kubectl")) + ":" + os.Getenv("PATH")}
	output, err := shell.CombinedOutput()
	return string(output), err
}

func (g guide) expect(command string, customers int) {
	g.t.Helper()
	if output, err := g.run(command); err != nil {
		g.t.Fatalf("%s: %v\n%.500s", command, err, output)
	}
	var stored corev1.ConfigMap
	must(g.t, g.server.Client.Get(g.t.Context(), client.ObjectKey{Namespace: "default", Name: "customers"}, &stored))
	if len(stored.Data) != customers {
		g.t.Errorf("%s leaves %d customers, want %d", command, len(stored.Data), customers)
	}
}

func TestThePlansGuidesCommandsTakeFiveThousandCustomers(t *testing.T) {
	page, err := os.ReadFile(testenv.Path(t, "docs", "how-to", "saas-plans.md"))
	must(t, err)
	applies := regexp.MustCompile(`(?m)^kubectl apply .*$`).FindAllString(string(page), -1)
	replace := regexp.MustCompile(`(?m)^kubectl replace .*$`).FindString(string(page))
	if len(applies) == 0 || replace == "" {
		t.Fatal("the guide has lost its commands")
	}
	g := guide{t, t.TempDir(), kube.StartAPIServer(t)}
	g.write("saas-plans.yaml", sample(t, "saas-plans.yaml"))
	g.write("saas-enforcer.yaml", sample(t, "saas-enforcer.yaml"))
	many := moreCustomers(t, 5000)

	// Someone who began with a plain apply, and has outgrown it.
	plain := strings.Replace(applies[0], " --server-side", "", 1)
	g.write(customersFile, sample(t, customersFile)+customer("gone", "free", "key"))
	g.expect(plain, 4)
	g.write(customersFile, many)
	if output, err := g.run(plain); err == nil || !strings.Contains(output, "Too long") {
		t.Errorf("a plain apply: %v\n%.500s", err, output)
	}
	g.expect(applies[0], 5003)

	must(t, g.server.Client.DeleteAllOf(t.Context(), &corev1.ConfigMap{}, client.InNamespace("default")))
	for _, apply := range applies {
		g.write(customersFile, many+customer("hooli", "pro", "key"))
		g.expect(apply, 5004)
		g.write(customersFile, many)
		g.expect(apply, 5003)
	}

	g.expect(`kubectl patch configmap customers -p '{"data":{"patched":"{}"}}'`, 5004)
	g.expect(applies[0], 5004)
	g.expect(replace, 5003)
}
