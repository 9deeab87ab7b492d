package cli

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate-dev/headgate/internal/cli/admin"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/wire"
)

// whyResult is the answers of all pods. The holds that have ended come last.
type whyResult struct {
	Holds  []foundHold       `json:"holds"`
	Blocks []foundBlock      `json:"blocks"`
	Passes []wire.PolicyPass `json:"passes"`
	Missed []admin.Miss      `json:"missed,omitempty"`
	// Pods counts those that answered.
	Pods int `json:"pods"`
}

// Lift is a command for a POSIX shell. It is empty if none would help.
type (
	foundHold struct {
		Enforcer string `json:"enforcer"`
		wire.Hold
		Lift string `json:"lift,omitempty"`
	}
	foundBlock struct {
		enforcerBlock
		Lift string `json:"lift"`
	}
)

func (a *app) whyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "why KEY", Short: "Find what holds a client back, in any policy",
		Long: `Find what holds a client back, in any policy, since when and until when, and the command that lifts it.

KEY is a consumer's name, an API key, an address, one part of a key, or a key as status shows it. Give -
to read a secret from standard input. Without -A, it asks the enforcers of the namespace and those that its
policies run on.` + fleetHelp,
		Example: "  kubectl headgate why acme -A\n  kubectl headgate why 203.0.113.7 -n shop\n  kubectl headgate why - -A <api-key.txt",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := a.newFleet(command)
	command.RunE = action(func(ctx context.Context, args []string) error {
		if err := a.readSecretPart(args); err != nil {
			return err
		} else if args[0] == "" {
			return fail(exitInvalid, "the key is empty")
		}
		result, err := f.why(ctx, args[0])
		if err == nil {
			err = a.print(result, result.print)
		}
		if err != nil {
			return err
		}
		return missed("the answer is incomplete", result.Missed)
	})
	return command
}

func (f *fleet) why(ctx context.Context, key string) (*whyResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := f.find(ctx, ""); err != nil {
		return nil, err
	}
	answers, misses := admin.AskFleet(f.sites, true, func(d admin.Door) (wire.WhyResponse, error) {
		return ask(ctx, d, wire.WhyPath, wire.WhyRequest{Key: key}, func(r *wire.WhyResponse) bool { return r.Holds != nil })
	})
	result := &whyResult{Holds: []foundHold{}, Blocks: []foundBlock{}, Passes: []wire.PolicyPass{}, Missed: misses, Pods: len(answers)}
	for _, a := range answers {
		result.add(a.Site.Name, a.Answer)
	}
	for i := range result.Holds {
		result.Holds[i].Lift = f.liftHold(&result.Holds[i].Hold)
	}
	for i, block := range result.Blocks {
		flags := []string{"--revoke"}
		if f.cluster != nil {
			flags = append(flags, "--enforcer", block.Enforcer)
		}
		result.Blocks[i].Lift = f.commandLine("block", []string{block.Network.String()}, flags...)
	}
	slices.SortFunc(result.Holds, func(a, b foundHold) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Limit, b.Limit), cmp.Compare(a.Key, b.Key))
	})
	return result, nil
}

func (h *foundHold) rank() int {
	switch {
	case h.State == wire.HoldEnded:
		return 2
	case h.Shared:
		return 1
	}
	return 0
}

// add takes one pod's answer.
func (r *whyResult) add(enforcer string, answer wire.WhyResponse) {
	for _, hold := range answer.Holds {
		if i := slices.IndexFunc(r.Holds, func(h foundHold) bool { return h.Enforcer == enforcer && h.Policy == hold.Policy && h.ID == hold.ID }); i >= 0 {
			r.Holds[i].Hold = merged(r.Holds[i].Hold, hold)
		} else {
			r.Holds = append(r.Holds, foundHold{Enforcer: enforcer, Hold: hold})
		}
	}
	for _, block := range appendBlocks(nil, enforcer, answer.Blocks) {
		if !slices.ContainsFunc(r.Blocks, func(b foundBlock) bool { return b.Enforcer == enforcer && b.Network == block.Network }) {
			r.Blocks = append(r.Blocks, foundBlock{enforcerBlock: block})
		}
	}
	for _, pass := range answer.Passes {
		if !slices.ContainsFunc(r.Passes, func(p wire.PolicyPass) bool {
			return p.Policy == pass.Policy && p.Limit == pass.Limit && p.Key == pass.Key
		}) {
			r.Passes = append(r.Passes, pass)
		}
	}
	if answer.StoreError != "" && !slices.ContainsFunc(r.Missed, func(m admin.Miss) bool { return m.Enforcer == enforcer && m.Pod == "" }) {
		r.Missed = append(r.Missed, admin.NewMiss(enforcer, "", fail(exitUnavailable, "it cannot use its store, and knows only its recent denials: %s", answer.StoreError)))
	}
}

