package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/admin"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/wire"
)

const keyHelp = `

KEY is the raw value, a consumer's name, or the key as status and top show it. Give one argument for
each part of the key, '*' for a shared counter, or - to read a secret value from standard input.
Under countPer, the first part is the target, such as shop/orders, or its namespace.

It port-forwards to one enforcer pod, so it needs to list pods and create pods/portforward in the
enforcer's namespace. On the shared enforcer, that is for administrators.`

// keyCommand is what the commands about one key share.
type keyCommand struct {
	*app
	name, path string
	request    wire.KeyRequest
	adminAddr  string
	// flags are those of the command's own that a second call has to repeat.
	flags []string
	// cluster is set once the command has connected to one.
	cluster *cluster
}

func (a *app) newKeyCommand(path string, command *cobra.Command) *keyCommand {
	k := &keyCommand{app: a, name: command.Name(), path: path}
	command.Long = command.Short + "." + keyHelp
	command.Args, command.ValidArgsFunction = cobra.MinimumNArgs(1), a.completeFirstPolicy
	command.Flags().StringVar(&k.request.Limit, "limit", "", "Only this limit, in place of each one that can have such a key")
	command.Flags().StringVar(&k.request.Tier, "tier", "", "Show the allowance of this tier; a consumer's own is the default")
	command.Flags().StringVar(&k.adminAddr, "admin-addr", "", adminAddrUsage)
	completeFlag(command, "limit", a.completeInPolicy(limitNames))
	completeFlag(command, "tier", a.completeInPolicy(tierNames))
	return k
}

func (a *app) inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "inspect POLICY KEY...", Short: "Show one key's remaining allowance, bans and passes",
		Example: "  kubectl headgate inspect orders 203.0.113.7\n  kubectl headgate inspect orders sha256:9f86d081884c7d659a2feaa0c55ad015",
	}
	k := a.newKeyCommand(wire.InspectPath, command)
	command.RunE = action(func(ctx context.Context, args []string) error { return k.run(ctx, args, "") })
	return command
}

func (a *app) resetCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "reset POLICY KEY...", Short: "Give one key its whole allowance back, and lift its bans",
		Example: "  kubectl headgate reset orders user-17 --limit per-user",
	}
	k := a.newKeyCommand(wire.ResetPath, command)
	command.RunE = action(func(ctx context.Context, args []string) error { return k.run(ctx, args, "Reset.") })
	return command
}

func (a *app) allowCommand() *cobra.Command {
	var span string
	var revoke bool
	command := &cobra.Command{
		Use: "allow POLICY KEY... (--for DURATION | --revoke)", Short: "Let one key through for a while, on every replica",
		Example: "  kubectl headgate allow orders user-17 --for 1h --reason 'ticket 4711'\n  kubectl headgate allow orders user-17 --revoke",
	}
	k := a.newKeyCommand(wire.AllowPath, command)
	command.RunE = action(func(ctx context.Context, args []string) error {
		if revoke {
			k.flags = []string{"--revoke"}
			return k.run(ctx, args, "The key has no pass now. Every replica follows within a second.")
		}
		var err error
		if k.request.ForMs, err = readSpan(span, wire.MaxPass); err != nil {
			return err
		}
		if k.flags = []string{"--for", span}; k.request.Reason != "" {
			k.flags = append(k.flags, "--reason", render.Command([]string{k.request.Reason}))
		}
		return k.run(ctx, args, "Let through for "+render.Span(time.Duration(k.request.ForMs)*time.Millisecond)+". Every replica follows within a second.")
	})
	command.Flags().StringVar(&span, "for", "", "How long, such as 15m, 1h or 2d; at most 7d")
	command.Flags().BoolVar(&revoke, "revoke", false, "End the key's pass now")
	command.Flags().StringVar(&k.request.Reason, "reason", "", reasonUsage)
	command.MarkFlagsOneRequired("for", "revoke")
	command.MarkFlagsMutuallyExclusive("for", "revoke")
	return command
}

const reasonUsage = "The reason, which is recorded with your name"

// readSpan returns --for in milliseconds.
func readSpan(text string, longest time.Duration) (int64, error) {
	length, err := v1alpha1.Duration(text).Parse()
	if err != nil || length < time.Second || length > longest {
		return 0, fail(exitUsage, "--for takes a duration from 1s to %s, such as 90m, not %q", render.Span(longest), text)
	}
	return length.Milliseconds(), nil
}

