package cli

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headgate-dev/headgate/internal/cli/render"
)

// The severities of findings. Only an error fails.
const (
	severityError   = "error"
	severityWarning = "warning"
	severityNote    = "note"
)

// validation is what some files hold, and what is wrong with them.
type validation struct {
	Valid bool `json:"valid"`
	// Policies and Enforcers name those without errors.
	Policies  []string  `json:"policies"`
	Enforcers []string  `json:"enforcers"`
	Findings  []finding `json:"findings"`

	compiled []givenPolicy
}

type finding struct {
	Severity string `json:"severity"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Object   string `json:"object,omitempty"`
	Field    string `json:"field,omitempty"`
	Message  string `json:"message"`
}

func (a *app) validateCommand() *cobra.Command {
	var files []string
	command := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check policies offline, as the cluster would",
		Long: `Check policies offline, as the cluster would: by the schema, and then by the manager's own checks.

Pass enforcers and consumers ConfigMaps too, to have them checked. Other kinds are ignored.`,
		Example:           "  kubectl headgate validate -f policies/\n  kustomize build overlays/prod | kubectl headgate validate -f -",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(_ context.Context, args []string) error {
			if len(files) == 0 {
				return fail(exitUsage, "give -f FILE, -f DIRECTORY or -f - for standard input")
			}
			// The shell turns -f *.yaml into one flag and arguments.
			result, err := a.check(append(files, args...))
			if err != nil {
				return err
			}
			if err := a.print(result, result.print); err != nil {
				return err
			}
			return result.err()
		}),
	}
	command.Flags().StringArrayVarP(&files, "filename", "f", nil, "A file, a directory, or - for standard input; repeatable")
	return command
}

func (v *validation) errors() (count int64) {
	for _, f := range v.Findings {
		if f.Severity == severityError {
			count++
		}
	}
	return count
}

func (v *validation) err() error {
	if v.Valid {
		return nil
	}
	return fail(exitInvalid, "found %s", render.Plural(v.errors(), "error"))
}

func (v *validation) print(w io.Writer) {
	for _, f := range v.Findings {
		f.print(w)
	}
	if v.Valid {
		printValid(w, len(v.Policies), "policy", "policies")
		printValid(w, len(v.Enforcers), "enforcer", "enforcers")
	}
}

func printValid(w io.Writer, count int, one, several string) {
	switch {
	case count == 1:
		render.Line(w, "1 %s is valid.", one)
	case count > 1:
		render.Line(w, "%d %s are valid.", count, several)
	}
}

func (f finding) print(w io.Writer) {
	if f.Line > 0 {
		f.File += ":" + strconv.Itoa(f.Line)
	}
	parts := []string{f.Severity, f.File, f.Object, f.Field, f.Message}
	render.Line(w, "%s", strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
}
