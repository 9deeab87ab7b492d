package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	reportTimeout = 3 * time.Second
	maxReportSize = 32 << 20
	// A pod that misses a poll is taken at its last word for this long, so that one lost packet
	// does not rewrite the status of every policy.
	staleAfter = 10 * time.Second
	// A pod that has never answered holds back the View for this long, for the same reason.
	firstAnswerWithin = 3 * time.Second
)

type pod struct {
	uid        types.UID
	name, addr string
}

func readyPods(ctx context.Context, reader client.Reader, enforcer types.NamespacedName) ([]pod, error) {
	var list corev1.PodList
	err := reader.List(ctx, &list, client.InNamespace(enforcer.Namespace), client.MatchingLabels{
		wire.EnforcerLabel: enforcer.Name, names.ComponentLabel: names.ComponentEnforcer,
	})
	var pods []pod
	for i := range list.Items {
		if p := &list.Items[i]; IsReady(p) {
			pods = append(pods, pod{uid: p.UID, name: p.Name, addr: reportAddr(p)})
		}
	}
	slices.SortFunc(pods, func(a, b pod) int { return cmp.Compare(a.name, b.name) })
	return pods, err
}

// IsReady is true for the pods that a Service sends new connections to.
func IsReady(p *corev1.Pod) bool {
	return p.DeletionTimestamp == nil && p.Status.PodIP != "" &&
		slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
}

// reportAddr skips sidecars, which may have a metrics port of their own.
func reportAddr(p *corev1.Pod) string {
	number := wire.MetricsPort
	for _, container := range p.Spec.Containers {
		for _, port := range container.Ports {
			if container.Name == names.ComponentEnforcer && port.Name == names.MetricsPort {
				number = int(port.ContainerPort)
			}
		}
	}
	return net.JoinHostPort(p.Status.PodIP, strconv.Itoa(number))
}

// podClient talks to the pod's address alone: through no proxy, and after no redirect.
var podClient = &http.Client{
	Timeout:       reportTimeout,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 1, IdleConnTimeout: 30 * time.Second},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// poller polls the pods of one enforcer.
type poller struct{ last map[types.UID]answer }

// answer is a pod's last report. Until it has given one, at is when it was first asked.
type answer struct {
	report *wire.Report
	at     time.Time
}

// poll returns nil while it is worth waiting for a pod's first answer.
func (p *poller) poll(ctx context.Context, pods []pod, token string, withUsage bool) *View {
	answers, failures := make([]answer, len(pods)), make([]error, len(pods))
	var group errgroup.Group
	group.SetLimit(16)
	for i, pod := range pods {
		group.Go(func() error {
			answers[i] = cmp.Or(p.last[pod.uid], answer{at: time.Now()})
			var report *wire.Report
			if report, failures[i] = fetch(ctx, pod.addr, token, withUsage); failures[i] == nil {
				answers[i] = answer{report, time.Now()}
			}
			return nil
		})
	}
	_ = group.Wait()

	p.last = map[types.UID]answer{}
	var reports []*wire.Report
	silent, wait := "", false
	for i, pod := range pods {
		last := answers[i]
		p.last[pod.uid] = answer{withoutUsage(last.report), last.at}
		switch age := time.Since(last.at); {
		case failures[i] == nil || last.report != nil && age < staleAfter:
			reports = append(reports, last.report)
		case last.report == nil && age < firstAnswerWithin:
			wait = true
		default:
			log.FromContext(ctx).V(1).Info("pod gave no report", "pod", pod.name, "error", failures[i].Error())
			silent = cmp.Or(silent, fmt.Sprintf("the manager gets no report from pod %s at %s: %s", pod.name, pod.addr, Cause(failures[i])))
		}
	}
	if wait {
		return nil
	}
	view := Merge(len(pods), reports...)
	view.Silent = silent
	return view
}

func fetch(ctx context.Context, addr, token string, withUsage bool) (*wire.Report, error) {
	url := "http://" + addr + wire.ReportPath
	if !withUsage {
		url += "?usage=false"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := podClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers with status %d", response.StatusCode)
	}
	report := new(wire.Report)
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReportSize)).Decode(report); err != nil {
		return nil, errors.New("its answer is cut short, over 32 MiB or not a report")
	}
	return report, nil
}

// Cause leaves out the local port and other details that differ with each attempt.
func Cause(err error) string {
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return "it times out; a NetworkPolicy may be in the way"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

func withoutUsage(report *wire.Report) *wire.Report {
	if report == nil {
		return nil
	}
	light := *report
	light.Policies = slices.Clone(report.Policies)
	for i := range light.Policies {
		light.Policies[i].Usage = nil
	}
	return &light
}
