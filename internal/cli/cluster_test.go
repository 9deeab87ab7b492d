package cli

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
	"github.com/headgate-dev/headgate/internal/wire"
)

// startKubelet serves port-forwards of the admin port to an address, and returns its own port.
func startKubelet(t *testing.T, adminAddr string) int32 {
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
			return
		}
		connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, accepted <-chan struct{}) error {
			go func() {
				<-accepted
				defer stream.Close()
				if stream.Headers().Get(corev1.StreamType) != corev1.StreamTypeData || stream.Headers().Get(corev1.PortHeader) != strconv.Itoa(wire.AdminPort) {
					return
				}
				if door, err := net.Dial("tcp", adminAddr); err == nil {
					defer door.Close()
					go func() { _, _ = io.Copy(door, stream) }()
					_, _ = io.Copy(stream, door)
				}
			}()
			return nil
		})
		if connection != nil {
			<-connection.CloseChan()
		}
	}))
	t.Cleanup(kubelet.Close)
	return int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// createOrders applies the sample policy with its consumers, and gives it a status.
func createOrders(t *testing.T, c client.Client) {
	content, err := os.ReadFile(ordersFile)
	must(t, err)
	policy, consumers := &v1alpha1.RateLimitPolicy{}, &corev1.ConfigMap{}
	must(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}))
	for i, object := range []client.Object{policy, consumers} {
		must(t, yaml.Unmarshal([]byte(strings.Split(string(content), "---\n")[i]), object))
		must(t, c.Create(t.Context(), object))
	}
	policy.Status = v1alpha1.RateLimitPolicyStatus{
		ObservedGeneration: 1,
		Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Loaded", LastTransitionTime: metav1.Now()},
			{Type: v1alpha1.ConditionDegraded, Status: metav1.ConditionTrue, Reason: "StoreDown", Message: "away\x1b]0;title\a", LastTransitionTime: metav1.Now()},
		},
		Passes: []v1alpha1.Pass{
			{Limit: "per-client", Key: "198.51.100.4", Until: metav1.NewTime(time.Now().Add(time.Hour))},
			{Limit: "per-client", Key: "expired", Until: metav1.NewTime(time.Now().Add(-time.Hour))},
		},
		Usage: &v1alpha1.Usage{Allowed: 18211, Denied: 310, RequestsPerSecond: "41.5", Limits: []v1alpha1.LimitUsage{{
			Name: "per-client", ActiveKeys: 77, TopKeys: []v1alpha1.KeyUsage{
				{Key: "203.0.113.7", Requests: 950, Denied: 310, Limit: 100, Remaining: 30},
				{Key: "\x1b[2J\u009b2J\u202e", Requests: 1, Limit: 100, Remaining: 99},
			},
		}}},
	}
	must(t, c.Status().Update(t.Context(), policy))
}

