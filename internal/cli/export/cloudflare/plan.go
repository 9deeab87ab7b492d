// Package cloudflare writes rate limiting rules and IP lists as the bodies that Cloudflare's API takes.
package cloudflare

import (
	"fmt"
	"slices"
	"time"
)

// Plan is a zone's plan. Each can do all that those before it can.
type Plan int

// The plans.
const (
	Free Plan = iota
	Pro
	Business
	Enterprise
)

// PlanNames has each plan's name at its own index.
var PlanNames = []string{"free", "pro", "business", "enterprise"}

func (p Plan) String() string { return PlanNames[p] }

// quotas are from the tables of availability in Cloudflare's docs, as is each use of needs.
var quotas = [...]struct {
	rules, listItems int
	longestPeriod    time.Duration
}{
	Free:       {1, 10_000, 10 * time.Second},
	Pro:        {2, 10_000, time.Minute},
	Business:   {5, 10_000, 10 * time.Minute},
	Enterprise: {100, 500_000, time.Hour},
}

var periods = []time.Duration{10 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, time.Hour}

// Periods returns those that the plan can count over.
func (p Plan) Periods() []time.Duration {
	return periods[:slices.Index(periods, quotas[p].longestPeriod)+1]
}

// needs fails if the plan is below the least one that can do something.
func (p Plan) needs(least Plan, doing string) error {
	if p < least {
		return fmt.Errorf("%s needs the %s plan", doing, least)
	}
	return nil
}
