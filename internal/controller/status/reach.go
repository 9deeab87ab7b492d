package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/attach"
	"github.com/headgate-dev/headgate/internal/lint"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The bounds of the status schema.
const (
	maxUnlimited = 20
	maxCeilings  = 16
)

// reach is how far a policy's attachments show it the requests of one anchor or backend.
type reach struct {
	target  resolve.Target
	section string
	attach.AnchorState
	// obstacle is the anchor's, which may be its Issue.
	obstacle *resolve.Issue
}

// reaches is empty for a Proxy or Check policy.
func (f *PolicyFacts) reaches() (all []reach) {
	for i, anchor := range f.Binding.Anchors[:len(f.Anchors)] {
		all = append(all, reach{anchor.Target, anchor.Section, f.Anchors[i], anchor.Obstacle})
	}
	for i, backend := range f.Binding.Backends[:len(f.Backends)] {
		state := f.Backends[i]
		issue := cmp.Or(backend.Refusal, state.Issue, backend.Obstacle)
		all = append(all, reach{backend.Target, backend.Section, attach.AnchorState{Issue: issue, Partial: issue != nil && state.Limited > 0}, nil})
	}
	// While a new target spreads to the pods, those that they already had stay limited. After a failure it may never arrive.
	if down := f.unloaded(); down != nil &&
		(down.Reason != v1alpha1.ReasonPending || f.Failure != nil || len(f.View.Policies[f.Binding.InForce.Policy().String()].Pods) == 0) {
		for i := range all {
			all[i].Issue, all[i].Partial, all[i].Missed = cmp.Or(all[i].Issue, down), false, nil
		}
	}
	return all
}

// unlimitedPods tells of the Services with pods that the policy does not see.
func (f *PolicyFacts) unlimitedPods() *resolve.Issue {
	var (
		reason   string
		messages []string
	)
	for i, state := range f.Backends {
		if issue := state.Issue; issue != nil && f.Binding.Backends[i].Refusal == nil && !slices.Contains(messages, issue.Message) {
			if messages = append(messages, issue.Message); reason == "" || reason == v1alpha1.ReasonPending {
				reason = issue.Reason
			}
		}
	}
	if messages == nil {
		return nil
	}
	return &resolve.Issue{Reason: reason, Message: resolve.ListSome(messages)}
}

func (f *PolicyFacts) selection() *v1alpha1.Selection {
	if f.Binding.Selection == nil {
		return nil
	}
	issues := map[resolve.Target]*resolve.Issue{}
	for _, r := range f.reaches() {
		issues[r.target] = cmp.Or(issues[r.target], r.Issue)
	}
	selection := &v1alpha1.Selection{Selected: int32(len(issues)), Replaced: f.Binding.Selection.Replaced, Skipped: f.Binding.Selection.Skipped}
	for _, target := range slices.SortedFunc(maps.Keys(issues), resolve.Target.Compare) {
		if issue := issues[target]; issue == nil {
			selection.Limited++
		} else if len(selection.Unlimited) < maxUnlimited {
			selection.Unlimited = append(selection.Unlimited, v1alpha1.UnlimitedTarget{
				Kind: target.Kind, Namespace: target.Namespace, Name: target.Name, Reason: issue.Reason, Message: clip(issue.Message, maxText),
			})
		}
	}
	return selection
}

func (f *PolicyFacts) nothingSelected() *resolve.Issue {
	if b := f.Binding; b.Selection != nil && b.Selection.Unseen == nil && b.Selection.Replaced == 0 && len(b.Anchors)+len(b.Backends) == 0 {
		return resolve.Issuef(v1alpha1.ReasonNothingSelected, "The selectors match nothing that can be limited. Targets that appear later are limited automatically")
	}
	return nil
}

func (f *PolicyFacts) ceilings() (all []v1alpha1.Ceiling) {
	for _, ceiling := range f.Binding.Ceilings[:min(len(f.Binding.Ceilings), maxCeilings)] {
		all = append(all, v1alpha1.Ceiling{Name: ceiling.Name, Limits: allowances(ceiling.Allowances), Mode: v1alpha1.Mode(ceiling.Mode)})
	}
	return all
}

func allowances(all []lint.Allowance) string {
	var texts []string
	for _, allowance := range all {
		texts = append(texts, allowance.String())
	}
	return clip(strings.Join(texts, ","), 256)
}

// Coverage is what a policy covers, by the namespace that is told of it.
type Coverage map[string]*wire.PolicyCoverage

// coverage is nil for a Proxy or Check policy.
func (f *PolicyFacts) coverage() Coverage {
	version := f.Binding.InForce
	if version == nil || !version.Gateway && !version.InPlace {
		return nil
	}
	all, places := Coverage{}, map[wire.TargetCoverage]int{}
	add := func(r reach, entry wire.TargetCoverage, issue *resolve.Issue) {
		if all[r.target.Namespace] == nil {
			all[r.target.Namespace] = &wire.PolicyCoverage{Policy: version.Policy().String(), Mode: version.Mode, Limits: allowances(version.Allowances)}
			if version.Scope != nil {
				all[r.target.Namespace].Type = string(version.Scope.Type)
			}
		}
		policy, key := all[r.target.Namespace], entry
		if issue != nil {
			entry.Reason, entry.Message, entry.Partial = issue.Reason, clip(issue.Message, maxText), r.Partial
		}
		if i, found := places[key]; found {
			join(&policy.Targets[i], entry)
		} else {
			places[key], policy.Targets = len(policy.Targets), append(policy.Targets, entry)
		}
	}
	id := func(target resolve.Target) string { return wire.TargetID(target.Kind, target.Namespace, target.Name) }
	for _, r := range f.reaches() {
		if r.target.Kind != v1alpha1.KindGateway {
			add(r, wire.TargetCoverage{Target: id(r.target), Section: r.section}, r.Issue)
		}
		missed := slices.Concat(r.Missed, f.Binding.Overruled)
		exact := r.Partial && len(missed) > 0 && (len(r.Missed) > 0 || r.Issue == r.obstacle)
		for _, route := range r.Routes {
			entry := wire.TargetCoverage{Target: id(route), Gateway: id(r.target)}
			if slices.Contains(r.Shared, route) {
				entry.Section = r.section
			}
			switch {
			case slices.Contains(missed, route):
				add(reach{target: r.target}, entry, r.Issue)
			case exact:
				add(r, entry, nil)
			default:
				add(r, entry, r.Issue)
			}
		}
	}
	return all
}

// join adds another way into a route, by a second parent or listener. An entry without a reason speaks for all of them.
func join(entry *wire.TargetCoverage, other wire.TargetCoverage) {
	some := entry.Reason == "" || entry.Partial || other.Reason == "" || other.Partial
	if entry.Reason == "" || entry.Reason == v1alpha1.ReasonPending && other.Reason != "" {
		entry.Reason, entry.Message = other.Reason, other.Message
	}
	entry.Partial = some && entry.Reason != "" && entry.Reason != v1alpha1.ReasonPending
}
