package compile

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/roster"
	"github.com/headgate-dev/headgate/internal/wire"
)

func (c *compiler) consumers(at *field.Path) *wire.Consumers {
	consumers := c.spec.Consumers
	if consumers == nil {
		return nil
	}
	switch selector := consumers.ConfigMapSelector; {
	case (selector == nil) == (consumers.ConfigMapRef.Name == ""):
		c.forbidden(at, "set exactly one of configMapRef and configMapSelector")
	case selector == nil:
		c.text(at.Child("configMapRef", "name"), consumers.ConfigMapRef.Name, objectName)
	case len(selector.MatchLabels)+len(selector.MatchExpressions) == 0:
		c.required(at.Child("configMapSelector"), "an empty selector would read every ConfigMap as a list of consumers: name a label")
	default:
		c.labelSelector(at.Child("configMapSelector"), selector)
	}
	return &wire.Consumers{
		DenyUnknown: v1alpha1.WhenUnknownDeny == choice(&c.checker, at.Child("whenUnknown"), consumers.WhenUnknown,
			v1alpha1.WhenUnknownAnonymous, v1alpha1.WhenUnknownDeny),
		Key: c.credential(at.Child("key"), consumers.Key, "an API key"),
	}
}

// roster puts the consumers in a policy that is otherwise compiled. It reads none for one that is refused already.
func (c *compiler) roster(at *field.Path, compiled *wire.Policy) *roster.Roster {
	if compiled.Consumers == nil {
		return nil
	}
	if count, size := roster.Measure(c.inputs.Consumers...); roster.Exceeds(count, size) {
		c.forbidden(at, fmt.Sprintf("the ConfigMaps have at least %d entries in %d bytes, and the most is %d in %d: remove unused ones and their old keys, or split the policy",
			count, size, roster.MaxConsumers, roster.MaxBytes))
	}
	if len(c.errs) > 0 {
		return nil
	}
	consumers := roster.Read(compiled, c.inputs.Consumers, c.spec.Consumers.ConfigMapSelector != nil, c.inputs.Roster)
	consumers.Fill(compiled.Consumers)
	return consumers
}
