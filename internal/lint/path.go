package lint

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// foreignParam is a parameter as Django, Flask, Next.js, Remix, Play, or Express within a segment, write it.
	foreignParam = regexp.MustCompile(`<(?:\w+:)?(\w+)(?::\w+)?>|\[(?:\.\.\.)?([a-zA-Z]\w*)\]|\$(id|\w+Id|\w+_id)\b|\B:(\w+)`)
	// spanningParam is one that stands for any number of segments, or for one that may be left out.
	spanningParam = regexp.MustCompile(`/(?:\[\[?\.\.\.(\w+)\]\]?|<path:(\w+)>|\[\[(\w+)\]\])`)
	regexSyntax   = regexp.MustCompile(`\$$|\^|\||\\|\.\+|\[[^/]*\]`)
	pathList      = regexp.MustCompile(`(,\s*|\s+)/`)
	// grpcPackage and grpcService are the start of a gRPC path, which is /package.Service/Method.
	grpcPackage = regexp.MustCompile(`^/(grpc(\.[a-z]\w*)+|(\w+\.)+v\d+((alpha|beta)\d*)?)/?$`)
	grpcService = regexp.MustCompile(`^/([a-z]\w*\.)+([A-Z]+[a-z]\w*)/?$|^/(\w+\.)*(\w+pb|\w+\.v\d\w*)\.[A-Z]\w*/?$`)
	// apiDocument looks like a gRPC package, and is a file.
	apiDocument = regexp.MustCompile(`^/(openapi|swagger|api|schema|spec)\.v\d+/?$`)
)

const ifMeant = "; percent-encode a character that is really in the path"

// plainPath finds what neither path nor pathPrefix reads as its author meant.
func plainPath(path string) string {
	switch {
	case strings.Contains(path, "(.:format)"):
		return "(.:format) is taken as it is: write pathRegex: " + quote(regexp.QuoteMeta(strings.Replace(path, "(.:format)", "", 1))+`(\.[^/]+)?`)
	case spanningParam.MatchString(path):
		return "a parameter here is exactly one segment: write " + spanned(path) + ifMeant
	case foreignParam.MatchString(path):
		if braces := foreignParam.ReplaceAllString(path, "{$1$2$3$4}"); !regexp.MustCompile(`[^/]\{|\}[^/]`).MatchString(braces) {
			return "a parameter is written in braces, and only in path: write path: " + quote(braces) + ifMeant
		}
		return "a parameter in part of a segment needs an expression: write pathRegex: " + quote(withGroups(path)) + ifMeant
	case regexSyntax.MatchString(path):
		return "is not read as a regular expression: write pathRegex: " + quote(mended(path)) + ifMeant
	case pathList.MatchString(path):
		return "is one path, and not a list: give each path an entry of its own" + ifMeant
	case strings.HasSuffix(path, "/..."):
		return "... is not a wildcard: write pathPrefix: " + quote(strings.TrimSuffix(path, "...")) + ifMeant
	case strings.HasPrefix(path, "/http://") || strings.HasPrefix(path, "/https://"):
		return "a path has no scheme or host: put the host in hosts"
	}
	return ""
}

// spanned returns the field that stands for a path with a spanningParam.
func spanned(path string) string {
	found := spanningParam.FindStringSubmatchIndex(path)
	head, tail, optional := path[:found[0]], path[found[1]:], found[6] >= 0
	if !optional && strings.Trim(tail, "/") == "" && !foreignParam.MatchString(head) {
		return "pathPrefix: " + quote(cmp.Or(head, "/"))
	}
	group := "(?:/(?P<$1$2>.+))?"
	if optional {
		group = "(?:/(?P<$3>[^/]+))?"
	}
	return "pathRegex: " + quote(withGroups(head)+string(spanningParam.ExpandString(nil, group, path, found))+withGroups(tail))
}

// withGroups turns a path with foreign parameters into an expression.
func withGroups(path string) string {
	expression, at := "", 0
	for _, found := range foreignParam.FindAllStringSubmatchIndex(path, -1) {
		expression += regexp.QuoteMeta(path[at:found[0]]) + string(foreignParam.ExpandString(nil, "(?P<$1$2$3$4>[^/]+)", path, found))
		at = found[1]
	}
	return expression + regexp.QuoteMeta(path[at:])
}

func exactPath(path string) string {
	if grpcService.MatchString(path) {
		return "a gRPC path has the method after the service: write pathPrefix: " + quote(path)
	}
	if strings.HasPrefix(path, "/grpc.") && grpcPackage.MatchString(path) {
		return pathPrefix(path)
	}
	return plainPath(path)
}

func pathPrefix(prefix string) string {
	if problem := plainPath(prefix); problem != "" {
		return problem
	}
	if grpcPackage.MatchString(prefix) && !apiDocument.MatchString(prefix) {
		return "a gRPC package is only the start of a segment: write pathRegex: " + quote("^"+regexp.QuoteMeta(strings.TrimSuffix(prefix, "/")+".")) + ifMeant
	}
	// A segment that ends so is the start of longer ones, as it would be to nginx or Envoy. One such as __debug__ is whole.
	last := prefix[strings.LastIndexByte(prefix, '/')+1:]
	whole := last == "-" || strings.HasPrefix(last, "_") && strings.HasSuffix(last, "_")
	return when(last == "v" || strings.TrimRight(last, ".-_:=@~") != last && !whole,
		"matches whole segments only: write pathRegex: %s, or end it with / if the segment is whole", quote("^"+regexp.QuoteMeta(prefix)))
}
