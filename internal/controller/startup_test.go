package controller_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/headgate-dev/headgate/internal/controller"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/testenv"
)

// withManager runs a function while a manager with other options stands in for the cluster's.
func (n *namespace) withManager(change func(*controller.Options), meanwhile func()) {
	options := controller.Options{
		Namespace: "headgate-system", Pod: "manager", Images: resources.Images{Redis: "redis:8-alpine"},
		StatusInterval: statusInterval, StatusBudget: 50, MetricsAddr: "0", ProbeAddr: "0",
	}
	change(&options)
	n.withoutManager(func() {
		ctx, stop := context.WithCancel(n.ctx)
		stopped := make(chan error)
		go func() { stopped <- controller.Run(ctx, n.asManager(), options) }()
		defer func() { stop(); n.must(<-stopped) }()
		meanwhile()
	})
}

func (n *namespace) noWarnings() error {
	for _, event := range n.events() {
		if event.Type == corev1.EventTypeWarning {
			return fmt.Errorf("%s has the Warning %s: %s", event.Regarding.Name, event.Reason, event.Note)
		}
	}
	return nil
}

// startPodBeforeRedis returns the address at which the pod looks for its Redis.
func (n *namespace) startPodBeforeRedis() string {
	addr := testenv.FreeAddr(n.t)
	n.redis["default"] = &testenv.Redis{Addr: addr}
	n.startPod("default")
	return addr
}

func TestFirstPolicyGetsNoWarningWhileItsRedisStarts(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.checkPolicy("api", 1)
	addr := n.startPodBeforeRedis()
	n.policyIs("api", "Ready=False/StoreDown")
	n.enforcerIs("default", "Ready=False/StoreDown")
	n.consistently(n.noWarnings)
	n.policyIs("api", "Degraded=False")
	n.enforcerIs("default", "Degraded=False")

	n.startRedis("default", addr)
	n.policyIs("api", "Ready=True")
	n.awaitEvent("api", "Ready")
	n.must(n.noWarnings())
}

func TestExternalRedisThatIsAwayIsReportedAtOnce(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.enforcer("default", "redis: {external: {addresses: ['"+testenv.FreeAddr(t)+"']}}")
	n.checkPolicy("api", 1)
	n.startPodBeforeRedis()
	n.policyIs("api", "Degraded=True/StoreDown")
}

func TestRedisThatNeverStartsIsReported(t *testing.T) {
	n := newNamespace(t)
	n.withManager(func(o *controller.Options) { o.RedisStartup = 5 * time.Second }, func() {
		n.checkPolicy("api", 1)
		n.startPodBeforeRedis()
		n.policyIs("api", "Degraded=True/StoreDown")
		n.enforcerIs("default", "Degraded=True/StoreDown")
		n.awaitEvent("api", "StoreDown")
	})
}
