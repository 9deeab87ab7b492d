package export_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/cli/export"
	"github.com/headgate-dev/headgate/internal/cli/export/awswaf"
	"github.com/headgate-dev/headgate/internal/cli/export/cloudflare"
	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/outcome"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/testenv/enginetest"
	"github.com/headgate-dev/headgate/internal/wire"
)

// vendors are Cloudflare's plans, and AWS WAF.
var vendors = append(slices.Clone(cloudflare.PlanNames), "aws")

// site is a real engine behind the rules that were exported from its policy.
type site struct {
	export.Report
	edge    []*edgeRule
	engine  *enginetest.Engine
	decider *enforcer.Decider
	now     time.Duration
}

// newSite exports without headroom, so that nothing hides a figure that is too low.
func newSite(t *testing.T, spec, vendor string, options export.Options) *site {
	s := &site{engine: enginetest.New(t, spec)}
	s.decider = s.engine.For(rules.Door{Name: "test", Integration: wire.IntegrationCheck, SeesResponse: true, Waiter: rules.CallerWaits})
	policy := *s.engine.Rules().Policies[0].Policy
	policy.Integration = wire.IntegrationProxy // which sees every response, as that door does
	options.Headroom = max(options.Headroom, 1)
	if vendor == "aws" {
		template := awswaf.NewTemplate("REGIONAL", policy.ID())
		s.Report = export.Rules(&policy, options, template)
		s.edge = readAWS(must(json.Marshal(template)))
	} else {
		ruleset := cloudflare.NewRuleset(cloudflare.Plan(slices.Index(vendors, vendor)), policy.ID())
		s.Report = export.Rules(&policy, options, ruleset)
		s.edge = readCloudflare(must(json.Marshal(ruleset)))
	}
	return s
}

func (s *site) advance(by time.Duration) {
	s.now += by
	s.engine.Advance(by)
}

func (s *site) admits(r *request) bool {
	var d enforcer.Decision
	s.decider.Decide(context.Background(), &rules.Request{Target: "shop/orders", Peer: r.From, Method: r.Method, Host: r.Host, URI: r.Path, Header: r.Header}, &d)
	if tracker := outcome.Follow(s.engine.Engine, &d); tracker != nil {
		tracker.Finish(outcome.Outcome{Status: r.Status})
	}
	return d.Verdict == enforcer.Allowed
}

// send repeats a request until the policy denies it, and returns the highest count that the first rule reaches.
// A denied request spends nothing, so the edge is shown traffic that the policy admits in full.
func (s *site) send(r *request, times int) (peak int) {
	for i := 0; i < times && s.admits(r); i++ {
		peak = max(peak, s.edge[0].see(r, s.now))
	}
	return peak
}

func get(path string) *request {
	return &request{From: netip.MustParseAddr("203.0.113.7"), Method: http.MethodGet, Host: "shop.example.com", Path: path, Header: http.Header{}, Status: http.StatusOK}
}
