package controller_test

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller"
	"github.com/headgate-dev/headgate/internal/controller/inject"
	"github.com/headgate-dev/headgate/internal/testenv"
)

func (n *namespace) namedPortService(name string) {
	n.t.Helper()
	n.service(name, "selector: {app: %s}, ports: [{name: http, port: 80, targetPort: http}]", name)
}

// appPod creates a restricted pod of a Deployment, and returns it as it was admitted.
func (n *namespace) appPod(app string, options ...client.CreateOption) *corev1.Pod {
	n.t.Helper()
	object := new(corev1.Pod)
	n.must(yaml.UnmarshalStrict(fmt.Appendf(nil, `
metadata:
  namespace: %s
  generateName: %[2]s-
  labels: {app: %[2]s, pod-template-hash: abc}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[2]s-abc, uid: "1", controller: true}]
spec:
  containers:
  - name: app
    image: app
    ports: [{name: http, containerPort: 8080}]
    readinessProbe: {httpGet: {port: http}}
    securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`, n.name, app), object))
	n.must(n.Client.Create(n.ctx, object, options...))
	return object
}

func (n *namespace) injects(app string) func() error {
	return func() error {
		if len(inject.Config(n.appPod(app, client.DryRunAll)).Ports) == 0 {
			return errors.New("a new pod gets no sidecar")
		}
		return nil
	}
}

// addEndpoint lists a pod as the EndpointSlice controller would.
func (n *namespace) addEndpoint(pod *corev1.Pod) *discoveryv1.EndpointSlice {
	n.t.Helper()
	ports := inject.NamedPorts(pod)
	port := ports[slices.IndexFunc(ports, func(port corev1.ContainerPort) bool { return port.Name == "http" })]
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: n.name, Name: pod.Name, Labels: map[string]string{discoveryv1.LabelServiceName: pod.Labels["app"]}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("http"), Port: &port.ContainerPort}},
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}, TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: pod.Name, UID: pod.UID}}},
	}
	n.must(n.Client.Create(n.ctx, slice))
	return slice
}

func (n *namespace) webPodsAre(limited, total int32) {
	n.t.Helper()
	await(n, "web", func(p *v1alpha1.RateLimitPolicy) bool {
		return len(p.Status.Targets) == 1 && p.Status.Targets[0].Pods != nil && *p.Status.Targets[0].Pods == v1alpha1.Pods{Limited: limited, Total: total}
	})
}

// webhooksAre waits for so many entries in the manager's configuration.
func (n *namespace) webhooksAre(count int) *admissionv1.MutatingWebhookConfiguration {
	n.t.Helper()
	return await(n, "headgate", func(c *admissionv1.MutatingWebhookConfiguration) bool { return len(c.Webhooks) == count })
}

