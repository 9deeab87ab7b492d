package cli

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headgate-dev/headgate/internal/cli/export"
	"github.com/headgate-dev/headgate/internal/cli/export/awswaf"
	"github.com/headgate-dev/headgate/internal/cli/export/cloudflare"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/nearest"
	"github.com/headgate-dev/headgate/internal/wire"
)

const mostHeadroom = 1000

var exportedHost = regexp.MustCompile(`^(\*\.)?[-\w]+(\.[-\w]+)*\.?$`)

// exportCommand is what the vendors' commands share.
type exportCommand struct {
	*app
	export.Options
	files    []string
	allHosts bool
	list     *listFlags
	// to is the file for the document, or empty for standard output.
	to string
}

func (a *app) exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export (cloudflare | aws-waf)",
		Short: "Write a policy's limits by address as a CDN's rate rules, or the bans as its IP list",
		Long: `Write a policy's limits by address as a CDN's rate rules, to stop a flood before it reaches the cluster.

A rule allows all that its limit can admit, times --headroom. What the vendor cannot express is
left out, and named on standard error. Nothing is sent to the vendor.

With --bans, it writes the banned and blocked addresses as an IP list, or nothing if it could not read them all.`,
		Args: cobra.NoArgs,
		RunE: action(func(context.Context, []string) error { return fail(exitUsage, "name a vendor: cloudflare or aws-waf") }),
	}
	command.AddCommand((&exportCommand{app: a}).cloudflare(), (&exportCommand{app: a}).awsWAF())
	return command
}

