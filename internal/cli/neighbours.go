package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/assume"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/topology"
	"github.com/headgate-dev/headgate/internal/wire"
)

// maxAncestors is how many the Gateway API lets a status hold.
const maxAncestors = 16

// neighbour is another policy on one of a policy's targets, or on a Gateway of its routes. A request must pass both.
type neighbour struct {
	id, target string
	load       func() (*wire.Policy, error)
	// countsFor is the TargetID that its keys would have, if it selects the target.
	countsFor string
}

// neighbourhood is a policy's neighbours, and notes on those that cannot be known.
type neighbourhood struct {
	neighbours []neighbour
	unknown    []string
}

func isGateway(target wire.Target) bool { return target.Kind == v1alpha1.KindGateway }

func isRoute(target wire.Target) bool { return target.Kind != "" && !isGateway(target) }

// targetsOf returns the targets of a policy that may not compile.
func targetsOf(policy anyPolicy) (targets []wire.Target) {
	for _, ref := range policy.Spec.TargetRefs {
		target := wire.Target{Name: ref.Name, Section: ref.SectionName}
		if kind := ref.TargetKind(); kind != v1alpha1.KindService {
			target.Kind = kind
		}
		targets = append(targets, target)
	}
	return targets
}

// sharedTarget returns a target, with its section if one is named, that two lists of one namespace both limit.
func sharedTarget(namespace string, ours, theirs []wire.Target) (string, bool) {
	for _, a := range ours {
		for _, b := range theirs {
			if a.Kind == b.Kind && a.Name == b.Name && (a.Section == "" || b.Section == "" || a.Section == b.Section) {
				a.Section = max(a.Section, b.Section)
				return render.Target(namespace, a), true
			}
		}
	}
	return "", false
}

// unknownInFiles says what files leave open, since no route or Gateway is read from them.
func unknownInFiles(policy *wire.Policy) []string {
	notes := unknownBehind(policy)
	if slices.ContainsFunc(policy.Targets, isRoute) {
		notes = append(notes, "the policies of the route's Gateways apply too, and finding them requires a cluster")
	}
	return notes
}

func unknownBehind(policy *wire.Policy) []string {
	if !slices.ContainsFunc(policy.Targets, isGateway) {
		return nil
	}
	return []string{"the policies of the request's route apply too, and explain does not know the route; explain one of them to see both"}
}

func neighboursInFiles(policy *wire.Policy, all []givenPolicy) neighbourhood {
	found := neighbourhood{unknown: unknownInFiles(policy)}
	for _, other := range all {
		target, shared := sharedTarget(policy.Namespace, policy.Targets, other.Targets)
		shared = shared && other.Namespace == policy.Namespace
		if i := slices.IndexFunc(other.Targets, isGateway); !shared && i >= 0 && slices.ContainsFunc(policy.Targets, isRoute) {
			target, shared = "the route if that is attached to "+render.Targets(other.Namespace, slices.DeleteFunc(slices.Clone(other.Targets), isRoute), " or "), true
		}
		countsFor := ""
		if !shared && (other.Selects || policy.Selects) && (other.Namespace == policy.Namespace || other.Namespace == "" || policy.Namespace == "") {
			target, shared = "the target if the selectors match it", true
			if len(other.Targets) == 0 {
				countsFor = assume.Target(policy)
			}
		}
		if shared && other.ID() != policy.ID() {
			found.neighbours = append(found.neighbours, neighbour{other.ID(), target, func() (*wire.Policy, error) { return other.Policy, nil }, countsFor})
		}
	}
	return found
}

func (a *app) neighboursInCluster(ctx context.Context, policy *wire.Policy) (found neighbourhood, err error) {
	if policy.Namespace == "" {
		return neighbourhood{unknown: []string{"a target's other policies are not shown; explain one of its own namespace to see both"}}, nil
	}
	c, err := a.connect()
	if err != nil {
		return found, err
	}
	own, err := c.policyAt(ctx, policy.Namespace, policy.Name)
	if err != nil {
		return found, err
	}
	found.unknown = unknownBehind(policy)
	namespaces := []string{policy.Namespace}
	var gateways []topology.Target
	if slices.ContainsFunc(policy.Targets, isRoute) {
		if gateways = gatewaysOf(own); len(gateways) == 0 {
			found.unknown = append(found.unknown, "the policies of the route's Gateways apply too, but status.ancestors names no Gateway")
		} else if len(own.Status.Ancestors) >= maxAncestors {
			found.unknown = append(found.unknown, "status.ancestors is full, so the policies of further Gateways may apply too")
		}
	}
	for _, gateway := range gateways {
		if !slices.Contains(namespaces, gateway.Namespace) {
			namespaces = append(namespaces, gateway.Namespace)
		}
	}
	for _, namespace := range namespaces {
		all, err := c.policies(ctx, namespace)
		if codeOf(err) == exitForbidden {
			found.unknown = append(found.unknown, unlisted(namespace, policy, gateways))
		} else if err != nil {
			return found, err
		}
		for _, other := range all {
			if target := meeting(policy, gateways, other); target != "" {
				found.neighbours = append(found.neighbours, neighbour{id: other.id(), target: target + doubtAbout(other),
					load: func() (*wire.Policy, error) { return a.compile(ctx, c, other) }})
			}
		}
	}
	err = a.addSelecting(ctx, c, own, namespaces, &found)
	return found, err
}

// gatewaysOf returns the Gateways that the manager has found a policy's targets behind.
func gatewaysOf(policy anyPolicy) (gateways []topology.Target) {
	for _, entry := range policy.Status.Ancestors {
		if parent := topology.ParentOf(entry.AncestorRef, policy.Namespace); entry.ControllerName == v1alpha1.ControllerName && parent.Kind == v1alpha1.KindGateway {
			gateways = append(gateways, parent)
		}
	}
	return gateways
}

func unlisted(namespace string, policy *wire.Policy, gateways []topology.Target) string {
	which := "other policies may limit the same requests"
	if i := slices.IndexFunc(gateways, func(g topology.Target) bool { return g.Namespace == namespace }); namespace != policy.Namespace {
		which = "any policies of " + gateways[i].Title() + " apply too"
	}
	return fmt.Sprintf("%s, but they are not known: you need permission to list %s in namespace %s", which, policyResource, namespace)
}

// meeting says where another policy limits the requests of one behind some Gateways, if it does.
func meeting(policy *wire.Policy, gateways []topology.Target, other anyPolicy) string {
	theirs := targetsOf(other)
	if other.Namespace == policy.Namespace {
		if other.Name == policy.Name {
			return ""
		}
		if target, shared := sharedTarget(policy.Namespace, policy.Targets, theirs); shared {
			return target
		}
	}
	theirs = slices.DeleteFunc(theirs, func(t wire.Target) bool {
		return !slices.Contains(gateways, topology.NewTarget(t.Kind, other.Namespace, t.Name))
	})
	if i := slices.IndexFunc(theirs, func(t wire.Target) bool { return t.Section == "" }); i >= 0 {
		return render.Target(other.Namespace, theirs[i]) + ", a parent of the route"
	} else if len(theirs) > 0 {
		return "the route if that is attached to " + render.Targets(other.Namespace, theirs, " or ")
	}
	return ""
}

func doubtAbout(policy anyPolicy) string {
	switch state, _ := stateOf(policy); {
	case state == "NotAccepted":
		return ", unless it has never been accepted"
	case state == "NotReady" && isAttached(policy):
		return ", though it is not Ready"
	}
	return ""
}
