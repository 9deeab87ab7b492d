// Package apply keeps objects as the manager wants them, and calls the API server only for those
// that differ.
package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	lru "github.com/hashicorp/golang-lru/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/headgate-dev/headgate/internal/controller/names"
	"github.com/headgate-dev/headgate/internal/wire"
)

// FieldManager owns the fields that the manager applies.
const FieldManager = "headgate"

// ForeignError says that a name is taken by an object that the manager did not make.
type ForeignError struct{ Kind, Name string }

func (e *ForeignError) Error() string {
	return fmt.Sprintf("%s %q exists and was not made for this by Headgate; remove or rename it", e.Kind, e.Name)
}

// Applier writes objects by server-side apply.
type Applier struct {
	client client.Client
	direct client.Reader
	// Forgetting a receipt costs one needless call.
	receipts *lru.Cache[string, receipt]
}

// receipt recognises two objects that differ from what is wanted and yet need no write: the cached
// copy from before the last write, and that write's result after an admission webhook changed it.
type receipt struct {
	hash          string
	versionBefore string
	result        string
}

// New returns an Applier that reads through c's cache, and from direct what the cache lacks.
func New(c client.Client, direct client.Reader) *Applier {
	receipts, _ := lru.New[string, receipt](4096) // fails only for a size below one
	return &Applier{client: c, direct: direct, receipts: receipts}
}

// Apply creates or repairs an object, unless one of that name exists for which ours is false.
// It reports whether the object has changed from what the cache shows.
func (a *Applier) Apply(ctx context.Context, desired client.Object, ours func(client.Object) bool) (changed bool, err error) {
	want, err := a.manifest(desired)
	if err != nil {
		return false, err
	}
	live, err := a.read(ctx, desired)
	if err != nil {
		return false, fmt.Errorf("reading %s %s: %w", want.GetKind(), want.GetName(), err)
	}
	id := want.GetKind() + "/" + client.ObjectKeyFromObject(want).String()
	next := receipt{hash: want.GetAnnotations()[names.AppliedAnnotation]}
	if live != nil {
		if !ours(live) {
			return false, &ForeignError{Kind: want.GetKind(), Name: want.GetName()}
		}
		have, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
		if err != nil {
			return false, err
		}
		last, _ := a.receipts.Get(id)
		switch repeat := last.hash == next.hash; {
		case upToDate(want.Object, have), repeat && last.result == fingerprint(have):
			return false, nil
		case repeat && last.versionBefore == live.GetResourceVersion():
			return true, nil
		}
		next.versionBefore = live.GetResourceVersion()
		want.SetUID(live.GetUID()) // not an object that has taken the name since
	}
	result, err := a.write(ctx, want)
	if err != nil {
		return false, fmt.Errorf("applying %s %s: %w", want.GetKind(), want.GetName(), err)
	}
	next.result = fingerprint(result.Object)
	a.receipts.Add(id, next)
	return true, nil
}

// WasLast reports whether an object is the one that was last applied as live, drift aside.
func (a *Applier) WasLast(desired, live client.Object) bool {
	want, err := a.manifest(desired)
	return err == nil && want.GetAnnotations()[names.AppliedAnnotation] == live.GetAnnotations()[names.AppliedAnnotation]
}

// write applies an object. Server-side apply keeps the list entries that others added, and fails
// if they clash with ours, as a renumbered Service port does. A merge patch replaces such lists.
func (a *Applier) write(ctx context.Context, want *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	result := want.DeepCopy()
	err := a.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(result), client.FieldOwner(FieldManager), client.ForceOwnership)
	repairable := apierrors.IsInvalid(err) || err == nil && !upToDate(want.Object, result.Object)
	if !repairable || want.GetUID() == "" {
		return result, err
	}
	result = want.DeepCopy()
	result.SetOwnerReferences(nil)
	patch, err := result.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if err := a.client.Patch(ctx, result, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(FieldManager)); err != nil {
		return nil, err
	}
	result = want.DeepCopy()
	return result, a.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(result), client.FieldOwner(FieldManager), client.ForceOwnership)
}

// read returns nil for an object that does not exist. The cache holds only labelled objects.
func (a *Applier) read(ctx context.Context, like client.Object) (client.Object, error) {
	live := empty(like)
	err := a.client.Get(ctx, client.ObjectKeyFromObject(like), live)
	if apierrors.IsNotFound(err) {
		err = a.direct.Get(ctx, client.ObjectKeyFromObject(like), live)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// Remove deletes the object of that kind and name, if the cache has it and it is ours.
func (a *Applier) Remove(ctx context.Context, like client.Object, ours func(client.Object) bool) error {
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

// manifest returns what to send, with its own hash in an annotation. Comparing fields finds the
// ones that changed; only the hash shows that one is no longer wanted.
func (a *Applier) manifest(desired client.Object) (*unstructured.Unstructured, error) {
	kind, err := apiutil.GVKForObject(desired, a.client.Scheme())
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(desired)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	want := &unstructured.Unstructured{Object: fields}
	want.SetGroupVersionKind(kind)
	return want, unstructured.SetNestedField(fields, hash(fields), "metadata", "annotations", names.AppliedAnnotation)
}

func empty(like client.Object) client.Object {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(client.Object)
}

func hash(value any) string {
	document, _ := json.Marshal(value) // it came from JSON
	return wire.Hash(document)
}
