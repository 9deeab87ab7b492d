package forwardauth

import (
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
)

// Headers that carry what a gateway cannot relay by itself. The recipes put it back.
const (
	statusHeader      = "X-Headgate-Status"
	contentTypeHeader = "X-Headgate-Content-Type"
	bodyHeader        = "X-Headgate-Body"
)

// gateway is one gateway's way of asking and of being refused. Each passes on the client's
// headers and overwrites only a few, so read believes those few and never falls back on others.
type gateway struct {
	read       func(told *forwarded, r *http.Request, rest string, into *rules.Request)
	deny       func(w http.ResponseWriter, status int, contentType, body string)
	appendsURI bool
}

var gateways = map[string]gateway{
	"nginx":   {read: readNginx, deny: denyNginx},
	"traefik": {read: readXForwarded, deny: denyPlainly},
	"caddy":   {read: readXForwarded, deny: denyPlainly},
	"envoy":   {read: readEnvoy, deny: denyEnvoy, appendsURI: true},
}

// readNginx reads the headers that ingress-nginx sets too. There a client can set X-Original-URI.
func readNginx(told *forwarded, _ *http.Request, _ string, into *rules.Request) {
	const urlHeader = "X-Original-URL"
	// Cut by hand: the path must stay undecoded, and nginx lets "?" and "#" into a host.
	_, url, _ := strings.Cut(told.one(urlHeader), "://")
	if slash := strings.IndexByte(url, '/'); slash >= 0 {
		into.Host, into.URI = url[:slash], url[slash:]
	} else {
		told.fail(urlHeader, "to a whole URL, such as $scheme://$host$request_uri")
	}
	into.Method = told.one("X-Original-Method")
	into.Peer = told.address("X-Real-IP", told.one("X-Real-IP"))
}

func readXForwarded(told *forwarded, _ *http.Request, _ string, into *rules.Request) {
	into.URI = told.one("X-Forwarded-Uri")
	into.Method = told.one("X-Forwarded-Method")
	into.Host = told.header.Get("X-Forwarded-Host") // an HTTP/1.0 client may name no host
	// The gateway wrote the last entry. Whether to believe the others is for a policy to say.
	hops := strings.Join(told.header.Values("X-Forwarded-For"), ",")
	into.Peer = told.address("X-Forwarded-For", hops[strings.LastIndexByte(hops, ',')+1:])
}

// readEnvoy does not look at X-Forwarded-For, which by default Envoy leaves as the client sent it.
func readEnvoy(told *forwarded, r *http.Request, rest string, into *rules.Request) {
	into.URI, into.Method, into.Host = rest, r.Method, r.Host
	into.Peer = told.address("X-Headgate-Peer", told.one("X-Headgate-Peer"))
}

func denyPlainly(w http.ResponseWriter, status int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// denyNginx answers 403, as nginx makes a 500 of a 429, and repeats in headers what nginx drops.
func denyNginx(w http.ResponseWriter, status int, contentType, body string) {
	w.Header().Set(statusHeader, strconv.Itoa(status))
	w.Header().Set(contentTypeHeader, contentType)
	w.Header().Set(bodyHeader, strings.Map(spaceForControl, body))
	denyPlainly(w, http.StatusForbidden, contentType, body)
}

func spaceForControl(r rune) rune {
	if r < ' ' || r == 0x7f {
		return ' '
	}
	return r
}

// denyEnvoy never answers 5xx, which Envoy takes for an outage and may let the request through.
func denyEnvoy(w http.ResponseWriter, status int, contentType, body string) {
	if status >= http.StatusInternalServerError {
		w.Header().Set(statusHeader, strconv.Itoa(status))
		status = http.StatusTooManyRequests
	}
	denyPlainly(w, status, contentType, body)
}

// forwarded reads the headers that a gateway must set, and keeps the first problem with them.
type forwarded struct {
	header          http.Header
	faulty, problem string
}

func (f *forwarded) fail(name, how string) {
	if f.problem == "" {
		f.faulty, f.problem = name, "the gateway must set the header "+name+" "+how
	}
}

func (f *forwarded) one(name string) string {
	values := f.header.Values(name)
	switch {
	case len(values) > 1:
		f.fail(name, "once, in place of the client's")
	case len(values) == 0 || values[0] == "":
		f.fail(name, "on every check")
	default:
		return values[0]
	}
	return ""
}

func (f *forwarded) address(name, value string) netip.Addr {
	addr, err := netip.ParseAddr(strings.TrimSpace(value))
	if err != nil {
		f.fail(name, "to the IP address that it got the request from")
	}
	return addr
}
