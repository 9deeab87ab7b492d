package cloudflare

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/headgate-dev/headgate/internal/cli/export"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	phase             = "http_ratelimit"
	longestExpression = 4096
)

// Ruleset is the body of a PUT to a zone's entry point for rate limiting. It is an export.Vendor.
type Ruleset struct {
	Plan  `json:"-"`
	Rules []any `json:"rules"`
	// policy is the name of the one that is exported.
	policy string
}

type rule struct {
	Ref         string    `json:"ref"`
	Description string    `json:"description"`
	Expression  string    `json:"expression"`
	Action      string    `json:"action"`
	RateLimit   rateLimit `json:"ratelimit"`
}

type rateLimit struct {
	Characteristics    []string `json:"characteristics"`
	Period             int      `json:"period"`
	RequestsPerPeriod  int64    `json:"requests_per_period"`
	MitigationTimeout  int      `json:"mitigation_timeout"`
	RequestsToOrigin   bool     `json:"requests_to_origin,omitempty"`
	CountingExpression string   `json:"counting_expression,omitempty"`
}

// NewRuleset returns an empty ruleset for the policy of that name.
func NewRuleset(plan Plan, policy string) *Ruleset { return &Ruleset{Plan: plan, policy: policy} }

// refPrefix starts the ref of each of the policy's rules.
func (r *Ruleset) refPrefix() string { return "headgate_" + export.Digest(r.policy) + "_" }

// Keep takes Cloudflare's answer to a GET of the entry point, and keeps the rules that no earlier export of the policy wrote.
func (r *Ruleset) Keep(answer []byte) error {
	var current struct {
		Result struct {
			Phase string
			Rules []map[string]json.RawMessage
		}
	}
	if err := json.Unmarshal(answer, &current); err != nil {
		return err
	}
	if current.Result.Phase != phase {
		return errors.New("it is not Cloudflare's answer with a ruleset of the phase " + phase)
	}
	for _, kept := range current.Result.Rules {
		if !strings.HasPrefix(string(kept["ref"]), `"`+r.refPrefix()) {
			delete(kept, "version") // Cloudflare sets these two itself
			delete(kept, "last_updated")
			r.Rules = append(r.Rules, kept)
		}
	}
	return nil
}

// Add appends a rule, if the plan has room for it.
func (r *Ruleset) Add(from export.Rule[string]) (err error) {
	seconds := int(from.Period.Seconds())
	added := rule{
		Ref:         r.refPrefix() + export.Digest(from.Limit.Name),
		Description: fmt.Sprintf("Headgate: limit %s of policy %s", from.Limit.Name, r.policy),
		Expression:  spell(from.Scope),
		Action:      "block",
		RateLimit: rateLimit{
			Characteristics: []string{"cf.colo.id", "ip.src"}, Period: seconds, RequestsPerPeriod: from.Requests,
			MitigationTimeout: seconds,
			// The policy never sees what the cache answers.
			RequestsToOrigin: r.Plan >= Business,
		},
	}
	if r.Plan >= Enterprise {
		added.RateLimit.MitigationTimeout = 0 // blocks only the requests above the rate
	}
	if from.Limit.CountsByStatus() {
		added.RateLimit.CountingExpression = spell(export.And(from.Scope, statuses(from.Limit)))
		err = r.needs(Business, "counting only some statuses")
	}
	if from.Limit.Mode == wire.ModeShadow {
		added.Action, err = "log", r.needs(Enterprise, "it is a shadow limit, and a rule that only logs")
	}
	switch {
	case err != nil:
		return err
	case max(len(added.Expression), len(added.RateLimit.CountingExpression)) > longestExpression:
		return fmt.Errorf("its expression would be longer than %d characters", longestExpression)
	case len(r.Rules) >= quotas[r.Plan].rules:
		return fmt.Errorf("the zone has no room for it, since the %s plan's quota of rules is %d; choose with --limit", r.Plan, quotas[r.Plan].rules)
	}
	r.Rules = append(r.Rules, added)
	return nil
}

func statuses(limit *wire.Limit) test {
	var codes []string
	for _, status := range limit.CountStatuses {
		codes = append(codes, strconv.Itoa(status))
	}
	for _, class := range limit.CountStatusClasses {
		codes = append(codes, fmt.Sprintf("%d00..%[1]d99", class))
	}
	return leaf("http.response.code in {%s}", strings.Join(codes, " "))
}
