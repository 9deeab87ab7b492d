package main

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// reports says whether a target's route has a problem.
func reports(t *testing.T, e *testenv.Enforcer, target, reason string) bool {
	return slices.ContainsFunc(e.Report(t).Routes, func(route wire.RouteReport) bool {
		return route.Target == target && slices.ContainsFunc(route.Problems, func(p wire.Problem) bool { return p.Reason == reason })
	})
}

func TestNoTargetReachesTheEnforcersOwnPorts(t *testing.T) {
	t.Parallel()
	app, _ := startApp(t, sayOK)
	args := []string{"--policies", writeFile(t, policy(100)), app}
	var targets []string
	for _, door := range []string{"admin", "metrics", "http", "grpc", "proxy"} {
		addr := testenv.FreeAddr(t)
		_, port, _ := net.SplitHostPort(addr)
		if door == "proxy" {
			args, targets = append(args, "--proxy=default/loop="+addr+"=http://"+addr), append(targets, "default/loop")
		} else {
			args = append(args, "--"+door+"-addr", addr)
		}
		for i, host := range []string{"localhost", "0.0.0.0", "[::ffff:127.0.0.1]"} {
			name := fmt.Sprintf("default/%s-%d", door, i)
			args, targets = append(args, "--proxy="+name+"=127.0.0.1:0=http://"+host+":"+port), append(targets, name)
		}
	}
	e := testenv.StartEnforcer(t, args...)
	for _, name := range targets {
		expect(t, http.StatusBadGateway, e.ProxyAddr(t, name)+wire.ResetPath)
		if !reports(t, e, name, wire.ProblemUpstreamIsEnforcer) {
			t.Errorf("%s reports no problem", name)
		}
	}
	expect(t, http.StatusOK, e.ProxyAddr(t, target))
	if reports(t, e, target, wire.ProblemUpstreamIsEnforcer) {
		t.Error("an application on loopback is taken for the enforcer")
	}
}

func TestKeysAreNotFetchedFromTheEnforcersOwnPorts(t *testing.T) {
	t.Parallel()
	admin := testenv.FreeAddr(t)
	withJWT := policy(1) + "  jwt: {issuer: me, jwksURI: 'http://" + admin + wire.ReportPath + "'}\n"
	e := testenv.StartEnforcer(t, "--policies", writeFile(t, withJWT), "--admin-addr", admin)
	testenv.Eventually(t, patience, func() error {
		if problems := fmt.Sprint(e.Report(t).Policies[0].Problems); !strings.Contains(problems, "the enforcer's own ports") {
			return fmt.Errorf("the problems are %s", problems)
		}
		return nil
	})
}
