package cli

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate-dev/headgate/internal/cli/admin"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/wire"
)

// bansResult is the answers of all enforcers.
type bansResult struct {
	Bans   []wire.BannedKey  `json:"bans"`
	Blocks []enforcerBlock   `json:"blocks"`
	Passes []wire.PolicyPass `json:"passes"`
	// Overflowed names the policies that have more bans than are listed.
	Overflowed []string     `json:"overflowed,omitempty"`
	Missed     []admin.Miss `json:"missed,omitempty"`
}

func (a *app) bansCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "bans [POLICY]", Short: "List the bans, blocks and passes in force, with their authors and reasons",
		Long: `List the bans, blocks and passes in force, with their authors and reasons.

Without -A, it asks the enforcers of the namespace and those that its policies run on.` + fleetHelp,
		Example: "  kubectl headgate bans -A\n  kubectl headgate bans login -n shop -o json",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: a.completeFirstPolicy,
	}
	f := a.newFleet(command)
	command.RunE = action(func(ctx context.Context, args []string) error {
		result, err := f.bans(ctx, strings.Join(args, ""))
		if err == nil {
			err = a.print(result, result.print)
		}
		if err != nil {
			return err
		}
		if len(result.Overflowed) > 0 {
			render.Line(a.ErrOut, "note: %s", result.overflow())
		}
		return missed("the list is incomplete", result.Missed)
	})
	return command
}

func (f *fleet) bans(ctx context.Context, policy string) (*bansResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := f.find(ctx, policy); err != nil {
		return nil, err
	}
	answers, misses := admin.AskFleet(f.sites, false, func(d admin.Door) (wire.BansResponse, error) {
		return ask(ctx, d, wire.BansPath, wire.BansRequest{Policy: f.policy}, hasBans)
	})
	result := &bansResult{Bans: []wire.BannedKey{}, Blocks: []enforcerBlock{}, Passes: []wire.PolicyPass{}, Missed: misses}
	for _, a := range answers {
		result.add(a.Site.Name, a.Answer)
	}
	return result, nil
}

func hasBans(response *wire.BansResponse) bool { return response.Bans != nil && response.Blocks != nil }

func (r *bansResult) add(enforcer string, response wire.BansResponse) {
	r.Bans, r.Passes = append(r.Bans, response.Bans...), append(r.Passes, response.Passes...)
	r.Blocks, r.Overflowed = appendBlocks(r.Blocks, enforcer, response.Blocks), append(r.Overflowed, response.Overflowed...)
}

func (r *bansResult) overflow() string {
	var policies []string
	for _, id := range r.Overflowed {
		policies = append(policies, render.Policy(id))
	}
	return "the index of bans has overflowed, so some that are in force are missing for " + strings.Join(policies, ", ")
}

func (r *bansResult) print(w io.Writer) {
	now := time.Now()
	render.Line(w, "%s, %s and %s.", render.Plural(int64(len(r.Bans)), "ban"), render.Plural(int64(len(r.Blocks)), "block"), render.Plural(int64(len(r.Passes)), "pass"))
	bans := render.NewTable("BANNED", "POLICY", "LIMIT", "SINCE", "UNTIL")
	for _, ban := range r.Bans {
		bans.Add(ban.Key, render.Policy(ban.Policy), ban.Limit, render.Moment(ban.Since, now), render.Moment(ban.Until, now))
	}
	render.Tables(w, bans, blockTable("BLOCKED", r.Blocks, now), passTable(r.Passes, now))
}

func passTable(passes []wire.PolicyPass, now time.Time) *render.Table {
	table := render.NewTable("LET THROUGH", "POLICY", "LIMIT", "SINCE", "UNTIL", "BY", "REASON")
	for _, pass := range passes {
		table.Add(pass.Key, render.Policy(pass.Policy), pass.Limit, render.Moment(pass.Since, now), render.Moment(pass.Until, now), pass.By, pass.Reason)
	}
	return table
}
