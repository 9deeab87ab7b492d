// Package apply keeps objects as the manager wants them, and calls the API server only for those
// that differ.
package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	lru "github.com/hashicorp/golang-lru/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// FieldManager owns the fields that the manager applies.
const FieldManager = "headgate"

// IssueOf says what a failed write means to the user. A lost race means nothing, and neither does
// an API server that is away.
func IssueOf(err error) *resolve.Issue {
	switch issue, isIssue := errors.AsType[*resolve.Issue](err); {
	case isIssue:
		return issue
	case apierrors.IsInvalid(err):
		return &resolve.Issue{Reason: v1alpha1.ReasonInvalid, Message: err.Error()}
	case apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err), apierrors.IsInternalError(err):
		return &resolve.Issue{Reason: v1alpha1.ReasonApplyFailed, Message: err.Error()}
	}
	return nil
}

// Applier writes objects by server-side apply.
type Applier struct {
	client  client.Client
	direct  client.Reader
	schemas managedfields.TypeConverter
	// last keeps a write from being repeated while the cache is behind. Forgetting costs one needless call.
	last *lru.Cache[types.UID, write]
}

// write is a manifest that was applied to one version of an object, and the version that came of it.
type write struct{ hash, before, after string }

// New returns an Applier that reads through c's cache, and from direct what the cache lacks.
func New(c client.Client, direct client.Reader) *Applier {
	last, _ := lru.New[types.UID, write](4096) // fails only for a size below one
	return &Applier{client: c, direct: direct, schemas: applyconfigurations.NewTypeConverter(c.Scheme()), last: last}
}

// Apply creates or repairs an object, unless one of that name exists for which ours is false.
// It reports whether the object has changed from what the cache shows.
func (a *Applier) Apply(ctx context.Context, desired client.Object, ours func(metav1.Object) bool) (changed bool, err error) {
	return a.apply(ctx, desired, ours, true)
}

// Repair is Apply for an object that the caller has seen. If that has been deleted since, it stays so.
func (a *Applier) Repair(ctx context.Context, desired client.Object, ours func(metav1.Object) bool) (changed bool, err error) {
	return a.apply(ctx, desired, ours, false)
}

func (a *Applier) apply(ctx context.Context, desired client.Object, ours func(metav1.Object) bool, creates bool) (changed bool, err error) {
	want, err := a.manifest(desired)
	if err != nil {
		return false, err
	}
	live, key := empty(desired), client.ObjectKeyFromObject(desired)
	if err = a.client.Get(ctx, key, live, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		err = a.direct.Get(ctx, key, live) // the cache holds only labelled objects
	}
	switch last, _ := a.last.Get(live.GetUID()); {
	case apierrors.IsNotFound(err) && !creates:
		return false, nil
	case apierrors.IsNotFound(err):
	case err != nil:
		return false, fmt.Errorf("reading %s %s: %w", want.GetKind(), key.Name, err)
	case !ours(live):
		return false, resolve.Issuef(v1alpha1.ReasonConflicted, "%s %q already exists, and Headgate did not create it for this purpose; remove or rename it", want.GetKind(), key.Name)
	case hashOf(live) == hashOf(want) && a.ownsAll(live, want) && !hasMore(live, desired):
		return false, nil
	case last.hash == hashOf(want) && (last.before == live.GetResourceVersion() || last.after == live.GetResourceVersion()):
		return last.after != live.GetResourceVersion(), nil
	}
	want.SetUID(live.GetUID()) // not an object that has taken the name since
	result, err := a.write(ctx, want, desired)
	if err != nil {
		return false, fmt.Errorf("applying %s %s: %w", want.GetKind(), key.Name, err)
	}
	a.last.Add(result.GetUID(), write{hashOf(want), live.GetResourceVersion(), result.GetResourceVersion()})
	return result.GetResourceVersion() != live.GetResourceVersion(), nil
}

// WasLast reports whether an object is the one that was last applied as live, drift aside.
func (a *Applier) WasLast(desired, live client.Object) bool {
	want, err := a.manifest(desired)
	return err == nil && hashOf(want) == hashOf(live)
}

// write applies an object. Server-side apply keeps the list entries that others added, and fails
// if they clash with ours, as a renumbered Service port does. A merge patch replaces such lists.
func (a *Applier) write(ctx context.Context, want *unstructured.Unstructured, desired client.Object) (*unstructured.Unstructured, error) {
	send := func() (*unstructured.Unstructured, error) {
		result := want.DeepCopy()
		return result, a.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(result), client.FieldOwner(FieldManager), client.ForceOwnership)
	}
	result, err := send()
	applied := empty(desired)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(result.Object, applied)
	}
	if repairable := apierrors.IsInvalid(err) || err == nil && hasMore(applied, desired); !repairable || want.GetUID() == "" {
		return result, err
	}
	patch := want.DeepCopy()
	patch.SetOwnerReferences(nil)
	if err := a.client.Patch(ctx, patch, client.Merge, client.FieldOwner(FieldManager)); err != nil {
		return nil, err
	}
	return send()
}

// Remove deletes the object of that kind and name, if the cache has it and it is ours.
func (a *Applier) Remove(ctx context.Context, like client.Object, ours func(metav1.Object) bool) error {
	live := empty(like)
	if err := a.client.Get(ctx, client.ObjectKeyFromObject(like), live); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !ours(live) || live.GetDeletionTimestamp() != nil {
		return nil
	}
	if err := a.client.Delete(ctx, live, client.Preconditions{UID: new(live.GetUID())}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", live.GetName(), err)
	}
	return nil
}

// manifest returns what to send, with its own hash in an annotation. That shows an edit
// of what is wanted, as ownsAll shows an edit of the object.
func (a *Applier) manifest(desired client.Object) (*unstructured.Unstructured, error) {
	kind, err := apiutil.GVKForObject(desired, a.client.Scheme())
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(desired.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	want := &unstructured.Unstructured{Object: fields}
	want.SetGroupVersionKind(kind)
	document, err := json.Marshal(fields)
	return want, errors.Join(err, unstructured.SetNestedField(fields, wire.Hash(document), "metadata", "annotations", names.AppliedAnnotation))
}

func hashOf(object client.Object) string { return object.GetAnnotations()[names.AppliedAnnotation] }

func empty(like client.Object) client.Object {
	object := reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
	if untyped, ok := object.(*unstructured.Unstructured); ok {
		untyped.SetGroupVersionKind(like.GetObjectKind().GroupVersionKind())
	}
	return object
}
