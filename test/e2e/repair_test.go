//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// child is a field of an object that the manager made.
type child struct {
	kind  client.Object
	name  string
	field []string
	// edit is a JSON patch that spoils the field.
	edit string
}

func TestFaultChildrenChangedByHandAreRepaired(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t, "repair").withApp()
	ns.apply(enforcer(patientRedis), policy("orders", drillLimits))
	ns.awaitServing()
	configMap := func(component string) string {
		return ns.kubectl("get", "configmaps", "-l", "app.kubernetes.io/component="+component, "-o=jsonpath={.items[0].metadata.name}")
	}
	document := child{&corev1.ConfigMap{}, configMap("policy"), []string{"data"}, `[{"op": "replace", "path": "/data/policy.json", "value": "{"}]`}
	routes := child{&corev1.ConfigMap{}, configMap("routes"), []string{"data"}, `[{"op": "replace", "path": "/data/routes.json", "value": "{"}]`}
	budget := child{&policyv1.PodDisruptionBudget{}, enforcerDeployment, []string{"spec"}, `[{"op": "replace", "path": "/spec/selector", "value": {}}]`}
	checkDoors := child{&corev1.Service{}, enforcerDeployment, []string{"spec", "ports"}, `[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]`}
	replicas := child{&appsv1.Deployment{}, enforcerDeployment, []string{"spec", "replicas"}, `[{"op": "replace", "path": "/spec/replicas", "value": 1}]`}
	front := child{&corev1.Service{}, frontService, []string{"spec", "ports"}, ""}

	edit := func(ns namespace, c child) { ns.patch(c.name, c.object(), c.edit) }
	remove := func(ns namespace, c child) {
		object := c.object()
		must(ns.t, ns.get(c.name, object))
		must(ns.t, cluster.Delete(ns.t.Context(), object))
	}
	for i, fault := range []struct {
		name     string
		harm     func(namespace, child)
		children []child
		// Nothing can answer at the address of a deleted Service.
		dropsTraffic bool
	}{
		{"Five child objects edited by hand", edit, []child{document, routes, budget, checkDoors, replicas}, false},
		{"Four child objects deleted by hand", remove, []child{document, routes, budget, checkDoors}, false},
		{"Front Service deleted by hand", remove, []child{front}, true},
	} {
		t.Run(fault.name, func(t *testing.T) {
			ns := ns.in(t)
			drill := startDrill(ns, fmt.Sprint("user-", i))
			drill.spend(quota/2).want(t, quota/2, 0)
			var slowest time.Duration
			for _, c := range fault.children {
				slowest = max(slowest, ns.awaitRepair(c, fault.harm))
			}
			if fault.dropsTraffic {
				began := time.Now()
				awaitReachable(t, ns.front("/healthz"))
				slowest += time.Since(began)
			}
			ns.awaitRollout(enforcerDeployment)
			ns.awaitReady("orders")
			drill.spend(quota).want(t, quota/2, quota/2)
			drill.finish()
			if row := drill.record(fault.name, slowest); !fault.dropsTraffic {
				row.wantUnharmed(t)
			}
		})
	}
}

func (c child) object() client.Object { return c.kind.DeepCopyObject().(client.Object) }

// awaitRepair harms a child, and says how long its field took to be as it was.
func (ns namespace) awaitRepair(c child, harm func(namespace, child)) time.Duration {
	ns.t.Helper()
	read := func() (any, error) {
		object := c.object()
		if err := ns.get(c.name, object); err != nil {
			return nil, err
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		must(ns.t, err)
		value, _, err := unstructured.NestedFieldNoCopy(fields, c.field...)
		return value, err
	}
	before, err := read()
	must(ns.t, err)
	harm(ns, c)
	return eventually(ns.t, 30*time.Second, func() error {
		now, err := read()
		if diff := cmp.Diff(before, now); err == nil && diff != "" {
			return fmt.Errorf("%T %s is not repaired (-before +now):\n%s", c.kind, c.name, diff)
		}
		return err
	})
}
