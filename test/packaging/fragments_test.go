//go:build packaging

package packaging

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/testenv"
)

// These valid manifests complete a fragment. The policy has what a limit may refer to.
const (
	ownKind     = "apiVersion: headgate.dev/v1alpha1\nmetadata: {name: example}\nkind: "
	wholeLimit  = "{name: example, algorithm: FixedWindow, limit: 100, window: 1h}"
	wholePolicy = ownKind + `RateLimitPolicy
spec:
  targetRefs: [{name: orders}]
  consumers: {key: {from: Header, name: X-Api-Key}, configMapRef: {name: customers}}
  jwt: {issuer: https://id.example.com, jwksURI: https://id.example.com/keys}
  llm: {prices: [{model: '*', input: '1'}]}
  limits: [` + wholeLimit + "]"
	wholeClusterPolicy = ownKind + `ClusterRateLimitPolicy
spec: {type: Default, countPer: Target, namespaceSelector: {}, targetSelectors: [{kind: Service}], limits: [` + wholeLimit + "]}"
	wholeEnforcer = ownKind + "RateLimitEnforcer\nspec: {}"
	wholeExternal = ownKind + "RateLimitEnforcer\nspec: {redis: {external: {addresses: ['redis.example.com:6379']}}}"
	wholeRoute    = "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: example}, spec: {}}"
)

// place is where a fragment can belong.
type place struct {
	name  string
	has   func(key string) bool
	check func(fragment fields) error
}

func (c *checker) places(t *testing.T) []place {
	within := func(whole string, path ...string) func(fields) error {
		return func(fragment fields) error { return c.manifests(t, graft(t, whole, fragment, path...)) }
	}
	var chartValues struct{ Properties fields }
	if err := yaml.Unmarshal([]byte(read(t, chart+"/values.schema.json")), &chartValues); err != nil {
		t.Fatal(err)
	}
	return []place{
		{"a policy's spec", hasField[v1alpha1.RateLimitPolicySpec], within(wholePolicy, "spec")},
		{"a cluster policy's spec", hasField[v1alpha1.ClusterRateLimitPolicySpec], within(wholeClusterPolicy, "spec")},
		{"a limit", hasField[v1alpha1.Limit], func(limit fields) error {
			if limit["algorithm"] == nil {
				limit = graft(t, wholeLimit, limit)
			}
			return within(wholePolicy, "spec")(fields{"limits": []any{limit}})
		}},
		{"an enforcer's spec", hasField[v1alpha1.RateLimitEnforcerSpec], within(wholeEnforcer, "spec")},
		{"an external Redis", hasField[v1alpha1.ExternalRedis], within(wholeExternal, "spec", "redis", "external")},
		{"an HTTPRoute's spec", hasField[gatewayv1.HTTPRouteSpec], within(wholeRoute, "spec")},
		// Excerpts of these leave out required fields, so only their names and types can be checked.
		{"a policy's status", hasField[v1alpha1.RateLimitPolicyStatus], decodes[v1alpha1.RateLimitPolicyStatus]},
		{"an enforcer's status", hasField[v1alpha1.RateLimitEnforcerStatus], decodes[v1alpha1.RateLimitEnforcerStatus]},
		{"a pod's spec", hasField[corev1.PodSpec], decodes[corev1.PodSpec]},
		{"annotations", func(key string) bool { return strings.Contains(key, "/") }, checkAnnotations},
		{"the chart's values", func(key string) bool { return chartValues.Properties[key] != nil }, func(values fields) error {
			return succeeds(t, "helm", "template", chart, "--kube-version", "1.34.0", "--values", write(t, encode(t, values)))
		}},
		{"a kustomization", regexp.MustCompile(`^(resources|components|patches|images)$`).MatchString, func(file fields) error { return checkKustomization(t, file) }},
	}
}

