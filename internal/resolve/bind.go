package resolve

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/topology"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Target is what a policy limits. A Service is spelt "<namespace>/<name>" wherever it is stored.
type Target = topology.Target

// ServiceTarget returns the target that is a Service.
func ServiceTarget(namespace, name string) Target {
	return topology.NewTarget(v1alpha1.KindService, namespace, name)
}

func (v *Version) target(ref v1alpha1.TargetRef) Target {
	return topology.NewTarget(ref.TargetKind(), v.Namespace, ref.Name)
}

// terms are what the policies of one target must agree on.
type terms struct {
	enforcer       types.NamespacedName
	proxy, inPlace bool
	front          string
	upstream       *v1alpha1.Upstream
	// policy is the oldest that named the target.
	policy string
}

type binder struct {
	*Resolution
	objects       *Objects
	services      map[types.NamespacedName]*corev1.Service
	topology      *topology.Topology
	otherGateways map[Target]GatewayTerms
	terms         map[Target]terms
}

// Bind gives each policy its targets: ceilings first, then those of Gateways, and then the oldest. A policy that is
// not yet in force, and cannot have all its targets, comes last, so that it displaces no other.
func Bind(candidates []Candidate, objects *Objects) *Resolution {
	r := &Resolution{
		Bindings: map[types.NamespacedName]*Binding{}, Fronts: map[types.NamespacedName]*Front{}, FrontOf: map[Target]*Front{}, Gateways: map[Target]GatewayTerms{},
		Ceilings: map[Target][]*Ceiling{}, Claims: map[Target]Claim{},
	}
	b := &binder{r, objects, objects.Services, cmp.Or(objects.Topology, &topology.Topology{}), objects.OtherGateways, map[Target]terms{}}
	var inForce []*Version
	queue := slices.SortedFunc(slices.Values(candidates), byPrecedence)
	for i := 0; i < len(queue); i++ {
		c := queue[i]
		if i < len(candidates) && c.LastGood == nil && b.refusesPart(c.Current) {
			queue = append(queue, c)
			continue
		}
		binding := c.bind(objects.consumers, b.place)
		if r.Bindings[Key(c.Policy.Namespace, c.Policy.Name)] = binding; binding.InForce != nil {
			inForce = append(inForce, binding.InForce)
		}
	}
	for version, doubts := range Doubts(inForce) {
		r.Bindings[version.Policy()].Doubts = doubts
	}
	b.holdRoutes()
	return r
}

// share is what one target comes to: a front Service, a backend, anchors, or for a Check policy nothing.
type share struct {
	front   *Front
	backend *Backend
	anchors []Anchor
	note    *Issue
	terms   terms
}

// placement is a binding in the making.
type placement struct {
	Binding
	// found has the targets that it limits, and whole those of them that it has without a sectionName.
	found map[Target]terms
	whole map[Target]bool
	unmet []Issue
	// crowdedOut has the selected targets, and the routes behind them, for which the document has no room.
	crowdedOut map[Target]*Issue
}

func newPlacement() *placement {
	return &placement{found: map[Target]terms{}, whole: map[Target]bool{}}
}

func (p *placement) take(target Target, section string, got share) {
	if _, again := p.found[target]; got.front != nil && !again {
		p.Fronts = append(p.Fronts, got.front)
	}
	if got.backend != nil {
		p.Backends, p.Namespaces = append(p.Backends, *got.backend), append(p.Namespaces, target.Namespace)
		p.unmet = appendIssue(p.unmet, got.backend.Obstacle)
	}
	p.Anchors, p.Notes = append(p.Anchors, got.anchors...), appendIssue(p.Notes, got.note)
	p.found[target], p.whole[target] = got.terms, p.whole[target] || section == ""
}

func (p *placement) refuse(version *Version, target Target, section string, issue *Issue) {
	if p.unmet = append(p.unmet, *issue); target.Kind != v1alpha1.KindService {
		p.Anchors = append(p.Anchors, Anchor{Target: target, Section: section, Gateway: target, Refusal: issue})
	} else if version.InPlace {
		p.Backends = append(p.Backends, Backend{Target: target, Section: section, Refusal: issue})
	}
}

