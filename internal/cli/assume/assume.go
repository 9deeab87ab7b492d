// Package assume rewrites a policy so that it takes a caller's word for claims and consumers.
// A log or a command line names them, but has no token or API key to prove them with.
package assume

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// ConsumerAttribute carries the consumer's name, after Consumers.
const ConsumerAttribute = "Consumer"

const claimPrefix = string(wire.FromJWTClaim) + " "

// scopesSuffix marks the attribute that has a claim's scopes one by one. A match reads that, and a key the whole claim.
const scopesSuffix = " by scope"

func listsScopes(claim string) bool {
	return match.Source{From: wire.FromJWTClaim, Name: claim}.ListsScopes()
}

// AppendClaim adds the attributes that carry a claim, after Claims.
func AppendClaim(attributes []match.Attribute, claim, value string) []match.Attribute {
	attributes = append(attributes, match.Attribute{Name: claimPrefix + claim, Value: value})
	if listsScopes(claim) {
		for _, scope := range append(strings.Fields(value), value) {
			attributes = append(attributes, match.Attribute{Name: claimPrefix + claim + scopesSuffix, Value: scope})
		}
	}
	return attributes
}

// Restore words a message about a rewritten policy as it would be about the original.
func Restore(message string) string {
	return strings.NewReplacer(string(wire.FromAttribute)+" "+claimPrefix, claimPrefix, scopesSuffix, "").Replace(message)
}

// Target returns the TargetID of a policy's first target or, if it only selects them, one that stands for any.
func Target(p *wire.Policy) string {
	if len(p.Targets) > 0 {
		return p.Targets[0].ID(p.Namespace)
	}
	return wire.TargetID("", cmp.Or(p.Namespace, "NAMESPACE"), "NAME")
}

// TokenSource returns where a policy reads its token.
func TokenSource(jwt *wire.JWT) wire.Source {
	return *cmp.Or(jwt.Token, &wire.Source{From: wire.FromHeader, Name: "Authorization"})
}

// Token is the claims that expressions read after Claims, as those that a gateway has verified.
type Token map[string]any

// Add takes a value that is JSON as such, and any other as a string. A claim that is repeated is a list.
func (t Token) Add(claim, text string) {
	var value any = text
	if json.Valid([]byte(text)) {
		value = json.RawMessage(text)
	}
	if list, isList := t[claim].([]any); isList {
		value = append(list, value)
	} else if t[claim] != nil {
		value = []any{t[claim], value}
	}
	t[claim] = value
}

// MarshalJSON implements json.Marshaler.
func (t Token) MarshalJSON() ([]byte, error) { return json.Marshal(map[string]any(t)) }

// Claims makes a policy read its claims from attributes and a Token, and verify none.
func Claims(p *wire.Policy) {
	p.JWT, p.JWTProvider = nil, ""
	for _, m := range p.Matches() {
		for i := range m.Where {
			if source := &m.Where[i].Source; source.From == wire.FromJWTClaim && listsScopes(source.Name) {
				source.Name += scopesSuffix
			}
		}
	}
	for _, source := range p.Sources() {
		if source.From == wire.FromJWTClaim && source.Name != "" {
			*source = wire.Source{From: wire.FromAttribute, Name: claimPrefix + source.Name}
		}
	}
}

// Consumers makes each consumer's name its API key, so that it keeps its tier.
func Consumers(p *wire.Policy) {
	if p.Consumers == nil {
		return
	}
	p.Consumers.Key = wire.Source{From: wire.FromAttribute, Name: ConsumerAttribute}
	var entries []wire.Consumer
	for consumer := range p.Consumers.All() {
		entry, sum := *consumer, sha256.Sum256([]byte(consumer.Name))
		entry.KeySHA256 = []string{hex.EncodeToString(sum[:])}
		entries = append(entries, entry)
	}
	p.Consumers.Entries, p.Consumers.ShardHashes, p.Consumers.Shards = entries, nil, nil
}
