package wire

import "slices"

// LeastVersion returns the oldest format that has every field and value which the policy uses.
func (p *Policy) LeastVersion() int {
	if p.QuotaPath != "" || slices.ContainsFunc(p.Limits, Limit.needsVersion3) || p.Consumers != nil && p.Consumers.needsVersion3() {
		return 3
	}
	if p.Integration == IntegrationGateway || p.Integration == IntegrationInPlace || p.CountsApart() ||
		p.CORS != nil || p.ClientIP.IPv4Prefix != 0 || p.ClientIP.TrustedHops != 0 || p.JWT != nil && p.JWT.Token != nil ||
		len(p.Response.DenialHeaders) > 0 || slices.ContainsFunc(p.Limits, Limit.needsVersion2) ||
		p.MaxBodyBytes != 0 || p.ReadsBody() {
		return 2
	}
	for _, match := range p.Matches() {
		if match.Expression.Text != "" {
			return 2
		}
	}
	return Version
}

func (l Limit) needsVersion2() bool {
	return len(l.CountStatusClasses) > 0 || l.Calendar != nil && !l.Calendar.Period.Long() ||
		l.ResponseCost != nil && (len(l.ResponseCost.JSONPointers) > version1Pointers || l.ResponseCost.Expression.Text != "") ||
		slices.ContainsFunc(l.Costs, func(cost Cost) bool { return cost.Expression.Text != "" }) ||
		slices.ContainsFunc(l.Key, func(part KeyPart) bool { return part.IgnoreCase || part.From == FromExpression })
}

func (l Limit) needsVersion3() bool {
	return l.Prefetch || l.HistoryDays > 0 || len(l.NotifyAtPercent) > 0 || l.Calendar != nil && l.Calendar.ByConsumer
}

func (c *Consumers) needsVersion3() bool {
	return len(c.ShardHashes) > 0 || slices.ContainsFunc(c.Entries, func(consumer Consumer) bool {
		return consumer.PeriodStart != "" || len(consumer.Limits) > 0 || consumer.ConfigMap != ""
	})
}
