package cli

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/cli/coverage"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
	"github.com/headgate-dev/headgate/internal/wire"
)

type object = map[string]any

// filled returns what some YAML gives, with an object's own fields over it.
func filled(t *testing.T, defaults string, own any) (all object) {
	must(t, yaml.Unmarshal([]byte(defaults), &all))
	fields, _ := own.(object)
	maps.Copy(all, fields)
	return all
}

// createFixture makes either the routes of testdata/coverage.yaml, or its other objects.
func createFixture(t *testing.T, c client.Client, routes bool) {
	text, err := os.ReadFile("testdata/coverage.yaml")
	must(t, err)
	var objects []object
	must(t, yaml.Unmarshal([]byte(strings.ReplaceAll(string(text), "RECORD", wire.RecordAnnotation)), &objects))
	for _, o := range objects {
		kind, status := o["kind"].(string), object(nil)
		if strings.HasSuffix(kind, "Route") != routes {
			continue
		}
		o["metadata"] = filled(t, "{namespace: shop, name: "+wire.CoverageConfigMap+"}", o["metadata"])
		switch o["apiVersion"] = "v1"; {
		case routes:
			o["apiVersion"] = "gateway.networking.k8s.io/v1"
		case kind == "Service":
			o["spec"] = filled(t, "ports: [{port: 80}]", o["spec"])
		case kind == "ConfigMap":
			policies := o["policies"].([]any)
			for i := range policies {
				policies[i] = filled(t, "{mode: Enforce, limits: 1/1m}", policies[i])
			}
			document, err := json.Marshal(object{"version": 2, "policies": policies})
			must(t, err)
			o["data"] = object{wire.CoverageKey: string(document)}
			delete(o, "policies")
		default:
			o["apiVersion"], o["spec"] = "headgate.dev/v1alpha1", filled(t, oneLimit, o["spec"])
			status = filled(t, "{observedGeneration: 1, conditions: [Ready=True=Ready], summary: {limits: 1/1m, modes: Enforce}}", o["status"])
			conditions := status["conditions"].([]any)
			for i, word := range conditions {
				parts := strings.Split(word.(string), "=")
				conditions[i] = object{"type": parts[0], "status": parts[1], "reason": parts[2], "message": "do this", "lastTransitionTime": "2026-01-01T00:00:00Z"}
			}
		}
		created := &unstructured.Unstructured{Object: o}
		if must(t, c.Create(t.Context(), created)); status != nil {
			created.Object["status"] = status
			must(t, c.Status().Update(t.Context(), created))
		}
	}
}

// states checks the state of each target in a JSON report that want lists as KIND/NAME=STATE.
func (r result) states(want string) {
	r.t.Helper()
	var report coverage.Report
	r.decode(&report)
	got := map[string]coverage.State{}
	for _, target := range report.Targets {
		got[strings.TrimPrefix(target.Kind+"/"+target.Name, "Service/")] = target.State
	}
	for word := range strings.FieldsSeq(want) {
		if name, state, _ := strings.Cut(word, "="); string(got[name]) != state {
			r.t.Errorf("%s is %q, want %q", name, got[name], state)
		}
	}
}

