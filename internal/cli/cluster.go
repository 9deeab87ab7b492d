package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/nearest"
)

const (
	policyResource        = "ratelimitpolicies"
	clusterPolicyResource = "clusterratelimitpolicies"
	enforcerResource      = "ratelimitenforcers"
	// defaultTimeout stands in for --request-timeout, whose own default is to wait for ever.
	defaultTimeout = 30 * time.Second
)

// cluster is a connection to the API server. It needs no discovery, so it starts quickly.
type cluster struct {
	config    *rest.Config
	core      corev1client.CoreV1Interface
	headgate  rest.Interface
	namespace string
}

func (a *app) connect() (*cluster, error) {
	c := &cluster{}
	loaded, err := a.kube.ToRESTConfig()
	if err == nil {
		c.namespace, _, err = a.kube.ToRawKubeConfigLoader().Namespace()
	}
	if err != nil {
		return nil, fail(exitUnavailable, "reading the kubeconfig: %w", err)
	}
	c.config = rest.CopyConfig(loaded)
	c.config.Timeout, c.config.WarningHandler = cmp.Or(c.config.Timeout, defaultTimeout), rest.NoWarnings{}
	c.config.QPS, c.config.Burst = 50, 100 // a command may list the pods of every enforcer
	if c.core, err = corev1client.NewForConfig(c.config); err != nil {
		return nil, fail(exitUnavailable, "reading the kubeconfig: %w", err)
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(c.config)
	config.APIPath, config.GroupVersion = "/apis", &v1alpha1.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	c.headgate, err = rest.RESTClientFor(config)
	return c, err
}

// isClusterKind reports whether the word before a slash is one of kubectl's for a cluster policy.
func isClusterKind(word string) bool {
	word = strings.TrimSuffix(strings.ToLower(word), "."+v1alpha1.GroupVersion.Group)
	return slices.Contains([]string{render.ClusterPrefix, strings.ToLower(v1alpha1.ClusterPolicyKind), clusterPolicyResource}, word)
}

// splitName reads NAME, NAMESPACE/NAME or crlp/NAME, for which the namespace is empty.
func splitName(text, defaultNamespace string) (namespace, name string, err error) {
	namespace, name, qualified := strings.Cut(text, "/")
	if !qualified {
		namespace, name = defaultNamespace, text
	}
	problems := content.IsDNS1123Subdomain(name)
	if qualified && isClusterKind(namespace) {
		namespace = ""
	} else {
		problems = append(problems, content.IsDNS1123Label(namespace)...)
	}
	if len(problems) > 0 {
		return "", "", fail(exitUsage, "%q is not a policy's NAME or NAMESPACE/NAME, nor a cluster policy's crlp/NAME", text)
	}
	return namespace, name, nil
}

// anyPolicy is a policy of either kind. Only a cluster policy has a scope, and it has no namespace.
type anyPolicy struct {
	*v1alpha1.RateLimitPolicy
	scope *v1alpha1.ClusterScope
}

func ofCluster(policy *v1alpha1.ClusterRateLimitPolicy) anyPolicy {
	return anyPolicy{policy.AsPolicy(), &policy.Spec.ClusterScope}
}

func (p anyPolicy) id() string { return p.Namespace + "/" + p.Name }

func (c *cluster) policy(ctx context.Context, text string) (anyPolicy, error) {
	namespace, name, err := splitName(text, c.namespace)
	if err != nil {
		return anyPolicy{}, err
	}
	return c.policyAt(ctx, namespace, name)
}

func (c *cluster) policyAt(ctx context.Context, namespace, name string) (anyPolicy, error) {
	if namespace == "" {
		return c.clusterPolicy(ctx, name)
	}
	policy := &v1alpha1.RateLimitPolicy{}
	err := c.headgate.Get().Namespace(namespace).Resource(policyResource).Name(name).Do(ctx).Into(policy)
	if apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
		return anyPolicy{}, c.noPolicy(ctx, namespace, name)
	}
	return anyPolicy{RateLimitPolicy: policy}, apiFailure(err, "get", policyResource, namespace)
}

