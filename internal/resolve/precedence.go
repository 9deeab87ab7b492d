package resolve

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/lint"
	"github.com/headgate-dev/headgate/internal/wire"
)

// A request is shown to only one enforcer, so where policies name different ones, some give way. Ceilings
// that enforce come first, then the teams' policies, and last the other cluster policies. A ceiling in Shadow is
// among those, so that trying one displaces nothing. Each level is resolved from what the one above has claimed.

// Ceiling is a cluster policy that applies to a target whatever its team writes.
type Ceiling struct {
	Name       string
	Enforcer   types.NamespacedName
	Mode       wire.Mode
	Allowances []lint.Allowance
}

// Claim is what a team's policies have made of a target.
type Claim struct {
	Policy types.NamespacedName
	// Enforcer is empty if they reach it neither through a gateway nor through sidecars.
	Enforcer types.NamespacedName
	// Replaces says that one of them takes the place of a Default.
	Replaces bool
}

func (v *Version) isDefault() bool { return v.Scope != nil && v.Scope.Type == v1alpha1.PolicyDefault }

func (v *Version) isCeiling() bool { return v.Scope != nil && v.Scope.Type == v1alpha1.PolicyCeiling }

// Overrules reports whether a version is a ceiling that enforces.
func (v *Version) Overrules() bool { return v != nil && v.isCeiling() && v.Mode == wire.ModeEnforce }

func byPrecedence(a, b Candidate) int {
	rank := func(c Candidate) (rank int) {
		version := cmp.Or(c.Current, c.LastGood)
		if !version.Overrules() {
			rank = 2
		}
		if !version.namesGateway() {
			rank++
		}
		return rank
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Policy.CreationTimestamp.Compare(b.Policy.CreationTimestamp.Time),
		cmp.Compare(a.Policy.Namespace, b.Policy.Namespace), cmp.Compare(a.Policy.Name, b.Policy.Name))
}

func (b *binder) ceilingsOn(target Target) []*Ceiling {
	return slices.Concat(b.objects.Ceilings[target], b.Ceilings[target])
}

// overruled says why a version cannot have a target, if a policy of a higher level has it, or one of its Gateways.
func (b *binder) overruled(version *Version, target Target) *Issue {
	if !version.InPlace && !version.Gateway {
		return nil // a front Service or a check comes before the sidecar, and so beside it
	}
	for _, held := range b.withGateways(target) {
		for _, ceiling := range b.ceilingsOn(held) {
			if ceiling.Mode == wire.ModeEnforce && ceiling.Enforcer != version.Enforcer {
				return Issuef(v1alpha1.ReasonConflicted, "ClusterRateLimitPolicy %q is a ceiling on %s through the enforcer %s, and a request can go to only one enforcer; name that one in enforcerRef",
					ceiling.Name, held.Title(), ceiling.Enforcer)
			}
		}
		if claim := b.objects.Teams[held]; !version.Overrules() && claim.Enforcer != (types.NamespacedName{}) && claim.Enforcer != version.Enforcer {
			return Issuef(v1alpha1.ReasonConflicted, "the policy %s limits %s through the enforcer %s, and a request can go to only one enforcer", claim.Policy, held.Title(), claim.Enforcer)
		}
	}
	return nil
}

func (b *binder) withGateways(target Target) []Target {
	all := []Target{target}
	if route := b.topology.Routes[target]; route != nil {
		for _, parent := range route.Parents {
			if parent.Accepted {
				all = append(all, parent.Target)
			}
		}
	}
	return all
}

// claim records what a version that is now in force holds, for the level below.
func (b *binder) claim(version *Version, p *placement) {
	ceiling := &Ceiling{version.Name, version.Enforcer, version.Mode, version.Allowances}
	for target := range p.found {
		switch claim := b.Claims[target]; {
		case version.isCeiling():
			b.Ceilings[target] = append(b.Ceilings[target], ceiling)
		case version.Scope == nil:
			if claim.Policy = cmp.Or(claim.Policy, version.Policy()); version.InPlace || version.Gateway {
				claim.Enforcer = version.Enforcer
			}
			claim.Replaces = claim.Replaces || p.whole[target] && version.Mode == wire.ModeEnforce
			b.Claims[target] = claim
		}
	}
}

// ceilingsOver returns those that apply beside a team's policy, and a note if it promises more than they allow.
func (b *binder) ceilingsOver(version *Version, p *placement) (ceilings []*Ceiling, note *Issue) {
	if version.Scope != nil {
		return nil, nil
	}
	for target := range p.found {
		for _, held := range b.withGateways(target) {
			ceilings = append(ceilings, b.objects.Ceilings[held]...)
		}
	}
	slices.SortFunc(ceilings, func(a, b *Ceiling) int { return cmp.Compare(a.Name, b.Name) })
	ceilings = slices.Compact(ceilings)
	var warnings []lint.Warning
	for _, ceiling := range ceilings {
		warnings = append(warnings, lint.AboveCeiling(version.Allowances, ceiling.Name, ceiling.Allowances)...)
	}
	if len(warnings) > 0 {
		note = &Issue{v1alpha1.ReasonAboveCeiling, ListSome(warnings)}
	}
	return ceilings, note
}
