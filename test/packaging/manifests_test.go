//go:build packaging

package packaging

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/headgate-dev/headgate/internal/source"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
)

type fields = map[string]any

// crdSources has, for each API group of another project, the Go module and the path in it of its CRDs.
// A module without a version has that of go.mod. Envoy Gateway's is the one that hack/envoy-gateway installs.
var crdSources = map[string]struct{ module, path string }{
	"gateway.networking.k8s.io": {"sigs.k8s.io/gateway-api", "config/crd/standard"},
	"security.istio.io":         {"istio.io/api", "kubernetes"},
	"gateway.envoyproxy.io":     {"github.com/envoyproxy/gateway@v1.9.1", "charts/gateway-helm/charts/crds/crds/generated"},
}

// checker judges YAML with an API server, which gets each CRD when it is first needed.
type checker struct {
	server    *kube.APIServer
	installed map[schema.GroupKind]bool
}

func startChecker(t *testing.T) *checker {
	t.Helper()
	return &checker{kube.StartAPIServer(t), map[schema.GroupKind]bool{}}
}

// manifests has the API server judge each object, and then compiles Headgate's own together, as the manager would.
func (c *checker) manifests(t *testing.T, objects ...fields) error {
	var errs []error
	var text bytes.Buffer
	for _, object := range objects {
		text.WriteString("---\n" + encode(t, object) + "\n")
		if prices, _, _ := unstructured.NestedString(object, "data", "prices"); prices != "" && len(objects) == 1 {
			// A ConfigMap is read only for a policy that names it.
			metadata, _ := object["metadata"].(fields)
			policy := graft(t, wholePolicy, fields{"llm": fields{"pricesFrom": fields{"name": metadata["name"]}}}, "spec")
			policy["metadata"] = metadata
			text.WriteString("---\n" + encode(t, policy) + "\n")
		}
		errs = append(errs, c.create(t, &unstructured.Unstructured{Object: object}))
	}
	for _, result := range source.Compile(source.ParseDocuments("block", &text)) {
		errs = append(errs, result.Errors...)
	}
	return errors.Join(errs...)
}

// create is kubectl create --dry-run=server --validate=strict.
func (c *checker) create(t *testing.T, object *unstructured.Unstructured) error {
	if check := withoutCRD[object.GroupVersionKind().GroupKind()]; check != nil {
		return check(t, object.Object)
	}
	c.installCRD(t, object.GroupVersionKind().GroupKind())
	if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: object.GetNamespace()}}
	if err := c.server.Client.Create(t.Context(), namespace); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	err := c.server.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("%w: correct apiVersion and kind, or add the group to crdSources in test/packaging/manifests_test.go", err)
	}
	return client.IgnoreAlreadyExists(err) // which is found after validation
}

func (c *checker) installCRD(t *testing.T, kind schema.GroupKind) {
	t.Helper()
	from, known := crdSources[kind.Group]
	if !known || c.installed[kind] {
		return
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(run(t, "go", "mod", "download", "-json", from.module)), &module); err != nil {
		t.Fatal(err)
	}
	all := envtest.CRDInstallOptions{Paths: []string{filepath.Join(module.Dir, from.path)}, ErrorIfPathMissing: true}
	if err := envtest.ReadCRDFiles(&all); err != nil {
		t.Fatal(err)
	}
	wanted := slices.DeleteFunc(all.CRDs, func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Spec.Group != kind.Group || crd.Spec.Names.Kind != kind.Kind
	})
	if _, err := envtest.InstallCRDs(c.server.Config, envtest.CRDInstallOptions{CRDs: wanted, MaxTime: time.Minute}); err != nil {
		t.Fatal(err)
	}
	c.installed[kind] = true
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
