package source

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
	"github.com/headgate-dev/headgate/internal/wire"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The ConfigMaps in testdata/v1 are as the first release wrote them. Never regenerate them.
func TestWatchReadsStoredConfigMapsAndKeepsTheLastGood(t *testing.T) {
	server := kube.StartAPIServer(t)
	// envtest signs its serving certificate with a new authority at each start.
	config := rest.CopyConfig(server.Config)
	config.Insecure, config.CAData = true, nil
	cluster, err := client.New(config, client.Options{})
	must(t, err)
	create := func(name string) *corev1.ConfigMap {
		configMap := new(corev1.ConfigMap)
		data, err := os.ReadFile("testdata/v1/" + name)
		must(t, err)
		must(t, yaml.Unmarshal(data, configMap))
		must(t, cluster.Create(t.Context(), configMap))
		return configMap
	}
	policy, routes := create("policy.yaml"), create("routes.yaml")
	var latest atomic.Pointer[wire.Snapshot]
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- WatchConfigMaps(ctx, config, "default", "default", slog.New(slog.DiscardHandler), func(s wire.Snapshot) { latest.Store(&s) })
	}()
	expect := func(want string) {
		t.Helper()
		testenv.Eventually(t, time.Minute, func() error {
			if got := latest.Load(); got == nil || summary(*got) != want || got.Routes == nil || got.Routes.Routes[0].Port != 10000 {
				return fmt.Errorf("got %+v, want %s and a route", got, want)
			}
			return nil
		})
	}
	expect("orders=100 faults=0")
	policy.Data[wire.PolicyKey] = `{"version":99}`
	must(t, cluster.Update(ctx, policy))
	expect("orders=100 faults=1")

	must(t, server.Env.ControlPlane.APIServer.Stop())
	must(t, server.Env.ControlPlane.APIServer.Start())
	testenv.Eventually(t, time.Minute, func() error { return cluster.Delete(ctx, routes) })
	must(t, cluster.Delete(ctx, policy))
	expect("faults=0")
	stop()
	must(t, <-done)
}
