package compile

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/wire"
	"github.com/headgate-dev/headgate/internal/wire/jwks"
)

var defaultClientIP = wire.ClientIP{Header: "X-Forwarded-For", IPv6Prefix: 64}

func (c *compiler) clientIP(at *field.Path) wire.ClientIP {
	inherited := defaultClientIP
	if enforcer := c.inputs.Enforcer; enforcer != nil {
		at := field.NewPath(v1alpha1.EnforcerKind).Key(enforcer.Namespace+"/"+enforcer.Name).Child("spec", "clientIP")
		inherited = c.overrideClientIP(at, enforcer.Spec.ClientIP, inherited)
	}
	return c.overrideClientIP(at, c.spec.ClientIP, inherited)
}

func (c *checker) overrideClientIP(at *field.Path, own *v1alpha1.ClientIP, result wire.ClientIP) wire.ClientIP {
	if own == nil {
		return result
	}
	if own.TrustedProxies != nil {
		result.TrustedProxies = each(c, at.Child("trustedProxies"), own.TrustedProxies, 256, c.cidr)
	}
	if c.optionalText(at.Child("header"), own.Header, headerName) {
		result.Header = own.Header
	}
	if own.TrustedHops != nil {
		result.TrustedHops = int(number(c, at.Child("trustedHops"), *own.TrustedHops, 0, 8))
	}
	if own.IPv4Prefix != nil {
		result.IPv4Prefix = int(number(c, at.Child("ipv4Prefix"), *own.IPv4Prefix, 1, 32)) % 32
	}
	if own.IPv6Prefix != nil {
		result.IPv6Prefix = int(number(c, at.Child("ipv6Prefix"), *own.IPv6Prefix, 1, 128))
	}
	return result
}

func (c *compiler) jwtProvider(at *field.Path) string {
	if c.optionalText(at, c.spec.JWTProvider, form{maxLength: 253}) && (c.spec.JWT != nil || !c.isGateway()) {
		c.forbidden(at, "jwtProvider works only in a policy that targets routes or Gateways and does not set jwt: remove jwtProvider, or target only those and remove jwt")
	}
	return c.spec.JWTProvider
}

func (c *compiler) jwt(at *field.Path) *wire.JWT {
	jwt := c.spec.JWT
	if jwt == nil {
		return nil
	}
	c.text(at.Child("issuer"), jwt.Issuer, anyValue)
	if (jwt.JWKSURI == "") == (jwt.JWKS == "") {
		c.forbidden(at, "set exactly one of jwksURI and jwks")
	}
	if c.optionalText(at.Child("jwksURI"), jwt.JWKSURI, form{maxLength: 2048}) {
		c.jwksURI(at.Child("jwksURI"), jwt.JWKSURI)
	}
	if c.optionalText(at.Child("jwks"), jwt.JWKS, form{maxLength: 65536}) {
		c.jwks(at.Child("jwks"), jwt.JWKS)
	}
	compiled := &wire.JWT{
		Issuer:    jwt.Issuer,
		Audiences: c.texts(at.Child("audiences"), jwt.Audiences, 16, form{maxLength: 512}),
		JWKSURI:   jwt.JWKSURI,
		JWKS:      jwt.JWKS,
	}
	if token := jwt.Token; token != nil && (token.From != v1alpha1.FromHeader || !strings.EqualFold(token.Name, "Authorization")) {
		compiled.Token = new(c.credential(at.Child("token"), *token, "a token"))
	}
	return compiled
}

// jwksURI keeps the URL out of its messages, as it may hold a password.
func (c *compiler) jwksURI(at *field.Path, uri string) {
	parsed, err := url.Parse(uri)
	enforcer := c.inputs.Enforcer
	switch {
	case err != nil || parsed.Hostname() == "" || !strings.HasPrefix(uri, "https://") && !strings.HasPrefix(uri, "http://"):
		c.forbidden(at, "must be a URL that starts with https:// or http://")
	case parsed.User != nil:
		c.forbidden(at, "a policy is no place for credentials: remove the user and password")
	case enforcer != nil && !enforcer.MayFetch(c.policy.Namespace, parsed):
		c.forbidden(at, fmt.Sprintf("the enforcer %s/%s fetches no keys from %q: have it added to that enforcer's spec.jwksHosts, or put the keys in jwks",
			enforcer.Namespace, enforcer.Name, parsed.Host))
	}
}

// jwks keeps the document out of its messages, as it may hold a private key.
func (c *compiler) jwks(at *field.Path, document string) {
	keys, err := jwks.Parse(document)
	if err != nil || len(keys) == 0 {
		c.forbidden(at, `must be a JSON Web Key Set with at least one key, as in {"keys":[{"kty":"RSA",...}]}`)
		return
	}
	anyRead := slices.ContainsFunc(keys, func(key jwks.Key) bool { return key.Err == nil || errors.Is(key.Err, jwks.ErrEncryption) })
	for i, key := range keys {
		switch {
		case errors.Is(key.Err, jwks.ErrPrivate):
			c.forbidden(at, fmt.Sprintf("keys[%d] is a private or shared key, which every reader of the policy could sign with: list public keys only", i))
		case !anyRead:
			c.forbidden(at, fmt.Sprintf("keys[%d] cannot be read, so fix or remove it: %v", i, key.Err))
		}
	}
}
