package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/export/cloudflare"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
	"github.com/headgate-dev/headgate/internal/wire"
)

func from(ip string) string { return fmt.Sprintf(`{"ip":%q}`, ip) }

// sendTimes makes a check again and again.
func sendTimes(t *testing.T, e *testenv.Enforcer, count int, request string) {
	t.Helper()
	for range count {
		admits(t, e, request)
	}
}

func awaitVerdict(t *testing.T, e *testenv.Enforcer, within time.Duration, request string, want bool) {
	t.Helper()
	testenv.Eventually(t, within, func() error {
		if admits(t, e, request) != want {
			return fmt.Errorf("%s is not yet answered with %t", request, want)
		}
		return nil
	})
}

// runLine has a shell read a command line, as one that a person has pasted it into would.
func runLine(t *testing.T, line string) result {
	t.Helper()
	words, err := exec.Command("sh", "-c", `kubectl() { shift; printf '%s\n' "$@"; }; `+line).Output()
	must(t, err)
	return run(t, strings.Split(strings.TrimSuffix(string(words), "\n"), "\n")...)
}

func TestOnCallWithAnAdminAddress(t *testing.T) {
	content, err := os.ReadFile(ordersFile)
	must(t, err)
	policies := writeFile(t, "p.yaml", strings.Replace(string(content), "  limits:\n", `  limits:
  - {name: users, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: Attribute, name: user, display: Plain}], whenKeyMissing: Skip, ban: {afterDenials: 2, within: 1h, duration: 1h}}
`, 1))
	redis, token := testenv.StartRedis(t), writeFile(t, "token", "for-the-list\n")
	args := []string{"--policies", policies, "--redis-url", redis.URL(), "--redis-timeout", "5s"}
	first, second := testenv.StartEnforcer(t, append(args, "--bans-token-file", token)...), testenv.StartEnforcer(t, args...)
	admin := func(t *testing.T, args ...string) result {
		t.Helper()
		return run(t, append([]string{args[0], "--admin-addr", first.AdminAddr}, args[1:]...)...)
	}
	me, err := user.Current()
	must(t, err)

	t.Run("the command that why ends with lifts the hold, whatever the key", func(t *testing.T) {
		for i, name := range []string{"ann", `a'b $(echo c) ;d`, "-x", `"-"`, `"q\"\\|\x1b"`, `"*"`} {
			value := name
			_ = json.Unmarshal([]byte(strings.Replace(name, `\x1b`, `\u001b`, 1)), &value) // one without quotes is as it is
			request, _ := json.Marshal(map[string]any{"ip": fmt.Sprint("198.18.0.", i), "attributes": map[string]string{"user": value}})
			sendTimes(t, first, 2, string(request))
			lines := strings.Split(strings.TrimSpace(admin(t, "why", "--", name).expect(0, "Found 1 hold, by asking 1 pod", "Spent shop/orders users", "To lift:").out), "\n")
			runLine(t, lines[len(lines)-1]).expect(0, "Reset.")
			admin(t, "why", "--", name).expect(0, "Found nothing", "DENIED EARLIER").without("To lift", "\x1b")
			awaitVerdict(t, first, 30*time.Second, string(request), true)
		}
	})
	t.Run("an API key comes from standard input and is not shown", func(t *testing.T) {
		sendTimes(t, first, 2, `{"ip":"203.0.113.9","method":"POST","path":"/export","headers":{"X-Api-Key":"test"}}`)
		runWith(t, "test\n", "kubectl-headgate", "why", "-", "--admin-addr", first.AdminAddr).
			expect(0, "Spent shop/orders exports sha256:9f86d081884c7d659a2feaa0c55ad015").without("test")
		runWith(t, "\n", "kubectl-headgate", "why", "-", "--admin-addr", first.AdminAddr).expect(exitInvalid, "empty")
	})
	t.Run("a block reaches the other replica in time, and ends by itself", func(t *testing.T) {
		const exempt = `{"ip":"192.0.2.7","path":"/healthz"}`
		admin(t, "block", "192.0.2.0/24", "--for", "4s").expect(0, "Blocked for 4s on 1 enforcer")
		awaitVerdict(t, second, 2*time.Second, exempt, false)
		awaitVerdict(t, second, 30*time.Second, exempt, true)
	})
	t.Run("bans lists who and why, and export takes the addresses", func(t *testing.T) {
		sendTimes(t, second, 5, from("203.0.113.7"))
		sendTimes(t, second, 3, `{"ip":"203.0.113.8","attributes":{"user":"eve"}}`)
		admin(t, "block", "198.51.100.0/24", "2001:db8::/48", "--for", "1h", "--reason", "scraping").expect(0)
		admin(t, "allow", "shop/orders", "203.0.113.20", "--limit", "per-client", "--for", "1h", "--reason", "ticket 4711").expect(0)
		testenv.Eventually(t, 30*time.Second, func() error {
			if r := admin(t, "bans"); !strings.HasPrefix(r.out, "2 bans, 2 blocks and 1 pass.") {
				return errors.New(r.out + r.errOut)
			}
			return nil
		})
		admin(t, "bans", "shop/orders").expect(0, "203.0.113.7 shop/orders per-client", me.Username+" scraping", me.Username+" ticket 4711")
		admin(t, "bans", "shop/order").expect(exitNotFound, `did you mean "shop/orders"?`)
		admin(t, "top").expect(0, "shop/orders Enforce Ready", "ticket 4711", "shop/orders users:")
		admin(t, "top", "orders").expect(exitNotFound, "default/orders")

		var items []cloudflare.ListItem
		admin(t, "export", "cloudflare", "--bans", "--plan", "free").expect(0, "left out: 1 ban of limit users of policy shop/orders: the key is not ClientIP alone").decode(&items)
		if len(items) != 3 || items[0].IP != "198.51.100.0/24" || items[2].IP != "203.0.113.7" {
			t.Errorf("got %+v", items)
		}
		byToken := func(url, file string, more ...string) result {
			return run(t, append([]string{"export", "aws-waf", "--bans", "--bans-url", "http://" + url, "--bans-token-file", file}, more...)...)
		}
		byToken(first.HTTPAddr, token).expect(0, `"Addresses": [ "198.51.100.0/24", "203.0.113.7/32" ]`, "1 network for the set of --ip-version IPV6")
		byToken(first.HTTPAddr, token, "shop/other").expect(exitNotFound)
		byToken(first.HTTPAddr, writeFile(t, "token", "another")).expect(exitForbidden)
		byToken(second.HTTPAddr, token).expect(exitNotFound, "this route is off")
		file := filepath.Join(t.TempDir(), "list.json")
		byToken(first.HTTPAddr, token, "--ip-version", "ipv6", "--to", file).expect(0).without("Addresses")
		if written, _ := os.ReadFile(file); !strings.Contains(string(written), "2001:db8::/48") {
			t.Errorf("the file has %q", written)
		}

		request, _ := http.NewRequest(http.MethodGet, "http://"+first.HTTPAddr+wire.BansPath, nil)
		request.Header.Set("Authorization", "Bearer for-the-list")
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		var document json.RawMessage
		must(t, json.NewDecoder(response.Body).Decode(&document))
		result{t: t, out: string(document)}.expect(0, "203.0.113.7/32").without("eve", "scraping", "ticket", "203.0.113.20")
	})
	t.Run("a block is ended as why says, and only by its own network", func(t *testing.T) {
		admin(t, "block", "198.51.100.7", "--revoke").expect(exitNotFound, "STILL BLOCKED BY", "198.51.100.0/24")
		var found whyResult
		admin(t, "why", "198.51.100.7", "-o", "json").expect(0).decode(&found)
		runLine(t, found.Blocks[0].Lift).expect(0, "Ended the block of 1 network")
		awaitVerdict(t, second, 2*time.Second, from("198.51.100.7"), true)
	})
	t.Run("each failure has its own exit code", func(t *testing.T) {
		admin(t, "block", "acme", "--for", "1h").expect(exitInvalid, "not an address")
		admin(t, "block", "0.0.0.0/1", "--for", "1h").expect(exitInvalid, "nothing has changed", "--force")
		admin(t, "block", "192.0.2.1", "--for", "31d").expect(exitUsage, "from 1s to 30d")
		admin(t, "block", "192.0.2.1", "--for", "1h", "--reason", "a\x1b[2J").expect(exitInvalid, "plain text")
		admin(t, "block", "192.0.2.1", "--for", "1h", "-A").expect(exitUsage)
		admin(t, "export", "aws-waf", "--bans", "--all-hosts").expect(exitUsage, "does not go with --bans")
		admin(t, "export", "aws-waf", "orders").expect(exitUsage, "needs --bans")
		redis.Stop(os.Kill)
		admin(t, "why", "ann").expect(exitUnavailable, "Unknown shop/orders users ann", "cannot use its store")
		admin(t, "block", "192.0.2.1", "--for", "1h").expect(exitUnavailable, "may not have reached every enforcer").without("Blocked")
		admin(t, "export", "aws-waf", "--bans").expect(exitUnavailable, "no list is written").without("Addresses")
	})
}

