// Package load sends a bounded load to servers on loopback, and counts their answers.
// It shares its cores with what it measures, so it does as little as a correct client can.
package load

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// grace is how long after a plan's Duration the last answers may take.
const grace = 30 * time.Second

// Plan is a load. It ends after Requests or Duration, whichever comes first.
type Plan struct {
	// Addrs are loopback addresses, over which the connections are spread.
	Addrs       []string
	Connections int
	// Streams is the number of requests in flight on each connection. HTTP/1.1 has one.
	Streams  int
	Requests int
	Duration time.Duration
	// Rate is how many HTTP requests fall due each second, whatever has become of the earlier ones.
	// Without it, each request follows an answer.
	Rate int
	// Pool, if set, keeps HTTP connections from one load for the next.
	Pool *Pool
	// First is the number of the first request. Each connection takes its own share of the numbers.
	First int
	// Request appends the encoded request of a number. It is called concurrently.
	Request func(buffer []byte, n int) []byte
}

// Result counts a load's answers.
type Result struct {
	Allowed, Denied int
	// Failed counts the answers that were no verdict, and Failure describes one of them.
	Failed  int
	Failure string
	Elapsed time.Duration
	// Next is above the number of every request that was sent.
	Next int
	// latencies is sorted once the load has ended.
	latencies []time.Duration
}

// Answers is the number of requests that were answered.
func (r *Result) Answers() int { return r.Allowed + r.Denied + r.Failed }

// Latency returns a quantile of the time from writing a request to reading all of its answer. Under a
// Rate the time runs from when the request was due, so a stall counts for every request that it holds up.
func (r *Result) Latency(quantile float64) time.Duration {
	if len(r.latencies) == 0 {
		return 0
	}
	return r.latencies[min(int(quantile*float64(len(r.latencies))), len(r.latencies)-1)]
}

// Sum returns the result of several loads that followed one another.
func Sum(results ...*Result) *Result {
	total := &Result{}
	for _, r := range results {
		total.Allowed += r.Allowed
		total.Denied += r.Denied
		total.Failed += r.Failed
		total.Failure = max(total.Failure, r.Failure)
		total.Elapsed += r.Elapsed
		total.Next = max(total.Next, r.Next)
		total.latencies = append(total.latencies, r.latencies...)
	}
	slices.Sort(total.latencies)
	return total
}

// worker is one connection's share of a plan.
type worker struct {
	*Plan
	Result
	addr     string
	next     int
	deadline time.Time
}

func (w *worker) hasMore(now time.Time) bool { return w.next < w.Requests && now.Before(w.deadline) }

func (w *worker) appendNext(buffer []byte) []byte {
	n := w.next
	w.next += w.Connections
	return w.appendRequest(buffer, n)
}

func (w *worker) appendRequest(buffer []byte, n int) []byte {
	w.Next = w.First + n + 1
	return w.Request(buffer, w.First+n)
}

// record counts an answer, which is a verdict unless there is a failure.
func (w *worker) record(began time.Time, allowed bool, failure string) {
	w.latencies = append(w.latencies, time.Since(began))
	switch {
	case failure != "":
		w.Failed++
		w.Failure = failure
	case allowed:
		w.Allowed++
	default:
		w.Denied++
	}
}

// run calls work once for each connection, all at the same time.
func run(ctx context.Context, plan Plan, work func(context.Context, *worker) error) (*Result, error) {
	for _, addr := range plan.Addrs {
		if parsed, err := netip.ParseAddrPort(addr); err != nil || !parsed.Addr().IsLoopback() {
			return nil, fmt.Errorf("%q is not a loopback address", addr)
		}
	}
	began := time.Now()
	results := make([]*Result, plan.Connections)
	group, ctx := errgroup.WithContext(ctx)
	for i := range results {
		w := &worker{Plan: &plan, addr: plan.Addrs[i%len(plan.Addrs)], next: i, deadline: began.Add(plan.Duration)}
		results[i] = &w.Result
		group.Go(func() error { return work(ctx, w) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	elapsed := time.Since(began)
	total := Sum(results...)
	total.Elapsed = elapsed
	return total, nil
}
