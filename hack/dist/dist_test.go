package main

import (
	"archive/tar"
	"crypto/x509"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheChartVersionIsSemantic(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3": "1.2.3", "v1.2.3-4-gabc-dirty": "1.2.3-4-gabc-dirty", "0123456": "0.0.0-g0123456", "my_tag": "0.0.0-gmy-tag",
	} {
		if got := chartVersion(version); got != want {
			t.Errorf("%s: got %s, want %s", version, got, want)
		}
	}
}

func TestTheReleaseHasInstructionsAndEveryFileThatTheyApply(t *testing.T) {
	t.Chdir("../..")
	r := release{dir: t.TempDir()}
	must(0, r.copyDocuments())
	readme := string(must(os.ReadFile(filepath.Join(r.dir, "README.md"))))
	if link := regexp.MustCompile(`\]\([^#)][^)]*\)`).FindString(readme); link != "" {
		t.Errorf("the README links to %s, which a release lacks", link)
	}
	for _, applied := range regexp.MustCompile(` -f ([\w.-]+)`).FindAllStringSubmatch(readme, -1) {
		if !ours.MatchString(applied[1]) {
			t.Errorf("the README applies %s, which a release lacks", applied[1])
		}
	}
}

func TestTheArchiveHoldsAnImageForEachPlatform(t *testing.T) {
	dir, platforms := t.TempDir(), []string{"linux/amd64", "linux/arm64"}
	images := archive{name: "registry.example.com/team/headgate:v1", version: "v1"}
	for _, platform := range platforms {
		binary := filepath.Join(dir, "binary")
		must(0, os.WriteFile(binary, []byte(platform), 0o600))
		must(0, images.add(platform, program{"manager", binary}, program{"enforcer", binary}))
	}
	must(0, images.write(filepath.Join(dir, "image.tar")))
	must(exec.Command("tar", "-C", dir, "-xf", filepath.Join(dir, "image.tar")).Output())

	top := must(layout.ImageIndexFromPath(dir))
	named := must(top.IndexManifest()).Manifests[0]
	if got := named.Annotations["io.containerd.image.name"]; got != images.name {
		t.Errorf("the image is named %q", got)
	}
	index := must(top.ImageIndex(named.Digest))
	for i, platform := range platforms {
		entry := must(index.IndexManifest()).Manifests[i]
		image := must(index.Image(entry.Digest))
		config := must(image.ConfigFile()).Config
		if entry.Platform.String() != platform || config.User != "65532:65532" || !slices.Equal(config.Entrypoint, []string{"/manager"}) {
			t.Errorf("%s: %v, %+v", platform, entry.Platform, config)
		}
		files, reader := map[string][]byte{}, tar.NewReader(mutate.Extract(image))
		for header, err := reader.Next(); err == nil; header, err = reader.Next() {
			files[header.Name] = must(io.ReadAll(reader))
		}
		if string(files["manager"]) != platform || string(files["enforcer"]) != platform ||
			!x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"]) {
			t.Errorf("%s lacks a program or the root certificates", platform)
		}
	}
}
