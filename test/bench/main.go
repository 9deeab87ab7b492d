// Command bench measures the enforcer beside servers that do nothing, and beside any peers whose
// binaries it is given. It needs Linux and redis-server, and sends load to loopback only.
//
// Each round starts every contender of a workload, on a new process and a new Redis. They take short
// turns under load, so that a machine's drift touches them all alike. Only ratios within one run mean anything.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
)

const (
	maxDuration = 30 * time.Second
	maxRounds   = 25
)

type options struct {
	headgate, previous, envoy, limitador, traefik, gateway string

	duration   time.Duration
	rounds     int
	workloads  []string
	contenders *regexp.Regexp
	manyKeys   int
	out        string
	profile    bool
}

func main() {
	log.SetFlags(0)
	if name := os.Getenv(baselineVariable); name != "" {
		log.Fatal(serveBaseline(name, os.Args[1:]))
	}
	o, err := parseFlags(os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = bench(ctx, o)
		stop()
	}
	if err != nil {
		log.Fatalf("bench: %v", err)
	}
}

func parseFlags(args []string) (*options, error) {
	o := &options{}
	var known []string
	for _, w := range o.allWorkloads() {
		known = append(known, w.name)
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	program := func(path *string, name, usage string) {
		flags.Func(name, usage, func(value string) (err error) {
			if *path, err = exec.LookPath(value); err == nil {
				*path, err = filepath.Abs(*path)
			}
			return err
		})
	}
	program(&o.headgate, "headgate", "`path` of the enforcer (default: build cmd/enforcer)")
	program(&o.previous, "previous", "`path` of another build of the enforcer, to compare this one with")
	program(&o.envoy, "envoy-ratelimit", "`path` of envoyproxy/ratelimit's server, to run it too")
	program(&o.limitador, "limitador", "`path` of limitador-server, to run it too")
	program(&o.traefik, "traefik", "`path` of Traefik 3.4 or later, to run it too")
	program(&o.gateway, "envoy", "`path` of Envoy, which the gateway workload needs")
	flags.DurationVar(&o.duration, "duration", 2*time.Second, "how long each contender is measured in a round, over all its turns")
	flags.IntVar(&o.rounds, "rounds", 3, "how often each contender is measured")
	workloads := flags.String("workloads", strings.Join(known, ","), "the workloads to run")
	contenders := flags.String("contenders", "", "run only the contenders whose name matches this `regexp`")
	flags.IntVar(&o.manyKeys, "many-keys", 1_000_000, "the larger number of keys in the keys workload")
	flags.StringVar(&o.out, "out", filepath.Join(".cache", "bench"), "`directory` for results.md, throughput.svg and profiles")
	flags.BoolVar(&o.profile, "profile", false, "save a CPU profile of each Headgate contender, under further load after its first measurement")
	err := flags.Parse(args)
	if err != nil {
		return nil, err
	}

	o.workloads = strings.FieldsFunc(*workloads, func(r rune) bool { return r == ',' || r == ' ' })
	o.contenders, err = regexp.Compile("(?i)" + *contenders)
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("%q is not a flag", flags.Arg(0))
	case err != nil:
		return nil, fmt.Errorf("-contenders: %w", err)
	case len(o.workloads) == 0 || slices.ContainsFunc(o.workloads, func(name string) bool { return !slices.Contains(known, name) }):
		return nil, fmt.Errorf("-workloads must be among %s", strings.Join(known, ","))
	case o.duration <= 0 || o.duration > maxDuration:
		return nil, fmt.Errorf("-duration must be above zero and at most %s", maxDuration)
	case o.rounds < 1 || o.rounds > maxRounds:
		return nil, fmt.Errorf("-rounds must be from 1 to %d", maxRounds)
	case o.manyKeys <= usualKeys || o.manyKeys > maxKeys:
		return nil, fmt.Errorf("-many-keys must be above %d and at most %d", usualKeys, maxKeys)
	}
	return o, nil
}

func bench(ctx context.Context, o *options) error {
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	var report string
	if err := within(ctx, func(s *scope) {
		if o.headgate == "" {
			o.headgate = testenv.EnforcerBinary(s)
		}
		report = describeRun(s, o)
	}); err != nil {
		return err
	}
	fmt.Print(report)

	var results []*result
	var faults []error
	for _, w := range o.allWorkloads() {
		w.entries = slices.DeleteFunc(w.entries, func(e entry) bool { return !o.contenders.MatchString(e.name) })
		if !slices.Contains(o.workloads, w.name) || len(w.entries) == 0 {
			continue
		}
		r := runWorkload(ctx, o, w)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		fmt.Print(r.markdown())
		report, results, faults = report+r.markdown(), append(results, r), append(faults, r.faults...)
	}
	if len(results) == 0 {
		return errors.New("-contenders matches no contender of these workloads")
	}
	faults = append(faults,
		os.WriteFile(filepath.Join(o.out, "results.md"), []byte(report), 0o644),
		os.WriteFile(filepath.Join(o.out, "throughput.svg"), []byte(chart(results)), 0o644))
	return errors.Join(faults...)
}
