package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/kube"
)

const (
	namespace = "shop"
	anyPort   = "127.0.0.1:0"
)

type demo struct {
	*run
	steps              int
	api                *kube.APIServer
	appAddr, adminAddr string
	programs           map[string]*testenv.Process
}

// programDir is where hack/build-demo has put Headgate's programs.
func (d *demo) programDir() string { return testenv.Path(d, ".cache", "demo") }

func (d *demo) command(program string, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(d.programDir(), program), args...)
}

func (d *demo) startControlPlane() {
	log.SetLogger(logr.Discard())
	d.api = kube.StartAPIServer(d)
	d.kubectl("create", "namespace", "headgate-system")
	d.programs = map[string]*testenv.Process{"manager": testenv.Start(d, d.command("manager",
		"--kubeconfig="+d.api.Kubeconfig, "--namespace=headgate-system", "--leader-elect=false",
		"--metrics-addr=0", "--probe-addr=0", "--status-interval=1s"))}
}

func (d *demo) startApp() {
	d.kubectl("apply", "-k", "config/samples/app")
	d.appAddr = testenv.FreeAddr(d)
	d.programs["sample app"] = testenv.Start(d, d.command("sample-app", "--addr="+d.appAddr))
}

// standInForKubelet runs what the manager's Deployments describe, and returns the URL that stands
// for the front Service.
func (d *demo) standInForKubelet() string {
	var deployment appsv1.Deployment
	d.await(func() error {
		return d.api.Client.Get(d.ctx, client.ObjectKey{Namespace: namespace, Name: names.Enforcer("default")}, &deployment)
	})
	redis := testenv.StartRedis(d)
	enforcer := testenv.StartEnforcerCommand(d, d.command("enforcer",
		"--enforcer="+namespace+"/default", "--kubeconfig="+d.api.Kubeconfig, "--redis-url="+redis.URL(), "--redis-timeout=1s",
		"--proxy="+namespace+"/orders="+anyPort+"=http://"+d.appAddr, "--proxy-host=127.0.0.1",
		"--http-addr="+anyPort, "--grpc-addr="+anyPort, "--metrics-addr="+anyPort, "--admin-addr="+anyPort))
	d.programs["enforcer"] = enforcer.Process
	d.adminAddr = enforcer.AdminAddr
	d.reportPod(&deployment, enforcer.MetricsAddr)
	return "http://" + enforcer.ProxyAddr(d, namespace+"/orders")
}

// reportPod tells the manager where to find the enforcer process.
func (d *demo) reportPod(deployment *appsv1.Deployment, metricsAddr string) {
	ip, portText, _ := net.SplitHostPort(metricsAddr)
	port, err := strconv.ParseInt(portText, 10, 32)
	d.must(err)
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = namespace, deployment.Name+"-demo"
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: names.MetricsPort, ContainerPort: int32(port)}}
	d.must(d.api.Client.Create(d.ctx, pod))
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: ip,
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	d.must(d.api.Client.Status().Update(d.ctx, pod))
}

// await polls check, and gives up at once on Ctrl-C or when a program has ended.
func (d *demo) await(check func() error) {
	testenv.Eventually(d, 2*time.Minute, func() error {
		d.checkPrograms()
		return check()
	})
}

func (d *demo) awaitInterrupt() {
	for range time.Tick(100 * time.Millisecond) {
		d.checkPrograms()
	}
}

func (d *demo) checkPrograms() {
	d.stopIfInterrupted()
	for name, program := range d.programs {
		select {
		case <-program.Exited():
			d.Fatalf("the %s has ended", name)
		default:
		}
	}
}

// path puts Headgate's programs before a PATH, and kubectl after it.
func (d *demo) path(old string) string {
	return strings.Join([]string{d.programDir(), old, filepath.Dir(testenv.Program(d, "kubectl"))}, string(filepath.ListSeparator))
}

func (d *demo) kubectl(args ...string) string {
	cmd := exec.CommandContext(d.ctx, testenv.Program(d, "kubectl"), args...)
	cmd.Dir = testenv.Path(d)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+d.api.Kubeconfig, "KUBECACHEDIR="+filepath.Dir(d.api.Kubeconfig), "PATH="+d.path(os.Getenv("PATH")))
	output, err := cmd.CombinedOutput()
	if err != nil {
		d.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

// show runs kubectl where the user can see it.
func (d *demo) show(args ...string) {
	if args[0] != "apply" {
		args = slices.Concat(args, []string{"-n", namespace})
	}
	fmt.Println(indent + bold.of("$ kubectl "+strings.Join(args, " ")))
	quote(d.kubectl(args...))
}
