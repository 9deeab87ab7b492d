package scenarios

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestAShadowLimitShowsWhomItWouldDenyAndDeniesNobody(t *testing.T) {
	t.Parallel()
	const file = "shadow-trial.yaml"
	d := deploy(t, setup{samples: []string{file}, targets: []string{"catalog"}, upstream: serve(t, sayOK)})
	from := func(tenant string) call {
		return call{target: "catalog", path: "/", header: http.Header{"X-Tenant": {tenant}}}
	}
	for tenant, requests := range map[string]int{"heavy": 59, "medium": 25, "light": 10} {
		if got := d.flood(requests, func(int) call { return from(tenant) }); !maps.Equal(got, map[int]int{http.StatusOK: requests}) {
			t.Errorf("%s got %v", tenant, got)
		}
	}
	if a := d.expect(http.StatusOK, from("heavy")); a.number("X-RateLimit-Limit") != 100 || a.number("X-RateLimit-Remaining") != 40 {
		t.Errorf("the headers should describe the live limit: %v", a.Header)
	}

	testenv.Eventually(t, patience, func() error {
		usage, totals := d.usage("stricter")
		var keys []string
		for _, key := range usage.TopKeys {
			keys = append(keys, fmt.Sprintf("%s: %d of %d", key.Key, key.Denied, key.Requests))
		}
		if diff := cmp.Diff([]string{"heavy: 40 of 60", "medium: 5 of 25", "light: 0 of 10"}, keys) +
			cmp.Diff(wire.Counts{Allowed: 95, ShadowDenied: 45}, totals); diff != "" {
			return fmt.Errorf("usage: %s", diff)
		}
		return nil
	})

	// Switching it on keeps what it has counted.
	d.edit(file, strings.Replace(sample(t, file), "mode: Shadow", "mode: Enforce", 1))
	if denial := d.expect(http.StatusTooManyRequests, from("medium")); denial.limitName() != "stricter" {
		t.Errorf("denied with %s", denial.text)
	}
	d.expect(http.StatusOK, from("light"))
}
