// Package testenv starts the real programs that tests, the demo and the benchmark run against.
// Everything listens on loopback and ends with the test that started it.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// T is the part of testing.TB that this package needs, so that programs can use it too.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Failed() bool
	TempDir() string
}

// Path returns the absolute path of a file in the repository.
func Path(t T, elements ...string) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatalf("finding the repository: %v", err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "PROJECT")); err == nil {
			return filepath.Join(append([]string{dir}, elements...)...)
		}
	}
	t.Fatalf("the working directory is not inside the repository")
	return ""
}

// Program finds a program on PATH or among those that make fetched. A missing one fails the test.
func Program(t T, name string) string {
	t.Helper()
	for _, candidate := range []string{name, Path(t, ".cache", "bin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not installed: put it on PATH, or run hack/need %s", name, name)
	return ""
}

// Eventually polls check until it returns nil, and fails the test with its last error.
func Eventually(t T, timeout time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", timeout, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Process is a running program.
type Process struct {
	*os.Process
	exited chan struct{}
	output lockedBuffer
}

// Start runs a command until the test ends, and logs its last output if the test failed.
func Start(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		t.Fatalf("starting %s: %v", cmd.Path, err)
	}
	p.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // tests end programs by signal, so the exit status says nothing
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Stop(os.Kill)
		if output := p.Output(); t.Failed() {
			t.Logf("%s wrote:\n%s", filepath.Base(cmd.Path), output[max(0, len(output)-4096):])
		}
	})
	return p
}

// Stop sends a signal and waits for the program to exit.
func (p *Process) Stop(signal os.Signal) {
	_ = p.Signal(signal) // fails only if it has exited
	<-p.exited
}

// Exited is closed once the program has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Output returns what the program has written to standard output and error.
func (p *Process) Output() string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return p.output.buffer.String()
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}
