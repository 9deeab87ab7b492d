package names

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

func TestPolicyConfigMapsAreValidAndDistinct(t *testing.T) {
	long := strings.Repeat("a.", 125)
	seen := map[string]bool{}
	for _, test := range [][3]string{
		{"e", "a-b", "c"}, {"e", "a", "b-c"}, {"e-a", "b", "c"}, {"e", "a", "b.c"},
		{strings.Repeat("e", 37), strings.Repeat("n", 63), long + "x"},
		{strings.Repeat("e", 37), strings.Repeat("n", 63), long + "y"},
	} {
		name := Policy(test[0], types.NamespacedName{Namespace: test[1], Name: test[2]})
		if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 || seen[name] {
			t.Errorf("%q gives %q, which is taken or invalid: %v", test, name, problems)
		}
		seen[name] = true
	}
}
