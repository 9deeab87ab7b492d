package controller_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/headgate-dev/headgate/internal/controller"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
)

const (
	managerImage   = "registry.example.com/headgate:1"
	waitTimeout    = time.Minute
	statusInterval = 400 * time.Millisecond
	routeDrain     = 500 * time.Millisecond
	implicitGrace  = 500 * time.Millisecond
)

// cluster is an API server with config/default installed, and a manager that has only the rights
// which that gives it. Tests share it, each in namespaces of its own. Those that stop the manager
// do not run in parallel.
type cluster struct {
	*kube.APIServer
	calls       callLog
	stopManager func()
	// webhookAddr is where the API server finds the manager, as there is no network for its Service.
	webhookAddr string
}

var (
	suite         lifetime
	sharedCluster = sync.OnceValue(func() *cluster { return startCluster(&suite) })
)

func startCluster(t testenv.T) *cluster {
	c := &cluster{APIServer: kube.StartAPIServer(t)}
	install(t, c.APIServer)
	c.addManagerPod()
	c.startManager()
	t.Cleanup(func() { c.stopManager() })
	return c
}

func TestMain(m *testing.M) {
	log.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	// These tests mostly wait, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	defer suite.end()
	m.Run()
}

func install(t testenv.T, server *kube.APIServer) {
	kubectl := exec.Command(testenv.Program(t, "kubectl"), "--kubeconfig", server.Kubeconfig, "--cache-dir", t.TempDir(),
		"apply", "-k", testenv.Path(t, "config", "default"))
	if output, err := kubectl.CombinedOutput(); err != nil || strings.Contains(string(output), "PodSecurity") {
		t.Fatalf("installing: %v\n%s", err, output)
	}
}

// addManagerPod gives the manager a Pod, with its image changed as kustomize would.
func (c *cluster) addManagerPod() {
	ctx, deployment := context.Background(), new(appsv1.Deployment)
	key := client.ObjectKey{Namespace: "headgate-system", Name: "headgate-manager"}
	if err := c.Client.Get(ctx, key, deployment); err != nil {
		suite.Fatalf("%v", err)
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: "manager"}, Spec: deployment.Spec.Template.Spec}
	pod.Spec.Containers[0].Image = managerImage
	if err := c.Client.Create(ctx, pod); err != nil {
		suite.Fatalf("%v", err)
	}
}

func (c *cluster) asManager() *rest.Config {
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = "system:serviceaccount:headgate-system:headgate-manager"
	return config
}

func (c *cluster) startManager() {
	config := c.asManager()
	config.Wrap(c.calls.wrap)
	if c.webhookAddr == "" {
		c.webhookAddr = testenv.FreeAddr(&suite)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := controller.Run(ctx, config, controller.Options{
			Namespace: "headgate-system", Pod: "manager", Images: resources.Images{Redis: "redis:8-alpine"},
			StatusInterval: statusInterval, StatusBudget: 50, RouteDrain: routeDrain, ImplicitGrace: implicitGrace,
			LeaderElect: true, GatewayNamespaces: []string{"envoy-gateway-system"}, MetricsAddr: "0", ProbeAddr: "0",
			WebhookAddr: c.webhookAddr, WebhookURL: &url.URL{Scheme: "https", Host: c.webhookAddr},
		})
		if err != nil && ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "the manager stopped:", err)
		}
	}()
	c.stopManager = func() { cancel(); <-done }
}

// withoutManager runs a function between a stop of the manager and a fresh start.
func (c *cluster) withoutManager(meanwhile func()) {
	c.stopManager()
	defer c.startManager()
	meanwhile()
}

// callLog lists the calls that the manager makes, as "METHOD path".
type callLog struct {
	mu    sync.Mutex
	lines []string
	// overtakers run before the next call whose line is their key.
	overtakers map[string]func()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (l *callLog) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		line := r.Method + " " + r.URL.Path
		l.mu.Lock()
		l.lines = append(l.lines, line)
		overtake := l.overtakers[line]
		delete(l.overtakers, line)
		l.mu.Unlock()
		if overtake != nil {
			overtake()
		}
		return next.RoundTrip(r)
	})
}

// overtake holds the manager's next call of a kind until another write, which the manager cannot have seen, is done.
func (l *callLog) overtake(line string, write func() error) <-chan error {
	done := make(chan error, 1)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.overtakers == nil {
		l.overtakers = map[string]func(){}
	}
	l.overtakers[line] = func() { done <- write() }
	return done
}

// since returns a function that lists the calls made from now on whose path contains a text.
func (l *callLog) since(text string) func() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	start := len(l.lines)
	return func() []string {
		l.mu.Lock()
		defer l.mu.Unlock()
		return slices.DeleteFunc(slices.Clone(l.lines[start:]), func(line string) bool { return !strings.Contains(line, text) })
	}
}

// lifetime is a testenv.T that lasts for all tests.
type lifetime struct{ cleanups []func() }

func (*lifetime) Helper()                         {}
func (*lifetime) Failed() bool                    { return false }
func (*lifetime) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
func (l *lifetime) Cleanup(cleanup func())        { l.cleanups = append(l.cleanups, cleanup) }
func (l *lifetime) Fatalf(format string, args ...any) {
	l.Logf(format, args...)
	l.end()
	os.Exit(1)
}

func (l *lifetime) TempDir() string {
	dir, err := os.MkdirTemp("", "headgate-test")
	if err != nil {
		l.Fatalf("%v", err)
	}
	l.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (l *lifetime) end() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}
