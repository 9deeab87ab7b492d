package admin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/headgate-dev/headgate/internal/wire"
)

// ReadyPods names the pods of an enforcer that can answer, and counts all of them.
func ReadyPods(ctx context.Context, core corev1client.CoreV1Interface, namespace, enforcer string) (ready []string, total int, err error) {
	pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{
		LabelSelector: wire.EnforcerLabel + "=" + enforcer + ",app.kubernetes.io/component=enforcer",
	})
	if err != nil {
		return nil, 0, err
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, isReady) {
			ready = append(ready, pod.Name)
		}
	}
	return ready, len(pods.Items), nil
}

func isReady(condition corev1.PodCondition) bool {
	return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
}

// Forward connects a loopback address to a pod's admin door until ctx ends.
func Forward(ctx context.Context, config *rest.Config, core corev1client.CoreV1Interface, namespace, pod string) (addr string, err error) {
	url := core.RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return "", err
	}
	tunnel, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, config)
	if err != nil {
		return "", err
	}
	// As kubectl does: WebSocket first, and SPDY for API servers and proxies that refuse it.
	watched := &statusWatcher{RoundTripper: transport}
	dialer := portforward.NewFallbackDialerForStreaming(tunnel,
		spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: watched}, http.MethodPost, url),
		func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) })

	ready, failed := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddressesForStreaming(dialer, []string{"127.0.0.1"},
		[]string{fmt.Sprintf("0:%d", wire.AdminPort)}, ctx.Done(), ready, io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	go func() { failed <- forwarder.ForwardPorts() }()
	select {
	case <-ready:
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-failed:
		if err = cmp.Or(err, ctx.Err()); watched.status == http.StatusForbidden {
			err = &apierrors.StatusError{ErrStatus: metav1.Status{Reason: metav1.StatusReasonForbidden, Message: err.Error()}}
		}
		return "", err
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("127.0.0.1:%d", ports[0].Local), nil
}

// statusWatcher keeps the status of the API server's answer, which the dialer flattens into text.
type statusWatcher struct {
	http.RoundTripper
	status int
}

func (w *statusWatcher) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.RoundTripper.RoundTrip(request)
	if err == nil {
		w.status = response.StatusCode
	}
	return response, err
}
