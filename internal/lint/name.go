package lint

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// variables are how nginx, CGI, Express, Envoy and Kuadrant name a value. The group is its name here.
var variables = map[wire.From]*regexp.Regexp{
	wire.FromHeader:    regexp.MustCompile(`^(?:(?i:\$?http_)|(?:req\.|request\.)?(?:headers?|http)\.)(.+)`),
	wire.FromQuery:     regexp.MustCompile(`^(?:\?|\$arg_|(?:req|request)\.(?:query|GET|args)\.)(.+)`),
	wire.FromCookie:    regexp.MustCompile(`^(?:\$cookie_|(?:req|request)\.(?i:cookies)\.)(.+)`),
	wire.FromJWTClaim:  regexp.MustCompile(`^(?:\$?\.|/|\$jwt_claim_|(?:request\.)?auth\.(?:claims|identity)\.?|jwt\.(?:claims\.)?)(.+)|^(.*\[.*\].*|.*\\\..*|.*".*".*|[a-zA-Z_.]+\.0)$`),
	wire.FromAttribute: regexp.MustCompile(`^header\.(.+)`),
}

var (
	// ownSources are variables that are sources of their own here.
	ownSources = map[string]wire.From{
		"remote_addr": wire.FromClientIP, "binary_remote_addr": wire.FromClientIP, "remote_address": wire.FromClientIP, "req.ip": wire.FromClientIP,
		"request_uri": wire.FromPath, "path_info": wire.FromPath, "request_method": wire.FromMethod, "http_host": wire.FromHost, "server_name": wire.FromHost,
	}
	// claimStep is one name of a path to a claim: in brackets, in quotes, or up to a dot.
	claimStep = regexp.MustCompile(`\[["']?([^\]"']*)["']?\]|"([^"]*)"|([^.\["]+)`)
	// cgiHeader is a header's name as a variable has it. In mixed case it is taken to be meant.
	cgiHeader = regexp.MustCompile(`^(x(_[a-z\d]+)+|X(_[A-Z\d]+)+|user_agent|USER_AGENT|content_type|CONTENT_TYPE)$`)
)

func sourceName(source wire.Source) string {
	if from, found := ownSources[strings.ToLower(strings.TrimPrefix(source.Name, "$"))]; found && source.From == wire.FromHeader {
		return quote(source.Name) + " is a web server's variable, not a header: write from: " + string(from)
	}
	if decoded, err := url.QueryUnescape(source.Name); source.From == wire.FromQuery && err == nil && strings.Contains(source.Name, "%") {
		return "a query is percent-decoded before it is read: write " + quote(decoded)
	}
	if start, found := strings.CutSuffix(source.Name, "*"); found && source.From == wire.FromCookie {
		return "a name has no wildcard: write the whole name, or test for it with from: Header, name: Cookie, regex: " + quote("(.*; *)?"+regexp.QuoteMeta(start)+"[^=;]*=.*")
	} else if found {
		return "a name has no wildcard: write the whole name"
	}
	return variableName(source.From, source.Name)
}

func variableName(from wire.From, name string) string {
	if from == wire.FromHeader && cgiHeader.MatchString(name) {
		dashed := headerName(name)
		return quote(name) + " is a server's variable for it: write " + quote(dashed) + ", or " + quote(strings.ReplaceAll(dashed, "-", "_")) + " if clients send underscores"
	}
	var parts []string
	if pattern := variables[from]; pattern != nil {
		parts = pattern.FindStringSubmatch(name)
	}
	if parts == nil {
		return ""
	}
	plain := strings.Join(parts[1:], "")
	switch from {
	case wire.FromHeader:
		plain = headerName(plain)
	case wire.FromJWTClaim:
		var indexed bool
		if plain, indexed = claimName(plain, name[0] == '/'); indexed {
			return "a list is read as a whole, without an index: write " + quote(plain)
		}
	case wire.FromAttribute:
		return "a descriptor entry of that name becomes a header: write from: Header, name: " + quote(plain)
	}
	return quote(name) + " is another tool's name for it: write " + quote(plain)
}

func headerName(variable string) string {
	return http.CanonicalHeaderKey(strings.ReplaceAll(variable, "_", "-"))
}

// claimName writes a path to a claim with dots, and reports whether it had an index.
func claimName(path string, isPointer bool) (name string, indexed bool) {
	if isPointer {
		path = strings.NewReplacer("/", ".", "~1", "/", "~0", "~").Replace(path)
	}
	var steps []string
	for _, parts := range claimStep.FindAllStringSubmatch(strings.ReplaceAll(strings.TrimPrefix(path, "$"), `\.`, "."), -1) {
		if step := strings.Join(parts[1:], ""); strings.Trim(step, "*0123456789") != "" {
			steps = append(steps, step)
		} else {
			indexed = true
		}
	}
	return strings.Join(steps, "."), indexed
}
