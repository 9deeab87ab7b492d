package testenv

import (
	"context"
	"net"
	"os/exec"
	"time"

	"github.com/redis/go-redis/v9"
)

// Redis is a running redis-server.
type Redis struct {
	*Process
	Addr string
	// TLSAddr takes TLS and asks for a client certificate, if the server was started with TLS.
	TLSAddr string
	Client  *redis.Client
	busPort string
}

// StartRedis runs an empty redis-server that saves nothing, with any further arguments.
func StartRedis(t T, args ...string) *Redis {
	t.Helper()
	return StartRedisAt(t, Program(t, "redis-server"), FreeAddr(t), args...)
}

// StartRedisAt runs a given server program on a given address, as a restart needs.
func StartRedisAt(t T, program, addr string, args ...string) *Redis {
	t.Helper()
	host, port, _ := net.SplitHostPort(addr)
	args = append([]string{"--bind", host, "--port", port, "--save", "", "--dir", t.TempDir()}, args...)
	server := &Redis{
		Process: Start(t, exec.Command(program, args...)),
		Addr:    addr,
		Client:  redis.NewClient(&redis.Options{Addr: addr}),
	}
	t.Cleanup(func() { _ = server.Client.Close() })
	Eventually(t, 30*time.Second, func() error {
		if err := server.Client.Ping(context.Background()).Err(); err != nil && !redis.IsAuthError(err) {
			return err
		}
		return nil
	})
	return server
}

// URL returns the server's address for --redis-url.
func (r *Redis) URL() string { return "redis://" + r.Addr }
