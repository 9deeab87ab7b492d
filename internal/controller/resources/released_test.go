package resources_test

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The digests are of what the first release built. Unlike the golden files, -update leaves them.
func TestRedisDeploymentIsAsReleased(t *testing.T) {
	for want, managed := range map[string]*v1alpha1.ManagedRedis{
		"09403f1605e5dda6ea5e2ae9": nil,
		"9462b57dbcee9eabd17f1bda": {
			MaxMemory: new(resource.MustParse("1Gi")), Storage: &v1alpha1.Storage{Size: resource.MustParse("5Gi")},
			Pod: &v1alpha1.PodSettings{PriorityClassName: "high", Tolerations: []corev1.Toleration{{Key: "edge"}}},
		},
	} {
		enforcer := &v1alpha1.RateLimitEnforcer{Spec: v1alpha1.RateLimitEnforcerSpec{Redis: &v1alpha1.Redis{Managed: managed}}}
		enforcer.Namespace, enforcer.Name, enforcer.UID = "shop", "default", "enforcer-uid"
		text, err := json.Marshal(resources.RedisDeployment(enforcer, resources.Images{Redis: "redis:8-alpine", PullSecrets: []string{"registry"}}))
		check(t, err)
		if got := wire.Hash(text); got != want {
			t.Errorf("the digest is %s, want %s: after an upgrade, each Redis without storage would wait to lose its counters\n%s", got, want, text)
		}
	}
}
