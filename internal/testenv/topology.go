package testenv

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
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

// peer returns the host and port at which other servers reach this one.
func (r *Redis) peer() (host, port string) {
	host, port, _ = net.SplitHostPort(cmp.Or(r.TLSAddr, r.Addr))
	return host, port
}

// withTLS returns an address for TLS and the arguments that serve it, or nothing without a directory.
func withTLS(t T, dir string) (addr string, args []string) {
	t.Helper()
	if dir == "" {
		return "", nil
	}
	addr = FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	return addr, []string{
		"--tls-port", port, "--tls-replication", "yes", "--tls-cluster", "yes", "--tls-ca-cert-file", filepath.Join(dir, "ca.crt"),
		"--tls-cert-file", filepath.Join(dir, "tls.crt"), "--tls-key-file", filepath.Join(dir, "tls.key"),
	}
}

func startNode(t T, tlsDir string, args ...string) *Redis {
	t.Helper()
	tlsAddr, tlsArgs := withTLS(t, tlsDir)
	node := StartRedisAt(t, RedisProgram(t), FreeAddr(t), slices.Concat(args, tlsArgs, []string{"--repl-diskless-sync-delay", "0"})...)
	node.TLSAddr = tlsAddr
	return node
}

// StartRedisTLS runs a server with the files that Authority.Issue wrote to dir. Its Addr and Client
// stay plain, for the test.
func StartRedisTLS(t T, dir string) *Redis {
	t.Helper()
	return startNode(t, dir)
}

// StartRedisPair runs a primary and a replica that has caught up with it.
func StartRedisPair(t T) (primary, replica *Redis) {
	t.Helper()
	primary, replica = startNode(t, ""), startNode(t, "")
	replica.Follow(t, primary)
	return primary, replica
}

// Follow makes a server the replica of another, and waits until it has caught up.
func (r *Redis) Follow(t T, primary *Redis) {
	t.Helper()
	host, port := primary.peer()
	r.Do(t, "replicaof", host, port)
	r.await(t, "master_link_status:up", "info", "replication")
}
