package main

import (
	"encoding/xml"
	"strings"
	"testing"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/proto"

	"github.com/headgate-dev/headgate/internal/source"
)

func TestEveryWorkloadHasValidPoliciesAndTargets(t *testing.T) {
	o := &options{previous: "given", envoy: "given", limitador: "given", traefik: "given", manyKeys: maxKeys}
	for _, w := range o.allWorkloads() {
		names := map[string]bool{"": true}
		for _, e := range w.entries {
			names[e.name] = true
			e.policies = min(e.policies, 10)
			snapshot, err := source.Parse(w.name, strings.NewReader(e.policyYAML()))
			if err != nil || len(snapshot.Policies) != e.policies {
				t.Errorf("%s, %s: %d policies, %v", w.name, e.name, len(snapshot.Policies), err)
			}
		}
		for _, target := range w.targets {
			if !names[target.of] || !names[target.over] {
				t.Errorf("%s: %q against %q names no contender", w.name, target.of, target.over)
			}
		}
	}
}

func TestARequestNamesItsKeyAndThatKeysPolicy(t *testing.T) {
	encode := setup{keys: 10_000, policies: 1000}.requests(5)
	var request rlsv3.RateLimitRequest
	if err := proto.Unmarshal(encode([]byte("head"), 31_234)[len("head"):], &request); err != nil {
		t.Fatal(err)
	}
	if user := request.Descriptors[0].Entries[0].Value; user != "user-0001239" || request.Domain != "bench/api-0234" {
		t.Errorf("got %s at %s", user, request.Domain)
	}
}

func TestTheReportPairsRoundsAndHidesNoBadOne(t *testing.T) {
	r := &result{
		workload: workload{
			title: "A & B", charted: true, columns: []*metric{throughput, wrongAnswers},
			entries: entriesOf(generous, contender{name: "a"}, contender{name: "b"}, contender{name: "c"}),
			targets: []target{
				{metric: throughput, of: "a", over: "b", atLeast: 2},
				{metric: throughput, of: "a", over: "b", atMost: 2},
				{metric: throughput, of: "a", over: "absent", atLeast: 2},
				{metric: throughput, of: "c", atLeast: 1},
			},
		},
		samples: map[string][]sample{
			"a": {{throughput: 3000}, {throughput: 9000}, {throughput: 4000}},
			"b": {{throughput: 1000}, nil, {throughput: 2000}},
			"c": {{throughput: 5, wrongAnswers: 0}, {throughput: 5, wrongAnswers: 7}, {throughput: 5, wrongAnswers: 0}},
		},
	}
	for _, want := range []string{
		"| a | 4,000 (3,000 to 9,000) | – |", "| c | 5 | 7 |",
		"| at least 2× | 2.50× | met |", "| at most 2× | 2.50× | **missed** |", "| – | not run |", "| 5 | **void**",
	} {
		if !strings.Contains(r.markdown(), want) {
			t.Errorf("no %q in\n%s", want, r.markdown())
		}
	}

	var svg struct {
		Bars []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(chart([]*result{r})), &svg); err != nil || len(svg.Bars) != 4 || svg.Bars[1].Width != "430" || svg.Bars[2].Width != "161" {
		t.Errorf("bars %v, %v", svg.Bars, err)
	}
}

func TestABadFlagIsNamed(t *testing.T) {
	for _, args := range [][]string{{"-duration", "1h"}, {"-rounds", "0"}, {"-workloads", "rls,nope"}, {"-contenders", "("}, {"-many-keys", "10"}, {"rls"}} {
		if _, err := parseFlags(args); err == nil || !strings.Contains(err.Error(), args[0]) {
			t.Errorf("%v: %v", args, err)
		}
	}
}
