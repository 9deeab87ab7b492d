package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/topology"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Anchor is a route or a Gateway that a policy names, behind one Gateway.
type Anchor struct {
	Target  Target
	Section string
	// Gateway is the route's parent, or the target itself if that is a Gateway or has no parent.
	Gateway        Target
	Implementation topology.Implementation
	// Refusal is why the policy is not in force on the target. Without one, Obstacle is why no
	// attachment can limit all of it.
	Refusal, Obstacle *Issue
}

// Title names the anchor's target in a message.
func (a Anchor) Title() string {
	if a.Section == "" {
		return a.Target.Title()
	}
	return fmt.Sprintf("%s (%s %q)", a.Target.Title(), sectionWord(a.Target), a.Section)
}

func sectionWord(target Target) string {
	if target.Kind == v1alpha1.KindGateway {
		return "listener"
	}
	return "rule"
}

// GatewayTerms say which enforcer the policies of a Gateway use. Those of its routes must use the same,
// since a request is shown to only one.
type GatewayTerms struct {
	Enforcer types.NamespacedName
	Policy   string
}

// anchors works out where the requests of a route or a Gateway can be limited.
func (b *binder) anchors(target Target, section string, own terms) ([]Anchor, *Issue) {
	for _, kind := range []string{target.Kind, v1alpha1.KindGateway, "GatewayClass"} {
		if unknown, found := b.topology.Unknown[kind]; found {
			return nil, (*Issue)(&unknown)
		}
	}
	for _, kind := range []string{v1alpha1.KindHTTPRoute, v1alpha1.KindGRPCRoute} { // a Gateway may have routes that cannot be seen
		if unknown := b.topology.Unknown[kind]; target.Kind == v1alpha1.KindGateway && unknown.Reason == v1alpha1.ReasonMissingPermission {
			return nil, (*Issue)(&unknown)
		}
	}
	anchor := Anchor{Target: target, Section: section, Gateway: target}
	gateway, route := b.topology.Gateways[target], b.topology.Routes[target]
	var sections []string
	switch {
	case gateway != nil:
		sections = gateway.Listeners
	case route != nil:
		for _, rule := range route.Rules {
			sections = append(sections, rule.Name)
		}
	default:
		return nil, Issuef(v1alpha1.ReasonTargetNotFound, "%s %q does not exist", target.Kind, target.Name)
	}
	if section != "" && !slices.Contains(sections, section) {
		has := ListSome(slices.DeleteFunc(slices.Clone(sections), func(name string) bool { return name == "" }))
		return nil, Issuef(v1alpha1.ReasonSectionNotFound, "%s %q has no %s named %q; those with a name are: %s", target.Kind, target.Name, sectionWord(target), section, cmp.Or(has, "none"))
	}
	if route != nil {
		return b.routeAnchors(anchor, route, own)
	}
	if gateway.LacksHTTP(section) {
		return nil, Issuef(v1alpha1.ReasonUnsupportedGateway, "%s carries only TCP, TLS or UDP, and Headgate limits HTTP and gRPC; name an HTTP or HTTPS listener", anchor.Title())
	}
	if anchor.Implementation = gateway.Implementation; gateway.HasListenerSets && section == "" {
		anchor.Obstacle = Issuef(v1alpha1.ReasonUnsupportedGateway,
			"the routes that reach %s through a ListenerSet are not limited; attach them to the Gateway itself, or name its own listeners in sectionName", target.Title())
	}
	return []Anchor{anchor}, nil
}

