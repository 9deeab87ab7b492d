package accesslog

import (
	"slices"
	"strings"
	"time"
)

// knownNames lists what nginx, Envoy, Traefik, Caddy, Elastic and Google Cloud call each field,
// best first.
var knownNames = map[Field][]string{
	Time: {"start_time", "StartUTC", "StartLocal", "msec", "time_iso8601", "time_local", "ts", "timestamp", "time", "datetime", "date"},
	IP: {"remote_addr", "downstream_remote_address", "downstream_remote_address_without_port", "ClientHost", "ClientAddr",
		"request.client_ip", "request.remote_ip", "request.remote_addr", "client_ip", "remote_ip", "remote_address",
		"httpRequest.remoteIp", "source.ip", "client.address", "req.remoteAddress", "ip", "client", "remote"},
	Request: {"request", "request_line"},
	Method:  {"request_method", "method", "http_method", "http.request.method", "httpRequest.requestMethod", "req.method", "verb"},
	Path: {"request_uri", "x-envoy-origin-path", "RequestPath", "httpRequest.requestUrl", "url.original", "request.url", "req.url",
		"path", "uri", "url", "url.path"},
	Query:    {"args", "query_string", "request_query", "url.query", "query"},
	Host:     {"http_host", "authority", "RequestHost", "vhost", "url.domain", "req.headers.host", "host", "server_name"},
	Status:   {"status", "response_code", "DownstreamStatus", "status_code", "httpRequest.status", "http.response.status_code", "response.status", "res.statusCode"},
	Duration: {"request_time", "duration_ms", "latency_ms", "event.duration", "duration", "httpRequest.latency", "latency"},

	forwardedFor:          {"x_forward_for", "forwarded_for", "xff"},
	Header + "referer":    {"http_referrer", "referrer", "httpRequest.referer"},
	Header + "user-agent": {"agent", "httpRequest.userAgent", "user_agent.original"},
}

// knownPrefixes lists what they put before the name of a header, cookie or attribute.
var knownPrefixes = map[string][]string{
	Header:         {"http_", "request.headers.", "req.headers.", "headers.", "request_", ""},
	ResponseHeader: {"upstream_http_", "sent_http_", "resp_headers.", "response.headers.", "origin_", "downstream_"},
	Cookie:         {"cookie_"},
	Attribute:      {"attributes.", ""},
}

// dialect is what a name tells beyond its own value. The keys of dialects are folded.
type dialect struct {
	loggedAtEnd bool
	// unit is that of the field itself or, for a time, that of the same server's "duration".
	unit time.Duration
}

var dialects = map[string]dialect{
	"starttime":     {unit: time.Millisecond},               // Envoy
	"startutc":      {unit: time.Nanosecond},                // Traefik
	"startlocal":    {unit: time.Nanosecond},                // Traefik
	"ts":            {unit: time.Second, loggedAtEnd: true}, // Caddy
	"msec":          {loggedAtEnd: true},                    // nginx
	"timeiso8601":   {loggedAtEnd: true},
	"timelocal":     {loggedAtEnd: true},
	"requesttime":   {unit: time.Second, loggedAtEnd: true},
	"durationms":    {unit: time.Millisecond},
	"latencyms":     {unit: time.Millisecond},
	"eventduration": {unit: time.Nanosecond},
}

// namesOf returns the names under which a JSON log may have a field, best first.
func namesOf(field Field) []string {
	var names []string
	if dot := strings.IndexByte(string(field), '.'); dot >= 0 {
		for _, prefix := range knownPrefixes[string(field[:dot+1])] {
			names = append(names, prefix+string(field[dot+1:]))
		}
	}
	return slices.Concat(names, knownNames[field])
}

// fold drops case and punctuation, so that request_method, RequestMethod and the method inside
// a request object are one name.
func fold(name string) string {
	return strings.Map(func(char rune) rune {
		if strings.ContainsRune("_-.@: ", char) {
			return -1
		}
		return char
	}, strings.ToLower(name))
}
