//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

func TestFaultManagedRedisWithStorageRemembersAMonthlyQuota(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t, "storage").withApp()
	// Deny, so that nothing but Redis's memory can decide about the quota.
	monthly := fmt.Sprintf("name: quota, algorithm: FixedWindow, limit: %d, calendar: {period: Month}, onStoreError: Deny, match: [{path: /quota}], %s", quota, byUser)
	ns.apply(enforcer("redis: {timeout: 2s, managed: {"+redisPod+", storage: "+storage(t)+"}}"),
		policy("orders", limits(fixed("open", unreachedLimit), monthly)))
	ns.awaitServing()
	ns.awaitRedis()
	drill := startDrill(ns, "a")
	drill.spend(30).want(t, 30, 0)

	old := ns.pods(redisPods)
	ns.kubectl("delete", "pod", "-l", redisPods, "--wait=false")
	ns.awaitGone(old)
	recovery := ns.awaitRedis()
	drill.spend(quota).want(t, quota-30, 30)
	drill.finish()
	drill.record("Managed Redis pod restarted, with storage", recovery).wantUnharmed(t)
}

// awaitRedis waits until every enforcer pod decides about a limit that refuses to work without Redis.
func (ns namespace) awaitRedis() time.Duration {
	ns.t.Helper()
	urls := ns.podURLs("/quota?user=probe")
	return eventually(ns.t, patience, func() error {
		if got := send(ns.t, len(urls), urls...); got.count(200)+got.count(429) != len(got) {
			return fmt.Errorf("the pods answer %s", got)
		}
		return nil
	})
}

// storage returns a managed Redis's storage settings. On a cluster without a default
// StorageClass, it makes a volume of a folder on a node.
func storage(t *testing.T) string {
	t.Helper()
	var classes storagev1.StorageClassList
	must(t, cluster.List(t.Context(), &classes))
	if slices.ContainsFunc(classes.Items, func(class storagev1.StorageClass) bool {
		return class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true"
	}) {
		return "{size: 1Gi}"
	}

	// The kubelet does not apply fsGroup to a hostPath, so a pod opens the folder, and empties it afterwards.
	ns := newNamespace(t, "volume")
	ns.kubectl("label", "namespace", ns.name, "--overwrite", podSecurityLabel+"=privileged")
	hostPath := "hostPath: {path: /var/lib/" + ns.name + ", type: DirectoryOrCreate}"
	ns.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: folder}
spec:
  selector: {matchLabels: {app: folder}}
  template:
    metadata: {labels: {app: folder}}
    spec:
      volumes: [{name: folder, %s}]
      containers:
      - name: main
        image: %q
        command: [sh, -c, 'chmod 777 /folder; trap "rm -rf /folder/*" TERM; sleep 3600 & wait']
        volumeMounts: [{name: folder, mountPath: /folder}]`, hostPath, redisImage))
	ns.awaitRollout("folder")
	ns.apply(fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s, labels: {%[2]s: "true"}}
spec:
  storageClassName: %[1]s
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  %[3]s
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[4]s]}]}]}}`,
		ns.name, suiteLabel, hostPath, ns.pods("app=folder")[0].Spec.NodeName))
	return "{size: 1Gi, storageClassName: " + ns.name + "}"
}

// The Redis is an external one, since the manager would bring its own back at once.
func TestFaultDegradedIsSetWhileRedisIsGoneAndClearedAfter(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t, "no-redis").withApp()
	ns.apply(server("redis", 6379, fmt.Sprintf("image: %q, args: [--save, '', --requirepass, a-password-for-this-test]", redisImage)),
		"{apiVersion: v1, kind: Secret, metadata: {name: redis-login}, stringData: {password: a-password-for-this-test}}",
		enforcer(fmt.Sprintf("redis: {timeout: 1s, external: {addresses: ['redis.%s.svc:6379'], credentialsSecretRef: {name: redis-login}}}", ns.name)),
		policy("orders", drillLimits))
	degraded := func(want metav1.ConditionStatus) func() error {
		return func() error { return ns.condition("orders", v1alpha1.ConditionDegraded, want) }
	}
	ns.awaitRollout("redis")
	ns.awaitServing()
	defer ns.watchRestarts()()
	drill := startDrill(ns, "a")

	startRedis := ns.stop("redis")
	eventually(t, statusLag, degraded(metav1.ConditionTrue))
	must(t, ns.condition("orders", v1alpha1.ConditionReady, metav1.ConditionTrue))
	// Each pod now admits its share of the limit.
	drill.bursts = send(t, 4*quota, ns.podURLs("/quota?user=a")...)
	drill.bursts.want(t, quota, 3*quota)
	eventually(t, statusLag, func() error {
		if ns.kubectl("events", "--for=ratelimitpolicy/orders", "--types=Warning") == "" {
			return errors.New("the policy has no warning Event")
		}
		return nil
	})

	startRedis()
	ns.awaitRollout("redis")
	recovery := eventually(t, statusLag, degraded(metav1.ConditionFalse))
	// One pod alone admits the whole limit only if it counts in Redis again.
	for i, url := range ns.podURLs("/quota?user=after-") {
		send(t, 2*quota, fmt.Sprint(url, i)).want(t, quota, quota)
	}
	drill.finish()
	drill.record("Redis gone, with onStoreError: Local", recovery).wantUnharmed(t)
}