func TestCoverageAndClusterPoliciesAgainstAnAPIServer(t *testing.T) {
	server := kube.StartAPIServer(t)
	c := server.Client
	kubectl := func(t *testing.T, line string) result {
		t.Helper()
		return run(t, append([]string{"--kubeconfig", server.Kubeconfig}, strings.Fields(line)...)...)
	}
	for _, name := range []string{"shop", "edge"} {
		must(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	createFixture(t, c, false)
	for user, groups := range map[string][]string{"dev": {"*"}, "narrow": {"", "headgate.dev"}, "blind": {""}} {
		name := metav1.ObjectMeta{Namespace: "shop", Name: user}
		must(t, c.Create(t.Context(), &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{Verbs: []string{"get", "list"}, APIGroups: groups, Resources: []string{"*"}}}}))
		must(t, c.Create(t.Context(), &rbacv1.RoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: user}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}}}))
		awaitRBAC(t, func() result { return kubectl(t, "coverage -n shop -l team=stock --as "+user) }, 0, "1 Limited.")
	}

	t.Run("Services, without the Gateway API", func(t *testing.T) {
		kubectl(t, "coverage -A -o json").expect(exitUnlimited).states(`open=Unlimited stock=Limited rolling=Partial tried=Shadow orphan=Unlimited
			stale=Unlimited routed=Unlimited fronted=Indirect checked=Limited unasked=Unknown refused=Unlimited edited=Unknown two=Partial both=Limited
			selected=Partial named=Limited db=Skipped peers=Skipped front=Skipped dashboard=Skipped`)
		kubectl(t, "coverage -n shop").expect(exitUnlimited, "Service/open Unlimited no policy names or selects it",
			"Service/stock Limited crlp/ceiling (Ceiling) 1/1m in place shop/stock 1/1m in place", "in place, section api only", "in place, Shadow",
			"shop/proxy 1/1m front Service shop/front requests sent to it directly", "Service shop/refused: shop/refused: NumericTargetPort: do this",
			"crlp/deleted (Default) 1/1m in place, not in force: PolicyGone", "3 Skipped").without("Service/db", "\x1b")
		kubectl(t, "coverage -n shop --show-skipped").expect(exitUnlimited, "Service/db Skipped it has no port for plain HTTP")
		kubectl(t, "coverage -n kube-public -o json").expect(exitUnlimited).states("dashboard=Unlimited")
	})
	t.Run("the gate", func(t *testing.T) {
		kubectl(t, "coverage -n shop -l exposed=true").expect(exitUnlimited, "found 1 target not fully limited")
		kubectl(t, "coverage -n shop -l exposed=true --kind=").expect(exitUnlimited)
		kubectl(t, "coverage -n shop --allow partial,Indirect,Shadow,Unlimited").expect(0)
		kubectl(t, "coverage -n shop -l team=stock --as blind").expect(0)
		kubectl(t, "coverage -n shop -l exposed=true --as blind").expect(exitUnknown, "you need permission to list ratelimitpolicies in namespace shop")
		kubectl(t, "coverage -A --as dev").expect(exitUnknown, "no Service is shown: you need permission to list services in all namespaces")
		kubectl(t, "coverage -n shpo").expect(exitNotFound, `no namespace "shpo"`)
		kubectl(t, "coverage --kind Pod").expect(exitUsage, "takes Service, HTTPRoute, GRPCRoute")
		run(t, "coverage").expect(exitNotFound, "Headgate is not installed")
	})

	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output()
	must(t, err)
	crds := filepath.Join(strings.TrimSpace(string(module)), "config", "crd", "standard", "gateway.networking.k8s.io_")
	_, err = envtest.InstallCRDs(server.Config, envtest.CRDInstallOptions{Paths: []string{crds + "httproutes.yaml", crds + "grpcroutes.yaml"}, ErrorIfPathMissing: true, MaxTime: time.Minute})
	must(t, err)
	createFixture(t, c, true)

	t.Run("routes", func(t *testing.T) {
		for _, scope := range []string{"-A", "-n shop"} {
			kubectl(t, "coverage -o json "+scope).expect(exitUnlimited).states(`HTTPRoute/public=Limited HTTPRoute/twice=Partial HTTPRoute/rules=Partial
				HTTPRoute/behind=Limited HTTPRoute/bypass=Unlimited HTTPRoute/redirect=Skipped GRPCRoute/public=Unlimited routed=Indirect open=Unlimited
				HTTPRoute/new=Unknown HTTPRoute/listener=Partial HTTPRoute/taken=Limited HTTPRoute/untaken=Unlimited`)
		}
		kubectl(t, "coverage -A").expect(exitUnlimited, "HTTPRoute/public Limited edge/all 1/1m gateway at Gateway edge/public")
	})
	t.Run("a team with rights in its own namespace", func(t *testing.T) {
		kubectl(t, "coverage -n shop --as dev -o json").expect(exitUnlimited).
			states("HTTPRoute/public=Unknown HTTPRoute/twice=Unlimited HTTPRoute/behind=Limited stock=Limited orphan=Unlimited stale=Limited")
		kubectl(t, "coverage -n shop --as dev").expect(exitUnlimited, "the policies of Gateway edge/public are not known: you need permission")
		kubectl(t, "coverage -n shop -l team=stock --as narrow").expect(exitUnknown, "no HTTPRoute is shown")
		kubectl(t, "coverage -n shop -l team=stock --as narrow --kind service").expect(0)
		kubectl(t, "coverage -n shop -l exposed=true --as narrow --kind service").expect(exitUnlimited)
		kubectl(t, "coverage -n shop -l exposed=true --as narrow --kind service --allow Indirect").expect(exitUnknown, "the routes that lead to it are not known")
	})
	t.Run("other commands take cluster policies", func(t *testing.T) {
		kubectl(t, "top -A").expect(0, "crlp/ceiling Enforce Ready 0 0 0 never 1 of 2 limited", "crlp/trial Shadow")
		kubectl(t, "top clusterratelimitpolicy.headgate.dev/ceiling -o yaml").expect(0, "type: Ceiling")
		kubectl(t, "top crlp/cieling").expect(exitNotFound, `"ceiling"`)
		kubectl(t, "top crlp/ceiling --as dev").expect(exitForbidden, "get clusterratelimitpolicies")
		kubectl(t, "explain crlp/trial").expect(0, "Policy crlp/trial", "a NAMESPACE 1 1 per 1m")
		kubectl(t, "simulate --policy crlp/ceiling testdata/access.log").expect(0, "crlp/ceiling (in the cluster)", "Would deny")
		kubectl(t, "inspect crlp/ceiling shop/stock").expect(exitUnavailable, "enforcer edge/shared has no ready pod")
		for typed, want := range map[string]string{"c": "check crlp/ceiling crlp/trial :4", "crlp/t": "crlp/trial :4"} {
			runWith(t, "", "bin/kubectl_complete-headgate", "inspect", "--kubeconfig", server.Kubeconfig, "-n", "shop", typed).expect(0, want)
		}
	})
	t.Run("explain names the cluster policies on a team's target", func(t *testing.T) {
		const note = "policy crlp/ceiling also limits shop/stock as a Ceiling of 1/1m"
		kubectl(t, "explain shop/stock --as dev").expect(0, note).without("crlp/trial")
		kubectl(t, "explain shop/stock --as dev --all-policies").expect(0, note+", but cannot be explained")
		kubectl(t, "explain shop/stock --all-policies").expect(0, "Policy crlp/ceiling", "a shop/stock 1 1 per 1m")
	})
	t.Run("a damaged ConfigMap vouches for nothing", func(t *testing.T) {
		must(t, c.Update(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: wire.CoverageConfigMap}}))
		kubectl(t, "coverage -A -l team=stock").expect(exitUnknown, "shop/headgate-coverage is damaged")
	})
}
