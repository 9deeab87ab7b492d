package testenv

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const topologyTimeout = 60 * time.Second

// RedisProgram returns the server named by HEADGATE_TEST_REDIS, or else redis-server.
func RedisProgram(t T) string {
	t.Helper()
	return Program(t, cmp.Or(os.Getenv("HEADGATE_TEST_REDIS"), "redis-server"))
}

// Do runs a command and fails the test if it fails.
func (r *Redis) Do(t T, args ...any) any {
	t.Helper()
	reply, err := r.Client.Do(context.Background(), args...).Result()
	if err != nil {
		t.Fatalf("%v on %s: %v", args, r.Addr, err)
	}
	return reply
}

// await waits until a command's reply contains some text.
func (r *Redis) await(t T, text string, args ...any) {
	t.Helper()
	Eventually(t, topologyTimeout, func() error {
		reply, err := r.Client.Do(context.Background(), args...).Result()
		if err == nil && !strings.Contains(fmt.Sprint(reply), text) {
			err = fmt.Errorf("%v on %s lacks %q: %v", args, r.Addr, text, reply)
		}
		return err
	})
}

func startNode(t T, args ...string) *Redis {
	t.Helper()
	return StartRedisAt(t, RedisProgram(t), FreeAddr(t), append(args, "--repl-diskless-sync-delay", "0")...)
}

// StartRedisPair runs a primary and a replica that has caught up with it.
func StartRedisPair(t T) (primary, replica *Redis) {
	t.Helper()
	primary, replica = startNode(t), startNode(t)
	replica.Follow(t, primary)
	return primary, replica
}

// Follow makes a server the replica of another, and waits until it has caught up.
func (r *Redis) Follow(t T, primary *Redis) {
	t.Helper()
	host, port, _ := net.SplitHostPort(primary.Addr)
	r.Do(t, "replicaof", host, port)
	r.await(t, "master_link_status:up", "info", "replication")
}

// RedisSentinel is a primary, its replica, and one Sentinel that fails over a second after losing
// the primary.
type RedisSentinel struct {
	Primary, Replica, Sentinel *Redis
	MasterName                 string
}

// StartRedisSentinel returns once a failover is possible. The Sentinel asks for password, unless
// that is empty.
func StartRedisSentinel(t T, password string) *RedisSentinel {
	t.Helper()
	s := &RedisSentinel{MasterName: "main"}
	s.Primary, s.Replica = StartRedisPair(t)
	addr, config := FreeAddr(t), filepath.Join(t.TempDir(), "sentinel.conf")
	host, port, _ := net.SplitHostPort(addr)
	text := fmt.Sprintf("bind %s\nport %s\nrequirepass %q\nsentinel monitor main %s 1\n"+
		"sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 5000\n",
		host, port, password, strings.Replace(s.Primary.Addr, ":", " ", 1))
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatalf("writing the Sentinel's configuration: %v", err)
	}
	s.Sentinel = &Redis{
		Process: Start(t, exec.Command(RedisProgram(t), config, "--sentinel")),
		Addr:    addr,
		Client:  redis.NewClient(&redis.Options{Addr: addr, Password: password, Protocol: 2}),
	}
	t.Cleanup(func() { _ = s.Sentinel.Client.Close() })
	s.Sentinel.await(t, "master-link-status ok", "sentinel", "replicas", s.MasterName)
	return s
}

// RedisCluster is primaries that share the slots evenly. It keeps serving while one is lost.
type RedisCluster struct{ Primaries []*Redis }

// StartRedisCluster returns once every node takes commands. The arguments go to each node.
func StartRedisCluster(t T, primaries int, args ...string) *RedisCluster {
	t.Helper()
	c := new(RedisCluster)
	for i := range primaries {
		node := c.join(t, args)
		node.Do(t, "cluster", "addslotsrange", i*16384/primaries, (i+1)*16384/primaries-1)
		c.Primaries = append(c.Primaries, node)
	}
	for _, node := range c.Primaries {
		node.await(t, "cluster_slots_ok:16384", "cluster", "info")
		node.await(t, "cluster_state:ok", "cluster", "info")
	}
	return c
}

func (c *RedisCluster) join(t T, args []string) *Redis {
	t.Helper()
	_, bus, _ := net.SplitHostPort(FreeAddr(t))
	node := startNode(t, append([]string{
		"--cluster-enabled", "yes", "--cluster-port", bus,
		"--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no", "--cluster-replica-validity-factor", "0",
	}, args...)...)
	host, port, _ := net.SplitHostPort(node.Addr)
	for _, other := range c.Primaries {
		other.Do(t, "cluster", "meet", host, port, bus)
	}
	return node
}

// AddReplica gives a primary a replica that takes over when it is lost.
func (c *RedisCluster) AddReplica(t T, primary *Redis) *Redis {
	t.Helper()
	node := c.join(t, nil)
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

// Addrs returns the primaries' addresses.
func (c *RedisCluster) Addrs() (addrs []string) {
	for _, node := range c.Primaries {
		addrs = append(addrs, node.Addr)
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
		host, port, _ := net.SplitHostPort(m.to.Addr)
		m.from.Do(t, append([]any{"migrate", host, port, "", 0, 10_000, "keys"}, keys...)...)
	}
	return len(keys)
}

// Finish moves the remaining keys and hands the slot over.
func (m *SlotMove) Finish(t T) {
	t.Helper()
	for m.MoveKeys(t, 100) > 0 {
	}
	for _, node := range append([]*Redis{m.to, m.from}, m.cluster.Primaries...) {
		node.Do(t, "cluster", "setslot", m.slot, "node", m.to.nodeID(t))
	}
}
