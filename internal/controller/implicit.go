package controller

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
	"github.com/headgate-dev/headgate/internal/controller/names"
)

// createImplicit returns nil while an earlier enforcer of that name is being deleted.
func (s *shared) createImplicit(ctx context.Context, key types.NamespacedName) (*v1alpha1.RateLimitEnforcer, error) {
	// The cache may just be behind, and reading is quieter than a creation that fails.
	enforcer := new(v1alpha1.RateLimitEnforcer)
	err := s.direct.Get(ctx, key, enforcer)
	if apierrors.IsNotFound(err) {
		enforcer.ObjectMeta = metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{names.ImplicitLabel: "true"}}
		if err = s.client.Create(ctx, enforcer); apierrors.IsAlreadyExists(err) {
			err = s.direct.Get(ctx, key, enforcer)
		}
	}
	if err != nil || enforcer.DeletionTimestamp != nil {
		return nil, err
	}
	return enforcer, nil
}

// disposable reports whether an enforcer is implicit, and nobody else has written to it.
func disposable(enforcer *v1alpha1.RateLimitEnforcer) bool {
	return enforcer.Labels[names.ImplicitLabel] == "true" && enforcer.Generation == 1 &&
		enforcer.Annotations[names.ServedCheckAnnotation] == "" &&
		!slices.ContainsFunc(enforcer.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager != apply.FieldManager && entry.Subresource == ""
		})
}

// retireImplicit deletes an implicit enforcer that has had nothing to do for a while.
func (p *enforcerPass) retireImplicit(ctx context.Context) error {
	if !disposable(p.enforcer) {
		return nil
	}
	for _, version := range p.versions {
		if !version.Proxy {
			patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:"true"}}}`, p.enforcer.UID, names.ServedCheckAnnotation)
			return p.client.Patch(ctx, p.enforcer.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
		}
	}
	wanted := false
	for policy := range p.verdicts {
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
	err := p.client.Delete(ctx, p.enforcer.DeepCopy(), client.Preconditions{ResourceVersion: &p.enforcer.ResourceVersion})
	if apierrors.IsConflict(err) {
		return nil // the change will bring another pass
	}
	return client.IgnoreNotFound(err)
}
