package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/apply"
	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/names"
)

// disposable reports whether an enforcer is implicit, and nobody else has written to it.
func disposable(enforcer *v1alpha1.RateLimitEnforcer) bool {
	return enforcer.Labels[names.ImplicitLabel] == "true" && enforcer.Generation == 1 &&
		enforcer.Annotations[names.ServedCheckAnnotation] == "" &&
		!slices.ContainsFunc(enforcer.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager != apply.FieldManager && entry.Subresource == ""
		})
}

// retireImplicit deletes an implicit enforcer that has had nothing to do for a while.
func (r *reconciliation) retireImplicit(ctx context.Context) error {
	if !disposable(r.enforcer) {
		return nil
	}
	for _, version := range r.versions {
		if !version.Proxy {
			patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:"true"}}}`, r.enforcer.UID, names.ServedCheckAnnotation)
			return r.Client.Patch(ctx, r.enforcer.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
		}
	}
	wanted := false
	for policy := range r.bindings {
		wanted = wanted || policy.Namespace == r.key.Namespace || r.isShared() // a default one serves no other, whoever names it
	}
	if wanted || len(r.memory.table.Routes) > 0 {
		r.memory.idleSince = time.Time{}
		return nil
	}
	r.memory.idleSince = cmp.Or(r.memory.idleSince, r.now)
	if !r.elapsed(r.memory.idleSince, r.ImplicitGrace) {
		return nil
	}
	log.FromContext(ctx).Info("removing an implicit enforcer that has no policies left")
	err := r.Client.Delete(ctx, r.enforcer.DeepCopy(), client.Preconditions{ResourceVersion: &r.enforcer.ResourceVersion})
	return client.IgnoreNotFound(kube.IgnoreConflict(err))
}
