//go:build e2e && envoygateway

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

const (
	gatewayNamespace = "envoy-gateway-system"
	gatewayRelease   = "headgate-e2e"
	gatewayClass     = "headgate-e2e"
	managerPods      = "!headgate.dev/enforcer"
)

var (
	gatewayChart = os.Getenv("E2E_GATEWAY_CHART")
	// Without these two, the chart has the published images pulled.
	gatewayImage = os.Getenv("E2E_GATEWAY_IMAGE")
	envoyImage   = os.Getenv("E2E_ENVOY_IMAGE")
)

// TestEnvoyGateway is one test because its parts have an order: the Gateway API arrives after the
// manager has started, and Headgate leaves before the gateway does.
func TestEnvoyGateway(t *testing.T) {
	must(t, requireNoGatewayAPI())
	early := newNamespace(t, "early").withApp()
	early.apply(gatewayPolicy("orders", onRoute("orders"), marker))
	early.awaitReason("orders", v1alpha1.ReasonGatewayAPIMissing)
	useSharedEnforcer(t)
	managerBefore := manager(t).processes(managerPods)

	t.Cleanup(func() { must(t, uninstallEnvoyGateway()) })
	must(t, installEnvoyGateway())
	edge := newNamespace(t, "edge").withGateway()

	t.Run("ManagerNoticesTheGatewayAPIArrive", func(t *testing.T) {
		ns := early.in(t)
		ns.awaitReason("orders", v1alpha1.ReasonTargetNotFound)
		ns.apply(ns.route(edge, "orders"))
		ns.awaitReady("orders")
		ns.awaitEffects(edge.url(ns, "orders"), effects{limited: true})
		if diff := cmp.Diff(managerBefore, manager(t).processes(managerPods)); diff != "" {
			t.Errorf("the manager restarted (-before +after):\n%s", diff)
		}
	})
	manager(t).awaitRollout(sharedDeployment)
	// Other tests' load would be in its figures.
	t.Run("EditUntilEnforced", func(t *testing.T) { timeEditsAtTheGateway(t, edge) })
	t.Run("OnCall", func(t *testing.T) { onCallOverTwoEnforcers(t, edge) })
	t.Run("Together", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, gateway){
			"OnePolicyLimitsItsRouteAlone":         onePolicyLimitsItsRouteAlone,
			"GatewayAndRouteAreChargedTogether":    gatewayAndRouteAreChargedTogether,
			"TokensAndConcurrencyFollowTheClaim":   tokensAndConcurrencyFollowTheClaim,
			"ServiceInPlaceIsLimitedBehindIt":      serviceInPlaceIsLimitedBehindIt,
			"SectionsNarrowAPolicy":                sectionsNarrowAPolicy,
			"BodyGivesTheKey":                      bodyGivesTheKey,
			"GRPCRouteIsLimited":                   grpcRouteIsLimited,
			"UnattachedPolicySaysWhy":              unattachedPolicySaysWhy,
			"WhenUnreachableDecidesDuringAnOutage": whenUnreachableDecides,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, edge)
			})
		}
		for _, c := range conflicts {
			t.Run("Conflict"+c.name, func(t *testing.T) {
				t.Parallel()
				c.run(t, edge)
			})
		}
	})
	t.Run("ChangesFailNoRequest", func(t *testing.T) { changesFailNoRequest(t, edge) })
	t.Run("UninstallBreaksNoRoute", func(t *testing.T) { uninstallBreaksNoRoute(t, edge) })
}

// requireNoGatewayAPI protects real routes, since the test deletes the CRDs at its end.
func requireNoGatewayAPI() error {
	if gatewayChart == "" {
		return errors.New("set E2E_GATEWAY_CHART to Envoy Gateway's chart, or run 'make test-envoy-gateway'")
	}
	ctx := context.Background()
	interrupted, err := output(ctx, "", "helm", "list", "-n", gatewayNamespace, "--short", "--filter=^"+gatewayRelease+"$")
	if err == nil && interrupted != "" {
		err = uninstallEnvoyGateway()
	}
	if err != nil {
		return err
	}
	found, err := kubectl(ctx, "", "get", "--ignore-not-found", "-o=name", "crd/gateways.gateway.networking.k8s.io", "namespace/"+gatewayNamespace)
	if err == nil && found != "" {
		return fmt.Errorf("the test installs and removes the Gateway API and Envoy Gateway, and this cluster has:\n%s", found)
	}
	return err
}

func installEnvoyGateway() error {
	ctx := context.Background()
	args := []string{"install", gatewayRelease, gatewayChart, "-n", gatewayNamespace, "--create-namespace", "--wait", "--timeout=10m",
		"--set=config.envoyGateway.extensionApis.enableLua=true", "--set=topologyInjector.enabled=false",
		"--set=deployment.envoyGateway.readinessProbe.periodSeconds=1",
		"--set=deployment.envoyGateway.livenessProbe.timeoutSeconds=10", "--set=deployment.envoyGateway.readinessProbe.timeoutSeconds=10"}
	if gatewayImage != "" {
		args = append(args, "--set-string=global.images.envoyGateway.image="+gatewayImage)
	}
	if _, err := output(ctx, "", "helm", args...); err != nil {
		return err
	}
	// A gateway is quick to start, and stays in service on a busy node.
	const probes = "startupProbe: {periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 180}, " +
		"readinessProbe: {timeoutSeconds: 10, failureThreshold: 6}, livenessProbe: {timeoutSeconds: 10, failureThreshold: 6}"
	container := "resources: {requests: {cpu: 50m, memory: 64Mi}}"
	if envoyImage != "" {
		container += fmt.Sprintf(", image: %q", envoyImage)
	}
	_, err := kubectl(ctx, fmt.Sprintf(`
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: EnvoyProxy
metadata: {name: small, namespace: %[1]s}
spec:
  concurrency: 1
  shutdown: {drainTimeout: 15s, minDrainDuration: 1s}
  telemetry: {accessLog: {disable: true}}
  provider:
    type: Kubernetes
    kubernetes:
      envoyService: {type: ClusterIP}
      envoyDeployment:
        container: {%[3]s}
        patch: {value: {spec: {template: {spec: {containers: [{name: envoy, %[4]s}, {name: shutdown-manager, %[4]s}]}}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: %[2]s}
spec:
  controllerName: gateway.envoyproxy.io/gatewayclass-controller
  parametersRef: {group: gateway.envoyproxy.io, kind: EnvoyProxy, name: small, namespace: %[1]s}`,
		gatewayNamespace, gatewayClass, container, probes), "apply", "-f-")
	return err
}

func uninstallEnvoyGateway() error {
	ctx := context.Background()
	crds, err := output(ctx, "", "helm", "show", "crds", gatewayChart)
	if err != nil {
		return err
	}
	// The Gateways go first, or their pods would start again without the settings of their class.
	// Envoy Gateway goes last, since it must remove those pods and release the class.
	for _, args := range [][]string{
		{"delete", "--ignore-not-found", "crd/gateways.gateway.networking.k8s.io"},
		{"delete", "--ignore-not-found", "-f-"},
		{"wait", "--for=delete", "pods", "-n", gatewayNamespace, "-l", "app.kubernetes.io/component=proxy"},
	} {
		if _, err := kubectl(ctx, crds, append(args, timeout)...); err != nil {
			return err
		}
	}
	if _, err := output(ctx, "", "helm", "uninstall", gatewayRelease, "-n", gatewayNamespace, "--ignore-not-found"); err != nil {
		return err
	}
	_, err = kubectl(ctx, "", "delete", "namespace", gatewayNamespace, "--ignore-not-found", timeout)
	return err
}
