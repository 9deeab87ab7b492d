package controller_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// namespace is one test's corner of the cluster. It admits only restricted pods.
type namespace struct {
	*cluster
	t    testing.TB
	ctx  context.Context
	name string
	// proxyHost is where new pods bind their routes.
	proxyHost string
	// redis is by enforcer name.
	redis map[string]*testenv.Redis
}

func newNamespace(t testing.TB) *namespace { return sharedCluster().newNamespace(t) }

func (c *cluster) newNamespace(t testing.TB) *namespace {
	object := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	n := &namespace{cluster: c, t: t, ctx: context.Background(), proxyHost: "127.0.0.1", redis: map[string]*testenv.Redis{}}
	n.must(c.Client.Create(n.ctx, object))
	n.name = object.Name
	t.Cleanup(func() {
		for _, kind := range []client.Object{&v1alpha1.RateLimitPolicy{}, &v1alpha1.RateLimitEnforcer{}} {
			n.must(c.Client.DeleteAllOf(n.ctx, kind, client.InNamespace(n.name)))
		}
	})
	return n
}

// in returns the same namespace for use in a subtest.
func (n *namespace) in(t testing.TB) *namespace {
	same := *n
	same.t = t
	return &same
}

func (n *namespace) must(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *namespace) eventually(check func() error) {
	n.t.Helper()
	testenv.Eventually(n.t, waitTimeout, check)
}

// consistently holds the manager to something for long enough that it would have acted.
func (n *namespace) consistently(check func() error) {
	n.t.Helper()
	for end := time.Now().Add(3 * routeDrain); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		n.must(check())
	}
}

// apply sends an object by server-side apply, as a GitOps tool does.
func (n *namespace) apply(kind, name, format string, args ...any) {
	n.t.Helper()
	object := n.object(kind, name)
	n.must(yaml.Unmarshal(fmt.Appendf(nil, format, args...), &object.Object))
	n.must(n.Client.Apply(n.ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("gitops"), client.ForceOwnership))
}

func (n *namespace) object(kind, name string) *unstructured.Unstructured {
	version := cmp.Or(gatewayKinds[kind], "v1")
	if strings.Contains(kind, "RateLimit") {
		version = v1alpha1.GroupVersion.String()
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": version, "kind": kind, "metadata": map[string]any{"namespace": n.name, "name": name},
	}}
}

func (n *namespace) policy(name, spec string, args ...any) {
	n.t.Helper()
	n.apply(v1alpha1.PolicyKind, name, "spec: {"+spec+"}", args...)
}

// checkPolicy allows each address a number of checks an hour, on a target of the policy's name.
func (n *namespace) checkPolicy(name string, limit int, more ...string) {
	n.t.Helper()
	n.policy(name, "targetRefs: [{name: %s}], integration: Check, %s", name, strings.Join(append(more, perHour(limit)), ", "))
}

func perHour(limit int) string {
	return fmt.Sprintf("limits: [{name: hourly, algorithm: FixedWindow, limit: %d, window: 1h, key: [{from: ClientIP}]}]", limit)
}

func (n *namespace) enforcer(name, spec string) {
	n.t.Helper()
	n.apply(v1alpha1.EnforcerKind, name, "spec: {%s}", spec)
}

func (n *namespace) service(name, spec string, args ...any) {
	n.t.Helper()
	n.apply("Service", name, "spec: {"+spec+"}", args...)
}

func (n *namespace) delete(kind, name string) {
	n.t.Helper()
	n.must(n.Client.Delete(n.ctx, n.object(kind, name)))
}

func (n *namespace) patch(object client.Object, format string, args ...any) {
	n.t.Helper()
	patch, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	n.must(err)
	n.must(n.Client.Patch(n.ctx, object, client.RawPatch(types.MergePatchType, patch), client.FieldOwner("by-hand")))
}

func (n *namespace) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: n.name, Name: name}
}

type pointerTo[T any] interface {
	*T
	client.Object
}

// await returns an object once it exists and passes the checks.
func await[T any, P pointerTo[T]](n *namespace, name string, checks ...func(P) bool) P {
	n.t.Helper()
	var object P
	n.eventually(func() error {
		object = new(T)
		if err := n.Client.Get(n.ctx, n.key(name), object); err != nil {
			return err
		}
		if slices.ContainsFunc(checks, func(check func(P) bool) bool { return !check(object) }) {
			object.SetManagedFields(nil)
			text, _ := yaml.Marshal(object)
			return fmt.Errorf("not as expected:\n%s", text)
		}
		return nil
	})
	return object
}

