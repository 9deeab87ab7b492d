//go:build faults

package faults

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/testenv"
)

func awaitPromotion(t *testing.T, replica *testenv.Redis) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		if role := replica.Client.InfoMap(t.Context(), "replication").Item("Replication", "role"); role != "master" {
			return fmt.Errorf("the role of %s is %q", replica.Addr, role)
		}
		return nil
	})
}

// The forwarder stands for the one address of a hosted Redis, which leads new connections to the
// new primary and leaves the open ones with the old.
func primaryDemoted(t *testing.T, c *controlPlane) {
	primary, replica := testenv.StartRedisPair(t)
	forwarder := testenv.StartForwarder(t, primary.Addr)
	d := startDrill(c.startSite(t, standalone(forwarder.Addr), local), withoutReceipts)
	d.over = d.began
	primary.Do(t, "failover")
	awaitPromotion(t, replica)
	forwarder.Repoint(replica.Addr)
	d.finish(replica)
	d.record("Primary demoted under open connections")
	d.wantAnswered()
	d.wantRemembered()
	d.wantRecovery(10 * time.Second)
}

func sentinelFailover(t *testing.T, c *controlPlane, fault string, cause func(*testenv.RedisSentinel)) {
	group := testenv.StartRedisSentinel(t, "")
	d := startDrill(c.startSite(t, v1alpha1.Redis{External: &v1alpha1.ExternalRedis{
		Topology: v1alpha1.TopologySentinel, MasterName: group.MasterName, Addresses: []string{group.Sentinel.Addr},
	}}, local), withoutReceipts)
	d.over = d.began
	cause(group)
	awaitPromotion(t, group.Replica)
	// The old primary may run on, so new keys on the new one are the sign that the enforcers have moved.
	keys := group.Replica.Client.DBSize(t.Context()).Val()
	testenv.Eventually(t, patience, func() error {
		if group.Replica.Client.DBSize(t.Context()).Val() <= keys {
			return errors.New("the new primary takes no charges")
		}
		return nil
	})
	d.finish(group.Replica)
	d.record(fault)
	d.wantAnswered()
	d.wantRemembered()
	d.wantRecovery(10 * time.Second)
}

func sentinelPrimaryKilled(t *testing.T, c *controlPlane) {
	sentinelFailover(t, c, "Sentinel: primary killed", func(group *testenv.RedisSentinel) { group.Primary.Stop(os.Kill) })
}

func sentinelPlannedFailover(t *testing.T, c *controlPlane) {
	sentinelFailover(t, c, "Sentinel: planned failover", func(group *testenv.RedisSentinel) {
		testenv.Eventually(t, patience, func() error {
			return group.Sentinel.Client.Do(t.Context(), "sentinel", "failover", group.MasterName).Err()
		})
	})
}

func clusterOf(cluster *testenv.RedisCluster) v1alpha1.Redis {
	return v1alpha1.Redis{External: &v1alpha1.ExternalRedis{Topology: v1alpha1.TopologyCluster, Addresses: cluster.Addrs()}}
}

func clusterPrimaryKilled(t *testing.T, c *controlPlane) {
	cluster := testenv.StartRedisCluster(t, 3)
	// The first is the node that the enforcers ask for the slots.
	doomed := cluster.Primaries[0]
	heir := cluster.AddReplica(t, doomed)
	d := startDrill(c.startSite(t, clusterOf(cluster), local), withoutReceipts)
	d.over = d.began
	doomed.Stop(os.Kill)
	awaitPromotion(t, heir)
	election := time.Since(d.began)
	d.finish(heir, cluster.Primaries[1], cluster.Primaries[2])
	d.record("Cluster: one of three primaries killed")
	d.wantAnswered()
	d.wantRemembered()
	d.wantRecovery(election + 5*time.Second)

	// With that shard gone for good, Redis answers for just the users of the other two.
	heir.Stop(os.Kill)
	d.await(v1alpha1.ConditionDegraded, metav1.ConditionTrue, v1alpha1.ReasonStoreDown)
	spared := d.wantExact("of another shard", func(user requests) bool {
		return d.load.peek(user[0].mode, "/"+user[0].algorithm, "user", user[0].user).source() == byRedis
	})
	results.note(t, "Cluster: the replica took over after %.1f s. The %d users of the other two shards, out of %d, were all limited exactly.",
		election.Seconds(), spared, len(d.all.byUser()))
}

// Each request charges two counters, which mostly lie in different slots.
func clusterResharded(t *testing.T, c *controlPlane) {
	cluster := testenv.StartRedisCluster(t, 3, "--cluster-node-timeout", "5000")
	d := startDrill(c.startSite(t, clusterOf(cluster), allow), withReceipts)
	owners := map[int]int{}
	var slots []int
	for owner, node := range cluster.Primaries {
		for _, key := range node.Client.Keys(t.Context(), "*").Val() {
			slot := int(node.Client.ClusterKeySlot(t.Context(), key).Val())
			if _, known := owners[slot]; !known {
				owners[slot], slots = owner, append(slots, slot)
			}
		}
	}
	moves := 0
	repeat(0, func() {
		slot := slots[moves*5%len(slots)]
		from, to := owners[slot], (owners[slot]+1)%len(cluster.Primaries)
		move := cluster.BeginMove(t, slot, cluster.Primaries[from], cluster.Primaries[to])
		for began := time.Now(); time.Since(began) < time.Second && move.MoveKeys(t, 2) > 0; {
			time.Sleep(10 * time.Millisecond)
		}
		move.Finish(t)
		owners[slot] = to
		moves++
	})
	d.finish(cluster.Primaries...)
	d.record("Cluster: slots moved")
	// The checks of a moving slot go one at a time, which a busy machine may not keep up with.
	wantNone(t, "were neither decided by Redis nor refused", d.all.where(request.fellBack))
	d.wantExact("who met no overload", func(user requests) bool { return len(user.from(byOverload)) == 0 })
	d.wantNothingOver()
	d.wantRemembered()
	d.wantChargedOnce(d.all)
	results.note(t, "Resharding: %d slots that held counters were moved.", moves)
}
