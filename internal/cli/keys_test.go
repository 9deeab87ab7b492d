package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func admits(t *testing.T, e *testenv.Enforcer, request string) bool {
	t.Helper()
	response, err := http.Post("http://"+e.HTTPAddr+"/v1/check/shop/orders", "application/json", strings.NewReader(request))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var answer struct{ Allowed bool }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s, %v", response.Status, err)
	}
	return answer.Allowed
}

func TestKeysAreAdministeredThroughOneReplicaForAll(t *testing.T) {
	redis := testenv.StartRedis(t)
	args := []string{"--policies", ordersFile, "--redis-url", redis.URL(), "--redis-timeout", "5s"}
	first, second := testenv.StartEnforcer(t, args...), testenv.StartEnforcer(t, args...)
	admin := func(t *testing.T, args ...string) result {
		t.Helper()
		return run(t, append(args, "-n", "shop", "--admin-addr", first.AdminAddr)...)
	}
	exhaust := func(t *testing.T, ip string) (request string) {
		request = fmt.Sprintf(`{"ip":%q}`, ip)
		for range 5 {
			admits(t, second, request)
		}
		return request
	}
	eventually := func(t *testing.T, request string, want bool) {
		t.Helper()
		testenv.Eventually(t, 30*time.Second, func() error {
			if admits(t, second, request) != want {
				return errors.New("the other replica has not followed")
			}
			return nil
		})
	}

	t.Run("reset lifts the ban that inspect shows", func(t *testing.T) {
		request := exhaust(t, "203.0.113.7")
		admin(t, "inspect", "orders", "203.0.113.7", "--limit", "per-client").expect(0, "██████████ 0/3", "BANNED FOR")
		admin(t, "reset", "orders", "203.0.113.7", "--limit", "per-client").expect(0, "░░░░░░░░░░ 3/3").without("check its spelling", "BANNED")
		admin(t, "reset", "orders", "203.0.113.77", "--limit", "per-client").expect(0, "check its spelling")
		eventually(t, request, true)
	})
	t.Run("a pass holds until it is revoked", func(t *testing.T) {
		request := exhaust(t, "203.0.113.8")
		var response wire.KeyResponse
		admin(t, "allow", "orders", "203.0.113.8", "--limit", "per-client", "--for", "1d", "-o", "json").expect(0).decode(&response)
		if left := time.Until(response.Limits[0].AllowedUntil); left < 23*time.Hour || left > 24*time.Hour {
			t.Errorf("the pass has %s left", left)
		}
		eventually(t, request, true)
		admin(t, "allow", "orders", "203.0.113.8", "--limit", "per-client", "--revoke").expect(0).without("LET THROUGH")
		eventually(t, request, false)
	})
	t.Run("a hashed key is found by value, by hash and from standard input", func(t *testing.T) {
		admits(t, second, `{"ip":"203.0.113.9","method":"POST","path":"/export","headers":{"X-Api-Key":"test"}}`)
		const hash = "sha256:9f86d081884c7d659a2feaa0c55ad015"
		const row = "exports " + hash + " ██████████ 0/1"
		admin(t, "inspect", "orders", "test").expect(0, row).without("test")
		admin(t, "inspect", "orders", hash).expect(0, row)
		runWith(t, "\ufefftest\r\n", "kubectl-headgate", "inspect", "shop/orders", "-", "--admin-addr", first.AdminAddr).expect(0, row)
	})
	t.Run("each failure has its own exit code", func(t *testing.T) {
		admin(t, "inspect", "a/b/c", "k").expect(exitUsage, "NAMESPACE/NAME")
		admin(t, "inspect", "billing", "k").expect(exitNotFound, "shop/billing")
		admin(t, "inspect", "orders", "k", "--limit", "nope").expect(exitNotFound, "per-client, exports")
		admin(t, "inspect", "orders", "a", "b").expect(exitInvalid, "one value for each part")
		run(t, "inspect", "orders", "k", "--admin-addr", first.MetricsAddr).expect(exitUnavailable, "not as an enforcer's admin API")
		redis.Stop(os.Kill)
		admin(t, "reset", "orders", "k").expect(exitUnavailable, "cannot use its store")
		first.Stop(os.Kill)
		admin(t, "inspect", "orders", "k").expect(exitUnavailable, "reaching the enforcer")
	})
}

func TestCustomersAreAdministeredByName(t *testing.T) {
	dir := t.TempDir()
	write := func(name string, edits ...string) {
		content, err := os.ReadFile(testenv.Path(t, "config", "samples", "scenarios", name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, "next"), []byte(strings.NewReplacer(edits...).Replace(string(content))), 0o600))
		must(t, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, name)))
	}
	write("saas-plans.yaml", "  limits:\n", "  integration: Check\n  limits:\n  - {name: per-path, algorithm: FixedWindow, limit: 9, window: 1h, key: [{from: Consumer}, {from: Path}]}\n")
	write("saas-customers.yaml")
	e := testenv.StartEnforcer(t, "--policies", dir, "--redis-url", testenv.StartRedis(t).URL(), "--redis-timeout", "5s")
	admin := func(args ...string) result {
		t.Helper()
		return run(t, append(args, "--admin-addr", e.AdminAddr)...)
	}

	for _, command := range [][]string{{"inspect"}, {"reset"}, {"allow", "--for", "1h"}, {"allow", "--revoke"}} {
		admin(append(command, "plans", "acmee")...).expect(exitNotFound, `did you mean "acme"?`).without("LIMIT")
		admin(append(command, "plans", "demo-acme")...).expect(exitNotFound, `API key of the consumer "acme"`).without("demo-acme")
	}
	if strings.Contains(e.Output(), "demo-acme") {
		t.Error("the enforcer logged the API key")
	}

	admin("allow", "plans", "globex", "--for", "1h").
		expect(0, "monthly globex pro", "per-path kubectl headgate allow default/plans <Consumer> <Path> --limit per-path --for 1h --admin-addr "+e.AdminAddr)
	admin("allow", "plans", "globex", "/export", "--limit", "per-path", "--for", "1h").expect(0, "per-path globex|/export").without("NOT COVERED")

	write("saas-customers.yaml", "  globex:", "  hooli:")
	testenv.Eventually(t, 30*time.Second, func() error {
		if r := admin("inspect", "plans", "hooli"); r.code != 0 {
			return errors.New(r.errOut)
		}
		return nil
	})
	admin("allow", "plans", "globex", "--for", "2h").expect(exitNotFound, "no such consumer")
	admin("allow", "plans", "globex", "--revoke").expect(0, "no pass now").without("LET THROUGH")
	admin("inspect", "plans", "globex").expect(exitNotFound, "has acme, hooli, initech")
}
