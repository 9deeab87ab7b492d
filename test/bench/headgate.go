package main

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// headgateAs is the enforcer with its defaults, so with usage reporting, metrics and headers on.
func (o *options) headgateAs(name string) contender { return o.enforcerAs(name, &o.headgate) }

// enforcerAs takes the program by its address, since it may not be built yet.
func (o *options) enforcerAs(name string, program *string, env ...string) contender {
	return contender{name, kindHeadgate, func(s *scope, set setup, b backends) *server {
		const free = "127.0.0.1:0"
		args := []string{
			"--policies", s.write("policies.yaml", set.policyYAML()),
			"--http-addr", free, "--grpc-addr", free, "--metrics-addr", free, "--admin-addr", free,
		}
		if set.cluster {
			args = append(args, "--redis-topology", "Cluster", "--redis-addr", b.redis[0])
		} else {
			args = append(args, "--redis-url", "redis://"+b.redis[0])
		}
		if set.proxy {
			args = append(args, "--proxy", firstTarget+"="+free+"=http://"+b.upstream)
		}
		if o.profile {
			args = append(args, "--pprof")
		}
		cmd := exec.Command(*program, args...)
		cmd.Env = append([]string{}, env...) // and no more, like the peers'
		enforcer := testenv.StartEnforcerCommand(s, cmd)
		srv := &server{Process: enforcer.Process, addr: enforcer.GRPCAddr, enforcer: enforcer}
		if set.proxy {
			srv.addr = enforcer.ProxyAddr(s, firstTarget)
		}
		return srv
	}}
}

const policyHead = `---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: api-%04d, namespace: bench}
spec:
  targetRefs: [{name: api-%04[1]d}]
  integration: %s
  limits:
`

func (s setup) policyYAML() string {
	integration, key := "Check", "{from: Attribute, name: user}"
	if s.proxy {
		integration, key = "Proxy", "{from: Header, name: "+userHeader+"}"
	}
	counting := fmt.Sprintf("algorithm: %s, window: %ds", s.algorithm, s.window/time.Second)
	var text strings.Builder
	for i := range s.policies {
		fmt.Fprintf(&text, policyHead, i, integration)
		fmt.Fprintf(&text, "  - {name: per-user, %s, limit: %d, key: [%s]}\n", counting, s.limit, key)
		if s.shared > 0 {
			fmt.Fprintf(&text, "  - {name: shared, %s, limit: %d}\n", counting, s.shared)
		}
	}
	return text.String()
}

// readReports does what a manager would for that long: it reads the usage, at once and every 5 s.
func (srv *server) readReports(duration time.Duration) <-chan error {
	const interval = 5 * time.Second
	done := make(chan error, 1)
	go func() {
		var err error
		for began, at := time.Now(), time.Duration(0); srv.enforcer != nil && at < duration && err == nil; at += interval {
			time.Sleep(at - time.Since(began))
			_, err = fetch("http://" + srv.enforcer.MetricsAddr + wire.ReportPath)
		}
		done <- err
	}()
	return done
}

// unsound counts the answers that Headgate gave without a counter in Redis behind them. To a
// client they look like any other, and they would flatter it.
func (srv *server) unsound(s *scope) (count float64) {
	if srv.enforcer == nil {
		return 0
	}
	metrics, err := fetch("http://" + srv.enforcer.MetricsAddr + "/metrics")
	s.check(err)
	for _, name := range []string{"headgate_fallback_decisions_total", "headgate_unknown_target_total", "headgate_overloaded_total"} {
		found := false
		for line := range strings.Lines(string(metrics)) {
			if strings.HasPrefix(line, name) {
				value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
				s.check(err)
				count, found = count+value, true
			}
		}
		if !found {
			s.Fatalf("the enforcer has no metric %s", name)
		}
	}
	return count
}

func fetch(url string) ([]byte, error) {
	response, err := (&http.Client{Timeout: time.Minute}).Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