func (x *exportCommand) cloudflare() *cobra.Command {
	var planName, merge string
	command := x.vendor("cloudflare", func(ctx context.Context, args []string) error {
		plan, err := oneOf("--plan", planName, cloudflare.PlanNames)
		if err != nil {
			return err
		}
		if x.list.on {
			return x.writeList(ctx, args, func(entries []export.Entry) (any, []string) { return cloudflare.List(cloudflare.Plan(plan), entries) })
		}
		policy, err := x.policy(ctx, args)
		if err != nil {
			return err
		}
		ruleset := cloudflare.NewRuleset(cloudflare.Plan(plan), render.Policy(policy.ID()))
		if merge != "" {
			current, err := os.ReadFile(merge)
			if err = cmp.Or(err, ruleset.Keep(current)); err != nil {
				return fail(exitInvalid, "--merge %s: %w", merge, err)
			}
		}
		report := export.Rules(policy, x.Options, ruleset)
		if merge == "" && report.Rules > 0 {
			report.Notes = append(report.Notes, "a PUT of this ruleset replaces all rate limiting rules of the zone; to keep the others, give --merge")
		}
		return x.writeRules(ruleset, report)
	})
	command.Short = "Write rate limiting rules for Cloudflare's API"
	command.Example = `  kubectl headgate export cloudflare orders --plan pro --host shop.example.com --merge current.json
  kubectl headgate export cloudflare -f policy.yaml --plan free --all-hosts
  kubectl headgate export cloudflare --bans -A --plan pro`
	command.Flags().StringVar(&planName, "plan", "", "The zone's plan: "+strings.Join(cloudflare.PlanNames, ", "))
	command.Flags().StringVar(&merge, "merge", "", "A file with the zone's http_ratelimit ruleset, as the API returns it, whose other rules are kept")
	completeFlag(command, "plan", cobra.FixedCompletions(cloudflare.PlanNames, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (x *exportCommand) awsWAF() *cobra.Command {
	var scopeName, ipVersion string
	command := x.vendor("aws-waf", func(ctx context.Context, args []string) error {
		if x.list.on {
			return x.writeIPSet(ctx, args, ipVersion)
		}
		scope, err := oneOf("--scope", scopeName, awswaf.Scopes)
		if err != nil {
			return err
		}
		policy, err := x.policy(ctx, args)
		if err != nil {
			return err
		}
		template := awswaf.NewTemplate(awswaf.Scopes[scope], render.Policy(policy.ID()))
		return x.writeRules(template, export.Rules(policy, x.Options, template))
	})
	command.Short = "Write a rule group for AWS WAF, as a CloudFormation template"
	command.Example = `  kubectl headgate export aws-waf orders --scope CLOUDFRONT --host shop.example.com
  kubectl headgate export aws-waf -f policy.yaml --scope REGIONAL --all-hosts -o yaml
  kubectl headgate export aws-waf --bans -A --ip-version IPV4`
	command.Flags().StringVar(&scopeName, "scope", "", "The web ACL's scope: CLOUDFRONT, or REGIONAL for a load balancer")
	command.Flags().StringVar(&ipVersion, "ip-version", ipVersions[0], "With --bans: the IP set's version, IPV4 or IPV6")
	completeFlag(command, "scope", cobra.FixedCompletions(awswaf.Scopes, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(command, "ip-version", cobra.FixedCompletions(ipVersions, cobra.ShellCompDirectiveNoFileComp))
	return command
}

var ipVersions = []string{"IPV4", "IPV6"}

// writeIPSet writes the set of one IP version, as AWS keeps them apart.
func (x *exportCommand) writeIPSet(ctx context.Context, args []string, ipVersion string) error {
	version, err := oneOf("--ip-version", ipVersion, ipVersions)
	if err != nil {
		return err
	}
	return x.writeList(ctx, args, func(entries []export.Entry) (any, []string) {
		ipv4, ipv6, leftOut := awswaf.IPSets(entries)
		sets := []awswaf.IPSet{ipv4, ipv6}
		if others := len(sets[1-version].Addresses); others > 0 {
			leftOut = append(leftOut, render.Plural(int64(others), "network")+" for the set of --ip-version "+ipVersions[1-version])
		}
		return sets[version], leftOut
	})
}

func (x *exportCommand) writeList(ctx context.Context, args []string, listOf func([]export.Entry) (document any, leftOut []string)) error {
	entries, noAddress, err := x.list.entries(ctx, strings.Join(args, ""))
	if err != nil {
		return err
	}
	document, leftOut := listOf(entries)
	return x.write(document, append(noAddress, leftOut...))
}

// vendor returns a command with the flags that all vendors take.
func (x *exportCommand) vendor(name string, run func(context.Context, []string) error) *cobra.Command {
	command := &cobra.Command{
		Use: name + " (POLICY | -f FILE [POLICY] | --bans [POLICY])", Args: cobra.MaximumNArgs(1), ValidArgsFunction: x.completeFirstPolicy, RunE: action(run),
	}
	x.list = x.newListFlags(command)
	flags := command.Flags()
	flags.StringVar(&x.to, "to", "", "A file to write in place of standard output")
	flags.StringArrayVarP(&x.files, "filename", "f", nil, "A file or directory to read in place of the cluster, or - for standard input")
	flags.StringSliceVar(&x.Hosts, "host", nil, "A host whose requests reach the policy. It may start with *.")
	flags.BoolVar(&x.allHosts, "all-hosts", false, "Say that the requests for every host that the vendor serves reach the policy")
	flags.StringArrayVar(&x.PathPrefixes, "path-prefix", nil, "A prefix of the paths that reach the policy, if not all do")
	flags.StringSliceVar(&x.Limits, "limit", nil, "A limit to export. The default is all that can be")
	flags.Float64Var(&x.Headroom, "headroom", 2, "The factor by which each limit is multiplied, because vendors count approximately")
	return command
}

// oneOf returns the index of a flag's value, which may be in any letter case.
func oneOf(flag, value string, choices []string) (int, error) {
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, value) }); i >= 0 {
		return i, nil
	}
	return 0, fail(exitUsage, "give %s, as one of %s", flag, strings.Join(choices, ", "))
}

func (x *exportCommand) checkFlags() error {
	if x.allHosts == (len(x.Hosts) > 0) {
		return fail(exitUsage, "the vendor may serve hosts that never reach the policy: give either --host for each that does, or --all-hosts")
	}
	if inRange := x.Headroom >= 1 && x.Headroom <= mostHeadroom; !inRange {
		return fail(exitUsage, "--headroom is from 1 to %d, not %v", mostHeadroom, x.Headroom)
	}
	for _, host := range x.Hosts {
		if !exportedHost.MatchString(host) {
			return fail(exitUsage, "--host takes a name such as shop.example.com or *.example.com, not %q", host)
		}
	}
	for _, prefix := range x.PathPrefixes {
		if _, err := url.PathUnescape(prefix); err != nil || !strings.HasPrefix(prefix, "/") || strings.ContainsAny(prefix, "?#*{}") {
			return fail(exitUsage, "--path-prefix takes a plain path such as /api, not %q", prefix)
		}
	}
	return nil
}

// policy checks the flags for rate rules, and returns the policy that they are for.
func (x *exportCommand) policy(ctx context.Context, args []string) (*wire.Policy, error) {
	name := strings.Join(args, "")
	if name == "" && len(x.files) == 0 {
		return nil, fail(exitUsage, "name a policy in the cluster, or give -f FILE")
	}
	if err := x.checkFlags(); err != nil {
		return nil, err
	}
	policies, err := x.loadPolicies(ctx, x.files, name)
	if err != nil {
		return nil, err
	}
	policy, err := only(policies, name, "NAMESPACE/NAME")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, limit := range policy.Limits {
		names = append(names, limit.Name)
	}
	for _, typed := range x.Limits {
		if !slices.Contains(names, typed) {
			return nil, fail(exitNotFound, "there is no limit %q; %s", typed, nearest.Hint(typed, "the policy", names))
		}
	}
	return policy.Policy, nil
}

// writeRules writes nothing if there is no rule, since an empty document would take the vendor's rules away.
func (x *exportCommand) writeRules(document any, report export.Report) error {
	for _, note := range report.Notes {
		render.Line(x.ErrOut, "note: %s", note)
	}
	if report.Rules == 0 {
		x.nameLeftOut(report.LeftOut)
		return fail(exitInvalid, "no limit can be exported")
	}
	return x.write(document, report.LeftOut)
}

// write prints a vendor's document, which has no form as text.
func (x *exportCommand) write(document any, leftOut []string) error {
	x.nameLeftOut(leftOut)
	x.output = cmp.Or(x.output, "json")
	if x.to == "" {
		return x.print(document, nil)
	}
	content, err := marshal(document, x.output)
	if err != nil {
		return err
	}
	return os.WriteFile(x.to, content, 0o644)
}

func (x *exportCommand) nameLeftOut(lines []string) {
	for _, line := range lines {
		render.Line(x.ErrOut, "left out: %s", line)
	}
}