// merged goes by the pod that denied the key last, which knows its present tier and cost, unless that could not ask the store.
func merged(a, b wire.Hold) wire.Hold {
	if a.State == wire.HoldUnknown || b.State != wire.HoldUnknown && b.LastDenied.After(a.LastDenied) {
		a, b = b, a
	}
	if a.Denials += b.Denials; b.LastDenied.After(a.LastDenied) {
		a.LastDenied = b.LastDenied
	}
	sameRun := a.State != wire.HoldBanned && (b.State != wire.HoldEnded || a.State == wire.HoldEnded)
	if sameRun && !b.Since.IsZero() && (a.Since.IsZero() || b.Since.Before(a.Since)) {
		a.Since = b.Since
	}
	return a
}

// liftHold gives a pass where a reset would not last.
func (f *fleet) liftHold(hold *wire.Hold) string {
	args := []string{render.Policy(hold.Policy), hold.Key}
	if hold.Key == "-" {
		args[1] = `"-"` // which is not standard input
	}
	switch hold.State {
	case wire.HoldBanned, wire.HoldSpent, wire.HoldUnknown:
		return f.commandLine("reset", args, "--limit", hold.Limit)
	case wire.HoldThrottled, wire.HoldNeverFits:
		return f.commandLine("allow", args, "--limit", hold.Limit, "--for", "1h")
	}
	return ""
}

// commandLine repeats the flags that say which cluster or door is meant, and as whom.
func (f *fleet) commandLine(name string, args []string, flags ...string) string {
	for _, flag := range [][2]string{
		{"--admin-addr", f.adminAddr}, {"--kubeconfig", *f.kube.KubeConfig}, {"--context", *f.kube.Context}, {"--cluster", *f.kube.ClusterName},
		{"--server", *f.kube.APIServer}, {"--user", *f.kube.AuthInfoName}, {"--as", *f.kube.Impersonate}, {"--as-uid", *f.kube.ImpersonateUID},
	} {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	for _, group := range *f.kube.ImpersonateGroup {
		flags = append(flags, "--as-group", group)
	}
	words := slices.Concat(args, flags)
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		words = slices.Concat(flags, []string{"--"}, args)
	}
	return render.Command(append([]string{"kubectl", "headgate", name}, words...))
}

func (r *whyResult) print(w io.Writer) {
	now := time.Now()
	columns := []string{"POLICY", "LIMIT", "KEY", "SINCE", "UNTIL", ">DENIALS", "LAST DENIED", "WHY"}
	tables := []*render.Table{
		render.NewTable(append([]string{"HELD BACK"}, columns...)...), render.NewTable(append([]string{"SHARED BY ALL"}, columns...)...),
		render.NewTable(append([]string{"DENIED EARLIER"}, columns...)...),
	}
	var blocks []enforcerBlock
	var lifts, sharedLifts []string
	for _, block := range r.Blocks {
		blocks, lifts = append(blocks, block.enforcerBlock), append(lifts, block.Lift)
	}
	held := len(blocks)
	for _, h := range r.Holds {
		tables[h.rank()].Add(string(h.State), render.Policy(h.Policy), h.Limit, h.Key,
			render.Moment(h.Since, now), render.Moment(h.Until, now), render.Count(h.Denials), render.Moment(h.LastDenied, now), h.Message)
		if h.State != wire.HoldEnded {
			held++
		}
		if h.Lift != "" && h.Shared {
			sharedLifts = append(sharedLifts, h.Lift)
		} else if h.Lift != "" {
			lifts = append(lifts, h.Lift)
		}
	}
	if pods := render.Plural(int64(r.Pods), "pod"); held > 0 {
		render.Line(w, "Found %s, by asking %s.", render.Plural(int64(held), "hold"), pods)
	} else if r.Pods > 0 {
		render.Line(w, "Found nothing that holds it back now, by asking %s.", pods)
	}
	render.Tables(w, blockTable("BLOCKED", blocks, now), tables[0], tables[1], tables[2], passTable(r.Passes, now))
	printLifts(w, "To lift:", lifts)
	printLifts(w, "To lift for every client:", sharedLifts)
}

// printLifts puts no comment after a command, which zsh would pass on as arguments.
func printLifts(w io.Writer, heading string, lifts []string) {
	if len(lifts) > 0 {
		render.Line(w, "")
		render.Line(w, "%s", heading)
	}
	for _, lift := range lifts {
		render.Line(w, "  %s", lift)
	}
}
