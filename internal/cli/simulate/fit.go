package simulate

import (
	"fmt"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/cli/accesslog"
	"github.com/headgate-dev/headgate/internal/cli/assume"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// coarseWindow is the window up to which times in whole seconds visibly change the result.
const coarseWindow = 10 * time.Second

// fitting cuts a policy down to what a log can feed, and records each cut in the report. A limit
// left in without its key would count by address, and its false denials would spare other limits.
type fitting struct {
	log    *accesslog.Reader
	policy *wire.Policy
	report *PolicyReport
	// verifies is set if the claims come from the tokens in the log.
	verifies bool
}

func (f *fitting) note(format string, args ...any) {
	f.report.Notes = append(f.report.Notes, fmt.Sprintf(format, args...))
}

// fit changes the policy, and starts the report of each limit.
func (f *fitting) fit() {
	p := f.policy
	f.verifies = f.canVerify()
	f.checkHosts()
	p.Exempt = f.feedable(p.Exempt, "exempt", "it exempts no request")
	for i, tier := range p.Tiers {
		p.Tiers[i].Match = f.feedable(tier.Match, "tier "+tier.Name+": match", "it assigns no request to the tier")
	}
	var kept []wire.Limit
	for _, limit := range p.Limits {
		report := &LimitReport{Name: limit.Name, Algorithm: limit.Algorithm, Mode: limit.Mode, NotSimulated: f.whyNot(&limit)}
		f.report.Limits = append(f.report.Limits, report)
		if report.NotSimulated != "" {
			continue
		}
		kept = append(kept, limit)
		if f.log.WholeSeconds() && limit.Calendar == nil &&
			(limit.Algorithm == wire.LeakyBucket || limit.WindowMs <= coarseWindow.Milliseconds() || refillsWithinASecond(&limit)) {
			f.note("limit %s is an estimate: the log has whole seconds, and each second's requests are spread evenly over it", limit.Name)
		}
	}
	p.Limits = kept
	if lack := f.lacksConsumer(); p.Consumers != nil && lack != "" {
		f.note("every request counts as anonymous, and none is refused as unknown: %s", lack)
		p.Consumers = nil
	} else if f.log.Has(accesslog.Consumer) {
		assume.Consumers(p)
	}
	f.report.Notes = append(f.report.Notes, assume.GatewayNotes(p)...)
	if assume.ReadsGatewayClaims(p) {
		f.note("the log's claims are taken as verified by %s, which Envoy Gateway and Istio can pass on and Traefik cannot", assume.Verifier(p))
	}
	if !f.verifies {
		assume.Claims(p)
	}
}

// canVerify prefers claims that the log names. Keys that would have to be fetched verify nothing.
func (f *fitting) canVerify() bool {
	jwt := f.policy.JWT
	if jwt == nil || jwt.JWKS == "" || !slices.ContainsFunc(fieldsOf(assume.TokenSource(jwt)), f.log.Has) {
		return false
	}
	return !slices.ContainsFunc(f.policy.Sources(), func(source *wire.Source) bool {
		return source.From == wire.FromJWTClaim && f.log.Has(fieldsOf(*source)[0])
	})
}

func refillsWithinASecond(limit *wire.Limit) bool {
	return limit.Algorithm == wire.TokenBucket && float64(limit.Burst)*float64(limit.WindowMs) <= 1000*float64(limit.Limit)
}

func (f *fitting) feedable(matches []wire.Match, name, effect string) (kept []wire.Match) {
	for i := range matches {
		if lack := f.lacksAny(readBy(matches[i : i+1])); lack != "" {
			f.note("%s[%d] is left out, so %s: %s", name, i, effect, lack)
		} else {
			kept = append(kept, matches[i])
		}
	}
	return kept
}

// whyNot says why a limit cannot be simulated, if it cannot.
func (f *fitting) whyNot(limit *wire.Limit) string {
	switch {
	case limit.Mode == wire.ModeDisabled:
		return "it is disabled"
	case limit.Unit != wire.Requests:
		return "a log has neither the prompts nor the usage of calls to a model"
	case limit.Algorithm == wire.Concurrency && !f.log.Has(accesslog.Duration):
		return "the log has no durations in a known unit (--field duration=NAME, --duration-unit)"
	case limit.CountsByStatus() && !f.log.Has(accesslog.Status):
		return lacking("statuses", accesslog.Status)
	case limit.ResponseCost != nil && !slices.ContainsFunc(costFields(limit.ResponseCost), f.log.Has):
		return lacking("response costs", accesslog.Cost)
	}
	sources := readBy(limit.Match)
	for _, cost := range limit.Costs {
		sources = slices.Concat(sources, readBy(cost.Match), cost.Expression.Reads)
	}
	for _, part := range limit.OwnKey() {
		if sources = append(sources, part.Expression.Reads...); part.From != wire.FromExpression {
			sources = append(sources, part.Source)
		}
	}
	return f.lacksAny(sources)
}

func lacking(what string, field accesslog.Field) string {
	return fmt.Sprintf("the log has no %s (--field %s=NAME)", what, field)
}

func (f *fitting) lacksAny(sources []wire.Source) string {
	for _, source := range sources {
		fields := fieldsOf(source)
		if source.InBody() {
			return "a log has no request bodies"
		} else if source.Name == "" && slices.Contains([]wire.From{wire.FromHeader, wire.FromCookie, wire.FromJWTClaim, wire.FromAttribute}, source.From) {
			return "an expression reads claims, or headers, cookies or attributes whose names it does not spell out"
		} else if source.From == wire.FromConsumer {
			if lack := f.lacksConsumer(); lack != "" {
				return lack
			}
		} else if !slices.ContainsFunc(fields, f.log.Has) && (source.From != wire.FromJWTClaim || !f.verifies) {
			return lacking(match.NewSource(source).String(), fields[0])
		}
	}
	return ""
}

func (f *fitting) lacksConsumer() string {
	switch consumers := f.policy.Consumers; {
	case consumers == nil || consumers.Len() == 0:
		return "no consumers are known (pass their ConfigMap with -f)"
	case f.log.Has(accesslog.Consumer) || slices.ContainsFunc(fieldsOf(consumers.Key), f.log.Has):
		return ""
	default:
		return lacking("consumers' names, nor their keys in "+match.NewSource(consumers.Key).String(), accesslog.Consumer)
	}
}

// readBy lists what some matches read of a request.
func readBy(matches []wire.Match) (sources []wire.Source) {
	for _, m := range matches {
		add := func(from wire.From, reads bool) {
			if reads {
				sources = append(sources, wire.Source{From: from})
			}
		}
		add(wire.FromPath, m.Path+m.PathPrefix+m.PathRegex != "")
		add(wire.FromMethod, len(m.Methods) > 0)
		add(wire.FromHost, len(m.Hosts) > 0)
		add(wire.FromClientIP, len(m.SourceCIDRs) > 0)
		for _, condition := range m.Where {
			sources = append(sources, condition.Source)
		}
		sources = append(sources, m.Expression.Reads...)
	}
	return sources
}
