package export_test

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file reads exported documents as their vendors would. It shares no code with the export, and
// panics at whatever it does not know.

// request is one request, and the status that the upstream gives it.
type request struct {
	From               netip.Addr
	Method, Host, Path string
	Header             http.Header
	Status             int
}

type predicate func(*request) bool

func allOf(parts []predicate) predicate {
	return func(r *request) bool { return !slices.ContainsFunc(parts, func(p predicate) bool { return !p(r) }) }
}

func anyOf(parts []predicate) predicate {
	return func(r *request) bool { return slices.ContainsFunc(parts, func(p predicate) bool { return p(r) }) }
}

func negation(p predicate) predicate { return func(r *request) bool { return !p(r) } }

func within(networks []netip.Prefix) predicate {
	return func(r *request) bool {
		return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(r.From) })
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode[T any](document []byte) (value T) {
	err := json.Unmarshal(document, &value)
	return must(value, err)
}

// edgeRule is a rate rule that counts exactly, over a sliding period.
type edgeRule struct {
	counts     predicate
	requests   int
	period     time.Duration
	ipv6Prefix int
	seen       map[netip.Prefix][]time.Duration
}

// see returns the count that a request leaves its address with, or 0 if it is not counted. The rule fires above its figure.
func (e *edgeRule) see(r *request, now time.Duration) int {
	if !e.counts(r) {
		return 0
	}
	if e.seen == nil {
		e.seen = map[netip.Prefix][]time.Duration{}
	}
	client := must(r.From.Prefix(min(r.From.BitLen(), e.ipv6Prefix)))
	times := append(e.seen[client], now)
	for times[0] <= now-e.period {
		times = times[1:]
	}
	e.seen[client] = times
	return len(times)
}

func readCloudflare(document []byte) (rules []*edgeRule) {
	for _, rule := range decode[struct {
		Rules []struct {
			Expression string
			RateLimit  struct {
				Characteristics []string
				Period          time.Duration
				Requests        int    `json:"requests_per_period"`
				Counting        string `json:"counting_expression"`
			}
		}
	}](document).Rules {
		rate := rule.RateLimit
		if !slices.Contains(rate.Characteristics, "ip.src") {
			panic("the rule does not count by address")
		}
		counts := parseExpression(rule.Expression)
		if rate.Counting != "" {
			counts = parseExpression(rate.Counting)
		}
		rules = append(rules, &edgeRule{counts: counts, requests: rate.Requests, period: rate.Period * time.Second, ipv6Prefix: 64})
	}
	return rules
}

var token = regexp.MustCompile(`"(\\.|[^"\\])*"|[-\w.:/]+|\S`)

// parser holds the rest of an expression in Cloudflare's Rules language.
type parser []string

func parseExpression(text string) predicate {
	p := parser(append(token.FindAllString(text, -1), "end"))
	whole := p.or()
	p.expect("end")
	return whole
}

func (p *parser) next() (word string) {
	word, *p = (*p)[0], (*p)[1:]
	return word
}

func (p *parser) accept(word string) bool { return (*p)[0] == word && p.next() == word }

func (p *parser) expect(words ...string) {
	for _, word := range words {
		if !p.accept(word) {
			panic("expected " + word + " before " + strings.Join(*p, " "))
		}
	}
}

func (p *parser) text() string { return must(strconv.Unquote(p.next())) }

func (p *parser) set() (words []string) {
	for p.expect("in", "{"); !p.accept("}"); {
		words = append(words, p.next())
	}
	return words
}

func (p *parser) texts() []string {
	words := p.set()
	for i := range words {
		words[i] = must(strconv.Unquote(words[i]))
	}
	return words
}

func (p *parser) list(separator string, part func() predicate) []predicate {
	parts := []predicate{part()}
	for p.accept(separator) {
		parts = append(parts, part())
	}
	return parts
}

func (p *parser) or() predicate {
	return anyOf(p.list("or", func() predicate { return allOf(p.list("and", p.term)) }))
}

func (p *parser) term() predicate {
	switch {
	case p.accept("not"):
		return negation(p.term())
	case p.accept("("):
		defer p.expect(")")
		return p.or()
	case p.accept("ip.src"):
		var networks []netip.Prefix
		for _, word := range p.set() {
			networks = append(networks, netip.MustParsePrefix(word))
		}
		return within(networks)
	case p.accept("http.response.code"):
		var ranges []predicate
		for _, word := range p.set() {
			low, high := must(strconv.Atoi(word[:3])), must(strconv.Atoi(word[len(word)-3:]))
			ranges = append(ranges, func(r *request) bool { return r.Status >= low && r.Status <= high })
		}
		return anyOf(ranges)
	case p.accept("any"):
		p.expect("(", "http.request.headers", "[")
		name := p.text()
		p.expect("]", "[", "*", "]")
		values := p.texts()
		p.expect(")")
		return func(r *request) bool { return slices.Contains(values, r.Header.Get(name)) }
	}
	return p.comparison()
}

