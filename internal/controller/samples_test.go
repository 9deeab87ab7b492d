package controller_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/testenv"
)

func TestSamplesAppliedTogetherAreAccepted(t *testing.T) {
	t.Parallel()
	n, samples := newNamespace(t), testenv.Path(t, "config", "samples")
	n.service("orders", webService)
	kubectl := exec.Command(testenv.Program(t, "kubectl"), "--kubeconfig", n.Kubeconfig, "--cache-dir", t.TempDir(), "apply", "-n", n.name, "-f", samples)
	if output, err := kubectl.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var (
		policies  v1alpha1.RateLimitPolicyList
		enforcers v1alpha1.RateLimitEnforcerList
	)
	n.must(n.Client.List(n.ctx, &policies, client.InNamespace(n.name)))
	n.must(n.Client.List(n.ctx, &enforcers, client.InNamespace(n.name)))
	if files, _ := filepath.Glob(filepath.Join(samples, "*.yaml")); len(policies.Items)+len(enforcers.Items) < len(files) {
		t.Errorf("%d files gave %d policies and %d enforcers", len(files), len(policies.Items), len(enforcers.Items))
	}
	for _, enforcer := range enforcers.Items {
		n.enforcerIs(enforcer.Name, "Ready=False/NoReadyPods") // so the API server took all that it is made of
	}
	n.startPod("default")
	for _, policy := range policies.Items {
		n.policyIs(policy.Name, "Ready=True")
	}
}
