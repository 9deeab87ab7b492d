package admit

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

// Bars says why an enforcer does not serve a namespace, and returns nil if it does. A selector that
// cannot be read admits no other namespace, and the enforcer's own status has its error.
func Bars(enforcer *v1alpha1.RateLimitEnforcer, namespace metav1.Object) *Issue {
	allowed := cmp.Or(enforcer.Spec.AllowedNamespaces, &v1alpha1.AllowedNamespaces{})
	if namespace.GetName() == enforcer.Namespace || allowed.From == v1alpha1.NamespacesFromAll {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
	if allowed.From == v1alpha1.NamespacesFromSelector && err == nil && selector.Matches(labels.Set(namespace.GetLabels())) {
		return nil
	}
	return Issuef(v1alpha1.ReasonNotAllowed, "spec.enforcerRef: the allowedNamespaces of RateLimitEnforcer %s/%s leave out %q",
		enforcer.Namespace, enforcer.Name, namespace.GetName())
}

// MayFetchKeys reports whether the enforcer's jwksHosts still cover a version that was compiled
// earlier. No version may outlast the permission that it was given.
func MayFetchKeys(enforcer *v1alpha1.RateLimitEnforcer, version *Version) bool {
	return version.JWKSURL == nil || enforcer.MayFetch(version.Namespace, version.JWKSURL)
}
