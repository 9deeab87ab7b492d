package controller_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/headgate-dev/headgate/internal/names"
)

func TestHistoryIsRefusedOnARedisThatForgets(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.checkPolicy("api", 1)
	pod := n.startPod("default")
	n.policyIs("api", "Ready=True")
	n.policy("api", "targetRefs: [{name: api}], integration: Check, %s", strings.Replace(perHour(5), "window:", "history: {retention: 30d}, window:", 1))
	n.policyIs("api", "Accepted=False/NoStorage", `"hourly" keeps history`, "redis.managed.storage", "last good version")
	pod.expect("api", "192.0.2.1", allowed, denied)
	n.enforcer("default", "redis: {managed: {storage: {size: 1Gi}}}")
	n.policyIs("api", "Accepted=True")
}

func TestTheUsageAPIAndNotificationsBecomeFlagsAndMounts(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	for name, key := range map[string]string{"r": "token", "g": "token", "hook": "secret"} {
		n.apply("Secret", name, "stringData: {%s: from-%s}", key, name)
	}
	n.enforcer("default", `usageAPI: {readTokenSecretRef: {name: r}, grantTokenSecretRef: {name: g}}, usageNamespaces: [two, one],
  notifications: {url: "https://billing.example/$(HOME)", signingSecretRef: {name: hook}}`)
	spec := await[appsv1.Deployment](n, names.Enforcer("default")).Spec.Template.Spec
	var got []string
	for _, arg := range n.mount(spec)(spec.Containers[0].Args) {
		flag, value, _ := strings.Cut(arg, "=")
		if !strings.HasPrefix(flag, "--usage-") && !strings.HasPrefix(flag, "--notify-") {
			continue
		}
		if strings.HasSuffix(flag, "-file") {
			content, err := os.ReadFile(value)
			n.must(err)
			value = string(content)
		}
		got = append(got, flag+"="+value)
	}
	want := []string{
		"--usage-read-token-file=from-r", "--usage-grant-token-file=from-g", "--notify-url=https://billing.example/$$(HOME)",
		"--notify-secret-file=from-hook", "--usage-namespace=one", "--usage-namespace=two",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	n.enforcerIs("default", "Ready=False/NoReadyPods", "kubectl describe pods")
}
