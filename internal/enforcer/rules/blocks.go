package rules

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/gaissmai/bart"

	"github.com/headgate-dev/headgate/internal/wire"
)

// blockedMessage tells the client neither who blocked it, nor why or for how long.
const blockedMessage = "the client's address is blocked"

// Blocks is a replica's copy of the networks that get 403. It never changes.
type Blocks struct {
	// All has the newest first.
	All   []wire.Block
	table bart.Table[*wire.Block]
}

// NewBlocks indexes blocks, of which it keeps the slice.
func NewBlocks(all []wire.Block) *Blocks {
	slices.SortFunc(all, func(a, b wire.Block) int { return cmp.Or(b.Since.Compare(a.Since), a.Network.Compare(b.Network)) })
	b := &Blocks{All: all}
	for i := range all {
		b.table.Insert(all[i].Network, &all[i])
	}
	return b
}

// Around returns the blocks in force that hold all of a network, the narrowest first.
func (b *Blocks) Around(network netip.Prefix, now time.Time) (around []wire.Block) {
	for _, block := range b.table.Supernets(network) {
		if now.Before(block.Until) {
			around = append(around, *block)
		}
	}
	return around
}

// Has reports whether exactly this network has a block.
func (b *Blocks) Has(network netip.Prefix) bool {
	_, has := b.table.Get(network)
	return has
}

// holds looks past a block that has ended since the copy was made, as a wider one may not have.
func (b *Blocks) holds(addr netip.Addr, now time.Time) bool {
	block, found := b.table.Lookup(addr)
	return found && (now.Before(block.Until) || len(b.Around(block.Network, now)) > 0)
}

// PlanBlock reports whether a policy on the request finds its client in a block, and then overwrites pl with
// the refusal. It comes before all else, so no pass or exemption counts, and no token or body is read.
func (s *Set) PlanBlock(pl *Plan, door *Door, req *Request, blocks *Blocks, now time.Time) bool {
	if len(blocks.All) == 0 {
		return false
	}
	for b := range s.covering(door, req) {
		p := b.policy
		client, _ := p.clients.Find(req.Peer, req.Header)
		if counted := client.Counted(); p.Mode == wire.ModeDisabled || !blocks.holds(client.Addr, now) && (counted == client.Addr || !blocks.holds(counted, now)) {
			continue
		}
		pl.begin(door, req, nil, now)
		pl.Policies, pl.CORS = append(pl.Policies, Visit{Policy: p}), s.CORS(door, req)
		pl.view.Client, pl.caller = client, caller{}
		pl.refuse(Refusal{Policy: p, Status: http.StatusForbidden, Message: blockedMessage})
		return true
	}
	return false
}

// Blocked reports whether the refusal is that of a block.
func (r *Refusal) Blocked() bool { return r.Message == blockedMessage }

// TrustsProxyIn returns one of the policy's trustedProxies that overlaps a network, or nothing.
func (p *Policy) TrustsProxyIn(network netip.Prefix) string {
	for _, text := range p.ClientIP.TrustedProxies {
		if trusted, err := wire.ParseNetwork(text); err == nil && trusted.Overlaps(network) {
			return text
		}
	}
	return ""
}
