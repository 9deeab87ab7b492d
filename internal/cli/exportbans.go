package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate-dev/headgate/internal/cli/admin"
	"github.com/headgate-dev/headgate/internal/cli/export"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/wire"
)

// listFlags are those of an export with --bans.
type listFlags struct {
	*fleet
	on, allowOverflow bool
	url, tokenFile    string
}

// The flags that only an export of rules takes, and only one with --bans.
var (
	ruleFlags = []string{"filename", "host", "all-hosts", "path-prefix", "limit", "headroom", "merge", "scope"}
	banFlags  = []string{"all-namespaces", "enforcer", "admin-addr", "bans-url", "bans-token-file", "allow-overflow", "ip-version"}
)

func (a *app) newListFlags(command *cobra.Command) *listFlags {
	l, flags := &listFlags{fleet: a.newFleet(command)}, command.Flags()
	flags.BoolVar(&l.on, "bans", false, "Write the banned and blocked addresses as an IP list, in place of rules")
	flags.StringVar(&l.url, "bans-url", "", "Read the bans from this enforcer's checkEndpoint, which needs no permission in the cluster")
	flags.StringVar(&l.tokenFile, "bans-token-file", "", "The file with the token for --bans-url")
	flags.BoolVar(&l.allowOverflow, "allow-overflow", false, "Write the list even if an index of bans has overflowed")
	command.MarkFlagsRequiredTogether("bans-url", "bans-token-file")
	command.MarkFlagsMutuallyExclusive("bans-url", "all-namespaces", "enforcer", "admin-addr")
	command.PreRunE = action(func(context.Context, []string) error {
		if i := slices.IndexFunc(ruleFlags, flags.Changed); l.on && i >= 0 {
			return fail(exitUsage, "--%s is for rules, and does not go with --bans", ruleFlags[i])
		}
		if i := slices.IndexFunc(banFlags, flags.Changed); !l.on && i >= 0 {
			return fail(exitUsage, "--%s needs --bans", banFlags[i])
		}
		return nil
	})
	return l
}

// entries returns the blocks and then the bans, and lines for the bans that are no address's. A list
// replaces the vendor's, so a reading that is not whole is an error.
func (l *listFlags) entries(ctx context.Context, policy string) (entries []export.Entry, leftOut []string, err error) {
	read := l.bans
	if l.url != "" {
		read = l.fetch
	}
	result, err := read(ctx, policy)
	switch {
	case err != nil:
		return nil, nil, err
	case len(result.Missed) > 0:
		return nil, nil, missed("no list is written, as it would be incomplete", result.Missed)
	case len(result.Overflowed) > 0 && !l.allowOverflow:
		return nil, nil, fail(exitUnavailable, "%s; to write the list all the same, give --allow-overflow", result.overflow())
	case len(result.Overflowed) > 0:
		render.Line(l.ErrOut, "note: %s", result.overflow())
	}
	for _, block := range result.Blocks {
		entries = append(entries, export.Entry{Network: block.Network, Comment: "Headgate: blocked until " + block.Until.UTC().Format(time.RFC3339)})
	}
	slices.SortStableFunc(result.Bans, func(a, b wire.BannedKey) int { return b.Since.Compare(a.Since) })
	counts := map[string]int64{}
	for _, ban := range result.Bans {
		limit := fmt.Sprintf("limit %s of policy %s", ban.Limit, render.Policy(ban.Policy))
		if ban.Network.IsValid() {
			entries = append(entries, export.Entry{Network: ban.Network, Comment: "Headgate: banned by " + limit + " until " + ban.Until.UTC().Format(time.RFC3339)})
		} else {
			counts[limit+": "+ban.NoNetwork]++
		}
	}
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		leftOut = append(leftOut, render.Plural(counts[why], "ban")+" of "+why)
	}
	return entries, leftOut, nil
}

// fetch reads the route that has a token of its own.
func (l *listFlags) fetch(ctx context.Context, policy string) (*bansResult, error) {
	at, err := url.Parse(l.url)
	if err != nil || at.Host == "" || at.Scheme != "http" && at.Scheme != "https" {
		return nil, fail(exitUsage, "--bans-url takes an enforcer's checkEndpoint, such as http://headgate-default.shop:%d", wire.HTTPPort)
	}
	if at.Path = strings.TrimSuffix(strings.TrimSuffix(at.Path, "/"), wire.BansPath) + wire.BansPath; policy != "" {
		id, err := l.localPolicy(policy)
		if err != nil {
			return nil, err
		}
		at.RawQuery = url.Values{"policy": {id}}.Encode()
	}
	content, err := os.ReadFile(l.tokenFile)
	tokens := strings.Fields(strings.TrimPrefix(string(content), "\ufeff"))
	if len(tokens) == 0 {
		return nil, fail(exitInvalid, "--bans-token-file: %w", cmp.Or(err, fmt.Errorf("%s holds no token", l.tokenFile)))
	}
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	response, err := admin.Get(ctx, at.String(), tokens[0], hasBans)
	result := new(bansResult)
	result.add(at.Host, response)
	return result, withExitCode(err)
}
