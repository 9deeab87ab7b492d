package controller_test

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
	"github.com/headgate-dev/headgate/internal/wire"
)

// BenchmarkScale measures the manager binary with 10 policies and then with 1,000 on 20 enforcers,
// each of which runs one real pod. It needs Linux, to read the manager's peak memory.
//
//	go test ./internal/controller -run '^$' -bench Scale -benchtime 1x -timeout 15m
func BenchmarkScale(b *testing.B) {
	const enforcers, policies = 20, 1000
	c := &cluster{APIServer: kube.StartAPIServer(b)}
	install(b, c.APIServer)
	manager := c.startManagerBinary(b)

	small := c.newNamespace(b)
	small.createPolicies(10)
	small.startPod("default")
	small.awaitAll(10, v1alpha1.ConditionReady)
	smallCalls, _ := small.measureEdits()
	small.must(c.Client.DeleteAllOf(small.ctx, &v1alpha1.RateLimitPolicy{}, client.InNamespace(small.name)))

	var namespaces []*namespace
	for range enforcers {
		namespaces = append(namespaces, c.newNamespace(b))
	}
	start := time.Now()
	for _, n := range namespaces {
		n.createPolicies(policies / enforcers)
	}
	for _, n := range namespaces {
		n.awaitAll(policies/enforcers, v1alpha1.ConditionAccepted)
		n.awaitRoutes("default", policies/enforcers)
		for i := range policies / enforcers {
			await[corev1.ConfigMap](n, names.Policy("default", n.key(fmt.Sprint("api-", i))))
		}
	}
	written := time.Since(start)
	for _, n := range namespaces {
		// An address each, as their proxy ports may overlap.
		n.proxyHost = fmt.Sprintf("127.0.1.%d", 1+slices.Index(namespaces, n))
		n.startPod("default")
	}
	for _, n := range namespaces {
		n.awaitAll(policies/enforcers, v1alpha1.ConditionReady)
	}
	calls, ready := namespaces[0].measureEdits()

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(written.Seconds(), "s-to-accept-and-write-1000")
	b.ReportMetric(peakMiB(b, manager.Pid), "peak-MiB")
	b.ReportMetric(smallCalls, "calls/edit-of-10")
	b.ReportMetric(calls, "calls/edit-of-1000")
	b.ReportMetric(float64(ready.Milliseconds()), "ms-to-Ready-slowest-edit")
}

// BenchmarkRoutes measures the manager binary with 1,000 routes in 40 namespaces, each with a policy, behind
// one Gateway that has a policy too. The shared enforcer runs one real pod, and no gateway runs.
//
//	go test ./internal/controller -run '^$' -bench Routes -benchtime 1x -timeout 15m
func BenchmarkRoutes(b *testing.B) {
	const teams, routes, edits = 40, 25, 20
	c := &cluster{APIServer: kube.StartAPIServer(b)}
	install(b, c.APIServer)
	system, infra := c.system(b), c.newNamespace(b)
	system.installGatewayAPI()
	manager := c.startManagerBinary(b)
	infra.gateway("edge", "envoy")
	infra.policy("all", "targetRefs: [{kind: Gateway, name: edge}], %s", perHour(1_000_000))
	pod := system.startPod("shared")

	start := time.Now()
	var namespaces []*namespace
	for range teams {
		n := c.newNamespace(b)
		for i := range routes {
			n.route(fmt.Sprint("api-", i), infra.key("edge"), metav1.ConditionTrue)
			n.policy(fmt.Sprint("api-", i), "%s", onRoute(fmt.Sprint("api-", i), 100))
		}
		namespaces = append(namespaces, n)
	}
	for _, n := range namespaces {
		n.awaitAll(routes, v1alpha1.ConditionReady)
	}
	ready := time.Since(start)

	n, token := namespaces[0], system.sharedToken()
	var slowest time.Duration
	for i := range edits {
		limit, want := 0, "[429]"
		if i%2 == 1 {
			limit, want = 1000, "[200]"
		}
		start := time.Now()
		n.patch(n.object(v1alpha1.PolicyKind, "api-0"), "spec: {%s}", perHour(limit))
		for n.ask(pod, "api-0", token, 1) != want && time.Since(start) < waitTimeout {
			time.Sleep(5 * time.Millisecond)
		}
		slowest = max(slowest, time.Since(start))
		n.policyIs("api-0", "Ready=True")
	}

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ready.Seconds(), "s-to-create-1000-until-Ready")
	b.ReportMetric(peakMiB(b, manager.Pid), "peak-MiB")
	b.ReportMetric(float64(slowest.Milliseconds()), "ms-to-enforce-slowest-edit")
}

