package cli

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/coverage"
	"github.com/headgate-dev/headgate/internal/cli/render"
)

var (
	coverageKinds = []string{v1alpha1.KindService, v1alpha1.KindHTTPRoute, v1alpha1.KindGRPCRoute}
	weakStates    = []string{string(coverage.Partial), string(coverage.Indirect), string(coverage.Shadow), string(coverage.Unlimited)}
)

type coverageCommand struct {
	*app
	all, showSkipped bool
	selector         string
	kinds, allowed   []string
}

func (a *app) coverageCommand() *cobra.Command {
	x := &coverageCommand{app: a}
	command := &cobra.Command{
		Use:   "coverage",
		Short: "Show which policies limit each route and HTTP Service, or why none does",
		Long: `Show which policies limit each route and HTTP Service, and how, or why none does.

It exits with 6 if any of them is not fully limited, and otherwise with 7 if the state of any is unknown.`,
		Example:           "  kubectl headgate coverage -A\n  kubectl headgate coverage -n shop -l exposed=true --allow Indirect",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              action(x.run),
	}
	flags := command.Flags()
	flags.BoolVarP(&x.all, "all-namespaces", "A", false, "Check every namespace except kube-* and the manager's")
	flags.StringVarP(&x.selector, "selector", "l", "", "Only the routes and Services with these labels")
	flags.StringSliceVar(&x.kinds, "kind", coverageKinds, "Only these kinds")
	flags.StringSliceVar(&x.allowed, "allow", nil, "States that do not fail the command: "+strings.Join(weakStates, ", "))
	flags.BoolVar(&x.showSkipped, "show-skipped", false, "Also list what is skipped, such as Services without an HTTP port")
	completeFlag(command, "kind", cobra.FixedCompletions(coverageKinds, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(command, "allow", cobra.FixedCompletions(weakStates, cobra.ShellCompDirectiveNoFileComp))
	return command
}

// choices reads the words of a flag in any letter case.
func choices[T ~string](flag string, typed, known []string) (chosen []T, err error) {
	for _, word := range typed {
		i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(word)) })
		if i < 0 {
			return nil, fail(exitUsage, "%s takes %s, not %q", flag, strings.Join(known, ", "), word)
		}
		chosen = append(chosen, T(known[i]))
	}
	return chosen, nil
}

func (x *coverageCommand) scope() (scope *coverage.Scope, err error) {
	scope = &coverage.Scope{ManagerNamespace: x.managerNamespace}
	if scope.Selector, err = labels.Parse(x.selector); err != nil {
		return nil, fail(exitUsage, "--selector: %w", err)
	}
	if len(x.kinds) == 0 {
		x.kinds = coverageKinds // an empty variable in a pipeline must not open the gate
	}
	scope.Kinds, err = choices[string]("--kind", x.kinds, coverageKinds)
	return scope, err
}

func (x *coverageCommand) run(ctx context.Context, _ []string) error {
	scope, err := x.scope()
	if err != nil {
		return err
	}
	allowed, err := choices[coverage.State]("--allow", x.allowed, weakStates)
	if err != nil {
		return err
	}
	c, err := x.connect()
	if err != nil {
		return err
	}
	if scope.Namespace = c.namespace; x.all {
		scope.Namespace = metav1.NamespaceAll
	}
	s, err := c.survey(ctx, scope)
	if err != nil {
		return err
	}
	report := s.Judge(scope)
	report.Notes = append(report.Notes, s.unlisted...)
	if err := x.print(report, func(w io.Writer) { report.Print(w, x.showSkipped) }); err != nil {
		return err
	}
	switch failed, unknown := report.Count(allowed); {
	case failed > 0:
		return fail(exitUnlimited, "found %s not fully limited; --allow names the states that may pass", render.Plural(failed, "target"))
	case unknown > 0:
		return fail(exitUnknown, "cannot determine the state of %s", render.Plural(unknown, "target"))
	case len(s.unlisted) > 0:
		return fail(exitUnknown, "cannot check the kinds that you may not list; --kind leaves them out")
	}
	return nil
}
