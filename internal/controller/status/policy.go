package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/attach"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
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
	Binding *resolve.Binding
	// Enforcer and View are those of the version in force, and nil without one.
	Enforcer *v1alpha1.RateLimitEnforcer
	View     *observe.View
	// AwaitsVolume says that a managed Redis has storage in its spec, and not yet in its pod.
	AwaitsVolume bool
	// Unattached is why traffic does not reach the enforcer yet.
	Unattached *resolve.Issue
	// Failure is why the policy's ConfigMap or an attachment could not be written.
	Failure *resolve.Issue
	// Notes, Anchors and Backends are from the attachments.
	Notes    []resolve.Issue
	Anchors  []attach.AnchorState
	Backends []attach.BackendState
	// Usage is the latest, from Advance.
	Usage *v1alpha1.Usage
}

// Policy returns a policy's status, and all the issues that make it Degraded.
func Policy(f PolicyFacts, now time.Time) (v1alpha1.RateLimitPolicyStatus, []resolve.Issue) {
	enforcer, version := f.Binding.Wants, f.Binding.InForce
	status := v1alpha1.RateLimitPolicyStatus{ObservedGeneration: f.Policy.Generation, Summary: summary(&f.Policy.Spec), Usage: f.Usage}
	refusal := f.Binding.Refusal
	var issues []resolve.Issue
	if version != nil {
		enforcer, status.Consumers = version.Enforcer, version.Consumers
		status.Targets, status.Passes, issues = f.targets(), f.passes(), f.issues()
		status.Selection, status.Ceilings = f.selection(), f.ceilings()
		if refusal != nil {
			refusal = resolve.Issuef(refusal.Reason, "%s. The last good version stays in force", clip(refusal.Message, maxMessage-100))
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
	status.Conditions, status.Ancestors = c.list, f.ancestors(refusal, f.unloaded(), now)
	return status, issues
}

// obstacle says why an accepted policy is not Ready.
func (f *PolicyFacts) obstacle() *resolve.Issue {
	switch old := f.Policy.Status.Conditions; {
	case f.Failure != nil || f.unloaded() != nil:
		return cmp.Or(f.Failure, f.unloaded())
	case f.Unattached != nil:
		return cmp.Or(f.fault(), f.Unattached)
	case !meta.IsStatusConditionTrue(old, v1alpha1.ConditionReady) && !meta.IsStatusConditionTrue(old, v1alpha1.ConditionReceiving):
		// Whoever waits for a new policy expects its first requests to be counted exactly.
		return cmp.Or(unreached(f.View), f.Binding.Missing, f.unlimitedPods())
	}
	return cmp.Or(f.Binding.Missing, f.unlimitedPods())
}

// unloaded says why not every ready pod is known to run the version in force.
func (f *PolicyFacts) unloaded() *resolve.Issue {
	switch version := f.Binding.InForce; {
	case version == nil:
	case f.View.ReadyPods == 0:
		return resolve.Issuef(v1alpha1.ReasonNoReadyPods, "RateLimitEnforcer %s has no ready pod; its status says more", version.Enforcer)
	case f.View.Silent != "":
		return &resolve.Issue{Reason: v1alpha1.ReasonPodUnreachable, Message: f.View.Silent}
	case !f.View.Runs(version.Policy().String(), version.Hash):
		return cmp.Or(f.fault(),
			resolve.Issuef(v1alpha1.ReasonPending, "Waiting for every ready enforcer pod to load this configuration"))
	}
	return nil
}

// fault picks those of this policy and its routes, so that no tenant reads of another's.
func (f *PolicyFacts) fault() *resolve.Issue {
	version := f.Binding.InForce
	for _, fault := range f.View.Faults {
		own := fault.Source == version.Policy().String() || fault.Source == names.Policy(version.Enforcer.Name, version.Policy())
		routes := fault.Source == wire.RoutesKey || fault.Source == wire.RoutesConfigMap(version.Enforcer.Name)
		if own || routes && f.Unattached != nil {
			return faultIssue(fault)
		}
	}
	return nil
}

func (f *PolicyFacts) issues() []resolve.Issue {
	version := f.Binding.InForce
	issues := present(storeIssue(f.View, f.Policy.Namespace), f.fault())
	for _, problem := range slices.Concat(f.View.Policies[version.Policy().String()].Problems, f.routeProblems()) {
		issues = append(issues, resolve.Issue(problem))
	}
	issues = append(issues, present(f.Binding.Missing, f.nothingSelected())...)
	if pods := f.unlimitedPods(); pods != nil && pods.Reason != v1alpha1.ReasonPending {
		issues = append(issues, *pods)
	}
	issues = append(append(issues, f.Notes...), f.Binding.Issues()...)
	return append(issues, present(f.noStorage())...)
}

func (f *PolicyFacts) noStorage() *resolve.Issue {
	version, redis := f.Binding.InForce, resources.ManagedRedis(f.Enforcer)
	if redis == nil || version.LongLimit == "" || redis.Storage != nil && !f.AwaitsVolume {
		return nil
	}
	fix := "set redis.managed.storage in"
	if f.AwaitsVolume {
		fix = "the new volume needs a restart of Redis: see the status of"
	}
	return resolve.Issuef(v1alpha1.ReasonNoStorage,
		"Limit %q counts over a day or more, and its Redis loses its data when the Redis pod is replaced; %s RateLimitEnforcer %s", version.LongLimit, fix, version.Enforcer)
}

func (f *PolicyFacts) routeProblems() []wire.Problem {
	var problems []wire.Problem
	for route, state := range f.View.Routes {
		if len(state.Problems) > 0 && slices.ContainsFunc(f.Binding.Fronts, func(front *resolve.Front) bool { return route.Target == front.Target.String() }) {
			problems = append(problems, state.Problems...)
		}
	}
	slices.SortFunc(problems, func(a, b wire.Problem) int { return cmp.Compare(a.Message, b.Message) })
	return slices.Compact(problems)
}

func (f *PolicyFacts) targets() []v1alpha1.TargetStatus {
	version := f.Binding.InForce
	var targets []v1alpha1.TargetStatus
	refs := version.TargetRefs
	if f.Binding.Refusal == nil {
		refs = f.Policy.Spec.TargetRefs // with those that it does not limit, which get no endpoint
	}
	for _, ref := range refs {
		target := v1alpha1.TargetStatus{Name: ref.Name}
		if ref.TargetKind() != v1alpha1.KindService {
			target.Kind = ref.Kind
		}
		for i, backend := range f.Binding.Backends[:len(f.Backends)] {
			if target.Kind == "" && backend.Target.Name == ref.Name && backend.Section == ref.SectionName && backend.Refusal == nil {
				target.Endpoint, target.Pods = fmt.Sprintf("%s:%d", names.Host(version.Namespace, ref.Name), backend.Ports[0].Port), new(f.Backends[i].Pods)
			}
		}
		if version.Gateway || version.InPlace || !slices.ContainsFunc(version.TargetRefs, func(own v1alpha1.TargetRef) bool { return own.Name == ref.Name && own.SectionName == ref.SectionName }) {
			targets = append(targets, target)
			continue
		}
		if !version.Proxy {
			target.Endpoint = checkEndpoint(f.Enforcer) + "/v1/check/" + version.Namespace + "/" + ref.Name
		}
		for _, front := range f.Binding.Fronts {
			i := slices.IndexFunc(front.Ports, func(p resolve.Port) bool { return ref.SectionName == "" || p.Route.Section == ref.SectionName })
			if front.Target.Name == ref.Name && i >= 0 {
				target.Endpoint = fmt.Sprintf("%s:%d", names.Host(version.Namespace, front.Service.Name), front.Ports[i].Route.ServicePort)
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
	case f.Binding.InForce != nil && f.Binding.InForce.InPlace:
		return "No request yet. Send them to the targets, as before"
	case f.Binding.InForce != nil && f.Binding.InForce.Gateway:
		return "No request yet. Send them through the Gateway, as before"
	case list == "":
		return "The policy is not in force"
	case f.Binding.InForce.Proxy:
		return "No request yet. Send them to " + list + "; those sent to the target itself are not limited"
	default:
		return "No request yet. Have a gateway or an application call the enforcer, for example with POST " + list
	}
}

func (f *PolicyFacts) passes() []v1alpha1.Pass {
	reported := f.View.Policies[f.Binding.InForce.Policy().String()].Passes
	var passes []v1alpha1.Pass
	for _, pass := range reported[:min(len(reported), maxPasses)] {
		passes = append(passes, v1alpha1.Pass{
			Limit: pass.Limit, Key: clip(pass.Key, maxText), Until: seconds(pass.Until),
			By: clip(pass.By, wire.MaxSignature), Reason: clip(pass.Reason, wire.MaxSignature),
		})
	}
	return passes
}
