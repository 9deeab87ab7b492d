package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// scope is a testenv.T: what is started within it ends with it, and Fatalf leaves its current step.
type scope struct {
	ctx      context.Context
	cleanups []func()
	err      error
}

func within(ctx context.Context, body func(*scope)) error {
	s := &scope{ctx: ctx}
	s.do(func() { body(s) })
	s.end()
	return s.err
}

// do runs one step, unless an earlier one has failed.
func (s *scope) do(step func()) {
	if s.err == nil {
		apart(step)
	}
}

func (s *scope) end() { apart(s.cleanUp) }

// apart runs a step in a goroutine of its own, which Fatalf may end.
func apart(step func()) {
	var running sync.WaitGroup
	running.Go(step)
	running.Wait()
}

func (s *scope) cleanUp() {
	for _, cleanup := range s.cleanups {
		defer cleanup() // last first
	}
}

func (s *scope) Helper()                         {}
func (s *scope) Cleanup(cleanup func())          { s.cleanups = append(s.cleanups, cleanup) }
func (s *scope) Failed() bool                    { return s.err != nil && s.ctx.Err() == nil }
func (s *scope) Logf(format string, args ...any) { log.Printf(format, args...) }

func (s *scope) Fatalf(format string, args ...any) {
	s.err = fmt.Errorf(format, args...)
	runtime.Goexit()
}

func (s *scope) TempDir() string {
	dir, err := os.MkdirTemp("", "headgate-bench-")
	s.check(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (s *scope) check(err error) {
	if err != nil {
		s.Fatalf("%w", err)
	}
}

// write saves a file in a directory of its own, and returns its path.
func (s *scope) write(name, content string) string {
	path := filepath.Join(s.TempDir(), name)
	s.check(os.MkdirAll(filepath.Dir(path), 0o755))
	s.check(os.WriteFile(path, []byte(content), 0o644))
	return path
}
