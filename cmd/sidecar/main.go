// Command sidecar stands before an application in its pod, and asks an enforcer about each request.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/sidecar"
	"github.com/headgate-dev/headgate/internal/version"
	"github.com/headgate-dev/headgate/internal/wire"
)

const usage = `The Headgate sidecar forwards requests to the application beside it, if an enforcer allows them.

Usage:
  sidecar            run with the configuration in the variable HEADGATE_SIDECAR
  sidecar ready      exit with 0 if the running sidecar has bound its ports
  sidecar drain      tell the running sidecar that its pod is stopping
  sidecar --version

Example:
  HEADGATE_SIDECAR='{"ports":[{"listen":8000,"forward":9000,"enforcer":"127.0.0.1:8083","target":"shop/orders"}]}' sidecar
`

const (
	// drainTimeout is short, since in a pod the application has exited by the time of the signal.
	drainTimeout = 5 * time.Second
	// programBytes is for the program itself.
	programBytes = 16 << 20
)

func main() {
	logger := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	switch command := strings.Join(os.Args[1:], " "); command {
	case "--help", "-h":
		fmt.Print(usage)
	case "--version":
		fmt.Println(version.Version)
	case "", "ready", "drain":
		if err := run(command, logger); err != nil {
			logger.Error(strings.TrimSpace("sidecar "+command)+" failed", "error", err)
			os.Exit(1)
		}
	default:
		fmt.Fprintf(os.Stderr, "sidecar: unexpected argument %q\n\n%s", command, usage)
		os.Exit(2)
	}
}

func run(command string, logger *slog.Logger) error {
	config, err := sidecar.ParseConfig(os.Getenv(wire.SidecarEnv))
	if err != nil {
		return fmt.Errorf("%s: %w", wire.SidecarEnv, err)
	}
	switch command {
	case "ready":
		return sidecar.Ready(config)
	case "drain":
		return sidecar.Drain(config)
	}
	ips, err := sidecar.ParseIPs(os.Getenv("POD_IP"))
	if err != nil {
		return fmt.Errorf("POD_IP: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	logger.Info("starting", "version", version.Version)
	go oneThreadWhileQuiet(ctx, cpuTime)
	running, err := sidecar.Start(sidecar.Options{Sidecar: config, IPs: ips, Logger: logger, Memory: newBudget(logger)})
	if err != nil {
		return err
	}
	<-ctx.Done()
	stop() // a second signal ends the program at once
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	running.Shutdown(ctx)
	return nil
}

// newBudget follows the cgroup's limit, or else the machine's memory.
func newBudget(logger *slog.Logger) *budget.Budget {
	found, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		logger.Warn("the memory limit is unknown, so requests are not bounded", "error", err)
		return nil
	}
	limit := int64(min(found, math.MaxInt64/16))
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(limit/100*90-programBytes, limit/2))
	}
	return budget.New(max(limit/4*3-programBytes, limit/8))
}
