package source

import (
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/internal/wire"
)

func written(name, key, document string) *corev1.ConfigMap {
	record := fmt.Sprintf(`{"hash":%q}`, wire.Hash([]byte(document)))
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{wire.RecordAnnotation: record}},
		Data:       map[string]string{key: document},
	}
}

func policyMap(name string, limit int64) *corev1.ConfigMap {
	policy := &wire.Policy{Version: 1, Namespace: "shop", Name: name, Targets: []wire.Target{{Name: name}}, Limits: []wire.Limit{{Limit: limit}}}
	return written(wire.PolicyConfigMap("e", policy.ID()), wire.PolicyKey, string(wire.Encode(policy)))
}

// bareRoutes are those of a manager that writes no index.
func bareRoutes() *corev1.ConfigMap {
	return written(wire.RoutesConfigMap("e"), wire.RoutesKey, `{"version":1,"replicas":2}`)
}

func routesListing(policies ...string) *corev1.ConfigMap {
	index, configMap := &wire.Index{Version: 1}, bareRoutes()
	for _, name := range policies {
		index.Policies = append(index.Policies, "shop/"+name)
	}
	configMap.Data[wire.IndexKey], configMap.Annotations[wire.IndexAnnotation] = string(wire.Encode(index)), wire.Hash(wire.Encode(index))
	return configMap
}

func with(configMap *corev1.ConfigMap, edit func(*corev1.ConfigMap)) *corev1.ConfigMap {
	configMap = configMap.DeepCopy()
	edit(configMap)
	return configMap
}

func copied(configMap *corev1.ConfigMap) *corev1.ConfigMap {
	return with(configMap, func(c *corev1.ConfigMap) { c.Name = "a-copy-of-" + c.Name })
}

func TestWhatAPodRunsOfTheConfigMapsThatItSees(t *testing.T) {
	const notReady = "not ready"
	a, b := policyMap("a", 1), policyMap("b", 1)
	emptied := with(a, func(c *corev1.ConfigMap) { c.Data = nil })
	edited := with(a, func(c *corev1.ConfigMap) { c.Data = policyMap("a", 9).Data })
	replaced := with(b, func(c *corev1.ConfigMap) { c.Name, c.Annotations = a.Name, nil })
	newer := written(a.Name, wire.PolicyKey, `{"version":99}`)
	type step struct {
		seen []any
		want string
	}
	for name, steps := range map[string][]step{
		"no configuration": {{nil, notReady}, {[]any{a}, notReady}, {[]any{a, routesListing("a")}, "a=1 faults=0"}},
		"no policy":        {{[]any{routesListing()}, "faults=0"}},
		"only copies":      {{[]any{copied(a), copied(routesListing("a"))}, notReady}},
		"a start while a listed one is lost": {
			{[]any{b, routesListing("a", "b")}, notReady},
			{[]any{emptied, b, routesListing("a", "b")}, notReady},
			{[]any{edited, copied(a), b, routesListing("a", "b")}, notReady},
			{[]any{a, b, routesListing("a", "b")}, "a=1 b=1 faults=0"},
		},
		"a start while one is too new": {{[]any{newer, b, routesListing("a", "b")}, "b=1 faults=1"}},
		"a loss, and then a deletion": {
			{[]any{a, b, routesListing("a", "b")}, "a=1 b=1 faults=0"},
			{nil, "a=1 b=1 faults=3"},
			{[]any{replaced, b, routesListing("a", "b")}, "a=1 b=1 faults=1"},
			{[]any{policyMap("a", 2), routesListing("a")}, "a=2 faults=0"},
		},
		"an index that was removed or edited by hand": {
			{[]any{a, routesListing("a")}, "a=1 faults=0"},
			{[]any{with(routesListing("a"), func(c *corev1.ConfigMap) { delete(c.Data, wire.IndexKey) })}, "a=1 faults=2"},
			{[]any{a, with(routesListing("a"), func(c *corev1.ConfigMap) { c.Data = routesListing().Data })}, "a=1 faults=1"},
		},
		"a manager without an index": {
			{[]any{a, copied(policyMap("a", 9)), copied(b), bareRoutes()}, "a=1 faults=2"},
			{[]any{b, bareRoutes()}, "b=1 faults=0"},
			{[]any{b, routesListing("b")}, "b=1 faults=0"},
			{[]any{a, bareRoutes()}, "a=1 faults=0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, latest := publishing(t)
				for i, step := range steps {
					must(t, store.Replace(step.seen, ""))
					if got := latest(); got != step.want {
						t.Errorf("step %d: got %s, want %s", i, got, step.want)
					}
				}
			})
		})
	}
}

func TestAPolicyThatTheIndexHasYetToListIsNotReportedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, latest := publishing(t)
		expect := func(want string) {
			t.Helper()
			if got := latest(); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		must(t, store.Replace([]any{routesListing(), policyMap("a", 1)}, ""))
		time.Sleep(restPeriod - time.Millisecond)
		expect("faults=0")
		time.Sleep(time.Millisecond)
		expect("faults=1")
		must(t, store.Add(policyMap("b", 1)))
		expect("faults=1")
		must(t, store.Update(routesListing("a", "b")))
		expect("a=1 b=1 faults=0")
	})
}

// publishing returns a store, and a function that sums up what has last been published of it.
func publishing(t *testing.T) (*configMapStore, func() string) {
	store, published := newConfigMapStore("e"), make(chan string, 100)
	out := &publisher{logger: slog.New(slog.DiscardHandler), apply: func(s wire.Snapshot) { published <- summary(s) }}
	go publishChanges(t.Context(), store, out)
	latest := "not ready"
	return store, func() string {
		for synctest.Wait(); len(published) > 0; {
			latest = <-published
		}
		return latest
	}
}
