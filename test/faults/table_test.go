//go:build faults

package faults

import (
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"runtime"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// row is what one policy's users saw in one drill.
type row struct {
	fault                        string
	mode                         mode
	sent, admitted, over, failed int
	slowest, recovery            time.Duration
}

func (r row) String() string {
	recovery := "–"
	if r.recovery >= 0 {
		recovery = fmt.Sprintf("%.1f s", r.recovery.Seconds())
	}
	return fmt.Sprintf("| %s | `%s` | %d | %d | %d | %d | %d ms | %s |",
		r.fault, r.mode, r.sent, r.admitted, r.over, r.failed, r.slowest.Milliseconds(), recovery)
}

type table struct {
	caption string
	rows    []row
	notes   []string
}

var results table

func (r *table) describe(t *testing.T) {
	output, err := exec.Command(testenv.RedisProgram(t), "--version").Output()
	must(t, err)
	version := regexp.MustCompile(`(\w+) server v=(\S+)`).ReplaceAllString(string(regexp.MustCompile(`^.* v=\S+`).Find(output)), "$1 $2")
	r.caption = fmt.Sprintf("%s, %d cores, `timeout: %s`, %d replicas, %d requests a second.",
		version, runtime.NumCPU(), form.redisTimeout, replicas, baseRate)
}

func (r *table) note(t *testing.T, format string, args ...any) {
	t.Helper()
	t.Logf(format, args...)
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// print writes Markdown, as it stands in docs/failure-modes.md.
func (r *table) print(out io.Writer) {
	if len(r.rows) > 0 {
		fmt.Fprintf(out, "\n%s\n\n", r.caption)
		fmt.Fprintln(out, "| Fault | `onStoreError` | Sent | Admitted | Over the limit | Failed | Slowest answer | Time to recover |")
		fmt.Fprintln(out, "|---|---|--:|--:|--:|--:|--:|--:|")
	}
	for _, row := range r.rows {
		fmt.Fprintln(out, row)
	}
	fmt.Fprintln(out)
	for _, note := range r.notes {
		fmt.Fprintln(out, "-", note)
	}
}