// BenchmarkSelection measures the manager binary with a default and a ceiling over 40 namespaces of 25 Services,
// each of which has an EndpointSlice without pods. The shared enforcer runs one real pod.
//
//	go test ./internal/controller -run '^$' -bench Selection -benchtime 1x -timeout 15m
func BenchmarkSelection(b *testing.B) {
	const teams, services = 40, 25
	c := &cluster{APIServer: kube.StartAPIServer(b)}
	install(b, c.APIServer)
	system, wide := c.system(b), c.wide(b)
	manager := c.startManagerBinary(b)
	create := func(n *namespace, name string) {
		n.service(name, "selector: {app: %s}, ports: [{port: 80, targetPort: http}]", name)
		n.must(n.Client.Create(n.ctx, &discoveryv1.EndpointSlice{AddressType: discoveryv1.AddressTypeIPv4, ObjectMeta: metav1.ObjectMeta{
			Namespace: n.name, Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: name},
		}}))
	}
	var namespaces []*namespace
	for team := range teams {
		n := c.newNamespace(b)
		if namespaces = append(namespaces, n); team == 0 {
			n.label("size: small")
		}
		for i := range services {
			create(n, fmt.Sprint("api-", i))
		}
	}
	choose := func(namespaces string) {
		for name, kind := range map[string]string{"baseline": "Default", "cap": "Ceiling"} {
			wide.clusterPolicy(name, "type: %s, namespaceSelector: {%s}, targetSelectors: [{kind: Service}], countPer: Target, %s", kind, namespaces, perHour(100))
		}
	}
	count := int32(services)
	awaitAll := func() {
		wide.clusterPolicyIs("baseline", "Ready=True", count, count)
		wide.clusterPolicyIs("cap", "Ready=True", count, count)
	}
	callsForOne := func() float64 {
		const added = 3
		wide.awaitSilence()
		made := c.calls.since("")
		for range added {
			create(namespaces[0], fmt.Sprint("new-", count))
			count++
			awaitAll()
			wide.awaitSilence()
		}
		return float64(len(made())) / added
	}
	choose("matchLabels: {size: small}")
	system.startPod("shared")
	awaitAll()
	few := callsForOne()

	start := time.Now()
	choose("matchExpressions: [{key: size, operator: NotIn, values: [huge]}]")
	count += (teams - 1) * services
	awaitAll()
	for _, n := range namespaces {
		await[corev1.ConfigMap](n, wire.CoverageConfigMap)
	}
	bound := time.Since(start)

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bound.Seconds(), "s-to-bind-1000")
	b.ReportMetric(few, "calls/new-Service-of-25")
	b.ReportMetric(callsForOne(), "calls/new-Service-of-1000")
	b.ReportMetric(peakMiB(b, manager.Pid), "peak-MiB")
}

// BenchmarkCustomers measures the manager binary and one real pod with 100,000 customers in 20 ConfigMaps.
// A time runs from sending the edit to the pod's first answer by it.
//
//	go test ./internal/controller -run '^$' -bench Customers -benchtime 1x -timeout 15m
func BenchmarkCustomers(b *testing.B) {
	const configMaps, each, edits = 20, 5000, 20
	c := &cluster{APIServer: kube.StartAPIServer(b)}
	install(b, c.APIServer)
	manager, n := c.startManagerBinary(b), c.newNamespace(b)
	for list := range configMaps {
		entries := map[string]string{}
		for i := range each {
			name := fmt.Sprintf("customer-%d-%d", list, i)
			entries[name] = strings.Replace(entryOf(name), "{", `{tier: pro, periodStart: "2026-03-17", `, 1)
		}
		n.selectedEntries(fmt.Sprint("customers-", list), entries)
	}
	testenv.EnforcerBinary(b)
	start := time.Now()
	n.policy("api", "targetRefs: [{name: api}], integration: Check, tiers: [{name: pro}], %s, limits: [%s]", selectedConsumers,
		"{name: monthly, algorithm: FixedWindow, limit: 1000000, calendar: {period: Month, anchor: Consumer}, key: [{from: Consumer}]}")
	pod := n.startPod("default")
	if got := *n.policyIs("api", "Ready=True").Status.Consumers; got != configMaps*each {
		b.Fatalf("the policy has %d consumers", got)
	}
	ready := time.Since(start)

	timed := func(list int, name, entry, admitted, refused string) time.Duration {
		// Asking for metadata alone keeps the decoding of the reply out of the figure.
		configMap := &metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: fmt.Sprint("customers-", list)},
		}
		start := time.Now()
		n.patch(configMap, "data: {%s: %s}", name, entry)
		pod.knows(waitTimeout, admitted, refused)
		return time.Since(start)
	}
	var signUps, revocations []time.Duration
	for i := range edits {
		fresh, old := fmt.Sprint("fresh-", i), fmt.Sprintf("customer-%d-0", i)
		pod.knows(0, old, fresh)
		signUps = append(signUps, timed(i, fresh, "'"+entryOf(fresh)+"'", fresh, ""))
		revocations = append(revocations, timed(i, old, "null", "", old))
	}

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ready.Seconds(), "s-to-Ready")
	for what, times := range map[string][]time.Duration{"sign-up": signUps, "revocation": revocations} {
		slices.Sort(times)
		b.ReportMetric(float64(times[edits/2].Milliseconds()), "ms-median-"+what)
		b.ReportMetric(float64(times[edits-1].Milliseconds()), "ms-slowest-"+what)
	}
	b.ReportMetric(peakMiB(b, manager.Pid), "manager-peak-MiB")
	b.ReportMetric(peakMiB(b, pod.Pid), "enforcer-peak-MiB")
}

