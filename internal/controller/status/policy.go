package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/controller/names"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The bounds of the status schema.
const (
	maxPasses = 64
	maxText   = 1024
)

// PolicyFacts is what the manager knows about a policy.
type PolicyFacts struct {
	Policy  *v1alpha1.RateLimitPolicy
	Verdict *admit.Verdict
	// Enforcer and View are those of the version in force, and nil without one.
	Enforcer *v1alpha1.RateLimitEnforcer
	View     *observe.View
	// AwaitsVolume says that a managed Redis has storage in its spec, and not yet in its pod.
	AwaitsVolume bool
	// Unrouted names a front Service that does not lead to the enforcer yet.
	Unrouted string
	// Failure is why the policy's ConfigMap or a front Service could not be written.
	Failure *admit.Issue
	// Usage is the latest, from Advance.
	Usage *v1alpha1.Usage
}

// Policy returns a policy's status, and all the issues that make it Degraded.
func Policy(f PolicyFacts, now time.Time) (v1alpha1.RateLimitPolicyStatus, []admit.Issue) {
	enforcer, version := f.Verdict.Wants, f.Verdict.InForce
	status := v1alpha1.RateLimitPolicyStatus{ObservedGeneration: f.Policy.Generation, Summary: summary(&f.Policy.Spec), Usage: f.Usage}
	refusal := f.Verdict.Refusal
	var issues []admit.Issue
	if version != nil {
		enforcer, status.Consumers = version.Enforcer, version.Consumers
		status.Targets, status.Passes, issues = f.targets(), f.passes(), f.issues()
		if refusal != nil {
			refusal = admit.Issuef(refusal.Reason, "%s. The last good version stays in force", Clip(refusal.Message, maxMessage-100))
		}
	}
	status.Enforcer = &v1alpha1.EnforcerRef{Namespace: enforcer.Namespace, Name: enforcer.Name}

	c := newConditions(f.Policy.Status.Conditions, f.Policy.Generation, now)
	c.accept(refusal)
	obstacle := refusal
	if obstacle == nil {
		obstacle = f.obstacle()
	}
	c.setUnless(v1alpha1.ConditionReady, obstacle, v1alpha1.ReasonReady, "Every ready enforcer pod runs this configuration")
	if f.Usage != nil && (f.Usage.Allowed+f.Usage.Denied > 0 || f.Usage.RequestsPerSecond != "0") ||
		meta.IsStatusConditionTrue(c.list, v1alpha1.ConditionReceiving) {
		c.set(v1alpha1.ConditionReceiving, true, v1alpha1.ReasonRequestsSeen, "Requests have arrived")
	} else {
		c.set(v1alpha1.ConditionReceiving, false, v1alpha1.ReasonNoRequests, f.directions(status.Targets))
	}
	c.degrade(issues)
	status.Conditions = c.list
	return status, issues
}

// obstacle says why an accepted policy is not Ready.
func (f *PolicyFacts) obstacle() *admit.Issue {
	version, old := f.Verdict.InForce, f.Policy.Status.Conditions
	switch {
	case f.Failure != nil:
		return f.Failure
	case f.View.ReadyPods == 0:
		return admit.Issuef(v1alpha1.ReasonNoReadyPods, "RateLimitEnforcer %s has no ready pod; its status says more", version.Enforcer)
	case f.View.Silent != "":
		return &admit.Issue{Reason: v1alpha1.ReasonPodUnreachable, Message: f.View.Silent}
	case !f.View.Runs(version.Policy().String(), version.Hash):
		return cmp.Or(f.fault(),
			admit.Issuef(v1alpha1.ReasonPending, "Waiting for every ready enforcer pod to load this configuration"))
	case f.Unrouted != "":
		return cmp.Or(f.fault(),
			admit.Issuef(v1alpha1.ReasonPending, "Service %s waits for every ready enforcer pod to bind its ports and load its policies", f.Unrouted))
	case !meta.IsStatusConditionTrue(old, v1alpha1.ConditionReady) && !meta.IsStatusConditionTrue(old, v1alpha1.ConditionReceiving):
		// Whoever waits for a new policy expects its first requests to be counted exactly.
		return cmp.Or(unreached(f.View), f.Verdict.Missing)
	}
	return f.Verdict.Missing
}

// fault picks those of this policy and its routes, so that no tenant reads of another's.
func (f *PolicyFacts) fault() *admit.Issue {
	version := f.Verdict.InForce
	for _, fault := range f.View.Faults {
		own := fault.Source == version.Policy().String() || fault.Source == names.Policy(version.Enforcer.Name, version.Policy())
		routes := fault.Source == wire.RoutesKey || fault.Source == names.Routes(version.Enforcer.Name)
		if own || routes && f.Unrouted != "" {
			return faultIssue(fault)
		}
	}
	return nil
}

