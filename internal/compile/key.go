package compile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/enforcer/expr"
	"github.com/headgate-dev/headgate/internal/wire"
)

var (
	unnamedSources = []v1alpha1.From{v1alpha1.FromClientIP, v1alpha1.FromHost, v1alpha1.FromMethod, v1alpha1.FromPath, v1alpha1.FromConsumer, v1alpha1.FromModel, v1alpha1.FromExpression}
	namedSources   = []v1alpha1.From{v1alpha1.FromHeader, v1alpha1.FromQuery, v1alpha1.FromCookie, v1alpha1.FromPathParam, v1alpha1.FromJWTClaim, v1alpha1.FromAttribute, v1alpha1.FromBody}
	allSources     = slices.Concat(unnamedSources, namedSources)
	// credentialSources often hold secrets, so they are hashed unless a policy says otherwise.
	credentialSources = []v1alpha1.From{v1alpha1.FromHeader, v1alpha1.FromQuery, v1alpha1.FromCookie}

	sourceName = form{256, regexp.MustCompile(`^\PC+$`), "remove the control or invisible character"}
	tokenName  = form{256, regexp.MustCompile("^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$"),
		"must be a header or cookie name such as X-Api-Key, without a colon or spaces"}
)

func (c *compiler) key(at *field.Path, parts []v1alpha1.KeyPart, matches []v1alpha1.Match) []wire.KeyPart {
	return each(&c.checker, at, parts, 8, func(at *field.Path, part v1alpha1.KeyPart) wire.KeyPart {
		hashed := choice(&c.checker, at.Child("display"), part.Display, v1alpha1.DisplayPlain, v1alpha1.DisplayHashed) == v1alpha1.DisplayHashed
		if part.Display == "" {
			hashed = slices.Contains(credentialSources, part.From) || part.From == v1alpha1.FromBody || part.From == v1alpha1.FromExpression
		}
		if (part.Expression != "") != (part.From == v1alpha1.FromExpression) {
			c.invalid(at.Child("expression"), string(part.Expression), "from: Expression needs an expression, and the other sources take none")
		}
		return wire.KeyPart{
			Source: c.source(at, part.Source, matches), Expression: c.expression(at.Child("expression"), part.Expression, expr.Key),
			Hashed: hashed, IgnoreCase: part.IgnoreCase,
		}
	})
}

// source checks that a request can have the value. Path parameters come from the matches.
func (c *compiler) source(at *field.Path, source v1alpha1.Source, matches []v1alpha1.Match) wire.Source {
	if requiredChoice(&c.checker, at.Child("from"), source.From, allSources...) && c.sourceName(at.Child("name"), source) {
		c.sourceNeeds(at.Child("from"), source.From)
		if source.From == v1alpha1.FromPathParam && !slices.ContainsFunc(matches, func(match v1alpha1.Match) bool { return providesParam(match, source.Name) }) {
			c.invalid(at.Child("name"), source.Name, fmt.Sprintf(
				"the match has no such parameter: put {%[1]s} in its path or (?P<%[1]s>...) in its pathRegex", source.Name))
		}
	}
	return wire.Source{From: wire.From(source.From), Name: source.Name}
}

// credential checks the source of an API key or a token.
func (c *compiler) credential(at *field.Path, source v1alpha1.Source, what string) wire.Source {
	if source.From != v1alpha1.FromAttribute && !slices.Contains(credentialSources, source.From) {
		c.invalid(at.Child("from"), string(source.From), what+" comes from a Header, Query, Cookie or Attribute")
		return wire.Source{}
	}
	return c.source(at, source, nil)
}

func (c *compiler) sourceName(at *field.Path, source v1alpha1.Source) bool {
	switch {
	case slices.Contains(namedSources, source.From) != (source.Name != ""):
		c.invalid(at, source.Name, "Header, Query, Cookie, PathParam, JWTClaim, Attribute and Body need a name, and the other sources take none")
		return false
	case source.From == v1alpha1.FromHeader && strings.EqualFold(source.Name, "Host"):
		c.invalid(at, source.Name, "the host is a source of its own: write from: Host")
		return false
	case source.From == v1alpha1.FromHeader || source.From == v1alpha1.FromCookie:
		return c.text(at, source.Name, tokenName)
	case source.From == v1alpha1.FromBody:
		return c.text(at, source.Name, form{256, jsonPointer.pattern, "must be a JSON pointer such as /phone or /user/phone, also for a form"})
	}
	return source.Name == "" || c.text(at, source.Name, sourceName)
}

func (c *compiler) sourceNeeds(at *field.Path, from v1alpha1.From) {
	switch {
	case from == v1alpha1.FromJWTClaim && c.spec.JWT == nil && !c.isGateway():
		c.forbidden(at, "JWTClaim needs verified tokens: set spec.jwt")
	case from == v1alpha1.FromConsumer && c.spec.Consumers == nil:
		c.forbidden(at, "Consumer needs a list of consumers: set spec.consumers")
	case from == v1alpha1.FromAttribute && !c.isCheck():
		c.forbidden(at, "only Check policies have attributes: use another source or set integration: Check")
	}
}
