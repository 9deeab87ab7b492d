package apply

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// IsOwn reports whether an entry lists the fields that the manager has applied. The cache must keep it.
func IsOwn(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil
}

// unowned are the fields that the API server gives no owner.
var unowned = fieldpath.NewSet(fieldpath.MakePathOrDie("apiVersion"), fieldpath.MakePathOrDie("kind"),
	fieldpath.MakePathOrDie("metadata", "namespace"), fieldpath.MakePathOrDie("metadata", "name"))

// ownsAll reports whether the manager still owns every field of a manifest. Whoever changes or
// removes one takes it away, while defaults, additions and an admission webhook's changes do not.
func (a *Applier) ownsAll(live client.Object, want *unstructured.Unstructured) bool {
	entries, owned := live.GetManagedFields(), fieldpath.NewSet()
	i := slices.IndexFunc(entries, IsOwn)
	if i < 0 || owned.FromJSON(entries[i].FieldsV1.GetRawReader()) != nil {
		return false
	}
	typed, err := a.schemas.ObjectToTyped(want)
	if err != nil {
		return false // the API server will say what is wrong with it
	}
	wanted, err := typed.ToFieldSet()
	return err == nil && wanted.Difference(unowned).Difference(owned).Empty()
}

// countPorts finds the one addition that is drift: a further port of a Service leads nowhere, or to
// the wrong listener.
func countPorts(object client.Object) int {
	switch object := object.(type) {
	case *corev1.Service:
		return len(object.Spec.Ports)
	case *unstructured.Unstructured:
		ports, _, _ := unstructured.NestedSlice(object.Object, "spec", "ports")
		return len(ports)
	}
	return 0
}
