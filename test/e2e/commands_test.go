//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const (
	// patience is for what takes pods to start, where time is not the subject.
	patience = 3 * time.Minute
	timeout  = "--timeout=3m"
)

// command prepares kubectl, helm or the plugin, so that it can reach the suite's cluster alone.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, append([]string{"--kubeconfig", kubeconfig}, args...)...)
	cmd.WaitDelay = time.Second
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "HELM_KUBE") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	return cmd
}

func output(ctx context.Context, stdin, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := command(ctx, program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

func kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	return output(ctx, stdin, "kubectl", args...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually polls check until it returns nil, and says how long that took. It slows down as it
// waits: quick things are timed finely, and slow ones do not load the API server.
func eventually(t *testing.T, within time.Duration, check func() error) time.Duration {
	t.Helper()
	began := time.Now()
	for {
		err := check()
		waited := time.Since(began)
		if err == nil {
			return waited
		}
		if waited > within {
			t.Fatalf("after %s: %v", within, err)
		}
		time.Sleep(min(max(waited/20, 10*time.Millisecond), 500*time.Millisecond))
	}
}
