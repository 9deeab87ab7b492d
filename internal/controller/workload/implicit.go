package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/apply"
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
func (p *reconciliation) retireImplicit(ctx context.Context) error {
	if !disposable(p.enforcer) {
		return nil
	}
	for _, version := range p.versions {
		if !version.Proxy {
			patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:"true"}}}`, p.enforcer.UID, names.ServedCheckAnnotation)
			return p.Client.Patch(ctx, p.enforcer.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
		}
	}
	wanted := false
	for policy := range p.bindings {
		wanted = wanted || policy.Namespace == p.key.Namespace // it serves no other, whoever names it
	}
	if wanted || len(p.memory.table.Routes) > 0 {
		p.memory.idleSince = time.Time{}
		return nil
	}
	p.memory.idleSince = p.sinceOrNow(p.memory.idleSince)
	if !p.elapsed(p.memory.idleSince, p.ImplicitGrace) {
		return nil
	}
	log.FromContext(ctx).Info("removing an implicit enforcer that has no policies left")
	err := p.Client.Delete(ctx, p.enforcer.DeepCopy(), client.Preconditions{ResourceVersion: &p.enforcer.ResourceVersion})
	if apierrors.IsConflict(err) {
		return nil // the change will bring another reconciliation
	}
	return client.IgnoreNotFound(err)
}
