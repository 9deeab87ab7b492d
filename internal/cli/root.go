// Package cli is the commands of kubectl headgate.
package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/version"
)

// app is what all commands share.
type app struct {
	genericiooptions.IOStreams
	kube   *genericclioptions.ConfigFlags
	output string
	// managerNamespace holds the shared enforcer, unless a policy's status says otherwise.
	managerNamespace string
}

// Run runs a command line, the program's name first, and returns the exit code.
func Run(ctx context.Context, argv []string, streams genericiooptions.IOStreams) int {
	args := append([]string{}, argv[1:]...)
	// kubectl completes a plugin's arguments by running a program of this name.
	if strings.HasPrefix(filepath.Base(argv[0]), "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := (&app{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true)}).command()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	code := exitUsage // cobra's own errors are all about the command line
	if failure := (*failure)(nil); errors.As(err, &failure) {
		code = failure.code
	}
	for line := range strings.Lines("error: " + err.Error()) {
		render.Line(streams.ErrOut, "%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  "))
	}
	if code == exitUsage {
		render.Line(streams.ErrOut, "See '%s --help'.", command.CommandPath())
	}
	return code
}

func (a *app) command() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-headgate",
		Short: "Watch, check and try out Headgate's rate limits",
		Long: `Watch, check and try out Headgate's rate limits.

Exit codes: 0 success, 1 invalid or unreadable input, 2 wrong command line,
3 not found, 4 not permitted, 5 cluster, enforcer or Redis unavailable.
For coverage: 6 something is not limited, 7 the state of something is unknown.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl headgate"},
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			if formats := outputFormats(command); a.output != "" && !slices.Contains(formats, a.output) {
				return fail(exitUsage, "--output is %s, not %q", strings.Join(formats, " or "), a.output)
			}
			if len(content.IsDNS1123Label(a.managerNamespace)) > 0 {
				return fail(exitUsage, "--manager-namespace takes the name of a namespace, not %q", a.managerNamespace)
			}
			return nil
		},
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	a.kube.AddFlags(root.PersistentFlags())
	root.PersistentFlags().StringVarP(&a.output, "output", "o", "", "Print json or yaml in place of text")
	root.PersistentFlags().StringVar(&a.managerNamespace, "manager-namespace", v1alpha1.DefaultManagerNamespace,
		"The namespace of the manager and its shared enforcer, for files and for policies without a status")
	completeFlag(root, "manager-namespace", a.completeNamespaces)
	completeFlag(root, "output", func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return outputFormats(command), cobra.ShellCompDirectiveNoFileComp
	})
	completeFlag(root, "namespace", a.completeNamespaces)
	completeFlag(root, "context", a.completeContexts)
	root.AddCommand(a.topCommand(), a.coverageCommand(), a.whyCommand(), a.bansCommand(), a.blockCommand(),
		a.inspectCommand(), a.resetCommand(), a.allowCommand(), a.grantCommand(), a.historyCommand(),
		a.validateCommand(), a.explainCommand(), a.simulateCommand(), a.exportCommand(), a.keyCommand(), a.versionCommand())
	return root
}

// furtherFormat is the annotation of a command that has one more output format.
const furtherFormat = "further-format"

func outputFormats(command *cobra.Command) []string {
	return strings.Fields("json yaml " + command.Annotations[furtherFormat])
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the plugin's version", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(context.Context, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return a.print(map[string]string{"version": version.Version, "goVersion": runtime.Version(), "platform": platform}, func(w io.Writer) {
				render.Line(w, "kubectl-headgate %s (%s, %s)", version.Version, runtime.Version(), platform)
			})
		}),
	}
}

// print writes a result in the format that --output asks for.
func (a *app) print(result any, text func(io.Writer)) error {
	var out bytes.Buffer
	if a.output == "" {
		text(&out)
	} else if document, err := marshal(result, a.output); err != nil {
		return err
	} else {
		out.Write(document)
	}
	_, err := out.WriteTo(a.Out)
	return err
}

func marshal(result any, format string) ([]byte, error) {
	document, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return nil, err
	}
	escaped := render.AppendJSON(nil, document)
	if format == "yaml" {
		return yaml.JSONToYAML(escaped)
	}
	return append(escaped, '\n'), nil
}

// terminal returns the descriptor of a stream that is a terminal.
func terminal(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	return int(file.Fd()), true
}
