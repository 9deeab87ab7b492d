// Package admin lets an operator or a seller look at a key and its history, and reset it, let it through or grant it more.
// It also says why a client is held back, lists bans, and blocks networks.
package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// What can be wrong with a wire.KeyRequest.
var (
	ErrNotFound = errors.New("not found")
	ErrBadKey   = errors.New("invalid request")
)

// Fault is an error that one field of a request has caused.
type Fault struct {
	Field, Message string
	// Kind is one of the errors above, or store.ErrGrantConflict.
	Kind error
}

func (f *Fault) Error() string { return f.Field + " " + f.Message }
func (f *Fault) Unwrap() error { return f.Kind }

func invalid(field, format string, args ...any) error {
	return &Fault{field, fmt.Sprintf(format, args...), ErrBadKey}
}

// maxPasses bounds the passes of one policy, which every replica holds in memory.
const maxPasses = 100

// Admin acts on the keys of an engine's policies.
type Admin struct {
	Engine *enforcer.Engine
	Logger *slog.Logger
	// ShownOnly has Usage, History and Grant refuse a key that may be a credential.
	ShownOnly bool
}

// Inspect returns a key's state in each limit that the request names.
func (a Admin) Inspect(ctx context.Context, req wire.KeyRequest) (wire.KeyResponse, error) {
	return a.forEach(ctx, req, false, func(*rules.Step) error { return nil })
}

// Reset gives a key its whole allowance back and lifts its bans.
func (a Admin) Reset(ctx context.Context, req wire.KeyRequest) (wire.KeyResponse, error) {
	unused := true
	response, err := a.forEach(ctx, req, false, func(s *rules.Step) error {
		before, err := a.keyState(ctx, s) // a counter that cannot be read is reset all the same
		known := before.Unlimited || before.Granted > 0 || !before.BannedUntil.IsZero() || !before.AllowedUntil.IsZero()
		unused = unused && err == nil && !known && before.Remaining == before.Limit
		a.Logger.Info("reset", "policy", req.Policy, "limit", s.Limit.Name, "key", s.KeyName())
		if err := a.Engine.Store().Reset(ctx, s.Counter(), s.Limit.Rule("")); err != nil {
			return err
		}
		_ = a.Engine.UnindexBan(ctx, s) // an entry that stays is not listed, as its counter has no ban
		return nil
	})
	response.WasUnused = unused
	return response, err
}

// Allow lets a key through uncounted, on every replica, or ends that.
func (a Admin) Allow(ctx context.Context, req wire.KeyRequest) (wire.KeyResponse, error) {
	if req.ForMs < 0 || req.ForMs > wire.MaxPass.Milliseconds() {
		return wire.KeyResponse{}, fmt.Errorf("%w: a key can be let through for at most %s", ErrBadKey, wire.MaxPass)
	}
	if err := checkSignature(req.Signature); err != nil {
		return wire.KeyResponse{}, err
	}
	ttl := time.Duration(req.ForMs) * time.Millisecond
	return a.forEach(ctx, req, ttl > 0, func(s *rules.Step) error {
		passes, now := a.Engine.Passes(), a.Engine.Now()
		if _, has := passes.Until(s.Counter(), now); ttl > 0 && !has && len(passes.Of(s.Limit.Policy, now)) >= maxPasses {
			return fmt.Errorf("%w: the policy has %d passes, which is the most; end some, or add an exemption", ErrBadKey, maxPasses)
		}
		pass := store.Pass{Counter: s.Counter().ID, Policy: req.Policy, Pass: wire.Pass{Limit: s.Limit.Name, Key: s.KeyName(), Since: now.UTC(), Signature: req.Signature}}
		a.Logger.Info("allow", "policy", req.Policy, "limit", pass.Limit, "key", pass.Key, "for", ttl.String(), "by", req.By, "reason", req.Reason)
		return a.Engine.Store().PutPass(ctx, pass, ttl)
	})
}

func (a Admin) forEach(ctx context.Context, req wire.KeyRequest, grants bool, act func(*rules.Step) error) (response wire.KeyResponse, err error) {
	var steps []rules.Step
	if steps, response.NotCovered, err = a.find(ctx, req, grants); err != nil {
		return response, err
	}
	for i := range steps {
		if err := act(&steps[i]); err != nil {
			return response, fmt.Errorf("limit %q: %w", steps[i].Limit.Name, err)
		}
	}
	if err := a.Engine.SyncPasses(ctx); err != nil {
		return response, fmt.Errorf("reading passes: %w", err)
	}
	for i := range steps {
		state, err := a.keyState(ctx, &steps[i])
		if err != nil {
			return response, fmt.Errorf("limit %q: %w", steps[i].Limit.Name, err)
		}
		response.Limits = append(response.Limits, state)
	}
	return response, nil
}

func (a Admin) keyState(ctx context.Context, s *rules.Step) (wire.KeyState, error) {
	rule, now := s.Rule(), a.Engine.Now()
	state := wire.KeyState{Name: s.Limit.Name, Algorithm: s.Limit.Algorithm, Key: s.KeyName(), Tier: s.Tier, Unlimited: rule == nil}
	if until, has := a.Engine.Passes().Until(s.Counter(), now); has {
		state.AllowedUntil = until
	}
	if rule == nil {
		return state, nil
	}
	result, err := a.Engine.Store().Peek(ctx, s.Counter(), rule)
	state.Limit, state.Granted = rule.Capacity()+result.Granted, result.Granted
	state.Remaining, state.Overdraft = result.Remaining, s.Limit.Overdraft(&result)
	state.Balance = s.Limit.Unit.Balance(state.Limit, state.Remaining, state.Overdraft)
	at := a.Engine.TimeOf(s.Counter(), rule, &result)
	if result.Reset > 0 {
		state.ResetAt = at.Add(result.Reset).UTC()
	}
	if result.BannedFor > 0 {
		state.BannedUntil = at.Add(result.BannedFor).UTC()
	}
	return state, err
}
