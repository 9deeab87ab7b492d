package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/admin"
	"github.com/headgate-dev/headgate/internal/nearest"
)

// ask is admin.Call, with errors that have their exit code.
func ask[Answer any](ctx context.Context, d admin.Door, path string, question any, valid func(*Answer) bool) (Answer, error) {
	answer, err := admin.Call(ctx, d, path, question, valid)
	return answer, withExitCode(err)
}

func withExitCode(err error) error {
	if err == nil {
		return nil
	}
	code := exitUnavailable
	if refusal := (*admin.Refusal)(nil); errors.As(err, &refusal) {
		switch {
		case refusal.Status == http.StatusNotFound:
			code = exitNotFound
		case refusal.Status == http.StatusForbidden || refusal.Status == http.StatusUnauthorized:
			code = exitForbidden
		case refusal.Status == http.StatusTooManyRequests:
		case refusal.Status < http.StatusInternalServerError:
			code = exitInvalid
		default:
			err = errors.New("the enforcer cannot use its store: " + refusal.Message)
		}
	}
	return &failure{err, code}
}

const adminAddrUsage = "HOST:PORT of the admin API of an enforcer outside Kubernetes"

// doorAt reads --admin-addr.
func doorAt(addr string) (admin.Door, error) {
	addr = strings.TrimSuffix(strings.TrimPrefix(addr, "http://"), "/")
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return admin.Door{}, fail(exitUsage, "--admin-addr takes HOST:PORT: %w", err)
	}
	return admin.Door{Addr: addr, Timeout: defaultTimeout}, nil
}

// localPolicy returns the ID of a policy without reading a kubeconfig.
func (a *app) localPolicy(text string) (string, error) {
	namespace, name, err := splitName(text, cmp.Or(*a.kube.Namespace, metav1.NamespaceDefault))
	return namespace + "/" + name, err
}

// atDoor names the policy in the command's request, and calls use with the door of its enforcer.
func (k *keyCommand) atDoor(ctx context.Context, policy string, use func(admin.Door) error) error {
	if k.adminAddr == "" {
		return k.atPod(ctx, policy, use)
	}
	d, err := doorAt(k.adminAddr)
	if err != nil {
		return err
	}
	if k.request.Policy, err = k.localPolicy(policy); err != nil {
		return err
	}
	return use(d)
}

func (k *keyCommand) atPod(ctx context.Context, name string, use func(admin.Door) error) error {
	c, err := k.connect()
	if err != nil {
		return err
	}
	policy, err := c.policy(ctx, name)
	if err != nil {
		return err
	}
	if limits := limitNames(&policy.Spec); k.request.Limit != "" && !slices.Contains(limits, k.request.Limit) {
		return fail(exitNotFound, "policy %s has no limit %q; %s", policy.Name, k.request.Limit, nearest.Hint(k.request.Limit, "it", limits))
	}
	k.cluster, k.request.Policy = c, policy.id()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	connecting := time.AfterFunc(c.config.Timeout, cancel)
	enforcer := k.enforcerOf(policy)
	addr, err := c.forwardToEnforcer(ctx, enforcer)
	if connecting.Stop(); err == nil {
		err = use(admin.Door{Addr: addr, Timeout: c.config.Timeout})
	} else if apierrors.IsForbidden(err) && policy.scope == nil && enforcer.Namespace != policy.Namespace {
		err = fail(exitForbidden, "the enforcer %s/%s is shared between namespaces, so inspect, reset and allow on it are for administrators, as are grant and history. "+
			"Ask one to run this, or name an enforcer of your own in spec.enforcerRef; 'kubectl headgate top %s' shows the heaviest keys.\nTo run it yourself, %w",
			enforcer.Namespace, enforcer.Name, k.request.Policy, err)
	}
	if state, message := stateOf(policy); err != nil && codeOf(err) != exitForbidden && state != "Ready" && state != "NoTraffic" {
		err = fail(codeOf(err), "%w\nThe policy is %s: %s", err, state, message)
	}
	return err
}

// forwardToEnforcer reaches any one ready pod. Counters and passes are in Redis, which all share.
func (c *cluster) forwardToEnforcer(ctx context.Context, enforcer v1alpha1.EnforcerRef) (string, error) {
	ready, err := c.readyPods(ctx, enforcer)
	for _, pod := range ready {
		addr, failure := admin.Forward(ctx, c.config, c.core, enforcer.Namespace, pod)
		if err = apiFailure(failure, "create", "pods/portforward", enforcer.Namespace); err == nil || codeOf(err) == exitForbidden {
			return addr, err
		}
	}
	return "", err
}

// readyPods returns at least one, or an error.
func (c *cluster) readyPods(ctx context.Context, enforcer v1alpha1.EnforcerRef) ([]string, error) {
	ready, total, err := admin.ReadyPods(ctx, c.core, enforcer.Namespace, enforcer.Name)
	if err == nil && len(ready) == 0 {
		return nil, fail(exitUnavailable, "enforcer %s/%s has no ready pod (0 of %d); see 'kubectl describe ratelimitenforcer %[2]s -n %[1]s'",
			enforcer.Namespace, enforcer.Name, total)
	}
	return ready, apiFailure(err, "list", "pods", enforcer.Namespace)
}
