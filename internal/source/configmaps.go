package source

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/headgate-dev/headgate/internal/wire"
)

// reconnect is shorter than client-go's, which would leave an edit waiting for up to a minute
// after the API server is back.
var reconnect = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 1, Steps: math.MaxInt32, Cap: 2 * time.Second}

// restPeriod is how long nothing must change before a ConfigMap that the index lacks is reported.
// The manager writes new policies first and the index after them.
const restPeriod = 3 * time.Second

// WatchConfigMaps calls apply with an enforcer's configuration once it has read the routes and every
// listed policy, and again whenever it changes, until ctx ends. While the API server is away it
// keeps trying, and the last snapshot stands. It fails only if it cannot make a client.
func WatchConfigMaps(ctx context.Context, config *rest.Config, namespace, enforcerName string, logger *slog.Logger, apply func(wire.Snapshot)) error {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{wire.EnforcerLabel: enforcerName})
	if err != nil {
		return fmt.Errorf("selecting the ConfigMaps of enforcer %q: %w", enforcerName, err)
	}
	client, err := coreClient(config)
	if err != nil {
		return fmt.Errorf("making a client for the API server: %w", err)
	}
	lister := cache.NewFilteredListWatchFromClient(client, "configmaps", namespace, func(options *metav1.ListOptions) {
		options.LabelSelector = selector.String()
	})
	logOutages(lister, logger)
	store := newConfigMapStore(enforcerName)
	log := logr.FromSlogHandler(logger.Handler())
	reflector := cache.NewReflectorWithOptions(lister, &corev1.ConfigMap{}, store,
		cache.ReflectorOptions{Name: "configuration", Logger: &log, Backoff: new(reconnect)})
	var running wait.Group
	defer running.Wait()
	running.StartWithContext(logr.NewContext(ctx, log), reflector.RunWithContext)

	publishChanges(ctx, store, &publisher{logger: logger, apply: apply})
	return nil
}

// publishChanges puts all changes that arrive while one snapshot is applied into the next.
func publishChanges(ctx context.Context, store *configMapStore, out *publisher) {
	var rested <-chan time.Time
	var awaited []string
	for {
		select {
		case <-ctx.Done():
			return
		case <-store.changed:
			rested = time.After(restPeriod)
		case <-rested:
			rested = nil
		}
		snapshot, lacking := store.snapshot(rested == nil)
		if out.last != nil || len(lacking) == 0 {
			out.publish(snapshot)
		} else if !slices.Equal(lacking, awaited) {
			awaited = lacking
			out.logger.Warn("not ready until the manager writes the ConfigMaps that are missing or damaged",
				"count", len(lacking), "configMaps", lacking[:min(len(lacking), 10)])
		}
	}
}

// coreClient knows core/v1 alone. A clientset would link every Kubernetes API into the enforcer.
func coreClient(config *rest.Config) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.ConfigMap{}, &corev1.ConfigMapList{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	config = rest.CopyConfig(config)
	config.APIPath = "/api"
	config.GroupVersion = &corev1.SchemeGroupVersion
	config.ContentType = runtime.ContentTypeProtobuf
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientFor(config)
}

// logOutages reports the start and end of an outage, which the reflector retries in silence.
func logOutages(lister *cache.ListWatch, logger *slog.Logger) {
	var down atomic.Bool
	open := lister.WatchFuncWithContext
	lister.WatchFuncWithContext = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		watcher, err := open(ctx, options)
		switch {
		case ctx.Err() != nil:
		case err == nil && down.Swap(false):
			logger.Info("watching ConfigMaps again")
		// A server without streaming lists refuses the first attempt, and that is no outage.
		case err != nil && !apierrors.IsInvalid(err) && !down.Swap(true):
			logger.Warn("cannot watch ConfigMaps, so the last configuration stays in force", "error", err)
		}
		return watcher, err
	}
}
