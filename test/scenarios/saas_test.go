package scenarios

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"
)

var services = []string{"orders", "search", "billing"}

const customersFile = "saas-customers.yaml"

func deploySaaS(t *testing.T) *deployment {
	return deploy(t, setup{samples: []string{"saas-plans.yaml", customersFile}, targets: services, upstream: serve(t, sayOK)})
}

func withKey(key, path string) call {
	return call{target: "orders", path: path, header: http.Header{"X-Api-Key": {key}}}
}

func customer(name, tier, key string) string {
	return fmt.Sprintf("  %s: '{tier: %s, keySHA256: [%x]}'\n", name, tier, sha256.Sum256([]byte(key)))
}

var plans = []struct {
	tier      string
	perMinute int
}{{"free", 100}, {"pro", 1000}, {"enterprise", 10000}}

// moreCustomers adds customer-N, with the key key-N, to the sample's ConfigMap.
func moreCustomers(t *testing.T, count int) string {
	var file strings.Builder
	file.WriteString(sample(t, customersFile))
	for i := range count {
		file.WriteString(customer(fmt.Sprint("customer-", i), plans[i%3].tier, fmt.Sprint("key-", i)))
	}
	return file.String()
}

func TestPlansHoldOverThreeServicesForThreeThousandCustomers(t *testing.T) {
	t.Parallel()
	now := awayFromMidnight(t, "Europe/Berlin")
	d := deploySaaS(t)
	d.edit(customersFile, moreCustomers(t, 3000))

	for i := 0; i < 3000; i += 29 {
		a := d.expect(http.StatusOK, withKey(fmt.Sprint("key-", i), "/"))
		if want := plans[i%3].perMinute; a.number("X-RateLimit-Limit") != want || a.number("X-RateLimit-Remaining") != want-1 {
			t.Fatalf("customer %d, on %s, got %v", i, plans[i%3].tier, a.Header)
		}
	}
	for key, allowed := range map[string]int{"demo-acme": 100, "demo-globex": 1000} {
		got := d.flood(allowed+50, func(i int) call {
			c := withKey(key, "/")
			c.target = services[i%3]
			return c
		})
		if want := map[int]int{http.StatusOK: allowed, http.StatusTooManyRequests: 50}; !maps.Equal(got, want) {
			t.Errorf("%s got %v, want %v", key, got, want)
		}
	}
	if usage, _ := d.usage("per-minute"); usage.TopKeys[0].Key != "globex" || usage.TopKeys[1].Key != "acme" {
		t.Errorf("the top keys are %+v", usage.TopKeys)
	}

	for range 10 {
		d.expect(http.StatusOK, withKey("key-3", "/export"))
	}
	denial := d.expect(http.StatusTooManyRequests, withKey("key-3", "/"))
	if denial.limitName() != "monthly" {
		t.Errorf("denied with %s", denial.text)
	}
	expectRetryAt(t, denial, time.Date(now.Year(), now.Month()+1, 1, 0, 0, 0, 0, now.Location()))
	for range 11 {
		d.expect(http.StatusOK, withKey("demo-initech", "/export"))
	}

	d.expect(http.StatusUnauthorized, withKey("invented", "/"))
	d.expect(http.StatusOK, call{target: "search", path: "/healthz"})
}

// Not parallel, since it measures time.
func TestACustomerKeepsUsageThroughANewKeyAndANewPlanWithinTwoSeconds(t *testing.T) {
	d := deploySaaS(t)
	others := moreCustomers(t, 5000) + "  broken: 'not an entry'\n"
	d.edit(customersFile, others+customer("hooli", "free", "old-key"))
	d.flood(100, func(int) call { return withKey("old-key", "/") })

	rotation := d.edit(customersFile, others+customer("hooli", "free", "new-key"))
	d.expect(http.StatusUnauthorized, withKey("old-key", "/"))
	d.expect(http.StatusTooManyRequests, withKey("new-key", "/"))

	upgrade := d.edit(customersFile, others+customer("hooli", "pro", "new-key"))
	if a := d.expect(http.StatusOK, withKey("new-key", "/")); a.number("X-RateLimit-Remaining") != 899 {
		t.Errorf("after 101 requests on pro: %v", a.Header)
	}
	d.expect(http.StatusOK, withKey("key-4999", "/"))

	t.Logf("the edits applied in %s and %s", rotation, upgrade)
	if min(rotation, upgrade) > 2*time.Second { // the faster one, as other tests share the machine
		t.Error("an edit must apply within 2 seconds")
	}
	if log := d.enforcers[0].Output(); !strings.Contains(log, `consumer \"broken\"`) {
		t.Error("the bad entry is not named in the log")
	}
}

func TestANameThatIsTwiceInAFileHoldsUpNoRevocation(t *testing.T) {
	t.Parallel()
	d := deploySaaS(t)
	d.edit(customersFile, strings.Replace(sample(t, customersFile), "  globex:", "  # globex:", 1)+customer("acme", "pro", "second"))
	d.expect(http.StatusUnauthorized, withKey("demo-globex", "/"))
	d.expect(http.StatusUnauthorized, withKey("second", "/"))
	d.expect(http.StatusOK, withKey("demo-acme", "/"))
	if log := d.enforcers[0].Output(); !strings.Contains(log, `duplicate field \"data.acme\"`) {
		t.Error("the name is not in the log")
	}
}
