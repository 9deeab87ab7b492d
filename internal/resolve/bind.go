package resolve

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

// Target is what a policy limits. A Service is spelt "<namespace>/<name>" wherever it is stored.
type Target struct {
	Kind string
	types.NamespacedName
}

// ServiceTarget returns the target that is a Service.
func ServiceTarget(namespace, name string) Target { return Target{"Service", Key(namespace, name)} }

// terms are what the policies of one target must agree on.
type terms struct {
	enforcer types.NamespacedName
	proxy    bool
	front    string
	upstream *v1alpha1.Upstream
	// policy is the oldest that named the target.
	policy string
}

type binder struct {
	*Resolution
	services map[types.NamespacedName]*corev1.Service
	terms    map[Target]terms
}

// Bind gives each policy its targets, oldest first.
func Bind(candidates []Candidate, objects *Objects) *Resolution {
	r := &Resolution{Bindings: map[types.NamespacedName]*Binding{}, Fronts: map[types.NamespacedName]*Front{}, FrontOf: map[Target]*Front{}}
	b := &binder{Resolution: r, services: objects.Services, terms: map[Target]terms{}}
	for _, c := range slices.SortedFunc(slices.Values(candidates), byAge) {
		r.Bindings[Key(c.Policy.Namespace, c.Policy.Name)] = c.bind(objects.configMap, b.place)
	}
	b.holdRoutes()
	return r
}

func byAge(a, b Candidate) int {
	return cmp.Or(a.Policy.CreationTimestamp.Compare(b.Policy.CreationTimestamp.Time),
		cmp.Compare(a.Policy.Namespace, b.Policy.Namespace), cmp.Compare(a.Policy.Name, b.Policy.Name))
}

// place gives a version its targets, or changes nothing and says why it cannot.
func (b *binder) place(version *Version, binding *Binding) *Issue {
	found := map[Target]terms{}
	var (
		fronts  []*Front
		notes   []Issue
		missing *Issue
	)
	for i, ref := range version.TargetRefs {
		target, own := ServiceTarget(version.Namespace, ref.Name), termsOf(version, ref)
		var front *Front
		var note *Issue
		issue := b.disagreement(target, own)
		if issue == nil && version.Proxy {
			front, note, issue = b.front(target, ref.SectionName, own)
		}
		if issue != nil {
			issue.Message = fmt.Sprintf("spec.targetRefs[%d]: %s", i, issue.Message)
			if issue.Reason != v1alpha1.ReasonTargetNotFound {
				return issue
			}
			missing = cmp.Or(missing, issue)
			continue
		}
		if note != nil {
			notes = append(notes, *note)
		}
		if _, again := found[target]; front != nil && !again {
			fronts = append(fronts, front)
		}
		found[target] = cmp.Or(b.terms[target], own)
	}
	if len(found) == 0 {
		return missing
	}
	maps.Copy(b.terms, found)
	for _, front := range fronts {
		b.FrontOf[front.Target], b.Fronts[front.Service] = front, front
	}
	binding.Fronts, binding.Missing, binding.Notes = fronts, missing, notes
	return nil
}

func termsOf(version *Version, ref v1alpha1.TargetRef) terms {
	t := terms{enforcer: version.Enforcer, proxy: version.Proxy, front: ref.FrontServiceName(), policy: version.Name}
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
	return Issuef(v1alpha1.ReasonConflicted, "the older policy %q names the target %q with %s; make them agree", older.policy, target.Name, subject)
}
