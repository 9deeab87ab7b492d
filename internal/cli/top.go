package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/render"
)

const barCells = 10

// topResult is one snapshot, the busiest policy first.
type topResult struct {
	Policies []topPolicy `json:"policies"`
}

type topPolicy struct {
	// Type is set for a cluster policy, whose Namespace is empty.
	Type      v1alpha1.ClusterPolicyType `json:"type,omitempty"`
	Namespace string                     `json:"namespace"`
	Name      string                     `json:"name"`
	Targets   []topTarget                `json:"targets"`
	Selection *v1alpha1.Selection        `json:"selection,omitempty"`
	Mode      string                     `json:"mode"`
	State     string                     `json:"state"`
	Message   string                     `json:"message,omitempty"`
	Usage     v1alpha1.Usage             `json:"usage"`
	Passes    []v1alpha1.Pass            `json:"passes,omitempty"`
}

type topTarget struct {
	Kind        string `json:"kind"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName,omitempty"`
}

func (a *app) topCommand() *cobra.Command {
	var all, once bool
	var interval time.Duration
	var adminAddr string
	command := &cobra.Command{
		Use:   "top [POLICY]",
		Short: "Watch policies and their heaviest keys",
		Long: `Watch policies and their heaviest keys, from their status. Press q to leave.

It prints one snapshot with --once or --output, or when it does not write to a terminal.`,
		Example:           "  kubectl headgate top -A\n  kubectl headgate top orders -n shop --once",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeFirstPolicy,
	}
	command.RunE = action(func(ctx context.Context, args []string) error {
		if all && len(args) > 0 {
			return fail(exitUsage, "give a policy or --all-namespaces, not both")
		}
		if interval < 100*time.Millisecond {
			return fail(exitUsage, "--interval must be at least 100ms")
		}
		read, scope, err := a.topReader(adminAddr, all)
		if err != nil {
			return err
		}
		result, err := read(ctx, args)
		if err != nil {
			return err
		}
		fd, live := terminal(a.Out)
		if !live || once || a.output != "" {
			return a.print(result, result.drawer(scope))
		}
		return a.live(ctx, fd, interval, result.drawer(scope), func(ctx context.Context) (func(io.Writer), error) {
			result, err := read(ctx, args)
			return result.drawer(scope), err
		})
	})
	command.Flags().BoolVarP(&all, "all-namespaces", "A", false, "Show the policies of every namespace, and the cluster policies if you may list them")
	command.Flags().BoolVar(&once, "once", false, "Print one snapshot")
	command.Flags().DurationVar(&interval, "interval", 2*time.Second, "How often to read status")
	command.Flags().StringVar(&adminAddr, "admin-addr", "", adminAddrUsage+", whose report is read in place of status")
	return command
}

// topReader returns what reads the policies, and says where it looks for them.
func (a *app) topReader(adminAddr string, all bool) (read func(context.Context, []string) (topResult, error), scope string, _ error) {
	if adminAddr != "" {
		d, err := doorAt(adminAddr)
		return func(ctx context.Context, names []string) (topResult, error) { return a.topOfDoor(ctx, d, names) }, "this enforcer", err
	}
	c, err := a.connect()
	if err != nil {
		return nil, "", err
	}
	if all {
		c.namespace = metav1.NamespaceAll
		return c.top, "any namespace", nil
	}
	return c.top, "namespace " + c.namespace, nil
}

// top reads the policy named, or else those of the namespace.
func (c *cluster) top(ctx context.Context, names []string) (result topResult, err error) {
	var policies []anyPolicy
	if len(names) > 0 {
		policy, err := c.policy(ctx, names[0])
		if err != nil {
			return result, err
		}
		policies = append(policies, policy)
	} else if policies, err = c.policies(ctx, c.namespace); err != nil {
		return result, err
	} else if c.namespace == metav1.NamespaceAll {
		clusterWide, err := c.clusterPolicies(ctx)
		if err != nil && !apierrors.IsForbidden(err) {
			return result, err
		}
		policies = append(policies, clusterWide...)
	}
	result.Policies = make([]topPolicy, len(policies))
	for i, policy := range policies {
		row := topPolicy{Namespace: policy.Namespace, Name: policy.Name, Targets: []topTarget{}, Selection: policy.Status.Selection, Passes: policy.Status.Passes}
		if policy.scope != nil {
			row.Type = policy.scope.Type
		}
		row.Mode = string(cmp.Or(policy.Spec.Mode, v1alpha1.ModeEnforce))
		for _, ref := range policy.Spec.TargetRefs {
			row.Targets = append(row.Targets, topTarget{ref.TargetKind(), ref.Name, ref.SectionName})
		}
		row.State, row.Message = stateOf(policy)
		if policy.Status.Usage != nil {
			row.Usage = *policy.Status.Usage
			row.Usage.Checkpoint = ""
		}
		result.Policies[i] = row
	}
	result.sort()
	return result, nil
}

func (r topResult) sort() {
	slices.SortStableFunc(r.Policies, func(a, b topPolicy) int { return cmp.Compare(b.rate(), a.rate()) })
}

