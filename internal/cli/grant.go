package cli

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate-dev/headgate/internal/cli/admin"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/wire"
)

func (a *app) grantCommand() *cobra.Command {
	var id string
	command := &cobra.Command{
		Use: "grant POLICY KEY... AMOUNT", Short: "Add to one key's allowance in a FixedWindow, until its period ends",
		Example: "  kubectl headgate grant plans acme 50000 --limit monthly --id order-1042\n  kubectl headgate grant models acme 25.00 --limit spend",
	}
	k := a.newKeyCommand(wire.GrantPath, command)
	command.Args = cobra.MinimumNArgs(3)
	command.Flags().Lookup("limit").Usage = "The limit, if several FixedWindows can have such a key"
	command.Flags().StringVar(&id, "id", "", "A name under which the grant is made only once, such as an order's number (default random)")
	command.RunE = action(func(ctx context.Context, args []string) error {
		if !command.Flags().Changed("id") {
			id = "cli-" + strings.ToLower(rand.Text())
		}
		return k.grant(ctx, args, id)
	})
	return command
}

func (k *keyCommand) grant(ctx context.Context, args []string, id string) error {
	last := len(args) - 1
	if err := k.readKey(args[1:last]); err != nil {
		return err
	}
	var response wire.GrantResponse
	err := k.atDoor(ctx, args[0], func(d admin.Door) (err error) {
		request := wire.GrantRequest{KeyRequest: k.request, ID: id, Amount: args[last]}
		response, err = ask(ctx, d, k.path, request, func(r *wire.GrantResponse) bool { return hasLimits(&r.KeyResponse) })
		if err != nil && codeOf(err) == exitUnavailable {
			return fail(exitUnavailable, "%w\nThe grant may have been made. To make sure of it, run this again with --id=%q", err, id)
		}
		return err
	})
	if err != nil {
		return err
	}
	return k.print(response, func(w io.Writer) {
		if response.Repeated {
			render.Line(w, "The grant %q was made before, so nothing was added.", id)
		} else {
			render.Line(w, "Granted as %q, until the period ends.", id)
		}
		printKeyStates(w, response.Limits, time.Now())
	})
}