// place puts a version in force on the targets that it can have. If that is none, or would take a limit
// off a target that the last good version can keep, it changes nothing and says why.
func (b *binder) place(version, lastGood *Version, binding *Binding) *Issue {
	p, selects := newPlacement(), len(version.TargetSelectors) > 0
	var refused []int
	for i, ref := range version.TargetRefs {
		target := version.target(ref)
		got, issue := b.admit(version, target, ref, false)
		if issue == nil {
			p.take(target, ref.SectionName, got)
			continue
		}
		issue = Issuef(issue.Reason, "spec.targetRefs[%d]: %s", i, issue.Message)
		// A target that cannot be seen is not gone, so to place only the others would lift its limit. With
		// selectors the document keeps its routes meanwhile, and their Services must stay known.
		if issue.Reason == v1alpha1.ReasonMissingPermission && !selects || !issue.Waits() && b.canKeep(lastGood, target, ref.SectionName) {
			return issue
		}
		if p.refuse(version, target, ref.SectionName, issue); !issue.Waits() {
			refused = append(refused, i)
		}
	}
	if selects {
		b.placeSelected(version, p)
	}
	// Selectors may come to nothing, unless that is through a move to an enforcer that can have none of their targets.
	if len(p.found) == 0 && (!selects || len(p.unmet) > 0 && lastGood != nil && lastGood.Enforcer != version.Enforcer && b.canKeepAny(lastGood)) {
		return gravest(p.unmet)
	}
	for target, terms := range p.found {
		if b.terms[target] = terms; target.Kind == v1alpha1.KindGateway {
			b.Gateways[target] = GatewayTerms{terms.enforcer, terms.policy}
		}
	}
	for _, front := range p.Fronts {
		b.FrontOf[front.Target], b.Fronts[front.Service] = front, front
	}
	b.claim(version, p)
	// An enforcer that serves a refused target for another policy must not find it in this one.
	binding.InForce, binding.Missing = b.filledIn(version.without(refused), lastGood, p), gravest(p.unmet)
	ceilings, note := b.ceilingsOver(version, p)
	slices.Sort(p.Namespaces)
	binding.Fronts, binding.Anchors, binding.Backends, binding.Namespaces = p.Fronts, p.Anchors, p.Backends, slices.Compact(p.Namespaces)
	binding.Selection, binding.Overruled, binding.Ceilings, binding.Notes = p.Selection, p.Overruled, ceilings, appendIssue(p.Notes, note)
	return nil
}

// filledIn returns a version whose document has what the enforcer cannot tell from the spec.
func (b *binder) filledIn(version, lastGood *Version, p *placement) *Version {
	routes := b.covered(version, p)
	if p.Selection != nil && p.Selection.Unseen != nil {
		routes = cmp.Or(lastGood, version).Decode().Routes
	}
	if !version.namesGateway() && !version.InPlace && p.Selection == nil {
		return version
	}
	return version.changed(func(compiled *wire.Policy) { compiled.Routes, compiled.Backends = routes, b.documented(p.Backends) })
}

// admit works out what one target would come to. It changes nothing.
func (b *binder) admit(version *Version, target Target, ref v1alpha1.TargetRef, selected bool) (got share, refusal *Issue) {
	own := termsOf(version, ref)
	got.terms = cmp.Or(b.terms[target], own)
	switch refusal = cmp.Or(b.overruled(version, target), b.disagreement(target, own)); {
	case refusal != nil:
	case own.proxy:
		got.front, got.note, refusal = b.front(target, ref.SectionName, own)
	case own.inPlace:
		got.backend = new(Backend)
		*got.backend, refusal = b.backend(target, ref.SectionName, selected)
	case version.Gateway:
		got.anchors, refusal = b.anchors(target, ref.SectionName, own)
	}
	return got, refusal
}

func (b *binder) refusesPart(version *Version) bool {
	return version != nil && len(version.TargetRefs) > 1 && slices.ContainsFunc(version.TargetRefs, func(ref v1alpha1.TargetRef) bool {
		_, refusal := b.admit(version, version.target(ref), ref, false)
		return refusal != nil && !refusal.Waits()
	})
}

func (b *binder) canKeep(version *Version, target Target, section string) bool {
	return version != nil && slices.ContainsFunc(version.TargetRefs, func(ref v1alpha1.TargetRef) bool {
		_, refusal := b.admit(version, version.target(ref), ref, false)
		return refusal == nil && version.target(ref) == target && (ref.SectionName == section || ref.SectionName == "" || section == "")
	})
}

func (b *binder) canKeepAny(version *Version) bool {
	p := newPlacement()
	b.placeSelected(version, p)
	return len(p.found) > 0 || slices.ContainsFunc(version.TargetRefs, func(ref v1alpha1.TargetRef) bool { return b.canKeep(version, version.target(ref), ref.SectionName) })
}

// gravest tells of all the targets that are not limited, for a reason that waiting cannot cure if there is one.
func gravest(unmet []Issue) *Issue {
	if len(unmet) == 0 {
		return nil
	}
	var messages []string
	for _, issue := range unmet {
		messages = append(messages, issue.Message)
	}
	return &Issue{unmet[max(slices.IndexFunc(unmet, func(issue Issue) bool { return !issue.Waits() }), 0)].Reason, ListSome(messages)}
}

func termsOf(version *Version, ref v1alpha1.TargetRef) terms {
	t := terms{enforcer: version.Enforcer, proxy: version.Proxy, front: ref.FrontServiceName(), policy: version.Name}
	t.inPlace = version.InPlace && ref.TargetKind() == v1alpha1.KindService
	if ref.Upstream != nil {
		t.upstream = &v1alpha1.Upstream{Scheme: cmp.Or(ref.Upstream.Scheme, v1alpha1.SchemeHTTPS), Host: ref.Upstream.Host}
	}
	return t
}

func (b *binder) disagreement(target Target, own terms) *Issue {
	older, ok := b.terms[target]
	var subject string
	switch {
	case !ok:
		return nil
	case own.proxy != older.proxy || own.inPlace != older.inPlace:
		subject = "another integration"
	case own.enforcer != older.enforcer:
		subject = "the enforcer " + older.enforcer.String()
	case own.front != older.front:
		subject = "the front Service " + older.front
	case !reflect.DeepEqual(own.upstream, older.upstream):
		subject = "another upstream"
	default:
		return nil
	}
	return Issuef(v1alpha1.ReasonConflicted, "the older policy %q names the target %q with %s; make them agree", older.policy, target.Name, subject)
}
