package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Release is the commit of an earlier release, whose stored data must still open, and beside whose
// programs today's must run.
type Release string

// The oldest release and the latest.
const (
	FirstRelease    Release = "200c7bae675cba3f1757d0593f2df39f375a6ab6"
	PreviousRelease Release = "2207e240144d3a812dbe0e2e6a2e85c71728a826"
)

// Path returns the absolute path of one of the release's files, which it takes from git.
func (r Release) Path(t T, elements ...string) string {
	t.Helper()
	dir := Path(t, ".cache", "releases", string(r))
	if _, err := os.Stat(dir); err != nil {
		if err := extract(Path(t), string(r), dir); err != nil {
			t.Fatalf("taking an earlier release from git, which needs a clone with its history (git fetch --unshallow): %v", err)
		}
	}
	return filepath.Join(append([]string{dir}, elements...)...)
}

// Binary builds one of the release's programs, and returns its path.
func (r Release) Binary(t T, name string) string {
	t.Helper()
	return buildOnce(t, r.Path(t), name, r.Path(t, "bin", name))
}

// extract unpacks under a private name and renames, so that dir is whole if it exists.
func extract(repository, commit, dir string) error {
	var complaint bytes.Buffer
	git := exec.Command("git", "-C", repository, "archive", commit)
	git.Stderr = &complaint
	archive, err := git.Output()
	if err != nil {
		return fmt.Errorf("git archive %s: %w\n%s", commit, err, &complaint)
	}
	private := fmt.Sprintf("%s.%d", dir, os.Getpid())
	if err := os.MkdirAll(private, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(private)
	tar := exec.Command("tar", "-x", "-f", "-", "-C", private)
	tar.Stdin = bytes.NewReader(archive)
	if output, err := tar.CombinedOutput(); err != nil {
		return fmt.Errorf("unpacking %s: %w\n%s", commit, err, output)
	}
	if err := os.Rename(private, dir); !os.IsExist(err) {
		return err
	}
	return nil
}
