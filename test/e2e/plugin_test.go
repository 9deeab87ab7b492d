//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/wire"
)

func (ns namespace) plugin(args ...string) string {
	ns.t.Helper()
	text, err := output(ns.t.Context(), "", filepath.Join(repository, "bin", "kubectl-headgate"), append(args, "-n", ns.name)...)
	must(ns.t, err)
	return text
}

// keyState runs a command of the plugin that answers with the state of a key in one limit.
func (ns namespace) keyState(args ...string) wire.KeyState {
	ns.t.Helper()
	var response wire.KeyResponse
	must(ns.t, json.Unmarshal([]byte(ns.plugin(append(args, "-o=json")...)), &response))
	if len(response.Limits) != 1 {
		ns.t.Fatalf("%s answered with %+v, want one limit", args, response)
	}
	return response.Limits[0]
}

func TestPluginShowsResetsAndAllowsAKey(t *testing.T) {
	t.Parallel()
	ns := newNamespace(t, "plugin").withApp()
	ns.apply(enforcer(patientRedis),
		policy("orders", limits("name: per-key, algorithm: FixedWindow, limit: 5, window: 1h, match: [{path: /api}], key: [{from: Query, name: key}]")))
	counted := ns.awaitServing()
	heavy, light := ns.podURLs("/api?key=heavy-secret"), ns.podURLs("/api?key=light-secret")
	counted = append(counted, send(t, 20, heavy...)...)
	counted = append(counted, send(t, 2, light...)...)
	hashed := ns.awaitUsage(counted).Limits[0].TopKeys[0].Key

	top := ns.plugin("top", "--once")
	if !regexp.MustCompile(`(?s)orders.*`+regexp.QuoteMeta(hashed)+`[^\n]*\b20\b[^\n]*\b15\b`).MatchString(top) || regexp.MustCompile("-secret").MatchString(top) {
		t.Errorf("top should show the key as %s only, with 20 requests and 15 denials:\n%s", hashed, top)
	}
	for key, remaining := range map[string]int64{"heavy-secret": 0, hashed: 0, "light-secret": 3, "unseen": 5} {
		if got := ns.keyState("inspect", "orders", key); got.Limit != 5 || got.Remaining != remaining {
			t.Errorf("inspect %s shows %+v, want %d of 5 left", key, got, remaining)
		}
	}

	ns.keyState("reset", "orders", hashed)
	time.Sleep(100 * time.Millisecond) // a pod may remember a denial for so long
	send(t, 8, heavy...).want(t, 5, 3)
	send(t, 4, light...).want(t, 3, 1)

	everyPodAnswers := func(status int) func() error {
		return func() error {
			if got := send(t, 10, heavy...); got.count(status) != len(got) {
				return fmt.Errorf("got %s, want only %d", got, status)
			}
			return nil
		}
	}
	until := ns.keyState("allow", "orders", "heavy-secret", "--for=25s").AllowedUntil
	eventually(t, 10*time.Second, everyPodAnswers(200))
	send(t, 2, light...).want(t, 0, 2)
	eventually(t, statusLag, func() error {
		var p v1alpha1.RateLimitPolicy
		must(t, ns.get("orders", &p))
		if passes := p.Status.Passes; len(passes) != 1 || passes[0].Key != hashed || passes[0].Until.Sub(until).Abs() > time.Second {
			return fmt.Errorf("status has the passes %+v, want one for %s until %s", passes, hashed, until)
		}
		return nil
	})
	time.Sleep(time.Until(until))
	eventually(t, 10*time.Second, everyPodAnswers(429))
}
