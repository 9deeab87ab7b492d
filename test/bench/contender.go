package main

import (
	"errors"
	"net"
	"os/exec"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
)

type kind int

const (
	// kindBaseline limits nothing, and shows what the machine and the protocol allow.
	kindBaseline kind = iota
	kindPeer
	kindHeadgate
)

// contender is a server with its settings.
type contender struct {
	name  string
	kind  kind
	start func(*scope, setup, backends) *server
}

// backends are the addresses that a contender connects to.
type backends struct {
	redis    []string
	upstream string
	// replicas is how many servers share them.
	replicas int
}

// server is a running contender.
type server struct {
	// Process is nil for an Envoy without a limiter.
	*testenv.Process
	// front is the Envoy or the sidecar that carries the requests, if any.
	front *testenv.Process
	addr  string
	// enforcer is nil unless the server is Headgate.
	enforcer *testenv.Enforcer
}

// lazyGC is the collector's setting for every tuned Go contender but Headgate, which sets its own.
const lazyGC = "GOGC=800"

// launch runs a program with no environment but env, so that no proxy, tracer or statsd of this
// machine applies, and waits until it listens on addr.
func launch(s *scope, addr string, env []string, program string, args ...string) *server {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.TempDir()
	cmd.Env = append([]string{"HOME=" + cmd.Dir}, env...)
	started := &server{Process: testenv.Start(s, cmd), addr: addr}
	started.await(s, func() error {
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return started
}

func (srv *server) await(s *scope, ready func() error) {
	testenv.Eventually(s, 30*time.Second, func() error {
		select {
		case <-srv.Exited():
			s.check(errors.New("the server exited"))
		default:
			s.check(s.ctx.Err())
		}
		return ready()
	})
}
