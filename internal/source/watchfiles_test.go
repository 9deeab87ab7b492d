package source

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// watching returns a function that waits until the latest snapshot is described as wanted.
func watching(t *testing.T, path string, describe func(wire.Snapshot) string) (expect func(want string)) {
	t.Helper()
	var latest atomic.Value
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() {
		stopped <- WatchFiles(ctx, path, slog.New(slog.DiscardHandler), func(s wire.Snapshot) { latest.Store(describe(s)) })
	}()
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return func(want string) {
		t.Helper()
		testenv.Eventually(t, 20*time.Second, func() error {
			if got := latest.Load(); got != want {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	}
}

func TestAFileThatIsSavedByRenamingIsReloaded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "limits.yaml")
	save(t, path, manifest("a", 1))
	expect := watching(t, path, summary)
	expect("a=1 faults=0")

	// The new file has the old one's size and time.
	save(t, path+".new", manifest("a", 2))
	old, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.Chtimes(path+".new", old.ModTime(), old.ModTime()), os.Rename(path+".new", path)); err != nil {
		t.Fatal(err)
	}
	expect("a=2 faults=0")

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect("a=2 faults=1")
	save(t, path, manifest("a", 3))
	expect("a=3 faults=0")
}

func TestAMountedConfigMapIsReloadedWhenItsLinkIsSwapped(t *testing.T) {
	dir := t.TempDir()
	mount := func(limit int) {
		version := fmt.Sprint("..v", limit)
		save(t, filepath.Join(dir, version, "limits.yaml"), manifest("a", limit))
		if err := errors.Join(os.Symlink(version, filepath.Join(dir, "..next")), os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data"))); err != nil {
			t.Fatal(err)
		}
	}
	mount(1)
	if err := os.Symlink("..data/limits.yaml", filepath.Join(dir, "limits.yaml")); err != nil {
		t.Fatal(err)
	}
	save(t, filepath.Join(dir, ".limits.yaml.swp"), "\x00")
	expect := watching(t, dir, summary)
	expect("a=1 faults=0")
	mount(2)
	expect("a=2 faults=0")
}

func TestAPolicyCanBeEditedWhileItsInputsAreBroken(t *testing.T) {
	dir := t.TempDir()
	policy := func(limit int) string {
		return manifest("a", limit) + "  consumers: {key: {from: Header, name: K}, configMapRef: {name: customers}}\n"
	}
	enforcer := "apiVersion: headgate.dev/v1alpha1\nkind: RateLimitEnforcer\nmetadata: {name: default}\nspec: {clientIP: {trustedProxies: [10.0.0.0/8]}}\n"
	customers := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: customers}\ndata: {acme: '{keySHA256: [" + strings.Repeat("a", 64) + "]}'}\n"
	for name, text := range map[string]string{"policy.yaml": policy(1), "enforcer.yaml": enforcer, "customers.yaml": customers} {
		save(t, filepath.Join(dir, name), text)
	}
	expect := watching(t, dir, func(s wire.Snapshot) string {
		p := s.Policies[0].Policy
		return fmt.Sprint(summary(s), p.ClientIP.TrustedProxies, len(p.Consumers.Entries))
	})
	expect("a=1 faults=0[10.0.0.0/8] 1")
	save(t, filepath.Join(dir, "enforcer.yaml"), strings.Replace(enforcer, "/8", "/88", 1))
	save(t, filepath.Join(dir, "customers.yaml"), customers[:len(customers)-20])
	save(t, filepath.Join(dir, "policy.yaml"), policy(2))
	expect("a=2 faults=2[10.0.0.0/8] 1")
}

func TestABadFileStopsTheStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "limits.yaml")
	save(t, path, manifest("a", -1))
	err := WatchFiles(t.Context(), path, slog.New(slog.DiscardHandler), func(wire.Snapshot) { t.Error("a snapshot was applied") })
	if !strings.Contains(fmt.Sprint(err), "limits.yaml:1: RateLimitPolicy default/a: spec.limits[0].limit") {
		t.Errorf("got %v", err)
	}
}
