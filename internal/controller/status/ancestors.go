package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/attach"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/topology"
)

const maxAncestors = 16

// ancestor gathers the anchors behind one Gateway.
type ancestor struct {
	refusal *resolve.Issue
	issues  []resolve.Issue
	// some says that some of their requests are limited.
	some bool
}

// ancestors reports on each Gateway as GEP-713 asks, and keeps the entries of other controllers.
// unloaded is why the enforcer does not run the policy, if it does not.
func (f *PolicyFacts) ancestors(refusal, unloaded *resolve.Issue, now time.Time) []gatewayv1.PolicyAncestorStatus {
	found := map[resolve.Target]*ancestor{}
	for i, anchor := range f.Binding.Anchors {
		a, state := cmp.Or(found[anchor.Gateway], &ancestor{}), attach.AnchorState{Issue: anchor.Refusal}
		if i < len(f.Anchors) {
			state = f.Anchors[i]
		}
		a.refusal, a.some = cmp.Or(refusal, a.refusal, anchor.Refusal), a.some || state.Issue == nil || state.Partial
		a.issues, found[anchor.Gateway] = append(a.issues, present(state.Issue)...), a
	}
	if len(found) == 0 && refusal != nil && f.Policy.Spec.EffectiveIntegration() == v1alpha1.IntegrationGateway {
		for _, ref := range f.Policy.Spec.TargetRefs {
			found[topology.NewTarget(ref.TargetKind(), f.Policy.Namespace, ref.Name)] = &ancestor{refusal: refusal, issues: present(refusal)}
		}
	}

	old := f.Policy.Status.Ancestors
	list := slices.DeleteFunc(slices.Clone(old), func(entry gatewayv1.PolicyAncestorStatus) bool {
		return entry.ControllerName == v1alpha1.ControllerName
	})
	for _, target := range slices.SortedFunc(maps.Keys(found), resolve.Target.Compare) {
		entry := gatewayv1.PolicyAncestorStatus{AncestorRef: referenceTo(target), ControllerName: v1alpha1.ControllerName}
		if i := slices.IndexFunc(old, func(e gatewayv1.PolicyAncestorStatus) bool {
			return e.ControllerName == entry.ControllerName && topology.ParentOf(e.AncestorRef, "") == target
		}); i >= 0 {
			entry.Conditions = old[i].Conditions
		}
		c := newConditions(entry.Conditions, f.Policy.Generation, now)
		found[target].report(c, unloaded)
		entry.Conditions = c.list
		list = append(list, entry)
	}
	return list[:min(len(list), maxAncestors)]
}

func (a *ancestor) report(c *conditions, unloaded *resolve.Issue) {
	refusal := a.refusal
	if refusal != nil && refusal.Reason != v1alpha1.ReasonConflicted { // the Gateway API has three reasons
		refusal = &resolve.Issue{Reason: v1alpha1.ReasonInvalid, Message: refusal.Message}
		if slices.Contains([]string{v1alpha1.ReasonTargetNotFound, v1alpha1.ReasonSectionNotFound, v1alpha1.ReasonGatewayAPIMissing}, a.refusal.Reason) {
			refusal.Reason = v1alpha1.ReasonTargetNotFound
		}
	}
	c.setUnless(v1alpha1.ConditionAccepted, refusal, v1alpha1.ReasonAccepted, "The spec is valid")

	lasting := slices.DeleteFunc(slices.Clone(a.issues), func(issue resolve.Issue) bool { return issue.Reason == v1alpha1.ReasonPending })
	var messages []string
	for _, issue := range lasting {
		messages = append(messages, issue.Message)
	}
	switch message := strings.Join(slices.Compact(messages), "\n"); {
	case len(lasting) > 0 && a.some && unloaded == nil:
		c.set(v1alpha1.ConditionProgrammed, true, v1alpha1.ReasonPartiallyProgrammed, message)
	case len(lasting) > 0 && lasting[0].Reason == v1alpha1.ReasonExtensionConflict:
		c.set(v1alpha1.ConditionProgrammed, false, v1alpha1.ReasonOverridden, message)
	case len(lasting) > 0:
		c.set(v1alpha1.ConditionProgrammed, false, lasting[0].Reason, message)
	case unloaded != nil:
		c.set(v1alpha1.ConditionProgrammed, false, v1alpha1.ReasonReconciling, unloaded.Message)
	case len(a.issues) > 0:
		c.set(v1alpha1.ConditionProgrammed, false, v1alpha1.ReasonReconciling, a.issues[0].Message)
	default:
		c.set(v1alpha1.ConditionProgrammed, true, v1alpha1.ReasonProgrammed, "The Gateway is configured to call the enforcer")
	}
}

// referenceTo spells out what the schema would default, so that a status that is read back is equal.
func referenceTo(target resolve.Target) gatewayv1.ParentReference {
	kind, group, foreign := strings.Cut(target.Kind, ".")
	if !foreign && kind != v1alpha1.KindService {
		group = v1alpha1.GatewayGroup
	}
	return gatewayv1.ParentReference{
		Group: new(gatewayv1.Group(group)), Kind: new(gatewayv1.Kind(kind)), Namespace: new(gatewayv1.Namespace(target.Namespace)), Name: gatewayv1.ObjectName(target.Name),
	}
}

// ancestorsDiffer is differ for their conditions.
func ancestorsDiffer(a, b []gatewayv1.PolicyAncestorStatus) bool {
	return !slices.EqualFunc(a, b, func(a, b gatewayv1.PolicyAncestorStatus) bool {
		return topology.ParentOf(a.AncestorRef, "") == topology.ParentOf(b.AncestorRef, "") && !differ(a.Conditions, b.Conditions)
	})
}
