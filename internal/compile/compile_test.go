package compile_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/source"
	"github.com/headgate-dev/headgate/internal/wire"
)

var update = flag.Bool("update", false, "rewrite testdata/*.out.yaml")

func TestGolden(t *testing.T) {
	for _, name := range []string{"testdata/minimal", "testdata/everything"} {
		manifests, err := os.ReadFile(name + ".in.yaml")
		if err != nil {
			t.Fatal(err)
		}
		snapshot, err := source.Parse(name, bytes.NewReader(manifests))
		if err != nil {
			t.Fatal(err)
		}
		got, _ := yaml.JSONToYAML(wire.Encode(snapshot.Policies[0].Policy))
		if *update {
			_ = os.WriteFile(name+".out.yaml", got, 0o644)
		}
		want, _ := os.ReadFile(name + ".out.yaml")
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// policy adds fields to a valid spec and to its one limit.
func policy(t *testing.T, spec, limit string) *v1alpha1.RateLimitPolicy {
	t.Helper()
	p := new(v1alpha1.RateLimitPolicy)
	text := fmt.Sprintf("{metadata: {name: p, namespace: shop}, spec: {targetRefs: [{name: a}], limits: [{name: a, algorithm: FixedWindow, limit: 1, %s}], %s}}", limit, spec)
	if err := yaml.UnmarshalStrict([]byte(text), p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRefusesWhatTheSchemaCannotSee(t *testing.T) {
	shared := &v1alpha1.RateLimitEnforcer{Spec: v1alpha1.RateLimitEnforcerSpec{JWKSHosts: []string{"id.example.com"}}}
	shared.Namespace = "platform"
	for _, bad := range [][3]string{
		{`exempt: [{pathRegex: "("}]`, "window: 1m", "spec.exempt[0].pathRegex"},
		{`exempt: [{path: /api/*}]`, "window: 1m", "not a wildcard"},
		{`exempt: [{path: "/a/{id}.json"}]`, "window: 1m", "whole segment"},
		{"", "calendar: {period: Day, timeZone: Local}", "calendar.timeZone"},
		{"", "window: 1m, key: [{from: PathParam, name: id}]", "no such parameter"},
		{`response: {body: a, contentType: "a/b\r\nX: y"}`, "window: 1m", "response.contentType"},
		{`response: {denialHeaders: [{name: retry-after, value: "1"}]}`, "window: 1m", "denialHeaders[0].name"},
		{`response: {denialHeaders: [{name: Link, value: a}, {name: link, value: b}]}`, "window: 1m", "join their values"},
		{`response: {denialHeaders: [{name: Link, value: "a\r\nX: y"}]}`, "window: 1m", "denialHeaders[0].value"},
		{`cors: {allowOrigins: ["*"]}, response: {denialHeaders: [{name: Access-Control-Allow-Origin, value: a}]}`, "window: 1m", "spec.cors sets"},
		{`cors: {allowOrigins: ["https://app.example.com/"]}`, "window: 1m", "trailing slash"},
		{`cors: {allowOrigins: ["*"], allowCredentials: true}`, "window: 1m", "browsers refuse"},
		{`jwt: {issuer: a, jwksURI: "https://id.example.com/", token: {from: Host}}`, "window: 1m", "a token comes from"},
		{`jwt: {issuer: a, jwks: '{"keys":[{"kty":"oct","k":"YWJj"}]}'}`, "window: 1m", "public keys only"},
		{`jwt: {issuer: a, jwksURI: "https://other.example.com/"}`, "window: 1m", "spec.jwksHosts"},
		{`jwt: {issuer: a, jwksURI: "https://id.example.com:8443/"}`, "window: 1m", "spec.jwksHosts"},
	} {
		if _, errs := compile.Policy(policy(t, bad[0], bad[1]), compile.Inputs{Enforcer: shared}); !strings.Contains(fmt.Sprint(errs), bad[2]) {
			t.Errorf("%q: got %v", bad, errs)
		}
	}
	if _, errs := compile.Policy(policy(t, `jwt: {issuer: a, jwksURI: "https://id.example.com/k"}`, "window: 1m"), compile.Inputs{Enforcer: shared}); errs != nil {
		t.Errorf("a listed host: %v", errs)
	}
}

func TestTheMilderModeWins(t *testing.T) {
	modes := []wire.Mode{wire.ModeEnforce, wire.ModeShadow, wire.ModeDisabled}
	for i, ofPolicy := range modes {
		for j, ofLimit := range modes {
			result, errs := compile.Policy(policy(t, "mode: "+string(ofPolicy), "window: 1m, mode: "+string(ofLimit)), compile.Inputs{})
			if errs != nil {
				t.Fatal(errs)
			}
			if got, want := result.Policy.Limits[0].Mode, modes[max(i, j)]; got != want {
				t.Errorf("policy %s, limit %s: got %s, want %s", ofPolicy, ofLimit, got, want)
			}
		}
	}
}

func TestBadConsumersDoNotDropTheOthers(t *testing.T) {
	p := policy(t, "tiers: [{name: pro}], consumers: {key: {from: Header, name: K}, configMapRef: {name: c}}", "window: 1m")
	entries := map[string]string{
		"raw":  "{keySHA256: [sk-live-secret]}",
		"twin": fmt.Sprintf("{keySHA256: [%064d]}", 0),
		"gold": fmt.Sprintf("{tier: gold, keySHA256: %s}", strings.Repeat("A", 64)),
		"torn": "{tier: ",
	}
	add := func(from, to int) {
		for i := from; i < to; i++ {
			entries[fmt.Sprintf("customer-%d", i)] = fmt.Sprintf("{tier: pro, keySHA256: [%064d, f%063d]}", i, i)
		}
	}
	add(0, 5000)
	inputs := compile.Inputs{Consumers: []*corev1.ConfigMap{{Data: entries}}}
	result, errs := compile.Policy(p, inputs)
	if errs != nil {
		t.Fatal(errs)
	}
	if got := len(result.Policy.Consumers.Entries); got != 5001 || len(result.Roster.Warnings) != 5 || strings.Contains(fmt.Sprint(result.Roster.Warnings), "sk-live") {
		t.Errorf("%d consumers, want 5001, with five warnings that quote no key: %q", got, result.Roster.Warnings)
	}
	add(5000, 6000)
	if _, errs := compile.Policy(p, inputs); !strings.Contains(fmt.Sprint(errs), "the most is 1000000") {
		t.Errorf("too many consumers: got %v", errs)
	}
}

func TestAConsumerSavedAsUTF16IsRead(t *testing.T) {
	p := policy(t, "consumers: {key: {from: Header, name: K}, configMapRef: {name: c}}", "window: 1m")
	entry, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(fmt.Appendf(nil, "keySHA256: [%064d]\r\n", 1))
	entries := []*corev1.ConfigMap{{BinaryData: map[string][]byte{"acme": entry}}}
	if result, errs := compile.Policy(p, compile.Inputs{Consumers: entries}); errs != nil || len(result.Policy.Consumers.Entries) != 1 {
		t.Errorf("got %+v, %v", result, errs)
	}
}
