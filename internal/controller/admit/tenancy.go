package admit

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

// Allows reports whether an enforcer serves a namespace. A selector that cannot be read admits
// no other namespace, and is the error.
func Allows(enforcer *v1alpha1.RateLimitEnforcer, namespace metav1.Object) (bool, error) {
	allowed := cmp.Or(enforcer.Spec.AllowedNamespaces, &v1alpha1.AllowedNamespaces{})
	own := namespace.GetName() == enforcer.Namespace
	if allowed.From != v1alpha1.NamespacesFromSelector {
		return own || allowed.From == v1alpha1.NamespacesFromAll, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(allowed.Selector)
	if err != nil {
		return own, err
	}
	return own || selector.Matches(labels.Set(namespace.GetLabels())), nil
}

// MayFetchKeys reports whether the enforcer's jwksHosts still cover a version that was compiled
// earlier. A last good version must not outlast the permission that it was given.
func MayFetchKeys(enforcer *v1alpha1.RateLimitEnforcer, version *Version) bool {
	keys := version.JWKSURL
	if keys == nil || version.Namespace == enforcer.Namespace {
		return true
	}
	defaultPort := "443"
	if keys.Scheme == "http" {
		defaultPort = "80"
	}
	host, port := strings.ToLower(keys.Hostname()), cmp.Or(keys.Port(), defaultPort)
	return slices.Contains(enforcer.Spec.JWKSHosts, host+":"+port) ||
		port == defaultPort && slices.Contains(enforcer.Spec.JWKSHosts, host)
}
