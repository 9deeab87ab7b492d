package simulate

import "time"

// maxSteps is the width of the chart.
const maxSteps = 60

// steps are in seconds. Each is a multiple of the one before, so that counts merge exactly.
// After the last they double.
var steps = []int64{1, 2, 10, 30, 60, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 24 * 3600}

// timeline keeps counts over a span of unknown length, by widening its steps as it goes.
type timeline struct {
	// start is in Unix seconds, and a multiple of step.
	start, step int64
	length      int
	series      []*series
}

// series has a count for each step so far.
type series struct{ values []int64 }

func (s *series) count() { s.values[len(s.values)-1]++ }

func (t *timeline) newSeries() *series {
	t.series = append(t.series, &series{})
	return t.series[len(t.series)-1]
}

// advance makes the step of a time, which never goes back, the last one.
func (t *timeline) advance(at time.Time) {
	if t.step == 0 {
		t.start, t.step = at.Unix(), steps[0]
	}
	for (at.Unix()-t.start)/t.step >= maxSteps {
		t.widen()
	}
	for ; t.length <= int((at.Unix()-t.start)/t.step); t.length++ {
		for _, s := range t.series {
			s.values = append(s.values, 0)
		}
	}
}

func (t *timeline) widen() {
	step := t.step * 2
	for _, wider := range steps {
		if wider > t.step {
			step = wider
			break
		}
	}
	start := t.start - t.start%step
	place := func(i int) int { return int((t.start + int64(i)*t.step - start) / step) }
	length := place(t.length-1) + 1
	for _, s := range t.series {
		merged := make([]int64, length)
		for i, value := range s.values {
			merged[place(i)] += value
		}
		s.values = merged
	}
	t.start, t.step, t.length = start, step, length
}

func (t *timeline) export(requests *series) Timeline {
	return Timeline{Start: time.Unix(t.start, 0).UTC(), StepSeconds: t.step, Requests: requests.values}
}
