package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"strings"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// archive is one image for several platforms, with the files, user and entry point of the Dockerfile's.
type archive struct {
	name, version string
	images        []mutate.IndexAddendum
}

// program is a file at the image's root. The first of an image is its entry point.
type program struct{ name, path string }

func (a *archive) add(platform string, programs ...program) error {
	layer, err := layerOf(programs)
	if err != nil {
		return err
	}
	system, arch, _ := strings.Cut(platform, "/")
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: system, Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: "65532:65532", Entrypoint: []string{"/" + programs[0].name},
			Labels: map[string]string{"org.opencontainers.image.version": a.version, "org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	a.images = append(a.images, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: system, Architecture: arch}}})
	return nil
}

func layerOf(programs []program) (v1.Layer, error) {
	files := fstest.MapFS{"etc/ssl/certs/ca-certificates.crt": {Data: rootCertificates(), Mode: 0o644}}
	for _, p := range programs {
		content, err := os.ReadFile(p.path)
		if err != nil {
			return nil, err
		}
		files[p.name] = &fstest.MapFile{Data: content, Mode: 0o755}
	}
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	if err := errors.Join(writer.AddFS(files), writer.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}

// rootCertificates is Mozilla's list, so that the image does not depend on the machine that
// builds it. A file cannot state a root's constraints, so such roots are left out.
func rootCertificates() []byte {
	var file []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			file = append(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return file
}

// write saves the images as a tar file of an OCI image layout.
func (a *archive) write(path string) error {
	tag, err := name.NewTag(a.name)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "headgate-image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// containerd stores an image under the name to which the kubelet expands the short one.
	named := v1.Descriptor{Annotations: map[string]string{
		"io.containerd.image.name":          strings.TrimPrefix(tag.Name(), "index."),
		"org.opencontainers.image.ref.name": tag.TagStr(),
	}}
	index := mutate.IndexAddendum{Add: mutate.AppendManifests(empty.Index, a.images...), Descriptor: named}
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index, index)); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	writer := tar.NewWriter(file)
	return errors.Join(writer.AddFS(os.DirFS(dir)), writer.Close(), file.Close())
}
