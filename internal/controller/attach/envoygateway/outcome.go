package envoygateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/attach/gateway"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/topology"
)

// judge follows each way that the claim's requests can take, and finds the policy that runs there.
func (p *planner) judge(claim *gateway.Claim, outcome *gateway.Outcome) {
	var limited bool
	var conflicts, remedies []string
	look := func(what string, slots ...slot) {
		switch runs, inTheWay := p.runner(claim, slots); {
		case inTheWay != nil:
			namespace, remedy := p.remedy(claim, inTheWay, slots)
			outcome.Needs = append(outcome.Needs, p.grantTo(claim, namespace)...) // for the entry that the user may paste
			conflicts = appendNew(conflicts, fmt.Sprintf("%s by EnvoyExtensionPolicy %s/%s", what, inTheWay.Namespace, inTheWay.Name))
			remedies = appendNew(remedies, remedy)
		case runs == nil:
			outcome.Issue = cmp.Or(outcome.Issue, beingAttached(claim))
		default:
			outcome.Needs = append(outcome.Needs, p.grantTo(claim, runs.Namespace)...)
			limited, outcome.Issue = true, cmp.Or(outcome.Issue, runs.doubt(claim.Gateway, claim.WasAttached))
			if note := runs.failsOpenAgainst(claim.Enforcer); note != nil && !slices.Contains(outcome.Notes, *note) {
				outcome.Notes = append(outcome.Notes, *note)
			}
		}
	}
	onGateway := claim.Target.Kind == v1alpha1.KindGateway
	if onGateway && len(claim.Routes) == 0 {
		look(claim.Title(), slotOf(claim), slot{target: claim.Target})
	}
	for _, route := range claim.Routes {
		listeners, known := route.Parent(claim.Gateway).Listeners, len(conflicts)
		if onGateway && claim.Section != "" || len(listeners) == 0 {
			listeners = []string{slotOf(claim).section}
		}
		for _, listener := range listeners {
			for _, rule := range rulesOf(claim, route) {
				what := resolve.Anchor{Target: route.Target}
				if p.theirs[slot{route.Target, rule}] != nil {
					what.Section = rule
				}
				look(what.Title(), slot{route.Target, rule}, slot{target: route.Target}, slot{claim.Gateway, listener}, slot{target: claim.Gateway})
			}
		}
		if len(conflicts) > known {
			outcome.Missed = append(outcome.Missed, route.Target)
		}
	}
	if outcome.Needs = slices.Compact(outcome.Needs); len(conflicts) > 0 {
		text, _ := json.Marshal(entry(claim.Enforcer)) // it holds only strings, numbers and booleans
		outcome.Partial = limited && outcome.Issue == nil
		outcome.Issue = resolve.Issuef(v1alpha1.ReasonExtensionConflict, "Envoy Gateway runs one extension policy for a request, and Headgate does not displace yours. "+
			"These are taken by an extension policy of yours, so they are not limited: %s. To have both, %s: %s", resolve.ListSome(conflicts), strings.Join(remedies, ", and "), text)
	}
}

func appendNew(lines []string, line string) []string {
	if slices.Contains(lines, line) {
		return lines
	}
	return append(lines, line)
}

// remedy says where the entry must go so that requests through some slots are limited, and in which namespace that is.
func (p *planner) remedy(claim *gateway.Claim, inTheWay *extension, slots []slot) (namespace, text string) {
	service := serviceOf(claim.Enforcer)
	switch listener := slots[len(slots)-2]; {
	// The policy in the way is on another of the route's listeners or Gateways, and an entry there would not run here.
	case !slices.ContainsFunc(slots, func(s slot) bool { return p.theirs[s] != nil }):
		return listener.target.Namespace, "put this entry in an extension policy of yours on " + resolve.Anchor{Target: listener.target, Section: listener.section}.Title()
	case len(inTheWay.entriesFor(service)) > 0:
		return inTheWay.Namespace, "give the spec.extProc of that policy exactly this entry for " + service.String() + ", in place of the changed or repeated one that it has"
	}
	return inTheWay.Namespace, "add this entry to the spec.extProc of that policy"
}

func rulesOf(claim *gateway.Claim, route *topology.Route) (rules []string) {
	if claim.Target.Kind != v1alpha1.KindGateway && claim.Section != "" {
		return []string{claim.Section}
	}
	for _, rule := range route.Rules {
		rules = append(rules, rule.Name)
	}
	if len(rules) == 0 {
		return []string{""}
	}
	return rules
}

// runner takes slots from the most specific, and returns the policy that shows requests there to the claim's
// enforcer, or the user's one that keeps it from that. With neither, the manager's own is still to be written.
func (p *planner) runner(claim *gateway.Claim, slots []slot) (runs, inTheWay *extension) {
	service := serviceOf(claim.Enforcer)
	var heir *extension // of the processors of the listener's or the Gateway's policy
	for _, s := range slots {
		switch theirs, live, onRoute := p.theirs[s], p.live[s], s.target.Kind != v1alpha1.KindGateway; {
		case heir != nil && onRoute: // a rule's policy does not merge with its route's
		case theirs != nil && theirs.asks(service):
			return theirs, nil
		case theirs != nil && onRoute && theirs.inherits():
			heir = theirs
		case theirs != nil && len(theirs.Spec.ExtProc) > 0: // an entry pasted into the heir would switch these off
			return nil, theirs
		case theirs != nil:
			return nil, cmp.Or(heir, theirs)
		case live != nil && !live.asks(service): // one that is to go still hides the next
			return nil, nil
		case p.taken[s] != nil && (live != nil || heir != nil): // otherwise the next slot serves until it is written
			return live, nil
		}
	}
	displaced, _ := p.displaced(claim) // it is on another of the route's Gateways or listeners
	return nil, cmp.Or(heir, displaced)
}
