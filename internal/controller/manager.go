// Package controller is the manager. Five reconcilers each write one kind of thing:
//
//   - admission, per namespace, decides which version of each policy is in force, and posts that
//     plan on a board in memory;
//   - enforcer carries out the plans for one enforcer: its ConfigMaps, pods and Redis;
//   - front points one front Service at the enforcer or at the target's own pods;
//   - policy writes one policy's status;
//   - resize changes the memory of one managed Redis while it runs.
//
// Enforcer, front and policy also read what the pods say they run, from package observe. Nothing is only in
// memory: a restarted manager finds it all again in the objects.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/apply"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/controller/resources"
)

// Options sets up a manager.
type Options struct {
	// Namespace holds the manager's key and lease, and its Pod if it runs in one.
	Namespace, Pod string
	// Images.Enforcer defaults to the image of Pod, so that whatever changes the manager's image
	// changes the enforcers' too.
	Images resources.Images
	// StatusInterval is the least time between two writes of one policy's usage, and StatusBudget
	// the most such writes a second over all policies.
	StatusInterval time.Duration
	StatusBudget   float64
	LeaderElect    bool
	// An address of "0" serves nothing.
	MetricsAddr, ProbeAddr, PprofAddr string

	// RouteDrain is how long a route outlasts its use, 30 s if zero. ImplicitGrace is how long an
	// implicit enforcer does, a minute if zero.
	RouteDrain, ImplicitGrace time.Duration
	// RedisStartup is how long a new managed Redis may take to answer before that is reported as
	// an outage, two minutes if zero.
	RedisStartup time.Duration
}

// shared is what the reconcilers have in common.
type shared struct {
	Options
	// client reads from the cache, and direct from the API server.
	client   client.Client
	direct   client.Reader
	applier  *apply.Applier
	recorder events.EventRecorder
	observer *observe.Observer
	board    *board
	secret   key
	// resizes is by enforcer.
	resizes syncMap[types.NamespacedName, *resize]
	// A trigger asks a reconciler to look at something that changed in memory.
	namespaces, enforcers, fronts, policies trigger
}

// Run runs a manager until ctx ends or it loses its lease.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	options.RouteDrain = cmp.Or(options.RouteDrain, 30*time.Second)
	options.ImplicitGrace = cmp.Or(options.ImplicitGrace, time.Minute)
	options.RedisStartup = cmp.Or(options.RedisStartup, 2*time.Minute)
	mgr, err := newManager(cluster, options)
	if err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}
	s := &shared{
		Options: options, client: client.WithFieldOwner(mgr.GetClient(), apply.FieldManager), direct: mgr.GetAPIReader(),
		recorder: mgr.GetEventRecorder("headgate"), board: new(board),
	}
	s.applier = apply.New(s.client, s.direct)
	// Reading usage twice an interval keeps what is written at most half an interval old.
	s.observer = observe.New(ctx, s.client, min(options.StatusInterval/2, 5*time.Second), options.RedisStartup, s.viewChanged)
	if s.secret, err = loadKey(ctx, s.client, s.direct, options.Namespace); err != nil {
		return err
	}
	if s.Images.Enforcer == "" {
		if s.Images.Enforcer, err = ownImage(ctx, s.direct, options); err != nil {
			return fmt.Errorf("finding the manager's own image, which --enforcer-image would replace: %w", err)
		}
	}
	err = errors.Join(
		addIndexes(ctx, mgr.GetFieldIndexer()),
		s.addAdmission(mgr), s.addEnforcer(mgr), s.addFront(mgr), s.addPolicy(mgr), s.addResize(mgr),
		mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping),
	)
	if err != nil {
		return fmt.Errorf("setting up the reconcilers: %w", err)
	}
	return mgr.Start(ctx)
}

func ownImage(ctx context.Context, reader client.Reader, options Options) (string, error) {
	if options.Pod == "" {
		return "headgate:dev", nil
	}
	var pods corev1.PodList // the manager may list pods, and has no other need to get one
	if err := reader.List(ctx, &pods, client.InNamespace(options.Namespace), client.MatchingFields{"metadata.name": options.Pod}); err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		for _, container := range pod.Spec.Containers {
			if container.Name == "manager" {
				return container.Image, nil
			}
		}
	}
	return "", fmt.Errorf("there is no pod %s/%s with a container named manager", options.Namespace, options.Pod)
}

func newManager(cluster *rest.Config, options Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1 // the workers and the usage budget bound the calls, and the API server shares itself out
	return manager.New(cluster, manager.Options{
		Scheme:                        scheme,
		Cache:                         cacheOptions(),
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddr},
		HealthProbeBindAddress:        options.ProbeAddr,
		PprofBindAddress:              options.PprofAddr,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              "headgate-manager",
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		Controller: config.Controller{
			SkipNameValidation:    new(true), // so that one process can run a manager again
			ReconciliationTimeout: 2 * time.Minute,
		},
	})
}
