package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// noLimiter leaves the Envoy before it with nobody to ask.
var noLimiter = contender{"Envoy alone", kindBaseline, func(_ *scope, _ setup, b backends) *server {
	return &server{addr: b.upstream}
}}

// behindEnvoy puts an Envoy with one worker before a contender, which it asks about each request.
func (o *options) behindEnvoy(c contender) contender {
	return contender{c.name, c.kind, func(s *scope, set setup, b backends) *server {
		srv, addr := c.start(s, set, b), testenv.FreeAddr(s)
		config := s.write("envoy.yaml", envoyConfig(s, set, c, addr, srv.addr, b.upstream))
		envoy := launch(s, addr, nil, o.gateway, "--disable-hot-restart", "--concurrency", "1", "--log-level", "warning", "-c", config)
		srv.front, srv.addr = envoy.Process, addr
		return srv
	}}
}

// envoyConfig adapts the sample that users are given. It fails closed, so that a check that was
// not answered cannot pass for a fast one.
func envoyConfig(s *scope, set setup, limiter contender, listen, ask, upstream string) string {
	name := "envoy-rls.yaml"
	if set.door == doorEnvoyExtProc {
		name = "envoy-ext-proc.yaml"
	}
	text, err := os.ReadFile(testenv.Path(s, "config", "samples", "gateways", name))
	s.check(err)
	config := string(text)
	replace := func(pattern, with string) {
		found := regexp.MustCompile("(?s)" + pattern)
		if !found.MatchString(config) {
			s.Fatalf("%s no longer has %s", name, pattern)
		}
		config = found.ReplaceAllString(config, with)
	}
	for host, addr := range map[string]string{`0\.0\.0\.0`: listen, `headgate-default\.shop[a-z.]+`: ask, `orders\.shop[a-z.]+`: upstream} {
		replace(host+`, port_value: \d+`, fmt.Sprintf("127.0.0.1, port_value: %d", testenv.Port(addr)))
	}
	replace("STRICT_DNS", "STATIC")
	replace("shop/orders", firstTarget)
	if set.door == doorEnvoyExtProc {
		replace("failure_mode_allow: true", "failure_mode_allow: false")
		return config
	}
	replace("failure_mode_deny: false", "failure_mode_deny: true")
	// The optional Lua filter is for statuses other than 429, which no contender has.
	replace(`- name: headgate\.status.*?(- name: )`, "$1")
	switch {
	case limiter.name == noLimiter.name:
		replace(`- name: envoy\.filters\.http\.ratelimit.*?(- name: )`, "$1")
	case limiter.kind == kindPeer:
		replace("domain: headgate", "domain: "+firstTarget)
		replace(`rate_limits:.*?(\n *http_filters:)`, "rate_limits: ["+set.descriptorActions()+"]$1")
	}
	return config
}

// descriptorActions has Envoy send one descriptor for each limit, as a peer needs.
func (s setup) descriptorActions() string {
	var actions []string
	for _, l := range s.limits() {
		action := "generic_key: {descriptor_value: shared"
		if l.perUser {
			action = "request_headers: {header_name: " + userHeader
		}
		actions = append(actions, fmt.Sprintf("{actions: [{%s, descriptor_key: %s}}]}", action, l.name))
	}
	return strings.Join(actions, ", ")
}