func (c *cluster) clusterPolicy(ctx context.Context, name string) (anyPolicy, error) {
	policy := &v1alpha1.ClusterRateLimitPolicy{}
	err := c.headgate.Get().Resource(clusterPolicyResource).Name(name).Do(ctx).Into(policy)
	if apierrors.IsNotFound(err) {
		others, _ := c.clusterPolicies(ctx)
		return anyPolicy{}, fail(exitNotFound, "there is no cluster policy %q; %s", name, nearest.Hint(name, "the cluster", namesOf(others)))
	}
	return ofCluster(policy), apiFailure(err, "get", clusterPolicyResource, metav1.NamespaceAll)
}

// clusterPolicies finds none under a release that lacks the kind.
func (c *cluster) clusterPolicies(ctx context.Context) (policies []anyPolicy, err error) {
	list := &v1alpha1.ClusterRateLimitPolicyList{}
	if err = c.headgate.Get().Resource(clusterPolicyResource).Do(ctx).Into(list); apierrors.IsNotFound(err) {
		return nil, nil
	}
	for i := range list.Items {
		policies = append(policies, ofCluster(&list.Items[i]))
	}
	return policies, apiFailure(err, "list", clusterPolicyResource, metav1.NamespaceAll)
}

func namesOf(policies []anyPolicy) (names []string) {
	for _, policy := range policies {
		names = append(names, policy.Name)
	}
	return names
}

func (c *cluster) noPolicy(ctx context.Context, namespace, name string) error {
	others, _ := c.policies(ctx, namespace) // whoever may not list them gets no suggestion
	if meant := nearest.Name(name, namesOf(others)); meant != "" {
		return fail(exitNotFound, "namespace %s has no policy %q; did you mean %q?", namespace, name, meant)
	}
	return fail(exitNotFound, "namespace %s has no policy %q; 'kubectl headgate top -A' lists them all", namespace, name)
}

// policies lists a namespace's policies or, for the empty one, all.
func (c *cluster) policies(ctx context.Context, namespace string) (policies []anyPolicy, err error) {
	list := &v1alpha1.RateLimitPolicyList{}
	err = c.headgate.Get().Namespace(namespace).Resource(policyResource).Do(ctx).Into(list)
	for i := range list.Items {
		policies = append(policies, anyPolicy{RateLimitPolicy: &list.Items[i]})
	}
	return policies, apiFailure(err, "list", policyResource, namespace)
}

// enforcerOf prefers status, which names the enforcer that runs the policy now.
func (a *app) enforcerOf(policy anyPolicy) v1alpha1.EnforcerRef {
	if ref := policy.Status.Enforcer; ref != nil {
		return v1alpha1.EnforcerRef{Name: ref.Name, Namespace: cmp.Or(ref.Namespace, policy.Namespace, a.managerNamespace)}
	}
	return policy.EnforcerUnder(a.managerNamespace)
}

func where(namespace string) string {
	if namespace == metav1.NamespaceAll {
		return "in all namespaces"
	}
	return "in namespace " + namespace
}

// apiFailure words an API server's error, and gives it an exit code.
func apiFailure(err error, verb, resource, namespace string) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return fail(exitForbidden, "you need permission to %s %s %s: %w", verb, resource, where(namespace), err)
	case apierrors.IsUnauthorized(err):
		return fail(exitForbidden, "the cluster does not accept your credentials: %w", err)
	case apierrors.IsNotFound(err) && resource == policyResource:
		return fail(exitNotFound, "Headgate is not installed in this cluster: it does not know the kind %s", v1alpha1.PolicyKind)
	}
	return fail(exitUnavailable, "cannot %s %s %s: %w", verb, resource, where(namespace), err)
}
