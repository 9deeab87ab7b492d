// Command dist builds everything that a release consists of. Run it with make dist.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

type release struct {
	dir, version, image      string
	platforms, pluginTargets []string
}

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.dir, "out", "dist", "the folder to write")
	flag.StringVar(&r.version, "version", "dev", "the version of the binaries and the chart")
	flag.StringVar(&r.image, "image", "headgate:dev", "the image's name, in the archive and the manifests")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64", "the platforms of the images and of every binary")
	plugin := flag.String("plugin-platforms", "darwin/amd64,darwin/arm64,windows/amd64", "further platforms of the kubectl plugin")
	flag.Parse()
	r.platforms, r.pluginTargets = splitList(*platforms), splitList(*plugin)
	if len(r.platforms) == 0 {
		log.Fatal("dist: -platforms needs at least one platform, such as linux/amd64")
	}
	for _, step := range []func() error{r.prepare, r.writeManifests, r.copyDocuments, r.packageChart, r.buildPrograms, r.writeChecksums} {
		if err := step(); err != nil {
			log.Fatal("dist: ", err)
		}
	}
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

const checksums = "SHA256SUMS"

// prepare removes the files of an earlier release, and no others.
func (r *release) prepare() error {
	listed, _ := os.ReadFile(filepath.Join(r.dir, checksums)) // there is none the first time
	for line := range strings.Lines(string(listed)) {
		if _, name, found := strings.Cut(strings.TrimSpace(line), "  "); found && ours.MatchString(name) {
			_ = os.Remove(filepath.Join(r.dir, filepath.Base(name))) // it may be gone already
		}
	}
	return os.MkdirAll(r.dir, 0o755)
}

var ours = regexp.MustCompile(`^(README\.md|LICENSE|(install|sample|sample-policy)\.yaml|headgate-.*\.(tar|tgz)|(manager|enforcer|sidecar|kubectl-headgate)_.*)$`)

func (r *release) writeManifests() error {
	for name, base := range map[string]string{"install.yaml": "config/default", "sample.yaml": "config/samples/app"} {
		manifest, err := output(exec.Command("kubectl", "kustomize", base))
		if err != nil {
			return err
		}
		manifest = strings.ReplaceAll(manifest, "headgate:dev", r.image)
		if err := os.WriteFile(filepath.Join(r.dir, name), []byte(manifest), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// copyDocuments adds what someone needs who has the release and no clone.
func (r *release) copyDocuments() error {
	for name, source := range map[string]string{
		"README.md": "docs/install.md", "LICENSE": "LICENSE", "sample-policy.yaml": "config/samples/app/policy.yaml",
	} {
		text, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(r.dir, name), withoutPageLinks(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

var pageLink = regexp.MustCompile(`\[([^\]]+)\]\(([\w/-]+\.md)(#[^)]*)?\)`)

// withoutPageLinks names the other pages of the docs, which a release lacks, in place of linking to them.
func withoutPageLinks(text []byte) []byte {
	return pageLink.ReplaceAll(text, []byte("$1 (`docs/$2` in the source)"))
}

func (r *release) packageChart() error {
	staged, err := os.MkdirTemp("", "headgate-chart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staged)
	if err := os.CopyFS(staged, os.DirFS("charts/headgate")); err != nil {
		return err
	}
	values, err := os.ReadFile(filepath.Join(staged, "values.yaml"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(staged, "values.yaml"), []byte(strings.ReplaceAll(string(values), "headgate:dev", r.image)), 0o644); err != nil {
		return err
	}
	_, err = output(exec.Command("helm", "package", staged, "--destination", r.dir, "--version", chartVersion(r.version), "--app-version", r.version))
	return err
}

var semanticVersion = regexp.MustCompile(`^v?(\d+\.\d+\.\d+([-+].+)?)$`)

// chartVersion makes a semantic version, which Helm requires, of a tag or a commit.
func chartVersion(version string) string {
	if found := semanticVersion.FindStringSubmatch(version); found != nil {
		return found[1]
	}
	return "0.0.0-g" + regexp.MustCompile(`[^0-9A-Za-z-]`).ReplaceAllString(version, "-")
}

func (r *release) buildPrograms() error {
	scratch, err := os.MkdirTemp("", "headgate-dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	product, sample := archive{name: r.image, version: r.version}, archive{name: "headgate-sample-app:dev", version: r.version}
	plugin := archive{name: "headgate-plugin:dev", version: r.version}
	for _, platform := range r.platforms {
		paths := map[string]string{}
		for program, dir := range map[string]string{"manager": r.dir, "enforcer": r.dir, "sidecar": r.dir, "kubectl-headgate": r.dir, "sample-app": scratch} {
			if paths[program], err = r.build(program, platform, dir); err != nil {
				return err
			}
		}
		if err := product.add(platform, program{"manager", paths["manager"]}, program{"enforcer", paths["enforcer"]}, program{"sidecar", paths["sidecar"]}); err != nil {
			return err
		}
		if err := plugin.add(platform, program{"kubectl-headgate", paths["kubectl-headgate"]}); err != nil {
			return err
		}
		if err := sample.add(platform, program{"sample-app", paths["sample-app"]}); err != nil {
			return err
		}
	}
	for _, platform := range r.pluginTargets {
		if _, err := r.build("kubectl-headgate", platform, r.dir); err != nil {
			return err
		}
	}
	if err := product.write(filepath.Join(r.dir, "headgate-image.tar")); err != nil {
		return err
	}
	if err := plugin.write(filepath.Join(r.dir, "headgate-plugin-image.tar")); err != nil {
		return err
	}
	return sample.write(filepath.Join(r.dir, "headgate-sample-app-image.tar"))
}

func (r *release) build(program, platform, dir string) (string, error) {
	system, arch, _ := strings.Cut(platform, "/")
	path := filepath.Join(dir, strings.Join([]string{program, r.version, system, arch}, "_"))
	if system == "windows" {
		path += ".exe"
	}
	log.Println("Building", program, "for", platform)
	profile := "off"
	if program == "enforcer" {
		profile = "cmd/enforcer/release.pgo"
	}
	build := exec.Command("go", "build", "-trimpath", "-pgo", profile, "-o", path,
		"-ldflags", "-s -w -X github.com/headgate-dev/headgate/internal/version.Version="+r.version, "./cmd/"+program)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	_, err := output(build)
	return path, err
}

func (r *release) writeChecksums() error {
	entries, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, entry := range entries {
		if !ours.MatchString(entry.Name()) {
			continue
		}
		content, err := os.ReadFile(filepath.Join(r.dir, entry.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name())
		log.Println("Wrote", filepath.Join(r.dir, entry.Name()))
	}
	return os.WriteFile(filepath.Join(r.dir, checksums), sums, 0o644)
}

func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return string(text), nil
}
