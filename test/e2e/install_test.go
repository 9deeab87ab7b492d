//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	managerNamespace  = "headgate-system"
	managerDeployment = "headgate-manager"
)

// gitURL, if it is set, takes the place of E2E_INSTALL.
var gitURL = remote(os.Getenv("E2E_GIT_URL"))

// The commands are those under "Try it" in docs/install.md. They run in a folder outside the checkout, and
// take the sample from where the install came from.
func TestFirstRunOutsideTheCheckoutTurns200sInto429s(t *testing.T) {
	t.Parallel()
	folder, shop := t.TempDir(), namespace{t, "shop"}
	// The shop of an earlier run may still be ending. One that is not the suite's fails the test, and is left alone.
	_, err := kubectl(t.Context(), "", "delete", "namespaces", "-l", suiteLabel, "--field-selector=metadata.name=shop", timeout)
	must(t, err)
	_, err = kubectl(t.Context(), fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {%s: "true"}}}`, suiteLabel), "create", "-f-")
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			shop.describe()
		}
		if _, err := kubectl(context.Background(), "", "delete", "namespace", shop.name, "--wait=false"); err != nil {
			t.Error(err)
		}
	})
	app, policy := bringSample(t, folder)

	must(t, kubectlIn(folder, append([]string{"apply"}, app...)...))
	if sampleImage != defaultSampleImage {
		shop.kubectl("set", "image", "deployment/orders", "app="+sampleImage)
	}
	shop.awaitRollout("orders")
	awaitReachable(t, shop.url("orders", "/healthz"))
	send(t, 120, shop.url("orders", "/")).want(t, 120, 0)

	must(t, kubectlIn(folder, "apply", "-f", policy))
	shop.kubectl("wait", "--for=condition=Ready", "ratelimitpolicy/orders", timeout)
	shop.awaitServing()
	got := shop.kubectl("exec", "deploy/orders", "--", "/sample-app", "load", "-n", "120", "http://orders-ratelimited")
	// If a new minute begins meanwhile, the sliding window has room for a few more.
	if !regexp.MustCompile(`^10[0-5] +200 OK\n +(1[5-9]|20) +429 Too Many Requests\n`).MatchString(got) {
		t.Errorf("want about 100 requests allowed and 20 denied, got:\n%s", got)
	}
}

// bringSample puts into a folder the files that a user would have there. It returns kubectl's arguments
// for the sample app, and the file of its policy.
func bringSample(t *testing.T, folder string) (app []string, policy string) {
	t.Helper()
	bring := func(path string) string {
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(folder, filepath.Base(path)), text, 0o600))
		return filepath.Base(path)
	}
	samples, release := filepath.Join(repository, "config", "samples", "app"), filepath.Dir(pathFromEnv("E2E_INSTALL"))
	if gitURL != "" {
		return []string{"-k", gitURL.folder("config/samples/app")}, bring(filepath.Join(samples, "policy.yaml"))
	}
	if _, err := os.Stat(filepath.Join(release, "SHA256SUMS")); err == nil {
		return []string{"-f", bring(filepath.Join(release, "sample.yaml"))}, bring(filepath.Join(release, "sample-policy.yaml"))
	}
	must(t, os.CopyFS(filepath.Join(folder, "app"), os.DirFS(samples)))
	return []string{"-k", "app"}, "app/policy.yaml"
}

// kubectlIn runs kubectl with a folder as its working directory.
func kubectlIn(folder string, args ...string) error {
	config, err := filepath.Abs(kubeconfig)
	if err != nil {
		return err
	}
	cmd := command(context.Background(), "kubectl", append([]string{"--kubeconfig", config}, args...)...)
	cmd.Dir = folder
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, said)
	}
	return nil
}

// installer is one way to put Headgate on a cluster. To install again is to upgrade.
type installer interface {
	install(image string) error
	uninstall() error
}

func installerFor(path string) installer {
	switch extension := filepath.Ext(path); {
	case gitURL != "":
		return gitURL
	case path == "":
		return manifests(func() (string, error) {
			return kubectl(context.Background(), "", "kustomize", filepath.Join(repository, "config", "default"))
		})
	case extension == ".yaml" || extension == ".yml":
		return manifests(func() (string, error) {
			text, err := os.ReadFile(path)
			return string(text), err
		})
	default:
		return chart(path)
	}
}

// install holds the manager to the restricted Pod Security level too, and waits until it runs.
func install(image string) error {
	ctx := context.Background()
	restricted := fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s: restricted}}}", managerNamespace, podSecurityLabel)
	if _, err := kubectl(ctx, restricted, "apply", "--server-side", "--field-manager=e2e", "-f-"); err != nil {
		return err
	}
	if err := headgate.install(image); err != nil {
		return err
	}
	if _, err := kubectl(ctx, "", "wait", "--for=condition=Established", timeout,
		"crd/ratelimitpolicies.headgate.dev", "crd/clusterratelimitpolicies.headgate.dev", "crd/ratelimitenforcers.headgate.dev"); err != nil {
		return err
	}
	_, err := kubectl(ctx, "", "-n", managerNamespace, "rollout", "status", "deployment", managerDeployment, timeout)
	return err
}

// manifests returns everything that kubectl applies.
type manifests func() (string, error)

var imageLine = regexp.MustCompile(`(?m)^ +image: (\S+)$`)

func (m manifests) install(image string) error {
	text, err := m()
	if err != nil {
		return err
	}
	named := imageLine.FindAllStringSubmatch(text, -1)
	if len(named) != 1 {
		return fmt.Errorf("the manifests name %d images, want the manager's alone", len(named))
	}
	_, err = kubectl(context.Background(), strings.ReplaceAll(text, named[0][1], image), "apply", "--server-side", "--force-conflicts", "-f-")
	return err
}

func (m manifests) uninstall() error {
	text, err := m()
	if err == nil {
		_, err = kubectl(context.Background(), text, "delete", "--ignore-not-found", timeout, "-f-")
	}
	return err
}

// chart is the path of a Helm chart, packed or not.
type chart string

func (c chart) install(image string) error {
	_, err := output(context.Background(), "", "helm", "upgrade", "--install", "headgate", string(c), "-n", managerNamespace, "--set-string", "image="+image)
	return err
}

func (c chart) uninstall() error {
	ctx := context.Background()
	if _, err := output(ctx, "", "helm", "uninstall", "headgate", "-n", managerNamespace, "--ignore-not-found", "--wait"); err != nil {
		return err
	}
	_, err := kubectl(ctx, "", "delete", "--ignore-not-found", timeout, "namespace/"+managerNamespace,
		"crd/ratelimitpolicies.headgate.dev", "crd/clusterratelimitpolicies.headgate.dev", "crd/ratelimitenforcers.headgate.dev")
	return err
}

// remote is the URL of a Git repository with a ref, such as file:///src/headgate?ref=main. kustomize clones
// it, so only what is committed is installed.
type remote string

// folder returns the URL by which kustomize finds a folder of the repository.
func (r remote) folder(path string) string {
	url, query, _ := strings.Cut(string(r), "?")
	return url + "//" + path + "?" + query
}

func (r remote) install(image string) error {
	return r.kustomize(image, "apply", "--server-side", "--force-conflicts")
}

func (r remote) uninstall() error {
	return r.kustomize(committedImage, "delete", "--ignore-not-found", timeout)
}

// committedImage is the one that config/default names.
const committedImage = "headgate:dev"

// kustomize runs kubectl -k in an empty folder: on the URL itself, or on an overlay that names another image.
func (r remote) kustomize(image string, args ...string) error {
	folder, err := os.MkdirTemp("", "headgate-install")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	base := r.folder("config/default")
	if image == committedImage {
		return kubectlIn(folder, append(args, "-k", base)...)
	}
	overlay := fmt.Sprintf(`resources: [%q]
patches:
- target: {kind: Deployment, name: %s}
  patch: '- {op: replace, path: /spec/template/spec/containers/0/image, value: %q}'
`, base, managerDeployment, image)
	if err := os.WriteFile(filepath.Join(folder, "kustomization.yaml"), []byte(overlay), 0o600); err != nil {
		return err
	}
	return kubectlIn(folder, append(args, "-k", ".")...)
}