func (k *keyCommand) run(ctx context.Context, args []string, done string) error {
	if err := k.readKey(args[1:]); err != nil {
		return err
	}
	var response wire.KeyResponse
	err := k.atDoor(ctx, args[0], func(d admin.Door) (err error) {
		if k.path == wire.AllowPath {
			k.request.By = k.userName(ctx, k.cluster)
		}
		response, err = ask(ctx, d, k.path, k.request, hasLimits)
		if k.request.Signature != (wire.Signature{}) && err != nil && strings.Contains(err.Error(), "unknown field") {
			render.Line(k.ErrOut, "note: the enforcer is of an earlier release, which records neither your name nor a reason")
			k.request.Signature = wire.Signature{}
			response, err = ask(ctx, d, k.path, k.request, hasLimits)
		}
		return err
	})
	if err != nil {
		return err
	}
	return k.print(response, func(w io.Writer) {
		if done != "" {
			render.Line(w, "%s", done)
		}
		if response.WasUnused {
			render.Line(w, "The key already had its whole allowance and no ban. If you expected otherwise, check its spelling.")
		}
		printKeyStates(w, response.Limits, time.Now())
		k.printNotCovered(w, response.NotCovered)
	})
}

func hasLimits(response *wire.KeyResponse) bool { return response.Limits != nil }

// printNotCovered names the parts of each key in place of their values, one of which may be a secret.
func (k *keyCommand) printNotCovered(w io.Writer, limits []wire.OtherLimit) {
	table := render.NewTable("NOT COVERED", "NEEDS A DIFFERENT KEY")
	for _, limit := range limits {
		key := "'*'"
		if len(limit.Key) > 0 {
			key = "<" + strings.Join(limit.Key, "> <") + ">"
		}
		words := append([]string{"kubectl headgate", k.name, render.Policy(k.request.Policy), key, "--limit", limit.Name}, k.flags...)
		if k.adminAddr != "" {
			words = append(words, "--admin-addr", k.adminAddr)
		}
		table.Add(limit.Name, strings.Join(words, " "))
	}
	render.Tables(w, table)
}

func (k *keyCommand) readKey(parts []string) error {
	// A key left out by mistake must not change the counter that every client shares.
	if len(parts) == 0 && k.request.Limit == "" && k.path != wire.InspectPath && k.path != wire.HistoryPath {
		return fail(exitUsage, "name a key, or '*' for a shared counter")
	}
	k.request.Key = parts
	return k.readSecretPart(parts)
}

// readSecretPart puts standard input in the place of a part that is "-".
func (a *app) readSecretPart(parts []string) error {
	if i := slices.Index(parts, "-"); i >= 0 {
		const maxKey = 16 << 10
		value, err := io.ReadAll(io.LimitReader(transform.NewReader(a.In, unicode.BOMOverride(transform.Nop)), maxKey+1))
		if err != nil {
			return err
		}
		if parts[i] = strings.TrimSpace(string(value)); len(value) > maxKey || strings.Contains(parts[i], "\n") {
			return fail(exitInvalid, "standard input must hold one key, on one line of at most 16 KiB")
		}
	}
	return nil
}

func printKeyStates(w io.Writer, states []wire.KeyState, now time.Time) {
	left := func(until time.Time) string {
		if until.IsZero() {
			return ""
		}
		return render.Span(max(until.Sub(now).Round(time.Second), time.Second))
	}
	table := render.NewTable("LIMIT", "KEY", "TIER", "USED", ">LEFT", ">GRANTED", ">FULL IN", ">BANNED FOR", ">LET THROUGH FOR")
	for _, state := range states {
		bar, remaining := render.Bar(state.Limit-state.Remaining, state.Limit, barCells), render.Left(state.Remaining, state.Overdraft, state.Limit, state.Budget != "")
		if state.Unlimited {
			bar, remaining = "", "unlimited"
		}
		var granted string
		if state.Granted > 0 && state.Budget != "" {
			granted = render.Amount(wire.Money, state.Granted)
		} else if state.Granted > 0 {
			granted = render.Count(state.Granted)
		}
		table.Add(state.Name, state.Key, state.Tier, bar, remaining, granted, left(state.ResetAt), left(state.BannedUntil), left(state.AllowedUntil))
	}
	table.Print(w)
}
