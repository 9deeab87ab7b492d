// Package enforcertest runs the real enforcer for this module's tests.
package enforcertest

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The tokens of every enforcer that Start runs: for checks, and for the usage API.
const Token, ReadToken, GrantToken = "s3cret", "reads", "grants"

// Patience is how long a test waits for what should happen at once.
const Patience = 30 * time.Second

// Start runs the binary in HEADGATE_ENFORCER, or else bin/enforcer, on the shared policies until
// the test ends, and returns its URL.
func Start(t *testing.T) string {
	t.Helper()
	const free = "127.0.0.1:0"
	cmd := exec.Command(cmp.Or(os.Getenv("HEADGATE_ENFORCER"), Path(t, "bin/enforcer")),
		"--policies", Path(t, "clients/testdata/policies.yaml"), "--check-token-file", TokenFile(t, Token),
		"--usage-read-token-file", TokenFile(t, ReadToken), "--usage-grant-token-file", TokenFile(t, GrantToken),
		"--http-addr", free, "--grpc-addr", free, "--metrics-addr", free, "--admin-addr", free)
	logs, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatalf("run make build, or set HEADGATE_ENFORCER: %v", err)
	}
	stop := func() { _ = cmd.Process.Kill() }
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait()
	})
	defer time.AfterFunc(Patience, stop).Stop()

	var output strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(logs, &output)); lines.Scan(); {
		var line struct{ Msg, Door, Addr string }
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.Msg == "listening" && line.Door == "http" {
			go func() { _, _ = io.Copy(io.Discard, logs) }()
			return "http://" + line.Addr
		}
	}
	t.Fatalf("the enforcer did not listen:\n%s", output.String())
	return ""
}

// TokenFile writes a token to a file that lasts as long as the test, and returns its path.
func TokenFile(t *testing.T, token string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(path, []byte(token), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Path returns the absolute path of a file in the repository.
func Path(t *testing.T, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "PROJECT")); err == nil {
			return filepath.Join(dir, name)
		}
	}
	t.Fatal("the working directory is not inside the repository")
	return ""
}

// Eventually polls until holds returns true.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
