//go:build e2e && envoygateway

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/wire"
)

// onCallOverTwoEnforcers has a proxy on its namespace's enforcer, and a gateway and a sidecar on the shared one.
// It blocks the pod that all traffic comes from, so no other test may run beside it.
func onCallOverTwoEnforcers(t *testing.T, edge gateway) {
	ns := newTenant(t, "on-call").withRoutes(edge, "orders")
	ns.apply(namedPortApp("web"), enforcer(patientRedis), policy("orders", limits(fixed("quota", 3))),
		gatewayPolicy("route", onRoute("orders"), limits(perUser("per-user", 2), closed)))
	ns.awaitRollout("web")
	ns.apply(inPlace("web"))
	ns.rollOutAsTold("web", "app=web")
	ns.awaitServing()
	ns.awaitReady("route")
	route, web := edge.url(ns, "orders"), ns.url("web", "")
	awaitClosed(t, route, http.StatusTooManyRequests)
	awaitClosed(t, web, http.StatusTooManyRequests)
	// An earlier test's enforcer may still be on its way out, and would count as missed.
	eventually(t, patience, func() error { return runPlugin(t.Context(), "why", "nobody", "-A") })

	t.Run("Why", func(t *testing.T) { oneWhyFindsACustomerInBoth(ns.in(t), route) })
	t.Run("Block", func(t *testing.T) { oneBlockHoldsOnBoth(ns.in(t), append(ns.podURLs("/"), route, web+"/")) })
}

func runPlugin(ctx context.Context, args ...string) error {
	_, err := output(ctx, "", filepath.Join(repository, "bin", "kubectl-headgate"), args...)
	return err
}

func oneWhyFindsACustomerInBoth(ns namespace, route string) {
	t, began := ns.t, time.Now()
	send(t, 6, ns.podURLs("/quota?user=held-back")...).want(t, 3, 3)
	send(t, 6, route+"?user=held-back").want(t, 2, 4)

	type hold struct {
		Enforcer string
		wire.Hold
	}
	var found struct{ Holds []hold }
	must(t, json.Unmarshal([]byte(ns.plugin("why", "held-back", "-A", "-o=json")), &found))
	// The limit closed has just denied requests too, and its counter is everyone's.
	if found.Holds = slices.DeleteFunc(found.Holds, func(h hold) bool { return h.Shared }); len(found.Holds) != 2 {
		t.Fatalf("why found %+v, want two holds", found.Holds)
	}
	for i, want := range []struct {
		enforcer, policy, limit string
		denials                 int64
	}{{ns.name + "/default", "orders", "quota", 3}, {manager(t).name + "/shared", "route", "per-user", 4}} {
		got := found.Holds[i]
		if got.Enforcer != want.enforcer || got.Policy != ns.name+"/"+want.policy || got.Limit != want.limit || got.State != wire.HoldSpent || got.Denials != want.denials ||
			got.Since.Sub(began).Abs() > time.Minute || got.Until.Sub(began.Add(time.Hour)).Abs() > time.Minute {
			t.Errorf("why found %+v, want %+v, from %s for an hour", got, want, began)
		}
	}
	text := ns.plugin("why", "held-back", "-A")
	if t.Log(text); !strings.Contains(text, "kubectl headgate reset "+ns.name+"/route held-back --limit per-user") {
		t.Error("why does not give the command that lifts the hold")
	}
}

func oneBlockHoldsOnBoth(ns namespace, urls []string) {
	const lasts, spreads = 30 * time.Second, 2 * time.Second
	t := ns.t
	t.Cleanup(func() { _ = runPlugin(context.Background(), "block", clientPod.ip, "-A", "--revoke") }) // it fails once the block has ended
	stream := startTraffic(t, append([]string{"-n=20000", "--rate=40", "-c=4"}, urls...)...)
	stream.await(20)
	expect := func(when string, got answers, status int) {
		t.Helper()
		for _, url := range urls {
			own := slices.DeleteFunc(slices.Clone(got), func(a answer) bool { return a.URL != url })
			if len(own) == 0 || own.count(status) != len(own) {
				t.Errorf("%s, %s answered %s, want only %d", when, url, own, status)
			}
		}
	}
	expect("before the block", stream.since(time.Time{}), http.StatusOK)

	began := time.Now()
	t.Log(ns.plugin("block", clientPod.ip, "-A", "--for="+lasts.String(), "--reason=a test"))
	made := time.Now()
	eventually(t, statusLag, func() error {
		var e v1alpha1.RateLimitEnforcer
		must(t, ns.get("default", &e))
		if blocks := e.Status.Blocks; blocks == nil || blocks.Newest[0].Reason != "a test" || blocks.Newest[0].By == "" {
			return fmt.Errorf("status has the blocks %+v", blocks)
		}
		return nil
	})
	time.Sleep(time.Until(began.Add(lasts - spreads)))
	during := slices.DeleteFunc(slices.Clone(stream.since(made)), func(a answer) bool { return a.at.After(began.Add(lasts - spreads)) })
	var lag time.Duration
	for _, a := range during {
		if a.Status == http.StatusOK {
			lag = a.at.Sub(made)
		}
	}
	t.Logf("the command took %s, and the last request passed %s after it", made.Sub(began).Round(time.Millisecond), lag.Round(time.Millisecond))
	expect("2 s into the block", slices.DeleteFunc(during, func(a answer) bool { return a.at.Before(made.Add(spreads)) }), http.StatusForbidden)

	ended := made.Add(lasts + spreads)
	time.Sleep(time.Until(ended))
	stream.stop()
	expect("after the block", stream.since(ended), http.StatusOK)
}
