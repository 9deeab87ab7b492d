package enforcer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// What can be wrong with a wire.KeyRequest.
var (
	ErrNotFound = errors.New("not found")
	ErrBadKey   = errors.New("invalid request")
)

// maxPasses bounds the passes of one policy, which every replica holds in memory.
const maxPasses = 100

// Inspect returns a key's state in each limit that the request names.
func (e *Engine) Inspect(ctx context.Context, req wire.KeyRequest) (wire.KeyResponse, error) {
	return e.administer(ctx, req, func(*step, store.Counter) error { return nil })
}

// Reset gives a key its whole allowance back and lifts its bans.
func (e *Engine) Reset(ctx context.Context, req wire.KeyRequest) (wire.KeyResponse, error) {
	return e.administer(ctx, req, func(s *step, counter store.Counter) error {
		e.options.Logger.Info("reset", "policy", req.Policy, "limit", s.limit.Name, "key", s.KeyName())
		return e.store.Reset(ctx, counter, &s.limit.standard.rule)
	})
}

// Allow lets a key through uncounted, on every replica, or ends that.
func (e *Engine) Allow(ctx context.Context, req wire.KeyRequest) (wire.KeyResponse, error) {
	if req.ForMs < 0 || req.ForMs > wire.MaxPass.Milliseconds() {
		return wire.KeyResponse{}, fmt.Errorf("%w: a key can be let through for at most %s", ErrBadKey, wire.MaxPass)
	}
	return e.administer(ctx, req, func(s *step, counter store.Counter) error {
		passes, now := e.passes.Load(), e.options.Now()
		if req.ForMs > 0 && !passes.cover(counter, now) && len(passes.of(s.limit.policy, now)) >= maxPasses {
			return fmt.Errorf("%w: the policy has %d passes, which is the most; end some, or add an exemption", ErrBadKey, maxPasses)
		}
		pass := store.Pass{Counter: counter.ID, Policy: req.Policy, Pass: wire.Pass{Limit: s.limit.Name, Key: s.KeyName()}}
		e.options.Logger.Info("allow", "policy", req.Policy, "limit", pass.Limit, "key", pass.Key, "for", milliseconds(req.ForMs).String())
		return e.store.PutPass(ctx, pass, milliseconds(req.ForMs))
	})
}

func (e *Engine) administer(ctx context.Context, req wire.KeyRequest, act func(*step, store.Counter) error) (wire.KeyResponse, error) {
	var response wire.KeyResponse
	steps, err := e.findKey(req)
	if err != nil {
		return response, err
	}
	for i := range steps {
		if err := act(&steps[i], steps[i].limit.counter(steps[i].key)); err != nil {
			return response, fmt.Errorf("limit %q: %w", steps[i].limit.Name, err)
		}
	}
	if err := e.syncPasses(ctx); err != nil {
		return response, fmt.Errorf("reading passes: %w", err)
	}
	for i := range steps {
		state, err := e.keyState(ctx, &steps[i])
		if err != nil {
			return response, fmt.Errorf("limit %q: %w", steps[i].limit.Name, err)
		}
		response.Limits = append(response.Limits, state)
	}
	return response, nil
}

func (e *Engine) findKey(req wire.KeyRequest) ([]step, error) {
	p := e.config.Load().byID[req.Policy]
	switch {
	case p == nil:
		return nil, fmt.Errorf("policy %q: %w in this enforcer", req.Policy, ErrNotFound)
	case req.Limit != "" && !slices.Contains(p.limitNames(), req.Limit):
		return nil, fmt.Errorf("limit %q: %w; the policy has %s", req.Limit, ErrNotFound, strings.Join(p.limitNames(), ", "))
	case req.Tier != "" && !slices.ContainsFunc(p.Tiers, func(tier wire.Tier) bool { return tier.Name == req.Tier }):
		return nil, fmt.Errorf("tier %q: %w in the policy", req.Tier, ErrNotFound)
	}
	var steps []step
	var shapes []string
	for _, l := range p.limits {
		if req.Limit != "" && l.Name != req.Limit {
			continue
		}
		shapes = append(shapes, fmt.Sprintf("%s takes %v", l.Name, l.sources))
		if key, fits := l.parseKey(req.Key); fits {
			steps = append(steps, step{limit: l, key: key})
		}
	}
	if len(steps) == 0 {
		return nil, fmt.Errorf("%w: give one value for each part of the key: %s", ErrBadKey, strings.Join(shapes, "; "))
	}
	shareHiding(steps)
	for i := range steps {
		s := &steps[i]
		if s.tier = req.Tier; s.tier == "" {
			s.tier = consumerTier(s)
		}
		s.figures = s.limit.figuresFor(s.tier)
	}
	return steps, nil
}

// shareHiding hashes a value in every limit if one hashes it. It may be a credential meant for
// that limit alone, and what is shown for the others goes into logs and status. An address
// shows as its own limit shows it.
func shareHiding(steps []step) {
	hidden := map[digest]bool{}
	for _, s := range steps {
		for _, part := range s.key {
			hidden[part.digest] = hidden[part.digest] || part.hashed
		}
	}
	for _, s := range steps {
		for i, part := range s.key {
			if !s.limit.wantsAddress(i, part) {
				s.key[i].hashed = hidden[part.digest]
			}
		}
	}
}

func consumerTier(s *step) string {
	i := slices.IndexFunc(s.limit.Key, func(part wire.KeyPart) bool { return part.From == wire.FromConsumer })
	if i < 0 || s.limit.policy.Consumers == nil {
		return ""
	}
	for _, consumer := range s.limit.policy.Consumers.Entries {
		if digestOf([]byte(consumer.Name)) == s.key[i].digest {
			return consumer.Tier
		}
	}
	return ""
}

func (e *Engine) keyState(ctx context.Context, s *step) (wire.KeyState, error) {
	counter, now := s.limit.counter(s.key), e.options.Now()
	state := wire.KeyState{Name: s.limit.Name, Algorithm: s.limit.Algorithm, Key: s.KeyName(), Tier: s.tier, Unlimited: s.figures.unlimited}
	if passes := e.passes.Load(); passes.cover(counter, now) {
		state.AllowedUntil = passes.until[counter.ID]
	}
	if s.figures.unlimited {
		return state, nil
	}
	result, err := e.store.Peek(ctx, counter, &s.figures.rule)
	if err != nil {
		return state, err
	}
	state.Limit, state.Remaining = s.figures.rule.Capacity(), result.Remaining
	if result.Reset > 0 {
		state.ResetAt = now.Add(result.Reset).UTC()
	}
	if result.BannedFor > 0 {
		state.BannedUntil = now.Add(result.BannedFor).UTC()
	}
	return state, nil
}
