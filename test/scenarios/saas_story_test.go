package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/receiver"
	"github.com/headgate-dev/headgate/internal/wire"
)

// plugin runs kubectl headgate, and returns its standard output and error.
func plugin(t testing.TB, args ...string) (out, errOut string) {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(testenv.Binary(t, "kubectl-headgate"), args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, &stderr)
	}
	return string(stdout), stderr.String()
}

func TestThePlansGuideFromSignUpToRevocation(t *testing.T) {
	t.Parallel()
	testenv.Binary(t, "kubectl-headgate") // building it may take past midnight
	now, hook, token := awayFromMidnight(t, "Europe/Berlin"), receiver.Start(t), filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(token, []byte("granter"), 0o600))
	d := deploy(t, setup{
		samples: []string{"saas-plans.yaml", "saas-enforcer.yaml", customersFile}, targets: services, upstream: serve(t, sayOK),
		args: []string{"--notify-url", hook.URL, "--notify-secret-file", hook.SecretFile, "--usage-grant-token-file", token},
	})
	entry, shown := plugin(t, "key", "new", "hooli", "--tier", "free", "--period-start", "2026-03-17")
	key := regexp.MustCompile(`hg_\w+`).FindString(shown)
	d.edit(customersFile, sample(t, customersFile)+entry)
	monthly := func() string {
		t.Helper()
		var quotas wire.Quotas
		must(t, json.Unmarshal([]byte(d.expect(http.StatusOK, withKey(key, "/v1/quota")).text), &quotas))
		q, billingDay := quotas.Limits[1], time.Date(now.Year(), now.Month()+time.Month(min(now.Day()/17, 1)), 17, 0, 0, 0, 0, now.Location())
		if !q.ResetAt.Equal(billingDay) {
			t.Errorf("the period ends at %s, want %s", q.ResetAt, billingDay)
		}
		return fmt.Sprintf("%d of %d+%d, %d left", q.Used, q.Limit, q.Granted, q.Remaining)
	}
	expect := func(what, got, want string) {
		t.Helper()
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", what, got, want)
		}
	}
	export := func(times, status int) {
		t.Helper()
		for range times {
			d.expect(status, withKey(key, "/export"))
		}
	}
	expect("at sign-up", monthly(), "0 of 10000+0, 10000 left")

	export(8, http.StatusOK)
	hook.Await(t, "hooli 80")
	export(2, http.StatusOK)
	export(1, http.StatusTooManyRequests)
	hook.Await(t, "hooli 80", "hooli 100")
	expect("spent", monthly(), "10000 of 10000+0, 0 left")

	d.expect(http.StatusOK, call{
		addr: d.enforcers[0].HTTPAddr, method: http.MethodPost, path: "/v1/grants/default/plans", header: http.Header{"Authorization": {"Bearer granter"}},
		body: `{"id": "order-1042", "key": "hooli", "limit": "monthly", "amount": 5000}`,
	})
	admin := "--admin-addr=" + d.enforcers[1].AdminAddr
	again, _ := plugin(t, "grant", "plans", "hooli", "5000", "--limit", "monthly", "--id", "order-1042", admin)
	expect("the same grant by hand", again, "made before")
	export(1, http.StatusOK)
	expect("topped up", monthly(), "11000 of 10000+5000, 4000 left")

	d.edit(customersFile, sample(t, customersFile)+strings.Replace(entry, "free", "pro", 1))
	expect("upgraded", monthly(), "11000 of 1000000+5000")
	d.edit(customersFile, sample(t, customersFile)+strings.Replace(entry, "tier: free", "tier: enterprise, limits: {monthly: 6500}", 1))
	expect("with a deal of its own", monthly(), "11000 of 6500+5000, 500 left")
	export(1, http.StatusTooManyRequests)

	d.expect(http.StatusOK, withKey("demo-initech", "/export"))
	d.edit(customersFile, sample(t, customersFile))
	d.expect(http.StatusUnauthorized, withKey(key, "/v1/quota"))
	today := now.Format(time.DateOnly)
	invoice, _ := plugin(t, "history", "plans", "--month", today[:7], "-o", "csv", admin)
	expect("the invoice", invoice, today+",hooli,monthly,11,11000,2,,\n"+today+",initech,monthly,1,1000,0,,\n")
	last, _ := plugin(t, "history", "plans", "hooli", "--from", today, "--to", today, "-o", "csv", admin)
	expect("that of a revoked customer", last, ",hooli,monthly,11,11000,2,")
	hook.Await(t, "hooli 80", "hooli 100")
}