func absent[T any, P pointerTo[T]](n *namespace, name string) func() error {
	return func() error {
		if err := n.Client.Get(n.ctx, n.key(name), P(new(T))); !apierrors.IsNotFound(err) {
			return errors.Join(fmt.Errorf("%T %s exists", *new(T), name), err)
		}
		return nil
	}
}

func exists[T any, P pointerTo[T]](n *namespace, name string) func() error {
	return func() error { return n.Client.Get(n.ctx, n.key(name), P(new(T))) }
}

// has reports whether the current generation has a condition such as "Ready=False/Pending", with
// the given texts in its message.
func has(conditions []metav1.Condition, generation int64, want string, texts []string) bool {
	kind, _, _ := strings.Cut(want, "=")
	c := meta.FindStatusCondition(conditions, kind)
	return c != nil && c.ObservedGeneration == generation && strings.HasPrefix(fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason), want) &&
		!slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(c.Message, text) })
}

func (n *namespace) policyIs(name, want string, texts ...string) *v1alpha1.RateLimitPolicy {
	n.t.Helper()
	return await(n, name, func(p *v1alpha1.RateLimitPolicy) bool { return has(p.Status.Conditions, p.Generation, want, texts) })
}

func (n *namespace) enforcerIs(name, want string, texts ...string) *v1alpha1.RateLimitEnforcer {
	n.t.Helper()
	return await(n, name, func(e *v1alpha1.RateLimitEnforcer) bool { return has(e.Status.Conditions, e.Generation, want, texts) })
}

// kstatusIs reads an object as Flux does.
func (n *namespace) kstatusIs(kind, name string, want kstatus.Status) {
	n.t.Helper()
	object := n.object(kind, name)
	n.must(n.Client.Get(n.ctx, n.key(name), object))
	result, err := kstatus.Compute(object)
	n.must(err)
	if result.Status != want {
		n.t.Fatalf("kstatus reads %s %s as %s (%s), want %s", kind, name, result.Status, result.Message, want)
	}
}

// events lists the manager's alone, since the API server sometimes warns of a new Service's address.
func (n *namespace) events() []eventsv1.Event {
	n.t.Helper()
	var list eventsv1.EventList
	n.must(n.Client.List(n.ctx, &list, client.InNamespace(n.name)))
	return slices.DeleteFunc(list.Items, func(e eventsv1.Event) bool { return e.ReportingController != "headgate" })
}

func (n *namespace) awaitEvent(object, reason string) {
	n.t.Helper()
	n.eventually(func() error {
		if !slices.ContainsFunc(n.events(), func(e eventsv1.Event) bool { return e.Regarding.Name == object && e.Reason == reason }) {
			return fmt.Errorf("%s has no Event %s", object, reason)
		}
		return nil
	})
}

// awaitRoutes returns an enforcer's routes once there are so many.
func (n *namespace) awaitRoutes(enforcer string, count int) []wire.Route {
	n.t.Helper()
	return resources.ReadRoutes(await(n, wire.RoutesConfigMap(enforcer), func(c *corev1.ConfigMap) bool {
		routes := resources.ReadRoutes(c)
		return routes != nil && len(routes.Routes) == count
	})).Routes
}

// watchWrites returns a function that lists what the manager has written here since, Events aside:
// those follow a write of status at their own pace.
func (n *namespace) watchWrites() func() []string {
	calls := n.calls.since("/namespaces/" + n.name + "/")
	return func() []string {
		return slices.DeleteFunc(calls(), func(call string) bool { return strings.HasPrefix(call, "GET") || strings.Contains(call, "/events") })
	}
}

// restartManager returns once the new manager is at work.
func (n *namespace) restartManager() {
	n.t.Helper()
	n.withoutManager(func() {})
	probe := newNamespace(n.t)
	probe.checkPolicy("api", 1)
	probe.policyIs("api", "Accepted=True")
}

// settle waits until the manager has written nothing here for a few intervals.
func (n *namespace) settle() {
	n.t.Helper()
	n.eventually(func() error {
		writes := n.watchWrites()
		time.Sleep(2 * statusInterval)
		return none(writes())
	})
}

func none(writes []string) error {
	if len(writes) > 0 {
		return fmt.Errorf("the manager wrote: %q", writes)
	}
	return nil
}
