// Command kubectl-headgate is the kubectl plugin for Headgate.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // calendars must mean the same on a machine without a zone database

	"github.com/go-logr/logr"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubectl has it, so kubeconfigs use it
	"k8s.io/klog/v2"

	"github.com/headgate-dev/headgate/internal/cli"
)

func main() {
	klog.SetLogger(logr.Discard()) // client-go logs what it also returns
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends a read that is blocked
	os.Exit(cli.Run(ctx, os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
