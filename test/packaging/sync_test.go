//go:build packaging

package packaging

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/testenv"
)

// fluxHealth evaluates the example's expressions for a kind in Flux's order.
func fluxHealth(t *testing.T, kind string, status map[string]any) string {
	t.Helper()
	checks, _, _ := unstructured.NestedSlice(objectsIn(t, read(t, "config/gitops/flux/flux.yaml"))["Kustomization/shop"].Object, "spec", "healthCheckExprs")
	env, err := cel.NewEnv(cel.Variable("status", cel.DynType))
	if err != nil {
		t.Fatal(err)
	}
	for _, item := range checks {
		check := item.(map[string]any)
		if check["kind"] != kind {
			continue
		}
		for _, state := range []string{"failed", "current"} {
			ast, issues := env.Compile(check[state].(string))
			if issues.Err() != nil {
				t.Fatal(issues.Err())
			}
			program, err := env.Program(ast)
			if err != nil {
				t.Fatal(err)
			}
			if holds, _, err := program.Eval(map[string]any{"status": status}); err != nil {
				t.Fatal(err)
			} else if holds.Value() == true {
				return state
			}
		}
		return "inProgress"
	}
	return "no expressions"
}

func TestASyncWaitsOnlyForWhatItCannotBringItself(t *testing.T) {
	const accepted, ready = "Accepted=True=Accepted ", "Ready=True=Ready "
	blocked := func(reason string) string { return "Ready=False=" + reason + " Degraded=True=" + reason }
	scripts := healthScripts(t)
	for _, stage := range []struct {
		// conditions are words of the form type=status=reason.
		conditions string
		selects    bool
		argo, flux string
	}{
		{"", false, "Progressing", "inProgress"},
		{accepted + ready, true, "Healthy", "current"},
		{accepted + blocked(v1alpha1.ReasonRolloutNeeded), false, "Healthy: RolloutNeeded", "current"},
		{accepted + blocked(v1alpha1.ReasonNumericTargetPort), true, "Healthy: NumericTargetPort", "current"},
		{accepted + blocked(v1alpha1.ReasonExtensionConflict), true, "Healthy: ExtensionConflict", "current"},
		{accepted + blocked(v1alpha1.ReasonNumericTargetPort), false, "Progressing", "inProgress"},
		{accepted + blocked(v1alpha1.ReasonNoReadyPods), true, "Progressing", "inProgress"},
		{accepted + ready + "Degraded=True=" + v1alpha1.ReasonNothingSelected, true, "Healthy: NothingSelected", "current"},
		{accepted + ready + "Degraded=True=" + v1alpha1.ReasonAboveCeiling, true, "Degraded", "current"},
		{accepted + "Ready=False=RolloutNeeded Degraded=True=" + v1alpha1.ReasonStoreDown, true, "Degraded: StoreDown", "current"},
		{"Accepted=False=NotHTTP Ready=False=NotHTTP", true, "Progressing", "inProgress"},
		{"Accepted=False=Conflicted Ready=False=Conflicted Stalled=True=Conflicted", true, "Degraded", "failed"},
	} {
		status, inLua := map[string]any{}, "{observedGeneration = 2, conditions = {"
		var conditions []any
		for word := range strings.FieldsSeq(stage.conditions) {
			parts := strings.Split(word, "=")
			conditions = append(conditions, map[string]any{"type": parts[0], "status": parts[1], "reason": parts[2]})
			status["conditions"] = conditions
			inLua += fmt.Sprintf("{type = %q, status = %q, reason = %q, message = %[3]q},", parts[0], parts[1], parts[2])
		}
		if inLua += "}"; stage.selects {
			status["selection"], inLua = map[string]any{}, inLua+", selection = {}"
		}
		for _, kind := range []string{v1alpha1.PolicyKind, v1alpha1.ClusterPolicyKind} {
			if argo, flux := argoHealth(t, scripts, kind, inLua+"}"), fluxHealth(t, kind, status); !strings.HasPrefix(argo, stage.argo) || flux != stage.flux {
				t.Errorf("%s with %q: Argo CD says %q and Flux %q, want %q and %q", kind, stage.conditions, argo, flux, stage.argo, stage.flux)
			}
		}
	}
}

func TestTheExamplesSyncAPolicyWithItsApp(t *testing.T) {
	flux := objectsIn(t, read(t, "config/gitops/flux/flux.yaml"))["Kustomization/shop"].Object
	argo := objectsIn(t, read(t, "config/gitops/argocd/applications.yaml"))["Application/shop"].Object
	fluxPath, _, _ := unstructured.NestedString(flux, "spec", "path")
	argoPath, _, _ := unstructured.NestedString(argo, "spec", "source", "path")
	for tool, path := range map[string]string{"Flux": fluxPath, "Argo CD": argoPath} {
		objects := objectsIn(t, run(t, "kubectl", "kustomize", testenv.Path(t, path)))
		for _, name := range []string{"Service/orders", "Deployment/orders", "RateLimitPolicy/orders"} {
			if object := objects[name]; object == nil || object.GetNamespace() != "shop" {
				t.Errorf("%s syncs %s, which has no %s in the namespace shop", tool, path, name)
			}
		}
	}
}
