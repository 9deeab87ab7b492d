// Package kube starts a real Kubernetes API server for tests and the demo. It is apart from
// testenv so that tests which need none do not compile Kubernetes.
package kube

import (
	"net"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/testenv"
)

const startTimeout = 2 * time.Minute

// APIServer is etcd and kube-apiserver with Headgate's CRDs. It has no kubelet, controllers or
// garbage collector.
type APIServer struct {
	// Config, Client and the file Kubeconfig have every permission. Client reads without a cache.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string
	// Env adds users with fewer permissions.
	Env *envtest.Environment
}

// StartAPIServer runs an API server until the test ends. It takes seconds, so share one among subtests.
func StartAPIServer(t testenv.T) *APIServer {
	t.Helper()
	env := &envtest.Environment{
		CRDInstallOptions: envtest.CRDInstallOptions{
			Paths:              []string{testenv.Path(t, "config", "crd")},
			ErrorIfPathMissing: true,
			MaxTime:            startTimeout,
		},
		// Set, so that USE_EXISTING_CLUSTER cannot turn a test on someone's cluster.
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: startTimeout,
		ControlPlaneStopTimeout:  time.Minute,
	}
	env.ControlPlane.Etcd = &envtest.Etcd{Path: program(t, "etcd")}
	env.ControlPlane.GetAPIServer().Path = program(t, "kube-apiserver")
	// A restart keeps the certificate and the port.
	env.ControlPlane.GetAPIServer().CertDir = t.TempDir()
	serving := &env.ControlPlane.GetAPIServer().SecureServing
	serving.Address, serving.Port, _ = net.SplitHostPort(testenv.FreeAddr(t))
	// Without a grace period, open watches hold up a shutdown for a minute.
	env.ControlPlane.GetAPIServer().Configure().Set("shutdown-watch-termination-grace-period", "1s")
	// The default has room for 254 Services.
	env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.0.0.0/16")
	config, err := env.Start()
	t.Cleanup(func() {
		if err := env.Stop(); err != nil {
			t.Logf("stopping the API server: %v", err)
		}
	})
	if err != nil {
		t.Fatalf("starting the API server: %v", err)
	}
	server := &APIServer{Config: config, Env: env, Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	if err := os.WriteFile(server.Kubeconfig, env.KubeConfig, 0o600); err != nil {
		t.Fatalf("writing the kubeconfig: %v", err)
	}
	if server.Client, err = client.NewWithWatch(config, client.Options{Scheme: newScheme(t)}); err != nil {
		t.Fatalf("connecting to the API server: %v", err)
	}
	return server
}

// Stop ends kube-apiserver and leaves etcd running. start brings it back at the same address.
func (s *APIServer) Stop(t testenv.T) (start func()) {
	t.Helper()
	process := s.Env.ControlPlane.GetAPIServer()
	if err := process.Stop(); err != nil {
		t.Fatalf("stopping the API server: %v", err)
	}
	return func() {
		if err := process.Start(); err != nil {
			t.Fatalf("starting the API server again: %v", err)
		}
	}
}

func newScheme(t testenv.T) *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		t.Fatalf("building the scheme: %v", err)
	}
	return scheme
}

func program(t testenv.T, name string) string {
	t.Helper()
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return testenv.Program(t, name)
}
