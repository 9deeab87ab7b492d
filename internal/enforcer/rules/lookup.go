package rules

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Lookup is what a key that a person gave comes to in one limit.
type Lookup struct {
	Step
	// Misfit says why the limit cannot have such a key. The step then has none.
	Misfit error
	// Doubt is set if no request is counted under the key today, although one may have been before.
	Doubt *Doubt
	// Known is set if the key holds a consumer's name or API key, in the part that takes it.
	Known bool
}

// Doubt is about a value where a consumer's name or API key belongs.
type Doubt struct {
	// WantsName tells which of the two belongs there.
	WantsName bool
	// Consumer is whose API key was given for the name, or whose name for the API key, if anyone's.
	Consumer string
	// Value may be a credential, and must not be shown.
	Value string
}

// ErrKeyShape is the Misfit of a key that has too few or too many parts.
var ErrKeyShape = errors.New("give one value for each part of the key")

// LookUp tries a key in each limit, or in the one that the request names.
func (p *Policy) LookUp(req wire.KeyRequest) (lookups []Lookup) {
	for _, l := range p.Limits {
		if req.Limit == "" || l.Name == req.Limit {
			lookup := l.lookUp(req.Key)
			lookup.Tier = cmp.Or(req.Tier, lookup.Tier)
			lookups = append(lookups, lookup)
		}
	}
	shareHiding(lookups)
	return lookups
}

func (l *Limit) lookUp(given []string) Lookup {
	lookup := Lookup{Step: Step{Limit: l}}
	texts, fits := l.splitKey(given)
	if !fits {
		return Lookup{Step: Step{Limit: l}, Misfit: ErrKeyShape}
	}
	for i, text := range texts {
		part := l.parsePart(i, text)
		if err := l.checkPart(i, text, part); err != nil {
			return Lookup{Step: Step{Limit: l}, Misfit: err}
		}
		if !l.wantsAddress(i, part) {
			lookup.identify(i, text, &part)
		}
		lookup.key = append(lookup.key, part)
	}
	return lookup
}

// identify holds the i-th part against the policy's consumers, and hides it if it has an API key in it.
func (k *Lookup) identify(i int, text string, part *keyPart) {
	l, p := k.Limit, k.Limit.Policy
	if p.Consumers == nil {
		return
	}
	wantsName := l.Key[i].From == wire.FromConsumer
	if wantsName {
		if consumer := l.consumerNamed(i, part); consumer != nil {
			k.Consumer = consumer
			k.Known, k.Tier = true, k.Consumer.Tier
			return
		}
	}
	owner := p.ownerOf(text, part)
	part.hashed = part.hashed || owner != nil || slices.ContainsFunc(strings.Split(text, partSeparator), func(piece string) bool { return p.consumers.Find(piece) != nil })
	switch {
	case wantsName:
		k.Doubt = &Doubt{WantsName: true, Consumer: cmp.Or(owner, &wire.Consumer{}).Name, Value: part.value}
	case match.NewSource(l.Key[i].Source) != p.apiKey:
	case owner != nil:
		if k.Known = true; l.Rule(owner.Tier) != l.standard {
			k.Tier = owner.Tier
		}
	case p.consumers.Named(text) != nil:
		k.Doubt = &Doubt{Consumer: text}
	case part.value != "" && p.Consumers.DenyUnknown && p.Mode == wire.ModeEnforce:
		k.Doubt = &Doubt{Value: part.value}
	}
}

// consumerNamed finds a consumer by the i-th part of a key, which may have been given as its hash.
// Only a part that ignores case can have another spelling than the name, and so needs a search.
func (l *Limit) consumerNamed(i int, part *keyPart) *wire.Consumer {
	if consumer := l.Policy.consumers.ByNameHash(part.digest); !l.Key[i].IgnoreCase || consumer != nil && l.parsePart(i, consumer.Name).digest == part.digest {
		return consumer
	}
	for consumer := range l.Policy.Consumers.All() {
		if l.parsePart(i, consumer.Name).digest == part.digest {
			return consumer
		}
	}
	return nil
}

// ownerOf finds a consumer by an API key, which may have been given as its hash.
func (p *Policy) ownerOf(text string, part *keyPart) *wire.Consumer {
	if part.value != "" {
		return cmp.Or(p.consumers.Find(text), p.consumers.Find(part.value))
	}
	return p.consumers.ByKeyHash(part.digest)
}

// shareHiding hashes a value in every limit if one hashes it. It may be a credential meant for
// that limit alone, and what is shown for the others goes into logs and status. An address,
// and a consumer's name, show as their own limit shows them.
func shareHiding(lookups []Lookup) {
	hidden := map[digest]bool{}
	for _, s := range lookups {
		for _, part := range s.key {
			hidden[part.digest] = hidden[part.digest] || part.hashed
		}
	}
	for _, s := range lookups {
		for i, part := range s.key {
			if isName := s.Limit.Key[i].From == wire.FromConsumer && s.Doubt == nil; !isName && !s.Limit.wantsAddress(i, part) {
				s.key[i].hashed = hidden[part.digest]
			}
		}
	}
}
