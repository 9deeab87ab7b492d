package testenv

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
)

// RedisCluster is primaries that share the slots evenly. It keeps serving while one is lost.
type RedisCluster struct {
	Primaries []*Redis
	tlsDir    string
}

// StartRedisCluster returns once every node takes commands. The arguments go to each node.
func StartRedisCluster(t T, primaries int, args ...string) *RedisCluster {
	t.Helper()
	return StartRedisClusterTLS(t, "", primaries, args...)
}

// StartRedisClusterTLS is StartRedisCluster with the files that Authority.Issue wrote to dir.
func StartRedisClusterTLS(t T, dir string, primaries int, args ...string) *RedisCluster {
	t.Helper()
	c := &RedisCluster{tlsDir: dir}
	for i := range primaries {
		node := c.startNode(t, args)
		// Nodes that start with one epoch take seconds to settle on different ones, and may undo a move meanwhile.
		node.Do(t, "cluster", "set-config-epoch", i+1)
		node.Do(t, "cluster", "addslotsrange", i*16384/primaries, (i+1)*16384/primaries-1)
		c.introduce(t, node)
		c.Primaries = append(c.Primaries, node)
	}
	for _, node := range c.Primaries {
		node.await(t, "cluster_slots_ok:16384", "cluster", "info")
		node.await(t, "cluster_state:ok", "cluster", "info")
	}
	return c
}

func (c *RedisCluster) startNode(t T, args []string) *Redis {
	t.Helper()
	_, bus, _ := net.SplitHostPort(FreeAddr(t))
	node := startNode(t, c.tlsDir, append([]string{
		"--cluster-enabled", "yes", "--cluster-port", bus,
		"--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no", "--cluster-replica-validity-factor", "0",
	}, args...)...)
	node.busPort = bus
	return node
}

func (c *RedisCluster) introduce(t T, node *Redis) {
	t.Helper()
	host, port := node.peer()
	for _, other := range c.Primaries {
		other.Do(t, "cluster", "meet", host, port, node.busPort)
	}
}

// AddReplica gives a primary a replica that takes over when it is lost.
func (c *RedisCluster) AddReplica(t T, primary *Redis) *Redis {
	t.Helper()
	node := c.startNode(t, nil)
	c.introduce(t, node)
	Eventually(t, topologyTimeout, func() error {
		return node.Client.ClusterReplicate(context.Background(), primary.nodeID(t)).Err()
	})
	node.await(t, "master_link_status:up", "info", "replication")
	for _, other := range c.Primaries {
		other.await(t, "slave "+primary.nodeID(t), "cluster", "nodes")
		node.await(t, other.nodeID(t), "cluster", "nodes")
	}
	// To stand for election, a replica must know the voters' slots and have replicated something.
	node.await(t, "cluster_slots_ok:16384", "cluster", "info")
	primary.Do(t, "function", "flush")
	primary.await(t, "1", "wait", 1, 100)
	return node
}

// BehindForwarders has each primary name a forwarder as its address, so that clients are sent there.
func (c *RedisCluster) BehindForwarders(t T) (forwarders []*Forwarder) {
	t.Helper()
	for _, node := range c.Primaries {
		forwarder := StartForwarder(t, node.Addr)
		_, port, _ := net.SplitHostPort(forwarder.Addr)
		node.Do(t, "config", "set", "cluster-announce-port", port)
		for _, other := range c.Primaries {
			other.await(t, ":"+port+"@", "cluster", "nodes")
		}
		forwarders = append(forwarders, forwarder)
	}
	return forwarders
}

// Addrs returns the primaries' addresses, for TLS if they take it.
func (c *RedisCluster) Addrs() (addrs []string) {
	for _, node := range c.Primaries {
		addrs = append(addrs, cmp.Or(node.TLSAddr, node.Addr))
	}
	return addrs
}

func (r *Redis) nodeID(t T) string { return fmt.Sprint(r.Do(t, "cluster", "myid")) }

// SlotMove is a slot on its way between two primaries, as during a resharding.
type SlotMove struct {
	cluster  *RedisCluster
	slot     int
	from, to *Redis
}

// BeginMove marks a slot as moving. Its keys stay where they are until MoveKeys or Finish.
func (c *RedisCluster) BeginMove(t T, slot int, from, to *Redis) *SlotMove {
	t.Helper()
	to.Do(t, "cluster", "setslot", slot, "importing", from.nodeID(t))
	from.Do(t, "cluster", "setslot", slot, "migrating", to.nodeID(t))
	return &SlotMove{cluster: c, slot: slot, from: from, to: to}
}

// MoveKeys moves up to count keys, and returns how many it found.
func (m *SlotMove) MoveKeys(t T, count int) int {
	t.Helper()
	keys, _ := m.from.Do(t, "cluster", "getkeysinslot", m.slot, count).([]any)
	if len(keys) > 0 {
		host, port := m.to.peer()
		m.from.Do(t, append([]any{"migrate", host, port, "", 0, 10_000, "keys"}, keys...)...)
	}
	return len(keys)
}

// Finish moves the remaining keys and hands the slot over. It returns once every node knows the
// new owner's epoch: if the slot moved on before that, two nodes could each take the other for its owner.
func (m *SlotMove) Finish(t T) {
	t.Helper()
	for m.MoveKeys(t, 100) > 0 {
	}
	for _, node := range append([]*Redis{m.to, m.from}, m.cluster.Primaries...) {
		node.Do(t, "cluster", "setslot", m.slot, "node", m.to.nodeID(t))
	}
	id := m.to.nodeID(t)
	Eventually(t, topologyTimeout, func() error {
		for _, node := range m.cluster.Primaries {
			if known, claimed := node.epochOf(t, id), m.to.epochOf(t, id); known != claimed {
				return fmt.Errorf("%s has epoch %s for %s, which claims %s", node.Addr, known, m.to.Addr, claimed)
			}
		}
		return nil
	})
}

func (r *Redis) epochOf(t T, nodeID string) string {
	t.Helper()
	for line := range strings.Lines(fmt.Sprint(r.Do(t, "cluster", "nodes"))) {
		if fields := strings.Fields(line); fields[0] == nodeID {
			return fields[6]
		}
	}
	return ""
}
