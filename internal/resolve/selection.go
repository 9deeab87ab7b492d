package resolve

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/topology"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Selection is what a policy's selectors have come to, besides its anchors and backends.
type Selection struct {
	// Replaced counts the targets on which a Default gives way, and Skipped the Services that no sidecar could serve.
	Replaced, Skipped int32
	// Unseen is set while the manager may not read a selected kind. The document then keeps the routes that it had.
	Unseen *Issue
}

// Selects reports whether some selector chooses a target of a kind with some labels.
func Selects(selectors []v1alpha1.TargetSelector, kind string, own map[string]string) bool {
	return chooser(selectors)(kind, own)
}

func chooser(selectors []v1alpha1.TargetSelector) func(kind string, own map[string]string) bool {
	byKind := map[string][]labels.Selector{}
	for _, s := range selectors {
		if selector, err := metav1.LabelSelectorAsSelector(cmp.Or(s.Selector, &metav1.LabelSelector{})); err == nil {
			byKind[s.Kind] = append(byKind[s.Kind], selector)
		}
	}
	return func(kind string, own map[string]string) bool {
		return slices.ContainsFunc(byKind[kind], func(selector labels.Selector) bool { return selector.Matches(labels.Set(own)) })
	}
}

// MayChooseSystem reports whether a namespace selector can have kube-* and the manager's namespace. It must ask
// for a label, so that no selector which merely leaves some out takes those in.
func MayChooseSystem(selector *metav1.LabelSelector) bool {
	return len(selector.MatchLabels) > 0 || slices.ContainsFunc(selector.MatchExpressions,
		func(e metav1.LabelSelectorRequirement) bool { return e.Operator == metav1.LabelSelectorOpIn })
}

// InScope reports whether a cluster policy applies in a namespace.
func InScope(scope *v1alpha1.ClusterScope, namespace metav1.Object, managerNamespace string) bool {
	system := strings.HasPrefix(namespace.GetName(), "kube-") || namespace.GetName() == managerNamespace
	selector, err := metav1.LabelSelectorAsSelector(scope.NamespaceSelector)
	return err == nil && namespace.GetName() != "" && (!system || MayChooseSystem(scope.NamespaceSelector)) && selector.Matches(labels.Set(namespace.GetLabels()))
}

// placeSelected adds the targets of a version's selectors. None that is refused holds up another.
func (b *binder) placeSelected(version *Version, p *placement) {
	p.Selection = &Selection{Unseen: b.unseen(version)}
	p.unmet = appendIssue(p.unmet, p.Selection.Unseen)
	served := b.namespacesOf(version)
	for namespace, allowed := range served {
		if allowed && version.selects(v1alpha1.KindService) {
			p.Namespaces = append(p.Namespaces, namespace)
		}
	}
	var offers []offer
	for _, target := range b.selected(version, served, p.Selection) {
		switch {
		case p.whole[target]:
		case version.isDefault() && b.objects.Teams[target].Replaces:
			p.Selection.Replaced++
		case !served[target.Namespace]:
			offers = append(offers, offer{target: target, refusal: Issuef(v1alpha1.ReasonNotAllowed,
				"the allowedNamespaces of RateLimitEnforcer %s leave out %q", version.Enforcer, target.Namespace)})
		default:
			got, refusal := b.admit(version, target, v1alpha1.TargetRef{Kind: target.Kind, Name: target.Name}, true)
			offers = append(offers, offer{target, got, refusal})
		}
	}
	p.crowdedOut = b.crowdedOut(offers, wire.MaxPolicySize-version.specSize)
	for _, o := range offers {
		issue := cmp.Or(o.refusal, p.crowdedOut[o.target])
		if issue == nil {
			p.take(o.target, "", o.got)
			continue
		}
		if !strings.Contains(issue.Message, o.target.Title()) {
			issue = Issuef(issue.Reason, "%s: %s", o.target.Title(), issue.Message)
		}
		p.refuse(version, o.target, "", issue)
	}
}

// offer is what a selected target would come to, if there is room for it.
type offer struct {
	target  Target
	got     share
	refusal *Issue
}

// namespacesOf returns those in which a version selects, and whether its enforcer serves each.
func (b *binder) namespacesOf(version *Version) map[string]bool {
	if version.Scope == nil {
		return map[string]bool{version.Namespace: true}
	}
	served, enforcer := map[string]bool{}, b.objects.Enforcers[version.Enforcer]
	for name, namespace := range b.objects.Namespaces {
		if InScope(version.Scope, namespace, b.objects.ManagerNamespace) {
			served[name] = enforcer == nil || serves(enforcer, namespace)
		}
	}
	return served
}

// selected returns routes and Gateways in order, and then Services by age, so that new ones crowd out no other of their namespace.
func (b *binder) selected(version *Version, namespaces map[string]bool, selection *Selection) []Target {
	choose := chooser(version.TargetSelectors)
	chosen := func(target Target, own map[string]string) bool {
		_, inScope := namespaces[target.Namespace]
		return inScope && choose(target.Kind, own)
	}
	var routed, services []Target
	for target, gateway := range b.topology.Gateways {
		if chosen(target, gateway.Labels) {
			routed = append(routed, target)
		}
	}
	for target, route := range b.topology.Routes {
		if chosen(target, route.Labels) {
			routed = append(routed, target)
		}
	}
	for key, service := range b.services {
		switch target := ServiceTarget(key.Namespace, key.Name); {
		case !chosen(target, service.Labels):
		case Limitable(service) != nil || topology.IsProxy(service) || !slices.ContainsFunc(service.Spec.Ports, MayServeHTTP):
			selection.Skipped++
		default:
			services = append(services, target)
		}
	}
	slices.SortFunc(routed, Target.Compare)
	slices.SortFunc(services, b.byAge)
	return append(routed, services...)
}

// unseen is nil for a kind that the cluster lacks, of which there is then nothing to select.
func (b *binder) unseen(version *Version) *Issue {
	for _, kind := range slices.Sorted(maps.Keys(b.topology.Unknown)) {
		named := slices.ContainsFunc(version.TargetRefs, func(ref v1alpha1.TargetRef) bool { return ref.Kind == kind })
		needed := named || version.selects(kind) || version.namesGateway() || version.Gateway && !strings.HasSuffix(kind, "Route")
		if unknown := b.topology.Unknown[kind]; needed && unknown.Reason == v1alpha1.ReasonMissingPermission {
			return (*Issue)(&unknown)
		}
	}
	return nil
}

func (v *Version) selects(kind string) bool {
	return slices.ContainsFunc(v.TargetSelectors, func(s v1alpha1.TargetSelector) bool { return s.Kind == kind })
}
