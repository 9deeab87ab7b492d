package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	// maxListedBans bounds one answer, over all policies.
	maxListedBans = 20_000
	// peeksAtOnce lets the readings of counters share batches.
	peeksAtOnce = 32
)

// Bans lists the bans, blocks and passes that are in force. It fails unless it has read them all.
func (a Admin) Bans(ctx context.Context, req wire.BansRequest) (wire.BansResponse, error) {
	policies := a.Engine.Rules().Policies
	if req.Policy != "" {
		p, err := a.policy(wire.KeyRequest{Policy: req.Policy})
		if err != nil {
			return wire.BansResponse{}, err
		}
		policies = []*rules.Policy{p}
	}
	if err := a.sync(ctx); err != nil {
		return wire.BansResponse{}, err
	}
	response := wire.BansResponse{Bans: []wire.BannedKey{}, Blocks: append([]wire.Block{}, a.Engine.Blocks().All...), Passes: []wire.PolicyPass{}}
	for _, p := range policies {
		indexed, overflowed, err := a.Engine.IndexedBans(ctx, p)
		room := maxListedBans - len(response.Bans)
		if overflowed || len(indexed) > room {
			response.Overflowed = append(response.Overflowed, p.ID)
		}
		if err == nil {
			response.Bans, err = a.appendInForce(ctx, response.Bans, indexed[:min(len(indexed), room)])
		}
		if err != nil {
			return wire.BansResponse{}, fmt.Errorf("reading the bans of policy %s: %w", p.ID, err)
		}
		for _, pass := range a.Engine.Passes().Of(p, a.Engine.Now()) {
			response.Passes = append(response.Passes, wire.PolicyPass{Policy: p.ID, Pass: pass})
		}
	}
	slices.SortStableFunc(response.Bans, func(a, b wire.BannedKey) int { return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(a.Key, b.Key)) })
	slices.SortStableFunc(response.Passes, func(a, b wire.PolicyPass) int { return b.Since.Compare(a.Since) })
	return response, nil
}

// sync brings the store and this replica up to date with each other.
func (a Admin) sync(ctx context.Context) error {
	for _, step := range []func(context.Context) error{a.Engine.SyncBlocks, a.Engine.SyncPasses, a.Engine.WriteBans} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// appendInForce asks each ban's counter, which an older replica may have reset without a word to the index.
func (a Admin) appendInForce(ctx context.Context, bans []wire.BannedKey, indexed []enforcer.IndexedBan) ([]wire.BannedKey, error) {
	found := make([]wire.BannedKey, len(indexed))
	peeks, ctx := errgroup.WithContext(ctx)
	peeks.SetLimit(peeksAtOnce)
	for i := range indexed {
		peeks.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			step := &indexed[i].Step
			state, err := a.keyState(ctx, step)
			ban := wire.BannedKey{Policy: step.Limit.Policy.ID, Limit: state.Name, Key: state.Key, Since: indexed[i].Since, Until: state.BannedUntil}
			if ban.Network, ban.NoNetwork = step.Network(); !state.AllowedUntil.IsZero() {
				ban.Network, ban.NoNetwork = netip.Prefix{}, "the key has a pass"
			}
			found[i] = ban
			return err
		})
	}
	err := peeks.Wait()
	return append(bans, slices.DeleteFunc(found, func(ban wire.BannedKey) bool { return ban.Until.IsZero() })...), err
}