// It has a cluster of its own, since there is one webhook for all.
func TestInPlace(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	system, shop := c.system(t), c.newNamespace(t)
	watches := c.calls.since("endpointslices")
	shop.checkPolicy("api", 1)
	shop.policyIs("api", "Accepted=True")
	system.webhooksAre(0)
	system.must(errors.Join(none(watches()), absent[corev1.Secret](system, "headgate-manager-tls")()))

	shop.namedPortService("web")
	old := shop.addEndpoint(shop.appPod("web"))
	shop.policy("web", "integration: InPlace, targetRefs: [{name: web}], %s", perHour(1))
	system.startPod("shared")
	shop.policyIs("web", "Ready=False/RolloutNeeded", "kubectl rollout restart deployment/web -n "+shop.name)
	shop.webPodsAre(0, 1)
	shop.eventually(shop.injects("web"))
	injected := shop.appPod("web")
	shop.addEndpoint(injected)
	shop.webPodsAre(1, 2)
	old.Endpoints[0].Conditions.Terminating = new(true)
	shop.must(c.Client.Update(shop.ctx, old))
	shop.webPodsAre(1, 1)
	shop.policyIs("web", "Ready=True")

	step := func(name string, test func(t *testing.T, shop, system *namespace)) {
		t.Run(name, func(t *testing.T) { test(t, shop.in(t), c.system(t)) })
	}
	step("it sees only the creation of pods, in namespaces with such a policy", func(t *testing.T, shop, system *namespace) {
		hook := system.webhooksAre(1).Webhooks[0]
		got := fmt.Sprint(*hook.FailurePolicy, hook.Rules[0].Operations, hook.Rules[0].Resources, hook.NamespaceSelector.MatchExpressions[0].Values)
		if want := "Ignore[CREATE] [pods] [" + shop.name + "]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if image := injected.Spec.InitContainers[0].Image; image != managerImage || shop.injects("other")() == nil {
			t.Errorf("the sidecar runs %s, or a pod of no Service has one", image)
		}
	})
	step("a copy of a pod has one sidecar", func(t *testing.T, shop, _ *namespace) {
		copied := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: shop.name, Name: "copy", Labels: injected.Labels}, Spec: *injected.Spec.DeepCopy()}
		if shop.must(c.Client.Create(shop.ctx, copied, client.DryRunAll)); len(copied.Spec.InitContainers) != 1 || !slices.Equal(inject.Config(copied).Ports, inject.Config(injected).Ports) {
			t.Errorf("the copy has %v", copied.Spec.InitContainers)
		}
	})
	step("pods that follow their Service at once are injected", func(t *testing.T, _, _ *namespace) {
		team := c.newNamespace(t)
		team.policy("early", "integration: InPlace, targetRefs: [{name: first}], %s", perHour(1))
		await(team, "headgate", func(c *admissionv1.MutatingWebhookConfiguration) bool {
			return slices.Contains(c.Webhooks[0].NamespaceSelector.MatchExpressions[0].Values, team.name)
		})
		team.settle()
		team.namedPortService("first")
		team.must(team.injects("first")())
		team.delete(v1alpha1.PolicyKind, "early")
		team.policy("all", "targetSelectors: [{kind: Service}], countPer: Target, %s", perHour(1))
		team.policyIs("all", "Ready=True")
		for i := range 3 {
			team.namedPortService(fmt.Sprint("app", i))
			team.must(team.injects(fmt.Sprint("app", i))())
		}
	})
	step("so are those that follow their namespace", func(t *testing.T, _, system *namespace) {
		policy := &v1alpha1.ClusterRateLimitPolicy{ObjectMeta: metav1.ObjectMeta{Name: "all"}}
		system.must(yaml.UnmarshalStrict([]byte("{type: Ceiling, namespaceSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}, targetSelectors: [{kind: Service}], countPer: Target, "+perHour(1)+"}"), &policy.Spec))
		system.must(c.Client.Create(system.ctx, policy))
		defer func() { system.must(c.Client.Delete(system.ctx, policy)) }()
		if hook := system.webhooksAre(2).Webhooks[1]; len(hook.MatchConditions) != 1 || !slices.Contains(hook.NamespaceSelector.MatchExpressions[1].Values, system.name) {
			t.Errorf("the webhook sees the cluster's own pods: %v", hook)
		}
		var team *namespace
		for range 3 {
			team = c.newNamespace(t)
			team.namedPortService("web")
			team.must(team.injects("web")())
		}

		t.Log("A manager that starts without the right to read cluster policies goes on injecting for them")
		role := await[rbacv1.ClusterRole](system, "headgate-manager")
		granted := role.DeepCopy().Rules
		for i, rule := range role.Rules {
			role.Rules[i].Resources = slices.DeleteFunc(rule.Resources, func(resource string) bool { return resource == "clusterratelimitpolicies" })
		}
		c.withoutManager(func() { system.must(c.Client.Update(system.ctx, role)) })
		system.webhooksAre(1)
		team.consistently(team.injects("web"))
		role.Rules = granted
		system.must(c.Client.Update(system.ctx, role))
		system.webhooksAre(2)
	})
	step("a table that is too large to store concerns only its namespace", func(t *testing.T, shop, _ *namespace) {
		team := c.newNamespace(t)
		var selector strings.Builder
		for i := range 2000 {
			fmt.Fprintf(&selector, "%s.example.com/k%d: v, ", strings.Repeat("a", 60), i)
		}
		for i := range 8 {
			name := fmt.Sprint("wide", i)
			team.service(name, "selector: {%s}, ports: [{name: http, port: 80, targetPort: http}]", selector.String())
			team.policy(name, "integration: InPlace, targetRefs: [{name: %s}], %s", name, perHour(1))
		}
		team.policyIs("wide7", "Ready=False/ApplyFailed", "new pods of namespace "+team.name)
		shop.settle()
		shop.policyIs("web", "Ready=True")
	})
	step("installing again and a restart change nothing", func(t *testing.T, shop, system *namespace) {
		before := await(system, "headgate", func(c *admissionv1.MutatingWebhookConfiguration) bool {
			return len(c.Webhooks) == 1 && len(c.Webhooks[0].NamespaceSelector.MatchExpressions[0].Values) == 1
		})
		for _, args := range [][]string{{"apply"}, {"apply", "--server-side"}} {
			args = append(args, "--kubeconfig", c.Kubeconfig, "--cache-dir", t.TempDir(), "-f", testenv.Path(t, "config", "webhook", "webhook.yaml"))
			if output, err := exec.Command(testenv.Program(t, "kubectl"), args...).CombinedOutput(); err != nil {
				t.Errorf("kubectl %s: %v\n%s", args[0], err, output)
			}
		}
		shop.settle()
		writes := shop.watchWrites()
		shop.restartManager()
		shop.consistently(shop.injects("web"))
		if after := system.webhooksAre(1); after.Generation != before.Generation || len(writes()) > 0 {
			t.Errorf("the configuration went from generation %d to %d, and the manager wrote %q", before.Generation, after.Generation, writes())
		}
	})
	step("without a manager pods start, and a standby injects them", func(t *testing.T, shop, system *namespace) {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: system.name, Name: "headgate-manager"}}
		var missed *discoveryv1.EndpointSlice
		c.withoutManager(func() {
			missed = shop.addEndpoint(shop.appPod("web"))
			system.patch(lease, "spec: {holderIdentity: another, leaseDurationSeconds: 3600}")
		})
		shop.eventually(shop.injects("web"))
		shop.policyIs("web", "Ready=True")
		system.patch(lease, `spec: {holderIdentity: "", leaseDurationSeconds: 1}`)
		shop.policyIs("web", "Ready=False/RolloutNeeded", "1 of its 2 pods")
		shop.must(c.Client.Delete(shop.ctx, missed))
		shop.policyIs("web", "Ready=True")
	})
	step("what is removed by hand comes back", func(t *testing.T, shop, system *namespace) {
		system.delete("Secret", "headgate-manager-tls")
		system.delete("ConfigMap", "headgate.sidecars."+shop.name)
		system.patch(system.webhooksAre(1), "webhooks: null")
		system.eventually(exists[corev1.Secret](system, "headgate-manager-tls"))
		system.webhooksAre(1)
		shop.eventually(shop.injects("web"))
	})
	step("the manager may touch no other configuration", func(t *testing.T, _, system *namespace) {
		manager, err := client.New(c.asManager(), client.Options{})
		system.must(err)
		other := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "other"}}
		for _, err := range []error{manager.Create(system.ctx, other), manager.Patch(system.ctx, other, client.Merge), manager.Update(system.ctx, other)} {
			if !apierrors.IsForbidden(err) {
				t.Errorf("got %v", err)
			}
		}
	})
	step("status says what an install lacks", func(t *testing.T, shop, system *namespace) {
		shop.withManager(func(o *controller.Options) { o.Pod, o.WebhookAddr, o.Images.Enforcer = "", c.webhookAddr, managerImage }, func() {
			shop.policyIs("web", "Ready=False/WebhookUnavailable", "--webhook-url")
		})
		shop.policyIs("web", "Ready=True")
		role := await[rbacv1.ClusterRole](system, "headgate-manager")
		granted := role.Rules
		role.Rules = slices.DeleteFunc(slices.Clone(granted), func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.APIGroups, admissionv1.GroupName) })
		system.must(c.Client.Update(system.ctx, role))
		shop.policyIs("web", "Ready=False/MissingPermission", "MutatingWebhookConfiguration")
		role.Rules = granted
		system.must(c.Client.Update(system.ctx, role))
		shop.policyIs("web", "Ready=True")
	})
	step("it ends with the last policy, and the door stays", func(t *testing.T, shop, system *namespace) {
		shop.enforcer("own", "")
		hasDoor := func(s *corev1.Service) bool {
			return slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == 8083 })
		}
		if hasDoor(await[corev1.Service](shop, "headgate-own")) {
			t.Error("an enforcer that no sidecar asks has their door")
		}
		shop.policy("web", "integration: InPlace, targetRefs: [{name: web}], enforcerRef: {name: own}, %s", perHour(1))
		shop.webPodsAre(0, 1)
		await(shop, "headgate-own", hasDoor)
		shop.delete(v1alpha1.PolicyKind, "web")
		system.webhooksAre(0)
		system.eventually(absent[corev1.ConfigMap](system, "headgate.sidecars."+shop.name))
		shop.settle()
		await(shop, "headgate-own", hasDoor)
	})
}
