package main

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"

	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/source"
)

func TestEveryWorkloadHasValidPoliciesAndTargets(t *testing.T) {
	o := &options{previous: "given", envoy: "given", limitador: "given", traefik: "given", gateway: "given", manyKeys: maxKeys}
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
		if !names[w.unlimited] {
			t.Errorf("%s: %q is no contender", w.name, w.unlimited)
		}
		for _, target := range w.targets {
			if !names[target.of] || !names[target.over] {
				t.Errorf("%s: %q against %q names no contender", w.name, target.of, target.over)
			}
		}
	}
}

func TestARequestNamesItsKeyAndThatKeysPolicy(t *testing.T) {
	encode := threeLimits.with(func(s *setup) { s.policies = 1000 }).requests(5)
	var request rlsv3.RateLimitRequest
	if err := proto.Unmarshal(encode([]byte("head"), 31_234)[len("head"):], &request); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, descriptor := range request.Descriptors {
		got = append(got, descriptor.Entries[0].Key+"="+descriptor.Entries[0].Value)
	}
	if strings.Join(got, " ") != "user=user-0001239 burst=user-0001239 overall=shared" || request.Domain != "bench/api-0234" {
		t.Errorf("got %s at %s", got, request.Domain)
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
		"| at least 2× | 2.50× (2.00 to 3.00) | met |", "| at most 2× | 2.50× (2.00 to 3.00) | **missed** |", "| – | not run |", "| 5 | **void**",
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

// scripted notes its turns, and fails in the second if it has no sample.
type scripted struct {
	*trial
	turns  *[]string
	sample sample
}

func (s scripted) turn(time.Duration) {
	if s.sample == nil && slices.Contains(*s.turns, s.entry.name) {
		s.Fatalf("it broke")
	}
	*s.turns = append(*s.turns, s.entry.name)
}

func (s scripted) finish() sample { return s.sample }

func TestContendersTakeTurnsAndOneThatFailsSparesTheOthers(t *testing.T) {
	var turns []string
	ended := 0
	samples := map[string]sample{"a": {p50: 3, p99: 9}, "c": {p50: 1, p99: 4}}
	r := runWorkload(t.Context(), &options{rounds: 1, duration: 3 * turnTime}, workload{
		entries: entriesOf(generous, contender{name: "a"}, contender{name: "b"}, contender{name: "c"}),
		columns: []*metric{addedP50, addedP99}, unlimited: "c",
		trial: func(t *trial) measurement {
			t.Cleanup(func() { ended++ })
			return scripted{t, &turns, samples[t.entry.name]}
		},
	})
	if got := strings.Join(turns, ""); got != "abcacac" || ended != 3 || len(r.faults) != 1 {
		t.Errorf("turns %s, %d ended, faults %v", got, ended, r.faults)
	}
	for _, want := range []string{"| a | 2.000 | 5.000 |", "| b | – | – |", "b: it broke"} {
		if !strings.Contains(r.markdown(), want) {
			t.Errorf("no %q in\n%s", want, r.markdown())
		}
	}
}

func TestEnvoyIsGivenOnlyLoopbackAndFailsClosed(t *testing.T) {
	for _, e := range (&options{envoy: "given", gateway: "given"}).gatewayWorkload().entries {
		var config string
		if err := within(t.Context(), func(s *scope) {
			config = envoyConfig(s, e.setup, e.contender, "127.0.0.1:1", "127.0.0.1:2", "127.0.0.1:3")
		}); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(config), new(any)); err != nil || strings.Count(config, "socket_address") != strings.Count(config, "address: 127.0.0.1,") {
			t.Errorf("%s: %v in\n%s", e.name, err, config)
		}
		closed := strings.Contains(config, "failure_mode_deny: true") || strings.Contains(config, "failure_mode_allow: false")
		if closed != (e.name != noLimiter.name) {
			t.Errorf("%s: fails closed is %t", e.name, closed)
		}
	}
}

func TestABadFlagIsNamed(t *testing.T) {
	for _, args := range [][]string{{"-duration", "1h"}, {"-rounds", "0"}, {"-workloads", "rls,nope"}, {"-contenders", "("}, {"-many-keys", "10"}, {"rls"}} {
		if _, err := parseFlags(args); err == nil || !strings.Contains(err.Error(), args[0]) {
			t.Errorf("%v: %v", args, err)
		}
	}
}