func (p *topPolicy) rate() float64 {
	rate, _ := strconv.ParseFloat(p.Usage.RequestsPerSecond, 64) // zero before the first request
	return rate
}

func (p *topPolicy) showsTargets() bool {
	return p.Selection != nil || slices.ContainsFunc(p.Targets, func(t topTarget) bool { return t.Kind != v1alpha1.KindService })
}

// targets names the first, and counts the rest.
func (p *topPolicy) targets() string {
	if s := p.Selection; s != nil {
		return fmt.Sprintf("%d of %d limited", s.Limited, s.Selected)
	}
	if len(p.Targets) == 0 {
		return ""
	}
	text := p.Targets[0].Kind + "/" + p.Targets[0].Name
	if section := p.Targets[0].SectionName; section != "" {
		text += ":" + section
	}
	if more := len(p.Targets) - 1; more > 0 {
		text += " +" + strconv.Itoa(more)
	}
	return text
}

// stateOf sums up the conditions by the one that most needs attention.
func stateOf(policy anyPolicy) (state, message string) {
	conditions := policy.Status.Conditions
	if policy.Status.ObservedGeneration < policy.Generation || meta.FindStatusCondition(conditions, v1alpha1.ConditionReady) == nil {
		return "Pending", "the manager has not reported on the latest edit yet"
	}
	for _, bad := range []struct {
		condition string
		status    metav1.ConditionStatus
		state     string
	}{
		{v1alpha1.ConditionAccepted, metav1.ConditionFalse, "NotAccepted"},
		{v1alpha1.ConditionReady, metav1.ConditionFalse, "NotReady"},
		{v1alpha1.ConditionReady, metav1.ConditionUnknown, "NotReady"},
		{v1alpha1.ConditionDegraded, metav1.ConditionTrue, "Degraded"},
		{v1alpha1.ConditionReceiving, metav1.ConditionFalse, "NoTraffic"},
	} {
		if found := meta.FindStatusCondition(conditions, bad.condition); found != nil && found.Status == bad.status {
			return bad.state, found.Reason + ": " + found.Message
		}
	}
	return "Ready", ""
}

func (r topResult) drawer(scope string) func(io.Writer) {
	return func(w io.Writer) { r.print(w, scope, time.Now()) }
}

func (r topResult) print(w io.Writer, scope string, now time.Time) {
	if len(r.Policies) == 0 {
		render.Line(w, "No policies in %s.", scope)
		return
	}
	columns := []string{"POLICY", "MODE", "STATE", ">REQ/S", ">ALLOWED", ">DENIED", ">LAST REQUEST"}
	if slices.ContainsFunc(r.Policies, func(p topPolicy) bool { return p.showsTargets() }) {
		columns = append(columns, "TARGETS")
	}
	policies := render.NewTable(columns...)
	keys := render.NewTable("KEYS OF THE LAST MINUTE", ">REQUESTS", ">DENIED", "USED", ">LEFT")
	passes := render.NewTable("LET THROUGH", "POLICY", "LIMIT", ">FOR", "BY", "REASON")
	var messages []string
	for _, p := range r.Policies {
		id, last := render.Policy(p.Namespace+"/"+p.Name), "never"
		if at := p.Usage.LastRequestAt; at != nil {
			last = duration.HumanDuration(max(now.Sub(at.Time), 0)) + " ago"
		}
		cells := []string{id, p.Mode, p.State, cmp.Or(p.Usage.RequestsPerSecond, "0"), render.Count(p.Usage.Allowed), render.Count(p.Usage.Denied), last, p.targets()}
		policies.Add(cells[:len(columns)]...)
		for _, limit := range p.Usage.Limits {
			addKeys(keys, id, &limit)
		}
		for _, pass := range p.Passes {
			if pass.Until.After(now) {
				passes.Add(pass.Key, id, pass.Limit, duration.HumanDuration(pass.Until.Sub(now)), pass.By, pass.Reason)
			}
		}
		if p.Message != "" {
			// A message has a line for each target. The indent keeps one from passing for another policy's.
			messages = append(messages, strings.Split(id+": "+strings.ReplaceAll(p.Message, "\n", "\n  "), "\n")...)
		}
	}
	policies.Print(w)
	if len(messages) > 0 {
		fmt.Fprintln(w)
	}
	for _, message := range messages {
		render.Line(w, "%s", message)
	}
	render.Tables(w, passes, keys)
}

func addKeys(table *render.Table, policy string, limit *v1alpha1.LimitUsage) {
	if len(limit.TopKeys) == 0 {
		return
	}
	title := fmt.Sprintf("%s %s: %s", policy, limit.Name, render.Plural(limit.ActiveKeys, "active key"))
	if limit.ShadowDenied > 0 {
		title += ", " + render.Count(limit.ShadowDenied) + " denied in Shadow so far"
	}
	table.Title(title)
	for _, key := range limit.TopKeys {
		table.Add("  "+key.Key, render.Count(key.Requests), render.Count(key.Denied),
			render.Bar(key.Limit-key.Remaining, key.Limit, barCells), render.Left(key.Remaining, key.Overdraft, key.Limit, key.Budget != ""))
	}
}
