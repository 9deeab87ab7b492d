package cli

import (
	"context"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate-dev/headgate/internal/cli/admin"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/wire"
)

// blockResult is the state after the command.
type blockResult struct {
	// Enforcers are those that took the change.
	Enforcers []string `json:"enforcers"`
	// Blocks hold all of one of the command's networks.
	Blocks  []enforcerBlock `json:"blocks"`
	Revoked []netip.Prefix  `json:"revoked,omitempty"`
	Missed  []admin.Miss    `json:"missed,omitempty"`
}

type enforcerBlock struct {
	Enforcer string `json:"enforcer"`
	wire.Block
}

func (a *app) blockCommand() *cobra.Command {
	var span string
	var revoke bool
	var request wire.BlockRequest
	command := &cobra.Command{
		Use: "block CIDR... (--for DURATION | --revoke)", Short: "Answer 403 to a network for a while, on every replica",
		Long: `Answer 403 to a network for a while, on every replica. A block overrides passes and exemptions, and expires by itself.

Without -A, it goes to the enforcers of the namespace. If one cannot be reached, the command names it and fails.` + fleetHelp,
		Example: "  kubectl headgate block 203.0.113.0/24 -A --for 1h --reason 'credential stuffing'\n  kubectl headgate block 203.0.113.0/24 -A --revoke",
		Args:    cobra.RangeArgs(1, wire.MaxBlocksAtOnce), ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := a.newFleet(command)
	f.ownOnly = true
	command.RunE = action(func(ctx context.Context, args []string) (err error) {
		if request.Networks = args; !revoke {
			if request.ForMs, err = readSpan(span, wire.MaxBlock); err != nil {
				return err
			}
		}
		for _, text := range args {
			if _, err := wire.ParseNetwork(text); err != nil {
				return &failure{err, exitInvalid}
			}
		}
		return f.block(ctx, request)
	})
	command.Flags().StringVar(&span, "for", "", "How long, such as 15m, 1h or 2d; at most 30d")
	command.Flags().BoolVar(&revoke, "revoke", false, "End the blocks of exactly these networks now")
	command.Flags().StringVar(&request.Reason, "reason", "", reasonUsage)
	command.Flags().BoolVar(&request.Force, "force", false, "Block a network that may hold a trusted proxy, or is wider than a /8 (a /16 for IPv6)")
	command.MarkFlagsOneRequired("for", "revoke")
	command.MarkFlagsMutuallyExclusive("for", "revoke")
	return command
}

// block first has every pod check the request, so that one refusal changes no enforcer, and a pod that
// would not follow is named. Then one pod of each enforcer stores it for all.
func (f *fleet) block(ctx context.Context, request wire.BlockRequest) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := f.find(ctx, ""); err != nil {
		return err
	}
	request.By, request.DryRun = f.userName(ctx, f.cluster), true
	call := func(d admin.Door) (wire.BlockResponse, error) {
		return ask(ctx, d, wire.BlockPath, request, func(r *wire.BlockResponse) bool { return r.Blocks != nil })
	}
	willing, misses := admin.AskFleet(f.sites, true, call)
	if refusals := slices.DeleteFunc(slices.Clone(misses), func(m admin.Miss) bool { return codeOf(m.Cause) != exitInvalid }); len(refusals) > 0 {
		return missed("nothing has changed", slices.CompactFunc(refusals, func(a, b admin.Miss) bool { return a.Enforcer == b.Enforcer }))
	}
	var sites []admin.Site
	for _, pod := range slices.CompactFunc(willing, func(a, b admin.Answered[wire.BlockResponse]) bool { return a.Site.Name == b.Site.Name }) {
		sites = append(sites, pod.Site)
	}
	request.DryRun = false
	answers, failed := admin.AskFleet(sites, false, call)

	result := blockResult{Enforcers: []string{}, Blocks: []enforcerBlock{}, Missed: append(misses, failed...)}
	for _, a := range answers {
		result.Enforcers, result.Revoked = append(result.Enforcers, a.Site.Name), append(result.Revoked, a.Answer.Revoked...)
		result.Blocks = appendBlocks(result.Blocks, a.Site.Name, a.Answer.Blocks)
	}
	slices.SortFunc(result.Revoked, netip.Prefix.Compare)
	result.Revoked = slices.Compact(result.Revoked)
	if err := f.print(result, func(w io.Writer) { result.print(w, time.Duration(request.ForMs)*time.Millisecond) }); err != nil {
		return err
	}
	if len(result.Missed) == 0 && request.ForMs == 0 && len(result.Revoked) == 0 {
		return fail(exitNotFound, "there is no block of exactly %s; 'kubectl headgate bans' lists them", strings.Join(request.Networks, " or "))
	}
	return missed("the change may not have reached every enforcer; run the same command again", result.Missed)
}

func (r *blockResult) print(w io.Writer, span time.Duration) {
	enforcers, heading := render.Plural(int64(len(r.Enforcers)), "enforcer"), "BLOCKED"
	switch {
	case span > 0 && len(r.Enforcers) > 0:
		render.Line(w, "Blocked for %s on %s. Every replica follows within 2 seconds.", render.Span(span), enforcers)
	case len(r.Revoked) > 0:
		render.Line(w, "Ended the block of %s. Every replica follows within 2 seconds.", render.Plural(int64(len(r.Revoked)), "network"))
	}
	if span == 0 {
		heading = "STILL BLOCKED BY"
	}
	render.Tables(w, blockTable(heading, r.Blocks, time.Now()))
}

func appendBlocks(all []enforcerBlock, enforcer string, blocks []wire.Block) []enforcerBlock {
	for _, block := range blocks {
		all = append(all, enforcerBlock{enforcer, block})
	}
	return all
}

func blockTable(heading string, blocks []enforcerBlock, now time.Time) *render.Table {
	table := render.NewTable(heading, "ENFORCER", "SINCE", "UNTIL", "BY", "REASON")
	for _, block := range blocks {
		table.Add(block.Network.String(), block.Enforcer, render.Moment(block.Since, now), render.Moment(block.Until, now), block.By, block.Reason)
	}
	return table
}