func (f *PolicyFacts) issues() []admit.Issue {
	version := f.Verdict.InForce
	issues := present(storeIssue(f.View, f.Policy.Namespace), f.fault())
	problems := slices.Concat(f.View.Policies[version.Policy().String()].Problems, f.routeProblems())
	for _, problem := range problems {
		issues = append(issues, admit.Issue(problem))
	}
	issues = append(issues, present(f.Verdict.Missing)...)
	issues = append(issues, f.Verdict.Notes...)
	return append(issues, present(f.noStorage())...)
}

func (f *PolicyFacts) noStorage() *admit.Issue {
	version, redis := f.Verdict.InForce, resources.ManagedRedis(f.Enforcer)
	if redis == nil || version.LongLimit == "" || redis.Storage != nil && !f.AwaitsVolume {
		return nil
	}
	fix := "set redis.managed.storage in"
	if f.AwaitsVolume {
		fix = "its volume waits for a restart, as told by"
	}
	return admit.Issuef(v1alpha1.ReasonNoStorage,
		"Limit %q counts over a day or more, and its Redis forgets when its pod is replaced; %s RateLimitEnforcer %s", version.LongLimit, fix, version.Enforcer)
}

func (f *PolicyFacts) routeProblems() []wire.Problem {
	var problems []wire.Problem
	for route, state := range f.View.Routes {
		if len(state.Problems) > 0 && slices.ContainsFunc(f.Verdict.Claims, func(claim *admit.Claim) bool {
			return route.Target == f.Policy.Namespace+"/"+claim.Target
		}) {
			problems = append(problems, state.Problems...)
		}
	}
	slices.SortFunc(problems, func(a, b wire.Problem) int { return cmp.Compare(a.Message, b.Message) })
	return slices.Compact(problems)
}

func (f *PolicyFacts) targets() []v1alpha1.TargetStatus {
	version := f.Verdict.InForce
	var targets []v1alpha1.TargetStatus
	for _, ref := range version.TargetRefs {
		target := v1alpha1.TargetStatus{Name: ref.Name}
		if !version.Proxy {
			target.Endpoint = checkEndpoint(f.Enforcer) + "/v1/check/" + version.Namespace + "/" + ref.Name
		}
		for _, claim := range f.Verdict.Claims {
			i := slices.IndexFunc(claim.Ports, func(p admit.Port) bool { return ref.SectionName == "" || p.Route.Section == ref.SectionName })
			if claim.Target == ref.Name && i >= 0 {
				target.Endpoint = fmt.Sprintf("%s:%d", names.Host(version.Namespace, claim.Front), claim.Ports[i].Route.ServicePort)
			}
		}
		targets = append(targets, target)
	}
	return targets
}

func (f *PolicyFacts) directions(targets []v1alpha1.TargetStatus) string {
	var endpoints []string
	for _, target := range targets {
		if target.Endpoint != "" {
			endpoints = append(endpoints, target.Endpoint)
		}
	}
	switch list := strings.Join(endpoints, ", "); {
	case list == "":
		return "The policy is not in force"
	case f.Verdict.InForce.Proxy:
		return "No request yet. Send them to " + list + "; those sent to the target itself are not limited"
	default:
		return "No request yet. Have a gateway or an application ask, as by POST " + list
	}
}

func (f *PolicyFacts) passes() []v1alpha1.Pass {
	reported := f.View.Policies[f.Verdict.InForce.Policy().String()].Passes
	var passes []v1alpha1.Pass
	for _, pass := range reported[:min(len(reported), maxPasses)] {
		passes = append(passes, v1alpha1.Pass{Limit: pass.Limit, Key: Clip(pass.Key, maxText), Until: seconds(pass.Until)})
	}
	return passes
}

func summary(spec *v1alpha1.RateLimitPolicySpec) *v1alpha1.Summary {
	var targets, algorithms []string
	for _, ref := range spec.TargetRefs {
		targets = append(targets, ref.Name)
	}
	for _, limit := range spec.Limits {
		algorithms = append(algorithms, string(limit.Algorithm))
	}
	return &v1alpha1.Summary{Targets: distinct(targets), Algorithms: distinct(algorithms)}
}

func distinct(words []string) string {
	slices.Sort(words)
	return strings.Join(slices.Compact(words), ",")
}
