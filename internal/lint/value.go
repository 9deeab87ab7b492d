package lint

import (
	"cmp"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

var (
	regexValue = regexp.MustCompile(`^\^|^~|[^\\]\$$|\.[*+]|^\(.*\|.*\)$`)
	// partOfAgent is a word that real User-Agents hold, and never are. agentList is several words as an expression has them.
	partOfAgent = regexp.MustCompile(`(?i)^(bot|crawler|spider|(google|bing|gpt|claude|ahrefs|semrush|yandex|apple|amazon|petal|cc|perplexity|twitter)bot|` +
		`baiduspider|bytespider|curl|wget|python(-requests)?|go-http-client|okhttp|scrapy|sqlmap|kube-probe|prometheus|elb-healthchecker|googlehc|mozilla|chrome|firefox)/?$`)
	agentList = regexp.MustCompile(`^[\w-]+(\|[\w-]+)+$`)
	// starHeaders hold a * as it is.
	starHeaders = regexp.MustCompile(`(?i)^(Accept|If-|Access-Control-|Vary$)`)
)

// value judges an entry of in or notIn. It repeats one only where that cannot be a credential.
func value(source wire.Source, text string) string {
	const exact = "in and notIn compare whole values exactly"
	_, notPrefix := netip.ParsePrefix(text)
	decoded, _ := url.PathUnescape(text)
	switch {
	case source.From == wire.FromHost:
		return host(text)
	case source.From == wire.FromMethod:
		return method(text)
	case source.From == wire.FromPath && strings.HasSuffix(text, "/*"):
		return exact + ": write pathPrefix: " + quote(cmp.Or(strings.TrimSuffix(text, "/*"), "/"))
	case source.From == wire.FromPath && strings.Contains(text, "?"):
		return "the path does not include the query: test that with where: [{from: Query}]"
	case source.From == wire.FromPath && routeParam.MatchString(text):
		return exact + ": write path: " + quote(routeParam.ReplaceAllString(text, "/{$1$2$3}"))
	case source.From == wire.FromHeader && starHeaders.MatchString(source.Name):
		return ""
	case isUserAgent(source) && (partOfAgent.MatchString(text) || agentList.MatchString(text)):
		return exact + ": write regex: " + quote("(?i).*"+grouped(text)+".*") + " to search for it"
	case text == "*":
		return exact + `: write present: true for any value, or regex: '\*' for the character itself`
	case regexValue.MatchString(text) && !strings.HasSuffix(text, ".*") || strings.HasPrefix(text, ".*"):
		return exact + ": use regex for an expression"
	case strings.HasPrefix(text, "*") || strings.HasSuffix(text, "*") || strings.Contains(text, "://*."):
		return exact + ", and * is not a wildcard: use regex, with .* for any text and " + `\*` + " for the character itself"
	case source.From == wire.FromHeader && notPrefix == nil:
		return exact + ": use sourceCIDRs for a network, with clientIP.header naming this header"
	case slices.Contains([]wire.From{wire.FromQuery, wire.FromCookie, wire.FromPathParam}, source.From) && decoded != "" && decoded != text:
		return "values are percent-decoded before they are compared: write the characters themselves"
	}
	return ""
}

func isUserAgent(source wire.Source) bool {
	return source.From == wire.FromHeader && strings.EqualFold(source.Name, "User-Agent")
}

func host(text string) string {
	const exact = "in and notIn compare whole hosts exactly"
	parsed, err := url.Parse(text)
	switch domain := strings.TrimLeft(text, "*."); {
	case err == nil && parsed.Host != "":
		return "a host has no scheme or path: write " + quote(parsed.Hostname())
	case text == "*":
		return exact + ": leave the condition out to match every host"
	case regexValue.MatchString(text) && !strings.HasSuffix(text, ".*"):
		return exact + ": use regex for an expression"
	case strings.HasPrefix(text, "*.") && !strings.Contains(domain, "*"):
		return exact + ": write hosts: [" + quote(text) + "] in the match, or regex: " + quote(`.+\.`+regexp.QuoteMeta(domain))
	case strings.HasPrefix(text, "."):
		return exact + ": write hosts: [" + quote(domain) + ", " + quote("*."+domain) + "] in the match"
	case strings.Contains(text, "*"):
		return exact + ": write regex: " + quote(strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*"))
	case strings.ContainsAny(text, ", |/"):
		return "is not one host: give each an entry of its own, without a path"
	}
	return when(strings.ContainsFunc(text, func(char rune) bool { return char > '~' }), "clients send an international name in ASCII: write its xn-- form")
}
