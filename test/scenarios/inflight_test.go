package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// leaseTime is how long a slot stays taken unless its enforcer renews it.
const leaseTime = 10 * time.Second

// deployReports serves /reports/slow until it is told to finish one, or its client leaves.
func deployReports(t *testing.T) (d *deployment, finishOne chan struct{}) {
	finishOne = make(chan struct{})
	return deploy(t, setup{samples: []string{"in-flight-cap.yaml"}, targets: []string{"reports"}, upstream: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/reports/slow" {
			w.(http.Flusher).Flush()
			select {
			case <-finishOne:
			case <-r.Context().Done():
			}
		}
	})}), finishOne
}

func report(tenant, kind, addr string) call {
	return call{target: "reports", addr: addr, path: "/reports/" + kind, header: http.Header{"X-Tenant": {tenant}}}
}

// hold starts a slow report, and waits for a slot if it must.
func (d *deployment) hold(tenant, addr string) (a answer) {
	d.t.Helper()
	testenv.Eventually(d.t, patience, func() (err error) {
		if a, err = d.open(d.t.Context(), report(tenant, "slow", addr)); err == nil && a.StatusCode != http.StatusOK {
			_ = a.Body.Close()
			return fmt.Errorf("%s has no slot: %s", tenant, a.Status)
		}
		return err
	})
	return a
}

func (d *deployment) expectNoSlot(limit, tenant, addr string) {
	d.t.Helper()
	if denial := d.expect(http.StatusTooManyRequests, report(tenant, "quick", addr)); denial.limitName() != limit {
		d.t.Fatalf("denied with %s, want %s", denial.text, limit)
	}
}

func TestSlotsAreSharedByReplicasAndComeBackWhenARequestEnds(t *testing.T) {
	t.Parallel()
	d, finishOne := deployReports(t)
	first := d.hold("a", "")
	finishOne <- struct{}{}
	_, err := io.ReadAll(first.Body)
	must(t, err)
	if a := d.expect(http.StatusOK, report("a", "quick", "")); a.number("X-RateLimit-Remaining") != 4 {
		t.Errorf("after a finished report: %v", a.Header)
	}

	var running []answer
	for _, tenant := range []string{"a", "b", "c", "d"} {
		for range 5 {
			running = append(running, d.hold(tenant, ""))
		}
		if tenant != "d" {
			d.expectNoSlot("per-tenant", tenant, "")
		}
	}
	d.expectNoSlot("database", "e", "")
	d.expect(http.StatusOK, call{target: "reports", path: "/status"})

	left := time.Now()
	must(t, running[0].Body.Close())
	d.hold("e", "")
	if took := time.Since(left); took > leaseTime/2 {
		t.Errorf("the slot of a client that left came back only after %s", took)
	}
	d.expectNoSlot("database", "e", "")
}

func TestAKilledEnforcersSlotsComeBackAndALongStreamKeepsItsOwn(t *testing.T) {
	t.Parallel()
	d, _ := deployReports(t)
	survivor, doomed := d.addrs["reports"][0], d.addrs["reports"][1]
	for _, addr := range []string{survivor, survivor, survivor, doomed, doomed} {
		d.hold("a", addr)
	}
	d.enforcers[1].Stop(os.Kill)
	d.expectNoSlot("per-tenant", "a", survivor)

	// The survivor's streams are older than these two leases, so only renewal can keep theirs.
	d.hold("a", survivor)
	d.hold("a", survivor)
	d.expectNoSlot("per-tenant", "a", survivor)
}