// awaitSilence waits until the manager has made no call for a while.
func (n *namespace) awaitSilence() {
	testenv.Eventually(n.t, 5*time.Minute, func() error {
		made := n.calls.since("")
		time.Sleep(3 * time.Second)
		return none(made())
	})
}

// startManagerBinary gives the manager its own rights, through a proxy that logs its calls.
func (c *cluster) startManagerBinary(b *testing.B) *testenv.Process {
	binary, kubeconfig := filepath.Join(b.TempDir(), "manager"), filepath.Join(b.TempDir(), "kubeconfig")
	if output, err := exec.Command("go", "build", "-o", binary, testenv.Path(b, "cmd", "manager")).CombinedOutput(); err != nil {
		b.Fatalf("building the manager: %v\n%s", err, output)
	}
	transport, err := rest.TransportFor(c.asManager())
	if err != nil {
		b.Fatal(err)
	}
	target, err := url.Parse(c.Config.Host)
	if err != nil {
		b.Fatal(err)
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: c.calls.wrap(transport),
	})
	b.Cleanup(proxy.Close)
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"proxy": {Server: proxy.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}},
		CurrentContext: "proxy",
	}, kubeconfig)
	if err != nil {
		b.Fatal(err)
	}
	webhook := testenv.FreeAddr(b)
	return testenv.Start(b, exec.Command(binary, "--kubeconfig", kubeconfig, "--namespace", "headgate-system",
		"--webhook-addr", webhook, "--webhook-url", "https://"+webhook,
		"--enforcer-image", managerImage, "--leader-elect=false", "--metrics-addr=0", "--probe-addr=0"))
}

// createPolicies makes Proxy policies, each with a Service of its own.
func (n *namespace) createPolicies(count int) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		object := metav1.ObjectMeta{Namespace: n.name, Name: fmt.Sprint("api-", i)}
		service, policy := &corev1.Service{ObjectMeta: object}, &v1alpha1.RateLimitPolicy{ObjectMeta: object}
		n.must(yaml.Unmarshal([]byte("{"+webService+"}"), &service.Spec))
		n.must(yaml.Unmarshal(fmt.Appendf(nil, "{targetRefs: [{name: %s}], %s}", object.Name, perHour(100)), &policy.Spec))
		group.Go(func() error { return n.Client.Create(n.ctx, service) })
		group.Go(func() error { return n.Client.Create(n.ctx, policy) })
	}
	n.must(group.Wait())
}

func (n *namespace) awaitAll(count int, condition string) {
	testenv.Eventually(n.t, 5*time.Minute, func() error {
		var list v1alpha1.RateLimitPolicyList
		n.must(n.Client.List(n.ctx, &list, client.InNamespace(n.name)))
		done := slices.DeleteFunc(list.Items, func(p v1alpha1.RateLimitPolicy) bool {
			return !meta.IsStatusConditionTrue(p.Status.Conditions, condition)
		})
		if len(done) < count {
			time.Sleep(250 * time.Millisecond) // lists are dear, and the machine is shared with what is measured
			return fmt.Errorf("%d of %d policies are %s", len(done), count, condition)
		}
		return nil
	})
}

// measureEdits returns the manager's calls per edit, in any namespace, and the longest wait for Ready.
func (n *namespace) measureEdits() (calls float64, slowest time.Duration) {
	const edits = 20
	n.awaitSilence()
	made := n.calls.since("")
	for i := range edits {
		start := time.Now()
		n.patch(n.object(v1alpha1.PolicyKind, "api-0"), "spec: {%s}", perHour(i+1))
		n.policyIs("api-0", "Ready=True")
		slowest = max(slowest, time.Since(start))
	}
	time.Sleep(time.Second)
	return float64(len(made())) / edits, slowest
}

func peakMiB(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		b.Fatalf("reading the memory of a process: %v", err)
	}
	kib, _ := strconv.ParseFloat(string(match[1]), 64)
	return kib / 1024
}
