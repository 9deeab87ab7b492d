package scenarios

import (
	"net/http"
	"testing"
)

// deployShedding serves requests that run until their clients leave.
func deployShedding(t *testing.T, sample string) *deployment {
	return deploy(t, setup{samples: []string{sample}, targets: []string{"reports"}, upstream: serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})})
}

// expectStarted sends requests of one priority, and leaves those that are admitted running.
func (d *deployment) expectStarted(priority string, sent, want int) {
	d.t.Helper()
	statuses := map[int]int{}
	for range sent {
		a, err := d.open(d.t.Context(), call{target: "reports", path: "/", header: http.Header{"X-Priority": {priority}}})
		must(d.t, err)
		statuses[a.StatusCode]++
	}
	if statuses[http.StatusOK] != want || statuses[http.StatusTooManyRequests] != sent-want {
		d.t.Fatalf("%d %s requests got %v, want %d admitted", sent, priority, statuses, want)
	}
}

func TestOneLimitWithLowerTiersShedsLowPriorityFirst(t *testing.T) {
	t.Parallel()
	d := deployShedding(t, "load-shedding.yaml")
	d.expectStarted("batch", 2, 2)
	d.expectStarted("interactive", 10, 10)

	d.expectStarted("batch", 8, 0)
	d.expectStarted("background", 8, 3)
	d.expectStarted("interactive", 8, 5)
}

func TestTwoLimitsGiveTheLastSlotsToLowPriority(t *testing.T) {
	t.Parallel()
	d := deployShedding(t, "testdata/shedding-two-limits.yaml")
	d.expectStarted("batch", 2, 2)
	d.expectStarted("interactive", 10, 10)

	d.expectStarted("batch", 8, 8)
	d.expectStarted("background", 8, 0)
	d.expectStarted("interactive", 8, 0)
}
