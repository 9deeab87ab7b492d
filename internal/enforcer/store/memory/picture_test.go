package memory

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

var update = flag.Bool("update", false, "redraw docs/algorithms.svg")

const (
	pictureWidth, pictureLeft, pictureTop, rowHeight = 900, 250, 64, 62
	pictureSeconds, pixelsPerSecond                  = 22, 29

	admittedColour, deniedColour, waitColour = "#0969da", "#d1242f", "#8c959f"
)

// arrivals is one request, and then a burst of 30 that spans the end of its window.
func arrivals() []time.Duration {
	times := []time.Duration{0}
	for i := range 30 {
		times = append(times, 7500*time.Millisecond+time.Duration(i)*300*time.Millisecond)
	}
	return times
}

type picture struct{ strings.Builder }

func (p *picture) add(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func xOf(at time.Duration) float64 { return pictureLeft + at.Seconds()*pixelsPerSecond }

func (p *picture) admitted(x float64, y int) {
	p.add(`<circle cx="%.1f" cy="%d" r="4" fill="%s"/>`, x, y, admittedColour)
}

func (p *picture) denied(x float64, y int) {
	p.add(`<path d="M%.1f %dm-3-3l6 6m0-6l-6 6" stroke="%s" stroke-width="1.5"/>`, x, y, deniedColour)
}

func (p *picture) waited(from, to float64, y int) {
	p.add(`<path d="M%.1f %dL%.1f %d" stroke="%s"/>`, from, y+20, to, y, waitColour)
}

func (p *picture) frame(rows int) {
	bottom := pictureTop + rows*rowHeight
	p.add(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#1f2328">`, pictureWidth, bottom+32)
	p.add(`<title>How each algorithm treats the same burst</title>`)
	p.add(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	p.add(`<text x="16" y="28" font-size="15" font-weight="bold">5 requests per 10 s: one request, then a burst of 30</text>`)
	p.admitted(560, 24)
	p.denied(690, 24)
	p.waited(770, 790, 14)
	p.add(`<text x="570" y="28">reaches the app</text><text x="700" y="28">denied</text><text x="796" y="28">waits</text>`)
	for second := 0; second <= pictureSeconds; second += 5 {
		x := xOf(time.Duration(second) * time.Second)
		p.add(`<path d="M%.1f %dV%d" stroke="#d8dee4"/>`, x, pictureTop-12, bottom)
		p.add(`<text x="%.1f" y="%d" text-anchor="middle">%d s</text>`, x, bottom+18, second)
	}
}

// row draws what the store answers to each arrival.
func (p *picture) row(t *testing.T, y int, rule *store.Rule, note string) {
	var at time.Duration
	s, admitted := New(Options{Now: func() time.Time { return time.Unix(1e9, 0).Add(at) }}), 0
	for i, arrival := range arrivals() {
		at = arrival
		charge, results := store.Charge{Rule: rule, Cost: 1, Lease: uint64(i), LeaseTTL: 4 * time.Second}, make([]store.Result, 1)
		if err := s.Take(context.Background(), []store.Charge{charge}, results); err != nil {
			t.Fatal(err)
		}
		if results[0].Code.Denies() {
			p.denied(xOf(at), y+20)
			continue
		}
		if results[0].Delay > 0 {
			p.waited(xOf(at), xOf(at+results[0].Delay), y)
		}
		p.admitted(xOf(at+results[0].Delay), y)
		admitted++
	}
	p.add(`<text x="16" y="%d" font-weight="bold">%s</text>`, y+5, rule.Algorithm)
	p.add(`<text x="16" y="%d" fill="#59636e">%d admitted%s</text>`, y+24, admitted, note)
}

func TestThePictureInTheDocsIsWhatTheAlgorithmsDo(t *testing.T) {
	rows := []struct {
		algorithm wire.Algorithm
		note      string
	}{
		{wire.TokenBucket, ""}, {wire.LeakyBucket, ", waits up to 5 s"}, {wire.FixedWindow, ""},
		{wire.SlidingWindowLog, ""}, {wire.SlidingWindowCounter, ""}, {wire.Concurrency, ", 5 at once, 4 s each"},
	}
	var p picture
	p.frame(len(rows))
	for i, row := range rows {
		rule := &store.Rule{Algorithm: row.algorithm, Limit: 5, Burst: 5, Window: 10 * time.Second, MaxDelay: 5 * time.Second}
		p.row(t, pictureTop+12+i*rowHeight, rule, row.note)
	}
	p.add(`</svg>`)

	path := testenv.Path(t, "docs", "algorithms.svg")
	if *update {
		if err := os.WriteFile(path, []byte(p.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != p.String() {
		t.Errorf("docs/algorithms.svg is out of date (%v): run go test ./internal/enforcer/store/memory -update", err)
	}
}
