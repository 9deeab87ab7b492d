package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

type explainResult struct {
	Policies []explanation `json:"policies"`
}

type explanation struct {
	rules.Explanation
	// Targets are the routes and Gateways that the request is taken to have come by.
	Targets []wire.Target `json:"targets,omitempty"`
}

func (r explainResult) print(w io.Writer) {
	for i, e := range r.Policies {
		if i > 0 {
			fmt.Fprintln(w)
		}
		render.Line(w, "Policy %s", e.Policy)
		fact := func(name, value string) {
			if value != "" {
				render.Line(w, "  %-10s %s", name+":", value)
			}
		}
		namespace, _, _ := strings.Cut(e.Policy, "/") // a cluster policy names no targets
		fact("Target", render.Targets(namespace, e.Targets, ", "))
		fact("Client IP", e.ClientIP)
		fact("Consumer", e.Consumer)
		fact("Model", e.Model)
		if e.Exemption != "" {
			fact("Exempt", "yes, by "+e.Exemption)
		} else if e.NotExempt != "" {
			fact("Exempt", "no: "+e.NotExempt)
		}
		fact("CORS", e.CORS)
		fact("Refused", e.Refusal)
		for _, note := range e.Notes {
			fact("Note", note)
		}
		tiers := render.NewTable("  TIER", "APPLIES", "WHY")
		for _, tier := range e.Tiers {
			tiers.Add("  "+tier.Name, map[bool]string{true: "yes", false: "no"}[tier.Applies], tier.Reason)
		}
		applied, skipped := render.NewTable("  LIMIT THAT APPLIES", "KEY", ">COST", "ALLOWANCE"), render.NewTable("  LIMIT THAT DOES NOT", "WHY")
		for _, limit := range e.Limits {
			if limit.Applies {
				applied.Add("  "+limit.Name, limit.Key, render.Amount(limit.Unit, limit.Cost), allowance(&limit))
			} else {
				skipped.Add("  "+limit.Name, limit.Reason)
			}
		}
		expressions := render.NewTable("  EXPRESSION", "VALUE")
		for _, x := range e.Expressions {
			if x.Error != "" {
				x.Value = "error: " + x.Error
			}
			expressions.Add("  "+strings.Join(strings.Fields(x.Expression), " "), x.Value)
		}
		render.Tables(w, tiers, applied, skipped, expressions)
	}
}

func allowance(limit *rules.LimitExplanation) string {
	text := render.Amount(limit.Unit, limit.Limit)
	if limit.Unit != wire.Requests && limit.Unit != wire.Money {
		text += " " + string(limit.Unit)
	}
	switch {
	case limit.Calendar != nil:
		text += fmt.Sprintf(" per %s in %s", strings.ToLower(string(limit.Calendar.Period)), limit.Calendar.TimeZone)
		if limit.Calendar.ByConsumer {
			text += " from any periodStart"
		}
	case limit.Algorithm == wire.Concurrency:
		text += " at once"
	default:
		text += " per " + render.Span(time.Duration(limit.WindowMs)*time.Millisecond)
	}
	if limit.Burst != 0 && limit.Burst != limit.Limit {
		text += ", burst " + render.Amount(limit.Unit, limit.Burst)
	}
	if text += ", " + string(limit.Algorithm); limit.Mode == wire.ModeShadow {
		text += ", Shadow"
	}
	if limit.Statuses != "" {
		text += ", if the status is " + limit.Statuses
	}
	return text
}
