package cli

import (
	"bufio"
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate-dev/headgate/internal/cli/admin"
	"github.com/headgate-dev/headgate/internal/cli/history"
	"github.com/headgate-dev/headgate/internal/wire"
)

// A page that could not be read is asked for this often, since a long export may meet a failover.
const pageAttempts, pagePause = 4, 500 * time.Millisecond

func (a *app) historyCommand() *cobra.Command {
	var month, from, to string
	command := &cobra.Command{
		Use: "history POLICY [KEY...]", Short: "Show or export the requests, cost and denials of each key and day",
		Example:     "  kubectl headgate history plans\n  kubectl headgate history plans acme\n  kubectl headgate history plans --month 2026-11 -o csv > usage.csv",
		Annotations: map[string]string{furtherFormat: "csv"},
	}
	k := a.newKeyCommand(wire.HistoryPath, command)
	command.Long += "\n\nThe table has each month's heaviest keys. With -o csv, json or yaml, every row is written."
	command.Flags().Lookup("tier").Hidden = true
	command.Flags().StringVar(&month, "month", "", "The month, such as 2026-11 (default this one, in UTC)")
	command.Flags().StringVar(&from, "from", "", "The first day, such as 2026-10-17, in place of --month")
	command.Flags().StringVar(&to, "to", "", "The last day, which is included")
	command.MarkFlagsRequiredTogether("from", "to")
	command.MarkFlagsMutuallyExclusive("month", "from")
	command.RunE = action(func(ctx context.Context, args []string) error {
		if !command.Flags().Changed("from") {
			first, err := time.Parse("2006-01", cmp.Or(month, time.Now().UTC().Format("2006-01")))
			if err != nil || month == "" && command.Flags().Changed("month") {
				return fail(exitUsage, "--month takes a year and a month, such as 2026-11, not %q", month)
			}
			from, to = first.Format(time.DateOnly), first.AddDate(0, 1, -1).Format(time.DateOnly)
		}
		if err := k.readKey(args[1:]); err != nil {
			return err
		}
		return k.atDoor(ctx, args[0], func(d admin.Door) error {
			return k.writeHistory(ctx, d, wire.HistoryRequest{Policy: k.request.Policy, From: from, To: to, Limit: k.request.Limit, Key: k.request.Key})
		})
	})
	return command
}

// writeHistory holds one page at a time.
func (k *keyCommand) writeHistory(ctx context.Context, d admin.Door, request wire.HistoryRequest) error {
	out := bufio.NewWriterSize(k.Out, 64<<10)
	writer := history.NewWriter(out, k.output, request)
	for {
		page, err := readPage(ctx, d, request)
		if err != nil && request.Next != "" {
			return fail(codeOf(err), "%w\nWhat has been written is not the whole history", err)
		} else if err != nil {
			return err
		}
		if err := writer.Write(page.Rows); err != nil {
			return err
		}
		if request.Next = page.Next; page.Next == "" {
			return cmp.Or(writer.Close(), out.Flush())
		}
	}
}

func readPage(ctx context.Context, d admin.Door, request wire.HistoryRequest) (wire.HistoryPage, error) {
	for attempt := 1; ; attempt++ {
		page, err := ask(ctx, d, wire.HistoryPath, request, func(page *wire.HistoryPage) bool { return page.Rows != nil })
		if err == nil || codeOf(err) != exitUnavailable || request.Next == "" || attempt == pageAttempts || ctx.Err() != nil {
			return page, err
		}
		time.Sleep(time.Duration(attempt) * pagePause)
	}
}
