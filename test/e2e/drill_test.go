//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"text/tabwriter"
	"time"
)

// quota is what each user may send to /quota in a drill. /open has a limit that nobody reaches.
const quota = 50

// drillLimits are the limits of a policy that a drill runs against.
var drillLimits = limits(fixed("open", unreachedLimit), fixed("quota", quota))

// drill is the traffic around one fault: a steady stream that should pass, and bursts that try to
// overspend one user's quota.
type drill struct {
	ns     namespace
	user   string
	stream *traffic
	bursts answers
}

func startDrill(ns namespace, user string) *drill {
	ns.t.Helper()
	return &drill{ns: ns, user: user, stream: steady(ns.t, ns.front("/open?user="+user))}
}

// spend sends n more requests against the quota.
func (d *drill) spend(n int) answers {
	d.ns.t.Helper()
	got := send(d.ns.t, n, "-c=10", d.ns.front("/quota?user="+d.user))
	d.bursts = append(d.bursts, got...)
	return got
}

// finish stops the traffic, and returns all its answers.
func (d *drill) finish() answers {
	d.ns.t.Helper()
	return slices.Concat(d.stream.stop(), d.bursts)
}

// record adds a finished drill's row to the table.
func (d *drill) record(fault string, recovery time.Duration) row {
	stream := d.stream.wait()
	r := row{fault: fault, answers: slices.Concat(stream, d.bursts), over: max(0, d.bursts.count(200)-quota), recovery: recovery}
	r.failed = len(r.answers) - r.answers.count(200) - d.bursts.count(429)
	d.ns.t.Log(r)
	faultTable.mu.Lock()
	defer faultTable.mu.Unlock()
	faultTable.rows = append(faultTable.rows, r)
	return r
}

type row struct {
	fault   string
	answers answers
	// over were admitted beyond the quota. failed got neither the app's answer nor a due 429.
	over, failed int
	// recovery is the time from the end of the fault until all that the test checks was right again.
	recovery time.Duration
}

func (r row) String() string {
	return fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%.1f s", r.fault, len(r.answers), r.answers.count(200), r.over, r.failed, r.recovery.Seconds())
}

func (r row) wantUnharmed(t *testing.T) {
	t.Helper()
	if r.over > 0 || r.failed > 0 {
		t.Errorf("%d requests were admitted over the limit and %d failed: %s", r.over, r.failed, r.answers)
	}
}

type table struct {
	mu   sync.Mutex
	rows []row
}

var faultTable table

func (t *table) print(out io.Writer) {
	if len(t.rows) == 0 {
		return
	}
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "\nFAULT\tSENT\tADMITTED\tOVER THE LIMIT\tFAILED\tTIME TO RECOVER")
	for _, r := range t.rows {
		fmt.Fprintln(columns, r)
	}
	_ = columns.Flush()
}
