package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/nearest"
	"github.com/headgate-dev/headgate/internal/wire"
)

// find returns the limits that a request covers, and the others. Its errors never repeat the key.
//
// A consumer that has been removed may have left a counter or a pass, which is still covered unless
// the request grants it something new.
func (a Admin) find(ctx context.Context, req wire.KeyRequest, grants bool) (steps []rules.Step, others []wire.OtherLimit, err error) {
	p, err := a.policy(req)
	if err != nil {
		return nil, nil, err
	}
	lookups := p.LookUp(req)
	var sure, doubted []rules.Lookup
	for _, lookup := range lookups {
		if lookup.Doubt != nil {
			doubted = append(doubted, lookup)
		} else if lookup.Misfit == nil {
			sure = append(sure, lookup)
		}
	}
	if len(sure)+len(doubted) == 0 {
		return nil, nil, fmt.Errorf("%w: %w", ErrBadKey, misfit(lookups))
	}
	var remembered bool
	if !grants {
		if remembered, err = a.anyInUse(ctx, doubted); err != nil {
			return nil, nil, err
		}
	}
	if len(doubted) > 0 && !remembered {
		if err := a.refuseMistake(ctx, doubted, sure); err != nil {
			return nil, nil, err
		}
	}
	for _, lookup := range lookups {
		if lookup.Misfit == nil && (lookup.Doubt == nil || remembered) {
			steps = append(steps, lookup.Step)
		} else if lookup.Limit.Mode != wire.ModeDisabled {
			others = append(others, wire.OtherLimit{Name: lookup.Limit.Name, Key: partsOf(lookup.Limit)})
		}
	}
	return steps, others, nil
}

// policy returns the one that a request names. If that lacks the request's limit or tier, it comes with a *Fault.
// An unknown policy is no Fault: the usage API shows those, and the hint may name another namespace's policy.
func (a Admin) policy(req wire.KeyRequest) (*rules.Policy, error) {
	set := a.Engine.Rules()
	p := set.Policy(req.Policy)
	if p == nil {
		var ids []string
		for _, other := range set.Policies {
			ids = append(ids, other.ID)
		}
		return nil, fmt.Errorf("policy %q: %w; %s", req.Policy, ErrNotFound, nearest.Hint(req.Policy, "this enforcer", ids))
	}
	if limits := p.LimitNames(); req.Limit != "" && !slices.Contains(limits, req.Limit) {
		return p, notInPolicy("limit", req.Limit, limits)
	}
	var tiers []string
	for _, tier := range p.Tiers {
		tiers = append(tiers, tier.Name)
	}
	if req.Tier != "" && !slices.Contains(tiers, req.Tier) {
		return p, notInPolicy("tier", req.Tier, tiers)
	}
	return p, nil
}

func notInPolicy(field, name string, known []string) error {
	return &Fault{field, fmt.Sprintf("%q: %v; %s", name, ErrNotFound, nearest.Hint(name, "the policy", known)), ErrNotFound}
}

func partsOf(l *rules.Limit) (parts []string) {
	for _, part := range l.Key {
		parts = append(parts, match.NewSource(part.Source).String())
	}
	return parts
}

// misfit says what keys the limits take.
func misfit(lookups []rules.Lookup) error {
	reason := rules.ErrKeyShape
	var shapes []string
	for _, lookup := range lookups {
		shapes = append(shapes, fmt.Sprintf("%s takes [%s]", lookup.Limit.Name, strings.Join(partsOf(lookup.Limit), ", ")))
		if !errors.Is(lookup.Misfit, rules.ErrKeyShape) {
			reason = lookup.Misfit
		}
	}
	return fmt.Errorf("%w: %s", reason, strings.Join(shapes, "; "))
}

// refuseMistake turns down a key that is no consumer's. Another limit may take any value, such as
// a user's name, so the key passes if it is in use there, or is nothing like a consumer's.
func (a Admin) refuseMistake(ctx context.Context, doubted, sure []rules.Lookup) error {
	if slices.ContainsFunc(sure, func(lookup rules.Lookup) bool { return lookup.Known }) {
		return nil
	}
	reason, likely := explainDoubt(&doubted[0])
	for i := 1; i < len(doubted) && !likely; i++ {
		if other, found := explainDoubt(&doubted[i]); found {
			reason, likely = other, true
		}
	}
	if len(sure) == 0 {
		return fmt.Errorf("key: %w: %s", ErrNotFound, reason)
	}
	if !likely {
		return nil
	}
	if inUse, err := a.anyInUse(ctx, sure); inUse || err != nil {
		return err
	}
	return fmt.Errorf("key: %w: %s\nIf the key is meant for limit %q, name that limit", ErrNotFound, reason, sure[0].Limit.Name)
}

// maxCompared is the most consumers among which a similar name is looked for.
const maxCompared = 10_000

// explainDoubt also reports whether it found the consumer that was meant.
func explainDoubt(lookup *rules.Lookup) (reason string, found bool) {
	switch doubt, limit := lookup.Doubt, lookup.Limit; {
	case doubt.WantsName && doubt.Consumer != "":
		return fmt.Sprintf("that is an API key of the consumer %q, and limit %q counts by name: give %[1]s", doubt.Consumer, limit.Name), true
	case doubt.Consumer != "":
		return fmt.Sprintf("%q is a consumer's name, and limit %q counts by API key: give the key, or its hash as status shows it", doubt.Consumer, limit.Name), true
	case !doubt.WantsName:
		return "no consumer has that API key", false
	case limit.Policy.Consumers.Len() > maxCompared:
		return "there is no such consumer", false
	default:
		names := limit.Policy.Consumers.Names()
		return "there is no such consumer; " + nearest.Hint(doubt.Value, "the policy", names), nearest.Name(doubt.Value, names) != ""
	}
}

// anyInUse reports whether the key has a pass, a ban or spent allowance in any of some limits.
func (a Admin) anyInUse(ctx context.Context, lookups []rules.Lookup) (bool, error) {
	if len(lookups) == 0 {
		return false, nil
	}
	if err := a.Engine.SyncPasses(ctx); err != nil { // another replica may have made one just now
		return false, fmt.Errorf("reading passes: %w", err)
	}
	for _, lookup := range lookups {
		step := lookup.Step
		// Which tier a removed consumer had is not known, and one of them may have no allowance to spend.
		for _, tier := range append([]wire.TierLimit{{}}, step.Limit.Tiers...) {
			step.Tier = tier.Name
			state, err := a.keyState(ctx, &step)
			if err != nil {
				return false, fmt.Errorf("limit %q: %w", step.Limit.Name, err)
			}
			if !state.ResetAt.IsZero() || !state.BannedUntil.IsZero() || !state.AllowedUntil.IsZero() {
				return true, nil
			}
		}
	}
	return false, nil
}