// routeAnchors leaves out the parents that have not accepted a route, unless none has.
func (b *binder) routeAnchors(anchor Anchor, route *topology.Route, own terms) (anchors []Anchor, refusal *Issue) {
	inUse := slices.ContainsFunc(route.Parents, func(parent topology.Parent) bool { return parent.Accepted })
	for _, parent := range route.Parents {
		higher, claimed := b.Gateways[parent.Target]
		if !claimed {
			higher, claimed = b.otherGateways[parent.Target]
		}
		anchor.Gateway, anchor.Obstacle = parent.Target, nil
		anchor.Implementation = cmp.Or(b.topology.Gateways[parent.Target], &topology.Gateway{}).Implementation
		switch {
		case inUse && !parent.Accepted:
			continue
		case claimed && higher.Enforcer != own.enforcer:
			return nil, Issuef(v1alpha1.ReasonConflicted, "the policy %q of %s uses the enforcer %s, and a request can go to only one enforcer; name that one in enforcerRef",
				higher.Policy, parent.Title(), higher.Enforcer)
		case parent.Kind != v1alpha1.KindGateway:
			anchor.Obstacle = Issuef(v1alpha1.ReasonUnsupportedGateway,
				"%s is attached to %s, and Headgate attaches only through a Gateway; name the route's Service in a policy, and point the route at its front Service", route.Title(), parent.Title())
		case b.topology.Gateways[parent.Target] == nil:
			anchor.Obstacle = Issuef(v1alpha1.ReasonRouteNotAccepted, "%s names %s, which does not exist; fix its parentRefs", route.Title(), parent.Title())
		case !parent.Accepted:
			anchor.Obstacle = Issuef(v1alpha1.ReasonRouteNotAccepted, "%s has not accepted %s (%s); see the route's status",
				parent.Title(), route.Title(), cmp.Or(parent.Refusal, "it has not answered yet"))
		}
		anchors = append(anchors, anchor)
	}
	if len(anchors) == 0 {
		anchor.Obstacle = Issuef(v1alpha1.ReasonRouteNotAccepted, "%s has no parentRefs, so no Gateway serves it; add one", route.Title())
		anchors = append(anchors, anchor)
	}
	return anchors, nil
}

// covered returns the routes that a version has selected, and those behind its Gateways, since a request names
// only its route. It notes those that have other ways in too.
func (b *binder) covered(version *Version, p *placement) (routes []wire.Target) {
	through, named := map[Target]Target{}, map[Anchor]bool{}
	for i, anchor := range p.Anchors {
		if named[Anchor{Target: anchor.Target, Section: anchor.Section}] = anchor.Refusal == nil; anchor.Refusal != nil {
			continue
		}
		if p.Selection != nil && anchor.Section == "" && anchor.Target.Kind != v1alpha1.KindGateway {
			through[anchor.Target] = anchor.Target
		}
		for _, route := range b.topology.Behind(anchor.Target, anchor.Section) {
			if issue := cmp.Or(b.overruled(version, route.Target), p.crowdedOut[route.Target]); issue != nil {
				p.Overruled, p.Anchors[i].Obstacle = append(p.Overruled, route.Target), cmp.Or(p.Anchors[i].Obstacle, issue)
			} else {
				through[route.Target] = cmp.Or(through[route.Target], anchor.Target)
			}
		}
	}
	var shared []string
	for _, target := range slices.SortedFunc(maps.Keys(through), Target.Compare) {
		route := wire.Target{Kind: target.Kind, Namespace: target.Namespace, Name: target.Name}
		if gateway := through[target]; version.countsApart && gateway != target {
			route.Gateway = wire.TargetID(gateway.Kind, gateway.Namespace, gateway.Name)
		}
		if routes = append(routes, route); !named[Anchor{Target: target}] && slices.ContainsFunc(b.topology.Routes[target].Parents, func(parent topology.Parent) bool {
			return parent.Accepted && !named[Anchor{Target: parent.Target}] &&
				slices.ContainsFunc(parent.Listeners, func(listener string) bool { return !named[Anchor{Target: parent.Target, Section: listener}] })
		}) {
			shared = append(shared, target.Title())
		}
	}
	if len(shared) > 0 {
		p.Notes = append(p.Notes, *Issuef(v1alpha1.ReasonSeveralParents, "a request does not say which Gateway or listener it came through, so the policy may also count those "+
			"that reach these routes by another: %s. To keep them apart, give each Gateway or listener a route of its own", ListSome(shared)))
	}
	return routes
}

func (v *Version) namesGateway() bool {
	return v != nil && (v.selects(v1alpha1.KindGateway) ||
		slices.ContainsFunc(v.TargetRefs, func(ref v1alpha1.TargetRef) bool { return ref.Kind == v1alpha1.KindGateway }))
}
