package report

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

const (
	// maxDenied bounds the keys in the record of one limit, of about 350 bytes each.
	maxDenied = 512
	// A run of denials is over once its key has had no denial for runGap after its wait ended. It is told of for runMemory.
	runGap, runMemory = 5 * time.Minute, time.Hour
	// repeatAfter is the least time between two lines of the log for one key.
	repeatAfter = 10 * time.Second
)

// Denial is a run of one key's denials on this replica. It has no hashed value in clear.
type Denial struct {
	// Limit is empty if the policy as a whole refuses. Key is as status shows it, and for a refusal the client's address.
	Limit, Key, Tier, Consumer string
	// Counter names the key's counter, or for a refusal the client and the message.
	Counter [16]byte
	// Refusal has its Status and Message, if no counter was asked.
	Refusal rules.Refusal
	// Cost is that of the last request, and Until when that would have fitted.
	Cost               int64
	First, Last, Until time.Time
	Count              int64

	loggedAt time.Time
}

// denials is a policy's recent denials. Each limit has a record of its own, and so have the refusals and
// the blocks, so that a flood in one hides nothing in another.
type denials struct {
	records sync.Map
	// skipped counts those that were not logged since the policy's last line.
	skipped atomic.Int64
}

// The names of the records that are no limit's.
const refusalsRecord, blocksRecord = " refusals", " blocks"

// record keeps a key that is denied again and again, however many others are denied once.
type record struct {
	mu    sync.Mutex
	runs  *lru.TwoQueueCache[runID, *Denial]
	lines lineBudget
}

type runID struct {
	counter  [16]byte
	consumer string
}

// lineBudget bounds a log. A key's first line has a budget of its own, which loud keys cannot spend.
type lineBudget struct{ first, repeated *rate.Limiter }

func newLineBudget(first, repeated int) lineBudget {
	return lineBudget{rate.NewLimiter(rate.Limit(first), first), rate.NewLimiter(rate.Limit(repeated), repeated)}
}

func (b lineBudget) allows(run *Denial, now time.Time) bool {
	if run.loggedAt.IsZero() {
		return b.first.AllowN(now, 1)
	}
	return now.Sub(run.loggedAt) >= repeatAfter && b.repeated.AllowN(now, 1)
}

func (d *denials) record(name string) *record {
	found, ok := d.records.Load(name)
	if !ok {
		runs, _ := lru.New2Q[runID, *Denial](maxDenied) // fails only for a size below one
		found, _ = d.records.LoadOrStore(name, &record{runs: runs, lines: newLineBudget(5, 1)})
	}
	return found.(*record)
}

// keepOnly drops the records of limits that a policy no longer has.
func (d *denials) keepOnly(p *rules.Policy) {
	for name := range d.records.Range {
		if name != refusalsRecord && name != blocksRecord && p.LimitNamed(name.(string)) == nil {
			d.records.Delete(name)
		}
	}
}

// noteDenial enters the denial of the i-th step.
func (r *Recorder) noteDenial(d *Decided, i int) {
	step, charge, result := &d.Steps[i], &d.Charges[i], &d.Results[i]
	denial := Denial{Limit: step.Limit.Name, Tier: step.Tier, Counter: charge.Counter.ID, Cost: charge.Cost}
	if step.Consumer != nil {
		denial.Consumer = step.Consumer.Name
	}
	if result.Code != store.Impossible {
		denial.Until = d.Now.Add(result.RetryAfter)
	}
	if run, due := r.enter(step.Limit.Policy, step.Limit.Name, &denial, step, d.Now); due {
		r.logDenial(d, step.Limit.Policy, &run, slog.String("key", step.KeyName()), slog.String("tier", step.Tier), slog.Bool("shadow", step.Limit.Shadow))
	}
}

func (r *Recorder) noteRefusal(d *Decided) {
	denial, name := Denial{Limit: d.Refusal.LimitName, Refusal: rules.Refusal{Status: d.Refusal.Status, Message: d.Refusal.Message}}, refusalsRecord
	if denial.Key, denial.Consumer = d.RefusedClient(); d.Refusal.Blocked() {
		name = blocksRecord
	}
	sum := sha256.Sum256([]byte(denial.Key + " " + denial.Limit + " " + d.Refusal.Message))
	denial.Counter = [16]byte(sum[:16])
	if run, due := r.enter(d.Refusal.Policy, name, &denial, nil, d.Now); due {
		r.logDenial(d, d.Refusal.Policy, &run, slog.String("reason", d.Refusal.Message))
	}
}

// enter adds a denial to its key's run, and returns that if a line of the log is due. step names the key, unless the denial does.
func (r *Recorder) enter(p *rules.Policy, name string, denial *Denial, step *rules.Step, now time.Time) (_ Denial, due bool) {
	all := &r.policies[p].denials
	rec, id := all.record(name), runID{denial.Counter, denial.Consumer}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	run, _ := rec.runs.Get(id)
	if run == nil || run.endedBefore(now.Add(-runGap)) {
		run = new(*denial)
		if run.First = now; step != nil {
			run.Key = strings.Clone(step.KeyName()) // or it keeps the request that it is cut from
		}
		rec.runs.Add(id, run)
	}
	run.Tier, run.Cost, run.Until, run.Last = denial.Tier, denial.Cost, denial.Until, now
	if run.Count++; !rec.lines.allows(run, now) || !r.denialLines.allows(run, now) {
		all.skipped.Add(1)
		return Denial{}, false
	}
	run.loggedAt = now
	return *run, true
}

func (d *Denial) endedBefore(instant time.Time) bool {
	return d.Last.Before(instant) && d.Until.Before(instant)
}

// logDenial leaves out the path and the address, since either may hold a Hashed key part.
func (r *Recorder) logDenial(d *Decided, p *rules.Policy, run *Denial, own ...slog.Attr) {
	attrs := []slog.Attr{slog.String("policy", p.ID), slog.String("target", d.Request.Target), slog.String("door", d.Door.Name), slog.String("limit", run.Limit)}
	attrs = append(append(attrs, own...), slog.Int("status", d.Status), slog.Int64("notLogged", r.policies[p].denials.skipped.Swap(0)),
		slog.Int64("denials", run.Count), slog.Time("since", run.First))
	r.options.Logger.LogAttrs(context.Background(), slog.LevelInfo, "denied", attrs...)
}

// Denials returns a policy's recent runs of denials, in no order.
func (r *Recorder) Denials(p *rules.Policy) (runs []Denial) {
	all := &r.policies[p].denials
	all.forget(r.options.Now())
	for _, found := range all.records.Range {
		rec := found.(*record)
		rec.mu.Lock()
		for _, run := range rec.runs.Values() {
			runs = append(runs, *run)
		}
		rec.mu.Unlock()
	}
	return runs
}

// ForgetDenials frees the runs that are no longer told of, so that only limits which deny now take memory.
func (r *Reporter) ForgetDenials(context.Context) {
	for _, state := range r.Recorder().policies {
		state.denials.forget(r.options.Now())
	}
}

func (d *denials) forget(now time.Time) {
	for name, found := range d.records.Range {
		rec := found.(*record)
		rec.mu.Lock()
		for _, id := range rec.runs.Keys() {
			if run, _ := rec.runs.Peek(id); run.endedBefore(now.Add(-runMemory)) {
				rec.runs.Remove(id)
			}
		}
		if rec.runs.Len() == 0 {
			d.records.CompareAndDelete(name, rec)
		}
		rec.mu.Unlock()
	}
}
