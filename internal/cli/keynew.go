package cli

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/compile"
)

// keyPrefix lets a scanner for leaked secrets know a key.
const keyPrefix = "hg_"

// newKey is a customer's API key, and the entry of a consumers ConfigMap that admits it.
type newKey struct {
	Name      string `json:"name"`
	Key       string `json:"key"`
	KeySHA256 string `json:"keySHA256"`
	Entry     string `json:"entry"`
}

func (a *app) keyCommand() *cobra.Command {
	var draft compile.Draft
	create := &cobra.Command{
		Use:   "new NAME",
		Short: "Make an API key, and print the customer's entry",
		Long: `Make an API key, and print the customer's entry for the data of a consumers ConfigMap.

The key is shown once, on standard error, and the entry holds only its SHA-256. With --output,
both are in the one document on standard output. No cluster is asked or changed.`,
		Example: "  kubectl headgate key new acme --tier pro >> customers.yaml\n" +
			"  kubectl headgate key new acme --period-start 2026-03-17 --limit monthly=2000000 -o json",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(_ context.Context, args []string) error {
			draft.Name = args[0]
			return a.makeKey(draft)
		}),
	}
	create.Flags().StringVar(&draft.Tier, "tier", "", "The customer's tier")
	create.Flags().StringVar(&draft.PeriodStart, "period-start", "", "The date from which its periods run, such as 2026-03-17")
	create.Flags().StringArrayVar(&draft.Limits, "limit", nil, "The consumer's own value for a limit, as LIMIT=2000000 or for a budget LIMIT=50.00; repeatable")
	command := &cobra.Command{
		Use: "key", Short: "Make customers' API keys", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(create)
	return command
}

func (a *app) makeKey(draft compile.Draft) error {
	key := keyPrefix + rand.Text()
	sum := sha256.Sum256([]byte(key))
	draft.KeySHA256 = hex.EncodeToString(sum[:])
	entry, err := draft.Entry()
	if err != nil {
		return fail(exitUsage, "%w", err)
	}
	name, err := yaml.Marshal(draft.Name) // in quotes, if it would be read as a number or a truth value
	if err != nil {
		return err
	}
	return a.print(newKey{draft.Name, key, draft.KeySHA256, entry}, func(w io.Writer) {
		render.Line(a.ErrOut, "The API key of %s, which is not stored and will not be shown again: %s", draft.Name, key)
		render.Line(w, "  %s: '%s'", strings.TrimSpace(string(name)), entry)
	})
}
