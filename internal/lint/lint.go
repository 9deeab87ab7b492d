// Package lint finds what is valid in a policy, and yet will not do what it looks like. Most of it
// is another tool's notation, which Headgate takes as plain text. It is pure.
//
// A warning never refuses a policy, since a stored one must stay in force. Each gives the spelling
// that works, and text that is really meant has a spelling that draws no warning.
package lint

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Warning is about one field of a policy's spec.
type Warning struct{ Field, Message string }

func (w Warning) String() string { return w.Field + ": " + w.Message }

type warnings []Warning

// add passes over an empty message.
func (w *warnings) add(field, message string) {
	if message != "" {
		*w = append(*w, Warning{field, message})
	}
}

func (w *warnings) each(field string, values []string, check func(string) string) {
	for i, value := range values {
		w.add(fmt.Sprintf("%s[%d]", field, i), check(value))
	}
}

// Policy returns the warnings about a compiled policy by itself.
func Policy(p *wire.Policy) []Warning {
	var w warnings
	w.clientIP(p)
	w.keySet(p.JWT)
	w.prices(p.LLM)
	if p.JWT != nil && p.JWT.Token != nil {
		w.add("spec.jwt.token.name", sourceName(*p.JWT.Token))
	}
	if p.Consumers != nil {
		w.add("spec.consumers.key.name", sourceName(p.Consumers.Key))
	}
	for field, m := range p.Matches() {
		w.match(field, m)
	}
	for i, limit := range p.Limits {
		field := fmt.Sprintf("spec.limits[%d]", i)
		for j, part := range limit.OwnKey() {
			w.add(fmt.Sprintf("%s.key[%d].name", field, j), sourceName(part.Source))
		}
		if limit.ResponseCost != nil {
			w.each(field+".responseCost.jsonPointers", limit.ResponseCost.JSONPointers, jsonPointer)
		}
	}
	return w
}

func (w *warnings) match(field string, m *wire.Match) {
	w.add(field+".path", exactPath(m.Path))
	w.add(field+".pathPrefix", pathPrefix(m.PathPrefix))
	w.add(field+".pathRegex", pathRegex(m.PathRegex))
	w.each(field+".methods", m.Methods, method)
	w.each(field+".hosts", m.Hosts, func(host string) string {
		return when(host == "_", `"_" is not a catch-all here: leave hosts out to match every host`)
	})
	w.each(field+".sourceCIDRs", m.SourceCIDRs, network)
	for i, where := range m.Where {
		field, check := fmt.Sprintf("%s.where[%d]", field, i), func(text string) string { return value(where.Source, text) }
		w.add(field+".name", sourceName(where.Source))
		w.each(field+".in", where.In, check)
		w.each(field+".notIn", where.NotIn, check)
		w.add(field+".regex", valueRegex(where.Source, where.Regex))
	}
}

func when(condition bool, format string, args ...any) string {
	if !condition {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// quote writes text as YAML takes it, with its backslashes as they are.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func method(name string) string {
	name = strings.ToUpper(name)
	if name == "ANY" || name == "ALL" {
		return name + " is taken as the name of a method: leave methods out to match all"
	}
	return when(!match.IsMethod(name), "%s is not an HTTP method: list each one, as in [GET, POST]. For a method of your own, write where: [{from: Method, regex: %s}]",
		name, quote(regexp.QuoteMeta(name)))
}

func jsonPointer(pointer string) string {
	plain := strings.NewReplacer(".", "/", "[", "/", "]", "").Replace(strings.TrimPrefix(pointer, "/$"))
	if strings.Contains(pointer, "*") {
		return "a JSON pointer has no wildcard: name each member or index"
	}
	return when(strings.Count(pointer, "/") == 1 && plain != pointer, "a JSON pointer separates names with /: write %s", plain)
}
