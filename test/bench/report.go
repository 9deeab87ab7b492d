package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/headgate-dev/headgate/internal/testenv"
)

const method = `Figures are medians over the rounds, with their range in brackets, and wrong answers are those of the worst round. CPU is per decision.
A round's contenders run side by side and take short turns under load, unless a table says otherwise. A ratio is taken within each round.
The generator, the server and Redis share the cores. Idle and stolen are shares of all cores; a hypervisor steals. Redis saves nothing to disk. A Redis call is a round trip, or a script where one trip holds several.
Headgate runs with its defaults: it reports usage, keeps metrics and sends rate limit headers. The peers send no such headers, and export no statistics.
`

func describeRun(s *scope, o *options) string {
	fs, err := procfs.NewDefaultFS()
	s.check(err)
	processor := runtime.GOARCH
	if cpus, err := fs.CPUInfo(); err == nil && len(cpus) > 0 && cpus[0].ModelName != "" {
		processor = cpus[0].ModelName
	}
	info := testenv.StartRedis(s).Client.InfoMap(s.ctx, "server")
	s.check(info.Err())
	text := fmt.Sprintf("# Benchmark\n\n%d cores (%s), %s, Redis %s. Rounds: %d, of %s each.\n\n%s",
		runtime.NumCPU(), processor, runtime.Version(), info.Item("Server", "redis_version"), o.rounds, o.duration, method)
	if o.envoy != "" {
		text += fmt.Sprintf("The tuning of envoyproxy/ratelimit is `%s`.\n", strings.Join(envoyTuning, " "))
	}
	return text
}

func (r *result) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n## %s\n\n%s\n\n", r.title, r.about)
	heading := []string{"Contender"}
	for _, m := range r.columns {
		heading = append(heading, m.title)
	}
	writeRow(&text, heading...)
	writeRow(&text, append([]string{"---"}, slices.Repeat([]string{"--:"}, len(r.columns))...)...)
	for _, e := range r.entries {
		row, summary := []string{e.name}, r.summary(e.name)
		for _, m := range r.columns {
			row = append(row, summary.text(m))
		}
		row[1] += spread(r.columns[0].format, r.values(e.name, r.columns[0]))
		writeRow(&text, row...)
	}

	if len(r.targets) > 0 {
		text.WriteString("\n| Of | Measure | Target | Measured | Outcome |\n|---|---|---|--:|---|\n")
	}
	for _, t := range r.targets {
		writeRow(&text, r.targetRow(t)...)
	}
	for _, fault := range r.faults {
		fmt.Fprintf(&text, "\nFailed: %v\n", fault)
	}
	return text.String()
}

func (r *result) targetRow(t target) []string {
	measure, format, unit, bound := t.metric.title, t.metric.format, "", fmt.Sprintf("at least %g", t.atLeast)
	if t.atMost > 0 {
		bound = fmt.Sprintf("at most %g", t.atMost)
	}
	if t.over != "" {
		measure, format, unit = measure+" against "+t.over, "%.2f", "×"
	}
	values := r.measure(t)
	outcome := "**missed**"
	switch {
	case len(values) == 0:
		return []string{t.of, measure, bound + unit, "–", "not run"}
	case r.summary(t.of)[wrongAnswers] > 0:
		outcome = "**void**: wrong answers"
	case t.metBy(median(values)):
		outcome = "met"
	}
	return []string{t.of, measure, bound + unit, numbers.Sprintf(format, median(values)) + unit + spread(format, values), outcome}
}

// spread gives the least and the greatest of sorted values, if they differ.
func spread(format string, values []float64) string {
	if len(values) == 0 || values[0] == values[len(values)-1] {
		return ""
	}
	return numbers.Sprintf(" ("+format+" to "+format+")", values[0], values[len(values)-1])
}

func writeRow(text *strings.Builder, cells ...string) {
	fmt.Fprintf(text, "| %s |\n", strings.Join(cells, " | "))
}