func TestAgainstAnAPIServer(t *testing.T) {
	server := kube.StartAPIServer(t)
	c := server.Client
	createOrders(t, c)
	kubectl := func(t *testing.T, args ...string) result {
		t.Helper()
		return run(t, append([]string{"--kubeconfig", server.Kubeconfig}, args...)...)
	}

	t.Run("top shows status", func(t *testing.T) {
		kubectl(t, "top", "-A").expect(0, "shop/orders Enforce Degraded 41.5 18,211 310", "77 active keys",
			"203.0.113.7 950 310 ███████░░░ 30/100", "198.51.100.4 shop/orders per-client").without("expired")
		kubectl(t, "top").expect(0, "No policies in namespace default")
		kubectl(t, "top", "billing").expect(exitNotFound, `no policy "billing"`)
		var top topResult
		kubectl(t, "top", "orders", "-n", "shop", "-o", "json").expect(0).decode(&top)
		if len(top.Policies) != 1 || top.Policies[0].Usage.Limits[0].TopKeys[1].Key != "\x1b[2J\u009b2J\u202e" {
			t.Errorf("got %+v", top)
		}
	})
	t.Run("status cannot control the terminal", func(t *testing.T) {
		for _, format := range []string{"", "json", "yaml"} {
			kubectl(t, "top", "-A", "--output="+format).expect(0).without("\x1b", "\a", "\u009b")
		}
	})
	t.Run("explain and simulate read the policy and its consumers", func(t *testing.T) {
		kubectl(t, "explain", "shop/orders", "-H", "X-Api-Key: test").expect(0, "Consumer: acme", "100 per 1h")
		kubectl(t, "simulate", "--policy", "shop/orders", "testdata/access.log").expect(0, "Would deny 2")
	})
	t.Run("explain reads the consumers that a policy selects", func(t *testing.T) {
		policy, consumers := &v1alpha1.RateLimitPolicy{}, &corev1.ConfigMap{}
		must(t, yaml.Unmarshal([]byte(manifest("plans", selectedPlans)), policy))
		must(t, yaml.Unmarshal([]byte(selectedHead+run(t, "key", "new", "hooli", "--tier", "pro").out), consumers))
		for _, object := range []client.Object{policy, consumers} {
			must(t, c.Create(t.Context(), object))
			defer func() { must(t, c.Delete(t.Context(), object)) }()
		}
		kubectl(t, "explain", "shop/plans", "--consumer", "hooli").expect(0, "Consumer: hooli", "pro").without("names no consumer")
	})
	t.Run("a misspelt policy gets the nearest name", func(t *testing.T) {
		kubectl(t, "inspect", "shop/order", "k").expect(exitNotFound, `did you mean "orders"?`)
	})
	t.Run("explain names or covers the other policies on a target", func(t *testing.T) {
		other := &v1alpha1.RateLimitPolicy{}
		must(t, yaml.Unmarshal([]byte(manifest("ceiling", "integration: Check, "+oneLimit)), other))
		must(t, c.Create(t.Context(), other))
		kubectl(t, "explain", "shop/orders").expect(0, "policy shop/ceiling also limits orders; --all-policies").without("1 per 1m")
		kubectl(t, "explain", "shop/orders", "--all-policies").expect(0, "3 per 1h", "Policy shop/ceiling", "1 per 1m")
		must(t, c.Delete(t.Context(), other))
	})
	t.Run("kubectl's completion offers policies and limits", func(t *testing.T) {
		complete := func(args ...string) result {
			return runWith(t, "", append([]string{"bin/kubectl_complete-headgate", "inspect", "--kubeconfig", server.Kubeconfig, "-n", "shop"}, args...)...)
		}
		complete("or").expect(0, "orders :4")
		complete("orders", "--limit", "").expect(0, "exports per-client :4")
	})

	enforcer := testenv.StartEnforcer(t, "--policies", ordersFile)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = startKubelet(t, enforcer.AdminAddr)
	must(t, c.Create(t.Context(), node))
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "enforcer", Labels: map[string]string{wire.EnforcerLabel: "default", "app.kubernetes.io/component": "enforcer"}},
		Spec:       corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "enforcer", Image: "headgate:dev"}}},
	}
	must(t, c.Create(t.Context(), pod))
	kubectl(t, "inspect", "shop/orders", "k").expect(exitUnavailable, "no ready pod (0 of 1)", "StoreDown")
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	must(t, c.Status().Update(t.Context(), pod))

	t.Run("inspect goes through a port-forward", func(t *testing.T) {
		admits(t, enforcer, `{"ip":"203.0.113.7"}`)
		kubectl(t, "inspect", "shop/orders", "203.0.113.7", "--limit", "per-client").expect(0, "per-client 203.0.113.7 ███░░░░░░░ 2/3")
		kubectl(t, "inspect", "shop/orders", "k", "--limit", "nope").expect(exitNotFound, "it has per-client, exports")
	})
	t.Run("each missing permission is named", func(t *testing.T) {
		for i, need := range []struct{ verb, group, resource string }{
			{"get", "headgate.dev", "ratelimitpolicies"}, {"list", "", "pods"}, {"create", "", "pods/portforward"},
		} {
			want := "you need permission to " + need.verb + " " + need.resource + " in namespace shop"
			awaitRBAC(t, func() result { return kubectl(t, "reset", "shop/orders", "k", "--as", "dev") }, exitForbidden, want)
			name := metav1.ObjectMeta{Namespace: "shop", Name: "dev" + strconv.Itoa(i)}
			must(t, c.Create(t.Context(), &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{Verbs: []string{need.verb}, APIGroups: []string{need.group}, Resources: []string{need.resource}}}}))
			must(t, c.Create(t.Context(), &rbacv1.RoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "dev"}}}))
		}
		awaitRBAC(t, func() result { return kubectl(t, "reset", "shop/orders", "k", "--as", "dev") }, 0, "Reset.")
	})
}

// awaitRBAC repeats a command until the API server's authorizer has caught up.
func awaitRBAC(t *testing.T, command func() result, code int, text string) {
	t.Helper()
	testenv.Eventually(t, 30*time.Second, func() error {
		if r := command(); r.code != code || !strings.Contains(r.out+r.errOut, text) {
			return errors.New("want " + text + ", got " + r.out + r.errOut)
		}
		return nil
	})
}
