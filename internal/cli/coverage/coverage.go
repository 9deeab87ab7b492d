// Package coverage says which policies limit each route and HTTP Service, and why none does. It is pure.
package coverage

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/topology"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Cluster is what could be read of one. The cluster policies are in the namespace without a name.
type Cluster struct {
	Namespaces map[string]*Namespace
	Routes     []*Route
	// NoRoutes says why some could not be read.
	NoRoutes string
}

// Namespace is what could be read of one.
type Namespace struct {
	Services map[string]*corev1.Service
	Policies map[string]*v1alpha1.RateLimitPolicy
	Coverage wire.Coverage
	// These say why a part could not be read.
	NoServices, NoPolicies, NoCoverage string
}

// In returns a namespace, which it adds if need be.
func (c *Cluster) In(name string) *Namespace {
	if c.Namespaces[name] == nil {
		c.Namespaces[name] = &Namespace{Services: map[string]*corev1.Service{}, Policies: map[string]*v1alpha1.RateLimitPolicy{}}
	}
	return c.Namespaces[name]
}

// Scope picks the targets to report on. With the empty Namespace, it skips those of the system.
type Scope struct {
	Namespace, ManagerNamespace string
	Kinds                       []string
	Selector                    labels.Selector
}

func (s *Scope) has(target topology.Target, marks map[string]string) bool {
	return (s.Namespace == "" || s.Namespace == target.Namespace) && slices.Contains(s.Kinds, target.Kind) && s.Selector.Matches(labels.Set(marks))
}

func (s *Scope) whySkipped(namespace string) string {
	if s.Namespace == "" && (strings.HasPrefix(namespace, "kube-") || namespace == s.ManagerNamespace) {
		return "its namespace is Kubernetes' or Headgate's own; name it with -n to have it checked"
	}
	return ""
}

// Report has the targets in order of namespace, kind and name.
type Report struct {
	Targets []Target `json:"targets"`
	Notes   []string `json:"notes,omitempty"`
}

// Target is a route or a Service.
type Target struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	State     State  `json:"state"`
	// Why says what the covers do not.
	Why    string  `json:"why,omitempty"`
	Covers []Cover `json:"covers,omitempty"`

	// atLeast and atMost differ while some cover is not known.
	atLeast, atMost State
}

// State sums up the covers of a target.
type State string

// The states. Indirect is that of a Service that is limited only through a route or a front Service.
const (
	Limited   State = "Limited"
	Partial   State = "Partial"
	Indirect  State = "Indirect"
	Shadow    State = "Shadow"
	Unlimited State = "Unlimited"
	Unknown   State = "Unknown"
	Skipped   State = "Skipped"
)

// Judge reports on the targets in a scope.
func (c *Cluster) Judge(scope *Scope) *Report {
	j := newJudge(c)
	report := &Report{Targets: []Target{}, Notes: j.idleClusterPolicies()}
	for _, route := range c.Routes {
		if scope.has(route.Target, route.Labels) {
			covers, state := j.route(route)
			report.add(route.Target, covers, state, cmp.Or(scope.whySkipped(route.Namespace), route.whySkipped()))
		}
	}
	for target, service := range j.services {
		if scope.has(target, service.Labels) {
			covers, state := j.service(service)
			report.add(target, covers, state, cmp.Or(scope.whySkipped(service.Namespace), whySkipped(service)))
		}
	}
	slices.SortFunc(report.Targets, func(a, b Target) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return report
}

// stateUnder gives a target's state, were the covers that it is shown the ones that hold.
type stateUnder func(holds func(Cover) bool) State

// add skips a target only if no policy limits it or is meant to, apart from those of its routes.
func (r *Report) add(target topology.Target, covers []Cover, state stateUnder, skipped string) {
	t := Target{Kind: target.Kind, Namespace: target.Namespace, Name: target.Name, Covers: covers}
	t.atLeast = state(func(c Cover) bool { return c.Sees == SeesAll && c.Mode == wire.ModeEnforce })
	t.atMost = state(func(c Cover) bool { return c.Sees == SeesUnknown || c.Sees == SeesAll && c.Mode == wire.ModeEnforce })
	if t.atLeast == Unlimited && slices.ContainsFunc(covers, func(c Cover) bool { return c.seesAny() && c.Mode == wire.ModeShadow }) {
		t.atLeast = Shadow
	}
	switch t.State = t.atLeast; {
	case skipped != "" && !slices.ContainsFunc(covers, func(c Cover) bool { return c.Policy != "" && c.named }):
		t = Target{Kind: t.Kind, Namespace: t.Namespace, Name: t.Name, State: Skipped, Why: skipped}
	case t.State == Limited:
	case t.atMost == Limited:
		t.State = Unknown
	case t.State == Indirect:
		t.Why = "requests sent to it directly are not limited"
	case t.State == Partial:
		t.Why = "some of its requests are not limited"
	case t.State == Unlimited && !slices.ContainsFunc(covers, func(c Cover) bool { return c.Policy != "" }):
		t.Why = "no policy names or selects it"
	}
	r.Targets = append(r.Targets, t)
}

// Count returns how many targets fail a gate that lets some states pass beside Limited, and of how many that cannot be told.
func (r *Report) Count(allowed []State) (failed, unknown int64) {
	passes := func(state State) bool { return state == Limited || slices.Contains(allowed, state) }
	for _, t := range r.Targets {
		switch {
		case t.State == Skipped, passes(t.atLeast):
		case passes(t.atMost):
			unknown++
		default:
			failed++
		}
	}
	return failed, unknown
}