func (p *parser) comparison() predicate {
	if function := map[string]func(string, string) bool{"starts_with": strings.HasPrefix, "ends_with": strings.HasSuffix}[(*p)[0]]; function != nil {
		p.expect((*p)[0], "(")
		value := p.value()
		p.expect(",")
		text := p.text()
		p.expect(")")
		return func(r *request) bool { return function(value(r), text) }
	}
	value := p.value()
	switch {
	case p.accept("eq"):
		text := p.text()
		return func(r *request) bool { return value(r) == text }
	case p.accept("contains"):
		text := p.text()
		return func(r *request) bool { return strings.Contains(value(r), text) }
	case p.accept("matches"):
		regex := regexp.MustCompile(strings.Trim(p.next(), `"`))
		return func(r *request) bool { return regex.MatchString(value(r)) }
	}
	texts := p.texts()
	return func(r *request) bool { return slices.Contains(texts, value(r)) }
}

// urlDecode reads a plus sign as a space, as vendors may.
func urlDecode(text string) string { return must(url.QueryUnescape(text)) }

func (p *parser) value() func(*request) string {
	word := p.next()
	switch word {
	case "http.request.uri.path":
		return func(r *request) string { return r.Path }
	case "http.host":
		return func(r *request) string { return r.Host }
	case "http.request.method":
		return func(r *request) string { return r.Method }
	}
	function := map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper, "url_decode": urlDecode}[word]
	p.expect("(")
	argument := p.value()
	p.expect(")")
	return func(r *request) string { return function(argument(r)) }
}

type template struct {
	Resources map[string]struct {
		Properties struct {
			Addresses []netip.Prefix
			Rules     []struct{ Statement statement }
		}
	}
}

type statement struct {
	RateBasedStatement *struct {
		AggregateKeyType    string
		Limit               int
		EvaluationWindowSec int64
		ScopeDownStatement  *statement
	}
	AndStatement, OrStatement *struct{ Statements []*statement }
	NotStatement              *struct{ Statement *statement }
	IPSetReferenceStatement   *struct{ Arn map[string][]string }
	RegexMatchStatement       *struct {
		RegexString         string
		FieldToMatch        struct{ UriPath, Method, SingleHeader *struct{ Name string } }
		TextTransformations []struct{ Type string }
	}
}

func readAWS(document []byte) (rules []*edgeRule) {
	t := decode[template](document)
	for _, rule := range t.Resources["RuleGroup"].Properties.Rules {
		rate := rule.Statement.RateBasedStatement
		if rate.AggregateKeyType != "IP" {
			panic("the rule does not count by address")
		}
		rules = append(rules, &edgeRule{counts: t.read(rate.ScopeDownStatement), requests: rate.Limit, period: time.Duration(rate.EvaluationWindowSec) * time.Second, ipv6Prefix: 128})
	}
	return rules
}

func (t template) readEach(statements []*statement) (parts []predicate) {
	for _, s := range statements {
		parts = append(parts, t.read(s))
	}
	return parts
}

func (t template) read(s *statement) predicate {
	switch {
	case s == nil:
		return allOf(nil)
	case s.AndStatement != nil:
		return allOf(t.readEach(s.AndStatement.Statements))
	case s.OrStatement != nil:
		return anyOf(t.readEach(s.OrStatement.Statements))
	case s.NotStatement != nil:
		return negation(t.read(s.NotStatement.Statement))
	case s.IPSetReferenceStatement != nil:
		return within(t.Resources[s.IPSetReferenceStatement.Arn["Fn::GetAtt"][0]].Properties.Addresses)
	}
	regex, field := regexp.MustCompile(s.RegexMatchStatement.RegexString), s.RegexMatchStatement.FieldToMatch
	return func(r *request) bool {
		var value string
		switch {
		case field.UriPath != nil:
			value = r.Path
		case field.Method != nil:
			value = r.Method
		case field.SingleHeader.Name == "host":
			value = r.Host
		default:
			value = r.Header.Get(field.SingleHeader.Name)
		}
		for _, step := range s.RegexMatchStatement.TextTransformations {
			value = map[string]func(string) string{"NONE": strings.Clone, "LOWERCASE": strings.ToLower, "URL_DECODE": urlDecode}[step.Type](value)
		}
		return regex.MatchString(value)
	}
}
