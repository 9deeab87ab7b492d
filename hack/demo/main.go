// Command demo shows a policy limiting traffic, on loopback and without a cluster. Run it with make demo.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
)

func main() {
	keep := flag.Bool("keep", false, "stay up until interrupted")
	flag.Parse()
	// The signals stay caught to the end, so that a second Ctrl-C cannot cut the cleanup short.
	// Nor can a pipe whose reader has left.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	r := &run{ctx: ctx}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		(&demo{run: r}).play(*keep)
	}()
	<-ended
	if ctx.Err() != nil {
		fmt.Println("\nStopping ...")
	}
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
	fmt.Println("Everything that the demo started has stopped, and its data is deleted.")
	if r.failed {
		os.Exit(1)
	}
}

// run lets the demo start programs the way that tests do: it is a testenv.T.
type run struct {
	ctx      context.Context
	cleanups []func()
	failed   bool
}

func (r *run) Helper()                {}
func (r *run) Cleanup(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }
func (r *run) Failed() bool           { return r.failed }

func (r *run) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// Fatalf ends the script. Ctrl-C also reaches the programs, and what fails then is no fault.
func (r *run) Fatalf(format string, args ...any) {
	r.stopIfInterrupted()
	r.failed = true
	r.Logf("\nThe demo failed: "+format, args...)
	runtime.Goexit()
}

func (r *run) TempDir() string {
	dir, err := os.MkdirTemp("", "headgate-demo-")
	r.must(err)
	r.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (r *run) must(err error) {
	if err != nil {
		r.Fatalf("%v", err)
	}
}

func (r *run) stopIfInterrupted() {
	if r.ctx.Err() != nil {
		runtime.Goexit()
	}
}
