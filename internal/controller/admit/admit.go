// Package admit decides which version of each policy in a namespace is in force, and whose
// traffic goes through which enforcer. It is pure.
package admit

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

// Issue is a condition's reason and message.
type Issue struct{ Reason, Message string }

// Issuef formats an Issue.
func Issuef(reason, format string, args ...any) *Issue {
	return &Issue{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Candidate is a policy, and the versions of it that could be in force.
type Candidate struct {
	Policy *v1alpha1.RateLimitPolicy
	// Current is what the spec compiles to. Without it, Refusal says why.
	Current *Version
	Refusal *Issue
	Notes   []Issue
	// LastGood is the version that was in force, if its enforcer may still run it.
	LastGood *Version
}

// Verdict is the outcome for one generation of a policy.
type Verdict struct {
	UID        types.UID
	Generation int64
	// Wants is the enforcer that the spec names.
	Wants types.NamespacedName
	// Refusal is nil for an accepted spec.
	Refusal *Issue
	// InForce is the spec's version, else the last good one, else nil.
	InForce *Version
	// Claims are those of InForce. Missing says which of its targets do not exist.
	Claims  []*Claim
	Missing *Issue
	// Notes are what keeps it from working as written.
	Notes []Issue
}

// Plan is the outcome for a namespace. It never changes.
type Plan struct {
	// Verdicts is by policy name, Claims by target name and Fronts by front Service name.
	Verdicts map[string]*Verdict
	Claims   map[string]*Claim
	Fronts   map[string]*Claim
}

// terms are what the policies of one target must agree on.
type terms struct {
	enforcer types.NamespacedName
	proxy    bool
	front    string
	upstream *v1alpha1.Upstream
	// policy is the oldest that named the target.
	policy string
}

type planner struct {
	Plan
	services map[string]*corev1.Service
	terms    map[string]terms
}

// Decide gives each policy, oldest first, its spec if it can and otherwise its last good version.
// services holds the namespace's Services by name.
func Decide(candidates []Candidate, services map[string]*corev1.Service) *Plan {
	p := &planner{
		Plan:     Plan{Verdicts: map[string]*Verdict{}, Claims: map[string]*Claim{}, Fronts: map[string]*Claim{}},
		services: services,
		terms:    map[string]terms{},
	}
	for _, c := range slices.SortedFunc(slices.Values(candidates), byAge) {
		verdict := &Verdict{
			UID: c.Policy.UID, Generation: c.Policy.Generation, Wants: Key(c.Policy.Enforcer()),
			Refusal: c.Refusal, Notes: slices.Clone(c.Notes),
		}
		if c.Current != nil {
			verdict.Refusal = p.place(c.Current, verdict)
		}
		if verdict.Refusal != nil && c.LastGood != nil {
			_ = p.place(c.LastGood, verdict) // if that is refused too, nothing is in force
		}
		p.Verdicts[c.Policy.Name] = verdict
	}
	p.holdRoutes()
	return &Plan{Verdicts: p.Verdicts, Claims: p.Claims, Fronts: p.Fronts}
}

func byAge(a, b Candidate) int {
	return cmp.Or(a.Policy.CreationTimestamp.Compare(b.Policy.CreationTimestamp.Time), cmp.Compare(a.Policy.Name, b.Policy.Name))
}

// place puts a version in force, or changes nothing and says why it cannot.
func (p *planner) place(version *Version, verdict *Verdict) *Issue {
	var (
		found   []v1alpha1.TargetRef
		claims  []*Claim
		notes   []Issue
		missing *Issue
	)
	for i, ref := range version.TargetRefs {
		issue := p.disagreement(version, ref)
		var claim *Claim
		var note *Issue
		if issue == nil && version.Proxy {
			claim, note, issue = p.claim(version, ref)
		}
		if issue != nil {
			issue.Message = fmt.Sprintf("spec.targetRefs[%d]: %s", i, issue.Message)
			if issue.Reason != v1alpha1.ReasonTargetNotFound {
				return issue
			}
			missing = cmp.Or(missing, issue)
			continue
		}
		found = append(found, ref)
		if note != nil {
			notes = append(notes, *note)
		}
		if claim != nil && !slices.ContainsFunc(claims, func(c *Claim) bool { return c.Target == claim.Target }) {
			claims = append(claims, claim)
		}
	}
	if len(found) == 0 {
		return missing
	}
	for _, ref := range found {
		if _, ok := p.terms[ref.Name]; !ok {
			p.terms[ref.Name] = termsOf(version, ref)
		}
	}
	for _, claim := range claims {
		p.Claims[claim.Target], p.Fronts[claim.Front] = claim, claim
	}
	verdict.InForce, verdict.Claims, verdict.Missing = version, claims, missing
	verdict.Notes = append(verdict.Notes, notes...)
	return nil
}

func termsOf(version *Version, ref v1alpha1.TargetRef) terms {
	t := terms{enforcer: version.Enforcer, proxy: version.Proxy, front: ref.FrontServiceName(), policy: version.Name}
	if ref.Upstream != nil {
		t.upstream = &v1alpha1.Upstream{Scheme: cmp.Or(ref.Upstream.Scheme, v1alpha1.SchemeHTTPS), Host: ref.Upstream.Host}
	}
	return t
}

func (p *planner) disagreement(version *Version, ref v1alpha1.TargetRef) *Issue {
	older, ok := p.terms[ref.Name]
	var subject string
	switch own := termsOf(version, ref); {
	case !ok:
		return nil
	case own.proxy != older.proxy:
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
	return Issuef(v1alpha1.ReasonConflicted, "the older policy %q names the target %q with %s; make them agree", older.policy, ref.Name, subject)
}

// claim works out the routes of one target.
func (p *planner) claim(version *Version, ref v1alpha1.TargetRef) (claim *Claim, note, refusal *Issue) {
	target := p.services[ref.Name]
	if target == nil {
		return nil, nil, Issuef(v1alpha1.ReasonTargetNotFound, "Service %q does not exist", ref.Name)
	}
	if refusal := cmp.Or(p.loop(target, ref), p.frontTaken(ref)); refusal != nil {
		return nil, nil, refusal
	}
	if ref.Upstream != nil && SelectsPods(target) {
		return nil, nil, Issuef(v1alpha1.ReasonUnsupportedTarget, "upstream is for a Service that stands for something outside the cluster, and %q selects pods; remove upstream", ref.Name)
	}
	served, refused := proxyPorts(target, ref.Upstream)
	usable := len(served) > 0
	if ref.SectionName != "" {
		usable = slices.ContainsFunc(served, func(port Port) bool { return port.Route.Section == ref.SectionName })
		refused = slices.DeleteFunc(refused, func(port corev1.ServicePort) bool { return port.Name != ref.SectionName })
	}
	const advice = "the proxy serves plain HTTP, h2c and gRPC over TCP; set appProtocol: http on a port that is one of them"
	switch {
	case !usable && len(refused) > 0:
		return nil, nil, Issuef(v1alpha1.ReasonUnsupportedTarget, "port %s of Service %q is not HTTP: %s", describePorts(refused), ref.Name, advice)
	case !usable && ref.SectionName != "":
		return nil, nil, Issuef(v1alpha1.ReasonTargetNotFound, "Service %q has no port named %q", ref.Name, ref.SectionName)
	case !usable:
		return nil, nil, Issuef(v1alpha1.ReasonTargetNotFound, "Service %q has no ports", ref.Name)
	case len(refused) > 0:
		note = Issuef(v1alpha1.ReasonNotHTTP, "port %s of Service %q is left out of the front Service: %s; or name the HTTP port in sectionName", describePorts(refused), ref.Name, advice)
	}
	claim = &Claim{Target: ref.Name, Front: ref.FrontServiceName(), Enforcer: version.Enforcer.Name, Upstream: termsOf(version, ref).upstream, Ports: served}
	return claim, note, nil
}

// loop refuses a target that is a front Service, or another name for one: the proxy would send
// requests to itself.
func (p *planner) loop(target *corev1.Service, ref v1alpha1.TargetRef) *Issue {
	const maxAliases = 8
	name := target.Name
	for range maxAliases {
		service := p.services[name]
		if name == ref.FrontServiceName() || p.Fronts[name] != nil || service != nil && IsFront(service) {
			return Issuef(v1alpha1.ReasonUnsupportedTarget, "Service %q leads to the front Service %q; name the Service behind that one, as several policies may share a target", target.Name, name)
		}
		if service == nil || service.Spec.Type != corev1.ServiceTypeExternalName {
			break
		}
		name = aliasOf(service)
	}
	return nil
}

func (p *planner) frontTaken(ref v1alpha1.TargetRef) *Issue {
	name := ref.FrontServiceName()
	if service := p.services[name]; service != nil && !IsFront(service) {
		return Issuef(v1alpha1.ReasonConflicted, "Service %q exists and is not a front Service that Headgate made; set frontService to a free name", name)
	}
	if holder := p.Fronts[name]; holder != nil && holder.Target != ref.Name {
		return Issuef(v1alpha1.ReasonConflicted, "%q is the front Service of the target %q; set frontService to a free name", name, holder.Target)
	}
	return nil
}

// holdRoutes keeps the proxy, unlimited, for a front Service that has lost its policies and has
// no pods to select instead.
func (p *planner) holdRoutes() {
	for _, name := range slices.Sorted(maps.Keys(p.services)) {
		front := ReadFront(p.services[name])
		if front == nil || front.Enforcer == "" || p.Fronts[name] != nil || p.Claims[front.Target] != nil {
			continue
		}
		target := p.services[front.Target]
		if target == nil || SelectsPods(target) || p.loop(target, v1alpha1.TargetRef{FrontService: name}) != nil {
			continue
		}
		if served, _ := proxyPorts(target, front.Upstream); len(served) > 0 {
			claim := &Claim{Target: front.Target, Front: name, Enforcer: front.Enforcer, Upstream: front.Upstream, Ports: served, Held: true}
			p.Claims[claim.Target], p.Fronts[name] = claim, claim
		}
	}
}