// fragment accepts a part of a document if it is valid in one of the places that know the most of its keys.
func (c *checker) fragment(t *testing.T, value any) error {
	if items, _ := value.([]any); len(items) > 0 {
		var errs []error
		for _, item := range items {
			errs = append(errs, c.fragment(t, item))
		}
		return errors.Join(errs...)
	}
	fragment, _ := value.(fields)
	for _, wrapper := range []string{"spec", "status"} {
		if len(fragment) == 1 && fragment[wrapper] != nil {
			return c.fragment(t, fragment[wrapper])
		}
	}
	byKnownKeys := map[int][]place{0: nil}
	for _, p := range c.places(t) {
		known := len(slices.DeleteFunc(slices.Collect(maps.Keys(fragment)), func(key string) bool { return !p.has(key) }))
		byKnownKeys[known] = append(byKnownKeys[known], p)
	}
	most := slices.Max(slices.Collect(maps.Keys(byKnownKeys)))
	if most == 0 {
		return errors.New("no check recognises this YAML: show a whole manifest, or a recipe of runRecipes as it is, " +
			"or add its place to test/packaging/fragments_test.go. If it is not YAML, give the block another language, such as console")
	}
	var errs []error
	for _, p := range byKnownKeys[most] {
		err := p.check(fragment)
		if err == nil {
			return nil
		}
		errs = append(errs, fmt.Errorf("as %s: %w", p.name, err))
	}
	return errors.Join(errs...)
}

// graft sets a fragment's fields at a path in a document.
func graft(t *testing.T, document string, fragment fields, path ...string) (whole fields) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(document), &whole); err != nil {
		t.Fatal(err)
	}
	at := whole
	for _, key := range path {
		at = at[key].(fields)
	}
	maps.Copy(at, fragment)
	if at["targetSelectors"] != nil && fragment["targetRefs"] == nil {
		delete(at, "targetRefs")
	}
	return whole
}

func hasField[T any](key string) bool { return decodes[T](fields{key: nil}) == nil }

func decodes[T any](fragment fields) error {
	text, err := json.Marshal(fragment)
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(text, new(T))
	return errors.Join(append(unknown, err)...)
}

func checkAnnotations(annotations fields) error {
	for key, value := range annotations {
		text, isText := value.(string)
		switch {
		case !isText:
			return fmt.Errorf("%s must be a string", key)
		case key == names.SidecarResourcesAnnotation:
			if err := yaml.UnmarshalStrict([]byte(text), new(corev1.ResourceRequirements)); err != nil {
				return err
			}
		case strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/"):
			return fmt.Errorf("%s is not an annotation that users set", key)
		}
	}
	return nil
}

// ownFolder finds the folder of config/ at the end of a path or of a Git URL.
var ownFolder = regexp.MustCompile(`(?:^\.\.|\bconfig)/([\w/-]+)(?:\?.*)?$`)

// checkKustomization builds it as an overlay in a copy of config/. It leaves out the resources and
// components that are the reader's own, and so never fetches a URL.
func checkKustomization(t *testing.T, file fields) error {
	config := t.TempDir()
	if err := os.CopyFS(config, os.DirFS(testenv.Path(t, "config"))); err != nil {
		return err
	}
	file = maps.Clone(file)
	for _, key := range []string{"resources", "components"} {
		entries, isList := file[key].([]any)
		if !isList {
			continue
		}
		local := []string{}
		for _, entry := range entries {
			if found := ownFolder.FindStringSubmatch(fmt.Sprint(entry)); found != nil {
				local = append(local, "../"+found[1])
			} else if entry == "install.yaml" {
				local = append(local, "../default")
			}
		}
		file[key] = local
	}
	if file["resources"] == nil {
		file["resources"] = []string{"../default"}
	}
	overlay := filepath.Join(config, "overlay")
	if err := errors.Join(os.Mkdir(overlay, 0o700), os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(encode(t, file)), 0o600)); err != nil {
		return err
	}
	return succeeds(t, "kubectl", "kustomize", overlay)
}

// succeeds returns a program's complaints as an error.
func succeeds(t *testing.T, program string, args ...string) error {
	var complaints strings.Builder
	cmd := command(t, program, args...)
	cmd.Stderr = &complaints
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, &complaints)
	}
	return nil
}
