package rules

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/headgate-dev/headgate/internal/enforcer/expr"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Limit is one version of a limit, prepared for deciding.
type Limit struct {
	*wire.Limit
	Policy *Policy
	// Index is its place in Policy.Limits.
	Index  int
	Shadow bool
	keyLayout

	// preflights are the entries of match that name OPTIONS, in a policy with cors.
	match, preflights match.List
	costs             []cost
	// ResponseProgram is the expression of its ResponseCost, if that has one.
	ResponseProgram *expr.Program
	figures
}

func prepareLimit(p *Policy, index int) (*Limit, error) {
	spec := &p.Policy.Limits[index]
	if err := checkLimit(spec); err != nil {
		return nil, err
	}
	l := &Limit{Limit: spec, Policy: p, Index: index, Shadow: spec.Mode == wire.ModeShadow, keyLayout: newKeyLayout(p.Policy, spec)}
	for _, part := range spec.Key {
		p.hidesClient = p.hidesClient || part.From == wire.FromClientIP && part.Hashed
	}
	if spec.Unit != wire.Requests && p.LLM == nil {
		return nil, fmt.Errorf("it counts %s, and the policy has no settings for models", spec.Unit)
	}
	if err := errors.Join(l.prepareMatches(), l.prepareCosts(), l.prepareKey()); err != nil {
		return nil, err
	}
	return l, l.prepareFigures()
}

// checkLimit refuses what the compiler never writes, but an edited ConfigMap or a later
// release may hold, and what would fail every other check in the same batch.
func checkLimit(spec *wire.Limit) error {
	windowed := spec.Algorithm != wire.Concurrency && (spec.Calendar == nil || spec.Algorithm != wire.FixedWindow)
	switch {
	case !slices.Contains(algorithms, spec.Algorithm):
		return fmt.Errorf("unknown algorithm %q", spec.Algorithm)
	case !slices.Contains([]wire.Mode{wire.ModeEnforce, wire.ModeShadow, wire.ModeDisabled}, spec.Mode):
		return fmt.Errorf("unknown mode %q", spec.Mode)
	case !slices.Contains(wire.StoreErrorAnswers[:], spec.OnStoreError):
		return fmt.Errorf("unknown onStoreError %q", spec.OnStoreError)
	case !slices.Contains([]wire.Unit{wire.Requests, wire.Tokens, wire.InputTokens, wire.OutputTokens, wire.Money}, spec.Unit):
		return fmt.Errorf("unknown unit %q", spec.Unit)
	case spec.Calendar != nil && !slices.Contains([]wire.Period{wire.Minute, wire.Hour, wire.Day, wire.Week, wire.Month, wire.Year}, spec.Calendar.Period):
		return fmt.Errorf("unknown calendar period %q", spec.Calendar.Period)
	case spec.HistoryDays < 0 || spec.HistoryDays > int(wire.MaxWindow/day) || spec.HistoryDays > 0 && spec.Algorithm == wire.Concurrency:
		return fmt.Errorf("it cannot keep %d days of history", spec.HistoryDays)
	case len(spec.NotifyAtPercent) > 0 && (spec.Algorithm != wire.FixedWindow || !slices.IsSorted(spec.NotifyAtPercent) ||
		spec.NotifyAtPercent[0] < 1 || slices.Max(spec.NotifyAtPercent) > 100):
		return fmt.Errorf("it cannot notify at %v percent", spec.NotifyAtPercent)
	case spec.Prefetch && (spec.NeedsEachCharge() || !spec.Algorithm.CanPrefetch()):
		return errors.New("it cannot prefetch")
	case windowed && (spec.WindowMs < 1 || spec.WindowMs > wire.MaxWindow.Milliseconds()):
		return fmt.Errorf("a window of %d ms is out of range", spec.WindowMs)
	}
	numbers := []int64{spec.Limit, spec.Burst, spec.MaxDelayMs, spec.QueueSize}
	for _, tier := range spec.Tiers {
		numbers = append(numbers, tier.Limit, tier.Burst)
	}
	for _, cost := range spec.Costs {
		numbers = append(numbers, cost.Value)
	}
	if slices.Min(numbers) < 0 || slices.Max(numbers) > wire.MaxAmount {
		return fmt.Errorf("figures must lie between 0 and %d", wire.MaxAmount)
	}
	return nil
}

var algorithms = []wire.Algorithm{
	wire.TokenBucket, wire.LeakyBucket, wire.FixedWindow, wire.SlidingWindowLog, wire.SlidingWindowCounter, wire.Concurrency,
}

func (l *Limit) prepareMatches() (err error) {
	if l.match, err = match.NewList(l.Match, match.Restricts); err != nil {
		return err
	}
	for i := range l.Match {
		if l.Policy.CORS != nil && match.NamesMethod(&l.Match[i], http.MethodOptions) {
			l.preflights = append(l.preflights, l.match[i])
		}
	}
	return nil
}

// Overdraft is how far responses' costs have taken a counter beyond its allowance. A full queue is none.
func (l *Limit) Overdraft(result *store.Result) int64 {
	if !l.Metered() || l.Algorithm == wire.LeakyBucket {
		return 0
	}
	return result.Overdraft
}
