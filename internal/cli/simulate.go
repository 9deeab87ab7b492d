package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/headgate-dev/headgate/internal/cli/accesslog"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/cli/simulate"
)

type simulateCommand struct {
	*app
	files, compareFiles, fields     []string
	policy, comparePolicy, unitName string
	options                         simulate.Options
}

func (a *app) simulateCommand() *cobra.Command {
	s := &simulateCommand{app: a}
	command := &cobra.Command{
		Use:   "simulate (-f FILE | --policy POLICY) LOG...",
		Short: "Replay an access log through a policy, and see who would be denied",
		Long: `Replay an access log through a policy, and see who would be denied.

A log is JSON, W3C (CloudFront, IIS), the common or combined format, or the text of Envoy, Istio,
HAProxy, Caddy or an AWS load balancer. It may be compressed with gzip, and its lines may carry the
prefixes of kubectl, Docker Compose or syslog. Several logs are merged by time, and - is standard
input. Nothing is sent to an enforcer.

A policy on a route gets only that route's requests if the log has Envoy Gateway's route_name.`,
		Example: `  kubectl headgate simulate -f policy.yaml access.log access.log.1.gz
  kubectl logs deploy/gateway | kubectl headgate simulate --policy orders --compare stricter.yaml -
  kubectl headgate simulate -f policy.yaml --field claim.sub=user_id access.json`,
		RunE: action(s.run),
	}
	flags := command.Flags()
	flags.StringArrayVarP(&s.files, "filename", "f", nil, "A file or directory with the policy, and with its enforcer and consumers if it has them")
	flags.StringVar(&s.policy, "policy", "", "The policy's name, in the files or, without -f, in the cluster")
	flags.StringArrayVar(&s.compareFiles, "compare", nil, "A file or directory with a second policy to compare with the first")
	flags.StringVar(&s.comparePolicy, "compare-policy", "", "The second policy's name, in --compare or, without that, in the same place as the first")
	flags.StringArrayVar(&s.fields, "field", nil, "FIELD=NAME: where the log has a field, as a name, a column number or HAProxy's capture.N. FIELD is time, date, end, ip, request, "+
		"method, path, query, host, status, duration, route, consumer, cost, header.X, response-header.X, cookie.X, claim.X or attribute.X")
	flags.StringVar(&s.unitName, "duration-unit", "", "The unit of durations that are bare numbers: s, ms, us or ns")
	flags.IntVar(&s.options.TopKeys, "top", 10, "How many keys to show for each limit")
	flags.BoolVar(&s.options.Enforce, "enforce", false, "Treat Shadow as Enforce, so that its delays and bans apply")
	completeFlag(command, "policy", a.completePolicies)
	completeFlag(command, "compare-policy", a.completePolicies)
	completeFlag(command, "duration-unit", cobra.FixedCompletions([]string{"s", "ms", "us", "ns"}, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (s *simulateCommand) run(ctx context.Context, logs []string) error {
	if err := s.readFlags(logs); err != nil {
		return err
	}
	policies, err := s.policies(ctx)
	if err != nil {
		return err
	}
	progress := &progress{out: s.ErrOut, next: time.Now().Add(progressEvery)}
	var inputs []accesslog.Input
	for _, path := range logs {
		if path == "-" {
			inputs, progress.unbounded = append(inputs, accesslog.Input{Name: "standard input", Reader: s.In}), true
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		inputs = append(inputs, accesslog.Input{Name: path, Reader: progress.watch(file)})
	}
	if _, ok := terminal(s.ErrOut); ok {
		s.options.Progress = progress.show
	}
	report, err := simulate.Run(ctx, inputs, policies, s.options)
	progress.erase()
	if err != nil {
		return err
	}
	if err := s.print(report, report.Print); err != nil {
		return err
	}
	for _, policy := range report.Policies {
		if !policy.Simulated() {
			return fail(exitInvalid, "none of the limits of %s could be simulated", policy.Policy)
		}
	}
	return nil
}

func (s *simulateCommand) readFlags(logs []string) error {
	switch {
	case len(logs) == 0:
		return fail(exitUsage, "name a log file, or - for standard input")
	case len(s.files) == 0 && s.policy == "":
		return fail(exitUsage, "give a policy: -f FILE, or --policy NAME for one in the cluster")
	case len(slices.Compact(slices.Sorted(slices.Values(logs)))) < len(logs):
		return fail(exitUsage, "a log is named twice, which would double its requests")
	case s.options.TopKeys < 0:
		return fail(exitUsage, "--top cannot be negative")
	}
	if err := oneStdin(slices.Concat(logs, s.files, s.compareFiles)); err != nil {
		return err
	}
	units := map[string]time.Duration{"": 0, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
	var known bool
	if s.options.Log.DurationUnit, known = units[s.unitName]; !known {
		return fail(exitUsage, "--duration-unit is s, ms, us or ns, not %q", s.unitName)
	}
	s.options.Log.Names = map[accesslog.Field]string{}
	for _, text := range s.fields {
		left, name, err := cutPair("--field", text, "=")
		if err != nil {
			return err
		}
		field, err := accesslog.ParseField(left)
		if err != nil {
			return fail(exitUsage, "--field: %w", err)
		}
		s.options.Log.Names[field] = strings.TrimPrefix(name, "$")
	}
	return nil
}

func (s *simulateCommand) policies(ctx context.Context) ([]simulate.Policy, error) {
	given, err := s.loadPolicies(ctx, s.files, s.policy)
	if err != nil {
		return nil, err
	}
	first, err := only(given, s.policy, "--policy")
	if err != nil || (len(s.compareFiles) == 0 && s.comparePolicy == "") {
		return []simulate.Policy{first}, err
	}
	if len(s.compareFiles) > 0 || len(s.files) == 0 {
		if given, err = s.loadPolicies(ctx, s.compareFiles, s.comparePolicy); err != nil {
			return nil, err
		}
	}
	name := s.comparePolicy
	if name == "" && len(named(given, first.ID())) == 1 {
		name = first.ID()
	}
	second, err := only(given, name, "--compare-policy")
	return []simulate.Policy{first, second}, err
}

const progressEvery = 200 * time.Millisecond

// progress is one line on the terminal that says how much of the logs has been read.
type progress struct {
	out io.Writer
	// The log is read on another goroutine than the one that shows this.
	read      atomic.Int64
	size      int64
	unbounded bool
	next      time.Time
	shown     bool
}

func (p *progress) watch(file *os.File) io.Reader {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		p.size += info.Size()
	} else {
		p.unbounded = true
	}
	return io.TeeReader(file, p)
}

func (p *progress) Write(data []byte) (int, error) {
	p.read.Add(int64(len(data)))
	return len(data), nil
}

func (p *progress) show(lines int64) {
	if time.Now().Before(p.next) {
		return
	}
	text := render.Plural(lines, "line")
	if !p.unbounded {
		read := p.read.Load()
		text = render.Bar(read, p.size, 2*barCells) + " " + render.Percent(read, p.size) + ", " + text
	}
	fmt.Fprint(p.out, "\r"+eraseLine+text)
	p.next, p.shown = time.Now().Add(progressEvery), true
}

func (p *progress) erase() {
	if p.shown {
		fmt.Fprint(p.out, "\r"+eraseLine)
	}
}
