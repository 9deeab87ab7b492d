package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/redis/go-redis/v9"
)

// RedisSentinel is a primary, its replica, and one Sentinel that fails over two seconds after losing
// the primary.
type RedisSentinel struct {
	Primary, Replica, Sentinel *Redis
	MasterName                 string
}

// StartRedisSentinel returns once a failover is possible. The Sentinel asks for password, unless
// that is empty.
func StartRedisSentinel(t T, password string) *RedisSentinel {
	t.Helper()
	return StartRedisSentinelTLS(t, "", password)
}

// StartRedisSentinelTLS is StartRedisSentinel with the files that Authority.Issue wrote to dir.
func StartRedisSentinelTLS(t T, dir, password string) *RedisSentinel {
	t.Helper()
	s := &RedisSentinel{MasterName: "main", Primary: startNode(t, dir), Replica: startNode(t, dir)}
	s.Replica.Follow(t, s.Primary)
	addr, config := FreeAddr(t), filepath.Join(t.TempDir(), "sentinel.conf")
	host, port, _ := net.SplitHostPort(addr)
	primaryHost, primaryPort := s.Primary.peer()
	text := fmt.Sprintf("bind %s\nport %s\nrequirepass %q\nsentinel monitor main %s %s 1\n"+
		"sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000\n",
		host, port, password, primaryHost, primaryPort)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatalf("writing the Sentinel's configuration: %v", err)
	}
	tlsAddr, tlsArgs := withTLS(t, dir)
	s.Sentinel = &Redis{
		Process: Start(t, exec.Command(RedisProgram(t), append([]string{config, "--sentinel"}, tlsArgs...)...)),
		Addr:    addr, TLSAddr: tlsAddr,
		Client: redis.NewClient(&redis.Options{Addr: addr, Password: password, Protocol: 2}),
	}
	t.Cleanup(func() { _ = s.Sentinel.Client.Close() })
	s.Sentinel.await(t, "master-link-status ok", "sentinel", "replicas", s.MasterName)
	return s
}
