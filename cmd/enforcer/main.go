// Command enforcer applies RateLimitPolicies to requests. It takes them from files, or from the
// ConfigMaps that the manager writes.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
	_ "time/tzdata" // calendar quotas name time zones, and the image has no zone files

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/enforcer/server"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/enforcer/store/memory"
	"github.com/headgate-dev/headgate/internal/enforcer/store/redisstore"
	"github.com/headgate-dev/headgate/internal/source"
	"github.com/headgate-dev/headgate/internal/version"
	"github.com/headgate-dev/headgate/internal/wire"
)

// minTicketKey is the shortest key that signs tickets, in bytes.
const minTicketKey = 16

func main() {
	settings, err := parseFlags(os.Args[1:], os.Stdout)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return
	case err != nil:
		fmt.Fprintf(os.Stderr, "enforcer: %v\nRun enforcer --help for the flags.\n", err)
		os.Exit(2)
	case settings.version:
		fmt.Println(version.Version)
		return
	}

	logger := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: settings.logLevel}))
	slog.SetDefault(logger)
	klog.SetLogger(logr.FromSlogHandler(logger.Handler()))
	tuneGC()

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if err := run(ctx, settings, logger); err != nil {
		logger.Error("the enforcer cannot run", "error", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, settings *settings, logger *slog.Logger) error {
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	options := settings.server
	options.Logger, options.Registry = logger, prometheus.NewRegistry()
	options.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if options.Memory = newBudget(settings.memoryLimit, logger); options.Memory != nil {
		options.Registry.MustRegister(options.Memory)
	}

	var err error
	if options.Watch, err = settings.watcher(logger); err != nil {
		return err
	}
	if options.Guard, err = token.Load(lifetime, settings.checkTokenFile); err != nil {
		return fmt.Errorf("--check-token-file: %w", err)
	}
	if options.Namespaces, err = settings.namespaces(); err != nil {
		return fmt.Errorf("preparing to read the cluster's keys: %w", err)
	}
	options.Guard.AlsoAdmit(options.Namespaces)
	if options.TicketKey, err = readTicketKey(settings.ticketKeyFile); err != nil {
		return fmt.Errorf("--ticket-key-file: %w", err)
	}
	if options.Usage, err = settings.usage.api(lifetime, settings.enforcer); err != nil {
		return err
	}
	if options.BansGuard, err = token.Load(lifetime, settings.bansTokenFile); err != nil {
		return fmt.Errorf("--bans-token-file: %w", err)
	}
	notifications, err := settings.usage.notifications(settings.enforcer)
	if err != nil {
		return err
	}
	counters, closeStore, err := settings.openStore(options.Registry, logger)
	if err != nil {
		return fmt.Errorf("setting up Redis: %w", err)
	}
	defer closeStore()
	var flushSpans func()
	options.Tracer, flushSpans = startTracing(lifetime, logger)
	defer flushSpans()

	logger.Info("starting", "version", version.Version, "redis", settings.usesRedis())
	options.Engine = enforcer.New(enforcer.Options{
		Store: counters, Enforcer: settings.enforcer, Logger: logger, Registerer: options.Registry, Replicas: settings.replicas, Notifications: notifications,
	})
	return server.Run(ctx, options)
}

func (s *settings) watcher(logger *slog.Logger) (func(context.Context, func(wire.Snapshot)) error, error) {
	if s.policies != "" {
		return func(ctx context.Context, apply func(wire.Snapshot)) error {
			return source.WatchFiles(ctx, s.policies, logger, apply)
		}, nil
	}
	config, err := s.restConfig()
	if err != nil {
		return nil, fmt.Errorf("--enforcer needs to run in a pod, or a --kubeconfig: %w", err)
	}
	namespace, name, _ := strings.Cut(s.enforcer, "/")
	return func(ctx context.Context, apply func(wire.Snapshot)) error {
		return source.WatchConfigMaps(ctx, config, namespace, name, logger, apply)
	}, nil
}

// namespaces returns nil in file mode.
func (s *settings) namespaces() (*identity.Namespaces, error) {
	if s.enforcer == "" {
		return nil, nil
	}
	config, err := s.restConfig()
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	namespace, name, _ := strings.Cut(s.enforcer, "/")
	return identity.NewNamespaces(client, server.JoinPath("openid/v1/jwks").String(), wire.Audience(namespace, name), time.Now), nil
}

// restConfig never falls back on the user's current context.
func (s *settings) restConfig() (*rest.Config, error) {
	if s.kubeconfig == "" {
		return rest.InClusterConfig()
	}
	return clientcmd.BuildConfigFromFlags("", s.kubeconfig)
}

func (s *settings) openStore(registerer prometheus.Registerer, logger *slog.Logger) (store.Store, func(), error) {
	if !s.usesRedis() {
		return memory.New(memory.Options{}), func() {}, nil
	}
	options := s.redis
	options.Registerer, options.Logger = registerer, logger
	counters, err := redisstore.New(options)
	return counters, func() { _ = counters.Close() }, err
}

// readTicketKey returns nil without a path, for which the check API makes up a key.
func readTicketKey(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key := bytes.TrimSpace(content)
	if len(key) < minTicketKey {
		return nil, fmt.Errorf("%s must hold at least %d bytes; make one with: openssl rand -hex 32", path, minTicketKey)
	}
	return key, nil
}
