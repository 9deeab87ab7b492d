package admin

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/wire"
)

// A block of a wider network has to be forced.
const widestIPv4, widestIPv6 = 8, 16

// Block answers 403 to some networks on every replica, or ends that.
func (a Admin) Block(ctx context.Context, req wire.BlockRequest) (response wire.BlockResponse, err error) {
	networks, err := a.networksOf(req)
	if err != nil {
		return response, err
	}
	if err := a.Engine.SyncBlocks(ctx); err != nil {
		return response, fmt.Errorf("reading blocks: %w", err)
	}
	held, now, ttl := a.Engine.Blocks(), a.Engine.Now().UTC(), time.Duration(req.ForMs)*time.Millisecond
	changes, count := []wire.Block(nil), len(held.All)
	for _, network := range networks {
		switch has := held.Has(network); {
		case ttl == 0 && !has:
			continue
		case ttl == 0:
			response.Revoked = append(response.Revoked, network)
		case !has:
			count++
		}
		changes = append(changes, wire.Block{Network: network, Since: now, Until: now.Add(ttl), Signature: req.Signature})
	}
	if count > wire.MaxBlocks {
		err = enforcer.ErrTooManyBlocks
	} else if !req.DryRun {
		err = a.putBlocks(ctx, changes)
	}
	if errors.Is(err, enforcer.ErrTooManyBlocks) {
		err = fmt.Errorf("%w: %w", ErrBadKey, err)
	}
	response.Blocks = a.blocksAround(networks)
	return response, err
}

func (a Admin) putBlocks(ctx context.Context, blocks []wire.Block) error {
	if err := a.Engine.PutBlocks(ctx, blocks); err != nil {
		return err
	}
	for _, block := range blocks {
		a.Logger.Info("block", "network", block.Network.String(), "for", block.Until.Sub(block.Since).String(), "by", block.By, "reason", block.Reason)
	}
	return a.Engine.SyncBlocks(ctx)
}

func (a Admin) blocksAround(networks []netip.Prefix) []wire.Block {
	all := []wire.Block{}
	for _, network := range networks {
		all = append(all, a.Engine.Blocks().Around(network, a.Engine.Now())...)
	}
	slices.SortFunc(all, func(a, b wire.Block) int { return a.Network.Compare(b.Network) })
	return slices.Compact(all)
}

// networksOf checks a request, and returns each of its networks once.
func (a Admin) networksOf(req wire.BlockRequest) (networks []netip.Prefix, err error) {
	switch {
	case len(req.Networks) == 0 || len(req.Networks) > wire.MaxBlocksAtOnce:
		return nil, invalid("networks", "must have from 1 to %d entries", wire.MaxBlocksAtOnce)
	case req.ForMs < 0 || req.ForMs > wire.MaxBlock.Milliseconds():
		return nil, fmt.Errorf("%w: a network can be blocked for at most %s", ErrBadKey, wire.MaxBlock)
	}
	for _, text := range req.Networks {
		network, err := wire.ParseNetwork(text)
		if err == nil && req.ForMs > 0 && !req.Force {
			err = a.checkRisk(network)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBadKey, err)
		}
		networks = append(networks, network)
	}
	slices.SortFunc(networks, netip.Prefix.Compare)
	return slices.Compact(networks), checkSignature(req.Signature)
}

// checkRisk refuses a network whose block may shut out far more than was meant.
func (a Admin) checkRisk(network netip.Prefix) error {
	widest := widestIPv6
	if network.Addr().Is4() {
		widest = widestIPv4
	}
	if network.Bits() < widest {
		return fmt.Errorf("%s is wider than a /%d; if you mean it, give --force", network, widest)
	}
	for _, p := range a.Engine.Rules().Policies {
		if trusted := p.TrustsProxyIn(network); trusted != "" {
			return fmt.Errorf("%s may hold a proxy that policy %s trusts (%s), and so its own requests and those whose client it does not name; if you mean it, give --force",
				network, p.ID, trusted)
		}
	}
	return nil
}

func checkSignature(signature wire.Signature) error {
	for field, text := range map[string]string{"by": signature.By, "reason": signature.Reason} {
		if len(text) > wire.MaxSignature || strings.ContainsFunc(text, func(char rune) bool { return !unicode.IsGraphic(char) }) {
			return invalid(field, "must be plain text of at most %d bytes on one line", wire.MaxSignature)
		}
	}
	return nil
}
