package compile

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

var jwksHost = form{259, regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]+)?$`),
	"must be a lower-case host such as id.example.com or id.example.com:8443, without a scheme or path"}

var receiverURL = regexp.MustCompile(`^https?://[^/?#@ ]+([/?][^# ]*)?$`)

// Enforcer checks the fields of an enforcer that its policies are compiled against, and those that
// the schema cannot check. The others matter only in a cluster.
func Enforcer(enforcer *v1alpha1.RateLimitEnforcer) field.ErrorList {
	var c checker
	at, spec := field.NewPath("spec"), &enforcer.Spec
	c.identity(enforcer.Namespace, enforcer.Name)
	choice(&c, at.Child("whenUnreachable"), spec.WhenUnreachable, v1alpha1.WhenUnreachableAllow, v1alpha1.WhenUnreachableDeny)
	c.overrideClientIP(at.Child("clientIP"), spec.ClientIP, defaultClientIP)
	c.unique(at.Child("jwksHosts"), c.texts(at.Child("jwksHosts"), spec.JWKSHosts, 64, jwksHost))
	if allowed := spec.AllowedNamespaces; allowed != nil {
		c.addSorted(metavalidation.ValidateLabelSelector(allowed.Selector,
			metavalidation.LabelSelectorValidationOptions{}, at.Child("allowedNamespaces", "selector")))
	}
	c.usage(at, spec)
	c.pod(at.Child("pod"), spec.Pod)
	if spec.Redis != nil && spec.Redis.Managed != nil {
		c.pod(at.Child("redis", "managed", "pod"), spec.Redis.Managed.Pod)
	}
	return c.errs
}

// usage finds what would keep the pods from starting.
func (c *checker) usage(at *field.Path, spec *v1alpha1.RateLimitEnforcerSpec) {
	c.unique(at.Child("usageNamespaces"), c.texts(at.Child("usageNamespaces"), spec.UsageNamespaces, 256, dnsLabel))
	if api := spec.UsageAPI; api != nil && api.ReadTokenSecretRef == nil && api.GrantTokenSecretRef == nil {
		c.required(at.Child("usageAPI"), "the API is off without a token: set readTokenSecretRef, grantTokenSecretRef or both")
	}
	if spec.Notifications == nil {
		return
	}
	// The message leaves the URL out, as it may hold a password.
	if parsed, err := url.Parse(spec.Notifications.URL); err != nil || parsed.Hostname() == "" || !receiverURL.MatchString(spec.Notifications.URL) {
		c.forbidden(at.Child("notifications", "url"), "must be a URL that starts with https:// or http://, without a user, a password or spaces")
	}
}

func (c *checker) pod(at *field.Path, pod *v1alpha1.PodSettings) {
	if pod != nil {
		c.addSorted(metavalidation.ValidateLabels(v1alpha1.Strings(pod.Labels), at.Child("labels")))
		c.addSorted(metavalidation.ValidateLabels(v1alpha1.Strings(pod.NodeSelector), at.Child("nodeSelector")))
		c.addSorted(apivalidation.ValidateAnnotations(v1alpha1.Strings(pod.Annotations), at.Child("annotations")))
	}
}

// addSorted takes errors about a map. In the order of chance they would change status on each reconciliation.
func (c *checker) addSorted(errs field.ErrorList) {
	slices.SortFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	c.errs = append(c.errs, errs...)
}
