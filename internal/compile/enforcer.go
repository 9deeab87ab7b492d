package compile

import (
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

var jwksHost = form{259, regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]+)?$`),
	"must be a lower-case host such as id.example.com or id.example.com:8443, without a scheme or path"}

// Enforcer checks the fields of an enforcer that its policies are compiled against. The others
// matter only in a cluster, where the schema checks them.
func Enforcer(enforcer *v1alpha1.RateLimitEnforcer) field.ErrorList {
	var c checker
	at := field.NewPath("spec")
	c.identity(enforcer.Namespace, enforcer.Name)
	c.overrideClientIP(at.Child("clientIP"), enforcer.Spec.ClientIP, defaultClientIP)
	c.unique(at.Child("jwksHosts"), c.texts(at.Child("jwksHosts"), enforcer.Spec.JWKSHosts, 64, jwksHost))
	return c.errs
}
