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
			"--policies", s.write("policies.yaml", set.policyYAML()), "--replicas", strconv.Itoa(b.replicas),
			"--http-addr", free, "--grpc-addr", free, "--metrics-addr", free, "--admin-addr", free,
		}
		if set.cluster {
			args = append(args, "--redis-topology", "Cluster", "--redis-addr", b.redis[0])
		} else {
			args = append(args, "--redis-url", "redis://"+b.redis[0])
		}
		switch set.door {
		case doorProxy:
			args = append(args, "--proxy", firstTarget+"="+free+"=http://"+b.upstream)
		case doorSidecar:
			args = append(args, "--sidecar-addr", free)
		case doorEnvoyExtProc:
			args = append(args, "--extproc-addr", free)
		}
		if o.profile {
			args = append(args, "--pprof")
		}
		cmd := exec.Command(*program, args...)
		cmd.Env = append([]string{}, env...) // and no more, like the peers'
		enforcer := testenv.StartEnforcerCommand(s, cmd)
		srv := &server{Process: enforcer.Process, addr: enforcer.GRPCAddr, enforcer: enforcer}
		switch set.door {
		case doorProxy:
			srv.addr = enforcer.ProxyAddr(s, firstTarget)
		case doorSidecar:
			// A sidecar that failed open would be fast, and its answers would look right.
			route := wire.SidecarRoute{Forward: testenv.Port(b.upstream), Enforcer: enforcer.SidecarAddr, Target: firstTarget, DenyWhenUnreachable: true}
			sidecar := testenv.StartSidecar(s, wire.Sidecar{Ports: []wire.SidecarRoute{route}})
			srv.front, srv.addr = sidecar.Process, sidecar.Addrs[0]
		case doorEnvoyExtProc:
			srv.addr = enforcer.ExtProcAddr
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
	integration, key := wire.IntegrationCheck, "{from: Header, name: "+userHeader+"}"
	switch s.door {
	case doorRLS:
		key = "{from: Attribute, name: user}"
	case doorProxy:
		integration = wire.IntegrationProxy
	case doorSidecar:
		integration = wire.IntegrationInPlace
	}
	var text strings.Builder
	for i := range s.policies {
		fmt.Fprintf(&text, policyHead, i, integration)
		for _, l := range s.limits() {
			fmt.Fprintf(&text, "  - {name: %s, algorithm: %s, window: %ds, limit: %d", l.name, l.algorithm, l.window/time.Second, l.amount)
			if l.perUser {
				fmt.Fprintf(&text, ", key: [%s]", key)
			}
			if s.prefetch {
				text.WriteString(", prefetch: true")
			}
			text.WriteString("}\n")
		}
		if s.noHeaders {
			text.WriteString("  response: {rateLimitHeaders: None}\n")
		}
	}
	return text.String()
}

// readReports does what a manager would for that long: it reads the usage, first after a wait.
func (srv *server) readReports(wait, duration time.Duration) <-chan error {
	done := make(chan error, 1)
	go func() {
		var err error
		for began, at := time.Now(), wait; srv.enforcer != nil && at < duration && err == nil; at += reportInterval {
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
