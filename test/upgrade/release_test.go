//go:build upgrade

// Package upgrade runs the first release and the previous one, built from git, before and beside today's programs.
package upgrade

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const patience = time.Minute

// release is a build of Headgate's programs.
type release struct {
	name string
	// commit is empty for the working tree.
	commit testenv.Release
}

var (
	first    = release{"first", testenv.FirstRelease}
	previous = release{"previous", testenv.PreviousRelease}
	current  = release{name: "current"}
)

func (r release) binary(t *testing.T, name string) string {
	if r == current {
		return testenv.Binary(t, name)
	}
	return r.commit.Binary(t, name)
}

func eachEarlier(t *testing.T, test func(t *testing.T, earlier release)) {
	for _, earlier := range []release{first, previous} {
		t.Run(earlier.name, func(t *testing.T) { test(t, earlier) })
	}
}

// bothWays runs a test for an upgrade from the release, and for a rollback to it.
func (r release) bothWays(t *testing.T, test func(t *testing.T, from, to release)) {
	t.Run("upgrade", func(t *testing.T) { test(t, r, current) })
	t.Run("rollback", func(t *testing.T) { test(t, current, r) })
}

func eachBothWays(t *testing.T, test func(t *testing.T, from, to release)) {
	eachEarlier(t, func(t *testing.T, earlier release) { earlier.bothWays(t, test) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startRedis returns the URL of a Redis for a user with the ACL that an earlier release documents.
// The test fails if Redis has refused that user anything.
func startRedis(t *testing.T, earlier testenv.Release) string {
	page, err := os.ReadFile(earlier.Path(t, "docs", "redis.md"))
	must(t, err)
	var command []any
	for word := range strings.FieldsSeq(regexp.MustCompile("ACL SETUSER [^`]+").FindString(string(page))) {
		command = append(command, word)
	}
	server := testenv.StartRedis(t)
	must(t, server.Client.Do(t.Context(), command...).Err())
	t.Cleanup(func() {
		refusals, err := server.Client.ACLLog(context.Background(), 10).Result()
		must(t, err)
		for _, refusal := range refusals {
			t.Errorf("the ACL refused the %s %s", refusal.Reason, refusal.Object)
		}
	})
	return "redis://headgate:PASSWORD@" + server.Addr
}

// enforcer is a running enforcer of one release.
type enforcer struct {
	*testenv.Enforcer
	t       *testing.T
	release string
}

func (r release) startEnforcer(t *testing.T, redisURL string, args ...string) *enforcer {
	t.Helper()
	command := testenv.EnforcerCommand(t, append(args, "--redis-url", redisURL, "--redis-timeout", "20s")...)
	command.Path = r.binary(t, "enforcer")
	e := &enforcer{testenv.StartEnforcerCommand(t, command), t, r.name}
	testenv.Eventually(t, patience, func() error {
		if store := e.Report(t).Store; store.State != wire.StoreOK {
			return fmt.Errorf("the store of the %s enforcer is %+v", r.name, store)
		}
		return nil
	})
	return e
}

// answer is what the check API says. Status is that of the call, and Denial the one for the client.
type answer struct {
	Status     int `json:"-"`
	Denial     int `json:"status"`
	Allowed    bool
	Reason     string
	Limit      int
	Remaining  int
	RetryAfter int
	Ticket     string
}

type fields map[string]any

// call asks the check API. It may be called from any goroutine.
func (e *enforcer) call(path string, body fields) (got answer) {
	e.t.Helper()
	text, _ := json.Marshal(body)
	response, err := http.Post("http://"+e.HTTPAddr+"/v1/"+path, "application/json", bytes.NewReader(text))
	if err != nil {
		e.t.Errorf("asking the %s enforcer: %v", e.release, err)
		return got
	}
	defer response.Body.Close()
	if got.Status = response.StatusCode; got.Status == http.StatusOK {
		if err := json.NewDecoder(response.Body).Decode(&got); err != nil {
			e.t.Errorf("reading the answer of the %s enforcer: %v", e.release, err)
		}
	}
	return got
}

// admin calls the admin door, which must answer with a 200.
func admin[Response any](e *enforcer, path string, request any) (got Response) {
	e.t.Helper()
	text, _ := json.Marshal(request)
	response, err := http.Post("http://"+e.AdminAddr+path, "application/json", bytes.NewReader(text))
	must(e.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if must(e.t, err); response.StatusCode != http.StatusOK {
		e.t.Fatalf("%s at the %s enforcer: %s %s", path, e.release, response.Status, body)
	}
	must(e.t, json.Unmarshal(body, &got))
	return got
}

// check asks about a target of the namespace default, for a user.
func (e *enforcer) check(target, user string) answer {
	e.t.Helper()
	return e.call("check/default/"+target, fields{"attributes": fields{"user": user}})
}

// admits wants a check to be allowed, and to leave so much.
func (e *enforcer) admits(target string, remaining int) answer {
	e.t.Helper()
	got := e.check(target, "u")
	if !got.Allowed || got.Remaining != remaining {
		e.t.Fatalf("%s at the %s enforcer: got %+v, want it allowed with %d left", target, e.release, got, remaining)
	}
	return got
}

// limits wants a check to be denied by a counter or a ban, and not for lack of Redis.
func (e *enforcer) limits(target string) answer {
	e.t.Helper()
	got := e.check(target, "u")
	if got.Reason != "Limited" {
		e.t.Fatalf("%s at the %s enforcer: got %+v, want it limited", target, e.release, got)
	}
	return got
}

// finish reports an outcome, and wants a status for that call.
func (e *enforcer) finish(ticket string, outcome fields, want int) answer {
	e.t.Helper()
	outcome["ticket"] = ticket
	got := e.call("finish", outcome)
	if got.Status != want {
		e.t.Fatalf("finishing %v at the %s enforcer: got %d, want %d", outcome, e.release, got.Status, want)
	}
	return got
}

// policyOf has one limit for each user, on a target of the policy's name. No answer of it is a guess.
func policyOf(name, limit string) string {
	return fmt.Sprintf(`apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: %[1]s, namespace: default}
spec:
  integration: Check
  targetRefs: [{name: %[1]s}]
  onStoreError: Deny
  limits: [{name: limit, key: [{from: Attribute, name: user}], %[2]s}]
`, name, limit)
}
