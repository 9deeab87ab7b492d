package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/headgate-dev/headgate/internal/enforcer/admin"
	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/enforcer/server"
	"github.com/headgate-dev/headgate/internal/enforcer/store/redisstore"
	"github.com/headgate-dev/headgate/internal/wire"
)

const usage = `The Headgate enforcer applies RateLimitPolicies to requests.

Usage:
  enforcer --policies FILE_OR_DIR [--redis-url URL] [--proxy TARGET=LISTEN=UPSTREAM]...
  enforcer --enforcer NAMESPACE/NAME [flags]

Example:
  enforcer --policies orders.yaml --proxy shop/orders=127.0.0.1:8000=http://127.0.0.1:9000

Flags:
`

var namespacedName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9.-]*$`)

// settings are the flags, parsed and checked.
type settings struct {
	policies, enforcer, kubeconfig string
	checkTokenFile, ticketKeyFile  string
	bansTokenFile                  string
	replicas                       int
	memoryLimit                    memoryLimit
	logLevel                       slog.Level
	version                        bool
	server                         server.Options
	redis                          redisstore.Options
	usage                          usageSettings
}

func (s *settings) usesRedis() bool { return s.redis.URL != "" || len(s.redis.Addresses) > 0 }

// parseFlags returns pflag.ErrHelp once it has written the help.
func parseFlags(args []string, help io.Writer) (*settings, error) {
	s := &settings{}
	flags := pflag.NewFlagSet("enforcer", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() { fmt.Fprint(help, usage, flags.FlagUsages()) }
	routes := s.define(flags)
	switch err := flags.Parse(args); {
	case err != nil:
		return nil, err
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; name a policy file with --policies", flags.Arg(0))
	case s.version:
		return s, nil
	}
	for id, text := range *routes {
		route, err := parseRoute(text)
		if err != nil {
			return nil, fmt.Errorf("--proxy: %w", err)
		}
		route.ID = id
		s.server.Routes = append(s.server.Routes, route)
	}
	s.server.InCluster = s.enforcer != ""
	for _, check := range []func(*pflag.FlagSet) error{s.checkMode, s.checkRedis, s.checkAddresses, s.checkNumbers, s.usage.check} {
		if err := check(flags); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *settings) define(flags *pflag.FlagSet) (routes *[]string) {
	flags.StringVar(&s.policies, "policies", "", "read policies from this `FILE_OR_DIR`, and again when it changes")
	routes = flags.StringArray("proxy", nil, "proxy a target, as `TARGET=LISTEN=UPSTREAM`; may be repeated")
	flags.IntVar(&s.replicas, "replicas", 1, "with --policies: the `number` of enforcers that share a limit while Redis is down, and prefetch from it")
	flags.StringVar(&s.enforcer, "enforcer", "", "run as a pod of the RateLimitEnforcer `NAMESPACE/NAME`")
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "with --enforcer: the kubeconfig `file` to use instead of the pod's service account")
	flags.StringVar(&s.server.ProxyHost, "proxy-host", "", "with --enforcer: bind the proxy's ports on this `IP` only")

	flags.StringVar(&s.server.HTTPAddr, "http-addr", fmt.Sprintf(":%d", wire.HTTPPort), "`address` of the check API and forward-auth")
	flags.StringVar(&s.server.GRPCAddr, "grpc-addr", fmt.Sprintf(":%d", wire.GRPCPort), "`address` of Envoy's ext_authz and rate limit service")
	flags.StringVar(&s.server.ExtProcAddr, "extproc-addr", "", fmt.Sprintf("`address` of Envoy's ext_proc, such as :%d (default off)", wire.ExtProcPort))
	flags.StringVar(&s.server.SidecarAddr, "sidecar-addr", "", fmt.Sprintf("`address` that sidecars connect to, such as :%d (default off)", wire.SidecarPort))
	flags.StringVar(&s.server.MetricsAddr, "metrics-addr", fmt.Sprintf(":%d", wire.MetricsPort), "`address` of metrics, probes and the report")
	flags.StringVar(&s.server.AdminAddr, "admin-addr", fmt.Sprintf("127.0.0.1:%d", wire.AdminPort), "loopback `address` of the admin API")
	flags.StringVar(&s.checkTokenFile, "check-token-file", "", "`file` with a token that gateways, applications and sidecars must send with their checks")
	flags.StringVar(&s.ticketKeyFile, "ticket-key-file", "", "`file` with the key that signs tickets, the same on all replicas (default random)")

	s.usage.define(flags)
	flags.StringVar(&s.bansTokenFile, "bans-token-file", "", "`file` with the token for /v1/bans, which lists banned and blocked addresses (default off)")

	flags.StringVar(&s.redis.URL, "redis-url", "", "keep counters in the Redis at this redis:// or rediss:// `URL` (default in memory)")
	flags.StringArrayVar(&s.redis.Addresses, "redis-addr", nil, "`HOST:PORT` of Redis, a Sentinel or a Cluster node, in place of --redis-url; may be repeated")
	flags.StringVar(&s.redis.Topology, "redis-topology", "", "`topology` behind --redis-addr: Standalone (the default), Sentinel or Cluster")
	flags.StringVar(&s.redis.MasterName, "redis-master-name", "", "`name` of the primary that the Sentinels watch")
	flags.IntVar(&s.redis.Database, "redis-database", 0, "database `number`, with --redis-addr")
	flags.StringVar(&s.redis.CredentialsDir, "redis-credentials-dir", "", "`directory` with the files username, password and sentinelPassword")
	flags.BoolVar(&s.redis.TLS, "redis-tls", false, "connect to Redis with TLS")
	flags.StringVar(&s.redis.TLSDir, "redis-tls-dir", "", "`directory` with ca.crt, and optionally tls.crt and tls.key")
	flags.StringVar(&s.redis.TLSServerName, "redis-tls-server-name", "", "`name` that the certificates of Redis must hold (default the host that is dialled)")
	flags.StringVar(&s.redis.KeyPrefix, "redis-key-prefix", "headgate", "`prefix` of every Redis key")
	flags.DurationVar(&s.redis.Timeout, "redis-timeout", 100*time.Millisecond, "how long a request waits for Redis before onStoreError applies")

	flags.DurationVar(&s.server.DrainDelay, "drain-delay", 0, "how long to keep accepting requests after SIGTERM")
	flags.DurationVar(&s.server.DrainTimeout, "drain-timeout", 30*time.Second, "how long open requests may take after that, or after their route is removed")
	flags.Var(&s.memoryLimit, "memory-limit", "memory limit, as a `size` such as 512Mi; requests that would exceed it get 503 (default the cgroup's limit)")
	flags.BoolVar(&s.server.Pprof, "pprof", false, "serve /debug/pprof/ on --admin-addr")
	flags.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "`level` to log from: debug, info, warn or error")
	flags.BoolVar(&s.version, "version", false, "print the version")
	return routes
}

func (s *settings) checkMode(flags *pflag.FlagSet) error {
	switch {
	case (s.policies == "") == (s.enforcer == ""):
		return errors.New("give either --policies FILE_OR_DIR or --enforcer NAMESPACE/NAME")
	case s.policies != "":
		return refuseAny(flags, "works only with --enforcer", "kubeconfig", "proxy-host", "usage-namespace")
	case !namespacedName.MatchString(s.enforcer):
		return fmt.Errorf("--enforcer %q is not NAMESPACE/NAME", s.enforcer)
	}
	return refuseAny(flags, "works only with --policies; in a cluster the manager decides it", "replicas")
}

func (s *settings) checkRedis(flags *pflag.FlagSet) error {
	if s.redis.URL != "" {
		return refuseAny(flags, "cannot be combined with --redis-url", "redis-addr", "redis-topology", "redis-master-name", "redis-database")
	}
	if s.usesRedis() {
		return nil
	}
	return refuseAny(flags, "needs --redis-url or --redis-addr", "redis-topology", "redis-master-name", "redis-database",
		"redis-credentials-dir", "redis-tls", "redis-tls-dir", "redis-tls-server-name", "redis-key-prefix", "redis-timeout")
}

func (s *settings) checkAddresses(flags *pflag.FlagSet) error {
	for _, name := range []string{"http-addr", "grpc-addr", "extproc-addr", "sidecar-addr", "metrics-addr", "admin-addr"} {
		if name == "extproc-addr" && s.server.ExtProcAddr == "" || name == "sidecar-addr" && s.server.SidecarAddr == "" {
			continue
		}
		host, _, err := splitAddr(flags.Lookup(name).Value.String())
		if err != nil {
			return fmt.Errorf("--%s: %w", name, err)
		}
		if name == "admin-addr" && !admin.IsLoopback(host) {
			return fmt.Errorf("--admin-addr %q is not a loopback address such as 127.0.0.1:%d; the admin API has no authentication", s.server.AdminAddr, wire.AdminPort)
		}
	}
	if _, err := netip.ParseAddr(s.server.ProxyHost); s.server.ProxyHost != "" && err != nil {
		return fmt.Errorf("--proxy-host %q is not an IP address", s.server.ProxyHost)
	}
	taken := map[string]bool{}
	for _, route := range s.server.Routes {
		if taken[route.Listen] {
			return fmt.Errorf("--proxy: two routes listen on %s; each needs its own port", route.Listen)
		}
		taken[route.Listen] = route.Port != 0
	}
	return nil
}

func (s *settings) checkNumbers(*pflag.FlagSet) error {
	switch {
	case s.replicas < 1:
		return errors.New("--replicas must be at least 1")
	case s.redis.Timeout <= 0:
		return errors.New("--redis-timeout must be more than 0")
	case s.server.DrainDelay < 0 || s.server.DrainTimeout < 0:
		return errors.New("--drain-delay and --drain-timeout cannot be negative")
	}
	return nil
}

// refuseAny returns an error for the first of the named flags that was given.
func refuseAny(flags *pflag.FlagSet, why string, names ...string) error {
	for _, name := range names {
		if flags.Changed(name) {
			return fmt.Errorf("--%s %s", name, why)
		}
	}
	return nil
}

// parseRoute reads NAMESPACE/NAME[:SECTION]=LISTEN=UPSTREAM.
func parseRoute(text string) (proxy.Route, error) {
	var route proxy.Route
	parts := strings.SplitN(text, "=", 3)
	if len(parts) != 3 {
		return route, fmt.Errorf("%q is not TARGET=LISTEN=UPSTREAM, such as shop/orders=127.0.0.1:8000=http://127.0.0.1:9000", text)
	}
	route.Target, route.Section, _ = strings.Cut(parts[0], ":")
	if !namespacedName.MatchString(route.Target) {
		return route, fmt.Errorf("the target %q is not NAMESPACE/NAME; a policy without a namespace is in default", route.Target)
	}
	var err error
	route.Listen = parts[1]
	if _, route.Port, err = splitAddr(route.Listen); err != nil {
		return route, err
	}
	upstream, err := url.Parse(parts[2])
	if err != nil || upstream.Hostname() == "" || upstream.Scheme != "http" && upstream.Scheme != "https" {
		return route, fmt.Errorf("the upstream of %s is not http://HOST[:PORT] or https://HOST[:PORT]", route.Target)
	}
	if upstream.User != nil || strings.TrimPrefix(upstream.RequestURI(), "/") != "" || upstream.Fragment != "" {
		return route, fmt.Errorf("the upstream of %s can have only a host and a port; requests keep their own path and credentials", route.Target)
	}
	route.Upstream = upstream.Scheme + "://" + upstream.Host
	if upstream.Scheme == "https" {
		route.Host = upstream.Host
	}
	return route, nil
}

func splitAddr(addr string) (host string, port int, err error) {
	host, portText, splitErr := net.SplitHostPort(addr)
	number, parseErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || parseErr != nil {
		return "", 0, fmt.Errorf("%q is not HOST:PORT or :PORT", addr)
	}
	return host, int(number), nil
}
