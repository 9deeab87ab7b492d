package coverage

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/topology"
	"github.com/headgate-dev/headgate/internal/wire"
)

const unseen = "the manager has not reported on the policy's latest edit yet"

func isUnseen(policy *v1alpha1.RateLimitPolicy) bool {
	return policy.Status.ObservedGeneration < policy.Generation || readiness(policy).Type == ""
}

// readiness is zero for a policy that is nil or has no status.
func readiness(policy *v1alpha1.RateLimitPolicy) metav1.Condition {
	conditions := cmp.Or(policy, &v1alpha1.RateLimitPolicy{}).Status.Conditions
	return *cmp.Or(meta.FindStatusCondition(conditions, v1alpha1.ConditionReady), &metav1.Condition{})
}

func refusalOf(policy *v1alpha1.RateLimitPolicy) *metav1.Condition {
	if meta.IsStatusConditionFalse(policy.Status.Conditions, v1alpha1.ConditionAccepted) {
		return meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionAccepted)
	}
	return nil
}

// seesDespite tells the reasons for which the manager itself does not know from those that rule a limit out.
func seesDespite(reason string) Sees {
	if reason == v1alpha1.ReasonPending || reason == v1alpha1.ReasonPodUnreachable {
		return SeesUnknown
	}
	return SeesNone
}

// coversInStatus yields those of a Proxy or Check policy, by the name of their Service. It goes by
// the endpoints, which are those of the version in force, whatever the spec says by now.
func coversInStatus(policy *v1alpha1.RateLimitPolicy) iter.Seq2[string, Cover] {
	return func(yield func(string, Cover) bool) {
		for i, target := range policy.Status.Targets {
			c := Cover{Policy: policy.Namespace + "/" + policy.Name, named: true}
			switch host, _, _ := strings.Cut(target.Endpoint, "."); {
			case strings.Contains(target.Endpoint, "://"):
				c.How = Check
			case host == "" || host == target.Name:
				continue
			default:
				c.How, c.Via = FrontService, "Service "+policy.Namespace+"/"+host
			}
			if !yield(target.Name, c.asStatusSays(policy, i)) {
				return
			}
		}
	}
}

// asStatusSays completes the cover of a policy's i-th target.
func (c Cover) asStatusSays(policy *v1alpha1.RateLimitPolicy, i int) Cover {
	if isUnseen(policy) || policy.Status.Summary == nil {
		return c.but(SeesUnknown, v1alpha1.ReasonPending, unseen)
	}
	if refusal := refusalOf(policy); refusal != nil {
		return c.but(SeesUnknown, refusal.Reason, "an earlier version is in force, and status does not show its mode and ports: "+refusal.Message)
	}
	c.Mode, c.Limits, c.Sees = wire.ModeDisabled, policy.Status.Summary.Limits, SeesAll
	for _, mode := range []wire.Mode{wire.ModeShadow, wire.ModeEnforce} {
		if strings.Contains(policy.Status.Summary.Modes, string(mode)) {
			c.Mode = mode
		}
	}
	if i < len(policy.Spec.TargetRefs) {
		c.Section = policy.Spec.TargetRefs[i].SectionName
	}
	aboutAnother := []string{v1alpha1.ReasonTargetNotFound, v1alpha1.ReasonConflicted, v1alpha1.ReasonUnsupportedTarget}
	switch ready := readiness(policy); {
	case c.Mode == wire.ModeDisabled:
		c.Sees = SeesNone
	case ready.Status != metav1.ConditionTrue && !slices.Contains(aboutAnother, ready.Reason):
		return c.but(seesDespite(ready.Reason), ready.Reason, ready.Message)
	case c.How == Check && !meta.IsStatusConditionTrue(policy.Status.Conditions, v1alpha1.ConditionReceiving):
		return c.but(SeesUnknown, v1alpha1.ReasonNoRequests, "no gateway or application has asked the enforcer yet")
	}
	return c
}

// meantFor says why a policy of which the manager reports nothing on a target does not limit it, if it should.
func meantFor(policy *v1alpha1.RateLimitPolicy, target topology.Target, marks map[string]string) (Cover, bool) {
	refs := keep(policy.Spec.TargetRefs, func(ref v1alpha1.TargetRef) bool { return ref.TargetKind() == target.Kind && ref.Name == target.Name })
	names := len(refs) > 0
	c := Cover{Policy: policy.Namespace + "/" + policy.Name, named: names}
	switch ready, refusal := readiness(policy), refusalOf(policy); {
	case !names && !resolve.Selects(policy.Spec.TargetSelectors, target.Kind, marks):
		return c, false
	case isUnseen(policy):
		return c.but(SeesUnknown, v1alpha1.ReasonPending, unseen), true
	case refusal != nil:
		return c.but(SeesNone, refusal.Reason, refusal.Message), true
	case !names || target.Kind == v1alpha1.KindGateway && all(refs, func(ref v1alpha1.TargetRef) bool { return ref.SectionName != "" }):
		return c, false // the manager has passed it over, or the route is not on the policy's listener
	case ready.Status != metav1.ConditionTrue:
		return c.but(seesDespite(ready.Reason), ready.Reason, ready.Message), true
	}
	return c.but(SeesUnknown, v1alpha1.ReasonPending, "the ConfigMap "+wire.CoverageConfigMap+" does not list it yet"), true
}