// olderDoor answers as the admin door of a release that has no blocks and no signatures.
func olderDoor(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+wire.AllowPath, func(w http.ResponseWriter, r *http.Request) {
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(new(struct{ Policy, Key, ForMs any })); err != nil {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error": %q}`, "reading the request: "+err.Error())
			return
		}
		fmt.Fprint(w, `{"limits": []}`)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestAllowStillWorksOnAnOlderEnforcer(t *testing.T) {
	run(t, "allow", "orders", "k", "--for", "1h", "--reason", "r", "--admin-addr", olderDoor(t)).expect(0, "Let through for 1h", "records neither")
}

func TestAnIndexThatHasOverflowedIsExportedOnlyOnRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(wire.BansResponse{Bans: []wire.BannedKey{}, Blocks: []wire.Block{}, Overflowed: []string{"/cap"}})
	}))
	defer server.Close()
	run(t, "bans", "--admin-addr", server.URL).expect(0, "has overflowed", "crlp/cap")
	run(t, "export", "aws-waf", "--bans", "--admin-addr", server.URL).expect(exitUnavailable, "--allow-overflow").without("Addresses")
	run(t, "export", "aws-waf", "--bans", "--admin-addr", server.URL, "--allow-overflow").expect(0, `"Addresses": []`, "has overflowed")
}

