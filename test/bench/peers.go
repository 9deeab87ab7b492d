package main

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/test/bench/internal/load"
)

const (
	envoyDefaults   = "envoyproxy/ratelimit, defaults"
	envoyTuned      = "envoyproxy/ratelimit, tuned"
	traefikDefaults = "Traefik with Redis"
)

var envoyTuning = []string{lazyGC, "REDIS_POOL_SIZE=1", "REDIS_PIPELINE_WINDOW=150us", "LOCAL_CACHE_SIZE_IN_BYTES=10000000"}

func (o *options) rlsPeers() (peers []contender) {
	if o.envoy != "" {
		peers = append(peers, o.envoyPeer(envoyDefaults), o.envoyPeer(envoyTuned, envoyTuning...))
	}
	if o.limitador != "" {
		peers = append(peers, o.limitadorPeer("redis"), o.limitadorPeer("redis_cached"))
	}
	return peers
}

// accuracyPeers adds the setting with which envoyproxy/ratelimit spares a shared budget.
func (o *options) accuracyPeers() []contender {
	if o.envoy == "" {
		return o.rlsPeers()
	}
	const spare = "STOP_CACHE_KEY_INCREMENT_WHEN_OVERLIMIT"
	return append(o.rlsPeers(), o.envoyPeer("envoyproxy/ratelimit, "+spare, spare+"=true"))
}

func (o *options) proxyPeers() []contender {
	if o.traefik == "" {
		return nil
	}
	return []contender{o.traefikPeer(traefikDefaults), o.traefikPeer(traefikDefaults+", "+lazyGC, lazyGC)}
}

func freePort(s *scope) string {
	_, port, _ := net.SplitHostPort(testenv.FreeAddr(s))
	return port
}

func (o *options) envoyPeer(name string, tuning ...string) contender {
	return contender{name, kindPeer, func(s *scope, set setup, b backends) *server {
		config := "domain: " + firstTarget + "\ndescriptors:\n"
		for _, l := range set.limits() {
			unit := map[time.Duration]string{time.Second: "second", day: "day"}[l.window]
			config += fmt.Sprintf("- {key: %s, rate_limit: {unit: %s, requests_per_unit: %d}}\n", l.name, unit, l.amount)
		}
		root, port := filepath.Dir(filepath.Dir(s.write("config/limits.yaml", config))), freePort(s)
		return launch(s, "127.0.0.1:"+port, append([]string{
			"HOST=127.0.0.1", "PORT=" + freePort(s), "DEBUG_HOST=127.0.0.1", "DEBUG_PORT=" + freePort(s),
			"GRPC_HOST=127.0.0.1", "GRPC_PORT=" + port,
			"USE_STATSD=false", "DISABLE_STATS=true", "TRACING_ENABLED=false",
			"RUNTIME_ROOT=" + root, "RUNTIME_SUBDIRECTORY=.", "RUNTIME_WATCH_ROOT=false",
			"REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + b.redis[0],
		}, tuning...), o.envoy)
	}}
}

func (o *options) limitadorPeer(store string) contender {
	return contender{"Limitador, " + store, kindPeer, func(s *scope, set setup, b backends) *server {
		var config string
		for _, l := range set.limits() {
			variables := ""
			if l.perUser {
				variables = `"descriptors[0].user"`
			}
			config += fmt.Sprintf("- {namespace: %s, max_value: %d, seconds: %d, conditions: [], variables: [%s]}\n", firstTarget, l.amount, l.window/time.Second, variables)
		}
		port := freePort(s)
		return launch(s, "127.0.0.1:"+port, nil, o.limitador,
			"--rls-ip", "127.0.0.1", "--rls-port", port, "--http-ip", "127.0.0.1", "--http-port", freePort(s),
			s.write("limits.yaml", config), store, "redis://"+b.redis[0])
	}}
}

const traefikStatic = `
global: {checkNewVersion: false, sendAnonymousUsage: false}
entryPoints: {web: {address: %q}}
providers: {file: {filename: %q, watch: false}}
`

const traefikDynamic = `
http:
  routers:
    api: {rule: 'PathPrefix("/")', service: api, middlewares: [limit]}
  services:
    api: {loadBalancer: {servers: [{url: "http://%s"}]}}
  middlewares:
    limit:
      rateLimit:
        average: %d
        burst: %[2]d
        period: 24h
        sourceCriterion: {requestHeaderName: %s}
        redis: {endpoints: [%q]}
`

func (o *options) traefikPeer(name string, env ...string) contender {
	return contender{name, kindPeer, func(s *scope, set setup, b backends) *server {
		addr := testenv.FreeAddr(s)
		dynamic := s.write("dynamic.yaml", fmt.Sprintf(traefikDynamic, b.upstream, set.limit, userHeader, b.redis[0]))
		srv := launch(s, addr, env, o.traefik, "--configFile="+s.write("static.yaml", fmt.Sprintf(traefikStatic, addr, dynamic)))
		srv.await(s, func() error { // it listens before it has its routes
			probe, err := load.HTTP(s.ctx, load.Plan{Addrs: []string{addr}, Connections: 1, Requests: 1, Duration: time.Minute, Request: set.requests(0)})
			if err == nil && probe.Failed > 0 {
				return errors.New(probe.Failure)
			}
			return err
		})
		return srv
	}}
}
