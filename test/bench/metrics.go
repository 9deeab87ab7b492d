package main

import (
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// numbers groups thousands.
var numbers = message.NewPrinter(language.English)

// metric is a column of a table. CPU is per decision.
type metric struct {
	title, format string
}

var (
	throughput      = &metric{"Decisions/s", "%.0f"}
	p50             = &metric{"p50 ms", "%.3f"}
	p99             = &metric{"p99 ms", "%.3f"}
	addedP50        = &metric{"Added at p50 ms", "%.3f"}
	addedP99        = &metric{"Added at p99 ms", "%.3f"}
	frontCPU        = &metric{"Envoy or sidecar CPU µs", "%.1f"}
	serverCPU       = &metric{"Server CPU µs", "%.1f"}
	redisCPU        = &metric{"Redis CPU µs", "%.2f"}
	totalCPU        = &metric{"Server and Redis CPU µs", "%.1f"}
	ownCPU          = &metric{"Generator CPU µs", "%.1f"}
	shardCPU        = [...]*metric{{"Shard 1 µs", "%.2f"}, {"Shard 2 µs", "%.2f"}, {"Shard 3 µs", "%.2f"}}
	busiestShardCPU = &metric{"Busiest shard µs", "%.2f"}
	idle            = &metric{"Idle %", "%.0f"}
	stolen          = &metric{"Stolen %", "%.0f"}
	peakRSS         = &metric{"Peak RSS MiB", "%.0f"}
	redisCalls      = &metric{"Redis calls/s", "%.0f"}
	redisBytes      = &metric{"Redis bytes a counter", "%.0f"}
	wrongAnswers    = &metric{"Wrong answers", "%.0f"}

	admitted       = &metric{"Admitted", "%.0f"}
	overAdmitted   = &metric{"Error", "%+.1f%%"}
	abuserAdmitted = &metric{"Abuser admitted", "%.0f"}
	abuserOver     = &metric{"Error", "%+.1f%%"}
	othersAdmitted = &metric{"Others admitted", "%.0f"}
	othersOver     = &metric{"Error", "%+.1f%%"}
)

// sample is what one trial measured. It is nil for one that failed.
type sample map[*metric]float64

func (s sample) text(m *metric) string {
	if value, ok := s[m]; ok {
		return numbers.Sprintf(m.format, value)
	}
	return "–"
}

// result is a workload's samples, by contender and round.
type result struct {
	workload
	samples map[string][]sample
	faults  []error
}

// values returns a contender's figures, in ascending order.
func (r *result) values(name string, m *metric) (values []float64) {
	for _, s := range r.samples[name] {
		if value, ok := s[m]; ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// summary has the median of each metric, but the worst count of wrong answers: a median would
// hide a bad round.
func (r *result) summary(name string) sample {
	summary := sample{}
	for _, m := range r.columns {
		switch values := r.values(name, m); {
		case len(values) == 0:
		case m == wrongAnswers:
			summary[m] = slices.Max(values)
		default:
			summary[m] = median(values)
		}
	}
	return summary
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// target bounds a contender's metric, or its ratio over another's. One bound is set.
type target struct {
	metric          *metric
	of, over        string
	atLeast, atMost float64
}

// measure returns the figure of each round, in ascending order. A ratio is taken within a round, as the
// machine drifts between them.
func (r *result) measure(t target) (values []float64) {
	for round, s := range r.samples[t.of] {
		value, ok := s[t.metric]
		if t.over != "" {
			others := r.samples[t.over]
			if ok = ok && round < len(others) && others[round][t.metric] > 0; ok {
				value /= others[round][t.metric]
			}
		}
		if ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

func (t target) metBy(value float64) bool {
	return value >= t.atLeast && (t.atMost == 0 || value <= t.atMost)
}
