// Command manager runs the Headgate operator.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // calendar quotas name time zones, and the image has no files but the programs

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/headgate-dev/headgate/internal/controller"
	"github.com/headgate-dev/headgate/internal/controller/attach/istio"
	"github.com/headgate-dev/headgate/internal/version"
)

func main() {
	options := controller.Options{Pod: os.Getenv("POD_NAME")}
	var level slog.Level
	flag.StringVar(&options.Namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "headgate-system"), "the manager's own `namespace`, which holds its key and its lease")
	flag.StringVar(&options.Images.Enforcer, "enforcer-image", "", "the `image` of enforcer pods (default: that of the pod $POD_NAME, else headgate:dev)")
	flag.StringVar(&options.Images.Redis, "redis-image", "redis:8-alpine", "the `image` of a managed Redis")
	flag.Func("image-pull-secret", "the `name` of a pull Secret in each enforcer's namespace; may be repeated", func(name string) error {
		options.Images.PullSecrets = append(options.Images.PullSecrets, name)
		return nil
	})
	gatewayNamespaces := flag.String("gateway-namespaces", "envoy-gateway-system", "the `namespaces` of the gateways' pods, with commas between them; only these may reach the shared enforcer's ext_proc port")
	flag.BoolVar(&options.Istio.Enabled, "istio", false, "attach to Istio's Gateways, which requires permission to write EnvoyFilters")
	flag.StringVar(&options.Istio.Domain, "istio-domain", istio.DefaultDomain, "the cluster's `domain`, as Istio has it in global.proxy.clusterDomain")
	flag.DurationVar(&options.StatusInterval, "status-interval", 10*time.Second, "the minimum time between two updates of the usage in one policy's status")
	flag.Float64Var(&options.StatusBudget, "status-budget", 50, "the maximum number of status `writes` a second for usage, over all policies")
	flag.BoolVar(&options.LeaderElect, "leader-elect", true, "work only while holding the lease, so that several managers can run")
	flag.StringVar(&options.MetricsAddr, "metrics-addr", ":8080", "the `address` of /metrics, or 0 for none")
	flag.StringVar(&options.ProbeAddr, "probe-addr", ":8081", "the `address` of /healthz and /readyz, or 0 for none")
	flag.StringVar(&options.PprofAddr, "pprof-addr", "0", "the `address` of /debug/pprof, or 0 for none")
	flag.StringVar(&options.WebhookAddr, "webhook-addr", ":9443", "the `address` of the webhook that adds sidecars, or 0 for none")
	flag.Func("webhook-url", "the https `URL` at which the API server reaches that address, for a manager outside the cluster", func(text string) error {
		u, err := url.Parse(text)
		if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
			return errors.New("write it as https://HOST:PORT")
		}
		options.WebhookURL = u
		return nil
	})
	flag.TextVar(&level, "log-level", slog.LevelInfo, "the minimum `level` to log: debug, info, warn or error")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *showVersion {
		fmt.Println(version.Version)
		return
	}
	options.GatewayNamespaces = strings.Fields(strings.ReplaceAll(*gatewayNamespaces, ",", " "))
	if err := check(options); err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(2)
	}

	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	logger.Info("starting", "version", version.Version)
	cluster, err := config.GetConfig()
	if err == nil {
		err = controller.Run(signals.SetupSignalHandler(), cluster, options)
	}
	if err != nil {
		logger.Error(err, "stopping")
		os.Exit(1)
	}
}

func check(options controller.Options) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case options.StatusInterval < 100*time.Millisecond:
		return errors.New("--status-interval must be at least 100ms")
	case !(options.StatusBudget > 0):
		return errors.New("--status-budget must be above 0")
	case slices.ContainsFunc(options.GatewayNamespaces, func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 }):
		return fmt.Errorf("--gateway-namespaces must list the names of namespaces, and has %q", options.GatewayNamespaces)
	case len(validation.IsDNS1123Subdomain(options.Istio.Domain)) > 0:
		return fmt.Errorf("--istio-domain must be a domain such as %s, and is %q", istio.DefaultDomain, options.Istio.Domain)
	case options.Images.Redis == "":
		return errors.New("--redis-image must not be empty")
	}
	return nil
}
