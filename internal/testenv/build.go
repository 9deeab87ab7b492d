package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// builds maps a program's path to the function that builds it once.
var builds sync.Map

// Binary builds the program in cmd/<name>, once for each test program, and returns its path.
func Binary(t T, name string) string {
	t.Helper()
	return buildOnce(t, Path(t), name, Path(t, ".cache", "test", name))
}

func buildOnce(t T, root, name, path string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(path, sync.OnceValue(func() error { return build(root, name, path) }))
	if err := once.(func() error)(); err != nil {
		t.Fatalf("building the %s in %s: %v", name, root, err)
	}
	return path
}

// EnforcerBinary builds cmd/enforcer and returns its path.
func EnforcerBinary(t T) string {
	t.Helper()
	return Binary(t, "enforcer")
}

// build builds under a private name and renames, since other packages' tests may be running the
// binary. That name starts as a link to it, so go build skips a binary that is current.
func build(root, name, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	private := fmt.Sprintf("%s.%d", path, os.Getpid())
	defer os.Remove(private)
	_ = os.Link(path, private) // fails before the first build
	command := exec.Command("go", "build", "-o", private, "./cmd/"+name)
	command.Dir, command.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return os.Rename(private, path)
}
