package enginetest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
)

// Guard returns one that admits a token.
func Guard(t testing.TB, admitted string) *token.Guard {
	t.Helper()
	guard, err := token.Load(t.Context(), File(t, "token", admitted))
	if err != nil {
		t.Fatal(err)
	}
	return guard
}

// File writes a file that lasts as long as the test, and returns its path.
func File(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
