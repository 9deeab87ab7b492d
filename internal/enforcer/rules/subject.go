package rules

import (
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Subject is whom a person means by a text, in one policy: a consumer by its name or an API key, an
// address, any other part of a key, or a whole key.
type Subject struct {
	policy   *Policy
	text     string
	consumer *wire.Consumer
	// address is the text as an address in place of a missing value. Its digest is zero if it is none.
	address keyPart
	// forms has for each limit, and each part of its key, the values that stand for the subject.
	forms [][][]keyPart
}

// Subject reads a text, which may be a credential.
func (p *Policy) Subject(text string) *Subject {
	s := &Subject{policy: p, text: text}
	if address := p.clientPart(text); address.isAddress() || address.value == "" {
		s.address = address
	}
	if p.consumers != nil {
		if s.consumer = p.consumers.Named(text); s.consumer == nil {
			s.consumer = p.ownerOf(text, new(readShown(text)))
		}
	}
	for _, l := range p.Limits {
		forms := make([][]keyPart, len(l.Key))
		for i := range forms {
			forms[i] = s.formsIn(l, i)
		}
		s.forms = append(s.forms, forms)
	}
	return s
}

func (p *Policy) clientPart(text string) keyPart {
	part := readShown(addressPrefix + strings.TrimPrefix(text, addressPrefix))
	if part.value == "" {
		return part
	}
	return newKeyPart(match.Source{From: wire.FromClientIP}.Normal(part.value, p.ClientIP), p.hidesClient, true)
}

func (s *Subject) formsIn(l *Limit, i int) (forms []keyPart) {
	if part := l.parsePart(i, s.text); l.checkPart(i, s.text, part) == nil {
		forms = append(forms, part)
	}
	source := match.NewSource(l.Key[i].Source)
	// A value may itself look like a shown one, by a prefix or by quotes.
	if literal := newKeyPart(source.Normal(s.text, l.Policy.ClientIP), l.Key[i].Hashed, false); source.From != wire.FromClientIP && !slices.ContainsFunc(forms, literal.is) {
		forms = append(forms, literal)
	}
	switch {
	case s.address.byAddress && source.From != wire.FromClientIP:
		forms = append(forms, s.address)
	case s.address.value != "":
		forms = append(forms, newKeyPart(s.address.value, l.Key[i].Hashed, false))
	}
	if source.From == wire.FromHeader && source.Name == "Authorization" {
		forms = append(forms, l.parsePart(i, "Bearer "+s.text))
	}
	switch {
	case s.consumer == nil:
	case source.From == wire.FromConsumer:
		forms = append(forms, l.parsePart(i, s.consumer.Name))
	case source == s.policy.apiKey && s.consumer.Name == s.text:
		for _, sum := range s.consumer.KeySHA256 {
			forms = append(forms, l.parsePart(i, hashPrefix+sum))
		}
	}
	return forms
}

func (p *keyPart) is(other keyPart) bool {
	return p.digest == other.digest && p.byAddress == other.byAddress
}

// Steps returns the keys of a limit that the subject alone makes up.
func (s *Subject) Steps(l *Limit) (steps []Step) {
	if len(l.Key) != 1 {
		if whole := l.lookUp([]string{s.text}); whole.Misfit == nil {
			steps = append(steps, whole.Step)
		}
		return steps
	}
	for _, part := range s.forms[l.Index][0] {
		step := Step{Limit: l, key: []keyPart{part}}
		if s.consumer != nil && !l.wantsAddress(0, part) {
			step.Consumer, step.Tier = s.consumer, s.consumer.Tier
		}
		steps = append(steps, step)
	}
	return steps
}

// IsIn reports whether the subject is a part of a step's key, or the step is one of its consumer's.
func (s *Subject) IsIn(step *Step) bool {
	for i := range step.key {
		if slices.ContainsFunc(s.forms[step.Limit.Index][i], step.key[i].is) {
			return true
		}
	}
	return step.Consumer != nil && step.Consumer.Name == s.consumerName()
}

// Is reports whether the subject is a client as RefusedClient gave it.
func (s *Subject) Is(key, consumer string) bool {
	return s.address.is(readShown(key)) || consumer != "" && consumer == s.consumerName()
}

func (s *Subject) consumerName() string {
	if s.consumer == nil {
		return ""
	}
	return s.consumer.Name
}
