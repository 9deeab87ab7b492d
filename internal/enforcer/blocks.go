package enforcer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// ErrTooManyBlocks means that an enforcer has no room for another block.
var ErrTooManyBlocks = fmt.Errorf("an enforcer holds at most %d blocks; end some, or block wider networks", wire.MaxBlocks)

// blockList is a replica's copy of the store's list of blocks.
type blockList struct {
	current atomic.Pointer[rules.Blocks]

	mu sync.Mutex
	// epoch and version are those of the list that current was made from.
	epoch, version int64
}

// storedBlock is the document of a block, whose name in the list is its network.
type storedBlock struct {
	Since time.Time `json:"since"`
	wire.Signature
}

func (e *Engine) blocksName() string { return "blocks:" + e.options.Enforcer }

// cutName is the list of the networks whose block was revoked or shortened, each until that block would have ended.
func (e *Engine) cutName() string { return "cut:" + e.options.Enforcer }

// Blocks returns the blocks as they were last read. They outlast an outage of the store.
func (e *Engine) Blocks() *rules.Blocks { return e.blocks.current.Load() }

// PutBlocks stores blocks in place of those of their networks. One whose Until has passed is removed.
func (e *Engine) PutBlocks(ctx context.Context, blocks []wire.Block) error {
	for some := range slices.Chunk(blocks, store.MaxListed) {
		if err := e.noteCuts(ctx, some); err != nil {
			return err
		}
		entries, now := make([]store.Listed, len(some)), e.Now()
		for i, block := range some {
			document, _ := json.Marshal(storedBlock{block.Since, block.Signature}) // it holds only strings and a time of this age
			entries[i] = store.Listed{Name: block.Network.String(), Document: string(document), TTL: max(block.Until.Sub(now), 0)}
		}
		if refused, err := e.Store().PutListed(ctx, e.blocksName(), wire.MaxBlocks, entries); err != nil {
			return err
		} else if refused > 0 {
			return ErrTooManyBlocks
		}
	}
	return nil
}

// noteCuts keeps a replica that has yet to notice a loss of the store from putting back what blocks will cut short.
func (e *Engine) noteCuts(ctx context.Context, blocks []wire.Block) (err error) {
	var cuts []store.Listed
	held, now := e.Blocks(), e.Now()
	for _, block := range blocks {
		if old := held.Around(block.Network, now); len(old) > 0 && old[0].Network == block.Network && old[0].Until.After(block.Until) {
			cuts = append(cuts, store.Listed{Name: block.Network.String(), Document: "{}", TTL: old[0].Until.Sub(now)})
		}
	}
	if len(cuts) > 0 { // a list that is full must not keep a block from ending
		_, err = e.Store().PutListed(ctx, e.cutName(), wire.MaxBlocks, cuts)
	}
	return err
}

// SyncBlocks reads the blocks if they have changed, and drops those that have ended.
func (e *Engine) SyncBlocks(ctx context.Context) error {
	e.blocks.mu.Lock()
	defer e.blocks.mu.Unlock()
	list, err := e.Store().ReadList(ctx, e.blocksName(), e.blocks.version)
	now, held := e.Now(), e.Blocks().All
	ended := func(block wire.Block) bool { return !now.Before(block.Until) }
	if slices.ContainsFunc(held, ended) {
		held = slices.DeleteFunc(slices.Clone(held), ended)
		e.blocks.current.Store(rules.NewBlocks(held))
	}
	if err != nil || list.Version == e.blocks.version {
		return err
	}
	if list.Epoch != e.blocks.epoch && len(held) > 0 {
		if list, err = e.restoreBlocks(ctx, held, list); err != nil {
			return err
		}
	}
	e.blocks.current.Store(rules.NewBlocks(e.blocksIn(list)))
	e.blocks.epoch, e.blocks.version = list.Epoch, list.Version
	return nil
}

// restoreBlocks gives a store that has lost its list the blocks that it lacks and that nobody has ended since, and reads it again.
func (e *Engine) restoreBlocks(ctx context.Context, held []wire.Block, list store.List) (store.List, error) {
	cuts, err := e.Store().ReadList(ctx, e.cutName(), 0)
	if err != nil {
		return list, err
	}
	known := map[string]bool{}
	for _, entry := range slices.Concat(list.Entries, cuts.Entries) {
		known[entry.Name] = true
	}
	lost := slices.DeleteFunc(slices.Clone(held), func(block wire.Block) bool { return known[block.Network.String()] })
	if len(lost) == 0 {
		return list, nil
	}
	if err := e.PutBlocks(ctx, lost); err != nil && !errors.Is(err, ErrTooManyBlocks) {
		return list, err
	}
	e.options.Logger.Warn("Redis had lost blocks, which this replica has put back", "blocks", len(lost))
	return e.Store().ReadList(ctx, e.blocksName(), 0)
}

// blocksIn passes over an entry that it cannot read, which must not keep the others from taking effect.
func (e *Engine) blocksIn(list store.List) (blocks []wire.Block) {
	for _, entry := range list.Entries {
		var stored storedBlock
		network, err := wire.ParseNetwork(entry.Name)
		if err = errors.Join(err, json.Unmarshal([]byte(entry.Document), &stored)); err != nil {
			e.options.Logger.Error("cannot read a block", "error", err)
			continue
		}
		blocks = append(blocks, wire.Block{Network: network, Since: stored.Since, Until: e.endOf(entry.Until), Signature: stored.Signature})
	}
	return blocks
}

// endOf puts the end of a pass, or of an entry of a list, on this process's clock.
func (e *Engine) endOf(until time.Time) time.Time {
	if e.fallback == nil {
		return until
	}
	return onOwnClock(until, e.fallback.Skew(store.PassShard))
}

// blockSummary returns nil without blocks.
func (e *Engine) blockSummary() *wire.BlockSummary {
	all := e.Blocks().All
	if len(all) == 0 {
		return nil
	}
	return &wire.BlockSummary{Count: len(all), Newest: all[:min(len(all), wire.MaxShownBlocks)]}
}
