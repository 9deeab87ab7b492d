package wire

import (
	"fmt"
	"iter"
	"slices"
)

// Matches yields every match of the policy, with the field of the spec that it came from.
func (p *Policy) Matches() iter.Seq2[string, *Match] {
	return func(yield func(string, *Match) bool) {
		more := true
		list := func(matches []Match, format string, indexes ...any) {
			for i := 0; more && i < len(matches); i++ {
				more = yield(fmt.Sprintf(format+"[%d]", append(indexes, i)...), &matches[i])
			}
		}
		list(p.Exempt, "spec.exempt")
		for i, tier := range p.Tiers {
			list(tier.Match, "spec.tiers[%d].match", i)
		}
		for i, limit := range p.Limits {
			list(limit.Match, "spec.limits[%d].match", i)
			for j, cost := range limit.Costs {
				list(cost.Match, "spec.limits[%d].costs[%d].match", i, j)
			}
		}
	}
}

// Sources points at each place where the policy names a value of the request.
func (p *Policy) Sources() (sources []*Source) {
	if p.Consumers != nil {
		sources = append(sources, &p.Consumers.Key)
	}
	if p.JWT != nil && p.JWT.Token != nil {
		sources = append(sources, p.JWT.Token)
	}
	sources = appendSources(sources, p.Exempt)
	for _, tier := range p.Tiers {
		sources = appendSources(sources, tier.Match)
	}
	for i := range p.Limits {
		sources = append(sources, p.Limits[i].Sources()...)
	}
	return sources
}

// Sources does the same for one limit.
func (l *Limit) Sources() []*Source {
	sources := appendSources(nil, l.Match)
	for _, cost := range l.Costs {
		sources = cost.Expression.appendReads(appendSources(sources, cost.Match))
	}
	for i := range l.Key {
		if l.Key[i].From != FromExpression {
			sources = append(sources, &l.Key[i].Source)
		}
		sources = l.Key[i].Expression.appendReads(sources)
	}
	if l.ResponseCost != nil {
		sources = l.ResponseCost.Expression.appendReads(sources)
	}
	return sources
}

func appendSources(sources []*Source, matches []Match) []*Source {
	for _, match := range matches {
		for i := range match.Where {
			sources = append(sources, &match.Where[i].Source)
		}
		sources = match.Expression.appendReads(sources)
	}
	return sources
}

func (e Expression) appendReads(sources []*Source) []*Source {
	for i := range e.Reads {
		sources = append(sources, &e.Reads[i])
	}
	return sources
}

// InBody reports whether the source's value comes from the request's body.
func (s *Source) InBody() bool { return s.From == FromBody || s.From == FromModel }

// HasBodySource reports whether a match, a key or a cost takes a value from the request's body.
func (p *Policy) HasBodySource() bool { return slices.ContainsFunc(p.Sources(), (*Source).InBody) }

// ReadsBody also holds for a policy that reads it to work out a model call's deposit.
func (p *Policy) ReadsBody() bool { return p.LLM != nil || p.HasBodySource() }

// KnowsModels reports whether the policy counts calls to language models, or tells models apart.
func (p *Policy) KnowsModels() bool {
	return p.LLM != nil || slices.ContainsFunc(p.Sources(), func(s *Source) bool { return s.From == FromModel })
}

// MatchesAddress reports whether some match tests the client's address.
func (p *Policy) MatchesAddress() bool {
	for _, match := range p.Matches() {
		if len(match.SourceCIDRs) > 0 || slices.Contains(match.Expression.Reads, Source{From: FromClientIP}) ||
			slices.ContainsFunc(match.Where, func(c Condition) bool { return c.From == FromClientIP }) {
			return true
		}
	}
	return false
}

// ReadsAddress reports whether a match or a key names the client's address.
func (p *Policy) ReadsAddress() bool {
	return p.MatchesAddress() || slices.ContainsFunc(p.Sources(), func(s *Source) bool { return s.From == FromClientIP })
}

// CountsApart reports whether the policy counts per target or per namespace.
func (p *Policy) CountsApart() bool {
	return len(p.Limits) > 0 && len(p.Limits[0].OwnKey()) < len(p.Limits[0].Key)
}

// OwnKey returns the parts of the key that the spec lists, without the one that countPer adds.
func (l *Limit) OwnKey() []KeyPart {
	if len(l.Key) > 0 && (l.Key[0].From == FromTarget || l.Key[0].From == FromNamespace) {
		return l.Key[1:]
	}
	return l.Key
}
