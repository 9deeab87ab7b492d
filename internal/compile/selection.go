package compile

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/wire"
)

func (c *compiler) clusterScope(at *field.Path) {
	scope := c.inputs.Cluster
	c.ownName(c.policy.Name)
	requiredChoice(&c.checker, at.Child("type"), scope.Type, v1alpha1.PolicyDefault, v1alpha1.PolicyCeiling)
	if c.labelSelector(at.Child("namespaceSelector"), scope.NamespaceSelector); scope.NamespaceSelector == nil {
		c.required(at.Child("namespaceSelector"), "choose the namespaces by their labels, or write {} for all")
	}
	if c.spec.TargetRefs != nil {
		c.forbidden(at.Child("targetRefs"), "a cluster policy names no targets: select them with targetSelectors")
	}
	if c.spec.Consumers != nil {
		c.forbidden(at.Child("consumers"), "consumers belong to one namespace: put them in a RateLimitPolicy")
	}
}

// selectors reports whether there are any. The document holds what they select, and not them.
func (c *compiler) selectors(at *field.Path) bool {
	notEmpty(&c.checker, at, c.spec.TargetSelectors)
	return len(each(&c.checker, at, c.spec.TargetSelectors, 16, func(at *field.Path, s v1alpha1.TargetSelector) bool {
		c.labelSelector(at.Child("selector"), s.Selector)
		return requiredChoice(&c.checker, at.Child("kind"), s.Kind, v1alpha1.KindService, v1alpha1.KindHTTPRoute, v1alpha1.KindGRPCRoute, v1alpha1.KindGateway)
	})) > 0
}

func (c *checker) labelSelector(at *field.Path, selector *metav1.LabelSelector) {
	c.addSorted(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, at))
}

// countPer makes the target, or its namespace, the first part of every key.
func (c *compiler) countPer(at *field.Path, limits []wire.Limit) {
	if c.spec.CountPer == "" && len(c.spec.TargetSelectors) > 0 {
		c.required(at, "say whether the selected targets share their counters: set countPer to Target, Namespace or Policy")
	}
	per := choice(&c.checker, at, c.spec.CountPer, v1alpha1.CountPerPolicy, v1alpha1.CountPerTarget, v1alpha1.CountPerNamespace)
	for i := 0; per != v1alpha1.CountPerPolicy && i < len(limits); i++ {
		limits[i].Key = slices.Insert(limits[i].Key, 0, wire.KeyPart{Source: wire.Source{From: wire.From(per)}})
	}
}
