package main

import (
	"context"
	"fmt"
	"log"
	"time"
)

// turnTime is far shorter than a machine's drift, and far longer than a request.
const turnTime = 200 * time.Millisecond

// measurement is a trial whose programs are running.
type measurement interface {
	// turn puts load on the contender for so long, while no other has any.
	turn(time.Duration)
	finish() sample
}

// counted is a trial that has its sample at once, and takes no turns.
type counted sample

func (counted) turn(time.Duration) {}
func (c counted) finish() sample   { return sample(c) }

// runWorkload goes on after a failed trial, so that one peer's trouble does not cost the whole run.
func runWorkload(ctx context.Context, o *options, w workload) *result {
	r := &result{workload: w, samples: map[string][]sample{}}
	for round := range o.rounds {
		var trials []*trial
		for i := range w.entries {
			e := w.entries[(i+round)%len(w.entries)] // nobody is always first
			trials = append(trials, &trial{scope: &scope{ctx: ctx}, options: o, workload: w.name, entry: e, round: round})
		}
		if w.alone {
			for _, t := range trials {
				w.takeTurns(1, o.duration, t)
			}
		} else {
			w.takeTurns(max(1, int(o.duration/turnTime)), o.duration, trials...)
		}
		if ctx.Err() != nil {
			return r
		}
		r.add(trials)
		for _, t := range trials {
			log.Printf("%s, round %d of %d: %s: %s %s", w.name, round+1, o.rounds, t.entry.name, w.columns[0].title, t.measured.text(w.columns[0]))
		}
	}
	return r
}

// takeTurns runs trials side by side, until each has had load for the duration.
func (w workload) takeTurns(turns int, duration time.Duration, trials ...*trial) {
	running := make([]measurement, len(trials))
	for i, t := range trials {
		defer t.end()
		t.do(func() { running[i] = w.trial(t) })
	}
	for range turns {
		for i, t := range trials {
			t.do(func() { running[i].turn(duration / time.Duration(turns)) })
		}
	}
	for i, t := range trials {
		t.do(func() { t.measured = running[i].finish() })
	}
}

// add takes in the trials of one round.
func (r *result) add(trials []*trial) {
	var unlimited sample
	for _, t := range trials {
		if t.entry.name == r.unlimited {
			unlimited = t.measured
		}
	}
	for _, t := range trials {
		if unlimited != nil && t.measured != nil && t.entry.name != r.unlimited {
			t.measured[addedP50], t.measured[addedP99] = t.measured[p50]-unlimited[p50], t.measured[p99]-unlimited[p99]
		}
		err := t.err
		if err == nil && t.entry.kind == kindHeadgate && t.measured[wrongAnswers] > 0 {
			err = fmt.Errorf("%.0f wrong answers", t.measured[wrongAnswers])
		}
		if err != nil {
			r.faults = append(r.faults, fmt.Errorf("%s, round %d, %s: %w", r.name, t.round+1, t.entry.name, err))
		}
		r.samples[t.entry.name] = append(r.samples[t.entry.name], t.measured)
	}
}
