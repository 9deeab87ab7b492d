//go:build packaging

// Package packaging tests what ships beside the programs: the chart, the monitoring files, the
// samples for GitOps tools and network policies, and the YAML in the docs.
package packaging

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// command returns a command that runs in the repository's root and knows of no cluster.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, program), args...)
	cmd.Dir, cmd.Env = testenv.Path(t), append(os.Environ(), "KUBECONFIG="+os.DevNull)
	return cmd
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var problems strings.Builder
	cmd := command(t, program, args...)
	cmd.Stderr = &problems
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &problems)
	}
	return string(output)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(testenv.Path(t, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// objectsIn returns a manifest's objects by "<kind>/<name>".
func objectsIn(t *testing.T, manifest string) map[string]*unstructured.Unstructured {
	t.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		if object.Object != nil {
			objects[object.GetKind()+"/"+object.GetName()] = &object
		}
	}
}
