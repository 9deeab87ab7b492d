// Package awswaf writes rate rules as a CloudFormation template, and IP sets as input for the AWS CLI.
//
// A template can hold the IP sets that its rules refer to, and owns a rule group, so it touches no other rule of a web ACL.
package awswaf

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"time"

	"github.com/headgate-dev/headgate/internal/cli/export"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Scopes are the kinds of resource that a web ACL can protect.
var Scopes = []string{"CLOUDFRONT", "REGIONAL"}

// The bounds are from the quotas of AWS WAF.
const (
	mostRules     = 4
	mostUnits     = 5000
	leastRequests = 10
	longestName   = 128
	// unitStep rounds a group's capacity up. That cannot change later, so this leaves room for edits.
	unitStep = 250
)

type object = map[string]any

// Template has one rule group. It is an export.Vendor.
type Template struct {
	scope, policy string
	rules         []object
	units         int
	resources     object
}

// NewTemplate returns an empty template for the policy of that name.
func NewTemplate(scope, policy string) *Template {
	return &Template{scope: scope, policy: policy, resources: object{}}
}

// Periods returns the evaluation windows.
func (*Template) Periods() []time.Duration {
	return []time.Duration{time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute}
}

// Add appends a rule, if the group has room for it.
func (t *Template) Add(from export.Rule[Leaf]) error {
	rate := object{"AggregateKeyType": "IP", "Limit": max(from.Requests, leastRequests), "EvaluationWindowSec": int(from.Period.Seconds())}
	s := speller{units: rateUnits, sets: map[string][]netip.Prefix{}}
	if !from.Scope.Always() {
		rate["ScopeDownStatement"] = s.spell(from.Scope)
	}
	switch {
	case from.Limit.CountsByStatus():
		return errors.New("it counts only some statuses, and AWS WAF counts before the response")
	case len(t.rules) == mostRules:
		return fmt.Errorf("a rule group holds %d rate-based rules; choose with --limit", mostRules)
	case t.units+s.units > mostUnits:
		return fmt.Errorf("the rule group would need more than %d capacity units", mostUnits)
	}
	action := object{"Block": object{"CustomResponse": object{"ResponseCode": http.StatusTooManyRequests}}}
	if from.Limit.Mode == wire.ModeShadow {
		action = object{"Count": object{}}
	}
	name := nameOf("limit-" + from.Limit.Name)
	t.units += s.units
	t.rules = append(t.rules, object{
		"Name": name, "Priority": len(t.rules), "Action": action,
		"Statement": object{"RateBasedStatement": rate}, "VisibilityConfig": visibility(name),
	})
	for name, networks := range s.sets {
		version := "IPV6"
		if networks[0].Addr().Is4() {
			version = "IPV4"
		}
		t.resources[name] = resource("IPSet", object{"Scope": t.scope, "IPAddressVersion": version, "Addresses": networks})
	}
	return nil
}

// MarshalJSON writes the template.
func (t *Template) MarshalJSON() ([]byte, error) {
	name := nameOf("headgate/" + t.policy)
	t.resources["RuleGroup"] = resource("RuleGroup", object{
		"Name": name, "Scope": t.scope, "Capacity": (t.units + unitStep - 1) / unitStep * unitStep,
		"Rules": t.rules, "VisibilityConfig": visibility(name),
	})
	return json.Marshal(object{
		"AWSTemplateFormatVersion": "2010-09-09",
		"Description":              "Headgate: rate rules for policy " + t.policy,
		"Resources":                t.resources,
		"Outputs":                  object{"RuleGroupArn": object{"Value": arnOf("RuleGroup")}},
	})
}

func resource(kind string, properties object) object {
	return object{"Type": "AWS::WAFv2::" + kind, "Properties": properties}
}

func arnOf(resource string) object { return object{"Fn::GetAtt": []string{resource, "Arn"}} }

func visibility(metric string) object {
	return object{"MetricName": metric, "CloudWatchMetricsEnabled": true, "SampledRequestsEnabled": true}
}

var notInName = regexp.MustCompile(`[^-\w]`)

// nameOf ends a name with a digest if it has to change it, so that two names never become one.
func nameOf(text string) string {
	name := notInName.ReplaceAllString(text, "-")
	if name == text && len(name) <= longestName {
		return name
	}
	end := "-" + export.Digest(text)
	return name[:min(len(name), longestName-len(end))] + end
}