func TestOnCallOverEveryEnforcerOfACluster(t *testing.T) {
	server := kube.StartAPIServer(t)
	c := server.Client
	createOrders(t, c)
	kubectl := func(args ...string) result {
		t.Helper()
		return run(t, append([]string{"--kubeconfig", server.Kubeconfig}, args...)...)
	}
	addPod := func(namespace, name, adminAddr string) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
		node.Status.DaemonEndpoints.KubeletEndpoint.Port = startKubelet(t, adminAddr)
		must(t, c.Create(t.Context(), node))
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{wire.EnforcerLabel: "default", "app.kubernetes.io/component": "enforcer"}},
			Spec:       corev1.PodSpec{NodeName: name, Containers: []corev1.Container{{Name: "enforcer", Image: "headgate:dev"}}},
		}
		must(t, c.Create(t.Context(), pod))
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		must(t, c.Status().Update(t.Context(), pod))
	}
	addEnforcer := func(namespace, name string) {
		must(t, c.Create(t.Context(), &v1alpha1.RateLimitEnforcer{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}))
	}
	kubectl("bans", "-A").expect(exitNotFound, "the cluster has no enforcer")

	args := []string{"--policies", ordersFile, "--redis-url", testenv.StartRedis(t).URL(), "--redis-timeout", "5s"}
	first, second := testenv.StartEnforcer(t, args...), testenv.StartEnforcer(t, args...)
	other := testenv.StartEnforcer(t, "--policies", writeFile(t, "p.yaml", manifest("pay", `integration: Check, clientIP: {trustedProxies: [10.0.0.0/8]},
  limits: [{name: per-path, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: ClientIP}, {from: Method}], whenKeyMissing: Skip}]`)))
	addEnforcer("shop", "default")
	addEnforcer("default", "default")
	addPod("shop", "first", first.AdminAddr)
	addPod("shop", "second", second.AdminAddr)
	addPod("default", "other", other.AdminAddr)

	t.Log("One why adds up the pods of both enforcers")
	const client = `{"ip":"203.0.113.7","method":"GET"}`
	sendTimes(t, first, 5, client)
	sendTimes(t, second, 1, client)
	sendTimes(t, other, 2, client)
	var found whyResult
	kubectl("why", "203.0.113.7", "-A", "-o", "json").expect(0).decode(&found)
	var got []string
	for _, hold := range found.Holds {
		got = append(got, fmt.Sprint(hold.Enforcer, " ", hold.Policy, " ", hold.Limit, " ", hold.State, " ", hold.Denials, " ", hold.Until.Sub(hold.Since).Round(time.Hour)))
	}
	if want := "shop/default shop/orders per-client Banned 3 2h0m0s, default/default shop/pay per-path Spent 1 1h0m0s"; strings.Join(got, ", ") != want || found.Pods != 3 {
		t.Errorf("got %q from %d pods, want %s", got, found.Pods, want)
	}
	kubectl("why", "203.0.113.7", "-n", "shop").expect(0, "by asking 2 pods").without("per-path")
	runLine(t, found.Holds[0].Lift).expect(0, "Reset.")

	t.Log("One enforcer's refusal changes none")
	kubectl("block", "10.1.0.0/16", "-A", "--for", "1h").expect(exitInvalid, "nothing has changed", "enforcer default/default", "shop/pay trusts")
	kubectl("bans", "-A").expect(0, "0 bans, 0 blocks and 0 passes")

	t.Log("One block holds on all, under the cluster's name for the user")
	kubectl("block", "192.0.2.0/24", "-A", "--for", "1h", "--reason", "scraping", "--as", "ann", "--as-group", "system:masters").expect(0, "on 2 enforcers", "ann scraping")
	for _, e := range []*testenv.Enforcer{first, second, other} {
		awaitVerdict(t, e, 2*time.Second, `{"ip":"192.0.2.7","path":"/healthz"}`, false)
	}
	kubectl("export", "cloudflare", "--bans", "-A", "--plan", "pro").expect(0, `[ { "ip": "192.0.2.0/24"`)
	kubectl("why", "192.0.2.7", "-A", "-o", "json").expect(0).decode(&found)
	runLine(t, found.Blocks[0].Lift).expect(0, "Ended the block")
	kubectl("bans", "-A").expect(0, "1 block")
	kubectl("bans", "-A", "--as", "dev").expect(exitForbidden, "list ratelimitenforcers in all namespaces")
	kubectl("bans", "--enforcer", "shop/nope").expect(exitNotFound, `no enforcer "nope"`)

	t.Log("An enforcer without pods and a pod of an earlier release are named")
	addEnforcer("shop", "idle")
	addPod("shop", "a-relic", olderDoor(t))
	names := []string{"enforcer shop/idle: ", "no ready pod", "enforcer shop/default, pod a-relic: ", "an older enforcer"}
	kubectl("block", "198.51.100.0/24", "-A", "--for", "1h").expect(exitUnavailable, append(names, "on 2 enforcers")...)
	awaitVerdict(t, second, 2*time.Second, `{"ip":"198.51.100.7","path":"/healthz"}`, false)
	kubectl("why", "198.51.100.7", "-A").expect(exitUnavailable, append(names, "Found 2 holds")...)
	kubectl("export", "cloudflare", "--bans", "-A", "--plan", "pro").expect(exitUnavailable, "shop/idle").without(`"ip"`, "a-relic")
}
