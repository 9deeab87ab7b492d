//go:build packaging

package packaging

import (
	"bufio"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/test/docs"
)

// Every YAML block goes to the strictest judge at hand: a manifest to an API server, and a fragment to
// whatever judges the place that it is a part of.
func TestYAMLInTheDocs(t *testing.T) {
	c := startChecker(t)

	t.Run("is valid", func(t *testing.T) {
		pages, err := docs.Pages(os.DirFS(testenv.Path(t)))
		if err != nil {
			t.Fatal(err)
		}
		count := 0
		for _, page := range pages {
			for _, block := range docs.YAMLBlocks([]byte(read(t, page))) {
				if err := c.block(t, block.Text); err != nil {
					t.Errorf("%s:%d: %v", page, block.Line, err)
				}
				count++
			}
		}
		if t.Logf("checked %d blocks in %d pages", count, len(pages)); count == 0 {
			t.Error("found no YAML in the docs")
		}
	})

	t.Run("would be refused with a mistake", func(t *testing.T) {
		for _, mistake := range []struct{ block, want string }{
			{"limits: [", "did not find"},
			{"{mode: Shadow, mode: Enforce}", "already set"},
			{"colour: blue", "no check recognises"},
			{"static_resources: {}", "no check recognises"},
			{"limits: [{name: a, algorithm: FixedWindow, limit: 1, windw: 1m}]", "windw"},
			{"key: [{from: Expression, expression: 'request.colour'}]", "colour"},
			{"- {name: a, algorithm: Fixed, limit: 1, window: 1m}", "Fixed"},
			{"spec: {redis: {timeout: soon}}", "timeout"},
			{"usage: {admitted: 1}", "admitted"},
			{"monitoring: {alert: true}", "alert"},
			{"{resources: [../default], patches: [{target: {kind: Deployment}, patch: '- {op: remove, path: /gone}'}]}", "nonexistent key"},
			{"headgate.dev/sidecar-resources: '{limit: {memory: 1Gi}}'", "limit"},
			{"headgate.dev/sidecar-resource: '{}'", "sidecar-resource"},
			{"rules: [{backendRefs: [{name: orders}]}]", "port"},
			{"{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 0}]}}", "port"},
			{"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {prices: '[{model: a, inptu: 1}]'}}", "inptu"},
			{"{apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: a}, spec: {forwardAuht: {}}}", "forwardAuht"},
			{"{apiVersion: example.com/v1, kind: Thing, metadata: {name: a}}", "crdSources"},
		} {
			if err := c.block(t, mistake.block); err == nil || !strings.Contains(err.Error(), mistake.want) {
				t.Errorf("%s: got %v, want an error with %q", mistake.block, err, mistake.want)
			}
		}
	})
}

// runRecipes are the files in config/samples/gateways that are no manifests, and that test/gateways runs in their gateway.
var runRecipes = []string{"envoy-ext-authz", "envoy-ext-proc", "envoy-http", "envoy-rls", "istio-mesh", "traefik-dynamic"}

func (c *checker) block(t *testing.T, text string) error {
	if slices.ContainsFunc(runRecipes, func(name string) bool { return text == read(t, "config/samples/gateways/"+name+".yaml") }) {
		return nil
	}
	var manifests []fields
	var errs []error
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return errors.Join(append(errs, c.manifests(t, manifests...))...)
		} else if err != nil {
			return err
		}
		var value any
		if err := yaml.UnmarshalStrict(document, &value); err != nil {
			return err
		}
		object, _ := value.(fields)
		if version, _ := object["apiVersion"].(string); version != "" && !strings.HasPrefix(version, "kustomize.config.k8s.io/") {
			manifests = append(manifests, object)
		} else if value != nil {
			errs = append(errs, c.fragment(t, value))
		}
	}
}
