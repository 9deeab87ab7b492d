package cli

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/admin"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/nearest"
	"github.com/headgate-dev/headgate/internal/wire"
)

// reportedKeys bounds the keys of a limit that top shows from a report.
const reportedKeys = 10

// topOfDoor is top for one enforcer's report, in place of status. It shows the policy named, or else all.
func (a *app) topOfDoor(ctx context.Context, d admin.Door, names []string) (result topResult, err error) {
	var wanted string
	if len(names) > 0 {
		if wanted, err = a.localPolicy(names[0]); err != nil {
			return result, err
		}
	}
	report, err := d.Report(ctx)
	if err != nil {
		return result, withExitCode(err)
	}
	var ids []string
	result.Policies = []topPolicy{}
	for _, policy := range report.Policies {
		if ids = append(ids, render.Policy(policy.Policy)); wanted == "" || policy.Policy == wanted {
			result.Policies = append(result.Policies, reportedPolicy(policy, report.Store))
		}
	}
	if wanted = render.Policy(wanted); wanted != "" && len(result.Policies) == 0 {
		return result, fail(exitNotFound, "there is no policy %q; %s", wanted, nearest.Hint(wanted, "this enforcer", ids))
	}
	result.sort()
	return result, nil
}

func reportedPolicy(policy wire.PolicyReport, store wire.StoreHealth) topPolicy {
	row := topPolicy{Targets: []topTarget{}, Mode: string(policy.Mode), State: "Ready", Usage: reportedUsage(cmp.Or(policy.Usage, &wire.Usage{}))}
	row.Namespace, row.Name, _ = strings.Cut(policy.Policy, "/")
	for _, pass := range policy.Passes {
		row.Passes = append(row.Passes, v1alpha1.Pass{Limit: pass.Limit, Key: pass.Key, Until: metav1.NewTime(pass.Until), By: pass.By, Reason: pass.Reason})
	}
	switch {
	case store.State == wire.StoreDown || store.State == wire.StoreFull:
		row.State, row.Message = "Degraded", "Store"+string(store.State)+": "+store.Message
	case len(policy.Problems) > 0:
		row.State, row.Message = "Degraded", policy.Problems[0].Reason+": "+policy.Problems[0].Message
	case row.Usage.LastRequestAt == nil:
		row.State = "NoTraffic"
	}
	return row
}

func reportedUsage(reported *wire.Usage) v1alpha1.Usage {
	totals := cmp.Or(reported.Totals, &wire.Totals{})
	usage := v1alpha1.Usage{
		Allowed: totals.Allowed, Denied: totals.Denied, RequestsPerSecond: strconv.FormatFloat(math.Round(reported.RequestsPerSecond*100)/100, 'f', -1, 64),
	}
	if !totals.LastRequestAt.IsZero() {
		usage.LastRequestAt = new(metav1.NewTime(totals.LastRequestAt))
	}
	for _, limit := range reported.Limits {
		counts := totals.Limits[limit.Name]
		row := v1alpha1.LimitUsage{Name: limit.Name, Allowed: counts.Allowed, Denied: counts.Denied, ShadowDenied: counts.ShadowDenied, ActiveKeys: limit.ActiveKeys()}
		for _, key := range limit.TopKeys[:min(len(limit.TopKeys), reportedKeys)] {
			row.TopKeys = append(row.TopKeys, v1alpha1.KeyUsage{
				Key: key.Key, Requests: key.Requests, Denied: key.Denied, Limit: key.Limit, Remaining: key.Remaining,
				Overdraft: key.Overdraft, Budget: key.Budget, RemainingBudget: key.RemainingBudget,
			})
		}
		usage.Limits = append(usage.Limits, row)
	}
	return usage
}
