//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestRedisWithoutStorageKeepsAQuotaThroughEdits(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t, "resize").withApp()
	edit := func(managed string) { ns.apply(enforcer("redis: {timeout: 2s, managed: {" + managed + "}}")) }
	edit("maxMemory: 32Mi")
	ns.apply(policy("orders", limits(fixed("quota", quota)+", onStoreError: Deny")))
	ns.awaitServing()
	ns.awaitRedis()
	spend := func(count int) answers { return send(t, count, ns.front("/quota?user=a")) }
	spend(30).want(t, 30, 0)
	old := ns.pods(redisPods)
	hasMaxMemory := func(bytes int) {
		t.Helper()
		got := ns.kubectl("exec", "deployment/"+enforcerDeployment+"-redis", "--", "sh", "-c",
			`REDISCLI_AUTH="$(cat /etc/headgate/keys/password)" redis-cli config get maxmemory`)
		if !strings.Contains(got, fmt.Sprint(bytes)) {
			t.Errorf("Redis says %q, want %d", got, bytes)
		}
	}

	edit("maxMemory: 64Mi")
	ns.kubectl("wait", "ratelimitenforcer/default", "--for=condition=Ready", timeout)
	hasMaxMemory(64 << 20)
	if pod := ns.pods(redisPods)[0]; pod.UID != old[0].UID || pod.Status.ContainerStatuses[0].Resources.Limits.Memory().String() != "192Mi" {
		t.Errorf("pod %s has become %s, with %+v", old[0].Name, pod.Name, pod.Status.ContainerStatuses)
	}
	spend(10).want(t, 10, 0)

	edit("maxMemory: 64Mi, pod: {labels: {team: shop}}")
	ns.kubectl("wait", "ratelimitenforcer/default", "--for=condition=Degraded", timeout)
	spend(quota).want(t, quota-40, 40)

	ns.kubectl("rollout", "restart", "deployment/"+enforcerDeployment+"-redis")
	ns.awaitGone(old)
	ns.awaitRollout(enforcerDeployment + "-redis")
	ns.kubectl("wait", "ratelimitenforcer/default", "--for=condition=Degraded=false", timeout)
	if pods := ns.pods(redisPods); len(pods) != 1 || pods[0].Labels["team"] != "shop" {
		t.Errorf("after the restart, the Redis pods are %+v", pods)
	}
	hasMaxMemory(64 << 20)
}
